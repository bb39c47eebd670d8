"""Trains the tiny models in this folder on made-up people, and records what each trainer predicts.

Needs xgboost, lightgbm, scikit-learn, skl2onnx, pandas, torch and onnxscript. The tests do not run it.
"""

import json
from pathlib import Path
from typing import Any

import lightgbm as lgb
import numpy as np
import onnx
import pandas as pd
import torch
import xgboost as xgb
from skl2onnx import to_onnx
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType, Int64TensorType, StringTensorType
from sklearn import ensemble, linear_model, neural_network, preprocessing, svm, tree
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from torch import nn

HERE = Path(__file__).parent
NUMBERS = ["income", "debt", "age"]
MIXED = ["income", "housing", "debt", "children"]
SHOWN = 16
expected: dict[str, dict[str, Any]] = {}

random = np.random.default_rng(1)
full = pd.DataFrame({
    "income": random.integers(10, 90, 400).astype(float),
    "debt": (random.integers(-2, 9, 400) * (random.random(400) < 0.7) * 1.25) + 0.0,
    "age": random.integers(18, 70, 400).astype(float),
    "housing": random.choice(["rent", "own", "family", "château"], 400),
    "children": random.choice([0, 1, 2, 5], 400),
})
worth = ((full.income - 50) / 20 - full.debt / 4 + (full.age - 40) / 25 + 2 * full.housing.isin(["own", "family"])
         - 1.5 * (full.children == 2) + random.normal(0, 0.5, 400)).to_numpy()
two, three, amount = (worth > 0.5).astype(int), np.digitize(worth, [-0.5, 1]), np.exp(worth / 3)
gaps = full.copy()
for column in ["income", "debt", "housing"]:
    gaps.loc[random.random(400) < 0.2, column] = np.nan


def record(name: str, people: str, features: list[str], predictions: Any) -> None:
    rows = np.asarray(predictions, dtype=float).reshape(SHOWN, -1)
    expected[name] = {"people": people, "features": features, "rows": [[float(f"{x:.9g}") for x in row] for row in rows]}


def predict(model: Any, rows: Any) -> Any:
    return model.predict_proba(rows[:SHOWN]) if hasattr(model, "predict_proba") else model.predict(rows[:SHOWN])


def booster(name: str, model: Any, labels: Any, columns: list[str] = NUMBERS, ordered: bool = False, **fit: Any) -> None:
    kinds = {"housing": pd.CategoricalDtype(ordered=ordered), "children": pd.CategoricalDtype()}
    rows = gaps[columns].astype({c: kind for c, kind in kinds.items() if c in columns})
    model.fit(rows, labels, **fit)
    (model.booster_ if name.endswith(".txt") else model).save_model(HERE / name)
    record(name, "gaps.csv", columns, predict(model, rows))


def boosters() -> None:
    x = {"n_estimators": 3, "max_depth": 2, "n_jobs": 1}
    booster("xgb_weighted.ubj", xgb.XGBClassifier(**x, scale_pos_weight=3), two)
    booster("xgb_classes.json", xgb.XGBClassifier(n_estimators=2, max_depth=1), three)
    booster("xgb_vector_leaves.json", xgb.XGBClassifier(**x, multi_strategy="multi_output_tree"), three)
    booster("xgb_categories.json", xgb.XGBClassifier(**x, enable_categorical=True, max_cat_to_onehot=1), two, MIXED)
    booster("xgb_pruned.json", xgb.XGBClassifier(n_estimators=2, max_depth=3, tree_method="exact", gamma=12), two)
    booster("xgb_forest.json", xgb.XGBRFClassifier(**x), two)
    booster("xgb_dart.json", xgb.XGBClassifier(**x, booster="dart", rate_drop=0.5, one_drop=1), two)
    booster("xgb_stopped.json", xgb.XGBClassifier(n_estimators=9, max_depth=1, num_parallel_tree=2, early_stopping_rounds=1),
            two, eval_set=[(gaps[NUMBERS], 1 - two)], verbose=False)
    booster("xgb_regression.json", xgb.XGBRegressor(**x), amount)
    booster("xgb_gamma.json", xgb.XGBRegressor(**x, objective="reg:gamma"), amount)
    g = {"n_estimators": 3, "num_leaves": 5, "learning_rate": 0.5, "verbose": -1, "n_jobs": 1}
    booster("lgbm_sigmoid.txt", lgb.LGBMClassifier(**g, sigmoid=0.7, class_weight="balanced"), two)
    booster("lgbm_zero.txt", lgb.LGBMClassifier(**g, zero_as_missing=True), two)
    booster("lgbm_no_missing.txt", lgb.LGBMClassifier(**g, use_missing=False), two)
    booster("lgbm_classes.txt", lgb.LGBMClassifier(**g | {"n_estimators": 2, "num_leaves": 3}), three)
    booster("lgbm_categories.txt", lgb.LGBMClassifier(**g, min_data_per_group=5, max_cat_to_onehot=2), two, MIXED)
    booster("lgbm_ordered.txt", lgb.LGBMClassifier(**g), two, MIXED, ordered=True)
    booster("lgbm_forest.txt", lgb.LGBMClassifier(**g, boosting_type="rf", subsample=0.6, subsample_freq=1), two)
    booster("lgbm_dart.txt", lgb.LGBMClassifier(**g, boosting_type="dart", drop_rate=0.9, skip_drop=0), two)
    booster("lgbm_stump.txt", lgb.LGBMClassifier(**g, min_child_samples=399), two)
    booster("lgbm_regression.txt", lgb.LGBMRegressor(**g), amount)
    booster("lgbm_poisson.txt", lgb.LGBMRegressor(**g, objective="poisson"), amount)


