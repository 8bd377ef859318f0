//! `latsum sum`.

use std::process::Command;

use serde_json::{Value, json};

use crate::writers::{Saved, encode, lime, npy, save};
use crate::{after, assert_fails, latsum, output, parsed};

pub(crate) fn sum(file: &Saved, flags: &[&str]) -> Command {
    let mut command = latsum(&["sum"]);
    command.arg(&file.path).args(flags);
    command
}

fn array(dtype: &str, shape: &[usize], reals: &[f64]) -> Saved {
    save(&npy(dtype, false, shape, &encode(reals, 8, false)))
}

pub(crate) fn small() -> Saved {
    array("<f8", &[2, 2], &[1e16, 1.0, -1e16, 1.0])
}

#[test]
fn json_is_one_line_with_the_documented_keys() {
    let reals = [0.1, 1.0, 0.2, 2.0, 0.5, 3.0, 0.25, 4.0, 0.0, 0.0, 0.0, 0.0];
    let file = array("<c16", &[1, 3, 2], &reals);
    assert_eq!(
        output(&mut sum(&file, &["--json", "--backend", "cpu", "--site-axes", "1"])),
        "{\"dims\":[3,1],\"backend\":\"cpu\",\"norm2\":30.3625,\"sum\":[0.6,4.0,0.45,6.0]}\n"
    );
}

#[test]
fn slices_are_taken_along_a_named_or_numbered_axis() {
    // Its sites are complex pairs on a 3x2 lattice.
    let file = array("<c16", &[2, 3, 2], &(0..24).map(f64::from).collect::<Vec<_>>());
    let along_x = (
        json!([[12.0, 14.0, 16.0, 18.0], [20.0, 22.0, 24.0, 26.0], [28.0, 30.0, 32.0, 34.0]]),
        json!([748.0, 1356.0, 2220.0]),
    );
    let along_y =
        (json!([[12.0, 15.0, 18.0, 21.0], [48.0, 51.0, 54.0, 57.0]]), json!([506.0, 3818.0]));
    for (axis, backend, (sums, norms)) in
        [("x", "cpu", &along_x), ("0", "cuda", &along_x), ("Y", "cpu", &along_y)]
    {
        let object = parsed(&mut sum(
            &file,
            &["--json", "--site-axes", "1", "--slices", axis, "--backend", backend],
        ));
        assert_eq!((&object["slice_sum"], &object["slice_norm2"]), (sums, norms));
    }
}

#[test]
fn non_finite_values_are_strings() {
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    let file = array("<f8", &[1, 4], &[inf, -inf, nan, -0.0]);
    let object = parsed(&mut sum(&file, &["--json", "--site-axes", "1"]));
    assert_eq!(object["sum"], json!(["Infinity", "-Infinity", "NaN", 0.0]));
    assert_eq!(object["norm2"], "NaN");
}

#[test]
fn flags_choose_where_the_same_sum_is_made() {
    for (flags, backend) in [
        (&[][..], "cuda"),
        (&["--backend", "cuda", "--lanes", "2"], "cuda"),
        (&["--backend", "cpu", "--threads", "3", "--lanes", "64"], "cpu"),
    ] {
        let object = parsed(sum(&small(), flags).arg("--json"));
        assert_eq!(
            object,
            json!({"dims": [2, 2], "backend": backend, "norm2": 2e32, "sum": [2.0]})
        );
    }
}

#[test]
fn text_shows_the_same_numbers() {
    let text = output(&mut sum(&small(), &["--backend", "cpu", "--slices", "x"]));
    let lines: Vec<Vec<_>> = text.lines().map(|line| line.split_whitespace().collect()).collect();
    for line in [
        &["lattice", "2x2"][..],
        &["norm2", "2e32"],
        &["0", "2.0"],
        &["0", "2e32"],
        &["1", "0", "2.0"],
    ] {
        assert!(lines.contains(&line.to_vec()), "{text}");
    }
}

#[test]
fn with_no_file_it_shows_the_built_in_field() {
    let text = output(&mut latsum(&["sum", "--backend", "cpu"]));
    assert!(
        text.contains("c05719f809912953") && text.contains("GB/s") && text.contains("off by"),
        "{text}"
    );
}

