//! The rows of loops over index ranges.

use anyhow::Result;
use latsum::range::Inner;
use latsum::{
    Backend, Buffer, Element, Field, Geometry, Lattice, LatticeMut, inner_reduce, range_fn, reduce,
};

use super::contestant::Contestant;
use super::cpu_peers::Summable;
use super::data::scrambled;
use super::rows::{Against, Rows};
use super::{Call, Report, call};

trait Stored: Summable + Element<Value = f64> {}
impl<T: Summable + Element<Value = f64>> Stored for T {}

pub(super) fn rows<C: Contestant>(contestant: &C, report: &mut Report<'_>) -> Result<()> {
    let mut rows = Rows { contestant, report };
    rows.reductions::<f64>()?;
    rows.reductions::<f32>()?;
    rows.beside_built_ins()?;
    rows.scans::<f64>()?;
    rows.scans::<f32>()?;
    rows.segments()
}

/// Numbers between −1 and 1.
fn noise<T: Stored, const D: usize, B: Backend>(
    backend: &B,
    extents: [usize; D],
) -> Result<Buffer<T, D, B>> {
    let word =
        |x: [usize; D]| scrambled((0..D).fold(0, |position, d| position * extents[d] + x[d]));
    Ok(Buffer::from_fn(backend, extents, |x| T::from_f64(word(x) as i64 as f64 / i64::MAX as f64))?)
}

/// A row that reduces all but `$margin` indices at both ends of the first axes. The last is as long
/// as it takes to make the buffer large.
macro_rules! reduction {
    ($rows:ident, $operation:literal, $what:literal, [$($i:ident in $extent:literal),*; $last:ident],
     $margin:literal, |$x:ident| $term:expr) => {
        if let Some(work) = $rows.report.wants::<T>($operation, $what) {
            let backend = $rows.contestant.backend();
            let last = C::LARGE_BYTES / size_of::<T>() $(/ $extent)*;
            let x = noise::<T, _, _>(backend, [$($extent,)* last])?;
            let ours = call(|| {
                let function = range_fn!(backend, [$($i in $margin..$extent - $margin,)* $last in 0..last], [x = &x], {
                    let $x = x.at([$($i,)* $last]);
                    $term
                });
                Ok(function.run()?)
            });
            let bytes = last * size_of::<T>() $(* ($extent - 2 * $margin))*;
            $rows.row::<T>(work, bytes, ours, (C::target(0.85, 0.8), Against::ReadSpeed), None)?;
        }
    };
}

impl<C: Contestant> Rows<'_, '_, C> {
    fn reductions<T: Stored>(&mut self) -> Result<()> {
        reduction!(self, "range sum", "rank 1", [; i], 0, |x| x);
        reduction!(self, "range sum", "rank 2", [i in 4099; j], 0, |x| x);
        reduction!(self, "range sum", "rank 3", [i in 3, j in 500; k], 0, |x| x);
        reduction!(self, "range sum", "rank 4", [i in 4, j in 4, k in 4; l], 0, |x| x);
        reduction!(self, "range sum", "rank 5", [i in 12, j in 32, k in 32, l in 32; m], 0, |x| x);
        reduction!(self, "range sum", "rank 6", [i in 4, j in 4, k in 4, l in 50, m in 50; n], 0, |x| x);
        reduction!(self, "range sum", "rank 3, interior", [i in 512, j in 512; k], 1, |x| x);
        reduction!(self, "range max", "rank 1", [; i], 0, |x| reduce::max(x));
        reduction!(self, "range max_at", "rank 1", [; i], 0, |x| reduce::max_at(x, [i]));
        reduction!(self, "range product", "rank 1", [; i], 0, |x| reduce::product(x * 1e-3 + 1.0));
        Ok(())
    }

