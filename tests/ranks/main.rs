//! Lattices across ranks: `cargo test --features mpi --test ranks`. It needs Open MPI. For MPICH, set `MPICC` to
//! its `mpicc` for a clean build, and `LATSUM_TEST_MPICH` to its `mpiexec`.
//!
//! Each test starts this program again under mpirun, where its body then runs on every rank.

#![cfg(target_os = "linux")]

mod bins;
mod bits;
mod costs;
#[path = "../emulator/mod.rs"]
mod emulator;
mod errors;
mod files;
mod halos;
#[path = "../emulator/in_process.rs"]
mod in_process;
mod logs;
#[path = "../files/writers.rs"]
#[expect(dead_code, reason = "only some formats are written here")]
mod writers;

use std::env;
use std::path::PathBuf;
use std::process::Command;

use latsum::{Backend, Cpu, Geometry, Ranks};

const FOLDER: &str = "LATSUM_TEST_FOLDER";

/// Runs the body of the calling test on each of some numbers of ranks.
fn on_ranks(counts: &[usize], body: fn() -> latsum::Result<()>) {
    if env::var_os(FOLDER).is_some() {
        return body().unwrap();
    }
    let mpirun =
        PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap()).join("tests/ranks/mpirun");
    for count in counts {
        let folder = tempfile::tempdir().unwrap();
        let output = Command::new(&mpirun)
            .args(["-n", &count.to_string()])
            .arg(env::current_exe().unwrap())
            .args([
                "--exact",
                std::thread::current().name().unwrap(),
                "--include-ignored",
                "--nocapture",
                "--test-threads",
                "1",
            ])
            .env(FOLDER, folder.path())
            // Open MPI's temporary folders can clash when jobs start together.
            .env("TMPDIR", folder.path())
            .output()
            .unwrap();
        let passed = String::from_utf8_lossy(&output.stdout).matches(" 1 passed;").count();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && passed == *count, "on {count} ranks: {log}");
    }
}

/// In a folder that all ranks share.
fn path(name: &str) -> PathBuf {
    PathBuf::from(env::var_os(FOLDER).unwrap()).join(name)
}

fn lattice(extents: &[usize]) -> Geometry {
    Geometry::new(extents).unwrap()
}

/// A back end for every grid of these ranks in some dimensions.
fn every_grid(ranks: &Ranks, dimensions: usize) -> Vec<Cpu> {
    let grids = lattice(&vec![ranks.size() + 1; dimensions]);
    let grids = (0..grids.volume()).map(|index| grids.coordinates(index).unwrap());
    let possible = grids.filter_map(|grid| ranks.clone().with_grid(grid).ok());
    possible.map(|ranks| Cpu::new().with_ranks(&ranks)).collect()
}

#[track_caller]
fn assert_error<T>(outcome: latsum::Result<T>, cause: &str) {
    let message = outcome.err().expect(cause).to_string();
    assert!(message.contains(cause), "{message}");
}
