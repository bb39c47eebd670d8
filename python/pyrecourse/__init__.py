"""The cheapest things a person can do to change a model's decision, proved.

>>> explainer = pyrecourse.Explainer(model, X_train, good=0, cut_off=0.8, immutable=["age"])
>>> explainer.explain(X_new).changes
"""

from ._audit import Audit, audit, broken_promises
from ._causal import Cevae, Effect
from ._explainer import Explainer
from ._learned import Generator
from ._plots import plot_alternatives, plot_helped, plot_plan
from ._results import Diagnosis, Explanation, Plan, Plans, Reason
from ._revise import Manifold, Revise
from ._safeguards import Survival

__version__ = "0.1.0"
__all__ = [
    "Audit",
    "Cevae",
    "Diagnosis",
    "Effect",
    "Explainer",
    "Explanation",
    "Generator",
    "Manifold",
    "Plan",
    "Plans",
    "Reason",
    "Revise",
    "Survival",
    "audit",
    "broken_promises",
    "plot_alternatives",
    "plot_helped",
    "plot_plan",
]
