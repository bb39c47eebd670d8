"""The compiled module, whose source is in python/src."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ._convert.support import Floats

version: str

class Table:
    def __init__(
        self, names: Sequence[str], labels: Sequence[Sequence[str] | None], cells: Floats, singles: Sequence[int], /
    ) -> None: ...
    def csv(self) -> bytes: ...

class Files:
    def __init__(
        self,
        rules: str,
        rules_name: str,
        actions: bytes,
        reference: bytes,
        header: bytes,
        siblings: Sequence[bytes],
        forest: bytes,
        /,
    ) -> None: ...

class Options:
    def __init__(self, method: str, evaluations: int, seed: int, diagnose: bool, regions: bool) -> None: ...

class Request:
    def __init__(
        self,
        top: int,
        time_limit: float | None,
        frozen: Sequence[str],
        bounds: Sequence[tuple[str, float | None, float | None]],
        withheld: Sequence[str],
        prices: Mapping[str, float],
    ) -> None: ...

class Engine:
    @staticmethod
    def of_copy(model: bytes, files: Files, options: Options, /) -> Engine: ...
    @staticmethod
    def of_function(
        function: Callable[[Floats], Floats],
        kind: str,
        names: Sequence[str],
        levels: Mapping[str, Sequence[str]],
        files: Files,
        options: Options,
        /,
    ) -> Engine: ...
    def with_reasons(self, population: Table, just_approved: bool, /) -> Engine: ...
    def explain(
        self, table: Table, request: Request, pareto: bool, threads: int, progress: Callable[[int], None] | None
    ) -> list[tuple[Any, ...]]: ...
    def scores(self, table: Table, threads: int, /) -> Floats: ...
    def check(
        self, table: Table, after: Table | None, plans: Sequence[Any], request: Request
    ) -> list[tuple[bool, tuple[Any, ...], list[str]]]: ...
    @property
    def live(self) -> bool: ...
    @property
    def features(self) -> list[str]: ...
    @property
    def survival(self) -> tuple[float, float, int, int, int] | None: ...
    @property
    def notes(self) -> list[str]: ...
    @property
    def obstacle(self) -> str: ...
    @property
    def has_moves(self) -> bool: ...
    @property
    def method(self) -> str: ...

class Grouping:
    @staticmethod
    def of_names(name: str, values: Sequence[str], /) -> Grouping: ...
    @staticmethod
    def of_bands(name: str, values: Sequence[float], cuts: Sequence[float], /) -> Grouping: ...
    @property
    def name(self) -> str: ...
    @property
    def levels(self) -> list[str]: ...
    @property
    def of(self) -> list[int]: ...

def changed_files(then: Mapping[str, str | None], now: Mapping[str, str | None], /) -> list[str]: ...
def shares_by_group(
    outcomes: Sequence[float], groupings: Sequence[Grouping], /
) -> list[tuple[list[str], list[str], float, int]]: ...

class Siblings:
    def __init__(self, model: bytes, files: Files, /) -> None: ...

class Review:
    def __init__(
        self,
        engine: Engine,
        people: Table,
        request: Request,
        results: Iterable[tuple[Any, ...]],
        groupings: Sequence[Grouping],
        offers: tuple[str, int, float, float],
        siblings: Siblings | None,
        threads: int,
    ) -> None: ...
    def scores(self) -> tuple[list[str], Floats]: ...

class PlanLog:
    def __init__(self, results: Iterable[tuple[Any, ...]], inputs: Mapping[str, str | None], /) -> None: ...
    def report(
        self,
        versus: PlanLog | None,
        groupings: Sequence[Grouping],
        confidence: float,
        small_group: int,
        budgets: Sequence[float],
        baselines: Mapping[str, str],
        title: str,
        inputs: Sequence[tuple[str, str]],
        labels: Mapping[str, str],
        review: Review | None,
        rules_file: str,
    ) -> tuple[str, str, str]: ...

class Autoencoder:
    @staticmethod
    def train(
        engine: Engine,
        people: Table,
        mixture: bool,
        condition: bool,
        latent: int,
        epochs: int,
        seed: int,
        show: Callable[[str], None],
        /,
    ) -> Autoencoder: ...
    @staticmethod
    def from_bytes(content: bytes, /) -> Autoencoder: ...
    def to_bytes(self) -> bytes: ...
    def revise(
        self, engine: Engine, realism: float, published: bool, weight: float | None, seed: int, floor: bool
    ) -> Engine: ...
    def plausibility(self, engine: Engine, people: Table, /) -> Floats: ...
    @property
    def columns(self) -> list[tuple[str, bool]]: ...

class RulesFile:
    def __init__(self, text: str, name: str, /) -> None: ...

class CausalColumn:
    @property
    def name(self) -> str: ...
    @property
    def labels(self) -> list[str]: ...
    def value_of(self, label: str, /) -> int: ...

class Cevae:
    @staticmethod
    def train(
        people: Table,
        rules: RulesFile,
        treatment: str,
        outcome: str,
        treated: str,
        condition: bool,
        folds: int,
        latent: int,
        epochs: int,
        seed: int,
        show: Callable[[str], None],
        /,
    ) -> tuple[Cevae, list[str]]: ...
    @staticmethod
    def from_bytes(content: bytes, /) -> Cevae: ...
    def to_bytes(self) -> bytes: ...
    def outcomes(self, people: Table, rules: RulesFile, /) -> tuple[Floats, str]: ...
    def average_effect(self, table: Table | None, rules: RulesFile, confidence: float) -> dict[str, Any]: ...
    def engine(self, under: str, good: str, files: Files, options: Options, /) -> Engine: ...
    def revise(
        self, engine: Engine, realism: float, published: bool, weight: float | None, seed: int, floor: bool
    ) -> Engine: ...
    @property
    def columns(self) -> list[tuple[str, bool]]: ...
    @property
    def levels(self) -> list[tuple[str, list[str], bool]]: ...
    @property
    def treatment(self) -> CausalColumn: ...
    @property
    def outcome(self) -> CausalColumn: ...

class LearnOptions:
    def __init__(
        self,
        method: int,
        validation: float | None,
        copies: int,
        min_frequency: int,
        epochs: int | None,
        learning_rate: float | None,
        seed: int,
        threads: int,
    ) -> None: ...

class Generator:
    @staticmethod
    def learn(
        history: Table,
        kind: int,
        rules: str,
        categories: Sequence[str],
        actions: bytes,
        over: int,
        options: LearnOptions,
        show: Callable[[str], None],
        /,
    ) -> tuple[Generator, list[str]]: ...
    @staticmethod
    def from_bytes(content: bytes, /) -> Generator: ...
    def to_bytes(self) -> bytes: ...
    def suggest(self, people: Table, top: int, /) -> list[tuple[list[tuple[str, float]], str]]: ...
    def evaluate(self, history: Table, /) -> dict[int, tuple[float, ...]]: ...
    @property
    def trials(self) -> list[tuple[str, tuple[float, ...]]]: ...
    @property
    def kind(self) -> int: ...
    @property
    def features(self) -> list[str]: ...

def verify(
    engine: Engine,
    table: Table,
    suggested: Sequence[Any],
    request: Request,
    threads: int,
    progress: Callable[[int], None] | None,
) -> list[tuple[tuple[Any, ...], str, float]]: ...
def draft(model: bytes, people: Table, rules: str, rules_name: str, overshoot: bool, /) -> str: ...
