//! Cuts the inner products of many fields with many into calls.
//!
//! A *pass* is one call, on a rectangle of the result whose fields are laid out alike on each side. The back end
//! chooses its size and its tiles.

use std::ops::Range;

use latsum_lattice::{Complex, FixedSite, Order, Precision, Real};

use super::momenta::Momenta;
use super::tile::{self, Tile};
use crate::backend::{Backend, Engine, ProductPlan};
use crate::call::{Logged, Request, SiteCall, Stored};
use crate::error::Result;
use crate::field::{Field, Lattice, Like, RealOf, UnitOf};
use crate::work::{Pending, ProductShape, Totals};

/// Their phases take as much memory as a field of spinors.
const MOMENTA_AT_ONCE: usize = 12;

/// Ranks merge about this many unrounded sums at a time.
const MOST_MERGED_SUMS: usize = 1 << 16;

/// The tiles of a square with this side are batches in a row, and so find each other's fields in the cache.
const CACHED_SIDE: usize = 8;

type Phases<L> = Field<Vec<Complex<f64>>, <L as Lattice>::Backend>;

/// The sums are in the order `[slice][momentum][row][column][re, im]`.
pub(crate) struct Products<'a, L, R> {
    pub(crate) left: &'a [L],
    pub(crate) right: &'a [R],
    pub(crate) rounding: Option<Precision>,
    /// An entry that is wanted must have wanted ones above it and to its right.
    pub(crate) is_wanted: fn(usize, usize) -> bool,
}

impl<L: Lattice, R: Like<L>> Products<'_, L, R> {
    pub(crate) fn whole(&self) -> Result<Totals> {
        self.logged("block_inner_product", || {
            let mut totals = Totals::new(self.rounding, self.sums(), 0)?;
            self.merge(&mut totals, None, (0..1, 1)).map(|()| totals)
        })
    }

    /// The passes depend on the back end, so they have one entry in the log for all.
    pub(crate) fn logged(
        &self,
        operation: &str,
        work: impl FnOnce() -> Result<Totals>,
    ) -> Result<Totals> {
        let logged = self.left.first().map(|first| Logged::of(operation, true, first));
        let logged = logged
            .unwrap_or_default()
            .read_list("left", self.left)?
            .read_list("right", self.right)?;
        let totals = work()?;
        logged.end_with_totals(&totals).map(|()| totals)
    }

    pub(crate) fn by_slice(&self, axis: usize, momenta: &[impl AsRef<[i64]>]) -> Result<Totals> {
        self.logged("slice_block_inner_product", || self.phased(axis, momenta))
    }

    /// An empty left side has no lattice, and so no slices.
    fn phased(&self, axis: usize, momenta: &[impl AsRef<[i64]>]) -> Result<Totals> {
        let Some(first) = self.left.first() else { return Totals::new(self.rounding, 0, 0) };
        let (all, count) = (Momenta::new(first, axis, momenta)?, momenta.len());
        let sums = self.sums().saturating_mul(count).saturating_mul(first.geometry().extent(axis)?);
        let mut totals = first.record_failure(Totals::new(self.rounding, sums, 0))?;
        let at_once = count.div_ceil(count.div_ceil(MOMENTA_AT_ONCE).max(1)).max(1);
        let mut phases = Field::zeros(first.backend(), first.shape().with_site_len(at_once))?;
        for start in (0..count).step_by(at_once) {
            first.record_failure(all.store_phases(start, &mut phases))?;
            self.merge(
                &mut totals,
                Some((axis, &phases)),
                (start..count.min(start + at_once), count),
            )?;
        }
        Ok(totals)
    }

    fn sums(&self) -> usize {
        self.left.len().saturating_mul(self.right.len()).saturating_mul(2)
    }

    /// Sets the totals of some of all momenta. The ranks merge after all the passes of some rows.
    fn merge(
        &self,
        totals: &mut Totals,
        phased: Option<(usize, &Phases<L>)>,
        (momenta, all): (Range<usize>, usize),
    ) -> Result<()> {
        if totals.sums() == 0 {
            return Ok(());
        }
        let packings = self.left.iter().map(L::packing).chain(self.right.iter().map(R::packing));
        let is_local = { packings }.any(|packing| packing.is_local);
        let (slices, row_sums) = (totals.sums() / all / self.sums(), 2 * self.right.len());
        let rows = match self.left[0].backend().ranks().participants(is_local).size() {
            1 => self.left.len(),
            _ => MOST_MERGED_SUMS
                .div_ceil(slices * momenta.len() * row_sums)
                .next_multiple_of(CACHED_SIDE),
        };
        for (top, left) in (0..).step_by(rows).zip(self.left.chunks(rows)) {
            let (axis, sums) = (phased.map(|(axis, _)| axis), left.len() * row_sums);
            let request = Request::of(&left[0], "block", momenta.len() * sums);
            let request = Request { is_local, axis, rounding: self.rounding, ..request };
            let stripe = Stripe { products: self, top, left, phased, momenta: momenta.len() };
            let merged = request
                .fulfil(|totals| stripe.passes(totals).map(Pending::<L::Backend>::from))?
                .wait()?;
            if merged.sums() == totals.sums() {
                *totals = merged;
                break;
            }
            for matrix in 0..slices * momenta.len() {
                let own = matrix / momenta.len() * all + momenta.start + matrix % momenta.len();
                let first = own * self.sums() + top * row_sums;
                (0..sums).for_each(|k| totals.copy(first + k, &merged, matrix * sums + k));
            }
        }
        Ok(())
    }
}

