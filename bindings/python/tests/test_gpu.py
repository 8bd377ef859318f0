"""CuPy, PyTorch and JAX on a real GPU: `pytest -m gpu`."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import latsum
from arrays import ARRANGEMENTS, DTYPES, all_results, noise
from test_bins import check_basis
from test_files import twisted_links

pytestmark = pytest.mark.gpu


def to_cupy(array: Any) -> Any:
    return import_module("cupy").asarray(np.ascontiguousarray(array))


def to_torch(array: Any) -> Any:
    return import_module("torch").from_numpy(np.ascontiguousarray(array))


def to_torch_on_gpu(array: Any) -> Any:
    return to_torch(array).cuda()


LIBRARIES = pytest.mark.parametrize("copy", [to_cupy, to_torch_on_gpu, to_torch])


@LIBRARIES
@pytest.mark.parametrize("dtype", DTYPES)
def test_arrays_give_the_bits_of_numpy(copy: Callable[[Any], Any], dtype: str) -> None:
    a, b = noise(dtype, 1), noise(dtype, 2)
    for site_axes in 0, 2:
        expected = all_results(a, b, site_axes)
        for name, arrange in ARRANGEMENTS.items():
            assert all_results(arrange(a, copy), arrange(b, copy), site_axes) == expected, name


@LIBRARIES
def test_bins_and_bases_are_those_of_numpy(copy: Callable[[Any], Any]) -> None:
    a, index = noise("complex128", 1), np.random.default_rng(1).integers(0, 9, (6, 4, 5))
    for dtype in "int64", "int32", "uint8":
        found = latsum.indexed_sum(copy(a), copy(index.astype(dtype)), 9, site_axes=2)
        assert np.array_equal(found, latsum.indexed_sum(a, index, 9, site_axes=2))
    check_basis(copy, lambda array: np.array(array.tolist()))


@LIBRARIES
def test_large_empty_and_mixed_arrays_do_too(copy: Callable[[Any], Any]) -> None:
    a, b = (noise(dtype, 1, (16, 32, 512, 4, 3)) for dtype in ("complex64", "float64"))
    assert all_results(copy(a), copy(b), 2) == all_results(a, b, site_axes=2)
    assert latsum.norm2(copy(a), site_axes=2) == latsum.norm2(a, site_axes=2)
    assert latsum.sum(copy(np.empty((0, 2))), site_axes=1).tolist() == [0, 0]
    for dtype in "int32", "float16":
        with pytest.raises(TypeError, match=dtype):
            latsum.sum(copy(np.zeros(3, dtype)))


def test_lazy_and_managed_arrays_are_taken_at_their_value() -> None:
    cupy, a = import_module("cupy"), noise("complex128", 1)
    for tensor in to_torch(a), to_torch(a).pin_memory(), to_torch_on_gpu(a):
        assert latsum.sum(tensor.requires_grad_().conj()) == latsum.sum(a).conjugate()
        assert latsum.sum(tensor.conj().imag) == -latsum.sum(a).imag
    with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
        assert latsum.sum(to_cupy(a)) == latsum.sum(a)
    assert latsum.inner_product(to_cupy(a), to_torch_on_gpu(a)) == latsum.norm2(a)
    with pytest.raises(ValueError, match="one array is on GPU 0, and another on the host"):
        latsum.inner_product(to_cupy(a), a)


def test_a_reduction_waits_for_the_stream_of_its_array() -> None:
    cupy, torch = import_module("cupy"), import_module("torch")
    for stream, zeros in [
        (cupy.cuda.Stream(non_blocking=True), lambda: cupy.zeros(1 << 26)),
        (torch.cuda.stream(torch.cuda.Stream()), lambda: torch.zeros(1 << 26, device="cuda")),
    ]:
        with stream:
            array = zeros()
            # The first turn compiles, which gives the stream time to finish.
            for turn in 1, 2:
                for _ in range(200):
                    array += 1
                assert latsum.sum(array) == 200 * turn << 26


def test_a_gpu_measures_the_bits_of_the_cpu(tmp_path: Path) -> None:
    np.save(tmp_path / "conf.npy", twisted_links())
    on_gpu, on_cpu = (
        latsum.measure(tmp_path / "conf.npy", axes="t,z,y,x,xyzt", gpu=gpu) for gpu in (0, None)
    )
    assert on_gpu == on_cpu


def to_jax(array: Any) -> Any:
    import_module("jax").config.update("jax_enable_x64", True)
    return import_module("jax").device_put(array)


@pytest.mark.parametrize("copy", [to_cupy, to_torch_on_gpu, to_jax])
def test_mixed_dtypes_keep_their_subnormals(copy: Callable[[Any], Any]) -> None:
    tiny = np.full(6, 1e-40, np.float32)
    for dtype in DTYPES:
        ones = np.ones(6, dtype)
        assert latsum.inner_product(copy(tiny), copy(ones)) == 6 * float(tiny[0]), dtype


def test_other_arrays_of_jax_are_type_errors() -> None:
    array = to_jax(np.ones(4, np.float32))
    with pytest.raises(TypeError, match="bfloat16"):
        latsum.sum(array.astype("bfloat16"))
    array.delete()
    with pytest.raises(TypeError, match="deleted"):
        latsum.sum(array)
