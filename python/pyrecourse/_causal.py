"""What a treatment does, as a CEVAE estimates it."""

import math
import os
import warnings
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import pandas as pd

from . import _core
from ._convert import level_name
from ._convert.support import Floats
from ._convert.table import holds_levels
from ._explainer import _count
from ._people import People, frame_of
from ._rules import Rules, listed, without_places
from ._trained import Generative, Telling, run_training
from ._treated import Treated, TreatedClassifier, TreatedRegressor

_MOST_LEVELS = 200


@dataclass(frozen=True)
class Effect:
    """The mean outcome if all were treated, less that if none were. Printing it gives it in words.

    Attributes:
        treatment: The name of its column, as `outcome` is. `treated` and `untreated` are its labels.
        event: The outcome whose chance is meant; None for an amount.
        effect: The doubly robust estimate.
        low: With `high`, its interval at this `confidence`. It allows for chance, and not for a hidden confounder.
        modelled: The mean of the CEVAE's personal effects, with no correction.
        naive: The mean outcome of the treated, less that of the others.
        extreme_people: Those like whom almost no one had the other treatment.
        basis: "cross_fitted" or "held_out"; "in_sample" if the CEVAE learned from these people, so that the interval
            may be too narrow; "model_only" if treatments or outcomes are unknown, so that `effect` is `modelled`.
    """

    treatment: str
    treated: str
    untreated: str
    outcome: str
    event: str | None
    effect: float
    low: float
    high: float
    confidence: float
    standard_error: float
    modelled: float
    naive: float
    people: int
    treated_people: int | None
    extreme_people: int | None
    basis: Literal["cross_fitted", "held_out", "in_sample", "model_only"]
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text.rstrip()


