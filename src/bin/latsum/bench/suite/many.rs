//! The rows of many results: block products, bases, bins and short groups.

use anyhow::Result;
use latsum::{
    Backend, Buffer, Complex64, Cpu, Field, Geometry, Lanes, Lattice, Partition, Shape, basis,
    block_inner_product, range_fn,
};

use super::blas::Blas;
use super::contestant::Contestant;
use super::cublas::Routine;
use super::hopping::Fermion;
use super::rows::{Against, Rows};
use super::{GpuPeers, Peers, Report, bytes, call, cpu_peers};

const VECTORS: usize = 32;
const ROW_LEN: usize = 64;

fn spinors<B: Backend>(backend: &B, count: usize) -> Result<Vec<Fermion<f64, B>>> {
    let field = |seed| Field::gaussian(backend, Geometry::new([16; 4])?, seed as u64);
    Ok((0..count).map(field).collect::<Result<_, _>>()?)
}

pub(super) fn cpu_rows(cpu: &Cpu, blas: Option<&Blas>, report: &mut Report<'_>) -> Result<()> {
    let mut rows = Rows { contestant: cpu, report };
    for (blas, (shape, target)) in
        blas.into_iter().flat_map(|blas| [([64, 1], 0.9), ([32, 32], 0.3)].map(|row| (blas, row)))
    {
        rows.block_product(shape, target, |len| {
            Ok(Against::Other(vec![("BLAS", blas.product(shape, len))]))
        })?;
    }
    rows.bases()?;
    rows.bins([1 << 23, 4096], 0.5, |x, index, bins| {
        Ok(vec![(
            "1-thread loop",
            call(move || Ok(cpu_peers::bin_count(x.as_slice(), index.as_slice(), bins))),
        )])
    })?;
    rows.short_rows(0.5, |x| {
        let sums =
            move || x.packed().chunks(ROW_LEN).map(|row| row.iter().sum()).collect::<Vec<f64>>();
        Against::Other(vec![("1-thread loop", call(move || Ok(sums())))])
    })
}

pub(super) fn gpu_rows(peers: &GpuPeers, report: &mut Report<'_>) -> Result<()> {
    let mut rows = Rows { contestant: peers, report };
    for (shape, target) in [([64, 1], 0.9), ([8, 8], 0.9), ([64, 64], 0.35), ([256, 12], 0.4)] {
        rows.block_product(shape, target, |_| Ok(Against::Cublas))?;
    }
    rows.bases()?;
    for bins in [64, 4096, 1 << 16, 1 << 22] {
        rows.bins([1 << 26, bins], 0.4, |x, index, bins| peers.atomics(x, index, bins))?;
    }
    rows.short_rows(0.4, |_| Against::ReadSpeed)
}

type Line<T, C> = Buffer<T, 1, <C as Contestant>::Backend>;

impl<'c, C: Contestant> Rows<'c, '_, C> {
    /// `against` gets the complex numbers in a field.
    fn block_product(
        &mut self,
        [rows, columns]: [usize; 2],
        target: f64,
        against: impl FnOnce(usize) -> Result<Against<'c>>,
    ) -> Result<()> {
        let what = format!("{rows}x{columns}, 16^4");
        let Some(work) = self.report.wants::<f64>("block_inner_product", &what) else {
            return Ok(());
        };
        let fields = spinors(self.contestant.backend(), rows + columns)?;
        let (left, right) = fields.split_at(rows);
        let (ours, against) = (
            call(|| Ok(block_inner_product(left, right)?)),
            against(bytes(&left[0]) / size_of::<Complex64>())?,
        );
        self.row::<f64>(
            work,
            fields.iter().map(bytes).sum(),
            ours,
            (target, against),
            Some(Routine::Block { rows, columns }),
        )
    }

    fn bases(&mut self) -> Result<()> {
        let backend = self.contestant.backend();
        for operation in ["basis::axpy", "basis::project", "basis::promote", "basis::rotate"] {
            let Some(work) = self.report.wants::<f64>(operation, "32 of 16^4") else { continue };
            let (mut vectors, mut fine) =
                (spinors(backend, VECTORS)?, spinors(backend, 1)?.remove(0));
            let mut coarse = Field::<[Complex64; VECTORS], _>::gaussian(
                backend,
                fine.shape().coarsened([4; 4])?,
                1,
            )?;
            let factors: Vec<_> = (0..VECTORS).map(|k| Complex64::cis(k as f64) / 64.0).collect();
            // A unitary matrix keeps the numbers from growing.
            let turn = |k: usize| {
                Complex64::cis(std::f64::consts::TAU * k as f64 / VECTORS as f64)
                    / (VECTORS as f64).sqrt()
            };
            let q: Vec<Vec<_>> =
                (0..VECTORS).map(|j| (0..VECTORS).map(|k| turn(j * k)).collect()).collect();
            let (moved, target) = match operation {
                "basis::axpy" => (VECTORS + 2, Some(0.7)),
                "basis::rotate" => (2 * VECTORS, None),
                _ => (VECTORS + 1, Some(0.7)),
            };
            let moved = moved * bytes(&fine);
            let ours = call(|| {
                match operation {
                    "basis::axpy" => basis::axpy(&mut fine, &factors, &vectors),
                    "basis::project" => basis::project(&mut coarse, &fine, &vectors),
                    "basis::promote" => basis::promote(&mut fine, &coarse, &vectors),
                    _ => basis::rotate(&mut vectors, &q),
                }?;
                Ok(backend.synchronize()?)
            });
            self.row::<f64>(work, moved, ours, (target, Against::ReadSpeed), None)?;
        }
        Ok(())
    }

    fn bins(
        &mut self,
        [len, bins]: [usize; 2],
        target: f64,
        peers: impl for<'a> FnOnce(&'a Line<f64, C>, &'a Line<i32, C>, usize) -> Result<Peers<'a>>,
    ) -> Result<()> {
        let what = format!("2^{} into {bins} bins", len.ilog2());
        let Some(work) = self.report.wants::<f64>("indexed_sum", &what) else { return Ok(()) };
        let (backend, line) = (
            self.contestant.backend(),
            Shape::from(Geometry::new([len])?).with_lanes(Lanes::Count(1)),
        );
        let x = Buffer::from_slice(
            backend,
            [len],
            Field::<f64, _>::gaussian(&Cpu::new(), line.clone(), 1)?.packed(),
        )?;
        let draws = Field::<f64, _>::uniform(&Cpu::new(), line, 2)?;
        let index =
            Buffer::from_fn(backend, [len], |[k]| (draws.packed()[k] * bins as f64) as i32)?;
        let ours = call(|| {
            Ok(range_fn!(backend, [i in 0..len], [x = &x, index = &index], (index.at([i]), x.at([i]))).indexed_sum(bins)?)
        });
        self.row::<f64>(
            work,
            12 * len,
            ours,
            (target, Against::Other(peers(&x, &index, bins)?)),
            None,
        )
    }

    fn short_rows(
        &mut self,
        target: f64,
        against: impl FnOnce(&Field<f64, C::Backend>) -> Against<'_>,
    ) -> Result<()> {
        let Some(work) = self.report.wants::<f64>("sum_by", "2^18 rows of 64") else {
            return Ok(());
        };
        let shape = Shape::from(Geometry::new([ROW_LEN, 1 << 18])?).with_lanes(Lanes::Count(1));
        let (x, rows) =
            (Field::<f64, _>::gaussian(self.contestant.backend(), shape, 1)?, Partition::axes([1]));
        self.row::<f64>(work, bytes(&x), call(|| Ok(x.sum_by(&rows)?)), (target, against(&x)), None)
    }
}
