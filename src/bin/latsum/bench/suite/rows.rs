//! Puts a row's work beside its peers.

use anyhow::Result;
use latsum::{Backend, Field, Geometry};

use super::contestant::Contestant;
use super::cpu_peers::Summable;
use super::cublas::Routine;
use super::{Call, Peers, Report, Row};

pub(super) struct Rows<'a, 'r, C> {
    pub(super) contestant: &'a C,
    pub(super) report: &'a mut Report<'r>,
}

/// What a row's target is set against.
pub(super) enum Against<'a> {
    /// A plain sum of as many bytes as the work moves.
    ReadSpeed,
    Cublas,
    Other(Peers<'a>),
}

impl<C: Contestant> Rows<'_, '_, C> {
    pub(super) fn read_speed(on_gpu: f64, on_cpu: f64) -> (f64, Against<'static>) {
        (C::target(on_gpu, on_cpu), Against::ReadSpeed)
    }

    pub(super) fn row<T: Summable>(
        &mut self,
        work: String,
        bytes: usize,
        ours: Box<Call<'_>>,
        (target, against): (impl Into<Option<f64>>, Against<'_>),
        routine: Option<Routine>,
    ) -> Result<()> {
        let (contestant, backend) = (self.contestant, self.contestant.backend());
        let needs_array = !matches!(against, Against::Other(_))
            || (routine.is_some() && backend.name() == "cuda");
        let reals = if needs_array { bytes / size_of::<T>() } else { 0 };
        let array = Field::<T, _>::uniform(backend, Geometry::new([reals])?, 1)?;
        let mut cublas =
            routine.map(|routine| contestant.cublas(routine, &array)).transpose()?.flatten();
        let peers = match against {
            Against::ReadSpeed => contestant.readers(&array)?,
            Against::Cublas if cublas.is_none() => return Ok(()),
            Against::Cublas => cublas.take().map(|call| ("cuBLAS", call)).into_iter().collect(),
            Against::Other(peers) => peers,
        };
        let (backend, target) = (backend.name(), target.into());
        (self.report.measure)(Row { work, backend, bytes, target, ours, peers, cublas })
    }
}
