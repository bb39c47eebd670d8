"""From an estimator and its rules to the library's explainers: one of its copy, and one that asks it directly."""

import difflib
import hashlib
import json
import re
import string
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from . import _core
from ._convert import Unsupported, convert, level_name
from ._convert.table import holds_levels, levels_of
from ._copies import compare
from ._judge import Judge, LiveModel
from ._people import People
from ._rules import GENERATED, Rules, compares, mentions, with_target, without_places
from ._safeguards import Safeguards, Survival, copies_of
from ._treated import Treated

_RATES = {"cost", "unit_cost"}


@dataclass
class Setup:
    """All that an engine is made from. Unlike an engine, it can be pickled.

    Attributes:
        judge: The estimator.
        levels: The values of each column that is read as a category.
        document: The model file of the copy; empty if there is none that can be trusted.
        obstacle: Why there is none.
        training: The training rows, in the estimator's columns and then any others that the rules name.
        labels: All the columns of the training rows.
        options: The method, the search's evaluations and seed, and whether to diagnose and to give regions.
        immutable: The columns that were given as such by keyword, whether or not anything reads them.
        needs_copy: The name of a rule of the user's that a search of the estimator itself cannot keep, if any.
        siblings: Their model files, as `forest` is that of an isolation forest.
        survival: What the calibration found. Once it is here, no engine calibrates again.
    """

    judge: Judge
    levels: dict[Hashable, list[Any]]
    document: bytes
    obstacle: str
    training: People
    labels: list[Hashable]
    options: tuple[str, int, int, bool, bool]
    actions: bytes
    rules: str = ""
    rules_name: str = GENERATED
    reference: bytes = b""
    person_columns: tuple[str, ...] = ()
    term_columns: tuple[str, ...] = ()
    immutable: tuple[str, ...] = ()
    needs_copy: str = ""
    siblings: list[bytes] = field(default_factory=list)
    forest: bytes = b""
    survival: Survival | None = None

    @property
    def treated(self) -> Treated | None:
        """The model, if it is a CEVAE under a treatment. The library runs that itself, and needs no copy."""
        model = self.judge.estimator.model
        return model if isinstance(model, Treated) else None

    def model_file(self) -> tuple[str, bytes]:
        """Its name and its content, which is empty if only Python can run the model."""
        return ("model.cevae", self.treated.cevae._held.to_bytes()) if self.treated else ("model.json", self.document)

    def settled_rules(self) -> str:
        """With the margin that was calibrated."""
        return with_target(self.rules, "survive_margin", self.survival.margin) if self.survival else self.rules

    def record(self) -> dict[str, str | None]:
        """See `Plans.inputs`."""
        files = {"model": self.model_file()[1], "rules": self.settled_rules().encode(), "actions": self.actions}
        digests = {name: hashlib.sha256(content).hexdigest() if content else None for name, content in files.items()}
        return digests | {"version": _core.version}

    def sibling_set(self, models: Sequence[Any], frame: pd.DataFrame) -> _core.Siblings:
        """The library's copies of fitted siblings, which are compared with them on these rows."""
        if not self.document:
            raise ValueError(f"siblings need the library's copy of the model, and there is none, since {self.obstacle}")
        missing = Rules.of(self.rules).table("model").get("missing")
        files = copies_of(models, self.judge, frame, self.levels, missing)
        with without_places():
            return _core.Siblings(self.document, replace(self, siblings=files)._files(self.rules))

    def engine(self) -> _core.Engine:
        if not self.document and not self.treated:
            return self.live_engine()
        options = _core.Options(*self.options)
        with without_places():
            if self.treated:
                return self.treated._engine(self.judge.good, self._files(self.rules), options)
            return _core.Engine.of_copy(self.document, self._files(self.settled_rules()), options)

    def live_engine(self) -> _core.Engine:
        """The exact method would ask about one plan after another, so it runs only if it was asked for.

        An overshoot that was drafted for the copy is left out.
        """
        rules = with_target(self.rules, "overshoot", 0) if self.document else self.rules
        method = "exact" if self.options[0] == "exact" and not self.document else "search"
        options = _core.Options(method, *self.options[1:])
        names = list(map(str, self.judge.estimator.columns))
        levels = {str(label): list(map(level_name, values)) for label, values in self.levels.items()}
        with without_places():
            function = LiveModel(self.judge, self.levels)
            return _core.Engine.of_function(function, function.kind, names, levels, self._files(rules), options)

    def save(self, folder: Path) -> None:
        """See `Explainer.save`."""
        model_name, model = self.model_file()
        if not model:
            raise ValueError(f"this model cannot be saved for use without Python: {self.obstacle}")
        files = {model_name: model, "rules.toml": self.settled_rules().encode()}
        files |= {"actions.csv": self.actions, "reference.csv": self.reference, "forest.json": self.forest}
        files |= {f"sibling{place}.json": content for place, content in enumerate(self.siblings)}
        flags = [f"--{Path(name).stem.rstrip(string.digits)} {name}" for name, content in files.items() if content]
        flags += self.treated._flags(self.judge.good) if self.treated else []
        method, _, seed, diagnose, _ = self.options
        flags += [f"--method {method}"] * (method != "auto") + [f"--seed {seed}"] * (seed != 0)
        flags += ["--no-diagnosis"] * (not diagnose)
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in (files | {"args": f"{' '.join(flags)}\n".encode()}).items():
            if content:
                Path(folder, name).write_bytes(content)

    def _files(self, rules: str) -> _core.Files:
        names = list(dict.fromkeys([*map(str, self.training.columns), *self.person_columns]))
        header = People([*names], np.empty((0, len(names))), {}, []).table.csv()
        return _core.Files(rules, self.rules_name, self.actions, self.reference, header, self.siblings, self.forest)


