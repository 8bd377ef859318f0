//! The speed targets, each with its work and its peers. `latsum bench` and criterion both run these.

pub(crate) mod blas;
mod borrowed;
pub(crate) mod contestant;
pub(crate) mod cpu_peers;
pub(crate) mod cublas;
mod data;
mod gauge;
mod gpu_peers;
pub(crate) mod hopping;
mod lender;
mod many;
mod plain_cg;
mod ranges;
mod rows;
mod solver;
mod sums;

use std::hint::black_box;
use std::io::{self, Write};

use anyhow::Result;
use latsum::{Cpu, Lattice, Real, Site};

pub(crate) use self::gpu_peers::GpuPeers;

/// One call, up to the result on the host.
pub(crate) type Call<'a> = dyn FnMut() -> Result<()> + 'a;

pub(crate) type Peers<'a> = Vec<(&'static str, Box<Call<'a>>)>;

pub(crate) struct Row<'a> {
    pub(crate) work: String,
    pub(crate) backend: &'static str,
    pub(crate) bytes: usize,
    /// The least that the fastest peer's time over ours should be.
    pub(crate) target: Option<f64>,
    pub(crate) ours: Box<Call<'a>>,
    pub(crate) peers: Peers<'a>,
    /// The same work by cuBLAS, where the target is set against something else.
    pub(crate) cublas: Option<Box<Call<'a>>>,
}

/// Takes the rows whose work contains the text of `filter`.
pub(crate) struct Report<'a> {
    pub(crate) filter: &'a str,
    pub(crate) measure: &'a mut dyn FnMut(Row<'_>) -> Result<()>,
}

impl Report<'_> {
    /// The name of a row, if it is wanted. Its fields take long to make, so this comes first.
    fn wants<T: Real>(&self, operation: &str, what: &str) -> Option<String> {
        Some(format!("{operation} {}, {what}", T::PRECISION))
            .filter(|work| work.contains(self.filter))
    }
}

pub(crate) fn cpu_rows(
    cpu: &Cpu,
    blas: Option<&blas::Blas>,
    report: &mut Report<'_>,
) -> Result<()> {
    sums::cpu_rows(cpu, report)?;
    solver::rows(cpu, report)?;
    solver::plain_helper_row(cpu, report)?;
    many::cpu_rows(cpu, blas, report)?;
    borrowed::rows(cpu, report)?;
    gauge::rows(cpu, report)?;
    ranges::rows(cpu, report)
}

pub(crate) fn gpu_rows(peers: &GpuPeers, report: &mut Report<'_>) -> Result<()> {
    sums::gpu_rows(peers, report)?;
    if peers.cublas.is_none() {
        _ = writeln!(io::stderr(), "cuBLAS (libcublas) was not found, so it is not measured");
    }
    if peers.cub.is_none() {
        _ = writeln!(io::stderr(), "CUB was not given, so scans have no peer and are not measured");
    }
    solver::rows(peers, report)?;
    many::gpu_rows(peers, report)?;
    borrowed::rows(peers, report)?;
    gauge::rows(peers, report)?;
    ranges::rows(peers, report)
}

pub(crate) fn bytes<L: Lattice>(field: &L) -> usize {
    field.geometry().volume() * field.reals_per_site() * size_of::<<L::Site as Site>::Real>()
}

/// Keeps the compiler from dropping the work along with its result.
pub(crate) fn call<'a, T>(mut work: impl FnMut() -> Result<T> + 'a) -> Box<Call<'a>> {
    Box::new(move || work().map(|result| drop(black_box(result))))
}
