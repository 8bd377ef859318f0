"""Records the results of a run, and holds another run against them.

`LATSUM_RECORD=PATH` and `LATSUM_REPLAY=PATH` do that to a whole program. A log replays on any device, and with
arrays of any library and strides. An exact sum is logged when it is rounded, so under MPI the log has the merged
results, and rank 0 keeps it.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

from . import _native
from ._comparisons import Fingerprint
from ._libraries import Array, doubles_of

__all__ = ["Divergence", "compare", "finish", "note", "pause", "record", "replay", "step"]

_Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]


def record(path: _Path, *, operands: bool = False) -> None:
    """Starts to write a log, which with `operands` has the fingerprints of the arrays that each call reads.

    It is a `FileExistsError` if the file exists.
    """
    _native.record(os.fsdecode(path), bool(operands))


def replay(path: _Path) -> None:
    """Starts to hold each call against a log. The first that differs, and each after it, is a `LatsumError`."""
    _native.replay(os.fsdecode(path))


def finish() -> None:
    """Ends the recording or the replay. It is a `LatsumError` if a replay has differed, or has stopped short."""
    _native.finish()


def step(name: object) -> None:
    """Names the part of the run that starts here, such as `"trajectory 12"`."""
    _native.step(_text(name))


def note(
    operation: str, results: Array = (), operands: Mapping[str, Fingerprint] | None = None
) -> None:
    """Logs a call of your own: its results, and the names and fingerprints of what it has read."""
    named = [(_text(name), str(each)) for name, each in (operands or {}).items()]
    _native.note(_text(operation), doubles_of(results), named)


@contextmanager
def pause() -> Iterator[None]:
    """Keeps this thread's calls out of the log, within a `with`."""
    paused = _native.Paused()
    try:
        yield
    finally:
        paused.end()


class Divergence(NamedTuple):
    """The first call at which two logs differ."""

    call: int
    """Its number, from 1."""
    operation: str
    step: str | None
    operands: tuple[str, ...]
    """The names of those that differ."""
    message: str
    """All of that, with the values on both sides."""


def compare(first: _Path, second: _Path) -> Divergence | None:
    """The first call at which two logs differ, or `None`."""
    found = _native.compare(os.fsdecode(first), os.fsdecode(second))
    if found is None:
        return None
    call, operation, step, operands, message = found
    return Divergence(call, operation, step, tuple(operands), message)


def _text(name: object) -> str:
    """A file's name may hold bytes that are not UTF-8."""
    return str(name).encode(errors="backslashreplace").decode()
