//! `latsum._native`, which is private to the package in `python/`. `_native.pyi` has its types.

mod conversions;
mod devices;
mod dlpack;
mod errors;
mod files;
mod reductions;
mod sums;
mod worker;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        conversions::{Widened, in_default_mode},
        dlpack::describe,
        errors::LatsumError,
        files::{measure, read},
        reductions::reduce,
        sums::{add, from_doubles, negate, to_doubles},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
