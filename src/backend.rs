//! What a back end provides: memory, and two skeletons that operations are handed to.

use std::fmt;
use std::ops::{DerefMut, Range};

use latsum_lattice::addressing::Addressing;

use crate::cpu::Step;
use crate::cuda::Recorder;
use crate::host_memory::HostBuffer;
use crate::site_function::{SiteFunction, SiteWork};
use crate::totals::{Pending, Totals};
use crate::{Geometry, Layout, Precision, Real, Result, Site};

/// Where fields live and are reduced: [`Cpu`](crate::Cpu) or [`Cuda`](crate::Cuda).
///
/// A back end is a cheap handle, and can be shared between threads. Only latsum implements this.
#[expect(private_bounds, reason = "this seals the trait and hides the skeletons")]
pub trait Backend: Engine + Clone + fmt::Debug + Send + Sync + 'static {
    /// `"cpu"` or `"cuda"`.
    fn name(&self) -> &'static str;

    /// Waits for all the work that is queued. Only a timer needs this, as work keeps its order.
    fn synchronize(&self) -> Result<()>;
}

pub(crate) trait Engine: Sized + 'static {
    /// Bytes in the back end's memory.
    type Memory: ?Sized + Send + Sync;

    /// Memory of latsum's own, aligned for any vector.
    type Buffer: DerefMut<Target = Self::Memory> + Send + Sync;

    /// The claim to results that are still being computed.
    type Ticket: Send + Sync;

    /// The most virtual nodes along the axis that [`sum`](Self::sum) can slice.
    const MAX_SLICED_NODES: usize;

    fn preferred_lanes(&self) -> usize;

    /// Checks that this back end can work on the memory of another.
    fn check_shares_memory(&self, other: &Self) -> Result<()>;

    /// Runs host work, such as packing, on the threads that go with this back end.
    fn on_host<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R;

    fn zeroed(&self, bytes: usize) -> Result<Self::Buffer>;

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

    /// Sums each component of a field that is not empty, into `[slice][component]`.
    ///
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
        function: SiteFunction<impl Fn(&Step<'_>) + Sync, impl Fn(Recorder<'_>)>,
        work: SiteWork<'_, Self>,
        totals: Totals,
    ) -> Result<Pending<Self>>;

    /// Waits for a ticket's results, and puts them in their places.
    fn redeem(ticket: &Self::Ticket, totals: &mut Totals) -> Result<()>;

    /// Where later kernels find the rounded sums, if the ticket is for all of them.
    fn resident_address(ticket: &Self::Ticket) -> Option<u64>;
}

/// A field's memory: `[outer site][component][lane]`, with zeros in the padding.
pub(crate) struct Operand<'a, B: Engine> {
    access: Access<'a, B::Memory>,
    pub(crate) layout: &'a Layout,
    pub(crate) precision: Precision,
    pub(crate) reals: usize,
    /// Whether the site's type fixes `reals`.
    pub(crate) is_fixed: bool,
    /// Narrows the field down to one coordinate of its last direction.
    pub(crate) time: Option<usize>,
}

pub(crate) enum Access<'a, Memory: ?Sized> {
    Read(&'a Memory),
    Write(&'a mut Memory),
}

impl<'a, B: Engine> Operand<'a, B> {
    pub(crate) fn new<S: Site>(
        access: Access<'a, B::Memory>,
        layout: &'a Layout,
        reals: usize,
    ) -> Self {
        let precision = S::Real::PRECISION;
        let operand = Self { access, layout, precision, reals, is_fixed: S::FIXED, time: None };
        // The skeletons index through raw pointers, and rely on this for their bounds.
        let slots = layout.outer_sites() * layout.lanes();
        assert_eq!(B::bytes(operand.memory()), slots * operand.site_bytes());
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

    pub(crate) fn memory(&self) -> &B::Memory {
        match &self.access {
            Access::Read(memory) => memory,
            Access::Write(memory) => memory,
        }
    }

    pub(crate) fn memory_mut(&mut self) -> Option<&mut B::Memory> {
        if let Access::Write(memory) = &mut self.access { Some(memory) } else { None }
    }

    pub(crate) fn is_written(&self) -> bool {
        matches!(self.access, Access::Write(_))
    }

    pub(crate) fn site_bytes(&self) -> usize {
        self.reals * self.precision.bytes()
    }
}
