#!/usr/bin/env python3
"""Times the command on made-up inputs of a usual size, of ten times that, and past each limit.

    RECOURSE_DATA_DIR=DATA bench/scale.py [sizes|limits|rows]

It needs GNU time. The trees are copies of a model under RECOURSE_DATA_DIR.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RECOURSE = os.environ.get("RECOURSE", str(ROOT / "build/bin/recourse"))
SAMPLE = ROOT / "examples/sample"


def table(name: str, rows: Iterable[Iterable[object]]) -> str:
    with open(name, "w", encoding="utf-8") as out:
        out.writelines(",".join(map(str, row)) + "\n" for row in rows)
    return name


def saved(name: str, text: str) -> str:
    Path(name).write_text(text, encoding="utf-8")
    return name


def run(title: str, files: dict[str, str], *more: str, threads: int = 1) -> None:
    flags = [word for flag, path in files.items() for word in (f"--{flag}", path)]
    call = [RECOURSE, "explain", *flags, "--threads", str(threads), "--no-diagnosis", "--format", "csv", *more]
    done = subprocess.run(["time", "-q", "-f", "%e s, %U s of CPU, %M kB", *call], stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True, check=False)
    *notes, cost = done.stderr.splitlines()
    print(f"{title:34} {cost:38} status {done.returncode}: {notes[-1][10:130] if notes else ''}", flush=True)


def linear(features: int, actions: int, people: int = 200) -> dict[str, str]:
    """Without actions, every feature can be adjusted. With them, none can fall below 0."""
    draw = random.Random(1)
    names = [f"x{i}" for i in range(features)]
    weights = [round(draw.uniform(0.1, 1), 3) for _ in names]
    files = {
        "model": table("model.csv", [("feature", "coefficient"), ("intercept", -3 * sum(weights) - 8),
                                     *zip(names, weights)]),
        "people": table("people.csv", [names, *(draw.sample([2, 4] * ((features + 1) // 2), features)
                                                for _ in range(people))]),
        "rules": saved("rules.toml", "[defaults]\ntype = 'integer'\nmin = 0\nmax = 10\n" + "".join(
            f"[features.{name}]\nunit_cost = {draw.uniform(1, 2):.3f}\n" for name in names if not actions)),
    }
    if actions:
        rows = ([f"a{i}", round(draw.uniform(1, 9), 2), *(draw.choice([0, 0, 0, 1, 2, -1]) for _ in names)]
                for i in range(actions))
        files["actions"] = table("actions.csv", [["name", "cost", *names], *rows])
    return files


def trees(copies: int) -> dict[str, str]:
    data = Path(os.environ["RECOURSE_DATA_DIR"])
    whole = json.loads((data / "models/credit/xgb_300_d6.json").read_text(encoding="utf-8"))
    model = whole["learner"]["gradient_booster"]["model"]
    for tree in model["trees"]:
        tree["split_conditions"] = [value / copies if left < 0 else value
                                    for value, left in zip(tree["split_conditions"], tree["left_children"])]
    model["trees"] = [{**tree, "id": i} for i, tree in enumerate(model["trees"] * copies)]
    count = len(model["trees"])
    model.update(tree_info=[0] * count, iteration_indptr=list(range(count + 1)))
    model["gbtree_model_param"]["num_trees"] = str(count)
    whole["learner"]["attributes"] = {}
    lines = (data / "data/credit/credit_processed.csv").read_text(encoding="utf-8").splitlines(keepends=True)
    return {"model": saved("model.json", json.dumps(whole)), "people": saved("people.csv", "".join(lines[:2001])),
            "rules": str(data / "cases/credit-xgboost/rules.toml")}


def sample(**own: str) -> dict[str, str]:
    files = {"model": "model.csv", "people": "people.csv", "actions": "actions.csv", "rules": "rules.toml"}
    return {flag: own.get(flag, str(SAMPLE / name)) for flag, name in files.items()}


def long_lines(length: int, count: int) -> dict[str, str]:
    header, first = (SAMPLE / "people.csv").read_text(encoding="utf-8").splitlines()[:2]
    return sample(people=table("people.csv", [(header, "notes"), *[(first, "x" * length)] * count]))


def chain(depth: int) -> dict[str, str]:
    """One LightGBM tree, each of whose splits stands under the last."""
    def line(key: str, values: Iterable[object]) -> str:
        return f"{key}={' '.join(map(str, values))}\n"
    text = ("tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\nmax_feature_idx=1\n"
            f"objective=binary sigmoid:1\nfeature_names=a b\nfeature_infos=none none\n\nTree=0\nnum_leaves={depth + 1}\n"
            "num_cat=0\n" + line("split_feature", (i % 2 for i in range(depth))) + line("threshold", range(depth))
            + line("decision_type", [2] * depth) + line("left_child", (~i for i in range(depth)))
            + line("right_child", [*range(1, depth), ~depth]) + line("leaf_value", [-1] * depth + [1])
            + "is_linear=0\nshrinkage=1\n\nend of trees\n")
    return {"model": saved("model.txt", text), "people": table("people.csv", ["ab", *((i, 0) for i in range(20))]),
            "rules": saved("rules.toml", "[defaults]\ntype = 'integer'\nunit_cost = 1\n")}


def sizes() -> None:
    for times in (1, 10):
        run(f"{300 * times} adjustable features", linear(300 * times, 0), "--time-limit", "0.1")
        run(f"{5000 * times} actions", linear(20, 5000 * times), "--time-limit", "0.1")
        run(f"{300 * times} trees", trees(times))
        run(f"a tree {100 * times} deep", chain(100 * times))
        run(f"lines of {100 * times} kB", long_lines(100_000 * times, 100))


def limits() -> None:
    run("100,001 features", linear(100_001, 0, 1))
    run("1,000,001 actions", linear(1, 1_000_001, 1))
    run("a tree 100,000 deep", chain(100_000))
    run("a model file of 257 MB", sample(model=saved("model.json", '{"learner":' + " " * (257 << 20))))
    run("a line of 17 MB", long_lines(17 << 20, 1))
    run("JSON nested 100,000 deep", sample(model=saved("model.json", '{"learner":' * 100_000)))
    run("TOML nested 100,000 deep", sample(rules=saved("rules.toml", "a = " + "[" * 100_000)))
    run("a TOML key of 100,000 parts", sample(rules=saved("rules.toml", "a." * 100_000 + "a = 1")))


def rows() -> None:
    header, *people = (SAMPLE / "people.csv").read_text(encoding="utf-8").splitlines(keepends=True)
    for count in (100_000, 10_000_000):
        saved("people.csv", header + "".join(people[:4]) * (count // 4))
        run(f"{count} rows", sample(people="people.csv"), threads=2)
    data = Path(os.environ["RECOURSE_DATA_DIR"])
    foods = {"model": "cases/foods-bounded/model.csv", "rules": "cases/foods-bounded/rules.toml",
             "people": "data/nhanes/nhanes_whr.csv", "actions": "data/foods/fndds_2017_2018_priced.csv"}
    for threads in (1, 2):
        run(f"bounded foods, --threads {threads}", {flag: str(data / path) for flag, path in foods.items()},
            threads=threads)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for part in (sizes, limits, rows):
            if sys.argv[1:] in ([], [part.__name__]):
                part()
