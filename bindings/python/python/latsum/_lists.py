"""From lists and other array-likes to NumPy's arrays, with nothing lost on the way."""

import operator
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native

# A list of nothing else converts exactly.
_FLOATS = {float, complex, np.float32, np.float64, np.complex64, np.complex128}

# Every integer up to this size is a float64.
LARGEST_SAFE = 1 << 53


def as_array(given: Any) -> NDArray[Any]:
    """`np.asarray`, but an error where that would drop a mask or round an integer."""
    if type(given) is np.ndarray:
        return given
    # NumPy widens by the host's mode, which may flush subnormals.
    return _native.in_default_mode(lambda: _converted(given))


def as_doubles(given: Any) -> NDArray[Any]:
    """The same numbers as float64 or complex128."""
    values = as_array(given)
    if values.dtype.kind in "iu":
        check_exact(values)
    dtype = np.complex128 if values.dtype.kind == "c" else np.float64
    return _native.in_default_mode(lambda: values.astype(dtype, casting="safe"))


def integers(given: Any) -> list[int]:
    """One integer, or any sequence or array of them."""
    return [
        operator.index(each)
        for each in (given if isinstance(given, Sequence) or np.ndim(given) else [given])
    ]


def check_exact(array: NDArray[Any]) -> None:
    """Refuses integers that float64 does not hold."""
    for integer in array.ravel().tolist() if array.itemsize > 4 else ():
        if float(integer) != integer:
            raise ValueError(f"{integer} is not exact as float64")


def _converted(given: Any) -> NDArray[Any]:
    if not _is_list(given):
        return _unmasked(given)
    whole = [part for part in _parts(given) if part.dtype.kind in "iu"]
    array = np.asarray(given)
    if array.dtype.kind in "fc":
        for part in whole:
            check_exact(part)
    return array


def _parts(items: Any) -> Iterator[NDArray[Any]]:
    """All that is in nested lists and might not convert exactly."""
    if set(map(type, items)) <= _FLOATS:
        return
    for item in items:
        if _is_list(item):
            yield from _parts(item)
        elif type(item) not in _FLOATS and not (type(item) is int and abs(item) <= LARGEST_SAFE):
            yield _unmasked(item)


def _is_list(given: object) -> bool:
    """Whether NumPy would convert it item by item."""
    is_whole = isinstance(given, str | bytes | memoryview | Mapping) or any(
        hasattr(given, protocol) for protocol in ("__array__", "__array_interface__")
    )
    return not is_whole and hasattr(given, "__len__") and hasattr(given, "__getitem__")


def _unmasked(given: Any) -> NDArray[Any]:
    array = np.asanyarray(given)
    if "numpy.ma" in sys.modules and isinstance(array, np.ma.MaskedArray):
        raise TypeError("latsum does not know masks: pass array.filled(0)")
    return np.asarray(array)
