"""Seeded fields, with the bits of Rust's on any device and in any box."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._boxes import placed
from ._libraries import Array, empty, handed_over
from ._lists import integers


def gaussian(
    shape: int | Sequence[int],
    seed: int | Sequence[int],
    *,
    dtype: DTypeLike = np.float64,
    site_axes: int = 0,
    box: Sequence[slice] | None = None,
    like: Array | None = None,
) -> Any:
    """An array whose reals are independent and normal, with mean 0 and variance 1.

    The bits depend on the seed, the site's position in C's order, and the component. A seed may be
    `(seed, stream, draw)`: a stream for each purpose, say, and a draw for each trajectory.

    `box` has a slice for each of the leading axes of the lattice, and only that part is made, as a rank
    needs it. The array is NumPy's, or of the library and device of `like`.

    >>> (gaussian((4, 3), 7, box=[slice(1, 3)]) == gaussian((4, 3), 7)[1:3]).all().item()
    True
    """
    return _random(True, shape, seed, dtype, site_axes, box, like)


def uniform(
    shape: int | Sequence[int],
    seed: int | Sequence[int],
    *,
    dtype: DTypeLike = np.float64,
    site_axes: int = 0,
    box: Sequence[slice] | None = None,
    like: Array | None = None,
) -> Any:
    """The same as `gaussian`, with reals that are uniform in [0, 1)."""
    return _random(False, shape, seed, dtype, site_axes, box, like)


def _random(
    is_gaussian: bool,
    shape: int | Sequence[int],
    seed: int | Sequence[int],
    dtype: DTypeLike,
    site_axes: int,
    box: Sequence[slice] | None,
    like: Array | None,
) -> Any:
    lengths, seeds = integers(shape), integers(seed)
    if not 1 <= len(seeds) <= 3 or not all(0 <= each < 1 << 64 for each in seeds):
        raise ValueError(f"a seed is one to three integers from 0 to 2**64 - 1, and not {seed}")
    if np.dtype(dtype).char not in "fdFD":
        raise TypeError(
            f"random numbers are float32, float64, complex64 or complex128, not {dtype}"
        )
    lengths, whole = placed(lengths, box, site_axes)
    array = empty(like, tuple(lengths), np.dtype(dtype).name)
    _native.randomise(
        array, is_gaussian, [*seeds, 0, 0][:3], None if 0 in lengths else whole, site_axes
    )
    return handed_over(like, array)
