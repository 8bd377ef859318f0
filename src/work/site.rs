//! A call to a site function that has been checked, as a back end gets it.

use std::any::TypeId;

use latsum_lattice::blocks::Blocks;
use latsum_lattice::{Layout, Precision};
use smallvec::SmallVec;

use super::{Arguments, Memory, Operand, Zone};

/// Has room for the fields of any update without allocating.
pub(crate) type PerField<T> = SmallVec<[T; 4]>;

pub(crate) struct SiteWork<'a, B: Memory> {
    /// The sites that are visited.
    pub(crate) layout: &'a Layout,
    /// Each has the visited sites, or can be reached from them. One that is written has them all.
    pub(crate) fields: PerField<Operand<'a, B>>,
    /// The fields that may be on other sites than the visited ones.
    pub(crate) stencils: Vec<usize>,
    pub(crate) arguments: Arguments,
    /// A function that writes has one.
    pub(crate) batches: usize,
    /// The direction along which each slice has results of its own.
    pub(crate) axis: Option<usize>,
    pub(crate) zone: Zone,
    /// Those of a coarse field.
    pub(crate) blocks: Option<Blocks>,
    /// How many numbers the function [keeps](super::WordContext::kept) on a site.
    pub(crate) kept: usize,
    /// Or else, a bound on those in its [rooms](super::WordContext::room).
    pub(crate) in_rooms: usize,
    /// A bound on the reals in any object that the function takes or returns.
    pub(crate) largest_object: usize,
    /// Whether the function needs only a [`LocalContext`](super::LocalContext), and takes an entry at a time.
    pub(crate) is_local_operation: bool,
}

impl<B: Memory> SiteWork<'_, B> {
    pub(crate) fn has_lists(&self) -> bool {
        self.fields.iter().any(|field| field.is_listed)
    }
}

/// What a back end knows of a block product as it chooses how to take it.
pub(crate) struct ProductShape {
    /// On the left and on the right, as are the precisions.
    pub(crate) fields: [usize; 2],
    pub(crate) precisions: [Precision; 2],
    /// Those of a site, if all its entries are complex, and both sides have a site in the same plain slot.
    pub(crate) complex_entries: Option<usize>,
    pub(crate) sites: usize,
    /// Whether both sides are packed, in the lanes of a vector at least.
    pub(crate) has_vectors: bool,
}

#[derive(Clone, Copy, Hash)]
pub(crate) struct SiteSignature {
    /// Tells the function's code from that of all others.
    pub(crate) identity: TypeId,
    /// How many exact sums the function feeds.
    pub(crate) sums: usize,
    /// If it [accumulates](super::LocalContext::accumulate), in how many streams; or else 0. It then has no
    /// batches, slices or maxima.
    pub(crate) streams: usize,
    /// How many maxima it feeds.
    pub(crate) maxima: usize,
}

/// What a body may return in an arithmetic.
#[diagnostic::on_unimplemented(
    message = "a site function in `{Self}` arithmetic cannot return `{R}`",
    note = "sums, minima and maxima take their site values in f64"
)]
pub trait Returns<R> {}
impl<R> Returns<R> for f64 {}
impl Returns<()> for f32 {}
// With only one choice, the compiler would expect `()` and not give the message above.
impl Returns<std::convert::Infallible> for f32 {}