def pipeline(name: str, steps: list[Any], labels: Any = two, columns: list[str] = NUMBERS, people: str = "full.csv",
             real: Any = FloatTensorType, **options: Any) -> None:
    rows = (full if people == "full.csv" else gaps)[columns]
    if "housing" in columns:
        rows = rows.assign(housing=rows.housing.fillna("").astype(object) if people == "gaps.csv" else rows.housing)
        types = [(c, {"housing": StringTensorType, "children": Int64TensorType}.get(c, real)([None, 1])) for c in columns]
    else:
        rows, types = rows.to_numpy(), [("X", real([None, len(columns)]))]
    model = make_pipeline(*steps).fit(rows, labels)
    graph = to_onnx(model, initial_types=types, name="model", options={id(steps[-1]): options} if options else None)
    (HERE / name).write_bytes(graph.SerializeToString())
    record(name, people, columns, predict(model, rows))


def encode(encoder: Any, numbers: Any) -> Any:
    return make_column_transformer((encoder, ["housing"]), (numbers, ["income", "debt"]),
                                   (preprocessing.OneHotEncoder(), ["children"]), sparse_threshold=0)


def pipelines() -> None:
    p, logistic = preprocessing, linear_model.LogisticRegression
    few = {"n_estimators": 3, "max_depth": 2, "random_state": 0}

    def mlp(activation: str) -> Any:
        return neural_network.MLPClassifier((4,), activation, learning_rate_init=0.05, random_state=0)

    def filled(encoder: Any) -> Any:
        return encode(make_pipeline(SimpleImputer(missing_values="", strategy="most_frequent"), encoder),
                      make_pipeline(SimpleImputer(), p.StandardScaler()))

    pipeline("linear_minmax.onnx", [p.MinMaxScaler(), logistic()], zipmap=False)
    pipeline("linear_double.onnx", [p.StandardScaler(), logistic()], real=DoubleTensorType)
    pipeline("linear_classes.onnx", [p.RobustScaler(), logistic()], three)
    pipeline("linear_classes_double.onnx", [p.MaxAbsScaler(), logistic()], three, real=DoubleTensorType)
    pipeline("linear_drop_first.onnx", [encode(p.OneHotEncoder(drop="first"), "passthrough"), logistic(max_iter=999)], two, MIXED)
    pipeline("linear_imputed.onnx", [filled(p.OneHotEncoder(handle_unknown="ignore")), logistic()], two, MIXED, "gaps.csv")
    pipeline("linear_sgd.onnx", [p.StandardScaler(), linear_model.SGDClassifier("log_loss", alpha=0.1, random_state=0)])
    pipeline("linear_regression.onnx", [p.StandardScaler(), linear_model.Ridge()], amount)
    pipeline("tree_plain.onnx", [tree.DecisionTreeClassifier(max_depth=3, random_state=0)])
    pipeline("tree_unused_column.onnx", [make_column_transformer(("passthrough", ["income", "debt"])),
                                         tree.DecisionTreeClassifier(max_depth=2, random_state=0)], two, MIXED)
    pipeline("tree_double.onnx", [tree.DecisionTreeClassifier(max_depth=3, random_state=0)], real=DoubleTensorType)
    pipeline("forest_classes.onnx", [p.StandardScaler(), ensemble.RandomForestClassifier(**few)], three, zipmap=False)
    pipeline("forest_imputed.onnx", [filled(p.OneHotEncoder()), ensemble.ExtraTreesClassifier(**few)], two, MIXED, "gaps.csv")
    pipeline("forest_regression.onnx", [ensemble.RandomForestRegressor(**few)], amount)
    pipeline("boosting_classes.onnx", [ensemble.GradientBoostingClassifier(**few)], three)
    pipeline("boosting_ordinal.onnx", [encode(p.OrdinalEncoder(), p.MinMaxScaler()), ensemble.GradientBoostingClassifier(**few)],
             two, MIXED)
    pipeline("boosting_histogram.onnx", [ensemble.HistGradientBoostingClassifier(max_iter=3, max_depth=2)], people="gaps.csv")
    pipeline("mlp_classes.onnx", [p.StandardScaler(), mlp("tanh")], three)
    pipeline("mlp_double.onnx", [p.StandardScaler(), mlp("logistic")], real=DoubleTensorType, zipmap=False)
    pipeline("mlp_imputed.onnx", [filled(p.OneHotEncoder(drop="first")), mlp("relu")], two, MIXED, "gaps.csv")
    for name, steps in {"refused_svm.onnx": [p.StandardScaler(), svm.SVC(max_iter=2)],
                        "refused_normalizer.onnx": [p.Normalizer(), logistic()],
                        "refused_products.onnx": [p.PolynomialFeatures(), p.StandardScaler(), logistic()]}.items():
        pipeline(name, steps)
        del expected[name]


