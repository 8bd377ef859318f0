//! The packings of a thread's last views. A solver in C describes the same few shapes on every call,
//! and to work one out takes as long as to reduce a small field.

use std::any::TypeId;
use std::cell::Cell;
use std::sync::Arc;

use latsum_lattice::{Order, ShapeError, Site};

use super::Shape;
use crate::backend::Backend;
use crate::base::Reused;
use crate::work::Packing;

/// Both parities and both precisions, on each level of a multigrid solver.
const MOST_KEPT: usize = 32;

/// The type of a site, the order, the number of reals, and the shape.
type Key = (TypeId, Order, usize, Shape);

thread_local!(static RECENT: Cell<Vec<(Key, Arc<Packing>)>> = Cell::default());

/// [`Shape::resolve_borrowed`].
pub(super) fn resolve<S: Site>(
    shape: Shape,
    backend: &impl Backend,
    order: Order,
    len: usize,
) -> Result<Arc<Packing>, ShapeError> {
    // Only there does it depend on the back end.
    if backend.ranks().size() > 1 {
        return shape.resolve_borrowed::<S>(backend, order, len).map(Arc::new);
    }
    let (key, mut recent) = ((TypeId::of::<S>(), order, len, shape), Reused::take(&RECENT));
    if let Some((_, packing)) = recent.iter().find(|(known, _)| *known == key) {
        return Ok(packing.clone());
    }
    let packing = Arc::new(key.3.clone().resolve_borrowed::<S>(backend, order, len)?);
    recent.truncate(MOST_KEPT - 1);
    recent.insert(0, (key, packing.clone()));
    Ok(packing)
}
