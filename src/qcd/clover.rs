//! What is made of the clover field strength.

use std::f64::consts::PI;

use latsum_lattice::{Double, Links, Real};

use super::algebra::{Around, Square, staple_pair};
use super::matrices::{Matrices, Matrix, Near};
use super::{Gauge, TIME, mean};
use crate::backend::Backend;
use crate::base::{ExactSum, inlined, with_default_float_mode};
use crate::call::Operation;
use crate::error::Result;
use crate::field::Lattice;
use crate::work::WordContext;

/// Each plane with its dual.
const DUAL_PLANES: [[u64; 4]; 3] = [[1, 2, 3, 0], [2, 0, 3, 1], [0, 1, 3, 2]];

/// Observables of the field strength F_μν = (Q_μν − Q_μν†) / 8, where Q_μν(x) is the sum of the four
/// plaquettes that start and end at x.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Clover {
    /// Σ_x Re tr [F_yz F_tx + F_zx F_ty + F_xy F_tz] / 4π². It tells the topology only after some [`Flow`](super::Flow).
    pub topological_charge: f64,
    /// −Σ_x Σ_(μ<ν) Re tr F_μν² / V.
    pub energy_density: f64,
}

/// What becomes of the trace of the field strength.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trace {
    /// As in Grid.
    Kept,
    /// As in MILC and QUDA.
    Removed,
}

/// The topological charge and the energy density, as Grid has them.
pub fn clover<T: Real, const COLOURS: usize>(
    u: &impl Lattice<Site = Links<T, COLOURS>>,
) -> Result<Clover> {
    Gauge::of(u)?.clover(Trace::Kept)
}

/// The same from a field strength without its trace.
pub fn traceless_clover<T: Real, const COLOURS: usize>(
    u: &impl Lattice<Site = Links<T, COLOURS>>,
) -> Result<Clover> {
    Gauge::of(u)?.clover(Trace::Removed)
}

/// Either for each time slice: the charge that lies in it, and its mean energy density.
pub fn clover_by_time<T: Real, const COLOURS: usize>(
    u: &impl Lattice<Site = Links<T, COLOURS>>,
    trace: Trace,
) -> Result<Vec<Clover>> {
    Gauge::of(u)?.clover_by_time(trace)
}

#[doc(hidden)]
impl<B: Backend> Gauge<'_, B> {
    pub fn clover(&self, trace: Trace) -> Result<Clover> {
        Ok(self.clovers(trace, false)?[0])
    }

    pub fn clover_by_time(&self, trace: Trace) -> Result<Vec<Clover>> {
        self.clovers(trace, true)
    }

    fn clovers(&self, trace: Trace, is_sliced: bool) -> Result<Vec<Clover>> {
        let slices = if is_sliced { self.geometry().extents()[TIME] } else { 1 };
        let mut totals = vec![ExactSum::new(); 2 * slices];
        for planes in DUAL_PLANES {
            let mut call = self.stencil("clover", &["u"]).rounded_to(None);
            call.pass(planes.into_iter().chain([(trace == Trace::Removed).into()]));
            let pair =
                self.run::<DualPlanes>(if is_sliced { call.by_slice(TIME) } else { call })?;
            totals.iter_mut().zip(pair.exact.iter()).for_each(|(total, sum)| *total += sum);
        }
        let of_sums = |[charge, energy]: &[ExactSum; 2]| Clover {
            topological_charge: with_default_float_mode(|| charge.to_f64() / (4.0 * PI * PI)),
            energy_density: mean(energy.to_f64(), self.geometry().volume() / slices),
        };
        Ok(totals.as_chunks().0.iter().map(of_sums).collect())
    }
}

/// Its arguments are the directions of two planes, and whether to remove the trace.
struct DualPlanes;

impl Operation for DualPlanes {
    const SUMS: usize = 2;

    #[inline(always)]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let matrices = Matrices::new(site);
        let (u, last) = (matrices.field(0), matrices.zero());
        // A loop keeps the kernel quick to compile. The first plane meets zeros, and the second its dual.
        let [charge, energy] = matrices.fold(
            0.into()..2.into(),
            [N::constant(0.0); 2],
            inlined!(|plane, [_, energy]: [N; 2]| {
                let f = field_strength(
                    u,
                    site.argument(plane * 2),
                    site.argument(plane * 2 + 1.into()),
                );
                matrices.repeat(
                    0.into()..site.argument(4.into()),
                    inlined!(|_| f.assign(f.without_trace())),
                );
                // F† = −F, so Re tr F G = −⟨F, G⟩.
                let terms = [-last.dot_re(f), energy + f.dot_re(f)];
                last.assign(f);
                terms
            }),
        );
        site.contribute(0, charge);
        site.contribute(1, energy);
    }
}

/// Leaves that share a link along μ are added before that link is multiplied in. The lower ones are taken
/// backwards, which changes only their sign in Q − Q†.
#[inline(always)]
fn field_strength<'a, N: Double, C: WordContext<N>>(
    u: Near<'a, N, C>,
    mu: C::Index,
    nu: C::Index,
) -> Matrix<'a, N, C> {
    let [upper, lower] = staple_pair(u, mu, nu);
    let (ahead, behind) = (u.link(mu) * (upper - lower), u.moved(mu, -1));
    let [upper, lower] = staple_pair(behind, mu, nu);
    let leaves = ahead + (upper - lower) * behind.link(mu);
    (leaves - leaves.dagger()).scaled(N::constant(0.125))
}
