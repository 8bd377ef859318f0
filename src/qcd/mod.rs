//! Observables of gauge fields, the gradient [`Flow`], and diagnostics of Hybrid Monte Carlo.
//!
//! The functions take [`Links`](crate::Links) of any precision and any number N of colours, on a whole lattice in
//! x, y, z and t with periodic wrap. V is its volume. Like all of latsum's results, theirs have the
//! same bits on any back end, in any layout and on any ranks. They are always those of the whole
//! lattice, even for a [local](crate::Lattice::local) view.
//!
//! ```
//! use latsum::{ColourMatrix, Cpu, Field, Geometry, Links, Vector, qcd};
//!
//! let unit: Links<f64> = Vector([ColourMatrix::identity(); 4]);
//! let u = Field::from_fn(&Cpu::new(), Geometry::new([4, 4, 4, 8])?, |_| unit)?;
//! assert_eq!(qcd::plaquette(&u)?.all, 1.0);
//! assert_eq!(qcd::clover(&u)?.topological_charge, 0.0);
//! # Ok::<(), latsum::Error>(())
//! ```

mod algebra;
mod clover;
mod flow;
mod gauge;
mod hmc;
mod link_sizes;
mod links;
mod loops;
mod matrices;
mod plaquette;
mod polyakov;
mod scales;
mod schedule;
mod statistics;

pub use self::algebra::{exponential, staples, to_algebra};
pub use self::clover::{Clover, Trace, clover, clover_by_time, traceless_clover};
pub use self::flow::{Flow, FlowPoint};
#[doc(hidden)]
pub use self::gauge::Gauge;
pub(crate) use self::gauge::colours_of;
pub use self::hmc::{
    acceptance_rate, delta_h, exact_kinetic_energy, force_sizes, kinetic_energy,
    mean_exp_minus_delta_h, reversibility_violation,
};
pub use self::link_sizes::LinkSizes;
pub use self::links::{link_trace, unitarity_violation};
pub use self::loops::wilson_loops;
pub use self::plaquette::{
    Plaquette, exact_wilson_action, plaquette, plaquette_by_time, wilson_action,
};
pub use self::polyakov::polyakov_loop;
pub use self::scales::{SU3_REFERENCE, Scales, flow_scales};
pub use self::schedule::Schedule;
pub use self::statistics::{Average, average, average_of_function, average_of_replicas};
use crate::base::with_default_float_mode;

const DIRECTIONS: usize = 4;
const TIME: usize = 3;

/// `sum / count`, whatever the floating-point mode of the caller.
fn mean(sum: f64, count: usize) -> f64 {
    with_default_float_mode(|| sum / count as f64)
}
