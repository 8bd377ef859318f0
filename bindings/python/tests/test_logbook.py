"""Fingerprints, differences and logs."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import latsum
from arrays import ARRANGEMENTS, DTYPES, noise
from latsum import logbook
from test_example import output


@pytest.fixture
def log(tmp_path: Path) -> Iterator[Path]:
    yield tmp_path / "run.log"
    with suppress(latsum.LatsumError):
        logbook.finish()


def copied(array: Any) -> Any:
    return np.array(array, order="C")


def test_a_fingerprint_is_that_of_rust() -> None:
    found = latsum.fingerprint([1.0, -0.0, np.nan])
    assert str(found) == "v1-1b2850c8dce40a182e3bb15d7ba81218"
    assert found == latsum.Fingerprint(str(found).upper()) == pickle.loads(pickle.dumps(found))
    with pytest.raises(ValueError, match="'v1-0' is not a fingerprint".replace("'", '"')):
        latsum.Fingerprint("v1-0")


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("site_axes", [0, 2])
def test_strides_and_boxes_change_no_fingerprint(dtype: str, site_axes: int) -> None:
    a = noise(dtype, 1)
    expected = latsum.fingerprint(a.astype(np.result_type(a, np.float64)), site_axes=site_axes)
    for arrange in ARRANGEMENTS.values():
        assert latsum.fingerprint(arrange(a, copied), site_axes=site_axes) == expected
    boxes = [(t, x) for t in np.s_[:0, :2, 2:] for x in np.s_[:3, 3:]]
    shares = [
        latsum.fingerprint(a[box], site_axes=site_axes, shape=a.shape, box=box) for box in boxes
    ]
    assert sum(shares) == expected
    assert latsum.fingerprint(a.reshape(4, 6, 5, 4, 3), site_axes=site_axes) != expected


def test_arrays_of_any_rank_have_fingerprints() -> None:
    a = noise("float32", 1, (2,) * 9)
    assert (
        latsum.fingerprint(a) == latsum.fingerprint(np.asfortranarray(a)) != latsum.fingerprint(a.T)
    )
    assert len({latsum.fingerprint(each) for each in (1.0, [1.0], [], [[]])}) == 4
    with pytest.raises(ValueError, match=r"the box has the shape \(1,\), and the array \(2,\)"):
        latsum.fingerprint([1.0, 2.0], shape=[2], box=[slice(1)])


def check_differences(one: Callable[[Any], Any], other: Callable[[Any], Any]) -> None:
    a, b = noise("complex64", 1), noise("complex64", 1)
    b.view(np.uint32)[2, 3, 1, 2, 3] += 2
    b.view(np.uint32)[5, 0, 0, 0, 0] += 1
    for arrange in ARRANGEMENTS.values():
        assert latsum.difference(one(a), arrange(a, other)) is None
        found = latsum.difference(one(a), arrange(b, other), site_axes=2)
        values = (float(a[2, 3, 1, 2, 1].imag), float(b[2, 3, 1, 2, 1].imag))
        assert found is not None
        assert found[:5] == (2, (2, 3, 1), 15, values, 2.0)


def test_a_difference_has_the_indices_of_the_array() -> None:
    check_differences(copied, copied)
    with pytest.raises(ValueError, match="shapes"):
        latsum.difference([1.0], [1.0, 2.0])
    with pytest.raises(TypeError, match="float64 cannot be compared with those of complex128"):
        latsum.difference([1.0], [1j])


def every_call(hold: Callable[[Any], Any]) -> None:
    a, b, c = (hold(noise("complex128", seed)) for seed in range(3))
    logbook.step("all of them")
    latsum.sum(a, (0, 2), site_axes=1)
    latsum.norm2(a, blocks=[2, 2, 5], site_axes=2)
    latsum.inner_product_norm2(a, b)
    repr(latsum.vdot(a, b, exact=True))
    latsum.slice_sum(a, 1, site_axes=2, exact=True).round()
    latsum.max_site_norm2(a, site_axes=1)
    latsum.gram_matrix([a, b, c])
    latsum.axpy(a, 2j, b)
    latsum.assign_axpby_norm2(c, 1, a, 2, b)
    latsum.basis.orthonormalize([a, b], [3, 2, 5], site_axes=2)
    logbook.note("mine", [1.0, 2j], {"c": latsum.fingerprint(c)})


def check_replay(log: Path, copy: Callable[[Any], Any]) -> None:
    logbook.record(log, operands=True)
    every_call(copied)
    logbook.finish()
    assert len(log.read_text().splitlines()) == 14
    for arrange in ARRANGEMENTS.values():
        logbook.replay(log)
        every_call(lambda array, arrange=arrange: arrange(array, copy))
        logbook.finish()


def test_a_log_replays_with_any_strides(log: Path) -> None:
    check_replay(log, copied)


def test_a_changed_operand_is_named(log: Path) -> None:
    other = log.with_name("other")
    for path, last in (log, 3.0), (other, np.nextafter(3.0, 4.0)):
        logbook.record(path, operands=True)
        logbook.step("one")
        latsum.inner_product([1.0, 0.0], [2.0, last])
        logbook.finish()
    found = logbook.compare(log, other)
    assert found is not None
    assert found[:4] == (1, "inner_product", "one", ("b",))
    assert logbook.compare(log, log) is None
    with pytest.raises(FileExistsError):
        logbook.record(log)
    with pytest.raises(FileNotFoundError):
        logbook.replay(log.with_name("missing"))
    logbook.replay(log)
    with logbook.pause():
        latsum.sum([1.0])
    with pytest.raises(latsum.LatsumError, match="the fingerprint of the operand a is"):
        latsum.inner_product([1.0, -0.0], [2.0, 3.0])


def test_a_killed_job_leaves_its_log_and_a_short_run_is_reported(log: Path) -> None:
    def run(variable: str, calls: int, end: str = "") -> subprocess.CompletedProcess[str]:
        script = f"import latsum, os\nfor k in range({calls}): latsum.sum([k])\n{end}"
        environment = os.environ | {variable: str(log)}
        return subprocess.run(
            [sys.executable, "-c", script],
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )

    assert run("LATSUM_RECORD", 100, "os.kill(os.getpid(), 9)").returncode == -9
    assert run("LATSUM_REPLAY", 100).stderr == ""
    assert "call 100 (sum) differs: this run has ended" in run("LATSUM_REPLAY", 99).stderr


def test_the_example_replays_on_other_ranks(log: Path) -> None:
    assert output("--mpi", ranks=2, LATSUM_RECORD=str(log)) == output(
        "--mpi", ranks=3, LATSUM_REPLAY=str(log)
    )
    assert len(log.read_text().splitlines()) > 20