def set_up(
    judge: Judge,
    frame: pd.DataFrame,
    rules: Rules,
    keys: dict[str, dict[str, Any]],
    actions: bytes,
    draft: bool,
    options: tuple[str, int, int, bool, bool],
    safeguards: Safeguards,
) -> tuple[Setup, _core.Engine]:
    """Copies the estimator if it can, settles the rules, and keeps the copy only if it gives the estimator's answers."""
    estimator = judge.estimator
    if judge.kind == "margin":
        rules.table("target").pop("predicted", None)
    rules.table("target").update(judge.target())
    formulas = {name: str(own["formula"]) for name, own in keys.items() if "formula" in own}
    said = "\n".join([rules.written()[0], actions.decode(errors="replace"), *formulas.values()])
    others = [label for label in frame.columns if label not in estimator.columns]
    columns = estimator.columns + [label for label in others if mentions(said, label) or str(label) in formulas]
    text = [label for label in columns if label in others and holds_levels(frame[label])]
    unused = [label for label in text if not _declare(rules, frame[label], actions)]
    _add_keys(rules, keys, [label for label in columns if label not in unused], list(frame.columns), said)

    setup = Setup(judge, estimator.levels, b"", "", People.of(frame, columns), list(frame.columns), options, actions)
    missing = rules.table("model").get("missing") if rules.asks("model", "missing") else None
    if setup.treated:
        setup.obstacle, setup.levels = "the model is a CEVAE", setup.treated._settle(rules, frame)
    else:
        try:
            copy = convert(estimator, frame)
            setup.levels = copy.levels
            compare(judge, copy, setup.training, missing, {})
            setup.document = copy.document
        except Unsupported as error:
            setup.obstacle, setup.levels = str(error), setup.levels | error.codes

    survives = rules.asks("target", "survive", "survive_margin")
    setup.needs_copy = "survive" if survives else "overshoot" if rules.table("target").get("overshoot") else ""
    if setup.needs_copy and not setup.document:
        raise ValueError(
            f"{setup.needs_copy} needs the library's copy of the model, and there is none, since {setup.obstacle}"
        )
    if not survives and (safeguards.y is not None or safeguards.siblings is not None):
        raise ValueError("y and siblings are for survive, so give that too, such as survive=0.9")

    setup.rules, setup.rules_name = rules.written()
    setup.person_columns, setup.term_columns = tuple(rules.person_columns()), tuple(rules.term_columns())
    setup.immutable = tuple(name for name, own in keys.items() if own.get("direction") == "none")
    if draft:
        setup.rules, setup.rules_name = _draft(setup), GENERATED
    if (Rules.of(setup.rules) if draft else rules).need_reference():
        setup.reference = setup.training.table.csv()
    setup.forest = safeguards.forest_file(estimator, frame, setup.levels)
    if survives:
        setup.siblings = safeguards.sibling_files(judge, frame, setup.levels, missing)
        calibrated = setup.engine().survival
        setup.survival = None if calibrated is None else Survival(*calibrated)
        if not Rules.of(setup.settled_rules()).need_reference():
            setup.reference = b""
    return setup, setup.engine()


def _declare(rules: Rules, column: pd.Series, actions: bytes) -> bool:
    """Lists the values of a column of text that the model does not read. False if no rule reads it either."""
    name = str(column.name)
    conditions = str(rules.tables.get("if_then", "")) + actions.decode(errors="replace")
    if name not in rules.tables.get("features", ()) and not compares(conditions, name):
        return False
    own = rules.table("features", name)
    if not own.keys() & {"values", "codes"} and own.get("type", "category") == "category":
        own["values"] = list(map(level_name, levels_of(column)))
    return True


def _add_keys(
    rules: Rules, keys: dict[str, dict[str, Any]], features: list[Hashable], columns: list[Hashable], said: str
) -> None:
    """Lays the keyword arguments over the rules. A column that neither the model nor a rule reads never changes."""
    read, known = list(map(str, features)), list(map(str, columns))
    for name, own in keys.items():
        if name in read or (name not in known and mentions(said, name)):
            table = rules.table("features", name)
            for key in _RATES if own.keys() & _RATES else ():  # The two would add up.
                table.pop(key, None)
            for key in ("sum", "ratio") if "formula" in own else ():
                table.pop(key, None)
            table.update(own)
        elif name not in known:
            near = difflib.get_close_matches(name, known, 1)
            raise ValueError(f"X_train has no column '{name}'" + (f"; did you mean '{near[0]}'?" if near else ""))


def _draft(setup: Setup) -> str:
    with without_places():
        model = setup.document or _stand_in(setup)
        text = _core.draft(model, setup.training.table, setup.rules, setup.rules_name, bool(setup.document))
    return text if setup.document else re.sub(r"# OUTCOME: .*\n", "", text)


def _stand_in(setup: Setup) -> bytes:
    """A model file with the estimator's features and classes, which is all that a draft needs of it."""
    estimator = setup.judge.estimator
    features = [
        {"name": str(label)} | ({"levels": list(map(level_name, setup.levels[label]))} if label in setup.levels else {})
        for label in estimator.columns
    ]
    outputs = len(estimator.classes) if len(estimator.classes) > 2 else 1
    link = "softmax" if outputs > 1 else "log_odds" if estimator.kind == "probability" else estimator.kind
    leaves = [{"feature": [-1], "value": [0], "left": [-1], "right": [-1], "output": each} for each in range(outputs)]
    model = {"kind": "trees", "link": link, "base": [0] * outputs, "trees": leaves}
    return json.dumps({"format": "recourse-model", "version": 1, "features": features, "model": model}).encode()
