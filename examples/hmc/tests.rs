use std::path::Path;
use std::{fs, io};

use clap::Parser;
use latsum::io::{Reader, write_nersc};
use latsum::{Backend, Cpu, Cuda, Links, Seed, Simd, qcd};
use tempfile::TempDir;

use crate::chain::Trajectory;
use crate::dynamics::State;
use crate::{Options, checkpoint, log};

fn options(flags: &str, paths: &[(&str, &Path)]) -> Options {
    let paths = paths.iter().flat_map(|(flag, path)| [*flag, path.to_str().unwrap()]);
    Options::parse_from(["hmc"].into_iter().chain(flags.split_whitespace()).chain(paths))
}

fn run(backend: &impl Backend, flags: &str, paths: &[(&str, &Path)]) -> Vec<Trajectory> {
    crate::run(&options(flags, paths), backend, &mut io::sink()).unwrap()
}

/// Runs 20 trajectories on the CPU, and then again with a stop after `first` has done 9.
fn check_resumed(size: &str, first: &impl Backend, second: &impl Backend) {
    let flags = format!("--size {size} --beta 5.9 --steps 4 --seed 7 --warmup 12 --trajectories");
    let [whole, parts] = [(); 2].map(|()| TempDir::new().unwrap());
    let name = |trajectory| format!("{size}_beta5.9_seed7.{trajectory:06}");
    let expected = run(&Cpu::new(), &format!("{flags} 20"), &[("--save", whole.path())]);

    let (save, stop) = (("--save", parts.path()), parts.path().join(name(9)));
    let mut log = run(first, &format!("{flags} 9"), &[save]);
    log.extend(run(second, "--trajectories 11", &[save, ("--resume", &stop)]));
    assert_eq!(log, expected);
    let [a, b] = [whole, parts].map(|folder| fs::read(folder.path().join(name(20))).unwrap());
    assert!(a == b, "the last files differ");
}

#[test]
fn a_chain_that_is_resumed_in_another_tier_keeps_its_bits() {
    let cpu = |simd: Option<Simd>| Cpu::new().with_simd(simd.unwrap()).unwrap();
    let (first, second) = (cpu(Simd::available().next()), cpu(Simd::available().last()));
    check_resumed("4x2x4x6", &first.with_threads(3).unwrap(), &second);
}

#[test]
#[ignore = "needs a GPU"]
fn a_chain_has_the_same_bits_on_a_gpu() {
    let (cpu, gpu) = (Cpu::new(), Cuda::new(0).unwrap());
    check_resumed("8x8x8x8", &gpu, &gpu);
    check_resumed("8x8x8x8", &gpu, &cpu);
    check_resumed("8x8x8x8", &cpu, &gpu);
}

#[test]
fn the_chain_is_in_equilibrium() {
    let log = run(&Cpu::new(), "--size 4 --beta 5.7 --steps 4 --trajectories 600", &[]);
    let [acceptance, weight, plaquette] = [0, 1, 2].map(|row| log::averages(&log)[row].1);
    assert!((0.5..0.9).contains(&acceptance.mean), "{acceptance:?}");
    assert!((weight.mean - 1.0).abs() < 3.0 * weight.error && weight.error < 0.05, "{weight:?}");
    // A wrong β or a wrong width of the momenta would move this by far more.
    assert!((plaquette.mean - 0.56).abs() < 0.01, "{plaquette:?}");
    let violations: Vec<_> = log.iter().filter_map(|line| line.reversibility_violation).collect();
    assert!(violations.len() == 60 && violations.iter().all(|size| (1e-17..1e-13).contains(size)));
}

#[test]
fn the_energy_error_falls_as_the_square_of_the_step() {
    let mut chain = checkpoint::start(&options("--size 4", &[]), &Cpu::new()).unwrap();
    (0..30).for_each(|_| _ = chain.advance().unwrap());
    let rms = [16, 32, 64].map(|steps| {
        let squares = (0..8).map(|seed| {
            let mut state = State::new(&chain.u, 6.0, Seed::new(seed)).unwrap();
            let old = state.energy().unwrap();
            state.evolve(steps).unwrap();
            qcd::delta_h(&old, &state.energy().unwrap()).powi(2)
        });
        (squares.sum::<f64>() / 8.0).sqrt()
    });
    assert!(rms.array_windows().all(|[a, b]| (a / b - 4.0).abs() < 0.1), "{rms:?}");
}

#[test]
fn the_flow_leaves_the_chain_alone() {
    let flags = "--size 4 --warmup 0 --trajectories 4";
    let mut flowed = run(&Cpu::new(), &format!("{flags} --flow 0.5 --flow-every 2"), &[]);
    assert_eq!(log::averages(&flowed)[3].0, "flowed charge");
    let charges: Vec<_> = flowed
        .iter_mut()
        .map(|line| line.flowed_charge.take().map(|charge| charge.abs() < 0.1))
        .collect();
    assert_eq!(charges, [None, Some(true), None, Some(true)]);
    assert_eq!(flowed, run(&Cpu::new(), flags, &[]));
}

#[test]
fn bad_parameters_are_errors() {
    let folder = TempDir::new().unwrap();
    let save = [("--save", folder.path())];
    (0..2).for_each(|_| _ = run(&Cpu::new(), "--size 2 --trajectories 1", &save));
    let saved = folder.path().join("2x2x2x2_beta6.0_seed1.000001");
    let other = folder.path().join("other");
    let u = Reader::open(&saved).unwrap().read_links::<Links<f64>, _>(&Cpu::new()).unwrap().0;
    write_nersc(&other, &u, &[]).unwrap();
    for (options, cause) in [
        (
            options("--size 2 --trajectories 1 --steps 3", &save),
            "another chain, with HMC_STEPS = 10",
        ),
        (options("--size 2 --trajectories 1 --warmup 9", &save), "with HMC_WARMUP = 30"),
        (
            options("--trajectories 1 --warmup 30", &[save[0], ("--resume", &other)]),
            "with other links",
        ),
        (options("--beta nan", &[]), "β is NaN"),
        (options("--size 4x4x1x4", &[]), "4x4x1x4 has an extent below 2"),
        (options("--size 2 --beta 1e9", &[]), "10 steps are too few"),
        (options("--size 4", &[("--resume", &saved)]), "the file's lattice is 2x2x2x2"),
    ] {
        let error = crate::run(&options, &Cpu::new(), &mut io::sink()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
