//! Numbers that compute nothing, and write down each operation as a line of CUDA.

use std::fmt;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

use latsum_lattice::derive_number_operators;
use latsum_lattice::primitives::{Primitives, Word};

use super::tape::{self, Variable};
use crate::Number;

macro_rules! value_type {
    ($type:ident, $c_type:literal) => {
        #[derive(Clone, Copy)]
        pub(super) struct $type(Variable);

        impl $type {
            pub(super) fn of(expression: fmt::Arguments<'_>) -> Self {
                Self(tape::declare($c_type, expression))
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

value_type!(Float, "double");
value_type!(Integer, "u64");
value_type!(Condition, "bool");

macro_rules! operators {
    ($($type:ident: $Op:ident<$Right:ty> $op:ident = $symbol:literal;)*) => {$(
        impl $Op<$Right> for $type {
            type Output = Self;
            fn $op(self, right: $Right) -> Self {
                Self::of(format_args!("{self} {} {right}", $symbol))
            }
        }
    )*};
}

operators! {
    Float: Add<Self> add = "+";
    Float: Sub<Self> sub = "-";
    Float: Mul<Self> mul = "*";
    Float: Div<Self> div = "/";
    Integer: BitAnd<Self> bitand = "&";
    Integer: BitOr<Self> bitor = "|";
    Integer: BitXor<Self> bitxor = "^";
    Integer: Add<usize> add = "+";
    Integer: Mul<usize> mul = "*";
    Condition: BitAnd<Self> bitand = "&&";
    Condition: BitOr<Self> bitor = "||";
}

derive_number_operators!([] Float);

impl Neg for Float {
    type Output = Self;
    fn neg(self) -> Self {
        Self::of(format_args!("-{self}"))
    }
}

impl Not for Condition {
    type Output = Self;
    fn not(self) -> Self {
        Self::of(format_args!("!{self}"))
    }
}

impl Word for Integer {
    fn splat(value: u64) -> Self {
        Self::of(format_args!("{value:#x}ull"))
    }
    fn wrapping_add(self, other: Self) -> Self {
        Self::of(format_args!("{self} + {other}"))
    }
    fn wrapping_sub(self, other: Self) -> Self {
        Self::of(format_args!("{self} - {other}"))
    }
    fn mul_low_halves(self, other: Self) -> Self {
        Self::of(format_args!("(u64)(u32){self} * (u32){other}"))
    }
    fn shift_left(self, bits: u32) -> Self {
        Self::of(format_args!("{self} << {bits}"))
    }
    fn shift_right(self, bits: u32) -> Self {
        Self::of(format_args!("{self} >> {bits}"))
    }
}

/// Variables that a branch or a loop assigns to.
pub(super) struct Assignable<const K: usize>(pub(super) [Float; K]);

impl<const K: usize> Assignable<K> {
    pub(super) fn new(values: [Float; K]) -> Self {
        Self(values.map(|value| Float::of(format_args!("{value}"))))
    }

    pub(super) fn assign(&self, values: [Float; K]) {
        // Through copies, as the values may be these same variables in another order.
        for (variable, value) in self.0.iter().zip(Self::new(values).0) {
            tape::write(format_args!("{variable} = {value};"));
        }
    }
}

impl Primitives for Float {
    type Word = Integer;

    fn to_word(self) -> Integer {
        Integer::of(format_args!("to_bits({self})"))
    }
    fn from_word(word: Integer) -> Self {
        Self::of(format_args!("from_bits({word})"))
    }
    fn replace_beyond<const K: usize>(
        x: Self,
        limit: f64,
        values: [Self; K],
        rare: impl FnOnce() -> [Self; K],
    ) -> [Self; K] {
        let beyond = Self::constant(limit).less_than(x.abs());
        let results = Assignable::new(values);
        let body = tape::nested(|| results.assign(rare()));
        tape::write(format_args!("if ({beyond}) {{\n{body}}}"));
        results.0
    }
}

impl Number for Float {
    type Mask = Condition;

    fn constant(value: f64) -> Self {
        Self::of(format_args!("from_bits({:#x}ull)", value.to_bits()))
    }
    fn mul_add(self, factor: Self, term: Self) -> Self {
        Self::of(format_args!("fma({self}, {factor}, {term})"))
    }
    fn sqrt(self) -> Self {
        Self::of(format_args!("sqrt({self})"))
    }
    fn abs(self) -> Self {
        Self::of(format_args!("fabs({self})"))
    }
    fn round_ties_even(self) -> Self {
        Self::of(format_args!("rint({self})"))
    }
    fn less_than(self, other: Self) -> Condition {
        Condition::of(format_args!("{self} < {other}"))
    }
    fn equals(self, other: Self) -> Condition {
        Condition::of(format_args!("{self} == {other}"))
    }
    fn select(mask: Condition, yes: Self, no: Self) -> Self {
        Self::of(format_args!("{mask} ? {yes} : {no}"))
    }
}
