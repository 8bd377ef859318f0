use clap::Parser;
use latsum::{Backend, Cpu, Cuda, Simd};
use serde_json::Value;

use crate::{Measurement, Options, measure};

const MODES: [&[&str]; 5] = [
    &[],
    &["--even-odd"],
    &["--mixed"],
    &["--even-odd", "--mixed"],
    &["--even-odd", "--mixed", "--deflate", "24"],
];

fn run(backend: &impl Backend, arguments: &[&[&str]]) -> anyhow::Result<Measurement> {
    measure(&Options::parse_from([&["pion"][..], &arguments.concat()].concat()), backend)
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found / expected - 1.0).abs() < 1e-9, "{found:e} is not {expected:e}");
    }
}

#[test]
fn every_mode_gives_the_same_correlator() {
    let [plain, others @ ..] =
        MODES.map(|mode| run(&Cpu::new(), &[mode, &["--mass", "1"]]).unwrap());
    others.iter().for_each(|other| assert_close(&other.pion_correlator, &plain.pion_correlator));
    assert!(others[0].cg_iterations[0] < plain.cg_iterations[0] * 2 / 3);
    assert!(others[3].cg_iterations[0] < others[2].cg_iterations[0]);
}

#[test]
fn the_history_has_the_same_bits_in_any_lanes_and_tier() {
    let mode = &["--even-odd", "--mixed", "--deflate", "3", "--mass", "10"][..];
    let expected = run(&Cpu::new(), &[mode]).unwrap();
    for (simd, lanes) in Simd::available().zip(["64", "1", "8"]) {
        let cpu = Cpu::new().with_simd(simd).unwrap().with_threads(3).unwrap();
        assert_eq!(run(&cpu, &[mode, &["--lanes", lanes]]).unwrap(), expected);
    }
}

#[test]
fn a_mass_that_is_no_number_is_an_error() {
    let error = run(&Cpu::new(), &[&["--mass", "nan"]]).unwrap_err();
    assert_eq!(error.to_string(), "CG does not converge: |r|² is NaN after 1 iterations");
}

#[test]
#[ignore = "needs the sample files in LATSUM_SAMPLES"]
fn the_correlator_is_that_of_grid() {
    let folder = std::env::var("LATSUM_SAMPLES").unwrap();
    let text = std::fs::read_to_string(format!("{folder}/nersc_grid_values.json")).unwrap();
    let grid: Value = serde_json::from_str(&text).unwrap();
    let list = |key| serde_json::from_value::<Vec<f64>>(grid[key].clone()).unwrap();
    for mode in MODES {
        let found =
            run(&Cpu::new(), &[mode, &[&format!("{folder}/nersc_grid_3x3.nersc")]]).unwrap();
        assert_close(&found.pion_correlator, &list("pion_correlator"));
        // These depend on the basis of the Dirac matrices.
        assert_close(&found.solution_norm2, &list("solution_norm2"));
        if mode.is_empty() {
            let iterations: Vec<_> = found.cg_iterations.iter().map(|&n| n as f64).collect();
            assert_eq!(iterations, list("cg_iterations"));
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_history_has_the_same_bits_on_a_gpu() {
    for mode in MODES {
        let on_gpu = run(&Cuda::new(0).unwrap(), &[mode]).unwrap();
        assert_eq!(on_gpu, run(&Cpu::new(), &[mode]).unwrap());
    }
}
