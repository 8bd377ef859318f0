//! What can go wrong in a loop, and how a kernel reports it.

use super::Bounds;

/// What is wrong with a loop or its buffers. A buffer has the name that it was listed under.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant's fields")]
pub enum RangeError {
    /// A read or a write outside a buffer. Of several, any one may be named.
    #[error("index {index} along axis {axis} is outside `{buffer}`, whose extents are {extents:?}")]
    #[non_exhaustive]
    OutOfBounds { buffer: &'static str, axis: usize, index: i64, extents: Vec<usize> },

    /// A sum or a product of integers, or a prefix of one, whose true value is too large.
    #[error("a sum or a product of integers does not fit in i64")]
    #[non_exhaustive]
    Overflow {},

    /// An integer that is written to a buffer of `i32`.
    #[error("{value} does not fit in `{buffer}`, which holds i32")]
    #[non_exhaustive]
    Narrowing { buffer: &'static str, value: i64 },

    /// A deferred result that was passed on before its own error was known.
    #[error("a deferred argument comes from a loop that failed: its `wait` gives the cause")]
    #[non_exhaustive]
    FailedArgument {},

    /// A bound of a range or an argument.
    #[error("{value} does not fit in i64")]
    #[non_exhaustive]
    Integer { value: String },

    /// More indices than any machine could visit.
    #[error("a range has at most 2^{} indices, but {axes:?} has more", Bounds::MAX_LEN.ilog2())]
    #[non_exhaustive]
    TooLong { axes: Vec<std::ops::Range<i64>> },

    /// An axis that the range does not have.
    #[error("there is no axis {axis} in a range of rank {rank}: the first is 0")]
    #[non_exhaustive]
    Axis { axis: usize, rank: usize },

    /// A copy between buffers of different extents.
    #[error("expected a buffer of extents {expected:?}, but found one of {found:?}")]
    #[non_exhaustive]
    Extents { expected: Vec<usize>, found: Vec<usize> },

    /// A scan that does not know where to write.
    #[error("a scan in place needs one `&mut` buffer for its {values}, but there are {buffers}")]
    #[non_exhaustive]
    InPlace { values: &'static str, buffers: usize },

    /// `starting_from` before `compact`.
    #[error("a compaction takes no starting value")]
    #[non_exhaustive]
    CompactionStart {},

    /// A compaction into too short a buffer, which then holds the first elements.
    #[error("{kept} elements are kept, but the buffer has room for {room}")]
    #[non_exhaustive]
    NoRoom { kept: usize, room: usize },
}

/// Why an index could not be served.
#[derive(Clone, Copy)]
pub enum Cause {
    Overflow,
    /// A deferred result comes from a loop that failed.
    Argument,
    Narrowing {
        buffer: usize,
    },
    OutOfBounds {
        buffer: usize,
        axis: usize,
    },
}

impl Cause {
    /// What a kernel reports. It is never 0.
    #[inline(always)]
    pub(crate) fn code(self) -> u64 {
        (match self {
            Self::Overflow => 1,
            Self::Argument => 2,
            Self::Narrowing { buffer } => 8 * (buffer + 1) + 7,
            Self::OutOfBounds { buffer, axis } => 8 * (buffer + 1) + axis,
        }) as u64
    }
}

/// The code of a [`Cause`] and the value at fault, or zeros.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fault {
    pub(crate) code: u64,
    pub(crate) value: i64,
}

/// What an error says of a buffer.
#[derive(Clone)]
pub(crate) struct Label {
    pub(crate) name: &'static str,
    pub(crate) extents: Vec<usize>,
}

impl Fault {
    pub(crate) fn new(cause: Cause, value: i64) -> Self {
        Self { code: cause.code(), value }
    }

    pub(crate) fn check(self, buffers: &[Label]) -> Result<(), RangeError> {
        let Some(buffer) = (self.code as usize / 8).checked_sub(1) else {
            return match self.code {
                0 => Ok(()),
                1 => Err(RangeError::Overflow {}),
                _ => Err(RangeError::FailedArgument {}),
            };
        };
        let Label { name: buffer, extents } = buffers[buffer].clone();
        Err(match self.code as usize % 8 {
            7 => RangeError::Narrowing { buffer, value: self.value },
            axis => RangeError::OutOfBounds { buffer, axis, index: self.value, extents },
        })
    }
}
