//! `latsum sum`, and through it how the command finds a GPU.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::writers::{Saved, encode, npy, save};
use crate::{assert_fails, emulator, latsum, output, parsed};

fn sum(file: &Saved, flags: &[&str]) -> Command {
    let mut command = latsum(&["sum"]);
    command.arg(&file.path).args(flags);
    command
}

fn array(dtype: &str, shape: &[usize], reals: &[f64]) -> Saved {
    save(&npy(dtype, false, shape, &encode(reals, 8, false)))
}

fn small() -> Saved {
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
    let five_dimensions = array("<f8", &[1, 1, 1, 1, 2], &[1.0, 2.0]);
    assert_fails(&mut sum(&five_dimensions, &["--slices", "t"]), "2x1x1x1x1 lattice have no names");
    assert_fails(&mut sum(&small(), &["--slices", "w"]), "an axis is x, y, z, t, or a number");
    assert_fails(&mut latsum(&["bench", "--json", "--backend", "cpu", "nothing"]), "\"nothing\"");
    assert_fails(&mut sum(&array("<f8", &[3], &[1.0]), &[]), "cut short");
    assert_fails(&mut latsum(&["bench", "--cub", "missing.so", "--simd", "mmx"]), "mmx");
}

#[test]
fn only_auto_does_without_a_gpu() {
    let file = small();
    let no_devices = ("EMULATOR_DEVICES", "0");
    assert_eq!(parsed(sum(&file, &["--json"]).envs([no_devices]))["backend"], "cpu");
    assert_fails(sum(&file, &["--backend", "cuda"]).envs([no_devices]), "finds no device");
    assert_fails(latsum(&["bench", "--backend", "cuda"]).envs([no_devices]), "finds no device");
    assert!(output(latsum(&["info"]).envs([no_devices])).contains("finds no device"));
    assert!(output(&mut latsum(&["info"])).contains("Emulator with warps of 64, 2048 MiB"));
}

#[test]
fn an_old_nvrtc_is_named() {
    let file = small();
    let mut command = sum(&file, &["--backend", "cuda"]);
    assert_fails(command.env("EMULATOR_OLD_NVRTC", "1"), "NVRTC 10.0 is too old");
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

/// The loader stops at a file of the right name that is no library, whatever else is installed.
#[test]
fn a_missing_library_is_named() {
    let suffixes = ["", ".1", ".9", ".10", ".11", ".12", ".13"];
    for (missing, present) in [("libcuda", "libnvrtc.so"), ("libnvrtc", "libcuda.so")] {
        let folder = TempDir::new().unwrap();
        fs::copy(emulator::FOLDER.join(present), folder.path().join(present)).unwrap();
        for suffix in suffixes {
            fs::write(folder.path().join(format!("{missing}.so{suffix}")), "").unwrap();
        }
        let file = small();
        let mut command = sum(&file, &["--backend", "cuda"]);
        assert_fails(
            command.env("LD_LIBRARY_PATH", folder.path()),
            &format!("({missing}) was not found"),
        );
    }
}

#[test]
fn a_failing_kernel_is_an_error_and_no_hang() {
    assert_fails(sum(&small(), &[]).env("EMULATOR_FAULT", "1"), "CUDA_ERROR_ILLEGAL_ADDRESS");
}

#[test]
fn the_disk_cache_saves_compiling_and_its_faults_only_cost_time() {
    let (file, cache) = (small(), TempDir::new().unwrap());
    let run = || {
        let mut command = sum(&file, &["--json"]);
        command.env("LATSUM_CACHE_DIR", cache.path().join("kernels"));
        command
    };
    let no_compiler = ("EMULATOR_NO_COMPILER", "1");
    assert_fails(run().envs([no_compiler]), "the compiler is switched off");
    let expected = output(&mut run());
    assert_eq!(output(run().envs([no_compiler])), expected);

    let entries = fs::read_dir(cache.path().join("kernels")).unwrap();
    let entries: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    let first = fs::read(&entries[0]).unwrap();
    // The last puts a sound file under another kernel's name.
    for damaged in [&[][..], &first[..first.len() - 1], &first] {
        entries.iter().for_each(|entry| fs::write(entry, damaged).unwrap());
        assert_eq!(output(&mut run()), expected);
        assert_eq!(output(run().envs([no_compiler])), expected);
    }
    assert_eq!(output(run().env("LATSUM_CACHE_DIR", file.path.join("not a folder"))), expected);
}
