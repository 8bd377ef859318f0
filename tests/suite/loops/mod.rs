//! Loops over index ranges, against scalar references. Bodies are few and serve many inputs, as
//! each is compiled for three SIMD tiers, two warp sizes and two GPU compilers.

pub(crate) mod bins;
pub(crate) mod bodies;
pub(crate) mod buffers;
pub(crate) mod inner;
pub(crate) mod reducers;
pub(crate) mod scans;

use latsum::reduce::Reducer;
use latsum::{Backend, Buffer, Double, Element};

use crate::support::numbers::{Kind, numbers};
use crate::support::oracle::TrueSum;

/// Around the sizes of vectors, warps, blocks and tiles.
const LENGTHS: [usize; 15] = [0, 1, 2, 3, 7, 31, 32, 33, 64, 65, 512, 1025, 4096, 8192, 20_483];

/// A join that neither associates nor commutes, so that any other tree gives other bits.
struct Difference;

impl Reducer for Difference {
    type State = f64;
    type Output = f64;
    const IDENTITY: f64 = 0.0;

    #[inline(always)]
    fn join<N: Double>(left: N, right: N) -> N {
        left - right
    }
    #[inline(always)]
    fn finish<N: Double>(state: N) -> N {
        state
    }
}

pub(super) fn row<T: Element, B: Backend>(backend: &B, elements: &[T]) -> Buffer<T, 1, B> {
    Buffer::from_slice(backend, [elements.len()], elements).unwrap()
}

fn exact(terms: impl IntoIterator<Item = f64>) -> f64 {
    TrueSum::of(terms).rounded::<f64>()
}

/// Numbers near 1 with all their bits set, whose sums and products round at every step.
fn near_one(len: usize) -> Vec<f64> {
    (0..len).map(|k| (k as f64).sin() / 64.0 + 1.0).collect()
}

fn troubling(len: usize) -> impl Iterator<Item = Vec<f64>> {
    Kind::ALL
        .into_iter()
        .chain([Kind::Band(3), Kind::Band(40)])
        .map(move |kind| numbers(kind, len, len as u64))
}

/// The root of the tree, as `docs/numerics.md` defines it.
fn root<T: Copy>(terms: &[T], join: impl Fn(T, T) -> T + Copy) -> T {
    let (left, right) = terms.split_at(terms.len().next_power_of_two() / 2);
    if left.is_empty() { terms[0] } else { join(root(left, join), root(right, join)) }
}

fn reduced<T: Copy>(start: T, terms: &[T], join: impl Fn(T, T) -> T + Copy) -> T {
    if terms.is_empty() { start } else { join(start, root(terms, join)) }
}

/// Those of the lengths 0 to `terms.len()`, as defined there too.
fn prefixes<T: Copy>(start: T, terms: &[T], join: impl Fn(T, T) -> T + Copy) -> Vec<T> {
    let mut prefixes = vec![start];
    for len in 1..=terms.len() {
        let shorter = len & (len - 1);
        prefixes.push(join(prefixes[shorter], root(&terms[shorter..len], join)));
    }
    prefixes
}

/// `Debug` tells −0 from +0, and takes a NaN as equal to itself.
#[track_caller]
fn assert_same(found: impl std::fmt::Debug, expected: impl std::fmt::Debug) {
    assert_eq!(format!("{found:?}"), format!("{expected:?}"));
}
