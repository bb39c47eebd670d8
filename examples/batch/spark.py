"""Plans for the sample lender on Spark: spark-submit spark.py PEOPLE.csv OUT_FOLDER, in examples/sample.

On a cluster, every worker needs the command on the driver's PATH and the three files in its working folder (--files).
"""

import os
import sys
from collections.abc import Iterator
from itertools import chain

from pyspark import SparkContext

COMMAND = ("recourse explain --model model.csv --actions actions.csv --rules rules.toml "
           "--people - --format jsonl --threads 1")

lines = SparkContext(appName="recourse").textFile(sys.argv[1], minPartitions=4)
header: str = lines.first()


def with_header(part: Iterator[str]) -> Iterator[str]:
    return chain([header], (line for line in part if line != header))


plans = lines.mapPartitions(with_header).pipe(COMMAND, env={"PATH": os.environ["PATH"]}, checkCode=True)
plans.saveAsTextFile(sys.argv[2])
