"""What counts as a yes, from the keyword arguments and `[target]`."""

import math
from typing import Any

import numpy as np
import pandas as pd

from . import _core
from ._convert import level_name, wrap
from ._judge import Judge
from ._people import is_polars
from ._rules import Rules, sides
from ._treated import TreatedClassifier, TreatedRegressor

_OUTCOMES = ("probability", "score", "range", "predicted")


def judge_of(
    model: Any,
    X: Any,
    frame: pd.DataFrame,
    rules: Rules,
    good: Any,
    cut_off: float | None,
    ends: Any,
    predicted: bool | None,
) -> Judge:
    """Any of `cut_off`, `ends` and `predicted` takes the place of all three in the rules, which are changed to match."""
    if isinstance(getattr(model, "_held", None), _core.Cevae):
        raise TypeError("a Cevae is a model only under a treatment: give cevae.under(treatment)")
    if (cut_off is not None) + (ends is not None) + bool(predicted) > 1:
        raise ValueError("give only one of cut_off, range and predicted")
    if ends is not None:
        low, high = sides("range", ends)
        rules.ask(
            "target", "range", [-math.inf if low is None else low, math.inf if high is None else high], *_OUTCOMES
        )
    rules.ask("target", "predicted", predicted, *(_OUTCOMES if predicted else ()))
    target = rules.table("target")
    if cut_off is not None:
        target.pop("range", None)
        target.pop("predicted", None)
    label = target.get("class")
    if good is None and "range" not in target and not isinstance(label, str):
        raise TypeError("good is needed: the label of the good outcome, or for a score 'high' or 'low'")

    if isinstance(model, TreatedClassifier) and (good is not None or label is not None):
        good = model._class(label if good is None else good)
    is_side = isinstance(good, str) and good in ("high", "low") and good not in list(getattr(model, "classes_", []))
    schema = X.lazy().collect_schema() if is_polars(X) else None
    score = is_side or "range" in target or isinstance(model, TreatedRegressor)
    estimator = wrap(model, X if isinstance(X, np.ndarray) else frame, score=score, schema=schema)
    if good is None:
        good = next((each for each in estimator.classes if level_name(each) == label), label)
    return Judge(estimator, good, target if cut_off is None else target | {estimator.kind: cut_off})