def network(name: str, *layers: nn.Module, kind: torch.dtype = torch.float32, opset: int | None = None) -> None:
    rows = torch.tensor(full[NUMBERS].to_numpy(), dtype=kind)
    model = nn.Sequential(nn.BatchNorm1d(3, momentum=1), *layers).to(kind)
    model(rows)  # sets the statistics of batch normalisation
    out = model.eval()(rows[:SHOWN]).detach()
    if isinstance(layers[-1], nn.Linear):
        out = out.sigmoid() if out.shape[1] == 1 else out.softmax(1)
    if isinstance(layers[-1], nn.LogSoftmax):
        out = out.exp()
    out = out.reshape(SHOWN, -1)
    for dynamo, file in [(True, f"torch_{name}.onnx"), (False, f"torch_{name}_legacy.onnx")]:
        torch.onnx.export(model, (rows[:1],), HERE / file, dynamo=dynamo, external_data=False, verbose=False,
                          opset_version=opset)
        graph = onnx.load(HERE / file)
        for part in [*graph.graph.node, graph.graph]:  # stack traces, which name local paths
            del part.metadata_props[:]
        del graph.graph.value_info[:]
        onnx.save(graph, HERE / file)
        record(file, "full.csv", NUMBERS, torch.cat([1 - out, out], 1) if out.shape[1] == 1 else out)


def networks() -> None:
    torch.manual_seed(0)
    network("leaky", nn.Linear(3, 4), nn.BatchNorm1d(4, momentum=1), nn.LeakyReLU(0.2), nn.Dropout(), nn.Linear(4, 1))
    network("gelu", nn.Linear(3, 4), nn.GELU(), nn.Linear(4, 4, bias=False), nn.GELU("tanh"), nn.Linear(4, 3), nn.Softmax(1))
    network("spelled_out", nn.Linear(3, 4), nn.GELU(), nn.Linear(4, 1), nn.GELU("tanh"), nn.Linear(1, 1), opset=18)
    network("double", nn.Linear(3, 4), nn.Tanh(), nn.BatchNorm1d(4, momentum=1), nn.Linear(4, 1), nn.Sigmoid(), nn.Flatten(0),
            kind=torch.float64)
    network("smooth", nn.Linear(3, 4), nn.ELU(0.5), nn.Linear(4, 4), nn.Softplus(), nn.Linear(4, 4), nn.Sigmoid(),
            nn.Linear(4, 2), nn.LogSoftmax(1))


if __name__ == "__main__":
    full[:SHOWN].to_csv(HERE / "full.csv", index=False)
    gaps[:SHOWN].to_csv(HERE / "gaps.csv", index=False)
    boosters()
    pipelines()
    networks()
    lines = [f"{json.dumps(name)}: {json.dumps(entry, separators=(',', ':'))}" for name, entry in expected.items()]
    (HERE / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
