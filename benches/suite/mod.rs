//! The speed targets, each with its work and its peers. `latsum bench` and criterion both run these.

#[path = "../peers/cpu.rs"]
mod cpu_peers;
mod data;
#[path = "../peers/gpu.rs"]
mod gpu_peers;

use std::hint::black_box;

use anyhow::Result;
use latsum::{Backend, Cpu, Cuda, Field, Geometry, Lattice, Precision, Real, Site, Spinor};

use self::cpu_peers::Summable;
use self::data::Data;
pub(crate) use self::gpu_peers::GpuPeers;

/// One call, up to the result on the host.
pub(crate) type Call<'a> = dyn FnMut() -> Result<()> + 'a;

type Peers<'a> = Vec<(&'static str, Box<Call<'a>>)>;

pub(crate) struct Row<'a> {
    pub(crate) work: String,
    pub(crate) backend: &'static str,
    pub(crate) bytes: usize,
    /// The least that the fastest peer's time over ours should be.
    pub(crate) target: f64,
    pub(crate) ours: Box<Call<'a>>,
    pub(crate) peers: Peers<'a>,
}

type Report<'a> = &'a mut dyn FnMut(Row<'_>) -> Result<()>;

/// A back end with its peers and its targets.
trait Contestant {
    type Backend: Backend;

    const LARGE_BYTES: usize;
    const NORM_TARGET: f64;

    fn backend(&self) -> &Self::Backend;

    fn sum_target(data: Data, precision: Precision) -> f64;

    /// Plain, inexact sums over the field's own memory.
    fn readers<'a, S: Site<Real: Summable>>(
        &'a self,
        field: &'a Field<S, Self::Backend>,
    ) -> Result<Peers<'a>>;
}

impl Contestant for Cpu {
    type Backend = Self;

    const LARGE_BYTES: usize = 256 << 20;
    const NORM_TARGET: f64 = 0.95;

    fn backend(&self) -> &Self {
        self
    }

    fn sum_target(data: Data, precision: Precision) -> f64 {
        match data {
            Data::Gaussian if precision == Precision::F32 => 0.85,
            Data::Gaussian => 0.9,
            Data::Decaying => 0.7,
            Data::RandomExponents => 0.1,
        }
    }

    fn readers<'a, S: Site<Real: Summable>>(
        &'a self,
        field: &'a Field<S, Self>,
    ) -> Result<Peers<'a>> {
        let (simd, reals) = (self.simd(), field.packed());
        let mut peers: Peers<'a> =
            vec![("SIMD sum", call(move || Ok(cpu_peers::on_all_threads(simd, reals))))];
        if size_of_val(reals) < Self::LARGE_BYTES {
            peers.push(("1-thread sum", call(move || Ok(cpu_peers::on_this_thread(simd, reals)))));
        }
        Ok(peers)
    }
}

impl Contestant for GpuPeers {
    type Backend = Cuda;

    const LARGE_BYTES: usize = 1 << 30;
    const NORM_TARGET: f64 = 0.9;

    fn backend(&self) -> &Cuda {
        &self.gpu
    }

    fn sum_target(data: Data, _: Precision) -> f64 {
        match data {
            Data::Gaussian => 0.95,
            Data::Decaying => 0.85,
            Data::RandomExponents => 0.12,
        }
    }

    fn readers<'a, S: Site<Real: Summable>>(
        &'a self,
        field: &'a Field<S, Cuda>,
    ) -> Result<Peers<'a>> {
        let reals = gpu_peers::Reals::of(field)?;
        let mut peers: Peers<'a> = vec![("plain kernel", call(move || self.plain_sum(reals)))];
        if let Some(cub) = &self.cub {
            peers.push(("CUB", call(move || cub.sum(reals))));
        }
        Ok(peers)
    }
}

pub(crate) fn cpu_rows(cpu: &Cpu, report: Report<'_>) -> Result<()> {
    large_rows::<_, f64>(cpu, report)?;
    large_rows::<_, f32>(cpu, report)?;
    let field = spinors_in_cache(cpu)?;
    report(sum_row("8^4 spinors", &field, 0.3, cpu.readers(&field)?))
}

