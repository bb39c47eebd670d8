"""The tables and charts of docs/results/learning.md, from the records of example_learned_tables.

example_learned_tables 4 seed=1 records=RECORDS      # and so on, for each table and seed
python bench/learning.py RECORDS --charts docs/results
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

KINDS = ("id", "named", "discrete")
METHODS = {"auto": "auto", "network": "network", "dense": "dense network alone"}


def print_tables(runs: pd.DataFrame) -> None:
    for (table, cell, paper, method), own in runs.groupby(["table", "cell", "paper", "method"]):
        print(f"{table} | {cell} | paper {paper} | {method} | seeds {own.seed.tolist()}", end=" | ")
        print(" ".join(f"{each:.3f}" for each in own.accuracy), end=" | ")
        print(f"mean {own.accuracy.mean():.4f} | at most {own.seconds.max():.0f} s, {own.megabytes.max()} MB", end="")
        for group in own.by_group.iloc[0]:
            print(f" | {group} {np.mean([each[group][0] / each[group][1] for each in own.by_group]):.3f}", end="")
        valid = [mistake[2] for each in own.mistakes for mistake in each]
        print(f" | {np.mean(valid):.0%} of mistakes valid" if valid else "")


def network_runs(runs: pd.DataFrame, cell: str) -> pd.DataFrame:
    return runs[(runs.cell == cell) & (runs.method == "network")]


def by_actions(runs: pd.DataFrame) -> Figure:
    """The paper's Figure 14, with the test people of all seeds pooled."""
    figure, panels = plt.subplots(1, 3, figsize=(9, 3), sharey=True, layout="constrained")
    for panel, kind in zip(panels, KINDS, strict=True):
        counts = [
            (int(size), *pair) for each in network_runs(runs, f"20 {kind} all").by_size for size, pair in each.items()
        ]
        pooled = pd.DataFrame(counts, columns=["actions", "right", "people"]).groupby("actions").sum()
        labels = [f"{actions}\n({people:,})" for actions, people in pooled.people.items()]
        panel.bar_label(panel.bar(labels, pooled.right / pooled.people), fmt="%.3f")
        panel.set(title=kind, xlabel="Actions in the plan given (people)", ylim=(0, 1.1))
    panels[0].set_ylabel("Accuracy")
    return figure


def mistakes(runs: pd.DataFrame) -> Figure:
    """The paper's Figure 15. Catalogs differ in their prices, so each mistake is set against the plan given."""
    wrong = pd.DataFrame(
        [mistake for each in network_runs(runs, "20 id all").mistakes for mistake in each],
        columns=["given", "suggested", "valid"],
    )
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.6), sharex=True, sharey=True, layout="constrained")
    for panel, (valid, own) in zip(panels, wrong.groupby("valid"), strict=True):
        name = "Valid" if valid else "Invalid"
        ratio = own.suggested / own.given
        print(f"{name} mistakes: {len(own)}, median cost ratio {ratio.median():.3f}, {(ratio < 1).mean():.0%} cheaper")
        panel.scatter(own.given, own.suggested, s=8, alpha=0.5)
        panel.axline((own.given.min(), own.given.min()), slope=1, color="grey", linewidth=1)
        panel.set(title=f"{name} mistakes ({len(own)})", xlabel="Cost of the plan given")
    panels[0].set_ylabel("Cost of the plan suggested")
    return figure


def curves(runs: pd.DataFrame) -> Figure:
    """Means over the seeds that have a whole curve."""
    points = runs[(runs.table == "curves") | (runs.cell == "50 id all")]
    figure, panel = plt.subplots(figsize=(6, 3.6), layout="constrained")
    for method, label in METHODS.items():
        own = points[points.method == method]
        own = own[own.seed.isin(own.seed[own.table == "curves"])]
        means = own.groupby("cell")[["people", "accuracy"]].mean().sort_values("people")
        panel.plot(means.people, means.accuracy, marker="o", label=label)
    paper = points[points.table == "4"].iloc[0]
    panel.plot(paper.people, float(paper.paper), "k*", markersize=10, label="the paper")
    panel.set(xscale="log", xlabel="People in the history", ylabel="Accuracy", ylim=(0, 1.02))
    panel.legend()
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path)
    parser.add_argument("--charts", type=Path, help="the folder to draw them in")
    arguments = parser.parse_args()
    runs = pd.read_json(arguments.records, lines=True, dtype=False)
    runs = runs.drop_duplicates(["table", "cell", "method", "seed"], keep="last").sort_values("seed")
    print_tables(runs)
    if arguments.charts:
        for name, draw in {"by-actions": by_actions, "mistakes": mistakes, "curves": curves}.items():
            draw(runs).savefig(arguments.charts / f"learning-{name}.png", dpi=100)


if __name__ == "__main__":
    main()
