"""CEVAEs: effects, and plans under a treatment."""

import math
import pickle
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyrecourse as rc
import pytest

QUICK: dict[str, Any] = {"treatment": "arm", "treated": "drug", "immutable": ["age"], "latent": 2, "epochs": 20}


def patients(seed: int = 0, count: int = 600) -> pd.DataFrame:
    """The less fit get the drug more often, and it adds 2 to the score."""
    random = np.random.default_rng(seed)
    fitness = random.normal(size=count).round(1)
    drug = random.random(count) < 1 / (1 + np.exp(fitness))
    columns = {
        "fitness": fitness,
        "age": random.integers(30, 70, count),
        "smokes": random.choice(["yes", "no"], count),
        "ward": pd.Categorical(random.choice([3, 7, 9], count)),
        "insured": random.random(count) < 0.5,
        "arm": np.where(drug, "drug", "usual care"),
        "score": 2 * fitness + 2 * drug + random.normal(size=count) / 2,
    }
    return pd.DataFrame(columns, index=np.arange(count) + 100)


@cache
def of_recovery() -> rc.Cevae:
    frame = patients()
    return rc.Cevae.train(frame.assign(recovered=frame.pop("score") > 1), outcome="recovered", folds=0, **QUICK)


def test_the_interval_holds_a_known_effect(tmp_path: Path) -> None:
    cevae = rc.Cevae.train(patients(), outcome="score", folds=2, **QUICK)
    assert (cevae.modelled, cevae.conditioned) == (["fitness", "smokes", "ward", "insured"], ["age"])
    own, new = cevae.average_effect(confidence=0.99), cevae.average_effect(patients(1, 300), confidence=0.99)
    assert (own.basis, new.basis, own.event, own.people) == ("cross_fitted", "held_out", None, 600)
    assert own.naive < own.low < 2 < own.high
    assert cevae.average_effect(patients(1, 300).rename(columns={"arm": "Arm"})).effect == new.effect
    assert new.naive < new.low < 2 < new.high
    means = patients().groupby("arm").score.mean()
    assert own.naive == pytest.approx(means["drug"] - means["usual care"])
    assert "arm = drug, against usual care" in str(own)
    cevae.save(tmp_path / "m")
    assert rc.Cevae.load(tmp_path / "m").average_effect(patients()[::-1], confidence=0.99) == own

    people = patients(2, 5).drop(columns=["arm", "score"])
    alone = cevae.average_effect(people)
    assert alone.basis == "model_only"
    assert math.isnan(alone.low)
    assert cevae.effects(people).index.equals(people.index)
    assert cevae.effects(people).effect.mean() == pytest.approx(alone.effect)

    plans = rc.Explainer(cevae.under("drug"), patients(), good="high", cut_off=1.5).explain(
        people.assign(fitness=-1.5)[:1]
    )
    assert plans.summary.status.tolist() == ["feasible"]
    assert cevae.effects(plans.rows).treated.gt(1.5).all()


def test_plans_hold_under_their_treatment(tmp_path: Path) -> None:
    cevae, people = of_recovery(), patients(3, 2).assign(fitness=-1.5)
    explainer = rc.Explainer(cevae.under("usual care"), patients(), good=True, cut_off=0.6)
    plans = explainer.explain(people)
    assert plans.summary[["status", "method"]].to_numpy().tolist() == [["feasible", "revise"]] * 2
    assert cevae.effects(plans.rows).untreated.gt(0.6).all()
    assert plans.rows.age.equals(people.age)
    assert plans.rows.dtypes.equals(people.dtypes)
    assert explainer.check(people, plans).valid.all()

    revise = pickle.loads(pickle.dumps(rc.Revise(explainer, cevae, realism=0.5)))
    assert cevae.effects(revise.explain(people[:1]).rows).untreated.gt(0.6).all()
    revise.save(tmp_path)
    assert "--model model.cevae" in (tmp_path / "args").read_text()
    assert "--under=usual_care --good=1" in (tmp_path / "args").read_text()
    assert rc.Cevae.load(tmp_path / "model.cevae").effects(people).equals(cevae.effects(people))


def test_bad_input_is_named() -> None:
    frame = patients()
    with pytest.raises(ValueError, match="with treated="):
        rc.Cevae.train(frame, treatment="arm", outcome="score")
    with pytest.raises(ValueError, match=r"row 0 .*column 'score': it is missing"):
        rc.Cevae.train(frame.assign(score=frame.score.shift()), outcome="score", **QUICK)
    with pytest.raises(ValueError, match="it is the outcome"):
        rc.Cevae.train(frame, outcome="age", **QUICK)
    with pytest.raises(ValueError, match="never 'pill'"):
        of_recovery().under("pill")
    with pytest.raises(ValueError, match="lack these columns"):
        of_recovery().effects(frame.drop(columns="age"))
    with pytest.raises(ValueError, match="conditioned on it"):
        rc.Explainer(of_recovery().under("drug"), frame, good=1, costs={"age": 1})
    with pytest.raises(TypeError, match="under a treatment"):
        rc.Explainer(of_recovery(), frame, good=1)
    with pytest.warns(UserWarning, match="left out 'name'"):
        rc.Cevae.train(frame[:50].assign(name=[f"p{i}" for i in range(50)]), outcome="score", folds=0, **QUICK)
    with pytest.warns(UserWarning, match="column 'smokes'"):
        assert of_recovery().effects(frame[:2].assign(smokes=["no", "cigars"])).effect.isna().tolist() == [False, True]
