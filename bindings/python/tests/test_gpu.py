"""Devices and streams, on a real GPU: `pytest -m gpu`."""

from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import latsum
from arrays import all_results, noise
from test_files import twisted_links
from test_libraries import to_cupy, to_torch, to_torch_on_gpu

pytestmark = pytest.mark.gpu


def test_libraries_mix_and_devices_do_not() -> None:
    a = noise("complex128", 1)
    assert latsum.sum(to_torch(a).pin_memory()) == latsum.sum(a)
    assert latsum.inner_product(to_cupy(a), to_torch_on_gpu(a)) == latsum.norm2(a)
    with pytest.raises(ValueError, match="one array is on GPU 0, and another on the host"):
        latsum.inner_product(to_cupy(a), a)


def test_arrays_may_run_backwards() -> None:
    a = noise("complex128", 1)
    found = all_results(to_cupy(a)[::-1, :, ::-1, ::-1], to_cupy(a), 2)
    assert found == all_results(a[::-1, :, ::-1, ::-1], a, 2)


def busy_stream(library: str) -> tuple[Any, Any, Any]:
    """A stream of its own, a way to keep that busy for a second, and a way to ask whether it is done."""
    cupy, torch = import_module("cupy"), import_module("torch")
    if library == "torch":
        stream = torch.cuda.Stream()
        return torch.cuda.stream(stream), lambda: torch.cuda._sleep(1 << 31), stream.query
    stream = cupy.cuda.Stream(non_blocking=True)
    source = 'extern "C" __global__ void spin() { for (auto t = clock64(); clock64() - t < 1ll << 31;); }'
    return stream, lambda: cupy.RawKernel(source, "spin")((1,), (1,), ()), lambda: stream.done


@pytest.mark.parametrize(("library", "copy"), [("cupy", to_cupy), ("torch", to_torch_on_gpu)])
def test_work_keeps_the_order_of_the_stream_and_is_not_awaited(library: str, copy: Any) -> None:
    context, keep_busy, is_done = busy_stream(library)
    with context:
        # The first turn compiles and allocates, which may wait.
        for turn in range(2):
            a, b, index = (
                copy(np.zeros((64, 4096))),
                copy(np.ones((64, 4096))),
                copy(np.arange(64) % 2),
            )
            keep_busy()
            a += 1
            latsum.axpy(a, 2, b)
            a += 1
            rows = latsum.sum(a, 1) + 1
            bins = latsum.indexed_sum(rows, index, 2, check=False) + 1
            assert turn == 0 or not is_done()
            assert latsum.sum(a) == 4 * 64 * 4096
            assert bins.tolist() == [32 * (4 * 4096 + 1) + 1] * 2
        assert np.isnan(latsum.indexed_sum(rows, index, 1, check=False).tolist()).all()


def test_a_gpu_measures_the_bits_of_the_cpu(tmp_path: Path) -> None:
    np.save(tmp_path / "conf.npy", links := twisted_links())
    for source in tmp_path / "conf.npy", links:
        on_gpu, on_cpu = (latsum.measure(source, axes="t,z,y,x,xyzt", gpu=gpu) for gpu in (0, None))
        assert on_gpu == on_cpu
