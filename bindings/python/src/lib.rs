//! `latsum._native`, which is private to the package in `python/`. `_native.pyi` has its types.
//!
//! A call turns Python's arrays into [`arrays::Tensor`]s, holds them in a [`call::Call`], and picks the
//! directions of their lattice. `latsum-erased` does the rest.

mod arrays;
mod bases;
mod bins;
mod call;
mod comparisons;
mod devices;
mod errors;
mod files;
mod gauge;
mod links;
mod logbook;
mod package;
mod products;
mod reductions;
mod results;
mod statistics;
mod sums;
mod updates;
mod worker;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        bases::{combine, orthonormalize, transfer},
        bins::{by_axes, by_blocks, by_index},
        comparisons::{add_fingerprints, difference, fingerprint},
        errors::LatsumError,
        files::{header, read, write},
        gauge::{measure_array, measure_by_time, measure_file, smooth, wilson_loops},
        logbook::{Paused, compare, finish, note, record, replay, step},
        package::{connect, in_default_mode},
        products::block_products,
        reductions::{by_slice, extremum, whole},
        statistics::{average, average_of_function, flow_scales},
        sums::{add, from_doubles, negate, to_doubles},
        updates::{randomise, update},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