    fn beside_built_ins(&mut self) -> Result<()> {
        let (backend, len) = (self.contestant.backend(), C::LARGE_BYTES / size_of::<f64>());
        let field = || Field::<f64, _>::uniform(backend, Geometry::new([len])?, 1);
        let built_in = |call| (0.95, Against::Other(vec![("built-in", call)]));
        if let Some(work) = self.report.wants::<f64>("range_fn! product", "large") {
            let (x, y) = (noise::<f64, 1, _>(backend, [len])?, noise::<f64, 1, _>(backend, [len])?);
            let ours = call(|| {
                Ok(range_fn!(backend, [i in 0..len], [x = &x, y = &y], x.at([i]) * y.at([i]))
                    .run()?)
            });
            let (x, y) = (field()?, field()?);
            let peer: Box<Call<'_>> = call(move || Ok(x.inner_product_re(&y)?));
            self.row::<f64>(work, 2 * C::LARGE_BYTES, ours, built_in(peer), None)?;
        }
        if let Some(work) = self.report.wants::<f64>("range_fn! axpy", "large") {
            let (x, mut y) =
                (noise::<f64, 1, _>(backend, [len])?, noise::<f64, 1, _>(backend, [len])?);
            let ours = call(|| {
                let axpy = range_fn!(backend, [i in 0..len], [x = &x, y = &mut y, a = 0.001], {
                    y.set(a.mul_add(x.at([i]), y.get()));
                });
                Ok(axpy.run()?)
            });
            let (x, mut y) = (field()?, field()?);
            let peer = call(move || Ok(y.axpy(0.001, &x).and_then(|()| backend.synchronize())?));
            self.row::<f64>(work, 3 * C::LARGE_BYTES, ours, built_in(peer), None)?;
        }
        Ok(())
    }

    fn scans<T: Stored>(&mut self) -> Result<()> {
        let Some(work) = self.report.wants::<T>("scan", "large") else { return Ok(()) };
        let (backend, len) = (self.contestant.backend(), C::LARGE_BYTES / size_of::<T>());
        let x = noise::<T, 1, _>(backend, [len])?;
        let mut out = Buffer::<T, 1, _>::zeros(backend, [len])?;
        let against = match self.contestant.cub_scan(&x, &out)? {
            Some(cub) => (0.6, Against::Other(vec![("CUB scan", cub)])),
            None if backend.name() == "cuda" => return Ok(()),
            None => (0.5, Against::ReadSpeed),
        };
        let ours = call(|| {
            Ok(range_fn!(backend, [i in 0..len], [x = &x], x.at([i])).inclusive_scan(&mut out)?)
        });
        self.row::<T>(work, 2 * C::LARGE_BYTES, ours, against, None)
    }

    fn segments(&mut self) -> Result<()> {
        let backend = self.contestant.backend();
        let long = C::LARGE_BYTES / size_of::<f64>() / 4096;
        for (what, members, len) in [("10^6 of 2", 1_000_000, 2), ("large, 4096 each", long, 4096)]
        {
            let Some(work) = self.report.wants::<f64>("segment sums", what) else { continue };
            let x = noise::<f64, 1, _>(backend, [members * len])?;
            let starts = Buffer::from_fn(backend, [members + 1], |[m]| (m * len) as i64)?;
            let [mut sums, mut plain] = [
                Buffer::<f64, 1, _>::zeros(backend, [members])?,
                Buffer::zeros(backend, [members])?,
            ];
            let ours = call(|| {
                let function = range_fn!(backend, [m in 0..members], [x = &x, starts = &starts, sums = &mut sums, inner = Inner], {
                    sums.set(inner_reduce!(inner, k in starts.at([m])..starts.at([m + 1]), x.at([k])));
                });
                Ok(function.run()?)
            });
            let add = call(|| {
                let function = range_fn!(backend, [m in 0..members], [x = &x, plain = &mut plain, members], {
                    plain.set(x.at([m]) + x.at([m + members]));
                });
                Ok(function.run()?)
            });
            let against =
                if len == 2 { Against::Other(vec![("add", add)]) } else { Against::ReadSpeed };
            self.row::<f64>(work, members * len * size_of::<f64>(), ours, (None, against), None)?;
        }
        Ok(())
    }
}
