"""Extrema with their places, and means with their errors."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._libraries import Array
from ._lists import as_doubles


class Extremum(NamedTuple):
    """A value, and the index of the first site in C's order that has it. NaN beats any number."""

    value: float
    coordinates: tuple[int, ...]


class Average(NamedTuple):
    """The mean of a Monte Carlo series. The time is in samples, and is 1/2 if they are independent."""

    mean: float
    error: float
    autocorrelation_time: float
    autocorrelation_time_error: float


def minimum(a: Array) -> Extremum:
    """The least number of a real array.

    >>> minimum([[3.0, 1.0], [1.0, 2.0]])
    Extremum(value=1.0, coordinates=(0, 1))
    """
    return _extremum("minimum", a, 0)


def maximum(a: Array) -> Extremum:
    """The greatest number of a real array."""
    return _extremum("maximum", a, 0)


def max_site_norm2(a: Array, *, site_axes: int = 0) -> Extremum:
    """The greatest squared norm of a site."""
    return _extremum("max_site_norm2", a, site_axes)


def _extremum(name: str, a: Array, site_axes: int) -> Extremum:
    value, place = _native.extremum(name, a, site_axes)
    return Extremum(value, tuple(place))


def average(series: ArrayLike, *replicas: ArrayLike) -> Average:
    """The mean of real samples in the order of their chain, with its error by the Gamma method.

    Any further arguments are independent chains of the same ensemble. The errors are too small unless
    the series is some tens of autocorrelation times long.

    >>> average([1.0, 3.0])[:2]
    (2.0, 1.0)
    """
    return Average(*_native.average([_chain(each, 1) for each in (series, *replicas)]))


def average_of_function(
    function: Callable[[NDArray[np.float64]], float], series: ArrayLike, *replicas: ArrayLike
) -> Average:
    """A smooth function of the means of several observables, with its error. A series has a row for each sample.

    >>> average_of_function(lambda means: means[1] / means[0], [[1.0, 2.0], [3.0, 6.0]]).mean
    2.0
    """
    chains = [_chain(each, 2) for each in (series, *replicas)]
    return Average(*_native.average_of_function(lambda means: function(np.array(means)), chains))


def _chain(given: ArrayLike, axes: int) -> Any:
    samples = as_doubles(given)
    if samples.dtype != np.float64:
        raise TypeError("a series is real, and not complex")
    if samples.ndim != axes:
        count = "one axis" if axes == 1 else "two axes"
        raise ValueError(f"a series has {count}, and not the shape {samples.shape}")
    return samples.tolist()
