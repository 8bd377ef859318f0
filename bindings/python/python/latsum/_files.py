"""Files of lattice fields."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypedDict, cast

from numpy.typing import NDArray

from . import _native
from ._libraries import Array


class Header(TypedDict):
    """What a file says of itself. `shape` and `dtype` are those that `read` gives, and `dims` has x first."""

    format: str
    dims: list[int]
    shape: tuple[int, ...]
    dtype: str
    entries: dict[str, str]


class Source(NamedTuple):
    path: str
    verify: bool
    field: int | None
    dims: Sequence[int] | None
    has_doubles: bool | None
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
    """Reads a NERSC, ILDG, SciDAC, MILC, openQCD, HiRep or .npy file, in the file's own precision.

    A gauge configuration has the shape `(T, Z, Y, X, 4, N, N)`, with the links along x first. Other
    fields have one axis for the numbers of a site, or none if there is only one. A fifth dimension
    comes after X, and a field of one parity has half of X.

    A .npy file comes back as it was saved, unless `axes` names its leading axes as for `measure`.

    A wrong checksum or header raises `LatsumError`, unless `verify` is false. What the command
    warns of is a warning here too. `field` chooses among those in a LIME file, from 0. `dims`, with
    x first, and `precision` describe a LIME file that does not describe itself rightly.
    """
    source = Source(os.fsdecode(path), bool(verify), field, dims, is_double(precision), axes)
    array, doubts = _native.read(source)
    warn_of(*doubts)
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
    tmLQCD, Grid and latsum note in a LIME file. The keys are in capitals.
    """
    found = _native.header(
        Source(os.fsdecode(path), False, field, dims, is_double(precision), axes)
    )
    entries: dict[str, str] = {}
    for key, value in found["entries"]:
        entries.setdefault(key.upper(), value)
    return cast(Header, {**found, "shape": tuple(found["shape"]), "entries": entries})


def write(
    path: str | os.PathLike[str],
    array: Array,
    *,
    format: Literal["nersc", "ildg", "scidac", "npy"],
    axes: str | None = None,
    entries: Mapping[str, object] | None = None,
    logical_name: str = "",
) -> None:
    """Writes an array in its own precision. An old file is replaced whole, or not at all.

    `axes` names the array's leading axes as for `measure`, and the file gets latsum's own order. Only a
    .npy file can do without it, and then has the array as it is. NERSC and ILDG files hold links of SU(2) to SU(6).

    `entries` are further lines for the header, for which a .npy file has no place. `logical_name` is that of an
    ILDG file in a catalogue.
    """
    if format not in ("nersc", "ildg", "scidac", "npy"):
        raise ValueError(f"the format is 'nersc', 'ildg', 'scidac' or 'npy', not {format!r}")
    if entries and format == "npy":
        raise ValueError(f"a file of the format {format!r} has no place for entries")
    if logical_name and format != "ildg":
        raise ValueError(f"a file of the format {format!r} has no place for a logical name")
    lines = [(key, str(value)) for key, value in (entries or {}).items()]
    named = axes if format == "npy" else of_links(axes)
    _native.write(os.fsdecode(path), array, format, named, lines, logical_name)


def of_links(axes: str | None) -> str:
    if axes is None:
        raise ValueError(
            "name the axes of the links: those that `read` gives are axes='t,z,y,x,xyzt'"
        )
    return axes


def warn_of(*doubts: str | None) -> None:
    for doubt in filter(None, doubts):
        warnings.warn(doubt, stacklevel=3)


def is_double(precision: int | None) -> bool | None:
    if precision not in (None, 32, 64):
        raise ValueError(f"precision is 32 or 64, not {precision!r}")
    return None if precision is None else precision == 64
