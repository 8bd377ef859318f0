"""Files of lattice fields, and the observables of gauge links."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypedDict, cast

from numpy.typing import NDArray

from . import _native
from ._libraries import Array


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


class Header(TypedDict):
    """What a file says of itself. `shape` and `dtype` are those that `read` gives, and `dims` has x first."""

    format: str
    dims: list[int]
    shape: tuple[int, ...]
    dtype: str
    entries: dict[str, str]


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
    array, doubts = _native.read(source)
    _warn_of(doubts)
    return array


def header(
    path: str | os.PathLike[str],
    *,
    axes: str | None = None,
    field: int | None = None,
    dims: Sequence[int] | None = None,
    precision: Literal[32, 64] | None = None,
) -> Header:
    """Reads only the header of a file. The arguments are as for `read`.

    `entries` has the first value of each key of a NERSC header, such as "SEQUENCE_NUMBER", and what
    tmLQCD and Grid note of the chain in a LIME file. The keys are in capitals.
    """
    found = _native.header(
        _Source(os.fsdecode(path), False, field, dims, _is_double(precision), axes)
    )
    entries: dict[str, str] = {}
    for key, value in found["entries"]:
        entries.setdefault(key.upper(), value)
    return cast(Header, {**found, "shape": tuple(found["shape"]), "entries": entries})


def write(
    path: str | os.PathLike[str],
    array: Array,
    *,
    format: Literal["nersc", "ildg", "npy"],
    axes: str | None = None,
    entries: Mapping[str, object] | None = None,
    logical_name: str = "",
) -> None:
    """Writes an array in its own precision. An old file is replaced whole, or not at all.

    `axes` names the array's leading axes as for `measure`, and the file gets latsum's own order. NERSC
    and ILDG files hold SU(3) links, and need it. Without it, a .npy file has the array as it is.

    `entries` are further lines for a NERSC header. `logical_name` is that of an ILDG file in a catalogue.
    """
    if format not in ("nersc", "ildg", "npy"):
        raise ValueError(f"the format is 'nersc', 'ildg' or 'npy', not {format!r}")
    if entries and format != "nersc":
        raise ValueError(f"a file of the format {format!r} has no place for entries")
    if logical_name and format != "ildg":
        raise ValueError(f"a file of the format {format!r} has no place for a logical name")
    lines = [(key, str(value)) for key, value in (entries or {}).items()]
    named = axes if format == "npy" else _of_links(axes)
    _native.write(os.fsdecode(path), array, format, named, lines, logical_name)


def measure(
    path: str | os.PathLike[str] | Array,
    *,
    axes: str | None = None,
    gpu: int | None = None,
    verify: bool = True,
    field: int | None = None,
    dims: Sequence[int] | None = None,
    precision: Literal[32, 64] | None = None,
) -> Measurement:
    """Measures the gauge links in a file or in an array, with the bits of `latsum measure`.

    An array or a .npy file needs `axes`, which names the leading axes in order, and spells that of the
    directions by their order: latsum's own links are "t,z,y,x,xyzt", pyQCD's "t,x,y,z,txyz", and
    qcd_ml's "xyzt,x,y,z,t".

    It runs on the GPU with the ordinal `gpu`. Without that, it runs where an array is, and a file on
    the CPU. The rest is as for `read`. An array's "file" is empty, and its "format" is "array".
    """
    if gpu is not None and (isinstance(gpu, bool) or gpu < 0):
        raise ValueError(f"gpu is the ordinal of a GPU, from 0, or else None, but not {gpu}")
    if isinstance(path, str | bytes | os.PathLike):
        name = os.fsdecode(path)
        source = _Source(name, bool(verify), field, dims, _is_double(precision), axes)
        values, doubts = _native.measure_file(source, gpu)
    else:
        name, (values, doubts) = "", _native.measure_array(path, _of_links(axes), gpu)
    _warn_of(doubts)
    polyakov_loop = complex(*values["polyakov_loop"])
    return cast(Measurement, {"file": name, **values, "polyakov_loop": polyakov_loop})


def _of_links(axes: str | None) -> str:
    if axes is None:
        raise ValueError(
            "name the axes of the links: those that `read` gives are axes='t,z,y,x,xyzt'"
        )
    return axes


def _warn_of(doubts: list[str]) -> None:
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=3)


def _is_double(precision: int | None) -> bool | None:
    if precision not in (None, 32, 64):
        raise ValueError(f"precision is 32 or 64, not {precision!r}")
    return None if precision is None else precision == 64
