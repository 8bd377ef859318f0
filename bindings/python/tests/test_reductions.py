"""The reductions of NumPy arrays, against math.fsum and exact fractions."""

import math
import multiprocessing
import re
import sys
import threading
from typing import Any

import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis.extra import numpy as strategies

import latsum
from arrays import ARRANGEMENTS, DTYPES, all_results, noise
from reference import fsum


@settings(max_examples=1000, deadline=None, derandomize=True, database=None)
@given(
    strategies.arrays(
        strategies.floating_dtypes(sizes=(32, 64)),
        strategies.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=12),
    )
)
@example(np.array([1.5, 2.0**-53, 2.0**-100]))
@example(np.array([1e16, 1.0, -1e16, 1.0] * (1 << 18)))
def test_sum_equals_fsum_wherever_that_returns(array: Any) -> None:
    try:
        expected = math.fsum(array.flat)
    except (OverflowError, ValueError):
        assume(False)
    found = latsum.sum(array)
    assert type(found) is float
    assert found == expected or (math.isnan(found) and math.isnan(expected))


def test_sum_goes_on_where_fsum_gives_up() -> None:
    most = np.finfo(float).max
    assert latsum.sum([most, most, -most]) == most
    assert latsum.sum([most, most]) == math.inf
    assert math.isnan(latsum.sum([math.inf, -math.inf]))


def test_single_results_are_python_numbers() -> None:
    for given_, kind in ([1], float), ([True], float), (np.ones(2, "f"), float), ([1j], complex):
        for result in (
            latsum.sum(given_),
            latsum.inner_product(given_, given_),
            latsum.vdot(given_, given_),
        ):
            assert type(result) is kind
        assert type(latsum.norm2(given_)) is float


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("site_axes", [0, 1, 2])
def test_the_memory_of_an_array_changes_nothing(dtype: str, site_axes: int) -> None:
    a, b = noise(dtype, 1), noise(dtype, 2)
    expected = all_results(a, b, site_axes)
    for arrange in ARRANGEMENTS.values():
        x, y = (arrange(array, np.ascontiguousarray) for array in (a, b))
        assert all_results(x, y, site_axes) == all_results(x, b, site_axes) == expected

    backwards, swapped = a[::-1].copy()[::-1], a.astype(a.dtype.newbyteorder())
    unaligned_and_read_only = np.frombuffer(b"?" + a.tobytes(), dtype, offset=1).reshape(a.shape)
    read_only = np.frombuffer(a.tobytes(), dtype).reshape(a.shape)
    for x in backwards, swapped, unaligned_and_read_only, read_only, Foreign(a):
        assert all_results(x, b, site_axes) == expected


class Foreign:
    """An array that has nothing but DLPack."""

    def __init__(self, array: Any) -> None:
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_odd_shapes_and_mixed_dtypes() -> None:
    assert latsum.sum(np.broadcast_to(0.5, (3,) * 9)) == 3**9 / 2
    assert latsum.sum(np.float32(0.5)) == 0.5
    assert latsum.sum(np.ones((2, 3)), site_axes=2).tolist() == [[1.0] * 3] * 2
    assert latsum.inner_product(np.float32([4097.0]), [4097.0j]) == 16785409j


def test_more_axes_than_a_lattice_has_are_summed() -> None:
    a = noise("float64", 1, (3,) * 8)[(slice(2),) * 8]
    assert latsum.sum(a) == fsum(a)
    assert np.array_equal(latsum.sum(a, (0, 2, 4, 6)), fsum(a, (0, 2, 4, 6)))
    assert np.array_equal(latsum.slice_sum(a, 7), fsum(a, range(7)))
    with pytest.raises(ValueError, match=r"needs 8 directions .* the limit is 6"):
        latsum.scale(a, 2)


def test_empty_arrays_sum_to_zero() -> None:
    assert (
        latsum.norm2(np.empty((0, 3)), site_axes=1)
        == latsum.norm2(np.empty((3, 0)), site_axes=1)
        == 0.0
    )
    assert latsum.sum(np.empty((0, 2), complex), site_axes=1).tolist() == [0, 0]
    assert latsum.sum(np.empty((2, 0)), site_axes=1).shape == (0,)
    assert latsum.slice_sum(np.empty((0, 2)), 1).tolist() == [0, 0]
    assert latsum.slice_sum(np.empty((0, 2)), 0).shape == (0,)
    assert latsum.block_inner_product([], [np.ones(2)]).shape == (0, 1)
    assert latsum.block_inner_product([], []).shape == (0, 0)


@pytest.mark.parametrize("dtype", ["longdouble", "object", "U3", "datetime64[s]"])
def test_other_dtypes_are_type_errors(dtype: str) -> None:
    with pytest.raises(TypeError, match=re.escape(f"not {np.dtype(dtype)}")):
        latsum.sum(np.zeros(3, dtype))


def test_wrong_arguments_name_the_values() -> None:
    ones = np.ones((2, 3))
    with pytest.raises(TypeError, match="masks"):
        latsum.sum(np.ma.masked_greater(ones, 0))
    with pytest.raises(ValueError, match=r"\(2, 3\) and \(3, 2\)"):
        latsum.inner_product(ones, ones.T)
    for site_axes in -1, 3:
        with pytest.raises(ValueError, match=f"cannot have {site_axes} site axes"):
            latsum.norm2(ones, site_axes=site_axes)
    with pytest.raises(ValueError, match=r"no axis 1 on a lattice of shape \(2,\)"):
        latsum.slice_sum(ones, 1, site_axes=1)
    with pytest.raises(MemoryError):
        latsum.slice_sum(np.empty((0, 1 << 50)), 1)


def test_other_threads_run_meanwhile() -> None:
    """Threads are not made to take turns here, so the other one runs only if the GIL is let go."""
    array, started, done = np.ones(1 << 20), threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: started.wait() and done.set())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        started.set()
        assert any(latsum.sum(array) and done.is_set() for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_has_threads_of_its_own() -> None:
    array = np.ones(1 << 20)
    assert latsum.sum(array) == 1 << 20
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(latsum.sum, (array,)).get(timeout=60) == 1 << 20
