"""The observables and the flow of gauge links, for SU(2) to SU(6)."""

import os
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._files import Source, is_double, of_links, warn_of
from ._libraries import Array, empty, handed_over, shape_of
from ._statistics import Average, average

_USUAL_STEP = 0.02
_SU3_REFERENCE = 0.3


class FlowPoint(TypedDict):
    """The observables after one step of the flow. `t2_energy` is the time squared, times the energy density."""

    time: float
    plaquette: float
    t2_energy: float
    topological_charge: float


class _Unflowed(TypedDict):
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
    colours: int


class Measurement(_Unflowed, total=False):
    """The observables of a configuration, under the keys of `latsum measure --json`.

    Its own `topological_charge` is unflowed, and says nothing of the topology.
    """

    flow: list[FlowPoint]


class TimeSlices(NamedTuple):
    """For each time: its mean plaquette, the charge that lies in it, and its mean energy density."""

    plaquette: NDArray[np.float64]
    topological_charge: NDArray[np.float64]
    energy_density: NDArray[np.float64]


class FlowSummary(NamedTuple):
    """The scales in lattice units, each `None` if the flow is too short to reach it, and the charge at the flow's end."""

    t0: Average | None
    w0: Average | None
    flowed_charge: Average
    flowed_charge_squared: Average


def measure(
    path: str | os.PathLike[str] | Array,
    *,
    flow: float | None = None,
    flow_step: float = _USUAL_STEP,
    traceless: bool = False,
    axes: str | None = None,
    gpu: int | None = None,
    verify: bool = True,
    field: int | None = None,
    dims: Sequence[int] | None = None,
    precision: Literal[32, 64] | None = None,
) -> Measurement:
    """Measures the gauge links in a file or in an array, with the bits of `latsum measure`.

    With a `flow` time it also measures after each step of the Wilson flow. `traceless` takes the trace out of the
    field strength, as MILC and QUDA do.

    An array or a .npy file needs `axes`, which names the leading axes in order, and spells that of the
    directions by their order: latsum's own links are "t,z,y,x,xyzt", pyQCD's "t,x,y,z,txyz", and
    qcd_ml's "xyzt,x,y,z,t".

    It runs on the GPU with the ordinal `gpu`. Without that, it runs where an array is, and a file on
    the CPU. The rest is as for `read`. An array's "file" is empty, and its "format" is "array".
    """
    options = (None if flow is None else (flow, flow_step), bool(traceless))
    if isinstance(path, str | bytes | os.PathLike):
        name = os.fsdecode(path)
        source = Source(name, bool(verify), field, dims, is_double(precision), axes)
        values, format, checksum, doubts = _native.measure_file(source, _ordinal(gpu), *options)
        warn_of(*doubts)
    else:
        name, format, checksum = "", "array", "absent"
        values, doubt = _native.measure_array(_links(path, axes, gpu), *options)
        warn_of(doubt)
    values["polyakov_loop"] = complex(*values["polyakov_loop"])
    if points := values.pop("flow"):
        values["flow"] = [
            dict(zip(FlowPoint.__annotations__, point, strict=True)) for point in points
        ]
    return cast(Measurement, {"file": name, "format": format, "checksum": checksum, **values})


def measure_by_time(
    links: Array, *, axes: str, traceless: bool = False, gpu: int | None = None
) -> TimeSlices:
    """Measures each time slice of some links. The other arguments are as for `measure`."""
    slices, doubt = _native.measure_by_time(_links(links, axes, gpu), bool(traceless))
    warn_of(doubt)
    return TimeSlices(*np.array(slices).T.copy())


def wilson_loops(
    links: Array, distance: int, time: int, *, axes: str, gpu: int | None = None
) -> NDArray[np.float64]:
    """The mean of Re tr W / N for loops of 1 to `distance` in space, and 1 to `time`: r by t is at `[r - 1, t - 1]`."""
    if min(distance, time) < 0:
        raise ValueError(f"the sides of a loop cannot be negative, and are {distance} and {time}")
    loops, doubt = _native.wilson_loops(_links(links, axes, gpu), distance, time)
    warn_of(doubt)
    return np.array(loops).reshape(distance, time)


def wilson_flow(
    links: Array, time: float, *, axes: str, step: float = _USUAL_STEP, gpu: int | None = None
) -> Any:
    """The links after the Wilson flow, as a new array of complex128 with their shape, library and device."""
    flowed = _like(links)
    warn_of(_native.smooth(_links(links, axes, gpu), flowed, step, float(time), 0))
    return handed_over(links, flowed)


def stout_smear(
    links: Array, rho: float, steps: int = 1, *, axes: str, gpu: int | None = None
) -> Any:
    """The same after steps of stout smearing, with the weight `rho` in all planes."""
    if steps < 0:
        raise ValueError(f"the count of steps cannot be negative, and is {steps}")
    smeared = _like(links)
    warn_of(_native.smooth(_links(links, axes, gpu), smeared, rho, None, steps))
    return handed_over(links, smeared)


def flow_summary(
    chain: Sequence[Measurement], *replicas: Sequence[Measurement], reference: float | None = None
) -> FlowSummary:
    """t0, w0 and the flowed charge of an ensemble, from two or more results of `measure` with one `flow`, in the order of their chain.

    Any further arguments are independent chains. `reference` is the value of t^2 E that defines the scales. It is 0.3 for
    SU(3), and other groups have scales only if it is given.
    """
    chains = [list(each) for each in (chain, *replicas)]
    everything = [each for chain in chains for each in chain]
    kinds = {
        (
            each["colours"],
            tuple(each["dims"]),
            tuple(point["time"] for point in each.get("flow", ())),
        )
        for each in everything
    }
    if len(kinds) > 1 or not all(times for _, _, times in kinds):
        raise ValueError(
            "a summary needs measurements of one group and lattice, each with the same flow"
        )
    charges = [[each["flow"][-1]["topological_charge"] for each in chain] for chain in chains]
    moments = average(*charges), average(*([q * q for q in chain] for chain in charges))

    colours, _, times = kinds.pop()
    if reference is None and colours != 3:
        return FlowSummary(None, None, *moments)
    curves = [
        [[point["t2_energy"] for point in each["flow"]] for each in chain] for chain in chains
    ]
    t0, w0 = _native.flow_scales(times, curves, _SU3_REFERENCE if reference is None else reference)
    return FlowSummary(Average(*t0) if t0 else None, Average(*w0) if w0 else None, *moments)


def _links(array: Array, axes: str | None, gpu: int | None) -> tuple[Any, str, int | None]:
    return array, of_links(axes), _ordinal(gpu)


def _ordinal(gpu: int | None) -> int | None:
    if gpu is not None and (isinstance(gpu, bool) or gpu < 0):
        raise ValueError(f"gpu is the ordinal of a GPU, from 0, or else None, but not {gpu}")
    return gpu


def _like(links: Any) -> Any:
    return empty(links, shape_of(links), "complex128")
