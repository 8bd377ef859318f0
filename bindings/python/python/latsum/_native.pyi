from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, TypeAlias, TypeVar, final

from numpy.typing import NDArray

from ._files import Source

__all__ = [
    "VERSION",
    "LatsumError",
    "Paused",
    "add",
    "add_fingerprints",
    "average",
    "average_of_function",
    "block_products",
    "by_axes",
    "by_blocks",
    "by_index",
    "by_slice",
    "combine",
    "compare",
    "connect",
    "difference",
    "extremum",
    "fingerprint",
    "finish",
    "flow_scales",
    "from_doubles",
    "header",
    "in_default_mode",
    "measure_array",
    "measure_by_time",
    "measure_file",
    "negate",
    "note",
    "orthonormalize",
    "randomise",
    "read",
    "record",
    "replay",
    "smooth",
    "step",
    "to_doubles",
    "transfer",
    "update",
    "whole",
    "wilson_loops",
    "write",
]

_T = TypeVar("_T")
_Momenta: TypeAlias = list[list[int]]

_Links: TypeAlias = tuple[Any, str, int | None]

VERSION: str

class LatsumError(RuntimeError): ...

@final
class Paused:
    def end(self) -> None: ...

def connect(libraries: ModuleType, ndarray: type) -> None: ...
def in_default_mode(function: Callable[[], _T]) -> _T: ...
def whole(name: str, arrays: tuple[Any, ...], site_axes: int, exact: bool) -> Any: ...
def by_slice(
    name: str,
    arrays: tuple[Any, ...],
    axis: int,
    momenta: _Momenta | None,
    site_axes: int,
    exact: bool,
) -> Any: ...
def by_axes(
    name: str,
    arrays: tuple[Any, ...],
    axes: Sequence[int] | None,
    keepdims: bool,
    site_axes: int,
    exact: bool,
) -> Any: ...
def by_blocks(
    name: str, arrays: tuple[Any, ...], blocks: list[int], site_axes: int, exact: bool
) -> Any: ...
def by_index(
    array: Any, index: Any, bins: int, site_axes: int, check: bool, exact: bool
) -> Any: ...
def block_products(
    rows: list[Any],
    columns: list[Any] | None,
    slices: tuple[int, _Momenta] | None,
    site_axes: int,
    exact: bool,
) -> Any: ...
def extremum(name: str, array: Any, site_axes: int) -> tuple[float, list[int]]: ...
def average(chains: list[list[float]]) -> list[float]: ...
def update(
    name: str, arrays: tuple[Any, ...], factors: tuple[Any, ...], site_axes: int, exact: bool
) -> Any: ...
def randomise(
    array: Any,
    is_gaussian: bool,
    seed: list[int],
    whole: list[tuple[int, int]] | None,
    site_axes: int,
) -> None: ...
def combine(arrays: list[Any], rotates: bool, factors: bytes, is_complex: bool) -> None: ...
def transfer(projects: bool, coarse: Any, fine: Any, basis: list[Any], site_axes: int) -> None: ...
def orthonormalize(basis: list[Any], blocks: list[int], site_axes: int) -> None: ...
def add(left: bytes, right: bytes) -> bytes: ...
def negate(row: bytes) -> bytes: ...
def from_doubles(doubles: bytes) -> bytes: ...
def to_doubles(row: bytes) -> bytes: ...
def header(source: Source) -> dict[str, Any]: ...
def read(source: Source) -> tuple[NDArray[Any], list[str]]: ...
def write(
    path: str,
    array: Any,
    format: str,
    axes: str | None,
    entries: list[tuple[str, str]],
    logical_name: str,
) -> None: ...
def measure_file(
    source: Source, gpu: int | None, flow: tuple[float, float] | None, is_traceless: bool
) -> tuple[dict[str, Any], str, str, list[str]]: ...
def measure_array(
    links: _Links, flow: tuple[float, float] | None, is_traceless: bool
) -> tuple[dict[str, Any], str | None]: ...
def measure_by_time(links: _Links, is_traceless: bool) -> tuple[list[list[float]], str | None]: ...
def wilson_loops(
    links: _Links, distance: int, time: int
) -> tuple[list[list[float]], str | None]: ...
def smooth(links: _Links, out: Any, step: float, time: float | None, count: int) -> str | None: ...
def average_of_function(
    function: Callable[[list[float]], float], chains: list[list[list[float]]]
) -> list[float]: ...
def flow_scales(
    times: Sequence[float], chains: list[list[list[float]]], reference: float
) -> list[list[float] | None]: ...
def fingerprint(array: Any, whole: list[tuple[int, int]] | None, site_axes: int) -> str: ...
def add_fingerprints(texts: list[str]) -> str: ...
def difference(
    a: Any, b: Any, site_axes: int
) -> tuple[int, list[int], int, list[float], float, float] | None: ...
def record(path: str, operands: bool) -> None: ...
def replay(path: str) -> None: ...
def finish() -> None: ...
def step(name: str) -> None: ...
def note(operation: str, doubles: bytes, operands: list[tuple[str, str]]) -> None: ...
def compare(first: str, second: str) -> tuple[int, str, str | None, list[str], str] | None: ...
