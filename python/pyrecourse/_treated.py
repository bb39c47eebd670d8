"""A CEVAE under one treatment, as a model that an `Explainer` takes."""

import shlex
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from . import _core
from ._convert import level_name
from ._convert.support import Floats
from ._rules import Rules

if TYPE_CHECKING:
    from ._causal import Cevae

_PRICES = {"cost", "unit_cost", "unit_cost_up", "unit_cost_down", "fixed_cost", "moves"}


@dataclass(frozen=True)
class Treated:
    """What a CEVAE expects of people who are all given one treatment. `Cevae.under` makes it.

    Attributes:
        cevae: The model.
        treatment: 0 for the untreated, and 1 for the treated.
    """

    cevae: "Cevae"
    treatment: int

    @property
    def feature_names_in_(self) -> list[str]:
        return [name for name, _ in self.cevae._held.columns]

    @property
    def label(self) -> str:
        """The treatment, as the table had it."""
        return self.cevae._held.treatment.labels[self.treatment]

    def _expected(self, X: Any) -> Floats:
        return self.cevae._outcomes(X)[1][:, self.treatment]

    def _good(self, place: int) -> str:
        return (self.cevae._held.outcome.labels or ["low", "high"])[place]

    def _engine(self, good: int, files: _core.Files, options: _core.Options) -> _core.Engine:
        return self.cevae._held.engine(self.label, self._good(good), files, options)

    def _flags(self, good: int) -> list[str]:
        """For the command, to which an underscore in a label is a space."""
        under, sought = (shlex.quote(label.replace(" ", "_")) for label in (self.label, self._good(good)))
        return [f"--under={under} --good={sought}"]

    def _settle(self, rules: Rules, frame: pd.DataFrame) -> dict[Hashable, list[Any]]:
        """Tells the rules what the CEVAE fixes, so that a draft agrees with it. Returns the levels of its columns."""
        for name in self.cevae.conditioned:
            own = rules.table("features", name)
            if not own.keys() & _PRICES:
                own.setdefault("direction", "none")
        labels, levels = {str(label): label for label in frame.columns}, {}
        for name, names, ordered in self.cevae._held.levels:
            if not names:
                continue
            known = {level_name(value): value for value in frame[labels[name]].dropna().unique().tolist()}
            levels[labels[name]] = [known.get(each, each) for each in names]
            if ordered:
                own = rules.table("features", name)
                own.update({"type": "ordinal", "values": names} | own)
        return levels


class TreatedClassifier(Treated):
    """For an outcome with two values."""

    @property
    def classes_(self) -> list[str]:
        return self.cevae._held.outcome.labels

    def predict_proba(self, X: Any) -> Floats:
        """The chance of each of `classes_`; NaN for a row that cannot be read."""
        chances = self._expected(X)
        return np.column_stack([1 - chances, chances])

    def _class(self, label: Any) -> str:
        return self.classes_[self.cevae._held.outcome.value_of(level_name(label))]


class TreatedRegressor(Treated):
    """For an outcome that is an amount."""

    def predict(self, X: Any) -> Floats:
        """The expected outcome; NaN for a row that cannot be read."""
        return self._expected(X)
