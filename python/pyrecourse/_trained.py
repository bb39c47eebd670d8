"""What manifolds, CEVAEs and generators share: their files, and a line of progress while they train."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar, Generic, Self, TypeAlias, TypeVar

from . import _core
from ._progress import PATIENCE, is_watched

Telling: TypeAlias = bool | Callable[[str], object] | None
Result = TypeVar("Result")
Held = TypeVar("Held", _core.Autoencoder, _core.Cevae, _core.Generator)
Decoder = TypeVar("Decoder", _core.Autoencoder, _core.Cevae)


class Trained(Generic[Held]):
    """It never changes, may be used from many threads, and can be pickled."""

    _KIND: ClassVar[type[_core.Autoencoder] | type[_core.Cevae] | type[_core.Generator]]

    def __init__(self, held: Held) -> None:
        self._held: Held = held

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file that the command and the C++ library read too."""
        Path(path).write_bytes(self._held.to_bytes())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads what `save` or the command wrote.

        Raises:
            ValueError: For a file that is cut off, damaged or of another kind.
        """
        try:
            return cls._from_bytes(Path(path).read_bytes())
        except ValueError as error:
            raise ValueError(f"{os.fspath(path)}: {error}") from None

    @classmethod
    def _from_bytes(cls, content: bytes) -> Self:
        return cls(cls._KIND.from_bytes(content))  # type: ignore[arg-type]

    def __reduce__(self) -> tuple[Callable[[bytes], Self], tuple[bytes]]:
        return self._from_bytes, (self._held.to_bytes(),)


class Generative(Trained[Decoder]):
    """A model of people, which decodes some of their features given the rest."""

    @property
    def modelled(self) -> list[str]:
        """The features that plans can move."""
        return [name for name, conditioned in self._held.columns if not conditioned]

    @property
    def conditioned(self) -> list[str]:
        """The features that it takes as given."""
        return [name for name, conditioned in self._held.columns if conditioned]


def run_training(work: Callable[[Callable[[str], None]], Result], progress: Telling) -> Result:
    """Calls `work` with a function that the library tells of its stage.

    On many rows a stage can take seconds to notice a stop. So the work has a thread of its own, and Ctrl-C returns at
    once, while that winds down.
    """
    stage, waiting = "", True

    def tell(words: str) -> None:
        nonlocal stage
        if not waiting:
            raise InterruptedError
        stage = words

    pool = ThreadPoolExecutor(1)
    try:
        future = pool.submit(work, tell)
        with _showing(progress) as show:
            while not future.done():
                wait([future], timeout=0.05)
                show(stage)
        return future.result()
    finally:
        waiting = False
        pool.shutdown(wait=False)


@contextmanager
def _showing(progress: Telling) -> Iterator[Callable[[str], None]]:
    due = time.monotonic() + (PATIENCE if progress is None else 0)
    prints = is_watched() if progress is None else progress is True
    shown = ""

    def show(words: str) -> None:
        nonlocal shown
        if words == shown or time.monotonic() < due:
            return
        if callable(progress):
            progress(words)
        elif prints:
            print(f"\r{words:{len(shown) or 1}}", end="", file=sys.stderr, flush=True)
        shown = words

    try:
        yield show
    finally:
        if shown and prints:
            print(file=sys.stderr)


def place_of(name: str, given: object, choices: tuple[object, ...]) -> int:
    if given not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}, not {given!r}")
    return choices.index(given)
