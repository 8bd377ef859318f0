//! Every operation of [`Number`] gives the bits of a plain `f64`, on every back end.

#![allow(unsafe_code, reason = "the emulator is a foreign library")]

use latsum_lattice::random::philox;

use super::{Context, SiteFunction};
use crate::backend::SiteCall;
use crate::{Backend, Cpu, Cuda, ExactSum, Field, Geometry, Lattice, Number, Simd};

const RESULTS: usize = 13;

#[inline(always)]
fn every_operation<N: Number>(x: N, y: N) -> [N; RESULTS] {
    let mut assigned = x;
    assigned += y;
    assigned *= 0.1;
    [
        x.exp(),
        x.ln(),
        x.sin(),
        x.cos(),
        x.sqrt(),
        (-x).round_ties_even(),
        x.mul_add(y, -y),
        x * y - y,
        1.0 / x.abs() - y / 3.0,
        assigned,
        N::select(x.less_than(y), x, y),
        N::select(!x.less_than(y) & !x.equals(y), x, y),
        N::select(x.equals(y) | y.less_than(N::constant(0.0)), x, -x),
    ]
}

/// Also sums two terms of its own, and swaps them in a loop.
struct EveryOperation;

impl SiteFunction for EveryOperation {
    const SUMS: usize = 2;

    #[inline(always)]
    fn apply<N: Number>(site: &mut impl Context<N>) {
        let (x, y) = (site.load::<f64>(0, site.index(0)), site.load::<f64>(0, site.index(1)));
        for (k, result) in every_operation(x, y).into_iter().enumerate() {
            site.store::<f64>(0, site.index(k), result);
        }
        let terms = [y, N::constant(1.0)];
        let [a, b] = site.fold(site.index(0)..site.argument(0), terms, |_, _, [a, b]| [b, a]);
        site.contribute(0, a);
        site.contribute(1, b);
    }
}

fn arguments() -> Vec<[f64; 2]> {
    let edges = [0.0, 5e-324, 0.5, 1.0, 2.5, 709.9, 745.0, 1e22, f64::MAX, f64::INFINITY, f64::NAN];
    let random = (0..3001).map(|k| philox(1, [k, 0])).flat_map(|[a, b]| {
        let [near, far] = [a, b].map(|word| word as i64 as f64 / i64::MAX as f64);
        [[near * 8.0, far], [near * 3e6, far * 3e6], [f64::from_bits(a), far]]
    });
    edges.into_iter().flat_map(|x| [[x, 1.0], [-x, -0.0]]).chain(random).collect()
}

fn compare_with_scalar(backend: &impl Backend) {
    let arguments = arguments();
    let geometry = Geometry::new([arguments.len()]).unwrap();
    let input = Field::from_sites(backend, &geometry, &arguments).unwrap();
    let mut output = Field::<[f64; RESULTS], _>::zeros(backend, &geometry).unwrap();
    let (inputs, outputs) = (vec![input.input()], vec![output.output()]);
    let call = SiteCall { layout: input.layout(), inputs, outputs, arguments: &[3] };
    let mut sums = Vec::<ExactSum>::new();
    backend.for_each_site::<EveryOperation>(call, &mut sums).unwrap();

    assert_eq!(sums, [(arguments.len() as f64).into(), input.exact_sum().unwrap().remove(1)]);
    let bits = |results: [f64; RESULTS]| results.map(|x| (!x.is_nan()).then_some(x.to_bits()));
    for (found, [x, y]) in output.to_sites().unwrap().into_iter().zip(arguments) {
        assert_eq!(bits(found), bits(every_operation(x, y)), "at {x:e}, {y:e} on {backend:?}");
    }
}

#[test]
fn on_every_simd_tier() {
    Simd::available().for_each(|simd| compare_with_scalar(&Cpu::new().with_simd(simd).unwrap()));
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu() {
    compare_with_scalar(&Cuda::new(0).unwrap());
}

#[cfg(target_os = "linux")]
#[path = "../../tests/emulator"]
mod emulated {
    #[path = "mod.rs"]
    mod emulator;
    mod in_process;

    #[test]
    fn at_both_warp_sizes() {
        in_process::load(&emulator::FOLDER);
        (0..2).for_each(|ordinal| super::compare_with_scalar(&crate::Cuda::new(ordinal).unwrap()));
    }
}
