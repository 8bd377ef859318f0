from collections.abc import Callable, Sequence
from typing import Any, TypeVar, final

from ._arrays import Operand
from ._files import _Source

__all__ = [
    "VERSION",
    "LatsumError",
    "Widened",
    "add",
    "describe",
    "from_doubles",
    "in_default_mode",
    "measure",
    "negate",
    "read",
    "reduce",
    "to_doubles",
]

_T = TypeVar("_T")

VERSION: str

class LatsumError(RuntimeError): ...

@final
class Widened:
    def __new__(cls, address: int, reals: int, gpu: int | None) -> Widened: ...
    @property
    def address(self) -> int: ...

def in_default_mode(function: Callable[[], _T]) -> _T: ...
def describe(capsule: object) -> tuple[int, tuple[int, int, int], list[int], list[int] | None]: ...
def reduce(
    name: str,
    operands: Sequence[Operand],
    gpu: int | None,
    numbers: Sequence[int],
    factors: bytes,
    exact: bool,
) -> bytes: ...
def add(left: bytes, right: bytes) -> bytes: ...
def negate(row: bytes) -> bytes: ...
def from_doubles(doubles: bytes) -> bytes: ...
def to_doubles(row: bytes) -> bytes: ...
def read(source: _Source) -> dict[str, Any]: ...
def measure(source: _Source, gpu: int | None) -> tuple[dict[str, Any], list[str]]: ...
