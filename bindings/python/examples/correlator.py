"""A free scalar's correlator with momenta, from a random wall source and conjugate gradients.

It prints the same bits on any CPU, on a GPU with `--cupy`, and on any number of ranks:

    mpirun -n 4 python correlator.py --mpi
"""

import argparse
from importlib import import_module
from typing import Any

import numpy as np

import latsum

LATTICE, MASS = (12, 8, 8, 8), 0.5  # t, z, y, x
MOMENTA = [(0, 0, 0), (0, 0, 1), (0, 1, 1)]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--cupy", action="store_true", help="solve on a GPU")
parser.add_argument("--mpi", action="store_true", help="share the time slices among ranks")
options = parser.parse_args()
xp = import_module("cupy") if options.cupy else np
comm = import_module("mpi4py.MPI").COMM_WORLD if options.mpi else None
rank, ranks = (comm.rank, comm.size) if comm else (0, 1)
if ranks > LATTICE[0]:
    parser.error(f"{ranks} ranks cannot share {LATTICE[0]} time slices")


def total(own: latsum.ExactSum) -> Any:
    """Exact sums add up to the same bits in any order."""
    return (comm.allreduce(own) if comm else own).round()


def passed(face: Any, step: int) -> Any:
    """Sends a time slice so many ranks on, and gives the one that arrives."""
    return (
        comm.sendrecv(face, (rank + step) % ranks, source=(rank - step) % ranks) if comm else face
    )


def klein_gordon(out: Any, phi: Any) -> None:
    """Sets `out` to (m² - Laplacian) phi. NumPy's own products may or may not be fused."""
    padded = xp.concatenate([passed(phi[-1:], 1), phi, passed(phi[:1], -1)])
    out[...] = padded[:-2] + padded[2:]
    for axis in 1, 2, 3:
        out += xp.roll(phi, 1, axis) + xp.roll(phi, -1, axis)
    latsum.axpby(out, 8 + MASS**2, phi, -1)


def solve(b: Any) -> tuple[Any, int]:
    x, r, p, q = xp.zeros_like(b), b.copy(), b.copy(), xp.empty_like(b)
    norm2 = first = total(latsum.norm2(r, exact=True))
    iterations = 0
    while norm2 > 1e-24 * first:
        klein_gordon(q, p)
        alpha = norm2 / total(latsum.inner_product(p, q, exact=True)).real
        last, norm2 = norm2, total(latsum.cg_update(alpha, x, p, r, q, exact=True))
        latsum.axpby(p, 1, r, norm2 / last)
        iterations += 1
    return x, iterations


times = slice(LATTICE[0] * rank // ranks, LATTICE[0] * (rank + 1) // ranks)
source = latsum.gaussian(LATTICE, 42, dtype=complex, box=[times], like=xp.empty(0))
source[1 if rank == 0 else 0 :] = 0
solution, iterations = solve(source)

with latsum.logbook.pause():  # These are one rank's, so a log of them would depend on the split.
    own = latsum.slice_momentum_sums(solution, 0, MOMENTA)
waves = np.concatenate(comm.allgather(own) if comm else [own], axis=1)
if rank == 0:
    print(f"{iterations} iterations; Re C(t) / C(0) for the momenta", *MOMENTA)
    for time, row in enumerate(waves.T):
        ratios = (
            latsum.vdot(a, b).real / latsum.vnorm2(a) for a, b in zip(waves[:, 0], row, strict=True)
        )
        print(time, *ratios)
