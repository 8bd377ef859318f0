//! What a back end provides: memory, and the skeletons that operations are handed to.

use std::fmt;
use std::ops::{DerefMut, Range};

use latsum_lattice::addressing::Addressing;
use latsum_lattice::order::Placement;
use latsum_lattice::reduce::Plan;

use crate::cpu::{Step, Visit};
use crate::cuda::{RangeRecorder, Recorder};
use crate::field::Packing;
use crate::host_memory::HostBuffer;
use crate::range::RangeWork;
use crate::ranks::{Ghosts, Selection};
use crate::site_function::{SiteFunction, SiteWork};
use crate::totals::{Pending, Totals};
use crate::{FixedSite, Geometry, Layout, Precision, Ranks, Real, Result, Site};

/// Where fields live and are reduced: [`Cpu`](crate::Cpu) or [`Cuda`](crate::Cuda).
///
/// A back end is a cheap handle, and can be shared between threads. Only latsum implements this.
#[expect(private_bounds, reason = "this seals the trait and hides the skeletons")]
pub trait Backend: Engine + Clone + fmt::Debug + Send + Sync + 'static {
    /// `"cpu"` or `"cuda"`.
    fn name(&self) -> &'static str;

    /// Waits for all the work that is queued. Only a timer needs this, as work keeps its order.
    fn synchronize(&self) -> Result<()>;

    /// The same back end, on which new fields are shared by these ranks.
    #[must_use]
    fn with_ranks(self, ranks: &Ranks) -> Self;

    /// The ranks that share its fields. At first, that is this process alone.
    fn ranks(&self) -> &Ranks;
}

pub(crate) trait Engine: Sized + 'static {
    /// Bytes in the back end's memory.
    type Memory: ?Sized + Send + Sync;

    /// Memory of latsum's own, aligned for any vector.
    type Buffer: DerefMut<Target = Self::Memory> + Send + Sync;

    /// Memory with any contents, which is cheap to get for one call.
    type Scratch: DerefMut<Target = Self::Memory>;

    /// Host memory that it can copy to and from without waiting.
    type Pinned: Send + Sync;

    /// The form of a loop's body that it runs.
    type RangeBody<'a>;

    /// The claim to results that are still being computed.
    type Ticket: Send + Sync;

    /// The most virtual nodes along the axis that [`sum`](Self::sum) can slice. Where `re` and `im`
    /// lie side by side, it is half that.
    const MAX_SLICED_NODES: usize;

    fn preferred_lanes(&self) -> usize;

    /// Checks that this back end can work on the memory of another.
    fn check_shares_memory(&self, other: &Self) -> Result<()>;

    /// Runs host work, such as packing, on the threads that go with this back end.
    fn on_host<R: Send>(&self, work: impl FnOnce() -> Result<R> + Send) -> Result<R>;

    fn zeroed(&self, bytes: usize) -> Result<Self::Buffer>;

    fn scratch(&self, bytes: usize) -> Result<Self::Scratch>;

    fn upload(&self, host: HostBuffer) -> Result<Self::Buffer>;

    fn bytes(memory: &Self::Memory) -> usize;

    /// Shows some bytes in host memory.
    fn inspect<R>(
        &self,
        memory: &Self::Memory,
        bytes: Range<usize>,
        look: impl FnOnce(&[u8]) -> R,
    ) -> Result<R>;

    fn overwrite(&self, memory: &mut Self::Memory, offset: usize, bytes: &[u8]) -> Result<()>;

    /// Copies a selection to a message of its size, which is aligned for it.
    fn gather(&self, memory: &Self::Memory, selection: &Selection, to: &mut [u8]) -> Result<()>;

    fn scatter(&self, memory: &mut Self::Memory, selection: &Selection, from: &[u8]) -> Result<()>;

    /// Queues a copy between memory of one size, as do the next two.
    fn copy(&self, to: &mut Self::Memory, from: &Self::Memory) -> Result<()>;

    fn copy_from_pinned(&self, to: &mut Self::Memory, from: &Self::Pinned) -> Result<()>;

    fn copy_to_pinned(&self, to: &mut Self::Pinned, from: &Self::Memory) -> Result<()>;

    /// It is zeroed.
    fn pinned(&self, bytes: usize) -> Result<Self::Pinned>;

    /// Waits for its copies, as does the next.
    fn settled(pinned: &Self::Pinned) -> Result<&[u8]>;

    fn settled_mut(pinned: &mut Self::Pinned) -> Result<&mut [u8]>;

    /// Sums each component of a field that is not empty, into `[slice][component]`.
    ///
    /// Its order must be the packed one, or Grid's with complex entries.
    /// To be sliced along an axis, the layout must have virtual nodes and must not halve that axis.
    fn sum(
        &self,
        field: &Operand<'_, Self>,
        axis: Option<usize>,
        totals: Totals,
    ) -> Result<Pending<Self>>;

    /// Applies a function to every site of a lattice that is not empty. Its sums and its maxima
    /// each go to `[slice][batch][k]`.
    fn for_each_site(
        &self,
        function: &SiteFunction<impl Fn(&Step<'_>) + Sync, impl Fn(Recorder<'_>)>,
        work: SiteWork<'_, Self>,
        totals: Totals,
    ) -> Result<Pending<Self>>;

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

    /// Waits for a ticket's results, and puts them in their places.
    fn redeem(ticket: &Self::Ticket, totals: &mut Totals) -> Result<()>;

    /// Where later kernels find the rounded sums, if the ticket is for all of them.
    fn resident_address(ticket: &Self::Ticket) -> Option<u64>;

    /// Where they find the code of the fault, if the ticket is for a loop.
    fn fault_address(ticket: &Self::Ticket) -> Option<u64>;
}

