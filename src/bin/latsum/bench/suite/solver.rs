//! The rows of what a solver does to spinor fields.

use std::cell::RefCell;
use std::hint::black_box;

use anyhow::Result;
use latsum::{
    Arithmetic, Backend, Complex, Cpu, Field, Geometry, Lattice, LatticeMut, Number, Precision,
    Spinor, block_inner_product, cg_update, logbook, site_fn,
};

use super::contestant::Contestant;
use super::cpu_peers::Summable;
use super::cublas::Routine;
use super::hopping::{Fermion, Gauge, hop};
use super::plain_cg::{ALPHA, BETA};
use super::rows::{Against, Rows};
use super::{Report, bytes, call};

const BLOCK: usize = 8;

pub(super) fn rows<C: Contestant>(contestant: &C, report: &mut Report<'_>) -> Result<()> {
    Rows { contestant, report }.cg_algebra()?;
    Rows { contestant, report }.recorded_cg()?;
    Rows { contestant, report }.all::<f64>()?;
    Rows { contestant, report }.all::<f32>()
}

impl<C: Contestant> Rows<'_, '_, C> {
    fn all<T: Summable + Arithmetic>(&mut self) -> Result<()> {
        self.norms_and_products::<T>()?;
        self.slices::<T>()?;
        self.block::<T>()?;
        self.wilson::<T>()?;
        self.site_function::<T>()
    }

    /// The updates between the reductions decide in whose cache a field is.
    fn cg_algebra(&mut self) -> Result<()> {
        // A call is long enough to hide the waking of the peer's threads.
        for (side, iterations) in [(8, 64), (16, 16), (32, 1)] {
            let what = format!("{side}^4, {iterations} times");
            let Some(work) = self.report.wants::<f64>("CG algebra", &what) else { continue };
            let [mut x, mut r, mut p, q] = self.spinors::<f64, 4>(&Geometry::new([side; 4])?)?;
            let ours = call(|| {
                for _ in 0..iterations {
                    black_box((p.inner_product(&q)?, r.axpy_norm2(-ALPHA, &q)?));
                    x.axpy(ALPHA, &p)?;
                    p.axpby(1.0, &r, BETA)?;
                }
                Ok(q.backend().synchronize()?)
            });
            let reals = bytes(&q) / size_of::<f64>();
            let against = (self.contestant.plain_cg(reals, iterations))
                .map_or(Against::Cublas, |peer| Against::Other(vec![("plain sums", peer)]));
            let routine = Routine::CgAlgebra { len: reals / 2, iterations };
            let moved = 11 * iterations * bytes(&q);
            self.row::<f64>(work, moved, ours, (C::target(1.0, 0.9), against), Some(routine))?;
        }
        Ok(())
    }

    /// Whole iterations on the normal equations, while a log is written.
    fn recorded_cg(&mut self) -> Result<()> {
        let Some(work) = self.report.wants::<f64>("recorded CG", "16^4, 8 times") else {
            return Ok(());
        };
        let (geometry, folder) = (Geometry::new([16; 4])?, tempfile::tempdir()?);
        let u = Gauge::gaussian(self.contestant.backend(), &geometry, 9)?;
        let fields = RefCell::new(self.spinors::<f64, 5>(&geometry)?);
        let iterate = || {
            let [x, r, p, half, q] = &mut *fields.borrow_mut();
            for _ in 0..8 {
                hop(half, &u, p, false).and_then(|()| hop(q, &u, half, true))?;
                // With no step, the numbers stay in range however often this runs.
                black_box((p.inner_product(q)?, cg_update(0.0, x, p, r, q)?));
                p.axpby(1.0, r, BETA)?;
            }
            Ok(u.backend().synchronize()?)
        };
        let unrecorded = call(|| {
            let _pause = logbook::pause();
            iterate()
        });
        logbook::record(folder.path().join("log"), logbook::Detail::Results)?;
        let (moved, target) = (
            8 * (2 * bytes(&u) + 15 * bytes(&fields.borrow()[0])),
            (0.95, Against::Other(vec![("with no log", unrecorded)])),
        );
        self.row::<f64>(work, moved, call(iterate), target, None)?;
        Ok(logbook::finish()?)
    }

