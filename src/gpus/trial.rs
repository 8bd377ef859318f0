//! Sums that a GPU gets wrong if it flushes subnormals, fuses products, or mixes up the lanes of a wavefront.

use latsum_lattice::{Complex, Geometry, Real};
use num_complex::Complex64;

use crate::backend::Backend;
use crate::base::with_default_float_mode;
use crate::cpu::Cpu;
use crate::error::{Error, Result};
use crate::field::{Field, Lattice, LatticeMut, Shape};
use crate::gpu::Cuda;
use crate::logbook;

/// Enough for several blocks, and no whole number of wavefronts.
const SITES: usize = 4099;

const NAMES: [&str; 7] = [
    "a sum that cancels",
    "a sum of subnormals",
    "a sum at a tie",
    "a sum that overflows on its way",
    "a sum of f32",
    "a sum of f32 subnormals",
    "a sum of complex products",
];

pub(super) fn run(gpu: &Cuda) -> Result<()> {
    let _pause = logbook::pause();
    let (found, expected) = with_default_float_mode(|| (results(gpu), results(&Cpu::new())));
    let mut all = NAMES.into_iter().zip(found?.into_iter().zip(expected?));
    let Some((name, (found, expected))) = all.find(|(_, (a, b))| a.to_bits() != b.to_bits()) else {
        return Ok(());
    };
    let (ordinal, model) = (gpu.ordinal(), gpu.device_name());
    Err(Error::Gpu {
        action: "give the bits of the CPU",
        reason: format!(
            "GPU {ordinal} ({model}) gives {found:e} for {name}, where the CPU has {expected:e}"
        ),
    })
}

fn results(backend: &impl Backend) -> Result<Vec<f64>> {
    // Each site has an opposite, so only the one in the middle counts.
    let mirrored = |k: usize, middle: f64, size: &dyn Fn(usize) -> f64| match k.cmp(&(SITES / 2)) {
        std::cmp::Ordering::Less => size(k),
        std::cmp::Ordering::Equal => middle,
        std::cmp::Ordering::Greater => -size(SITES - 1 - k),
    };
    let scattered = |k: usize| (k as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let near_one = |k: usize| f64::from_bits(1.0_f64.to_bits() | scattered(k) >> 12);
    let mut sums = sums_of(backend, |k| {
        let tie = [1.0, f64::EPSILON / 2.0, 1e-300].get(k / 1000).filter(|_| k % 1000 == 0);
        [
            mirrored(k, 1e-200, &|k| f64::from_bits(scattered(k) >> 2)),
            f64::from_bits(scattered(k) >> 30),
            tie.copied().unwrap_or(0.0),
            mirrored(k, 0.1, &|_| f64::MAX),
        ]
    })?;
    sums.extend(sums_of(backend, |k| {
        [2, 10].map(|shift| f32::from_bits((scattered(k) >> 32 >> shift) as u32))
    })?);

    // The real parts of the products cancel, unless they are fused.
    let mut x = Field::from_fn(backend, Geometry::new([SITES])?, |k| {
        Complex::new(near_one(k[0]), near_one(k[0]))
    })?;
    x.scale(Complex64::new(0.1, 0.1))?;
    sums.push(x.sum_d()?.re);
    Ok(sums)
}

fn sums_of<T: Real, const N: usize>(
    backend: &impl Backend,
    site: impl Fn(usize) -> [T; N] + Sync,
) -> Result<Vec<f64>> {
    let shape = Shape::from(Geometry::new([SITES])?).with_site_len(N);
    Field::from_fn(backend, shape, |k| site(k[0]).to_vec())?.sum_d()
}