#[test]
fn bad_input_fails_with_the_cause() {
    assert_fails(&mut latsum(&["sum", "missing.npy"]), "missing.npy: No such file");
    assert_fails(&mut sum(&small(), &["--lanes", "3"]), "power of two from 1 to 64, not 3");
    assert_fails(&mut sum(&small(), &["--threads", "0"]), "0 is not in 1..=1024");
    assert_fails(&mut sum(&small(), &["--site-axes", "2"]), "2 site axes do not fit");
    assert_fails(&mut sum(&small(), &["--slices", "t"]), "no direction 3 on a 2x2 lattice");
    let no_rows = if cfg!(debug_assertions) { "--release" } else { "\"nothing\"" };
    let five_dimensions = array("<f8", &[1, 1, 1, 1, 2], &[1.0, 2.0]);
    assert_fails(&mut sum(&five_dimensions, &["--slices", "t"]), "2x1x1x1x1 lattice have no names");
    assert_fails(&mut sum(&small(), &["--slices", "w"]), "an axis is x, y, z, t, or a number");
    assert_fails(&mut latsum(&["bench", "--json", "--backend", "cpu", "nothing"]), no_rows);
    assert_fails(&mut sum(&array("<f8", &[3], &[1.0]), &[]), "cut short");
    assert_fails(&mut latsum(&["bench", "--cub", "missing.so", "--simd", "mmx"]), "mmx");
}

#[test]
fn a_configuration_without_a_checksum_draws_a_warning() {
    let header = "BEGIN_HEADER\nDATATYPE = 4D_SU3_GAUGE\nFLOATING_POINT = IEEE32BIG\n\
                  DIMENSION_1 = 1\nDIMENSION_2 = 1\nDIMENSION_3 = 1\nDIMENSION_4 = 1\nEND_HEADER\n";
    let file = save(&[header.as_bytes(), &encode(&[0.5; 48], 4, true)].concat());
    let output = sum(&file, &["--json"]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("has no checksum"));
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["norm2"], 12.0);
}

#[test]
fn one_parity_of_grids_is_sliced_along_x_only_if_it_is_named() {
    let grid = "<f><dimension><elem>4</elem><elem>2</elem></dimension></f>";
    let record = "<r><precision>D</precision><typesize>8</typesize><datacount>1</datacount></r>";
    let file = save(&lime(&[
        ("grid-format", grid.into()),
        ("scidac-private-record-xml", record.into()),
        ("ildg-binary-data", encode(&[1.0, 2.0, 4.0, 8.0], 8, true)),
    ]));
    let sliced = |flags: &[&str]| {
        let output = sum(&file, flags).args(["--json", "--backend", "cpu"]).output().unwrap();
        let object: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(object["dims"], json!([4, 2]));
        object["slice_sum"].clone()
    };
    assert_eq!(sliced(&["--slices", "y"]), json!([[3.0], [12.0]]));
    assert_eq!(sliced(&["--slices", "x", "--parity", "odd"]), json!([[4.0], [1.0], [8.0], [2.0]]));
    assert_fails(&mut sum(&file, &["--slices", "x"]), "slices along x need --parity");
}

#[test]
fn results_that_do_not_fit_the_address_space_are_an_error() {
    let file = save(&npy("<f4", false, &[500_000], &[0; 2_000_000]));
    let command = sum(&file, &["--json", "--slices", "0", "--backend", "cpu", "--threads", "2"]);
    let fits = (56..400).step_by(8).any(|mebibytes| {
        let output = after(&format!("ulimit -v {}", mebibytes << 10), &command).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(0 | 1)), "in {mebibytes} MiB: {message}");
        if let Some((before, after)) =
            message.split_once(" bytes do not fit in host memory, of which ")
        {
            let [asked, available] = [before.rsplit(' ').next(), after.split(' ').next()]
                .map(|number| number.unwrap().parse::<usize>().unwrap());
            assert!(available < asked, "{message}");
        }
        assert!(mebibytes > 56 || !output.status.success(), "the first limit is to be too low");
        output.status.success()
    });
    assert!(fits);
}