    fn norms_and_products<T: Summable>(&mut self) -> Result<()> {
        let large = large::<T>(C::LARGE_BYTES)?;
        if let Some(work) = self.report.wants::<T>("norm2", "large") {
            let [x] = self.spinors::<T, 1>(&large)?;
            let (ours, target) = (call(|| Ok(x.norm2()?)), Self::read_speed(0.9, 0.95));
            self.row::<T>(work, bytes(&x), ours, target, Some(Routine::Norm2))?;
        }
        if let Some(work) = self.report.wants::<T>("fingerprint", "large") {
            let [x] = self.spinors::<T, 1>(&large)?;
            self.row::<T>(
                work,
                bytes(&x),
                call(|| Ok(x.fingerprint()?)),
                Self::read_speed(0.7, 0.5),
                None,
            )?;
        }
        let (small, is_gpu) =
            (C::target(1.0 / 1.3, 0.6), self.contestant.backend().name() == "cuda");
        let against_small = || (small, if is_gpu { Against::Cublas } else { Against::ReadSpeed });
        for (what, geometry, target) in [
            ("large", large.clone(), Self::read_speed(0.9, 0.95)),
            ("16^4", Geometry::new([16; 4])?, against_small()),
            ("8^4", Geometry::new([8; 4])?, against_small()),
        ] {
            let Some(work) = self.report.wants::<T>("inner_product", what) else { continue };
            let [x, y] = self.spinors::<T, 2>(&geometry)?;
            let ours = call(|| Ok(x.inner_product(&y)?));
            self.row::<T>(work, 2 * bytes(&x), ours, target, Some(Routine::InnerProduct))?;
        }
        if let Some(work) = self.report.wants::<T>("vdot", "large") {
            let [x, y] = self.spinors::<T, 2>(&large)?;
            let beside_cublas =
                (if T::PRECISION == Precision::F64 { 1.0 } else { 0.7 }, Against::Cublas);
            let target = if is_gpu { beside_cublas } else { (0.6, Against::ReadSpeed) };
            self.row::<T>(
                work,
                2 * bytes(&x),
                call(|| Ok(x.vdot(&y)?)),
                target,
                Some(Routine::InnerProduct),
            )?;
        }
        if let Some(work) = self.report.wants::<T>("axpy_norm2", "large") {
            let [x, mut y] = self.spinors::<T, 2>(&large)?;
            let ours = call(|| Ok(y.axpy_norm2(0.001, &x)?));
            let target = Self::read_speed(0.9, 0.85);
            self.row::<T>(work, 3 * bytes(&x), ours, target, Some(Routine::AxpyNorm2))?;
        }
        Ok(())
    }

    fn slices<T: Summable>(&mut self) -> Result<()> {
        for operation in ["slice_sum", "slice_norm2"] {
            for (axis, name) in ["x", "y", "z", "t"].into_iter().enumerate() {
                let Some(work) = self.report.wants::<T>(operation, &format!("large, along {name}"))
                else {
                    continue;
                };
                let [x] = self.spinors::<T, 1>(&large::<T>(C::LARGE_BYTES)?)?;
                let ours = match operation {
                    "slice_sum" => call(|| Ok(x.slice_sum(axis)?)),
                    _ => call(|| Ok(x.slice_norm2(axis)?)),
                };
                self.row::<T>(work, bytes(&x), ours, (0.8, Against::ReadSpeed), None)?;
            }
        }
        Ok(())
    }