/// Some rows under some momenta, on this rank's box.
struct Stripe<'a, L: Lattice, R> {
    products: &'a Products<'a, L, R>,
    top: usize,
    left: &'a [L],
    phased: Option<(usize, &'a Phases<L>)>,
    momenta: usize,
}

impl<L: Lattice, R: Like<L>> Stripe<'_, L, R> {
    fn passes(&self, mut totals: Totals) -> Result<Totals> {
        for (top, rows) in runs(self.left) {
            for (first, columns) in runs(self.products.right) {
                let mut plan = rows[0].backend().product_plan(&self.shape(rows, columns));
                if self.phased.is_some() && plan.skeleton.is_none() {
                    plan.tile[1] = 1;
                }
                for (top, rows) in (top..).step_by(plan.pass[0]).zip(rows.chunks(plan.pass[0])) {
                    for (first, columns) in
                        (first..).step_by(plan.pass[1]).zip(columns.chunks(plan.pass[1]))
                    {
                        self.pass((top, rows), (first, columns), &plan, &mut totals)?;
                    }
                }
            }
        }
        Ok(totals)
    }

    fn shape(&self, rows: &[L], columns: &[R]) -> ProductShape {
        let (sides, layout) = ([rows[0].packing(), columns[0].packing()], rows[0].layout());
        let mut packings = sides.into_iter().chain(self.phased.map(|(_, phases)| phases.packing()));
        let has_plain_slots =
            packings.all(|own| {
                own.layout == *layout && !own.placement.has_halves() && own.strided.is_none()
            }) && self.phased.is_none_or(|(axis, _)| layout.addressing().halved() != Some(axis));
        let is_complex = UnitOf::<L>::REALS == 2 * UnitOf::<L>::ENTRIES && sides[0].reals > 0;
        ProductShape {
            fields: [rows.len(), columns.len()],
            precisions: [RealOf::<L>::PRECISION, RealOf::<R>::PRECISION],
            complex_entries: (is_complex && has_plain_slots).then_some(sides[0].reals / 2),
            sites: layout.geometry().volume(),
            has_vectors: sides
                .iter()
                .all(|side| side.placement.order == Order::Packed && side.placement.lanes >= 4),
        }
    }

    fn pass(
        &self,
        (top, rows): (usize, &[L]),
        (first, columns): (usize, &[R]),
        &ProductPlan { tile, skeleton, .. }: &ProductPlan<L::Backend>,
        totals: &mut Totals,
    ) -> Result<()> {
        let mut corners = corners([rows.len(), columns.len()], tile);
        corners.retain(|[row, column]| {
            (self.products.is_wanted)(self.top + top + row, first + column + tile[1] - 1)
        });
        // The phases of the last momenta may be followed by spare ones.
        let momenta = self.phased.map_or(1, |(_, phases)| phases.packing().site_len);
        let mut call = SiteCall::new()
            .local()
            .rounded_to(totals.rounding())
            .in_batches(corners.len() * momenta);
        let multiples = if skeleton.is_some() { [1, 1] } else { tile };
        call.read_list(tile::padded(rows, multiples[0]));
        call.read_list(tile::padded(columns, multiples[1]));
        call.pass([momenta].iter().chain(corners.as_flattened()).map(|&word| word as u64));
        let mut slices = 0..1;
        if let Some((axis, phases)) = self.phased {
            call.end_like_fields();
            call.read(phases);
            (call, slices) = (call.by_slice(axis), phases.layout().part().range(axis));
        }
        let found = match (skeleton, self.phased, tile[1]) {
            (Some(skeleton), ..) => call.start_product(tile, skeleton),
            (_, Some(_), _) => call.start::<Tile<UnitOf<L>, RealOf<L>, RealOf<R>, 1, true>>(),
            (.., 1) => call.start::<Tile<UnitOf<L>, RealOf<L>, RealOf<R>, 1, false>>(),
            _ => call.start::<Tile<UnitOf<L>, RealOf<L>, RealOf<R>, 2, false>>(),
        };
        let parts = if self.phased.is_some() { 2 } else { tile::parts::<UnitOf<L>>() };
        let places = Places {
            matrix: [self.left.len(), self.products.right.len()],
            pass: [top..top + rows.len(), first..first + columns.len()],
            tile,
            parts,
            momenta: [self.momenta, momenta],
        };
        places.copy(&found?.wait()?, slices, &corners, totals);
        Ok(())
    }
}

