//! The one parallel loop of host work, such as packing and reading files.
//!
//! rayon's own iterators would be compiled anew for each site type, in each user's crate.

use std::convert::Infallible;
use std::sync::Mutex;

use rayon::prelude::*;

use super::unpoisoned;

/// Does `work` on the items, up to an error. It uses rayon, so call it within `Memory::on_host`.
///
/// Each item costs a lock, and so should be some microseconds of work.
pub(crate) fn try_for_each<Item, E: Send>(
    items: impl ExactSizeIterator<Item = Item> + Send,
    work: impl Fn(Item) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let (tasks, rest) = (items.len(), Mutex::new(Ok(items)));
    let lock = || unpoisoned(rest.lock());
    repeat(tasks, &|| {
        let next = lock().as_mut().ok().and_then(Iterator::next);
        if let Some(Err(error)) = next.map(&work) {
            *lock() = Err(error);
        }
    });
    unpoisoned(rest.into_inner()).map(drop)
}

pub(crate) fn for_each<Item>(
    items: impl ExactSizeIterator<Item = Item> + Send,
    work: impl Fn(Item) + Sync,
) {
    let Ok(()) = try_for_each::<_, Infallible>(items, |item| {
        work(item);
        Ok(())
    });
}

fn repeat(times: usize, task: &(dyn Fn() + Sync)) {
    (0..times).into_par_iter().for_each(|_| task());
}
