use crate::backend::Sink;
use crate::exact::Window;
use crate::{Backend, Field, Lattice, Result, Site, host_memory};

/// Sums each component. A very large site is taken in passes, to keep the long accumulators few.
pub(crate) fn sum<S: Site, B: Backend, Out>(field: &Field<S, B>) -> Result<Vec<Out>>
where
    Vec<Out>: Sink,
{
    let reals = field.reals_per_site();
    let mut sums = host_memory::reserve(reals)?;
    if field.geometry().volume() == 0 {
        (0..reals).for_each(|_| sums.take(Window::ZERO));
    }
    while sums.len() < reals {
        let components = sums.len()..reals.min(sums.len() + B::COMPONENTS_PER_PASS);
        field.backend.sum(field.layout(), field.input(), components, &mut sums)?;
    }
    Ok(sums)
}
