"""Sums that have not been rounded."""

from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._lists import as_doubles

_ZERO = np.void(_native.from_doubles(bytes(8)))


class ExactSum:
    """A real or complex sum that has not been rounded, or an array of such.

    A reduction gives one with `exact=True`. Adding and subtracting are exact, so their order does
    not matter, and they broadcast and are indexed as in NumPy. It can be pickled, and every later release reads
    the pickle. So with mpi4py:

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
        values = as_doubles(value)
        self.__setstate__(
            (values.shape, values.dtype.kind == "c", _native.from_doubles(values.tobytes()))
        )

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
        doubles = _native.to_doubles(self._row)
        _native.note("round", doubles, [])
        return self._shaped(doubles)

    def _peek(self) -> Any:
        """The same for a look, which a log must not see."""
        return self._shaped(_native.to_doubles(self._row))

    def _shaped(self, doubles: bytes) -> Any:
        values = np.frombuffer(doubles, np.complex128 if self._is_complex else np.float64)
        return values.reshape(self._shape).copy() if self._shape else values.item()

    # With a length too, NumPy would take a list of these apart.
    def __getitem__(self, index: Any) -> "ExactSum":
        """Picks sums as NumPy picks elements."""
        size = _ZERO.itemsize * (1 + self._is_complex)
        picked = np.asarray(np.frombuffer(self._row, f"V{size}").reshape(self._shape)[index])
        return restored(picked.shape, self._is_complex, picked.tobytes())

    def __iter__(self) -> Iterator["ExactSum"]:
        if not self._shape:
            raise TypeError("a single sum has no elements")
        return map(self.__getitem__, range(self._shape[0]))

    def __float__(self) -> float:
        return float(self.round())

    def __complex__(self) -> complex:
        return complex(self.round())

    def __bool__(self) -> bool:
        # A comparison would take a subnormal for zero in some hosts' modes.
        return _native.in_default_mode(lambda: bool(self._peek()))

    def __add__(self, other: "ExactSum | ArrayLike") -> "ExactSum":
        term = _exact(other)
        shape = np.broadcast_shapes(self._shape, term._shape)
        is_complex = self._is_complex or term._is_complex
        rows = (each._broadcast(shape, is_complex) for each in (self, term))
        return restored(shape, is_complex, _native.add(*rows))

    __radd__ = __add__

    def __neg__(self) -> "ExactSum":
        return restored(self._shape, self._is_complex, _native.negate(self._row))

    def __sub__(self, other: "ExactSum | ArrayLike") -> "ExactSum":
        return self + -_exact(other)

    def __rsub__(self, other: ArrayLike) -> "ExactSum":
        return -self + other

    def _broadcast(self, shape: tuple[int, ...], is_complex: bool) -> bytes:
        parts = 1 + self._is_complex
        sums = np.full((*shape, 1 + is_complex), _ZERO)
        sums[..., :parts] = np.frombuffer(self._row, _ZERO.dtype).reshape(*self._shape, parts)
        return sums.tobytes()

    def __eq__(self, other: object) -> bool:
        """Compares the exact values of two sums of one kind. NaN equals NaN here."""
        if not isinstance(other, ExactSum):
            return NotImplemented
        return self.__getstate__() == other.__getstate__()

    def __hash__(self) -> int:
        return hash(self.__getstate__())

    def __repr__(self) -> str:
        """The digest tells apart sums that round to the same."""
        digest = blake2b(repr(self._shape).encode() + self._row, digest_size=8).hexdigest()
        return f"<ExactSum near {self._peek()!r}, digest {digest}>"


def _exact(term: ExactSum | ArrayLike) -> ExactSum:
    return term if isinstance(term, ExactSum) else ExactSum(term)


def restored(shape: tuple[int, ...], is_complex: bool, row: bytes) -> ExactSum:
    """Wraps serialised sums."""
    total = ExactSum.__new__(ExactSum)
    total.__setstate__((shape, is_complex, row))
    return total
