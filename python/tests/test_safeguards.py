"""Siblings and isolation forests, judged by scikit-learn's own scores."""

import json
import os
import pickle
import signal
import subprocess
import threading
import time

import numpy as np
import pandas as pd
import pyrecourse as rc
import pytest
from applicants import NUMBERS, RULES, applicants, cheapest, fit, linear, trees
from pyrecourse import _setup
from sklearn.base import clone
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from test_running import COMMAND

X, y = applicants()
NEW = applicants(20, seed=1)[0]


def retrained(model, seeds):
    return [clone(model).fit(*applicants(seed=seed)) for seed in seeds]


def test_refitted_siblings_make_plans_survive():
    before, samples = pickle.dumps(trees()), np.random.default_rng(7).integers(len(X), size=(10, len(X)))
    unseen = [clone(trees()).fit(X.iloc[rows], y[rows]) for rows in samples]
    people = X[trees().predict(X) == "bad"][:40]

    def share(explainer):
        rows = explainer.explain(people).rows
        rows = rows[trees().predict(rows) == "good"]
        assert len(rows) >= 36
        return np.mean([model.predict(rows) == "good" for model in unseen])

    explainer = rc.Explainer(trees(), X, good="good", rules=RULES, survive=0.95, y=y)
    plain = rc.Explainer(trees(), X, good="good", rules=RULES)
    assert pickle.dumps(trees()) == before and plain.survival is None
    assert explainer.survival.siblings == 8 and explainer.survival.share >= 0.95 and explainer.survival.plans > 100
    assert share(explainer) > max(0.88, share(plain) + 0.1)


def test_the_seed_settles_the_siblings():
    model = RandomForestClassifier(3, max_depth=2).fit(X[NUMBERS].to_numpy(), y)
    arguments = {"good": "good", "y": y, "siblings": 3, "rules": {"target": {"survive_margin": 0.1}}, "draft": True}
    first, same, other = (rc.Explainer(model, X[NUMBERS].to_numpy(), seed=seed, **arguments) for seed in (0, 0, 1))
    assert first._setup.siblings == same._setup.siblings != other._setup.siblings


def test_plans_are_the_cheapest_that_the_given_siblings_pass():
    siblings = retrained(linear(), range(3))
    explainer = rc.Explainer(linear(), X, good="good", rules=RULES, survive=0.99, siblings=siblings)

    def approves(rows):
        mean = np.mean([model.decision_function(rows) for model in siblings], axis=0)
        return (linear().predict(rows) == "good") & (mean > explainer.survival.margin)

    people = NEW[linear().predict(NEW) == "bad"]
    costs = explainer.explain(people, reasons=True).summary.cost
    np.testing.assert_allclose(costs, [cheapest(approves, person) for person in people.itertuples()])


@pytest.mark.parametrize("model", [linear, trees])
def test_siblings_may_have_seen_other_levels(model):
    rare = X.assign(home=["boat", *X.home[1:]])
    deployed, rules = clone(model()).fit(rare, y), RULES | {"target": {"survive_margin": 0.5}}
    refitted = rc.Explainer(deployed, rare, good="good", rules=rules, y=y, siblings=4)
    wider = clone(model()).fit(rare.assign(home=["boat", "tent", *X.home[2:]]), y)
    with pytest.warns(UserWarning, match="sibling . cannot score .*boat"):
        given = rc.Explainer(deployed, rare, good="good", rules=rules, siblings=[*retrained(model(), [1, 2]), wider])
    people = NEW.assign(home="boat")[:6]
    for explainer in (refitted, given):
        plans = explainer.explain(people)
        assert "optimal" in set(plans.summary.status) and (deployed.predict(plans.rows) == "good").all()


def test_a_pickle_keeps_the_margin():
    explainer = rc.Explainer(trees(), X, good="good", rules=RULES, survive=0.9, y=y, siblings=3)
    again = pickle.loads(pickle.dumps(explainer))
    assert again.survival == explainer.survival and explainer.survival.tried > 0
    assert again._engine.survival[3] == 0, "it has tried no one"
    pd.testing.assert_frame_equal(again.explain(NEW).changes, explainer.explain(NEW).changes)


def forest_of(**options):
    return make_pipeline(clone(linear()[0]), IsolationForest(n_estimators=8, random_state=0, **options)).fit(X)


