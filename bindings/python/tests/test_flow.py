"""The flow, its scales, and other groups. `pytest -m libraries` holds the errors against pyerrors."""

import os
import signal
import threading
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import latsum
from reference import assert_same

AXES = "t,z,y,x,xyzt"


def dagger(m: Any) -> Any:
    return m.conj().swapaxes(-1, -2)


def to_algebra(m: Any) -> Any:
    part, colours = (m - dagger(m)) / 2, m.shape[-1]
    return part - np.einsum("...ii", part)[..., None, None] * np.eye(colours) / colours


def exponential(x: Any) -> Any:
    values, vectors = np.linalg.eigh(-1j * x)
    return vectors * np.exp(1j * values)[..., None, :] @ dagger(vectors)


def links(colours: int = 3, seed: int = 1) -> Any:
    noise = latsum.gaussian((4, 2, 3, 4, 4, colours, colours), seed, dtype=complex)
    return exponential(to_algebra(noise))


def along(u: Any, path: list[int]) -> Any:
    """The product along a path from each site. Directions count from 1, and a negative one goes backwards."""
    product = np.eye(u.shape[-1])
    for step in path:
        mu = abs(step) - 1
        moved = np.roll(u, -np.sign(step), 3 - mu)
        product = product @ (u[..., mu, :, :] if step > 0 else dagger(moved[..., mu, :, :]))
        u = moved
    return product


@pytest.mark.parametrize("colours", [2, 3, 6])
def test_smearing_and_loops_follow_their_definitions(colours: int) -> None:
    u = links(colours)
    leaves = [
        sum(along(u, [mu, nu, -mu, -nu]) for nu in range(-4, 5) if abs(nu) not in (0, mu))
        for mu in (1, 2, 3, 4)
    ]
    expected = exponential(-0.1 * to_algebra(np.stack(leaves, axis=4))) @ u
    assert abs(latsum.stout_smear(u, 0.1, axes=AXES) - expected).max() < 1e-14

    loops = [along(u, [mu] * 2 + [4] * 3 + [-mu] * 2 + [-4] * 3) for mu in (1, 2, 3)]
    found = latsum.wilson_loops(u, 2, 3, axes=AXES)
    assert found.shape == (2, 3)
    assert found[1, 2] == pytest.approx(np.einsum("...ii", loops).real.mean() / colours, abs=1e-15)


def test_the_flow_of_an_array_is_that_of_its_file(tmp_path: Path) -> None:
    u = links(4).astype(np.complex64)
    for format in ("nersc", "ildg", "scidac", "npy"):
        latsum.write(tmp_path / format, u, format=format, axes=AXES)
        assert_same(latsum.read(tmp_path / format), u)
    options: Any = {"flow": 0.25, "flow_step": 0.1, "traceless": True}
    history = latsum.measure(tmp_path / "ildg", **options)["flow"]
    assert [point["time"] for point in history] == [0.1, 0.2, 0.25]
    assert history == latsum.measure(u, axes=AXES, **options)["flow"]

    # The result has the axes of what was given.
    other = u.transpose(4, 3, 2, 1, 0, 5, 6)[[3, 0, 1, 2]]
    flowed = latsum.wilson_flow(other, 0.25, step=0.1, axes="txyz,x,y,z,t")
    last = latsum.measure(flowed, axes="txyz,x,y,z,t", traceless=True)
    assert (flowed.dtype, last["colours"], "flow" in last) == (np.complex128, 4, False)
    assert last["topological_charge"] == history[-1]["topological_charge"]
    slices = latsum.measure_by_time(flowed, axes="txyz,x,y,z,t", traceless=True)
    assert slices.topological_charge.sum() == pytest.approx(last["topological_charge"], abs=1e-13)
    assert slices.energy_density.mean() * 0.25**2 == pytest.approx(history[-1]["t2_energy"])


