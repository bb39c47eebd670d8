"""The front of the package."""

import html
import math
import operator
import os
import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from . import _core
from ._answers import Names, confirm
from ._convert import level_name
from ._outcome import judge_of
from ._people import People, changed, copy_of, frame_of, is_polars
from ._progress import Progress, reporting
from ._results import Explanation, Plan, Plans, Terms, edits_of
from ._rules import Rules, actions_file, feature_keys, listed, pairs, sides, spelled
from ._safeguards import Safeguards, Survival
from ._setup import Setup, set_up

Bounds: TypeAlias = Mapping[Any, tuple[float | None, float | None]]

_MOST_FOR_REASONS = 10_000  # Training rows that a refused person is set against.
_EVALUATIONS = 2000  # The library's default, and so the command's.


class Explainer:
    """Finds the cheapest way to a yes from a fitted model, or proves that there is none.

    It is prepared once, may be used from many threads, and can be pickled if the model can. Neither the model nor
    any frame is changed.

    Args:
        model: A fitted estimator or pipeline, a function from rows to probabilities, or `Cevae.under(treatment)`.
        X_train: Rows like those that it was fitted on: a pandas or polars frame, or an array.
        good: The label of the good outcome, from `model.classes_`. For a score or a regression, "high" or "low".
            It is needed unless there is a `range`, or the rules give `[target] class` as a label.
        cut_off: The probability of `good`, or the score, that must be passed. By default the one in `rules`, else
            that of a threshold classifier, else 0.5.
        range: In place of a cut-off, for a score or a regression: approved means within `(min, max)`, both included.
        predicted: In place of a cut-off: approved means that no class is more probable than `good`.
        immutable: Columns that no plan may change. Only you know which, so name them.
        increase_only: Columns that can only rise.
        decrease_only: Columns that can only fall.
        bounds: `(min, max)` by column; None leaves a side as it is.
        costs: By column, the cost of a unit, or "mad", "percentile" or "log_percentile".
        steps: By column, the size of a step.
        max_changes: How many columns a plan may change.
        formulas: By column, how it follows from others, such as `{"unpaid": "bill - pay"}`.
        overshoot: Each adjustment may go this share further and still be approved; "any" is up to its bound. A draft
            asks for 0.25 where the model can honour it, and 0 asks for none.
        survive: The share of plans that a retrained model should approve. See `survival`.
        y: The outcomes of `X_train`, in its order, on which copies of the model are refitted for `survive`.
        siblings: How many to refit, by default 8; or a list of fitted ones, which needs no `y`.
        realism: Plans must end on rows no stranger than this share of `X_train`, such as 0.05.
        forest: A fitted `IsolationForest` to judge that, or a pipeline that ends in one. By default one is fitted.
        rules: All that a rules file can say: its path, its text, or a dictionary of its tables. The arguments above
            take the place of its keys.
        draft: Whether to draft from `X_train` the types, bounds and costs that are left unsaid, as `recourse init`
            does. By default only if there are no `rules`.
        actions: Named actions: a frame or a CSV file, with the columns `name`, `cost` and one for each feature moved.
        method: "auto" is "exact" wherever a proof is possible, and otherwise "search".
        evaluations: About how many rows the search scores for one plan.
        seed: Of the search, and of the siblings' samples.
        diagnose: Whether to work out why someone has no plan.
        regions: Whether plans get a `region` even with no overshoot.

    Raises:
        ValueError: For a label, cut-off, rule or action that cannot be used.
        TypeError: For an argument of the wrong kind.
    """

    def __init__(
        self,
        model: Any,
        X_train: Any,
        *,
        good: Any = None,
        cut_off: float | None = None,
        range: tuple[float | None, float | None] | None = None,
        predicted: bool | None = None,
        immutable: Iterable[Hashable] = (),
        increase_only: Iterable[Hashable] = (),
        decrease_only: Iterable[Hashable] = (),
        bounds: Bounds | None = None,
        costs: Mapping[Any, float | str] | None = None,
        steps: Mapping[Any, float] | None = None,
        max_changes: int | None = None,
        formulas: Mapping[Any, str] | None = None,
        overshoot: float | Literal["any"] | None = None,
        survive: float | None = None,
        y: Any = None,
        siblings: int | Sequence[Any] | None = None,
        realism: float | None = None,
        forest: Any = None,
        rules: Mapping[str, Any] | str | os.PathLike[str] | None = None,
        draft: bool | None = None,
        actions: Any = None,
        method: Literal["auto", "exact", "search"] = "auto",
        evaluations: int = _EVALUATIONS,
        seed: int = 0,
        diagnose: bool = True,
        regions: bool = False,
    ) -> None:
        if method not in ("auto", "exact", "search"):
            raise ValueError(f"method must be 'auto', 'exact' or 'search', not {method!r}")
        options = method, _count("evaluations", evaluations, 1), _count("seed", seed, 0), bool(diagnose), bool(regions)
        keys = feature_keys(
            {"none": immutable, "up": increase_only, "down": decrease_only}, bounds, costs, steps, formulas
        )
        given = Rules.of(rules)
        if max_changes is not None:
            given.table("limits")["changes"] = _count("max_changes", max_changes, 0)
        given.ask("target", "overshoot", "any" if overshoot == math.inf else overshoot)
        given.ask("target", "survive", survive, "survive_margin")
        given.ask("realism", "share", realism, "score")

        frame = frame_of(X_train)
        judge = judge_of(model, X_train, frame, given, good, cut_off, range, predicted)
        safeguards = Safeguards(y, siblings, forest, seed)
        drafts = rules is None if draft is None else draft
        self._start(*set_up(judge, frame, given, keys, actions_file(actions), drafts, options, safeguards))
        for note in self._engine.notes:
            warnings.warn(note, stacklevel=2)
        if not self._engine.has_moves:
            warnings.warn("no feature has a cost and there is no action, so no one can have a plan", stacklevel=2)

    def _start(self, setup: Setup, engine: _core.Engine) -> None:
        self._setup, self._engine, self._inputs = setup, engine, setup.record()
        self._judge, self._training = setup.judge, setup.training
        self._names = Names(setup.training, setup.levels)
        needed = set(engine.features) | set(map(str, setup.judge.estimator.columns))
        self._columns = [label for label in setup.training.columns if str(label) in needed]
        self._unread = {str(label): label for label in setup.labels if str(label) not in needed}
        self._engines: dict[str, _core.Engine] = {}  # Others, made when they are first needed.

    def __getstate__(self) -> Setup:
        return self._setup

    def __setstate__(self, setup: Setup) -> None:
        self._start(setup, setup.engine())

    @property
    def rules(self) -> str:
        """The rules in force, as TOML. To correct a draft, edit this text and give it back as `rules`."""
        return self._setup.rules

    @property
    def cut_off(self) -> float:
        """What the probability of the good outcome, or the score, must pass. NaN under `range` or `predicted`."""
        return self._judge.cut_off

    @property
    def survival(self) -> Survival | None:
        """The margin that `survive` was calibrated to, and the share that was measured. None without siblings."""
        return self._setup.survival

    @property
    def method(self) -> str:
        """Which method answers: "exact", "search" or "revise"."""
        return self._engine.method

    @property
    def obstacle(self) -> str:
        """What prevents a proof for this model; empty if nothing does."""
        return self._setup.obstacle or self._engine.obstacle

    def explain(
        self,
        X: Any,
        *,
        top: int = 1,
        pareto: bool = False,
        reasons: bool | Literal["everyone", "just_approved"] = False,
        time_limit: float | None = None,
        immutable: Iterable[Hashable] = (),
        bounds: Bounds | None = None,
        withheld: Iterable[str] = (),
        prices: Mapping[str, float] | None = None,
        threads: int | None = None,
        progress: Progress = None,
    ) -> Plans:
        """Finds each person's cheapest plan. The estimator scores every plan before it is returned.

        A row that cannot be used gets the status `invalid_input`, and the rest go on. Ctrl-C stops the work.

        Args:
            X: A pandas or polars frame, an array, or one person as a series or a dictionary.
            top: How many plans to find, which differ in the actions or features that they use.
            pareto: Find every best trade-off between the cost and `[catalog] second_cost`.
            reasons: Also give the main reasons for each refusal, against the training rows or the just approved ones.
            time_limit: Seconds for each person; `math.inf` searches until proved. By default a fixed amount of work,
                about 2 s of it, so that answers repeat exactly.
            immutable: Further columns that these people will not change.
            bounds: `(min, max)` by column, in place of those in the rules.
            withheld: Actions that they cannot take.
            prices: Their own cost for some actions.
            threads: By default one for each processor.
            progress: A function of the number done and the total, or whether to show a line on standard error. By
                default a terminal or a notebook is shown one after 2 s.

        Raises:
            ValueError: If `X` lacks a column, or an argument cannot be used.
        """
        if pareto and top != 1:
            raise ValueError("pareto finds every best trade-off, so it takes no top")
        terms = self._terms(immutable, bounds, withheld, prices)
        request = _request(top, time_limit, terms)
        engine = self._engine_with(reasons) if reasons else self._engine
        frame, people = self._read(X, with_terms=True)
        with reporting(progress, len(people)) as report:
            count = 0 if threads is None else _count("threads", threads, 1)
            found = self._answer(engine, people, request, pareto, count, report)
        return self._plans(found, X, frame, pareto or top > 1, terms)

    def check(
        self,
        X: Any,
        plans: Any,
        *,
        immutable: Iterable[Hashable] = (),
        bounds: Bounds | None = None,
        withheld: Iterable[str] = (),
        prices: Mapping[str, float] | None = None,
    ) -> pd.DataFrame:
        """Tests plans against these rules and this estimator, such as another tool's, or those for an earlier model.

        It warns if `Plans` were made from another model, or other rules or actions. `broken_promises` counts by group.

        Args:
            X: The people.
            plans: In the same order, the rows as they end up; or `Plans`, of which each person's first is tested,
                with its wait. For a row, the wait is worked out from its clocks.
            immutable: As for `explain`, and so are `bounds`, `withheld` and `prices`.

        Returns:
            A row per person: valid, cost, probability_before and probability_after (or scores), wait, and a list of faults.
        """
        immutable = listed(immutable)
        request = _request(1, None, self._terms(immutable, bounds, withheld, prices))
        frame, people = self._read(X, with_terms=True)
        if isinstance(plans, Plans):
            if files := self._changed_since(plans):
                warnings.warn(f"changed since the plans were made: {files}", stacklevel=2)
            verdicts = self._engine.check(people.table, None, list(map(_as_given, plans)), request)
            edits = edits_of(enumerate(self._names.plan(plan) for _, plan, _ in verdicts))
            after = self._judge.ask(people, edits)
        else:
            rows, final = self._read(plans)
            verdicts = self._engine.check(people.table, final.table, [], request)
            for name in dict.fromkeys([*self._setup.immutable, *map(str, immutable)]):
                for row in changed(frame, rows, self._unread[name]) if name in self._unread else ():
                    verdicts[row][2].append(f"'{name}' is immutable")
            after = self._judge.ask(final)
        faults = [
            found or ([] if approved else ["the estimator does not approve the final row"])
            for (_, _, found), approved in zip(verdicts, self._judge.approves(after), strict=True)
        ]
        measure = "probability" if self._judge.kind == "probability" else "score"
        columns = {
            "valid": np.array([each[0] and not found for each, found in zip(verdicts, faults, strict=True)], bool),
            "cost": [plan[0] for _, plan, _ in verdicts],
            f"{measure}_before": self._judge.ask(people).values,
            f"{measure}_after": after.values,
            "wait": [Plan(*plan).wait for _, plan, _ in verdicts],
            "faults": faults,
        }
        return pd.DataFrame(columns, index=frame.index)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes the files on which the command and the C++ library give the same plans.

        They are `model.json`, `rules.toml`, any `actions.csv`, siblings and forest, and `reference.csv` if the rules
        need the training rows. The rules hold the margin of `survive`, so nothing is calibrated again. `args` holds
        the flags that name the files: in the folder, run `recourse explain $(cat args) --people FILE`.

        Raises:
            ValueError: If the library has no copy of the model.
        """
        self._setup.save(Path(folder))

    def __repr__(self) -> str:
        return f"<Explainer: {'; '.join(f'{key} {value}' for key, value in self._facts().items())}>"

    def _repr_html_(self) -> str:
        rows = (f"<tr><th>{key}</th><td>{html.escape(value)}</td></tr>" for key, value in self._facts().items())
        return f"<table>{''.join(rows)}</table>"

    def _facts(self) -> dict[str, str]:
        judge = self._judge
        good = (judge.estimator.classes or ["low", "high"])[judge.good]
        facts = {"model": type(judge.estimator.model).__name__}
        if judge.range:
            facts["range"] = f"{judge.range[0]:g} to {judge.range[1]:g}"
        else:
            facts |= {"good": repr(good), "cut-off": "the predicted class" if judge.predicted else f"{judge.cut_off:g}"}
        return facts | {"method": self.method + (f", since {self.obstacle}" if self.obstacle else "")}

    def _changed_since(self, plans: Plans) -> str:
        """The files that differ, in words."""
        return " and ".join(f"the {name}" for name in _core.changed_files(plans.inputs, self._inputs))

    def _terms(
        self,
        immutable: Iterable[Hashable],
        bounds: Bounds | None,
        withheld: Iterable[str],
        prices: Mapping[str, float] | None,
    ) -> Terms:
        """A column that nothing reads never changes, so terms for it are left out."""
        limits = [(str(name), *sides(name, pair)) for name, pair in pairs("bounds", bounds)]
        return Terms(
            [name for name in map(str, listed(immutable)) if name not in self._unread],
            [limit for limit in limits if limit[0] not in self._unread],
            list(map(str, listed(withheld))),
            {str(name): float(cost) for name, cost in pairs("prices", prices)},
        )

    def _read(self, X: Any, with_terms: bool = False) -> tuple[pd.DataFrame, People]:
        frame = frame_of(X, self._setup.labels)
        present = set(frame.columns.tolist())
        if absent := [label for label in self._columns if label not in present]:
            raise ValueError(f"the rows lack these columns of X_train: {absent}")
        own = [name for name in dict.fromkeys(self._setup.person_columns) if name in present]
        terms = self._setup.term_columns
        if with_terms and (absent := [name for name in terms if name not in present]):
            warnings.warn(
                f"the rows lack these columns that [person] names, so no one has such terms: {absent}", stacklevel=3
            )
        cells = {name: frame[name].map(spelled) for name in terms if name in present and frame[name].dtype == object}
        readable = frame.assign(**cells) if cells else frame
        return frame, People.of(readable, self._columns + [name for name in own if name not in self._columns])

    def _plans(self, found: list[Explanation], X: Any, frame: pd.DataFrame, several: bool, terms: Terms) -> Plans:
        """They keep copies, since the user may go on to change `X`."""
        rows = X.copy() if isinstance(X, np.ndarray) else X.lazy().collect().clone() if is_polars(X) else None
        return Plans(found, rows, copy_of(frame), self._judge.kind, several, self.cut_off, dict(self._inputs), terms)

    def _answer(
        self, engine: _core.Engine, people: People, request: _core.Request, pareto: bool, threads: int, report: Any
    ) -> list[Explanation]:
        """Where the estimator contradicts the copy, it is searched directly, if that can keep the user's rules."""
        found = self._names.explanations(engine.explain(people.table, request, pareto, threads, report))
        contradicted = confirm(self._judge, people, found, engine.live)
        if contradicted and not engine.live and self._setup.needs_copy:
            for row in contradicted:
                found[row].message += f", and a search of the estimator itself cannot keep {self._setup.needs_copy}"
        elif contradicted and not engine.live and not pareto:
            if "live" not in self._engines:
                self._engines["live"] = self._setup.live_engine()
            again = self._answer(self._engines["live"], people.take(contradicted), request, False, threads, None)
            for row, each in zip(contradicted, again, strict=True):
                if each.cost < found[row].cost or not found[row].plans:
                    each.reasons, each.protected_reasons = found[row].reasons, found[row].protected_reasons
                    found[row] = each
                if found[row].status in ("feasible", "not_found"):
                    found[row].message = "no proof, since the library's copy and the estimator differ for this person"
        elif self.obstacle and engine.method != "exact":
            for each in found:
                if each.status in ("feasible", "not_found"):
                    each.message = f"no proof, since {self.obstacle}" + (each.message and f"; {each.message}")
        return found

    def _engine_with(self, reasons: bool | str) -> _core.Engine:
        against = "everyone" if reasons is True else str(reasons)
        if against not in ("everyone", "just_approved"):
            raise ValueError(f"reasons must be True, 'everyone' or 'just_approved', not {reasons!r}")
        if against not in self._engines:
            population = self._training.sample(_MOST_FOR_REASONS).table
            self._engines[against] = self._engine.with_reasons(population, against == "just_approved")
        return self._engines[against]


def _count(name: str, value: int, least: int) -> int:
    if operator.index(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return operator.index(value)


def _request(top: int, time_limit: float | None, terms: Terms) -> _core.Request:
    if time_limit is not None and not time_limit > 0:
        raise ValueError(f"time_limit must be a number of seconds above 0, not {time_limit}")
    return _core.Request(_count("top", top, 1), None if time_limit is None else float(time_limit), *terms)


def _as_given(each: Explanation) -> tuple[list[Any], list[Any], float | None]:
    """A person's first plan, as `Engine.check` takes it."""
    if not each.plans:
        return [], [], None

    def cell(value: Any) -> float | str:
        return value if isinstance(value, float) and math.isnan(value) else level_name(value)

    plan = each.plans[0]
    changes = [(str(feature), cell(old), cell(new)) for feature, old, new in plan.changes]
    return [action[:2] for action in plan.actions], changes, plan.wait
