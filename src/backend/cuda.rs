//! A GPU as a back end.

use latsum_lattice::reduce::Plan;

use super::{Backend, Engine, Mender, ProductPlan, SiteFunction, Whose};
use crate::cpu::{Step, Visit};
use crate::error::Result;
use crate::gpu::launch::{doubts, products, ranges, sites, sum};
use crate::gpu::{Cuda, RangeRecorder, Recorder, Runtime, SUMS_PER_BLOCK};
use crate::ranks::Ranks;
use crate::work::{Depot, Operand, Pending, ProductShape, RangeWork, SiteWork, Table, Totals};

impl Backend for Cuda {
    fn name(&self) -> &'static str {
        match self.runtime() {
            Runtime::Cuda => "cuda",
            Runtime::Hip => "hip",
        }
    }

    fn synchronize(&self) -> Result<()> {
        self.finish_work()
    }

    fn with_ranks(mut self, ranks: &Ranks) -> Self {
        (self.ranks, self.depot) = (ranks.clone(), Depot::for_ranks(ranks.size()));
        self
    }

    fn ranks(&self) -> &Ranks {
        &self.ranks
    }
}

impl Engine for Cuda {
    type RangeBody<'a> = Box<ranges::Body<'a>>;

    const MAX_SLICED_NODES: usize = SUMS_PER_BLOCK;

    const KNOWS_ZONES: bool = true;

    const MENDER: Option<Mender<Self>> = Some(doubts::mend);

    fn sum(
        &self,
        field: &Operand<'_, Self>,
        axis: Option<usize>,
        totals: Totals,
    ) -> Result<Pending<Self>> {
        sum::start(self, field, axis, totals.into())
    }

    fn for_each_site(
        &self,
        function: &SiteFunction<impl Fn(&Step<'_>) + Sync, impl Fn(Recorder<'_>)>,
        work: &mut SiteWork<'_, Self>,
        table: Option<Table<'_, Self>>,
        totals: Totals,
    ) -> Result<Pending<Self>> {
        sites::start(
            self,
            function.signature,
            &function.record,
            work,
            table.as_ref(),
            totals.into(),
        )
    }

    fn tell<'a>(&'a self, memory: &'a Self::Bytes) -> Whose<'a> {
        Whose::Gpu(self, memory)
    }

    fn recognise(memory: Whose<'_>) -> Option<(&Self, &Self::Bytes)> {
        if let Whose::Gpu(backend, memory) = memory { Some((backend, memory)) } else { None }
    }

    fn product_plan(&self, shape: &ProductShape) -> ProductPlan<Self> {
        match products::tile(self, shape) {
            Some(tile) => ProductPlan { pass: shape.fields, tile, skeleton: Some(products::start) },
            // The blocks of a pass are resident together, and find each other's fields in the cache.
            None => {
                let pass = [1, 0].map(|other| 1024 / shape.fields[other].min(32));
                ProductPlan { pass, tile: [2, shape.fields[1].min(2)], skeleton: None }
            }
        }
    }

    fn range_body<'a>(
        _: impl Fn(&Visit<'_>) + Sync + 'a,
        record: impl Fn(RangeRecorder<'_>) + 'a,
    ) -> Self::RangeBody<'a> {
        Box::new(record)
    }

    fn for_each_index<P: Plan>(
        &self,
        body: &Self::RangeBody<'_>,
        work: &mut RangeWork<'_, Self>,
    ) -> Result<Pending<Self>> {
        ranges::start::<P>(self, body, work, None)
    }

    fn for_each_index_into_bins<P: Plan>(
        &self,
        body: &Self::RangeBody<'_>,
        work: &mut RangeWork<'_, Self>,
        to: (Table<'_, Self>, Totals),
    ) -> Result<Totals> {
        ranges::start::<P>(self, body, work, Some(to))?.wait()
    }
}
