"""Files of lattice fields."""

import os
import warnings
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from . import _native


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
    axes: str | None


def read(
    path: str | os.PathLike[str],
    *,
    axes: str | None = None,
    verify: bool = True,
    field: int | None = None,
    dims: Sequence[int] | None = None,
    precision: Literal[32, 64] | None = None,
) -> NDArray[Any]:
    """Reads a NERSC, ILDG, SciDAC, MILC, openQCD or .npy file, in the file's own precision.

    A gauge configuration has the shape `(T, Z, Y, X, 4, 3, 3)`, with the links along x first. Other
    fields have one axis for the numbers of a site, or none if there is only one. A fifth dimension
    comes after X, and a field of one parity has half of X.

    A .npy file comes back as it was saved, unless `axes` names its leading axes as for `measure`.

    A wrong checksum or header raises `LatsumError`, unless `verify` is false. What the command
    warns of is a warning here too. `field` chooses among those in a LIME file, from 0. `dims`, with
    x first, and `precision` describe a LIME file that does not describe itself rightly.
    """
    source = _Source(os.fsdecode(path), bool(verify), field, dims, _is_double(precision), axes)
    contents = _native.read(source)
    _warn_of(contents["warnings"])
    code = "fdFD"[contents["is_double"] + 2 * contents["is_complex"]]
    return np.frombuffer(contents["reals"], code).reshape(contents["shape"])


def measure(
    path: str | os.PathLike[str],
    *,
    axes: str | None = None,
    gpu: int | None = None,
    verify: bool = True,
    field: int | None = None,
    dims: Sequence[int] | None = None,
    precision: Literal[32, 64] | None = None,
) -> Measurement:
    """Measures a gauge configuration, with the bits of `latsum measure`.

    A .npy file needs `axes`, which names the leading axes in order, and spells that of the
    directions by their order: latsum's own links are "t,z,y,x,xyzt", pyQCD's "t,x,y,z,txyz", and
    qcd_ml's "xyzt,x,y,z,t".

    It runs on the CPU, or on the GPU with the ordinal `gpu`. The rest is as for `read`.
    """
    if gpu is not None and (isinstance(gpu, bool) or gpu < 0):
        raise ValueError(f"gpu is the ordinal of a GPU, from 0, or else None, but not {gpu}")
    source = _Source(os.fsdecode(path), bool(verify), field, dims, _is_double(precision), axes)
    values, doubts = _native.measure(source, gpu)
    _warn_of(doubts)
    polyakov_loop = complex(*values["polyakov_loop"])
    return cast(Measurement, {"file": source.path, **values, "polyakov_loop": polyakov_loop})


def _warn_of(doubts: list[str]) -> None:
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=3)


def _is_double(precision: int | None) -> bool | None:
    if precision not in (None, 32, 64):
        raise ValueError(f"precision is 32 or 64, not {precision!r}")
    return None if precision is None else precision == 64
