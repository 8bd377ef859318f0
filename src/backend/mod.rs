//! The one face of both back ends, which all later layers are written against.

mod cpu;
mod cuda;
mod deferred;

use std::fmt;

use latsum_lattice::reduce::Plan;

pub use self::deferred::Deferred;
use crate::cpu::{Cpu, Step, Visit};
use crate::error::Result;
use crate::gpu::{Cuda, RangeRecorder, Recorder};
use crate::ranks::Ranks;
use crate::work::{
    Entries, Memory, Operand, Pending, ProductShape, RangeWork, SiteSignature, SiteWork, Table,
    Totals,
};

/// Where fields live and are reduced: [`Cpu`](crate::Cpu) or [`Cuda`](crate::Cuda).
///
/// A back end is a cheap handle, and can be shared between threads. Only latsum implements this.
#[expect(private_bounds, reason = "this seals the trait and hides the skeletons")]
pub trait Backend: Engine + Clone + fmt::Debug + Send + Sync + 'static {
    /// `"cpu"`, `"cuda"` or `"hip"`.
    fn name(&self) -> &'static str;

    /// Waits for all the work that is queued. Only a timer needs this, as work keeps its order.
    fn synchronize(&self) -> Result<()>;

    /// The same back end, on which new fields are shared by these ranks.
    #[must_use]
    fn with_ranks(self, ranks: &Ranks) -> Self;

    /// The ranks that share its fields. At first, that is this process alone.
    fn ranks(&self) -> &Ranks;
}

/// The half of a back end that computes. Each method is a *skeleton*: a parallel loop with a hole
/// for an operation.
pub(crate) trait Engine: Memory {
    /// The form of a loop's body that it runs.
    type RangeBody<'a>;

    /// The most virtual nodes along the axis that [`sum`](Self::sum) can slice. Where `re` and `im`
    /// lie side by side, it is half that.
    const MAX_SLICED_NODES: usize;

    /// Whether it can visit one zone of the sites, and does so while the host waits for messages.
    const KNOWS_ZONES: bool = false;

    /// Its way to mend the rounded sums of a table with no wait, if its calls can return before they are done.
    const MENDER: Option<Mender<Self>> = None;

    /// Sums each component of a field that is not empty, into `[slice][component]`.
    ///
    /// Its memory must be like a `Field`'s, or like Grid's with complex entries.
    /// To be sliced along an axis, the layout must have virtual nodes and must not halve that axis.
    fn sum(
        &self,
        field: &Operand<'_, Self>,
        axis: Option<usize>,
        totals: Totals,
    ) -> Result<Pending<Self>>;

    /// Applies a function to every site of a lattice that is not empty. Its sums and its maxima
    /// each go to `[slice][batch][k]`, or its sums to a table.
    fn for_each_site(
        &self,
        function: &SiteFunction<impl Fn(&Step<'_>) + Sync, impl Fn(Recorder<'_>)>,
        work: &mut SiteWork<'_, Self>,
        table: Option<Table<'_, Self>>,
        totals: Totals,
    ) -> Result<Pending<Self>>;

    /// Some of its memory, for code that is generic over two back ends.
    fn tell<'a>(&'a self, memory: &'a Self::Bytes) -> Whose<'a>;

    /// That memory again, if it is of this kind of back end.
    fn recognise(memory: Whose<'_>) -> Option<(&Self, &Self::Bytes)>;

    /// How to cut up a block product.
    fn product_plan(&self, shape: &ProductShape) -> ProductPlan<Self>;

    /// Keeps one of the two, so that only its code is compiled.
    fn range_body<'a>(
        on_cpu: impl Fn(&Visit<'_>) + Sync + 'a,
        record: impl Fn(RangeRecorder<'_>) + 'a,
    ) -> Self::RangeBody<'a>;

    /// Runs a body on each index of a range that is not empty, and reduces or scans its terms.
    fn for_each_index<P: Plan>(
        &self,
        body: &Self::RangeBody<'_>,
        work: &mut RangeWork<'_, Self>,
    ) -> Result<Pending<Self>>;

    /// The same for a body that returns an index and sums, which go to a table. It waits for any fault.
    fn for_each_index_into_bins<P: Plan>(
        &self,
        body: &Self::RangeBody<'_>,
        work: &mut RangeWork<'_, Self>,
        to: (Table<'_, Self>, Totals),
    ) -> Result<Totals>;
}

/// Memory with its back end.
pub(crate) enum Whose<'a> {
    Cpu(&'a Cpu, &'a [u8]),
    Gpu(&'a Cuda, &'a <Cuda as Memory>::Bytes),
}

/// It takes the rounded sums and the slacks, and a way to run the function again.
pub(crate) type Mender<B> = fn(
    &B,
    [&mut <B as Memory>::Bytes; 2],
    &mut dyn FnMut(Entries<'_, B>) -> Result<()>,
) -> Result<()>;

pub(crate) struct ProductPlan<B: Memory> {
    /// The most rows and columns that one call should have.
    pub(crate) pass: [usize; 2],
    /// Those of a batch. Without a skeleton, they are 2 and then 1 or 2.
    pub(crate) tile: [usize; 2],
    /// What takes the place of the site function, with the same sums.
    pub(crate) skeleton: Option<ProductSkeleton<B>>,
}

pub(crate) type ProductSkeleton<B> =
    fn(&B, [usize; 2], &SiteWork<'_, B>, Pending<B>) -> Result<Pending<B>>;

/// A site function, ready for either back end. Only the code of the one that runs it is compiled.
pub(crate) struct SiteFunction<OnCpu, Record> {
    pub(crate) signature: SiteSignature,
    /// Applies the function to the sites of a step.
    pub(crate) on_cpu: OnCpu,
    pub(crate) record: Record,
}
