"""Times latsum beside NumPy, math.fsum and, where it is installed, PyTorch. It prints Markdown."""

import math
import statistics
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module, util
from typing import Any

import numpy as np

import latsum

# The calls take turns, so that a change in the machine's load falls on both.
TURNS = 5
TURN_SECONDS = 0.03
SPINORS = (32, 32, 32, 44, 4, 3)


def compare(work: str, ours: Callable[[], Any], peers: dict[str, Callable[[], Any]]) -> None:
    calls = [ours, *peers.values()]
    samples: list[list[float]] = [[] for _ in calls]
    for _ in range(TURNS):
        for call, times in zip(calls, samples, strict=True):
            call()
            end = time.perf_counter() + TURN_SECONDS
            while (start := time.perf_counter()) < end:
                call()
                times.append(time.perf_counter() - start)
            # The threads of BLAS and OpenMP spin for a while after a call.
            time.sleep(0.15)
    own, *others = (f"{statistics.median(times) * 1e3:.3g}" for times in samples)
    beside = ", ".join(f"`{name}` {ms}" for name, ms in zip(peers, others, strict=True))
    print(f"| {work} | {own} | {beside} |", flush=True)


def on_the_host(a: Any, b: Any, torch: Any) -> None:
    reals, few = a.view(float).ravel(), a.view(float).ravel()[:1000]
    peers = {"numpy.sum": lambda: np.sum(reals)}
    if torch:
        peers["torch.sum"] = lambda: torch.from_numpy(reals).sum().item()
    compare("`sum`, 264 MiB of f64", lambda: latsum.sum(reals), peers)
    for count, some in ("10⁶", reals[: 10**6]), ("1000", few):
        listed = some.tolist()
        peers = {"numpy.sum": some.sum, "math.fsum": lambda listed=listed: math.fsum(listed)}
        compare(f"`sum`, {count} f64", lambda some=some: latsum.sum(some), peers)
    rows = reals[: 1 << 24].reshape(-1, 64)
    compare(
        "`sum` of 2¹⁸ rows of 64", lambda: latsum.sum(rows, 1), {"numpy.sum": lambda: rows.sum(1)}
    )
    terms, index = reals[: 1 << 23], np.random.default_rng(2).integers(0, 4096, 1 << 23)
    peers = {"numpy.bincount": lambda: np.bincount(index, terms, 4096)}
    compare(
        "`indexed_sum`, 2²³ into 4096 bins", lambda: latsum.indexed_sum(terms, index, 4096), peers
    )
    singles = reals.astype(np.float32)
    peers = {"numpy.vdot": lambda: np.vdot(singles, singles)}
    compare("`norm2`, 132 MiB of f32", lambda: latsum.norm2(singles), peers)
    half = reals.reshape(-1, 1 << 12)[:, : 1 << 11]
    compare("`sum` of the left half of a matrix", lambda: latsum.sum(half), {"numpy.sum": half.sum})
    vdot = {"numpy.vdot": lambda: np.vdot(a, b)}
    compare("`inner_product` of spinors", lambda: latsum.inner_product(a, b, site_axes=2), vdot)
    compare("The same with `site_axes=0`", lambda: latsum.inner_product(a, b), vdot)


def on_a_gpu(a: Any, b: Any, torch: Any) -> None:
    x, y = (torch.from_numpy(array).cuda().repeat(4, 1, 1, 1, 1, 1) for array in (a, b))
    reals = torch.view_as_real(x)
    for name, array in ("1 GiB of f64", reals), ("1000 f64", reals.view(-1)[:1000]):
        peers = {"torch.sum": lambda array=array: array.sum().item()}
        compare(f"GPU: `sum`, {name}", lambda array=array: latsum.sum(array), peers)
    matrix = reals.view(-1, 1 << 12)
    for name, half in (
        ("every other f64", reals.view(-1)[::2]),
        ("the left half of a matrix", matrix[:, : 1 << 11]),
    ):
        peers = {"torch.sum": lambda half=half: half.sum().item()}
        compare(f"GPU: `sum` of {name}", lambda half=half: latsum.sum(half), peers)
    for name, array, site_axes in (
        ("propagators", x.view(-1)[: 144 * (x.numel() // 144)].view(-1, 144), 1),
        ("plain f32", reals.float().view(-1), 0),
    ):
        peers = {
            "torch.linalg.vector_norm": lambda array=array: torch.linalg.vector_norm(array).item(),
            "torch.vdot": lambda array=array: torch.vdot(array.view(-1), array.view(-1)).item(),
        }
        compare(f"GPU: `norm2` of {name}", partial(latsum.norm2, array, site_axes=site_axes), peers)
    rows = reals.view(-1)[: 1 << 24].view(-1, 64)
    peers = {"torch.sum": lambda: rows.sum(1)[0].item()}
    compare("GPU: `sum` of 2¹⁸ rows of 64", lambda: latsum.sum(rows, 1)[0].item(), peers)
    terms, index = reals.view(-1)[: 1 << 26], torch.randint(4096, (1 << 26,), device="cuda")
    torch.use_deterministic_algorithms(True)
    peers = {
        "deterministic index_add": lambda: terms.new_zeros(4096).index_add_(0, index, terms).cpu()
    }
    compare(
        "GPU: `indexed_sum`, 2²⁶ into 4096 bins",
        lambda: latsum.indexed_sum(terms, index, 4096).cpu(),
        peers,
    )
    torch.use_deterministic_algorithms(False)
    vdot = {"torch.vdot": lambda: torch.vdot(x.view(-1), y.view(-1)).item()}
    compare(
        "GPU: `inner_product` of spinors", lambda: latsum.inner_product(x, y, site_axes=2), vdot
    )
    compare("GPU: the same with `site_axes=0`", lambda: latsum.inner_product(x, y), vdot)


def main() -> None:
    torch = import_module("torch") if util.find_spec("torch") else None
    random = np.random.default_rng(1)
    a, b = (random.normal(size=(*SPINORS, 2)).view(complex)[..., 0] for _ in range(2))
    print("| Work | latsum, ms | Peers, ms |\n|---|---|---|")
    on_the_host(a, b, torch)
    if torch and torch.cuda.is_available():
        on_a_gpu(a, b, torch)


if __name__ == "__main__":
    main()
