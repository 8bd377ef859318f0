"""Sums that have not been rounded."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native


def numbers(doubles: bytes, shape: tuple[int, ...], is_complex: bool) -> Any:
    """A float or a complex for an empty shape, and else an array."""
    values = np.frombuffer(doubles, np.complex128 if is_complex else np.float64).reshape(shape)
    return values.copy() if shape else values.item()


class ExactSum:
    """A real or complex sum that has not been rounded, or an array of such.

    A reduction gives one with `exact=True`. Adding and subtracting are exact, so their order does
    not matter. It can be pickled, and every later release reads the pickle. So with mpi4py:

        total = comm.allreduce(latsum.norm2(own_sites, exact=True)).round()

    >>> (ExactSum(1e16) + 1.0 - 1e16).round()
    1.0
    """

    __module__ = "latsum"
    __slots__ = ("_is_complex", "_row", "_shape")
    # NumPy would otherwise add it to each element of an array.
    __array_ufunc__ = None

    def __init__(self, value: ArrayLike = 0.0) -> None:
        """Holds a number or an array of numbers, as float64 or complex128."""
        values = np.asarray(value)
        is_complex = values.dtype.kind == "c"
        doubles = values.astype(np.complex128 if is_complex else np.float64, casting="safe")
        if values.dtype.kind in "iu" and doubles.tolist() != values.tolist():
            raise ValueError(f"{value!r} is not exact as float64")
        self.__setstate__((values.shape, is_complex, _native.from_doubles(doubles.tobytes())))

    # Pickles hold this tuple, so it must not change.
    def __getstate__(self) -> tuple[tuple[int, ...], bool, bytes]:
        return self._shape, self._is_complex, self._row

    def __setstate__(self, state: tuple[tuple[int, ...], bool, bytes]) -> None:
        self._shape, self._is_complex, self._row = state

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the rounded result."""
        return self._shape

    def round(self) -> Any:
        """Rounds each sum once, and gives what the reduction would have without `exact`."""
        return numbers(_native.to_doubles(self._row), self._shape, self._is_complex)

    def __float__(self) -> float:
        return float(self.round())

    def __complex__(self) -> complex:
        return complex(self.round())

    def __add__(self, other: "ExactSum | ArrayLike") -> "ExactSum":
        term = self._alike(other)
        return restored(self._shape, self._is_complex, _native.add(self._row, term._row))

    __radd__ = __add__

    def __neg__(self) -> "ExactSum":
        return restored(self._shape, self._is_complex, _native.negate(self._row))

    def __sub__(self, other: "ExactSum | ArrayLike") -> "ExactSum":
        return self + -self._alike(other)

    def __rsub__(self, other: ArrayLike) -> "ExactSum":
        return -self + other

    def _alike(self, other: "ExactSum | ArrayLike") -> "ExactSum":
        if not isinstance(other, ExactSum):
            values = ExactSum(np.broadcast_to(other, self._shape))
            other = ExactSum(np.asarray(values.round(), complex)) if self._is_complex else values
        if (other._shape, other._is_complex) != (self._shape, self._is_complex):
            raise ValueError(f"cannot add {other._kind()} to {self._kind()}")
        return other

    def _kind(self) -> str:
        return f"a {'complex' if self._is_complex else 'real'} sum of shape {self._shape}"

    def __eq__(self, other: object) -> bool:
        """Compares the exact values of two sums. NaN equals NaN here."""
        if not isinstance(other, ExactSum):
            return NotImplemented
        return self.__getstate__() == other.__getstate__()

    def __hash__(self) -> int:
        return hash(self.__getstate__())

    def __repr__(self) -> str:
        return f"<ExactSum near {self.round()!r}>"


def restored(shape: tuple[int, ...], is_complex: bool, row: bytes) -> ExactSum:
    """Wraps serialised sums."""
    total = ExactSum.__new__(ExactSum)
    total.__setstate__((shape, is_complex, row))
    return total