class Cevae(Generative[_core.Cevae]):
    """A causal effect variational autoencoder. `train` or `load` makes one.

    It holds weights, labels and statistics of the columns, and no one's row.
    """

    _KIND = _core.Cevae

    @classmethod
    def train(
        cls,
        X: Any,
        *,
        treatment: Hashable,
        outcome: Hashable,
        treated: Any = None,
        immutable: Iterable[Hashable] = (),
        rules: Mapping[str, Any] | str | os.PathLike[str] | None = None,
        conditioned: bool = True,
        folds: int = 3,
        latent: int = 20,
        epochs: int | None = None,
        seed: int = 0,
        progress: Telling = None,
    ) -> "Cevae":
        """Learns from people, their treatments and their outcomes. It releases the GIL, and Ctrl-C stops it.

        Args:
            X: A frame. Every other column is an attribute, so leave out what came after the treatment.
            treatment: Its column, which has two values.
            outcome: Its column, which has two values or holds numbers.
            treated: The value of the treated. Yes and no, True and False, or 1 and 0 need none.
            immutable: Columns that no plan may change.
            rules: As for `Explainer`. They give types; if they price any feature, those with no price are immutable.
            conditioned: Whether the immutable features are given, rather than modelled too.
            folds: How many further CEVAEs to train, for an honest interval of the average effect; 0 for none.
            latent: The size of the hidden confounder.
            epochs: By default about 6,000 steps of 100 rows, and at most 300 epochs.
            seed: The same seed gives the same CEVAE.
            progress: A function of the stage in words, or whether to show it on standard error.

        Raises:
            ValueError: For a bad row, a missing treatment or outcome, and rules that make either a feature.
        """
        frame, given = frame_of(X), Rules.of(rules)
        names = str(treatment), str(outcome), "" if treated is None else level_name(treated)
        for name in listed(immutable):
            given.table("features", str(name))["direction"] = "none"
        listing = given.tables.get("model", {}).get("features")
        for label, column in frame.items():
            read = str(label) in listing if listing else str(label) not in ("id", "plan", *given.person_columns())
            if read and str(label) not in names[:2] and _is_category(column):
                own = given.table("features", str(label))
                if not own.keys() & {"type", "values"}:
                    own["type"] = "category"
        table = People.of(frame, frame.columns).table
        sizes = _count("folds", folds, 0), _count("latent", latent, 1)
        run = 0 if epochs is None else _count("epochs", epochs, 1), _count("seed", seed, 0)
        with without_places():
            work = partial(_core.Cevae.train, table, _core.RulesFile(*given.written()), *names, bool(conditioned))
            try:
                held, notes = run_training(partial(work, *sizes, *run), progress)
            except ValueError as error:
                raise ValueError(str(error).replace("the treated have", "the treated have, with treated=")) from None
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return cls(held)

    def average_effect(self, X: Any = None, *, confidence: float = 0.95, rules: Any = None) -> Effect:
        """The doubly robust average effect, with its interval and the naive estimate.

        Args:
            X: By default the people that it learned from. Others should be new to it, and have the columns of the
                treatment and the outcome: without those there is only the CEVAE's own mean, with no interval.
            confidence: Of the interval.
            rules: For their `[model] missing`.

        Raises:
            ValueError: For a row that cannot be read.
        """
        names = self._held.treatment.name, self._held.outcome.name
        table = None if X is None else self._table(frame_of(X), *names)
        members = self._held.average_effect(table, _missing_only(rules), float(confidence))
        for key in ("event", "people", "treated_people", "extreme_people"):
            if isinstance(members[key], float):
                members[key] = None if math.isnan(members[key]) else int(members[key])
        return Effect(**members)

    def effects(self, X: Any, *, rules: Any = None) -> pd.DataFrame:
        """For each person, the expected outcome `untreated` and `treated`, and their difference, the `effect`.

        For an outcome with two values these are chances of `Effect.event`. A row that cannot be read gets NaN, with a
        warning. `rules` give `[model] missing`.
        """
        frame, both, fault = self._outcomes(X, rules)
        if fault:
            warnings.warn(f"some rows cannot be read, such as {fault}", stacklevel=2)
        return pd.DataFrame(both, frame.index, ["untreated", "treated"]).assign(effect=both[:, 1] - both[:, 0])

    def under(self, treatment: Any) -> Treated:
        """The model of people who all get this treatment. An `Explainer` of it finds plans, by searching the CEVAE.

        Raises:
            ValueError: For a label that the treatment never had.
        """
        kind = TreatedClassifier if self._held.outcome.labels else TreatedRegressor
        return kind(self, self._held.treatment.value_of(level_name(treatment)))

    def __repr__(self) -> str:
        names = self._held.treatment.name, self._held.outcome.name
        return f"<Cevae of {names[0]!r} on {names[1]!r}, from {self.modelled}, given {self.conditioned}>"

    def _table(self, frame: pd.DataFrame, *further: str) -> _core.Table:
        labels = {str(label): label for label in frame.columns}
        names = [name for name, _ in self._held.columns]
        if absent := [name for name in names if name not in labels]:
            raise ValueError(f"the rows lack these columns that the CEVAE learned from: {absent}")
        # The library finds the treatment and outcome in any letter case.
        wanted = {name.casefold() for name in further}
        observed = [name for name in labels if name.casefold() in wanted and name not in names]
        return People.of(frame, [labels[name] for name in (*names, *observed)]).table

    def _outcomes(self, X: Any, rules: Any = None) -> tuple[pd.DataFrame, Floats, str]:
        frame = frame_of(X)
        both, fault = self._held.outcomes(self._table(frame), _missing_only(rules))
        return frame, both.reshape(-1, 2), fault


def _is_category(column: pd.Series) -> bool:
    """Even if its labels look like numbers, or yes and no. The library judges text with many values, such as names."""
    return holds_levels(column) and column.nunique() < min(column.count(), _MOST_LEVELS)


def _missing_only(rules: Any) -> _core.RulesFile:
    missing = Rules.of(rules).table("model").get("missing")
    return _core.RulesFile(*Rules.of({"model": {"missing": missing}}).written())
