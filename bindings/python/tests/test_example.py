"""The example has the same bits however it is run."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

SCRIPT = Path(__file__).parents[1] / "examples" / "correlator.py"

# Open MPI 4 and 5 have different words for "more ranks than cores".
MPI = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
MPI |= {
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def output(*flags: str, ranks: int = 0, **environment: str) -> str:
    launcher = ["mpirun", "-n", str(ranks)] if ranks else []
    command = [*launcher, sys.executable, str(SCRIPT), *flags]
    return subprocess.check_output(
        command, env=os.environ | MPI | environment, text=True, timeout=120
    )


def test_the_correlator_is_that_of_a_free_field() -> None:
    time, *found = np.loadtxt(output().splitlines()[1:]).T
    for moving, correlator in enumerate(found):
        energy = np.arccosh(1 + 0.5**2 / 2 + moving * (1 - np.cos(2 * np.pi / 8)))
        assert correlator == pytest.approx(
            np.cosh(energy * (time - 6)) / np.cosh(energy * 6), rel=1e-8
        )


def test_the_features_of_the_cpu_change_nothing() -> None:
    optional = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    assert output(NPY_DISABLE_CPU_FEATURES=" ".join(optional)) == output()


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_ranks_change_nothing(ranks: int) -> None:
    assert output("--mpi", ranks=ranks) == output()


@pytest.mark.gpu
def test_a_gpu_changes_nothing() -> None:
    assert output("--cupy") == output("--cupy", "--mpi", ranks=2) == output()
