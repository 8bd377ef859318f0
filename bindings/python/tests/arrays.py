"""Arrays that trouble summation, and the ways in which users hold them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import latsum

DTYPES = ["float32", "float64", "complex64", "complex128"]
SHAPE = (6, 4, 5, 4, 3)

# Each gives the same numbers in other memory, in any of the three libraries.
ARRANGEMENTS: dict[str, Callable[[Any, Callable[[Any], Any]], Any]] = {
    "site-major": lambda a, copy: copy(a),
    "component-major": lambda a, copy: _moved(copy(_moved(a, (3, 4, 0, 1, 2))), (2, 3, 4, 0, 1)),
    "lattice permuted": lambda a, copy: _moved(copy(_moved(a, (2, 1, 0, 3, 4))), (2, 1, 0, 3, 4)),
    "Fortran": lambda a, copy: _moved(copy(_moved(a, (4, 3, 2, 1, 0))), (4, 3, 2, 1, 0)),
    "with gaps": lambda a, copy: copy(np.repeat(a, 2, axis=1))[:, ::2],
    "offset": lambda a, copy: copy(np.append(a.flat[:1], a))[1:].reshape(a.shape),
}


def _moved(array: Any, axes: tuple[int, ...]) -> Any:
    return array.permute(axes) if hasattr(array, "permute") else array.transpose(axes)


def noise(dtype: str, seed: int, shape: tuple[int, ...] = SHAPE) -> NDArray[Any]:
    random = np.random.default_rng(seed)
    re, im = random.normal(size=(2, *shape)) * 10.0 ** random.integers(-12, 12, (2, *shape))
    return np.array(re + 1j * im if "complex" in dtype else re, dtype)


def all_results(a: Any, b: Any, site_axes: int) -> list[latsum.ExactSum]:
    return [
        latsum.sum(a, site_axes=site_axes, exact=True),
        latsum.slice_sum(a, 0, site_axes=site_axes, exact=True),
        latsum.slice_sum(a, 2, site_axes=site_axes, exact=True),
        latsum.norm2(a, site_axes=site_axes, exact=True),
        latsum.inner_product(a, b, site_axes=site_axes, exact=True),
        latsum.sum(a, (0, 2), site_axes=site_axes, exact=True),
        latsum.inner_product(a, b, 1, site_axes=site_axes, exact=True),
        latsum.vdot(a, b, exact=True),
        latsum.vnorm2(a, exact=True),
        latsum.block_inner_product([a, b], [b], site_axes=site_axes, exact=True),
    ]
