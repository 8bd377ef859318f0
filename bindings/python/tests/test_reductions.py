"""The reductions of NumPy arrays, against math.fsum and exact fractions."""

import math
import multiprocessing
import sys
import threading
import tracemalloc
from fractions import Fraction
from typing import Any

import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis.extra import numpy as strategies

import latsum
from arrays import ARRANGEMENTS, DTYPES, all_results, noise


def fsum(values: Any) -> complex:
    return complex(math.fsum(values.real.flat), math.fsum(values.imag.flat))


def site_product(a: Any, b: Any) -> complex:
    """The four chains of the contract."""

    def chain(left: Any, right: Any) -> float:
        total = 0.0
        for x, y in zip(left.ravel().tolist(), right.ravel().tolist(), strict=True):
            total = float(Fraction(x) * Fraction(y) + Fraction(total))
        return total

    re = chain(a.real, b.real) + chain(a.imag, b.imag)
    return complex(re, chain(a.real, b.imag) - chain(a.imag, b.real))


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


@pytest.mark.parametrize("dtype", DTYPES)
def test_results_follow_their_definitions(dtype: str) -> None:
    a, b = noise(dtype, 1, (3, 4, 2, 3)), noise(dtype, 2, (3, 4, 2, 3))
    sums, slices = latsum.sum(a, site_axes=2), latsum.slice_sum(a, -1, site_axes=2)
    assert (sums.shape, slices.shape) == ((2, 3), (4, 2, 3))
    assert sums.dtype == slices.dtype == np.result_type(dtype, float)
    for component in np.ndindex(2, 3):
        assert sums[component] == fsum(a[(..., *component)])
        assert [s[component] for s in slices] == [fsum(s) for s in a[(..., *component)].T]

    def product(x: Any, y: Any) -> complex:
        return fsum(np.array([site_product(x[site], y[site]) for site in np.ndindex(3, 4)]))

    assert latsum.norm2(a, site_axes=2) == product(a, a)
    assert latsum.inner_product(a, b, site_axes=2) == product(a, b)
    assert type(latsum.inner_product(a, b)) is (complex if "complex" in dtype else float)
    block = latsum.block_inner_product([a, b], np.stack([b, a, b]), site_axes=2)
    assert block.tolist() == [[product(x, y) for y in (b, a, b)] for x in (a, b)]


@pytest.mark.parametrize("left", DTYPES)
@pytest.mark.parametrize("right", DTYPES)
def test_vdot_is_the_true_sum_in_any_order(left: str, right: str) -> None:
    def dot(x: Any, y: Any) -> Fraction:
        pairs = zip(x.ravel().tolist(), y.ravel().tolist(), strict=True)
        return sum((Fraction(p) * Fraction(q) for p, q in pairs), Fraction())

    a, b = noise(left, 1), noise(right, 2)
    re, im = dot(a.real, b.real) + dot(a.imag, b.imag), dot(a.real, b.imag) - dot(a.imag, b.real)
    found = latsum.vdot(a, b)
    assert found == complex(re, im)
    assert type(found) is (complex if "complex" in left + right else float)
    assert latsum.vdot(a.swapaxes(3, 4).copy(), b.swapaxes(3, 4).copy()) == found
    assert latsum.vdot(a.ravel(), b.ravel()) == found
    assert latsum.vnorm2(a) == float(dot(a.real, a.real) + dot(a.imag, a.imag))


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


@pytest.mark.parametrize("name", ["site-major", "component-major", "lattice permuted", "offset"])
def test_dense_arrays_are_not_copied(name: str) -> None:
    array = ARRANGEMENTS[name](np.ones((40, 40, 40, 4, 3)), np.ascontiguousarray)
    tracemalloc.start()
    all_results(array, array, 2)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < array.nbytes / 10


def test_odd_shapes_and_mixed_dtypes() -> None:
    assert latsum.sum(np.broadcast_to(0.5, (3,) * 9)) == 3**9 / 2
    assert latsum.sum(np.float32(0.5)) == 0.5
    assert latsum.sum(np.ones((2, 3)), site_axes=2).tolist() == [[1.0] * 3] * 2
    assert latsum.inner_product(np.float32([4097.0]), [4097.0j]) == 16785409j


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


@pytest.mark.parametrize("dtype", ["int64", "bool", "float16", "longdouble", "object", "U3"])
def test_other_dtypes_are_type_errors(dtype: str) -> None:
    with pytest.raises(TypeError, match=f"not {np.dtype(dtype)}"):
        latsum.sum(np.zeros(3, dtype))


def test_wrong_arguments_name_the_values() -> None:
    ones = np.ones((2, 3))
    with pytest.raises(TypeError, match="not int32"):
        latsum.sum(Foreign(ones.astype("int32")))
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
