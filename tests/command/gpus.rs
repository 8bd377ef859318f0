//! How the command finds a GPU and a compiler for it, and keeps the kernels.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tempfile::TempDir;

use crate::sum::{small, sum};
use crate::writers::Saved;
use crate::{after, assert_fails, emulator, latsum, output, parsed};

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

const WITH_AMD: (&str, &str) = ("EMULATOR_HIP_DEVICES", "2");

#[test]
fn hip_gives_the_same_sums_and_never_falls_back() {
    let file = small();
    let on = |backend| sum(&file, &["--json", "--backend", backend]);
    let mut found = parsed(on("hip").envs([WITH_AMD]));
    assert_eq!(std::mem::replace(&mut found["backend"], "cpu".into()), "hip");
    assert_eq!(found, parsed(&mut on("cpu")));
    assert_eq!(parsed(on("auto").envs([WITH_AMD, ("LATSUM_NVRTC", "none")]))["backend"], "hip");
    assert_fails(&mut on("hip"), "AMD's runtime finds no device");
    assert_fails(
        on("hip").envs([WITH_AMD, ("LATSUM_HIPRTC", "none")]),
        "LATSUM_HIPRTC is \"none\"",
    );
    assert_fails(on("hip").envs([WITH_AMD, ("EMULATOR_FAULT", "1")]), "hipErrorIllegalAddress");
    assert_fails(on("hip").envs([WITH_AMD, ("EMULATOR_MISROUND", "1")]), "where the CPU has");
    assert_fails(
        on("auto").envs([WITH_AMD, ("LATSUM_NVRTC", "none"), ("EMULATOR_MISROUND", "1")]),
        "where the CPU has",
    );
    assert_fails(latsum(&["bench", "--backend", "hip"]).envs([WITH_AMD]), "no rows for HIP");
    assert!(output(latsum(&["info"]).envs([WITH_AMD])).contains("hip GPU 1"));
}

#[test]
fn a_broken_runtime_of_amd_is_named() {
    let (file, folder) = (small(), TempDir::new().unwrap());
    let mut command = sum(&file, &["--backend", "hip"]);
    command.env("LD_LIBRARY_PATH", folder.path());
    for (library, cause) in
        [("libnvrtc.so", "not that of ROCm 6 or later"), ("libamdhip64.so", "does not load")]
    {
        fs::copy(emulator::FOLDER.join(library), folder.path().join("libamdhip64.so")).unwrap();
        fs::write(folder.path().join("libcuda.so"), "").unwrap();
        assert_fails(&mut command, cause);
    }
}

#[test]
fn check_names_a_gpu_that_rounds_wrongly() {
    let check = || {
        let mut command = latsum(&["check"]);
        command.env("EMULATOR_DEVICES", "1");
        command
    };
    let lines = output(check().arg("--json"));
    let rows: Vec<serde_json::Value> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let [tiers @ .., cuda, hip] = &rows[..] else { panic!("{lines}") };
    assert_eq!(tiers.len(), latsum::Simd::available().count());
    assert!(tiers.iter().chain([cuda]).all(|row| row["verdict"] == "right"), "{lines}");
    assert_eq!([&cuda["backend"], &hip["verdict"]], ["cuda 0", "skipped"]);

    for (backend, variable, verdict) in [
        ("cuda", "EMULATOR_MISROUND", "cuda 0  WRONG BITS: random numbers, "),
        ("cuda", "EMULATOR_OLD_NVRTC", "cuda 0  FAILED: no usable GPU"),
        ("hip", "EMULATOR_MISROUND", "hip  FAILED: no usable GPU: AMD's runtime finds no device"),
    ] {
        let bad = check().args(["--backend", backend]).env(variable, "1").output().unwrap();
        assert!(
            bad.status.code() == Some(1) && String::from_utf8_lossy(&bad.stdout).contains(verdict),
            "{bad:?}"
        );
    }
}

#[test]
fn an_old_nvrtc_is_named() {
    let file = small();
    let mut command = sum(&file, &["--backend", "cuda"]);
    assert_fails(command.env("EMULATOR_OLD_NVRTC", "1"), "NVRTC 10.0 is too old");
}

