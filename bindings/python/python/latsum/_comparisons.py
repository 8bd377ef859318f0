"""Fingerprints and differences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from . import _native
from ._boxes import placed
from ._libraries import Array, shape_of
from ._lists import integers


@dataclass(frozen=True)
class Fingerprint:
    """128 bits that depend on an array's numbers and their places alone, in text that every release reads.

    Those of the boxes that tile a lattice add up to that of the lattice. So with mpi4py:

        comm.allreduce(latsum.fingerprint(own, shape=whole_shape, box=own_slices))
    """

    __module__ = "latsum"

    text: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", _native.add_fingerprints([self.text]))

    def __str__(self) -> str:
        return self.text

    def __add__(self, other: "Fingerprint") -> "Fingerprint":
        if not isinstance(other, Fingerprint):
            return NotImplemented
        return Fingerprint(_native.add_fingerprints([self.text, other.text]))

    def __radd__(self, other: int) -> "Fingerprint":
        """Python's `sum` starts from 0."""
        return self if isinstance(other, int) and other == 0 else NotImplemented


def fingerprint(
    a: Array,
    *,
    site_axes: int = 0,
    shape: Sequence[int] | None = None,
    box: Sequence[slice] | None = None,
) -> Fingerprint:
    """Tells an array from any other, even by one unit in the last place, a swap or a shift.

    It does not depend on the precision, the strides or the device, and is what `latsum fingerprint` prints
    for the field's file. All NaNs count as one value, and -0 differs from +0. If the array is only the
    `box` of one of some `shape`, both as in `gaussian`, it gives that box's share.

    >>> fingerprint([1.0, 2.0]) == fingerprint([2.0, 1.0])
    False
    >>> halves = [fingerprint([k + 1], shape=[2], box=[slice(k, k + 1)]) for k in range(2)]
    >>> halves[0] + halves[1] == fingerprint([1.0, 2.0])
    True
    """
    if (shape is None) != (box is None):
        raise ValueError(f"give both the shape and the box, or neither, and not {shape} and {box}")
    whole = None
    if shape is not None:
        lengths, whole = placed(integers(shape), box, site_axes)
        if tuple(lengths) != shape_of(a):
            raise ValueError(f"the box has the shape {tuple(lengths)}, and the array {shape_of(a)}")
        if whole and any(own == 0 < axis[0] for own, axis in zip(lengths, whole, strict=False)):
            return Fingerprint(_native.add_fingerprints([]))
    return Fingerprint(_native.fingerprint(a, whole, site_axes))


class Difference(NamedTuple):
    """How two arrays differ."""

    reals: int
    """How many of their reals differ. A complex number has two."""
    site: tuple[int, ...]
    """The indices of the first site that has one, in C's order."""
    component: int
    """The first there, counted in reals."""
    values: tuple[float, float]
    """What each array has at that place."""
    ulps: float
    """The largest distance in units of the last place: of float32 if both hold that, and else of float64."""
    relative_norm: float
    """The norm of the difference, over that of the first array."""


def difference(a: Array, b: Array, *, site_axes: int = 0) -> Difference | None:
    """Where and by how much two arrays differ, or `None` if they hold the same numbers.

    They need one shape, but may be of any libraries, devices and precisions.

    >>> difference([1.0, 2.0], [1.0, 2.0 + 2**-51])[:3]
    (1, (1,), 0)
    """
    found = _native.difference(a, b, site_axes)
    if found is None:
        return None
    reals, site, component, (own, other), ulps, relative_norm = found
    return Difference(reals, tuple(site), component, (own, other), ulps, relative_norm)