/// Where the sums of a pass belong.
struct Places {
    matrix: [usize; 2],
    pass: [Range<usize>; 2],
    tile: [usize; 2],
    parts: usize,
    /// Those that are wanted, and those that the pass has.
    momenta: [usize; 2],
}

impl Places {
    /// The pass has the slices of the whole lattice, and the totals only the box's own.
    fn copy(
        &self,
        found: &Totals,
        slices: Range<usize>,
        corners: &[[usize; 2]],
        totals: &mut Totals,
    ) {
        let Self {
            matrix: [rows, columns],
            ref pass,
            tile: [height, width],
            parts,
            momenta: [wanted, all],
        } = *self;
        for (own, slice) in slices.enumerate() {
            for (tile, &[top, first]) in corners.iter().enumerate() {
                let (top, first) = (pass[0].start + top, pass[1].start + first);
                for momentum in 0..wanted {
                    let batch = (slice * corners.len() + tile) * all + momentum;
                    for row in top..pass[0].end.min(top + height) {
                        let from = (batch * height + row - top) * width * parts;
                        let to = 2 * (((own * wanted + momentum) * rows + row) * columns + first);
                        for k in 0..width.min(pass[1].end - first) * parts {
                            totals.copy(to + k * (2 / parts), found, from + k);
                        }
                    }
                }
            }
        }
    }
}

/// Runs of fields that are laid out alike, each with the number of its first.
fn runs<L: Lattice>(fields: &[L]) -> impl Iterator<Item = (usize, &[L])> {
    let runs = fields.chunk_by(|a, b| {
        let (a, b) = (a.packing(), b.packing());
        (&a.layout, a.placement, &a.strided) == (&b.layout, b.placement, &b.strided)
    });
    runs.scan(0, |next, run| {
        *next += run.len();
        Some((*next - run.len(), run))
    })
}

/// The first row and column of each tile.
pub(in crate::field) fn corners(
    [rows, columns]: [usize; 2],
    [height, width]: [usize; 2],
) -> Vec<[usize; 2]> {
    let of_row = |row| (0..columns).step_by(width).map(move |column| [row, column]);
    let mut corners: Vec<_> = (0..rows).step_by(height).flat_map(of_row).collect();
    corners.sort_by_key(|corner| corner.map(|place| place / CACHED_SIDE));
    corners
}
