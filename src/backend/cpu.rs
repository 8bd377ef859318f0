//! The CPU as a back end.

use latsum_lattice::Layout;
use latsum_lattice::reduce::Plan;

use super::{Backend, Engine, ProductPlan, SiteFunction, Whose};
use crate::cpu::{Cpu, Simd, Step, Visit, ranges, sites, sum};
use crate::error::Result;
use crate::gpu::{RangeRecorder, Recorder};
use crate::ranks::Ranks;
use crate::work::{Depot, Operand, Pending, ProductShape, RangeWork, SiteWork, Table, Totals};

impl Ranks {
    /// A CPU back end with these ranks. If there are several, it has a thread for each of its
    /// [`cores`](Self::cores). This is not collective, nor is [`gpu`](Self::gpu).
    pub fn cpu(&self) -> Result<Cpu> {
        let cpu = Cpu::new().with_ranks(self);
        if self.size() == 1 { Ok(cpu) } else { cpu.with_threads(self.cores()) }
    }
}

impl Backend for Cpu {
    fn name(&self) -> &'static str {
        "cpu"
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn with_ranks(mut self, ranks: &Ranks) -> Self {
        (self.ranks, self.depot) = (ranks.clone(), Depot::for_ranks(ranks.size()));
        self
    }

    fn ranks(&self) -> &Ranks {
        &self.ranks
    }
}

impl Engine for Cpu {
    type RangeBody<'a> = Box<ranges::Body<'a>>;

    const MAX_SLICED_NODES: usize = Layout::MAX_LANES;

    fn sum(
        &self,
        field: &Operand<'_, Self>,
        axis: Option<usize>,
        totals: Totals,
    ) -> Result<Pending<Self>> {
        sum::run(self, field, axis, totals).map(Pending::from)
    }

    fn for_each_site(
        &self,
        function: &SiteFunction<impl Fn(&Step<'_>) + Sync, impl Fn(Recorder<'_>)>,
        work: &mut SiteWork<'_, Self>,
        table: Option<Table<'_, Self>>,
        totals: Totals,
    ) -> Result<Pending<Self>> {
        sites::run(self, function.signature, &function.on_cpu, work, table, totals)
            .map(Pending::from)
    }

    /// A step's sites of all the fields in a pass stay in the cache, and a tile's chains in registers.
    fn tell<'a>(&'a self, memory: &'a Self::Bytes) -> Whose<'a> {
        Whose::Cpu(self, memory)
    }

    fn recognise(memory: Whose<'_>) -> Option<(&Self, &Self::Bytes)> {
        if let Whose::Cpu(backend, memory) = memory { Some((backend, memory)) } else { None }
    }

    fn product_plan(
        &self,
        &ProductShape { fields: [rows, columns], has_vectors, .. }: &ProductShape,
    ) -> ProductPlan<Self> {
        let side: usize = if has_vectors { 32 } else { 16 };
        let longer = |other: usize| (side * side / other.clamp(1, side)).min(2 * side);
        let width = if self.simd() == Simd::Avx512 { columns.min(2) } else { 1 };
        ProductPlan { pass: [longer(columns), longer(rows)], tile: [2, width], skeleton: None }
    }

    fn range_body<'a>(
        on_cpu: impl Fn(&Visit<'_>) + Sync + 'a,
        _: impl Fn(RangeRecorder<'_>) + 'a,
    ) -> Self::RangeBody<'a> {
        Box::new(on_cpu)
    }

    fn for_each_index<P: Plan>(
        &self,
        body: &Self::RangeBody<'_>,
        work: &mut RangeWork<'_, Self>,
    ) -> Result<Pending<Self>> {
        ranges::run::<P>(self, body, work).map(Pending::from)
    }

    fn for_each_index_into_bins<P: Plan>(
        &self,
        body: &Self::RangeBody<'_>,
        work: &mut RangeWork<'_, Self>,
        to: (Table<'_, Self>, Totals),
    ) -> Result<Totals> {
        ranges::run_into_bins::<P>(self, body, work, to)
    }
}
