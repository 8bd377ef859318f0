//! The types that buffers hold.

use std::fmt;

use latsum_lattice::value::Value;

/// What a [`Buffer`](crate::Buffer) holds: `f32`, `f64`, `i32` or `i64`.
///
/// A loop widens each to 64 bits as it reads it. It rounds a number that it writes as `f32`, and
/// it is an error if an integer does not fit its `i32`.
#[expect(private_bounds, reason = "this seals the trait")]
pub trait Element: bytemuck::Pod + Send + Sync + fmt::Debug + sealed::Element {
    /// What a loop computes with: `f64` or `i64`.
    type Value: Value;
}

pub(crate) mod sealed {
    pub(crate) trait Element {
        const KIND: super::Kind;

        /// The word of the widened value.
        fn widened(self) -> u64;

        fn narrowed(word: u64) -> Self;
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    F32,
    F64,
    I32,
    I64,
}

impl Kind {
    pub(crate) const fn bytes(self) -> usize {
        if matches!(self, Self::F32 | Self::I32) { 4 } else { 8 }
    }
}

macro_rules! impl_element {
    ($($element:ty: $kind:ident as $value:ty;)*) => {$(
        impl Element for $element {
            type Value = $value;
        }

        impl sealed::Element for $element {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn widened(self) -> u64 {
                bytemuck::cast(self as $value)
            }
            #[inline(always)]
            fn narrowed(word: u64) -> Self {
                bytemuck::cast::<_, $value>(word) as Self
            }
        }
    )*};
}

impl_element! {
    f32: F32 as f64;
    f64: F64 as f64;
    i32: I32 as i64;
    i64: I64 as i64;
}
