"""REVISE: plans that end on someone who could exist."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from . import _core
from ._causal import Cevae
from ._explainer import Explainer, _count
from ._trained import Generative, Telling, place_of, run_training


class Manifold(Generative[_core.Autoencoder]):
    """What people are like, as a variational autoencoder has learned it. `train` or `load` makes one.

    It holds weights and statistics of the columns, and no one's row.
    """

    _KIND = _core.Autoencoder

    @classmethod
    def train(
        cls,
        explainer: Explainer,
        X: Any = None,
        *,
        kind: Literal["vae", "hivae"] = "vae",
        conditioned: bool = True,
        latent: int | None = None,
        epochs: int | None = None,
        seed: int = 0,
        progress: Telling = None,
    ) -> "Manifold":
        """Learns from people. It releases the GIL, and Ctrl-C stops it.

        Args:
            explainer: Its rules give the features' types, and say which can change.
            X: By default the explainer's training rows. Rows that cannot be read are left out.
            kind: "hivae" has a mixture for its prior.
            conditioned: Whether the immutable features are given, rather than modelled too.
            latent: By default one variable for each modelled feature, from 2 to 16.
            epochs: By default about 30,000 steps of 128 rows, and at most 300 epochs.
            seed: The same seed gives the same manifold.
            progress: A function of the stage in words, or whether to show it on standard error.
        """
        mixture = place_of("kind", kind, ("vae", "hivae")) == 1
        sizes = (
            0 if latent is None else _count("latent", latent, 1),
            0 if epochs is None else _count("epochs", epochs, 1),
        )
        table = (explainer._training if X is None else explainer._read(X)[1]).table
        options = mixture, bool(conditioned), *sizes, _count("seed", seed, 0)
        return cls(run_training(partial(_core.Autoencoder.train, explainer._engine, table, *options), progress))

    def plausibility(self, explainer: Explainer, X: Any) -> pd.Series:
        """How likely it finds each row, such as `plans.rows` of any method, in nats.

        One less is e times less likely. A row that cannot be read, or has a level that it never saw, gets NaN.
        """
        frame, people = explainer._read(X)
        return pd.Series(self._held.plausibility(explainer._engine, people.table), frame.index, name="plausibility")

    def __repr__(self) -> str:
        return f"<Manifold of {self.modelled}, given {self.conditioned}>"


class Revise(Explainer):
    """An explainer that searches a manifold, so that its plans are realistic rather than proved cheapest.

    They keep every rule, and the estimator approves each. A refused person gets `feasible` or `not_found`.

    Args:
        explainer: Of a model with a gradient, such as a logistic regression or a network, and with no named actions.
        manifold: Trained under the same rules; or the `Cevae` that the explainer's model is from.
        realism: The plan with the least ln(cost) - realism * plausibility is chosen, so 0 takes the cheapest found.
        published: Follow Algorithm 1 of Joshi et al., with no change undone or shortened. It ignores `realism`.
        weight: The paper's lambda, the weight of cost. By default each person tries several.
        seed: For fresh starts, and for the people whom the manifold makes up.
        floor: Where a plan would end far from those people, prefer a nearer one, even at several times the cost.

    Raises:
        ValueError: For a model with no gradient, for named actions, and for a manifold that does not fit the rules.
    """

    def __init__(
        self,
        explainer: Explainer,
        manifold: Manifold | Cevae,
        *,
        realism: float = 0.1,
        published: bool = False,
        weight: float | None = None,
        seed: int = 0,
        floor: bool = True,
    ) -> None:
        if not isinstance(explainer, Explainer) or not isinstance(manifold, Manifold | Cevae):
            raise TypeError("Revise takes an Explainer, and a Manifold from Manifold.train or Manifold.load")
        treated = explainer._setup.treated
        if isinstance(manifold, Cevae) and (treated is None or treated.cevae is not manifold):
            raise ValueError("a Cevae is a manifold only for an explainer of its own `under(treatment)`")
        self.manifold, self._explainer = manifold, explainer
        self._search: dict[str, Any] = {"realism": float(realism), "published": bool(published), "floor": bool(floor)}
        self._search |= {"weight": None if weight is None else float(weight), "seed": _count("seed", seed, 0)}
        self._start(explainer._setup, manifold._held.revise(explainer._engine, **self._search))

    def __reduce__(self) -> tuple[Callable[..., "Revise"], tuple[Explainer, Manifold | Cevae]]:
        return partial(Revise, **self._search), (self._explainer, self.manifold)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """As `Explainer.save`, with `people.manifold` and the flags of this search."""
        super().save(folder)
        search, args = self._search, Path(folder, "args")
        flags = [re.sub(r" --(method|seed) \w+", "", args.read_text().strip())]
        flags += ["--method revise"]
        if isinstance(self.manifold, Manifold):
            self.manifold.save(Path(folder, "people.manifold"))
            flags += ["--manifold people.manifold"]
        flags += [f"--seed {search['seed']}"]
        flags += ["--published" if search["published"] else f"--realism {search['realism']}"]
        flags += [f"--lambda {search['weight']}"] * (search["weight"] is not None)
        flags += ["--no-floor"] * (not search["floor"])
        args.write_text(" ".join(flags) + "\n")