/// The loader stops at a file of the right name that is no library, whatever else is installed.
#[test]
fn a_missing_library_is_named() {
    let suffixes = ["", ".1", ".9", ".10", ".11", ".11.2", ".12", ".13"];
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

#[test]
fn the_umask_decides_who_can_read_the_cache() {
    for (umask, mode) in [("002", 0o664), ("077", 0o600)] {
        let (file, cache) = (small(), TempDir::new().unwrap());
        output(
            after(&format!("umask {umask}"), &sum(&file, &[]))
                .env("LATSUM_CACHE_DIR", cache.path()),
        );
        let entry = fs::read_dir(cache.path()).unwrap().next().unwrap().unwrap();
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o777, mode);
    }
}

/// A machine with a GPU of some architecture, a driver of some version, and some NVRTCs.
fn on_machine(file: &Saved, sm: &str, driver: &str, nvrtcs: &[&str]) -> Command {
    let folder = file.path.parent().unwrap();
    fs::copy(emulator::FOLDER.join("libcuda.so"), folder.join("libcuda.so")).unwrap();
    for version in ["", ".11.2", ".12", ".13"] {
        let library = fs::read(emulator::FOLDER.join("libnvrtc.so")).unwrap();
        let bytes = if nvrtcs.contains(&version) { &library[..] } else { &[] };
        fs::write(folder.join(format!("libnvrtc.so{version}")), bytes).unwrap();
    }
    let mut command = sum(file, &["--backend", "cuda"]);
    command.env("LD_LIBRARY_PATH", folder).envs([("EMULATOR_SM", sm), ("EMULATOR_DRIVER", driver)]);
    command
}

#[track_caller]
fn assert_compiles(command: &mut Command, request: &str) {
    let output = command.output().unwrap();
    let told = String::from_utf8_lossy(&output.stderr).replace("--gpu-architecture=", "");
    assert!(output.status.success() && told.starts_with(request), "{told}");
}

#[test]
fn nvrtc_and_its_target_suit_the_driver_and_the_gpu() {
    let file = small();
    for (sm, driver, nvrtcs, request) in [
        ("103", "13000", &[".12"][..], "NVRTC 12: sm_100\n"),
        ("103", "13000", &[".12", ".13"], "NVRTC 13: sm_103\n"),
        ("70", "13000", &[".12", ".13"], "NVRTC 12: sm_70\n"),
        ("90", "12020", &[".12", ".13"], "NVRTC 12: sm_90\n"),
        ("89", "12020", &[".11.2"], "NVRTC 11: sm_86\n"),
        ("90", "12020", &[".11.2"], "NVRTC 11: compute_87\nNVRTC 11: PTX"),
    ] {
        assert_compiles(&mut on_machine(&file, sm, driver, nvrtcs), request);
    }
    let mut named = on_machine(&file, "90", "13000", &[".12", ".13"]);
    assert_compiles(
        named.env("LATSUM_NVRTC", file.path.with_file_name("libnvrtc.so.12")),
        "NVRTC 12",
    );
    assert_fails(named.env("LATSUM_NVRTC", "no/such.so"), "LATSUM_NVRTC is \"no/such.so\"");
}

#[test]
fn without_a_suitable_nvrtc_the_right_wheel_is_named() {
    let file = small();
    for (sm, driver, nvrtcs, cause) in [
        ("70", "13000", &[".13"][..], "not for sm 70. Install the wheel nvidia-cuda-nvrtc-cu12,"),
        ("90", "12020", &[".13"], "supports CUDA 12.2. Install the wheel nvidia-cuda-nvrtc-cu12,"),
        ("80", "11040", &[".12"], "Install the wheel nvidia-cuda-nvrtc-cu11,"),
        ("90", "13000", &[], "was not found. Install the wheel nvidia-cuda-nvrtc,"),
    ] {
        let mut command = on_machine(&file, sm, driver, nvrtcs);
        assert_fails(&mut command, cause);
    }
}
