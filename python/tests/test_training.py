"""REVISE and the learned generators."""

import pickle
import signal
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyrecourse as rc
import pytest
from lending import applicants, explainer, model, plans
from sklearn.tree import DecisionTreeClassifier

SKILLS = ["a", "b", "c", "d"]


@cache
def manifold() -> rc.Manifold:
    return rc.Manifold.train(explainer(), epochs=30)


@cache
def history() -> pd.DataFrame:
    """Each person was told to learn the skills that they lacked, of the first three."""
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (200, 4)), columns=SKILLS)
    lacked = [[f"learn {skill}" for skill in SKILLS[:3] if not row[skill]] for _, row in frame.iterrows()]
    return frame.assign(plan=lacked)[list(map(bool, lacked))]


@cache
def generator() -> rc.Generator:
    return rc.Generator.learn(history(), kind="named", method="inferred")


def test_revise_gives_approved_plans_and_pickles(tmp_path: Path) -> None:
    people = applicants()[plans().summary.cost.between(5, 30)].iloc[:4]
    revise = rc.Revise(explainer(), manifold(), realism=0.5, seed=3, floor=False)
    found = revise.explain(people)
    assert found.summary[["status", "method"]].to_numpy().tolist() == [["feasible", "revise"]] * 4
    assert model().predict(found.rows).all()
    assert found.rows.age.equals(people.age)
    assert (found.summary.cost >= plans().summary.cost[people.index]).all()
    assert pickle.loads(pickle.dumps(revise)).explain(people).changes.equals(found.changes)
    revise.save(tmp_path)
    assert "revise --manifold people.manifold --seed 3 --realism 0.5 --no-floor" in (tmp_path / "args").read_text()
    assert rc.Manifold.load(tmp_path / "people.manifold").conditioned == ["age"]


def test_plausibility_knows_that_savings_follow_income() -> None:
    rows = pd.DataFrame({"age": 40, "income": 30, "savings": [30, 95, 30], "housing": ["own", "own", "tent"]})
    usual, odd, unknown = manifold().plausibility(explainer(), rows)
    assert usual > odd + 1
    assert np.isnan(unknown)


def test_revise_refuses_a_model_with_no_gradient() -> None:
    X = applicants().drop(columns="housing")
    trees = rc.Explainer(DecisionTreeClassifier(max_depth=2).fit(X, X.income > 50), X, good=True)
    with pytest.raises(ValueError, match="gradient"):
        rc.Revise(trees, manifold())


def test_a_generator_suggests_what_the_history_gave(tmp_path: Path) -> None:
    people = pd.DataFrame({"d": 1, "c": [0, 1, 1], "b": [1, 0, 7], "a": [0, 1, 1]}, index=["x", "y", "z"])
    suggested = generator().suggest(people)
    assert suggested.plan.iloc[:2].to_dict() == {"x": "learn a|learn c", "y": "learn b"}
    assert suggested.status.tolist() == ["unverified", "unverified", "invalid_input"]
    assert "row 2" in suggested.message["z"]
    assert generator().evaluate(history()).accuracy["all"] == generator().trials.accuracy["inferred"] == 1
    generator().save(tmp_path / "adviser")
    for copy in (rc.Generator.load(tmp_path / "adviser"), pickle.loads(pickle.dumps(generator()))):
        assert copy.suggest(people, top=2).equals(generator().suggest(people, top=2))
    with pytest.raises(ValueError, match="adviser"):
        rc.Manifold.load(tmp_path / "adviser")


def test_verify_repairs_what_the_model_would_refuse() -> None:
    X = history()[SKILLS]
    everything = pd.DataFrame(np.indices([2] * 4).reshape(4, -1).T, columns=SKILLS)
    tree = DecisionTreeClassifier().fit(everything, everything.all(axis=1))
    actions = pd.DataFrame(np.eye(4), index=[f"learn {skill}" for skill in SKILLS], columns=SKILLS).assign(cost=1)
    adviser = rc.Explainer(tree, everything, good=True, actions=actions, rules={"defaults": {"type": "binary"}})
    checked = generator().verify(adviser, X)
    assert tree.predict(checked.rows).all()
    assert checked.summary.cost.tolist() == (4 - X.sum(axis=1)).tolist()
    assert (checked.summary.source == "suggested").equals(X.d == 1)
    assert rc.audit(checked).everyone.with_plan == len(X)


def test_names_of_actions_and_categories_survive() -> None:
    frame = pd.DataFrame(
        {"region": pd.Categorical([1, 2, 3, None] * 10), "advice": [["a|b"], ["c*2"], ["d"], ["e"]] * 10}
    )
    learned = rc.Generator.learn(frame, kind="named", plan="advice", method="nearest")
    suggested = learned.suggest(pd.DataFrame({"region": [1, 2, None, 9]}))
    assert suggested.plan.tolist()[:3] == [r"a\|b", r"c\*2", "e"]
    assert suggested.status.iloc[3] == "invalid_input"


def test_a_bad_history_is_refused() -> None:
    with pytest.raises(ValueError, match="no column 'plan'"):
        rc.Generator.learn(history()[SKILLS], kind="id")
    with pytest.raises(ValueError, match="give actions"):
        rc.Generator.learn(history(), kind="discrete")
    with pytest.raises(ValueError, match="row 0"):
        rc.Generator.learn(history().assign(a=np.inf), kind="id")


@pytest.mark.parametrize(
    "train",
    [
        lambda tell: rc.Manifold.train(explainer(), epochs=10**6, progress=tell),
        lambda tell: rc.Generator.learn(history(), kind="id", method="network", epochs=10**6, progress=tell),
    ],
    ids=["manifold", "generator"],
)
@pytest.mark.usefixtures("ctrl_c")
def test_training_lets_threads_run_and_stops_at_ctrl_c(train: Callable[[Callable[[str], None]], object]) -> None:
    started, pressed, before = threading.Event(), list[float](), set(threading.enumerate())

    def press() -> None:
        if started.wait(30):
            pressed.append(time.monotonic())
            signal.raise_signal(signal.SIGINT)

    threading.Thread(target=press, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        train(lambda _: started.set())
    assert time.monotonic() - pressed[0] < 1
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive()
