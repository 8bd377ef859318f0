from collections.abc import Sequence
from typing import Any

from ._arrays import Operand
from ._files import _Source

__all__ = [
    "VERSION",
    "LatsumError",
    "add",
    "describe",
    "from_doubles",
    "measure",
    "negate",
    "read",
    "reduce",
    "to_doubles",
]

VERSION: str

class LatsumError(RuntimeError): ...

def describe(capsule: object) -> tuple[int, tuple[int, int, int], list[int], list[int] | None]: ...
def reduce(
    name: str, operands: Sequence[Operand], gpu: int | None, number: int, exact: bool
) -> bytes: ...
def add(left: bytes, right: bytes) -> bytes: ...
def negate(row: bytes) -> bytes: ...
def from_doubles(doubles: bytes) -> bytes: ...
def to_doubles(row: bytes) -> bytes: ...
def read(source: _Source) -> dict[str, Any]: ...
def measure(source: _Source, gpu: int | None) -> dict[str, Any]: ...
