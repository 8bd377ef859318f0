"""Reading and measuring files."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import latsum
from arrays import DTYPES, noise
from reference import assert_same


def twisted_links() -> Any:
    """U_y = diag(i^x, i^-x, 1), and the others unit: the plaquette is 8/9."""
    links = np.zeros((2, 4, 4, 4, 4, 3, 3), complex) + np.eye(3)
    phases = np.array([1, 1j, -1, -1j])
    links[..., 1, 0, 0], links[..., 1, 1, 1] = phases, phases.conj()
    return links


def random_links() -> Any:
    unitary = np.linalg.qr(latsum.gaussian((2, 4, 3, 5, 4, 3, 3), 1, dtype=complex))[0]
    return unitary / np.linalg.det(unitary)[..., None, None] ** (1 / 3)


def write_nersc(path: Path, links: Any, *entries: str) -> None:
    dims = [f"DIMENSION_{d + 1} = {links.shape[3 - d]}" for d in range(4)]
    kind = ["DATATYPE = 4D_SU3_GAUGE_3x3", "FLOATING_POINT = IEEE64BIG"]
    header = "\n".join(["BEGIN_HEADER", *kind, *dims, *entries, "END_HEADER\n"])
    path.write_bytes(header.encode() + links.astype(">c16").tobytes())


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "shape", [(5, 3, 7), (0, 2), (2, 1, 3, 2, 4, 4, 3, 3), (4, 2, 1, 2, 5, 3, 3)]
)
def test_an_array_is_read_as_it_was_saved(tmp_path: Path, dtype: str, shape: Any) -> None:
    array = noise(dtype, 1, shape)
    np.save(tmp_path / "é.npy", array)
    read = latsum.read(tmp_path / "é.npy")
    assert (read.dtype, read.flags.writeable) == (array.dtype, True)
    assert np.array_equal(read, array)


def test_a_configuration_is_read_verified_and_measured(tmp_path: Path) -> None:
    path, links = tmp_path / "conf", twisted_links()
    write_nersc(path, links)
    with pytest.warns(UserWarning, match="no checksum"):
        assert np.array_equal(latsum.read(path), links)
    with pytest.warns(UserWarning, match="no checksum"):
        found = latsum.measure(path)
    assert found.keys() == latsum.Measurement.__required_keys__
    assert (found["dims"], found["checksum"]) == ([4, 4, 4, 2], "absent")
    assert (found["plaquette"], found["polyakov_loop"]) == (8 / 9, 1)

    write_nersc(path, links, "CHECKSUM = 1")
    for function in latsum.read, latsum.measure:
        with pytest.raises(latsum.LatsumError, match="checksum"):
            function(path)
    with pytest.warns(UserWarning, match="is not verified"):
        assert latsum.measure(path, verify=False)["checksum"] == "unchecked"


def test_links_in_an_array_need_their_axes(tmp_path: Path) -> None:
    path, links = tmp_path / "u.npy", twisted_links()
    np.save(path, np.roll(links, 1, 4).transpose(0, 3, 2, 1, 4, 5, 6))
    with pytest.raises(latsum.LatsumError, match=r"t,x,y,z,txyz.*axes="):
        latsum.measure(path)
    with pytest.raises(ValueError, match="x is named 0 times"):
        latsum.measure(path, axes="t,z,y")
    assert latsum.measure(path, axes="t,x,y,z,txyz")["plaquette"] == 8 / 9
    assert np.array_equal(latsum.read(path, axes="t,x,y,z,txyz"), links)


@pytest.mark.parametrize("format", ["nersc", "ildg", "npy"])
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_links_in_any_order_are_written_and_measured(
    tmp_path: Path, format: Any, dtype: str
) -> None:
    path, links = tmp_path / "conf", random_links().astype(dtype)
    for axes, array in [
        ("t,z,y,x,xyzt", links),
        ("t,x,y,z,txyz", np.roll(links, 1, 4).transpose(0, 3, 2, 1, 4, 5, 6)),
        ("xyzt,x,y,z,t", links.transpose(4, 3, 2, 1, 0, 5, 6).copy()),
    ]:
        latsum.write(path, array, format=format, axes=axes)
        assert_same(latsum.read(path), links)
        of_file = latsum.measure(path, axes="t,z,y,x,xyzt")
        assert latsum.measure(array, axes=axes) == of_file | {
            "file": "",
            "format": "array",
            "checksum": "absent",
        }


def test_a_header_has_what_was_written(tmp_path: Path) -> None:
    entries = {"sequence_number": 250, "NOTE": "β = 6"}
    latsum.write(
        tmp_path / "conf", twisted_links(), format="nersc", axes="t,z,y,x,xyzt", entries=entries
    )
    found = latsum.header(tmp_path / "conf")
    assert found.keys() == latsum.Header.__annotations__.keys()
    assert (found["dims"], found["shape"], found["dtype"]) == (
        [4, 4, 4, 2],
        (2, 4, 4, 4, 4, 3, 3),
        "complex128",
    )
    assert found["entries"].items() >= {
        ("SEQUENCE_NUMBER", "250"),
        ("NOTE", "β = 6"),
        ("PLAQUETTE", repr(8 / 9)),
    }


@pytest.mark.parametrize(
    ("changes", "kind", "cause"),
    [
        ({"format": "hdf5"}, ValueError, "not 'hdf5'"),
        ({"axes": None}, ValueError, "name the axes"),
        ({"axes": "t,z,y,x"}, ValueError, "an axis of directions"),
        ({"axes": "xyzt,t,z,y,x"}, ValueError, "2 directions"),
        ({"array": twisted_links().real}, TypeError, "complex, and not float64"),
        ({"array": np.ones(3, int), "format": "npy", "axes": None}, TypeError, "not int64"),
        ({"array": twisted_links()[..., :2]}, ValueError, "two axes of N"),
        ({"array": twisted_links() * np.nan}, latsum.LatsumError, "finite"),
        ({"entries": {"NOTE": "two\nlines"}}, ValueError, "line break"),
        ({"format": "npy", "entries": {"NOTE": 1}}, ValueError, "no place for entries"),
        ({"logical_name": "lfn://conf"}, ValueError, "no place for a logical name"),
    ],
)
def test_a_write_that_is_refused_keeps_the_old_file(
    tmp_path: Path, changes: Any, kind: type[Exception], cause: str
) -> None:
    (tmp_path / "conf").write_text("old")
    usual = {"array": twisted_links(), "format": "nersc", "axes": "t,z,y,x,xyzt"}
    with pytest.raises(kind, match=cause):
        latsum.write(tmp_path / "conf", **usual | changes)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(("factor", "doubt"), [(0, "not unitary"), (-1, "determinant is not 1")])
def test_links_outside_su3_draw_a_warning(tmp_path: Path, factor: int, doubt: str) -> None:
    links = twisted_links()
    links[1, ..., 3, :, :] *= factor
    np.save(tmp_path / "u.npy", links)
    with pytest.warns(UserWarning, match=rf"u\.npy has links .*{doubt}") as caught:
        latsum.measure(tmp_path / "u.npy", axes="t,z,y,x,xyzt")
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match=f"the array has links .*{doubt}"):
        latsum.measure(links, axes="t,z,y,x,xyzt")


def test_other_files_are_errors_that_name_them(tmp_path: Path) -> None:
    with pytest.raises(FileNotFoundError) as error:
        latsum.read(tmp_path / "missing")
    assert error.value.filename == str(tmp_path / "missing")
    with pytest.raises(FileNotFoundError):
        latsum.write(tmp_path / "missing" / "a.npy", np.ones(1), format="npy")
    with pytest.raises(ValueError, match="not True"):
        latsum.measure(tmp_path / "missing", gpu=True)
    half: Any = 16
    with pytest.raises(ValueError, match="32 or 64, not 16"):
        latsum.read(tmp_path / "missing", precision=half)
    np.save(tmp_path / "reals.npy", np.ones((1, 1, 1, 3)))
    with pytest.raises(latsum.LatsumError, match=r"reals\.npy.*gauge configuration"):
        latsum.measure(tmp_path / "reals.npy", axes="t,z,y,x")
    with pytest.raises(latsum.LatsumError, match="no usable GPU"):
        latsum.measure(tmp_path / "reals.npy", gpu=1000)


@pytest.mark.samples
@pytest.mark.filterwarnings("ignore:.*is not verified")
def test_files_of_other_codes_have_their_known_values() -> None:
    folder = Path(os.environ["LATSUM_SAMPLES"])
    samples = json.loads((folder / "manifest.json").read_text())["files"]
    configurations = [sample for sample in samples if sample["content"] == "gauge"]
    assert configurations
    for sample in configurations:
        path, dims = folder / sample["file"], sample["dims_xyzt"]
        hints: Any = {"dims": dims, "precision": sample["precision_bits"], "verify": False}
        known, links = sample["computed"], latsum.read(path, **hints)
        assert latsum.measure(path, **hints)["plaquette"] == pytest.approx(
            known["plaquette"], abs=1e-6
        )
        trace = latsum.sum(links, site_axes=2).trace().real / (12 * np.prod(dims))
        assert trace == pytest.approx(known["link_trace"], abs=1e-6)


@pytest.mark.samples
def test_the_files_of_grid_and_a_weak_checksum_are_read() -> None:
    folder = Path(os.environ["LATSUM_SAMPLES"])
    name = "scidac_grid_pack_5d_odd_f32.lime"
    known = json.loads((folder / "scidac_grid_values.json").read_text())[name]
    vector = latsum.read(folder / name, field=1)
    assert (vector.shape, latsum.norm2(vector)) == (
        (8, 4, 4, 2, 2, 12),
        pytest.approx(known["norm2"][1]),
    )
    for function in latsum.read, latsum.measure:
        with pytest.warns(UserWarning, match="legacy checksum"):
            function(folder / "milc_v5_le_legacysum_4x4x4x4.milc")