/// A field's memory, with zeros in any padding. It is aligned only to a real.
pub(crate) struct Operand<'a, B: Engine> {
    pub(crate) access: Access<'a, B::Memory>,
    pub(crate) layout: &'a Layout,
    pub(crate) placement: Placement,
    pub(crate) precision: Precision,
    pub(crate) reals: usize,
    /// Whether the site's type fixes `reals`.
    pub(crate) is_fixed: bool,
    /// The reals that a built-in operation loads at a time: a number, or a struct.
    pub(crate) unit_reals: usize,
    /// Narrows the field down to one coordinate of its last direction.
    pub(crate) time: Option<usize>,
    /// The sites of other ranks that are read. The field is then not written.
    pub(crate) ghosts: Option<Box<Ghosts<B>>>,
}

pub(crate) enum Access<'a, Memory: ?Sized> {
    Read(&'a Memory),
    Write(&'a mut Memory),
}

impl<Memory: ?Sized> Access<'_, Memory> {
    pub(crate) fn memory(&self) -> &Memory {
        match self {
            Self::Read(memory) => memory,
            Self::Write(memory) => memory,
        }
    }

    pub(crate) fn is_written(&self) -> bool {
        matches!(self, Self::Write(_))
    }
}

impl Access<'_, [u8]> {
    /// It may be written through only if the access is a write.
    pub(crate) fn pointer(&mut self) -> *mut u8 {
        match self {
            Self::Read(memory) => memory.as_ptr().cast_mut(),
            Self::Write(memory) => memory.as_mut_ptr(),
        }
    }
}

impl<'a, B: Engine> Operand<'a, B> {
    pub(crate) fn new<S: Site>(access: Access<'a, B::Memory>, packing: &'a Packing) -> Self {
        let &Packing { ref layout, placement, reals, .. } = packing;
        let (precision, is_fixed) = (S::Real::PRECISION, S::FIXED);
        let (unit_reals, time, ghosts) = (<S::Element as FixedSite>::Unit::REALS, None, None);
        let operand = Self {
            access,
            layout,
            placement,
            precision,
            reals,
            is_fixed,
            unit_reals,
            time,
            ghosts,
        };
        // The skeletons index through raw pointers, and rely on this for their bounds.
        let slots = layout.outer_sites() * layout.lanes();
        assert_eq!(
            B::bytes(operand.access.memory()),
            slots * placement.copies * operand.site_bytes()
        );
        operand
    }

    /// Finds the field's slots from the coordinates of the visited sites.
    pub(crate) fn addressing(&self, sites: &Geometry) -> Addressing {
        let own = self.layout.addressing();
        match self.time {
            Some(time) => own.at_last(time),
            None => own.seen_from(sites),
        }
    }

    pub(crate) fn site_bytes(&self) -> usize {
        self.reals * self.precision.bytes()
    }
}