pub(crate) fn gpu_rows(peers: &GpuPeers, report: Report<'_>) -> Result<()> {
    large_rows::<_, f64>(peers, report)?;
    large_rows::<_, f32>(peers, report)?;
    for kib in [4, 1024] {
        small_row::<f64, 1>(peers, kib, report)?;
        small_row::<f64, 2>(peers, kib, report)?;
        small_row::<f32, 1>(peers, kib, report)?;
        small_row::<f32, 2>(peers, kib, report)?;
    }
    let field = spinors_in_cache(&peers.gpu)?;
    let empty_launch = vec![("empty launch", call(|| peers.empty_launch()))];
    report(sum_row("8^4 spinors", &field, 1.0 / 2.3, empty_launch))
}

fn large_rows<C: Contestant, T: Summable>(contestant: &C, report: Report<'_>) -> Result<()> {
    large_sum_row::<C, T, 1>(contestant, Data::Gaussian, report)?;
    large_sum_row::<C, T, 2>(contestant, Data::Gaussian, report)?;
    large_sum_row::<C, T, 18>(contestant, Data::Gaussian, report)?;
    large_sum_row::<C, T, 24>(contestant, Data::Gaussian, report)?;
    large_sum_row::<C, T, 72>(contestant, Data::Gaussian, report)?;
    large_sum_row::<C, T, 288>(contestant, Data::Gaussian, report)?;
    for data in [Data::Decaying, Data::RandomExponents] {
        large_sum_row::<C, T, 1>(contestant, data, report)?;
        large_sum_row::<C, T, 24>(contestant, data, report)?;
        large_sum_row::<C, T, 288>(contestant, data, report)?;
    }
    let geometry = data::geometry(C::LARGE_BYTES / size_of::<Spinor<T>>())?;
    let field = Field::<Spinor<T>, _>::gaussian(contestant.backend(), geometry, 1)?;
    let peers = contestant.readers(&field)?;
    report(row(
        "norm2",
        "large, spinors",
        &field,
        C::NORM_TARGET,
        call(|| Ok(field.norm2()?)),
        peers,
    ))
}

fn large_sum_row<C: Contestant, T: Summable, const REALS: usize>(
    contestant: &C,
    data: Data,
    report: Report<'_>,
) -> Result<()> {
    let geometry = data::geometry(C::LARGE_BYTES / size_of::<[T; REALS]>())?;
    let field = data.field::<T, REALS, _>(contestant.backend(), &geometry)?;
    let (what, target) =
        (format!("large, {REALS} a site{data}"), C::sum_target(data, T::PRECISION));
    report(sum_row(&what, &field, target, contestant.readers(&field)?))
}

fn small_row<T: Summable, const REALS: usize>(
    peers: &GpuPeers,
    kib: usize,
    report: Report<'_>,
) -> Result<()> {
    let geometry = Geometry::new([(kib << 10) / size_of::<[T; REALS]>()])?;
    let field = Data::Gaussian.field::<T, REALS, _>(&peers.gpu, &geometry)?;
    // The target names CUB, which is the last peer when it is there.
    let peer = peers.readers(&field)?.pop().into_iter().collect();
    report(sum_row(&format!("{kib} KiB, {REALS} a site"), &field, 1.0, peer))
}

fn spinors_in_cache<B: Backend>(backend: &B) -> Result<Field<Spinor<f64>, B>> {
    Ok(Field::gaussian(backend, Geometry::new([8; 4])?, 1)?)
}

fn sum_row<'a, S: Site, B: Backend>(
    what: &str,
    field: &'a Field<S, B>,
    target: f64,
    peers: Peers<'a>,
) -> Row<'a> {
    row("sum_d", what, field, target, call(|| Ok(field.sum_d()?)), peers)
}

fn row<'a, S: Site, B: Backend>(
    operation: &str,
    what: &str,
    field: &Field<S, B>,
    target: f64,
    ours: Box<Call<'a>>,
    peers: Peers<'a>,
) -> Row<'a> {
    let work = format!("{operation} {}, {what}", S::Real::PRECISION);
    let bytes = field.geometry().volume() * field.reals_per_site() * size_of::<S::Real>();
    Row { work, backend: field.backend().name(), bytes, target, ours, peers }
}

/// Keeps the compiler from dropping the work along with its result.
fn call<'a, T>(work: impl Fn() -> Result<T> + 'a) -> Box<Call<'a>> {
    Box::new(move || work().map(|result| drop(black_box(result))))
}
