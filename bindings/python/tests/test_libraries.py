"""The arrays of CuPy, PyTorch and JAX. `pytest -m libraries` needs no GPU, and `pytest -m gpu` does."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import latsum
from arrays import ARRANGEMENTS, DTYPES, all_results, noise
from reference import assert_same
from test_bins import check_basis
from test_files import random_links
from test_logbook import check_differences, check_replay, copied

Copy = Callable[[Any], Any]


def to_cupy(array: Any) -> Any:
    return import_module("cupy").asarray(np.array(array, order="C"))


def to_torch(array: Any) -> Any:
    return import_module("torch").from_numpy(np.array(array, order="C"))


def to_torch_on_gpu(array: Any) -> Any:
    return to_torch(array).cuda()


def to_jax(array: Any, platform: str = "cpu") -> Any:
    jax = import_module("jax")
    with jax.enable_x64(True):
        return jax.device_put(np.array(array, order="C"), jax.devices(platform)[0])


def to_jax_on_gpu(array: Any) -> Any:
    return to_jax(array, "gpu")


def back(array: Any) -> Any:
    return np.array(array.tolist(), str(array.dtype).removeprefix("torch.")).reshape(array.shape)


def each_of(*copies: Copy) -> pytest.MarkDecorator:
    marks = (
        pytest.mark.libraries if copy in (to_torch, to_jax) else pytest.mark.gpu for copy in copies
    )
    pairs = zip(copies, marks, strict=True)
    return pytest.mark.parametrize("copy", [pytest.param(copy, marks=mark) for copy, mark in pairs])


TORCH = each_of(to_torch, to_torch_on_gpu)
WRITABLE = each_of(to_cupy, to_torch, to_torch_on_gpu)
ALL = each_of(to_cupy, to_torch, to_torch_on_gpu, to_jax, to_jax_on_gpu)


@WRITABLE
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("site_axes", [0, 2])
def test_any_strides_give_the_bits_of_numpy(copy: Copy, dtype: str, site_axes: int) -> None:
    a, b = noise(dtype, 1), noise(dtype, 2)
    expected, updated = all_results(a, b, site_axes), b.copy()
    norm2 = latsum.axpy_norm2(updated, 0.3, a, site_axes=site_axes)
    for name, arrange in ARRANGEMENTS.items():
        x, y = arrange(a, copy), arrange(b, copy)
        assert all_results(x, y, site_axes) == expected, name
        assert latsum.axpy_norm2(y, copy(0.3), x, site_axes=site_axes) == norm2, name
        assert_same(back(y), updated)


@WRITABLE
def test_fingerprints_differences_and_logs_are_those_of_numpy(copy: Copy, tmp_path: Path) -> None:
    check_differences(copied, copy)
    check_differences(copy, copy)
    check_replay(tmp_path / "run.log", copy)


@ALL
def test_large_empty_and_mixed_arrays_do_too(copy: Copy) -> None:
    a, b = (noise(dtype, 1, (16, 32, 512, 4, 3)) for dtype in ("complex64", "float64"))
    assert all_results(copy(a), copy(b), 2) == all_results(a, b, site_axes=2)
    assert latsum.norm2(copy(a), site_axes=3) == latsum.norm2(a, site_axes=3)
    assert (latsum.norm2(copy(b)), latsum.minimum(copy(b))) == (latsum.norm2(b), latsum.minimum(b))
    assert latsum.sum(copy(np.empty((0, 2))), site_axes=1).tolist() == [0, 0]
    found = latsum.slice_momentum_sums(copy(a), 0, [(1, 2)], site_axes=2)
    assert_same(found, latsum.slice_momentum_sums(a, 0, [(1, 2)], site_axes=2))


@ALL
def test_results_in_bins_are_arrays_of_the_same_library(copy: Copy) -> None:
    a, index = noise("float64", 1), np.random.default_rng(1).integers(0, 9, (6, 4, 5))
    a[0, :, 0, 0, 0] = 1.5, 2.0**-53, 2.0**-200, 0
    for call in [
        lambda a, _: latsum.sum(a, 1),
        lambda a, _: latsum.sum(a, range(5)),
        lambda a, _: latsum.norm2(a, keepdims=True),
        lambda _, index: latsum.sum(index, 0),
        lambda a, _: latsum.inner_product(a, a, blocks=(3, 2, 5), site_axes=2),
        lambda a, index: latsum.indexed_sum(a, index, 9, site_axes=2),
        lambda a, index: latsum.indexed_sum(a, index, 9, site_axes=2, check=False),
        lambda a, _: latsum.gaussian((3, 4), 1, dtype=complex, like=a),
    ]:
        found = call(own := copy(a), copy(index.astype("uint8")))
        assert (type(found), found.device) == (type(own), own.device)
        assert_same(back(found), call(a, index))
    with pytest.raises(ValueError, match="names none of the 8 bins"):
        latsum.indexed_sum(copy(a), copy(index), 8, site_axes=2)


@WRITABLE
def test_a_basis_is_changed_in_place(copy: Copy) -> None:
    check_basis(copy, back)


@ALL
def test_other_dtypes_lose_nothing(copy: Copy) -> None:
    tiny = np.full(6, 1e-40, np.float32)
    for dtype in *DTYPES, "float16", "bool", "uint8", "int32", "int64":
        assert latsum.inner_product(copy(tiny), copy(np.ones(6, dtype))) == 6 * float(tiny[0]), (
            dtype
        )
    assert latsum.sum(copy(np.array([2**31 - 1, 2**24 + 1], "int32"))) == 2**31 + 2**24
    assert latsum.sum(copy(np.array([2**-24, 1], "float16"))) == 1 + 2**-24
    with pytest.raises(ValueError, match=f"{2**53 + 1} is not exact"):
        latsum.sum(copy(np.array([0, 2**53 + 1])))


@each_of(to_torch, to_torch_on_gpu, to_jax, to_jax_on_gpu)
def test_bfloat16_keeps_its_subnormals(copy: Copy) -> None:
    bits = copy(np.array([0x3F80, 1, 0xBF80], "uint16").view("int16"))
    is_torch = copy in (to_torch, to_torch_on_gpu)
    assert (
        latsum.sum(bits.view(import_module("torch").bfloat16 if is_torch else "bfloat16"))
        == 2.0**-133
    )


@ALL
def test_links_are_measured_and_written_where_they_are(copy: Copy, tmp_path: Path) -> None:
    links, axes = np.moveaxis(random_links(), 4, 0), "txyz,x,y,z,t"
    assert latsum.measure(copy(links), axes=axes) == latsum.measure(links, axes=axes)
    for name, array in ("theirs", copy(links)), ("ours", links):
        latsum.write(tmp_path / name, array, format="nersc", axes=axes)
    assert (tmp_path / "theirs").read_bytes() == (tmp_path / "ours").read_bytes()


@TORCH
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_results_in_bins_carry_gradients(copy: Copy, dtype: str) -> None:
    a, b = (copy(latsum.gaussian((2, 4, 3), seed, dtype=dtype)).requires_grad_() for seed in (1, 2))
    index, check = copy([[0, 2, 2, 1], [2, 0, 0, 0]]), import_module("torch").autograd.gradcheck
    assert check(lambda a: latsum.sum(a, (0, -1)), a)
    assert check(lambda a: latsum.sum(a, blocks=(1, 2), site_axes=1), a)
    assert check(lambda a: latsum.norm2(a, -1, keepdims=True, site_axes=1), a)
    assert check(lambda a: latsum.norm2(a, keepdims=True), a)
    assert check(lambda a, b: latsum.inner_product(a, b, 1), (a, b))
    assert check(lambda a, b: latsum.inner_product(a.real, b, blocks=(2, 2), site_axes=1), (a, b))
    assert check(lambda a: latsum.indexed_sum(a, index, 4, site_axes=1), a)


@pytest.mark.libraries
def test_gradients_keep_what_the_call_was_given() -> None:
    half, axes = to_torch(np.ones((2, 2), "float16")).requires_grad_(), [0]
    first = latsum.sum(half, axes)[0]
    axes[0] = 1
    first.backward()
    assert half.grad.tolist() == [[1, 0], [1, 0]]
    for partner in [0.1, 1e-60], np.array([1e-60, 0.1])[::-1]:
        latsum.inner_product(x := to_torch([1.0, 1.0]).requires_grad_(), partner, 0).backward()
        assert x.grad.tolist() == [0.1, 1e-60]


@pytest.mark.libraries
def test_a_tensor_without_memory_is_a_type_error() -> None:
    x = to_torch(np.ones(8)).requires_grad_()
    (zeros,) = import_module("torch").autograd.grad(x.sgn().sum(), x)
    with pytest.raises(TypeError, match="no memory"):
        latsum.sum(zeros[1:])


@TORCH
def test_lazy_tensors_are_taken_at_their_value_and_not_set(copy: Copy) -> None:
    a = noise("complex128", 1)
    tensor = copy(a).requires_grad_()
    assert latsum.sum(tensor.conj()) == latsum.sum(a).conjugate()
    assert latsum.sum(tensor.conj().imag) == -latsum.sum(a).imag
    for refused in tensor, copy(a).conj():
        with pytest.raises(TypeError, match="cannot be set in place"):
            latsum.scale(refused, 2)
    with pytest.raises(ValueError, match="overlaps itself"):
        latsum.scale(copy([1.0]).expand(3), 2)

    product = (tensor * (other := copy(a))).real.sum()
    latsum.scale(other, 2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()


@each_of(to_jax, to_jax_on_gpu)
def test_arrays_of_jax_are_not_set_nor_read_once_deleted(copy: Copy) -> None:
    array = copy(np.ones(4, np.float32))
    with pytest.raises(TypeError, match="set in place"):
        latsum.scale(array, 2)
    array.delete()
    with pytest.raises(TypeError, match="deleted"):
        latsum.sum(array)


@ALL
def test_a_flow_stays_in_its_library_with_the_bits_of_numpy(copy: Copy) -> None:
    u, axes = random_links(), "t,z,y,x,xyzt"
    given = copy(u)
    flowed = latsum.wilson_flow(given, 0.2, step=0.1, axes=axes)
    assert type(flowed) is type(given)
    assert_same(back(flowed), latsum.wilson_flow(u, 0.2, step=0.1, axes=axes))
    assert_same(
        latsum.wilson_loops(given, 2, 2, axes=axes), latsum.wilson_loops(u, 2, 2, axes=axes)
    )
