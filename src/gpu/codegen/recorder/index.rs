//! Integers that are the same on every site. Those known while recording stay constants, so that
//! they can be checked, and loops over them unrolled.

use std::fmt;
use std::ops::{Add, Div, Mul, Rem};

use super::values::Integer;

#[derive(Clone, Copy, derive_more::Display, derive_more::From)]
pub enum Index {
    #[display("{_0}ull")]
    Constant(usize),
    Variable(Integer),
}

impl Index {
    pub(super) fn of(expression: fmt::Arguments<'_>) -> Self {
        Self::Variable(Integer::of(expression))
    }

    pub(super) fn constant(self) -> Option<usize> {
        if let Self::Constant(value) = self { Some(value) } else { None }
    }
}

macro_rules! operators {
    ($($Op:ident<$Right:ty> $op:ident = $symbol:literal;)*) => {$(
        impl $Op<$Right> for Index {
            type Output = Self;
            fn $op(self, right: $Right) -> Self {
                match (self, Self::from(right)) {
                    (Self::Constant(left), Self::Constant(right)) => left.$op(right).into(),
                    (left, right) => Self::of(format_args!("{left} {} {right}", $symbol)),
                }
            }
        }
    )*};
}

operators! {
    Add<Self> add = "+";
    Mul<usize> mul = "*";
    Div<Self> div = "/";
    Rem<Self> rem = "%";
}