    fn block<T: Summable>(&mut self) -> Result<()> {
        let Some(work) = self.report.wants::<T>("block_inner_product", "8x8, large") else {
            return Ok(());
        };
        let fields = self.spinors::<T, { 2 * BLOCK }>(&large::<T>(C::LARGE_BYTES / 4)?)?;
        let (left, right) = fields.split_at(BLOCK);
        let singly = call(|| {
            let pairs = left.iter().flat_map(|x| right.iter().map(|y| x.inner_product(y)));
            Ok(pairs.collect::<Result<Vec<_>, _>>()?)
        });
        let target = (C::target(4.0, 3.0), Against::Other(vec![("64 calls", singly)]));
        let ours = call(|| Ok(block_inner_product(left, right)?));
        let moved = fields.iter().map(bytes).sum();
        self.row::<T>(
            work,
            moved,
            ours,
            target,
            Some(Routine::Block { rows: BLOCK, columns: BLOCK }),
        )
    }

    fn wilson<T: Summable + Arithmetic>(&mut self) -> Result<()> {
        let Some(work) = self.report.wants::<T>("Wilson hopping", "32^4") else { return Ok(()) };
        let (backend, geometry) = (self.contestant.backend(), Geometry::new([32; 4])?);
        let (u, [psi, mut out]) =
            (Gauge::gaussian(backend, &geometry, 9)?, self.spinors::<T, 2>(&geometry)?);
        let ours =
            call(|| Ok(hop(&mut out, &u, &psi, false).and_then(|()| backend.synchronize())?));
        self.row::<T>(work, bytes(&u) + 2 * bytes(&psi), ours, Self::read_speed(0.5, 0.4), None)
    }

    fn site_function<T: Summable>(&mut self) -> Result<()> {
        let Some(work) = self.report.wants::<T>("site_fn! product", "large") else { return Ok(()) };
        let [x, y] = self.spinors::<T, 2>(&large::<T>(C::LARGE_BYTES)?)?;
        let ours = call(|| Ok(site_fn!([x = &x, y = &y], x.inner_product(y)).run()?));
        self.row::<T>(work, 2 * bytes(&x), ours, (0.95, built_in(&x, &y)), None)
    }

    fn spinors<T: Summable, const COUNT: usize>(
        &self,
        geometry: &Geometry,
    ) -> Result<[Fermion<T, C::Backend>; COUNT]> {
        let field = |seed| Field::gaussian(self.contestant.backend(), geometry, seed as u64);
        let fields: Vec<_> = (0..COUNT).map(field).collect::<Result<_, _>>()?;
        Ok(fields.try_into().expect("there are that many"))
    }
}

pub(super) fn plain_helper_row(cpu: &Cpu, report: &mut Report<'_>) -> Result<()> {
    let Some(work) = report.wants::<f64>("site_fn! product", "large, plain helper") else {
        return Ok(());
    };
    let mut rows = Rows { contestant: cpu, report };
    let [x, y] = rows.spinors::<f64, 2>(&large::<f64>(Cpu::LARGE_BYTES)?)?;
    let ours = call(|| Ok(site_fn!([x = &x, y = &y], plain_product(&x, &y)).run()?));
    rows.row::<f64>(work, 2 * bytes(&x), ours, (0.6, built_in(&x, &y)), None)
}

/// With no `site_helper!`, and kept out of line as a larger helper would be.
#[inline(never)]
fn plain_product<N: Number>(x: &Spinor<N>, y: &Spinor<N>) -> Complex<N> {
    use latsum::Algebra;
    (0..4).fold(Complex::zero(), |sum, spin| sum + x[spin].inner_product(y[spin]))
}

fn built_in<'a, L: Lattice>(x: &'a L, y: &'a L) -> Against<'a> {
    Against::Other(vec![("built-in", call(|| Ok(x.inner_product(y)?)))])
}

/// 32³ sites in space, and enough in time for this many bytes of spinors.
pub(super) fn large<T: Summable>(bytes: usize) -> Result<Geometry> {
    let time = bytes.div_ceil(32 * 32 * 32 * size_of::<Spinor<T>>());
    Ok(Geometry::new([32, 32, 32, time.next_multiple_of(4)])?)
}
