use std::fmt;

/// The floating-point format that a field is stored in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// IEEE 754 binary32.
    F32,
    /// IEEE 754 binary64.
    F64,
}

impl Precision {
    /// The size of one real.
    pub const fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }
}

/// Writes `f32` or `f64`.
impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
        })
    }
}

/// What site objects are made of: a [`Real`] in storage, a [`Number`](crate::Number) in site
/// arithmetic. Only latsum implements it.
pub trait Scalar: Copy + Send + Sync + 'static + crate::primitives::Sealed {}

/// A storage type: `f32` or `f64`.
pub trait Real: Scalar + bytemuck::Pod + Into<f64> + Default + PartialOrd + fmt::Debug {
    /// Which of the two this is.
    const PRECISION: Precision;

    /// Rounds to this precision, as `as` does.
    fn from_f64(value: f64) -> Self;
}

macro_rules! impl_real {
    ($real:ty, $precision:ident) => {
        impl crate::primitives::Sealed for $real {}
        impl Scalar for $real {}
        impl Real for $real {
            const PRECISION: Precision = Precision::$precision;

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }
        }
    };
}

impl_real!(f32, F32);
impl_real!(f64, F64);
