"""Arrays of any shape, dtype and strides, for Hypothesis."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from arrays import DTYPES, noise

repeatable = settings(max_examples=300, deadline=None, derandomize=True, database=None)

READ_DTYPES = [*DTYPES * 3, "float16", "bool", "int8", "uint16", "int32", "uint64", ">f8", ">c8"]


class Case(NamedTuple):
    """Arrays of one shape."""

    arrays: list[Any]
    site_axes: int

    @property
    def lattice(self) -> tuple[int, ...]:
        return self.arrays[0].shape[: self.arrays[0].ndim - self.site_axes]


@st.composite
def held(draw: st.DrawFn, shape: Sequence[int], dtype: str, *, is_written: bool = False) -> Any:
    """Its axes lie in any order in memory, and are taken with any steps."""
    steps = [1] * 4 + [2, -1, -2] + [0] * (not is_written)
    taken = draw(st.just([1] * len(shape)) | st.tuples(*[st.sampled_from(steps)] * len(shape)))
    order = draw(st.just(range(len(shape))) | st.permutations(range(len(shape))))
    whole = tuple(shape[axis] * abs(taken[axis]) + (not taken[axis]) for axis in order)
    seed = draw(st.integers(0, 99))
    if np.dtype(dtype).kind in "fc" and dtype != "float16":
        memory = noise(np.dtype(dtype).name, seed, whole).astype(dtype)
    else:
        memory = np.asarray(np.random.default_rng(seed).integers(0, 100, whole)).astype(dtype)
    array = memory.transpose(np.argsort(order))[
        (*(slice(None, None, step or 1) for step in taken), ...)
    ]
    return array if is_written else np.broadcast_to(array, shape)


@st.composite
def cases(
    draw: st.DrawFn,
    count: int = 1,
    *,
    dtypes: Sequence[str] = READ_DTYPES,
    written: int = 0,
    least_axes: int = 0,
    least_side: int = 0,
) -> Case:
    """The lattice has some axes at least. The first few arrays can be written."""
    sides = st.sampled_from([least_side, 1, *[2, 3, 4] * 4, 17, 32])
    shape = draw(
        st.lists(sides, min_size=least_axes, max_size=5).filter(lambda s: np.prod(s) < 600)
    )
    arrays = [
        draw(held(shape, draw(st.sampled_from(dtypes)), is_written=k < written))
        for k in range(count)
    ]
    return Case(arrays, draw(st.integers(0, len(shape) - least_axes)))