def test_what_cannot_be_flowed_is_refused() -> None:
    u = links()
    with pytest.raises(ValueError, match=r"at most 0\.15"):
        latsum.wilson_flow(u, 1.0, step=0.5, axes=AXES)
    with pytest.raises(ValueError, match="does not fit a 4x3x2x4"):
        latsum.wilson_loops(u, 3, 1, axes=AXES)
    with pytest.raises(ValueError, match=r"the limit is SU\(2\) to SU\(6\)"):
        latsum.measure(links(7), axes=AXES)
    with pytest.raises(ValueError, match="each with the same flow"):
        latsum.flow_summary([latsum.measure(u, axes=AXES)] * 2)
    with pytest.raises(ZeroDivisionError):
        latsum.average_of_function(lambda _: 1 / 0, [[1.0], [2.0]])
    u[-1, ..., 3, :, :] = 0
    with pytest.raises(ValueError, match="not unitary, as at an open boundary"):
        latsum.measure(u, axes=AXES, flow=1.0)


@pytest.mark.parametrize("is_file", [False, True])
def test_ctrl_c_stops_a_flow(tmp_path: Path, is_file: bool) -> None:
    u = np.tile(links(), (4, 4, 4, 4, 1, 1, 1))
    latsum.write(tmp_path / "u", u, format="nersc", axes=AXES)
    # A shell's background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        latsum.measure(tmp_path / "u" if is_file else u, axes=AXES, flow=2000.0)


def chain(seed: int, files: int) -> list[Any]:
    """Made-up measurements, with an autocorrelation time of about 3."""
    noise = latsum.gaussian((files, 3), seed)
    for k in range(1, files):
        noise[k] += 0.7 * noise[k - 1]
    times = np.arange(1, 41) / 10
    curves = (0.1 + 0.005 * noise[:, :1]) * times + (0.004 + 0.001 * noise[:, 1:2]) * times**2
    return [
        {
            "colours": 3,
            "dims": [4] * 4,
            "flow": [
                {"time": time, "t2_energy": value, "topological_charge": charge}
                for time, value in zip(times, curve, strict=True)
            ],
        }
        for curve, charge in zip(curves, noise[:, 2], strict=True)
    ]


def test_a_summary_has_the_scales_of_the_mean_curve() -> None:
    chains = chain(1, 300), chain(2, 200)
    summary = latsum.flow_summary(*chains)
    assert summary.t0
    assert summary.w0
    assert abs(summary.t0.mean - max(np.roots([0.004, 0.1, -0.3]))) < 3 * summary.t0.error < 0.1
    assert abs(summary.w0.mean**2 - max(np.roots([0.008, 0.1, -0.3]))) < 0.1
    charges = [[[each["flow"][-1]["topological_charge"] ** 2] for each in own] for own in chains]
    squared = latsum.average_of_function(lambda means: means[0], *charges)
    assert summary.flowed_charge_squared == pytest.approx(squared)
    assert latsum.flow_summary(*chains, reference=1.0)[:2] == (None, None)


@pytest.mark.libraries
def test_the_scales_agree_with_pyerrors() -> None:
    pyerrors, chains = import_module("pyerrors"), (chain(1, 3000), chain(2, 2000))
    times = np.arange(1, 41) / 10
    curves = [np.array([[p["t2_energy"] for p in each["flow"]] for each in own]) for own in chains]
    f = np.array([pyerrors.Obs([own[:, k] for own in curves], ["e|1", "e|2"]) for k in range(40)])
    middles = (times[1:] + times[:-1]) / 2

    def crossing(x: Any, y: Any) -> Any:
        k = next(k for k, point in enumerate(y) if point.value >= 0.3)
        return x[k - 1] + (x[k] - x[k - 1]) * (0.3 - y[k - 1]) / (y[k] - y[k - 1])

    expected = crossing(times, f), np.sqrt(crossing(middles, (f[1:] - f[:-1]) * middles / 0.1))
    for found, scale in zip(latsum.flow_summary(*chains), expected, strict=False):
        scale.gamma_method(S=1.5)
        assert found.mean == pytest.approx(scale.value, rel=1e-12)
        assert found.error == pytest.approx(scale.dvalue, rel=0.01)
        assert found.autocorrelation_time == pytest.approx(scale.e_tauint["e"], rel=0.02)