@pytest.mark.skipif(not COMMAND.exists(), reason="the command is not built")
@pytest.mark.parametrize("more", [{}, {"realism": 0.3}, {"realism": 0.3, "forest": forest_of()}])
def test_the_command_gives_the_same_plans(tmp_path, more):
    explainer = rc.Explainer(trees(), X[:60], good="good", survive=0.9, siblings=retrained(trees(), [1, 2, 3]), **more)
    explainer.save(tmp_path)
    rules = (tmp_path / "rules.toml").read_text()
    assert f"survive_margin = {explainer.survival.margin}" in rules and "# OUTCOME" in rules
    assert (tmp_path / "reference.csv").exists() == bool(more)
    NEW[:8].to_csv(tmp_path / "people.csv", index=False)
    call = [COMMAND, "explain", *(tmp_path / "args").read_text().split(), "--people", "people.csv", "--format", "jsonl"]
    lines = subprocess.run(call, cwd=tmp_path, capture_output=True, check=True, text=True).stdout.splitlines()
    theirs = [[(c["feature"], c["from"], c["to"]) for c in json.loads(line)["changes"]] for line in lines]
    assert any(theirs) and theirs == [
        each.plans[0].changes if each.plans else [] for each in explainer.explain(NEW[:8])
    ]


@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_stops_the_calibration(monkeypatch):
    wide = np.random.default_rng(0).random((400, 30))
    model = RandomForestClassifier(80, random_state=0).fit(wide, wide.sum(axis=1) > 15)
    sent = []
    timer = threading.Timer(0.5, lambda: (sent.append(time.monotonic()), os.kill(os.getpid(), signal.SIGINT)))

    def engine(setup, real=_setup.Setup.engine):
        timer.start()
        return real(setup)

    monkeypatch.setattr(_setup.Setup, "engine", engine)
    try:
        with pytest.raises(KeyboardInterrupt):
            rc.Explainer(model, wide, good=True, cut_off=0.9, survive=0.9, y=wide.sum(axis=1) > 15, siblings=3)
        assert time.monotonic() - sent[0] < 2
    finally:
        timer.cancel()


@pytest.mark.parametrize("options", [{}, {"max_features": 5, "max_samples": 50}])
@pytest.mark.parametrize("live", [False, True])
def test_plans_are_the_cheapest_above_the_forests_floor(live, options):
    forest, people = forest_of(**options), NEW[trees().predict(NEW) == "bad"][:8]
    floor = np.sort(forest.score_samples(X))[len(X) * 3 // 4]
    model = (lambda rows: trees().predict_proba(rows)) if live else trees()
    arguments = {"good": 1 if live else "good", "rules": RULES, "method": "exact"}
    costs = rc.Explainer(model, X, realism=0.75, forest=forest, **arguments).explain(people).summary.cost.fillna(np.inf)
    for person, own, cost in zip(people.itertuples(), forest.score_samples(people), costs, strict=True):

        def approves(rows, own=own):
            return (trees().predict(rows) == "good") & (forest.score_samples(rows) >= min(floor, own) - 1e-9)

        assert cost == pytest.approx(cheapest(approves, person))
    assert (costs > rc.Explainer(model, X, **arguments).explain(people).summary.cost + 1e-9).any()


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"survive": 0.9}, ValueError, "needs y"),
        ({"y": y}, ValueError, "are for survive"),
        ({"survive": 90, "y": y, "siblings": 3}, ValueError, "share"),
        ({"survive": 0.9, "y": y[1:]}, ValueError, "300 rows"),
        ({"survive": 0.9, "y": y == "good"}, ValueError, "labels"),
        ({"survive": 0.9, "y": y, "siblings": 2}, ValueError, "from 3 to 100"),
        ({"survive": 0.9, "siblings": "many"}, TypeError, "count or a list"),
        ({"survive": 0.9, "siblings": [linear()] * 3}, ValueError, "all the same"),
        ({"survive": 0.9, "siblings": [clone(linear())] * 3}, ValueError, "sibling 0 cannot score"),
        ({"survive": 0.9, "siblings": [fit(KNeighborsClassifier())] * 3}, ValueError, "sibling 0, .*KNeighbors"),
        ({"survive": 0.9, "y": y, "model": FrozenEstimator(linear())}, ValueError, "frozen"),
        ({"realism": 2}, ValueError, "share"),
        ({"realism": 0.1, "forest": linear()}, TypeError, "IsolationForest"),
        ({"forest": forest_of()}, ValueError, "no floor"),
    ],
)
def test_bad_arguments(arguments, error, words):
    with pytest.raises(error, match=words):
        rc.Explainer(**{"model": linear(), "X_train": X, "good": "good"} | arguments)
