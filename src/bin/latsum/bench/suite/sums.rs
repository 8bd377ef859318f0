//! The rows of `sum_d`.

use anyhow::Result;
use latsum::{Backend, Cpu, Field, Geometry, Lattice, Precision, Spinor};

use super::contestant::Contestant;
use super::cpu_peers::Summable;
use super::data::{self, Data};
use super::{GpuPeers, Peers, Report, Row, bytes, call};

pub(super) fn cpu_rows(cpu: &Cpu, report: &mut Report<'_>) -> Result<()> {
    large_rows::<_, f64>(cpu, report)?;
    large_rows::<_, f32>(cpu, report)?;
    let Some(work) = report.wants::<f64>("sum_d", "8^4 spinors") else { return Ok(()) };
    let field = spinors_in_cache(cpu)?;
    (report.measure)(row(work, &field, 0.3, cpu.readers(&field)?))
}

pub(super) fn gpu_rows(peers: &GpuPeers, report: &mut Report<'_>) -> Result<()> {
    large_rows::<_, f64>(peers, report)?;
    large_rows::<_, f32>(peers, report)?;
    for kib in [4, 1024] {
        small_row::<f64, 1>(peers, kib, report)?;
        small_row::<f64, 2>(peers, kib, report)?;
        small_row::<f32, 1>(peers, kib, report)?;
        small_row::<f32, 2>(peers, kib, report)?;
    }
    let Some(work) = report.wants::<f64>("sum_d", "8^4 spinors") else { return Ok(()) };
    let field = spinors_in_cache(&peers.gpu)?;
    let empty_launch = vec![("empty launch", call(|| peers.empty_launch()))];
    (report.measure)(row(work, &field, 1.0 / 2.3, empty_launch))
}

fn large_rows<C: Contestant, T: Summable>(contestant: &C, report: &mut Report<'_>) -> Result<()> {
    large_row::<C, T, 1>(contestant, Data::Gaussian, report)?;
    large_row::<C, T, 2>(contestant, Data::Gaussian, report)?;
    large_row::<C, T, 18>(contestant, Data::Gaussian, report)?;
    large_row::<C, T, 24>(contestant, Data::Gaussian, report)?;
    large_row::<C, T, 72>(contestant, Data::Gaussian, report)?;
    large_row::<C, T, 288>(contestant, Data::Gaussian, report)?;
    for data in [Data::Decaying, Data::RandomExponents] {
        large_row::<C, T, 1>(contestant, data, report)?;
        large_row::<C, T, 24>(contestant, data, report)?;
        large_row::<C, T, 288>(contestant, data, report)?;
    }
    Ok(())
}

fn large_row<C: Contestant, T: Summable, const REALS: usize>(
    contestant: &C,
    data: Data,
    report: &mut Report<'_>,
) -> Result<()> {
    let what = format!("large, {REALS} a site{data}");
    let Some(work) = report.wants::<T>("sum_d", &what) else { return Ok(()) };
    let geometry = data::geometry(C::LARGE_BYTES / size_of::<[T; REALS]>())?;
    let field = data.field::<T, REALS, _>(contestant.backend(), &geometry)?;
    let target = match data {
        Data::Gaussian if T::PRECISION == Precision::F32 => C::target(0.95, 0.85),
        Data::Gaussian => C::target(0.95, 0.9),
        Data::Decaying => C::target(0.85, 0.7),
        Data::RandomExponents => C::target(0.12, 0.1),
    };
    (report.measure)(row(work, &field, target, contestant.readers(&field)?))
}

fn small_row<T: Summable, const REALS: usize>(
    peers: &GpuPeers,
    kib: usize,
    report: &mut Report<'_>,
) -> Result<()> {
    let what = format!("{kib} KiB, {REALS} a site");
    let Some(work) = report.wants::<T>("sum_d", &what) else { return Ok(()) };
    let geometry = Geometry::new([(kib << 10) / size_of::<[T; REALS]>()])?;
    let field = Data::Gaussian.field::<T, REALS, _>(&peers.gpu, &geometry)?;
    // The target names CUB, which is the last peer when it is there.
    let peer = peers.readers(&field)?.pop().into_iter().collect();
    (report.measure)(row(work, &field, 1.0, peer))
}

fn spinors_in_cache<B: Backend>(backend: &B) -> Result<Field<Spinor<f64>, B>> {
    Ok(Field::gaussian(backend, Geometry::new([8; 4])?, 1)?)
}

fn row<'a>(work: String, field: &'a impl Lattice, target: f64, peers: Peers<'a>) -> Row<'a> {
    let (backend, ours) = (field.backend().name(), call(|| Ok(field.sum_d()?)));
    Row { work, backend, bytes: bytes(field), target: Some(target), ours, peers, cublas: None }
}
