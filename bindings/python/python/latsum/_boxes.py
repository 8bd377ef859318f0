"""The part of a lattice that one rank holds."""

from collections.abc import Sequence


def placed(
    shape: list[int], box: Sequence[slice] | None, site_axes: int
) -> tuple[list[int], list[tuple[int, int]] | None]:
    """The shape of a box, and for each axis of the lattice its whole length and the box's first index."""
    if min(shape, default=0) < 0:
        raise ValueError(f"the shape {tuple(shape)} has a negative length")
    if not box:
        return shape, None
    lattice = shape[: max(len(shape) - site_axes, 0)]
    slices = [*box, *[slice(None)] * (len(lattice) - len(box))]
    ranges = [range(length)[part] for length, part in zip(lattice, slices, strict=False)]
    if len(slices) > len(lattice) or any(getattr(each, "step", 0) != 1 for each in ranges):
        raise ValueError(f"{box} is no box of a lattice of shape {tuple(lattice)}")
    whole = [(length, each.start) for length, each in zip(lattice, ranges, strict=True)]
    return [*map(len, ranges), *shape[len(ranges) :]], whole
