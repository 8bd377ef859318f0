"""Files of lattice fields."""

import os
import warnings
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from . import _native

# These formats have no checksum that could be missing.
_WITHOUT_CHECKSUM = ("npy", "openqcd")


class Measurement(TypedDict):
    """The observables of a configuration, under the keys of `latsum measure --json`."""

    file: str
    format: str
    dims: list[int]
    checksum: str
    plaquette: float
    plaquette_spatial: float
    plaquette_temporal: float
    link_trace: float
    polyakov_loop: complex
    topological_charge: float
    energy_density: float


class _Source(NamedTuple):
    path: str
    verify: bool
    field: int | None
    dims: Sequence[int] | None
    is_double: bool | None


def read(
    path: str | os.PathLike[str],
    *,
    verify: bool = True,
    field: int | None = None,
    dims: Sequence[int] | None = None,
    precision: Literal[32, 64] | None = None,
) -> NDArray[Any]:
    """Reads a NERSC, ILDG, SciDAC, MILC, openQCD or .npy file, in the file's own precision.

    A gauge configuration has the shape `(T, Z, Y, X, 4, 3, 3)`, with the links along x first. Other
    fields have one axis for the numbers of a site, or none if there is only one.

    A wrong checksum or header raises `LatsumError`, unless `verify` is false; a missing checksum
    gives a warning. `field` chooses among those in a LIME file, from 0. `dims`, with x first, and
    `precision` describe a LIME file that does not describe itself.
    """
    source = _Source(os.fsdecode(path), bool(verify), field, dims, _is_double(precision))
    contents = _native.read(source)
    if contents["checksum"] == "absent" and contents["format"] not in _WITHOUT_CHECKSUM:
        warnings.warn(f"{source.path} has no checksum, so its data is unverified", stacklevel=2)
    entries = contents["entries"]
    site = (4, 3, 3) if contents["is_gauge"] else () if entries == 1 else (entries,)
    code = "fdFD"[contents["is_double"] + 2 * contents["is_complex"]]
    return np.frombuffer(contents["reals"], code).reshape((*reversed(contents["dims"]), *site))


def measure(
    path: str | os.PathLike[str],
    *,
    gpu: int | None = None,
    verify: bool = True,
    field: int | None = None,
    dims: Sequence[int] | None = None,
    precision: Literal[32, 64] | None = None,
) -> Measurement:
    """Measures a gauge configuration, with the bits of `latsum measure`.

    It runs on the CPU, or on the GPU with the ordinal `gpu`. The rest is as for `read`.
    """
    if gpu is not None and (isinstance(gpu, bool) or gpu < 0):
        raise ValueError(f"gpu is the ordinal of a GPU, from 0, or else None, but not {gpu}")
    source = _Source(os.fsdecode(path), bool(verify), field, dims, _is_double(precision))
    values = {"file": source.path, **_native.measure(source, gpu)}
    return cast(Measurement, {**values, "polyakov_loop": complex(*values["polyakov_loop"])})


def _is_double(precision: int | None) -> bool | None:
    if precision not in (None, 32, 64):
        raise ValueError(f"precision is 32 or 64, not {precision!r}")
    return None if precision is None else precision == 64
