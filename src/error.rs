//! The one error type. Unlike any other module, it may name those of all layers.

use std::path::PathBuf;

use latsum_lattice::{Geometry, ShapeError};

use crate::base::threads::MAX_THREADS;
use crate::cpu::Simd;
use crate::io::FileError;
use crate::logbook::LogError;
use crate::ranks::RankError;
use crate::work::RangeError;

/// The result of a call to latsum.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The message is complete, and names the values at fault.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant's fields")]
pub enum Error {
    /// Extents, coordinates, lanes or lengths that do not fit together.
    #[error(transparent)]
    Shape(#[from] ShapeError),

    /// A fault of a loop or of its buffers.
    #[error(transparent)]
    Range(#[from] RangeError),

    /// A failure on another rank, or of the ranks together.
    #[error(transparent)]
    Ranks(#[from] RankError),

    /// The host has too little memory.
    #[error("{bytes} bytes do not fit in host memory, of which {available} are available")]
    #[non_exhaustive]
    HostMemory { bytes: usize, available: usize },

    /// The GPU has too little memory. It stays usable.
    #[error(
        "{bytes} bytes do not fit in the memory of GPU {device}, of which {available} are free"
    )]
    #[non_exhaustive]
    DeviceMemory { device: usize, bytes: usize, available: usize },

    /// The threads that were asked for cannot be had.
    #[error("cannot run on {threads} threads (1 to {} are allowed): {reason}", MAX_THREADS)]
    #[non_exhaustive]
    Threads { threads: usize, reason: String },

    /// A site function or a loop whose objects are too large for any stack.
    #[error("a body takes or returns an object of {reals} reals, and the limit is {most}")]
    #[non_exhaustive]
    ObjectSize { reals: usize, most: usize },

    /// The processor lacks an instruction set that was asked for.
    #[error("this processor has no {simd}")]
    #[non_exhaustive]
    UnsupportedSimd { simd: Simd },

    /// The driver, its compiler or the device is missing.
    #[error("no usable GPU: {reason}")]
    #[non_exhaustive]
    NoGpu { reason: String },

    /// The driver or its compiler failed in the middle of the work.
    #[error("the GPU failed to {action}: {reason}")]
    #[non_exhaustive]
    Gpu { action: &'static str, reason: String },

    /// Fields, buffers or deferred results of two GPUs, or of two streams on one.
    #[error(
        "one call cannot mix two `Cuda::new` back ends (on GPUs {first} and {second}): clone one \
         back end for both, or copy the data with `to`"
    )]
    #[non_exhaustive]
    MixedBackends { first: usize, second: usize },

    /// A pointer that a GPU cannot use.
    #[error("the {bytes} bytes at {address:#x} are no field for GPU {device}: {reason}")]
    #[non_exhaustive]
    DevicePointer { address: usize, bytes: usize, device: usize, reason: String },

    /// A site function that lists neither a field nor a deferred result.
    #[error("a site function needs a field or a deferred result, to know where to run")]
    #[non_exhaustive]
    NoBackend,

    /// An index of an indexed sum that is no whole number below the count of bins. Of several, any one may be named.
    #[error("the index at {place:?} is {index}, which names none of the {bins} bins")]
    #[non_exhaustive]
    Bin { index: String, place: Vec<i64>, bins: usize },

    /// A site function or a loop that has results in bins, and also lists a `&mut` or a starting value.
    #[error(
        "a body whose results go to bins may be run twice, so it can have no `&mut` and no starting value"
    )]
    #[non_exhaustive]
    BinnedWrite,

    /// A vector that cannot be normalised, as when it depends on those before it.
    #[error(
        "on the block {block:?}, the squared norm of what is left of basis vector {vector} is {norm2}"
    )]
    #[non_exhaustive]
    DependentBasis { vector: usize, block: Vec<usize>, norm2: f64 },

    /// A gauge observable of a field on something other than a lattice in x, y, z and t.
    #[error("gauge links need a whole lattice with sites in x, y, z and t, not a {geometry} one")]
    #[non_exhaustive]
    GaugeLattice { geometry: Box<Geometry> },

    /// Sites that are to be links, and are not four square complex matrices.
    #[error("a site of {reals} reals does not hold four N × N complex matrices")]
    #[non_exhaustive]
    GaugeSite { reals: usize },

    /// Links, a time or a step that the flow cannot take.
    #[error("the flow is refused: {problem}")]
    #[non_exhaustive]
    Flow { problem: String },

    /// Times or a reference value that define no scale.
    #[error("t0 and w0 cannot be found: {problem}")]
    #[non_exhaustive]
    Scales { problem: String },

    /// Wilson loops that are longer than the lattice.
    #[error("a loop of {distance} in space and {time} in time does not fit a {geometry} lattice")]
    #[non_exhaustive]
    LoopSize { distance: usize, time: usize, geometry: Box<Geometry> },

    /// A series that is too short to have an error.
    #[error("a mean with an error needs at least 2 samples, not {samples}")]
    #[non_exhaustive]
    TooFewSamples { samples: usize },

    /// A file that cannot be read as a field, or cannot be written.
    #[error("{}: {cause}", crate::io::path_text(path))]
    #[non_exhaustive]
    File { path: PathBuf, cause: FileError },

    /// Text that names no [`Axes`](crate::io::Axes).
    #[error("{text:?} does not name the axes of an array: {problem}")]
    #[non_exhaustive]
    Axes { text: String, problem: String },

    /// A log that cannot be written or read, or from which the run differs.
    #[error("{}: {cause}", crate::io::path_text(path))]
    #[non_exhaustive]
    Log { path: PathBuf, cause: LogError },

    /// Text that is not that of a [`Fingerprint`](crate::Fingerprint).
    #[error("{text:?} is not a fingerprint, which is v1- and 32 hexadecimal digits")]
    #[non_exhaustive]
    Fingerprint { text: String },

    /// Bytes or words that are not those of an [`ExactSum`](crate::ExactSum).
    #[error("not a serialised exact sum: {reason}")]
    #[non_exhaustive]
    SerialisedSum { reason: String },
}
