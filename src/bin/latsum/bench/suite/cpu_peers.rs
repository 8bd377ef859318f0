//! The CPU's read speed: a plain, unrolled sum at the full SIMD width.

use std::iter::Sum;
use std::ops::AddAssign;

use latsum::{Real, Simd};
use rayon::prelude::*;

/// Several pieces to a thread let the fast ones take more.
const PIECES_PER_THREAD: usize = 16;

pub(crate) trait Summable: Real + AddAssign + Sum {}
impl<T: Real + AddAssign + Sum> Summable for T {}

pub(super) fn on_all_threads<T: Summable>(simd: Simd, reals: &[T]) -> T {
    let piece = reals.len().div_ceil(rayon::current_num_threads() * PIECES_PER_THREAD);
    reals.par_chunks(piece.next_multiple_of(1024)).map(|piece| on_this_thread(simd, piece)).sum()
}

pub(super) fn on_this_thread<T: Summable>(simd: Simd, reals: &[T]) -> T {
    in_tier(
        simd,
        #[inline(always)]
        |tier| match tier {
            Simd::Avx512 => unrolled::<T, 64>(reals),
            Simd::Avx2 => unrolled::<T, 32>(reals),
            _ => unrolled::<T, 16>(reals),
        },
    )
}

/// The loop of `numpy.bincount`, without its pass for the largest index.
pub(super) fn bin_count(terms: &[f64], index: &[i32], bins: usize) -> Vec<f64> {
    let mut sums = vec![0.0; bins];
    terms.iter().zip(index).for_each(|(term, &bin)| sums[bin as usize] += term);
    sums
}

/// Has `work` compiled for the tier, which it is told as a constant. It must be `#[inline(always)]`.
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables, reason = "it has one tier"))]
pub(super) fn in_tier<R>(simd: Simd, work: impl FnOnce(Simd) -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the tier comes from a `Cpu`, which holds only one that the processor has.
    unsafe {
        #[target_feature(enable = "avx512f")]
        fn with_avx512<R>(work: impl FnOnce(Simd) -> R) -> R {
            work(Simd::Avx512)
        }
        #[target_feature(enable = "avx2")]
        fn with_avx2<R>(work: impl FnOnce(Simd) -> R) -> R {
            work(Simd::Avx2)
        }
        match simd {
            Simd::Avx512 => return with_avx512(work),
            Simd::Avx2 => return with_avx2(work),
            _ => {}
        }
    }
    work(Simd::Portable)
}

#[inline(always)]
fn unrolled<T: Summable, const CHAINS: usize>(reals: &[T]) -> T {
    let (chunks, rest) = reals.as_chunks::<CHAINS>();
    let mut sums = [T::default(); CHAINS];
    for chunk in chunks {
        for (sum, &real) in sums.iter_mut().zip(chunk) {
            *sum += real;
        }
    }
    // Without the barrier, the compiler fits the loop to the scalar sum that follows.
    std::hint::black_box(sums).iter().chain(rest).copied().sum()
}
