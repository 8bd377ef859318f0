//! The rows of spinors in a caller's memory, beside the same work in latsum's own layout.

use anyhow::Result;
use latsum::{Field, Lanes, Lattice, LatticeMut, Order, Shape, Spinor};

use super::contestant::Contestant;
use super::cpu_peers::Summable;
use super::lender::Lender;
use super::rows::{Against, Rows};
use super::solver::large;
use super::{Call, Report, bytes, call};

/// Each with the number of fields that it reads and writes.
const OPERATIONS: [(&str, usize); 4] =
    [("sum_d", 1), ("norm2", 1), ("inner_product", 2), ("axpy_norm2", 3)];

pub(super) fn rows<C: Contestant>(contestant: &C, report: &mut Report<'_>) -> Result<()> {
    for (order, name) in [(Order::SiteMajor, "site-major"), (Order::Grid, "Grid")] {
        Rows { contestant, report }.borrowed::<f64>(order, name)?;
        Rows { contestant, report }.borrowed::<f32>(order, name)?;
    }
    Ok(())
}

impl<C: Contestant> Rows<'_, '_, C> {
    fn borrowed<T: Summable>(&mut self, order: Order, name: &str) -> Result<()> {
        let what = format!("borrowed, {name}");
        let works = OPERATIONS.map(|(operation, _)| self.report.wants::<T>(operation, &what));
        if works.iter().all(Option::is_none) {
            return Ok(());
        }
        let (backend, geometry) = (self.contestant.backend(), large::<T>(C::LARGE_BYTES)?);
        let lanes = self.contestant.grid_vector_bytes() / (2 * size_of::<T>());
        let shape = Shape::from(&geometry).with_lanes(Lanes::Count(lanes));
        let x = Field::<Spinor<T>, _>::gaussian(backend, &geometry, 0)?;
        let mut y = x.to_field()?;
        // Any order of Gaussian numbers is as good as another.
        let reals = x.to_reals()?;
        let (mut lent_x, mut lent_y) = (backend.array(&reals)?, backend.array(&reals)?);
        let view_x = backend.lend::<Spinor<T>>(&mut lent_x, 0, shape.clone(), order)?;
        let mut view_y = backend.lend(&mut lent_y, 0, shape, order)?;
        for (work, (operation, fields)) in works.into_iter().zip(OPERATIONS) {
            let Some(work) = work else { continue };
            let own = Against::Other(vec![("own layout", perform(operation, &x, &mut y))]);
            let ours = perform(operation, &view_x, &mut view_y);
            self.row::<T>(work, fields * bytes(&x), ours, (C::target(0.8, 0.7), own), None)?;
        }
        Ok(())
    }
}

fn perform<'a, L: LatticeMut>(operation: &str, x: &'a L, y: &'a mut L) -> Box<Call<'a>> {
    match operation {
        "sum_d" => call(|| Ok(x.sum_d()?)),
        "norm2" => call(|| Ok(x.norm2()?)),
        "inner_product" => call(|| Ok(x.inner_product(y)?)),
        _ => call(|| Ok(y.axpy_norm2(0.001, x)?)),
    }
}
