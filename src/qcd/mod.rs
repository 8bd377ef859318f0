//! Observables of gauge fields, and diagnostics of Hybrid Monte Carlo.
//!
//! The functions take [`Links`] of any precision and any number N of colours, on a whole lattice in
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

mod clover;
mod hmc;
mod link_sizes;
mod links;
mod plaquette;
mod polyakov;
mod statistics;

use latsum_lattice::{Links, Real};

pub use self::clover::{Clover, clover};
pub use self::hmc::{
    acceptance_rate, delta_h, exact_kinetic_energy, force_sizes, kinetic_energy,
    mean_exp_minus_delta_h, reversibility_violation,
};
pub use self::link_sizes::LinkSizes;
pub(crate) use self::links::{determinant_violation, first_non_finite_link};
pub use self::links::{link_trace, unitarity_violation};
pub use self::plaquette::{
    Plaquette, exact_wilson_action, plaquette, plaquette_by_time, wilson_action,
};
pub use self::polyakov::polyakov_loop;
pub use self::statistics::{Average, average, average_of_replicas};
use crate::base::with_default_float_mode;
use crate::error::{Error, Result};
use crate::field::{Lattice, View};

const DIRECTIONS: usize = 4;
const TIME: usize = 3;

/// The site functions take this one type, so that each is compiled once whoever owns the field.
type Gauge<'a, T, const COLOURS: usize, B> = View<'a, Links<T, COLOURS>, B>;

fn gauge<T: Real, const COLOURS: usize, L: Lattice<Site = Links<T, COLOURS>>>(
    links: &L,
) -> Result<Gauge<'_, T, COLOURS, L::Backend>> {
    let sites = links.geometry();
    let is_spacetime = sites.extents().len() == DIRECTIONS && sites.x_direction() == 0;
    if !is_spacetime || sites.parity().is_some() || sites.volume() == 0 {
        return Err(Error::GaugeLattice { geometry: sites.clone().into() });
    }
    links.layout().part().check_not_given("a gauge observable")?;
    Ok(links.view().global())
}

/// `sum / count`, whatever the floating-point mode of the caller.
fn mean(sum: f64, count: usize) -> f64 {
    with_default_float_mode(|| sum / count as f64)
}
