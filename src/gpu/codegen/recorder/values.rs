//! Numbers that compute nothing, and write down each operation as a line of CUDA.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

use latsum_lattice::primitives::{Double, IntegerOperation, Sealed, Word};
use latsum_lattice::site::combine_reals;
use latsum_lattice::{
    FixedSite, Mask, Number, Precision, Real, derive_number_operators, elementary,
};

use super::tape::{self, Variable};
use crate::gpu::codegen::real_type;

macro_rules! value_type {
    ($type:ident$(<$T:ident>)?, $c_type:expr) => {
        #[derive(Clone, Copy, derive_more::Display)]
        #[display("{}", self.0)]
        pub struct $type$(<$T>)?(Variable $(, PhantomData<$T>)?);

        impl$(<$T: Real>)? $type$(<$T>)? {
            pub(super) fn of(expression: fmt::Arguments<'_>) -> Self {
                Self(tape::declare($c_type, expression) $(, PhantomData::<$T>)?)
            }
        }
    };
}

value_type!(Recorded<T>, real_type(T::PRECISION));
value_type!(Condition<T>, "bool");
value_type!(Integer, "u64");

/// Defines methods that record one expression each, given as to `format!`.
macro_rules! in_cuda {
    ($($name:ident $arguments:tt -> $out:ty = $text:literal $(, $value:expr)*;)*) => {$(
        fn $name $arguments -> $out {
            <$out>::of(format_args!($text $(, $value)*))
        }
    )*};
}
pub(super) use in_cuda;

macro_rules! operators {
    ($($type:ident$(<$T:ident>)?: $Op:ident $op:ident = $symbol:literal;)*) => {$(
        impl$(<$T: Real>)? $Op for $type$(<$T>)? {
            type Output = Self;
            fn $op(self, right: Self) -> Self {
                Self::of(format_args!("{self} {} {right}", $symbol))
            }
        }
    )*};
}

operators! {
    Recorded<T>: Add add = "+";
    Recorded<T>: Sub sub = "-";
    Recorded<T>: Mul mul = "*";
    Recorded<T>: Div div = "/";
    Integer: BitAnd bitand = "&";
    Integer: BitOr bitor = "|";
    Integer: BitXor bitxor = "^";
    Condition<T>: BitAnd bitand = "&&";
    Condition<T>: BitOr bitor = "||";
}

derive_number_operators!([T: Real] Recorded<T>);

impl<T: Real> From<f64> for Recorded<T> {
    fn from(value: f64) -> Self {
        let rounded: f64 = T::from_f64(value).into();
        Self::of(format_args!("from_bits({:#x}ull)", rounded.to_bits()))
    }
}

impl<T: Real> Neg for Recorded<T> {
    type Output = Self;
    fn neg(self) -> Self {
        Self::of(format_args!("-{self}"))
    }
}

impl<T: Real> Not for Condition<T> {
    type Output = Self;
    fn not(self) -> Self {
        Self::of(format_args!("!{self}"))
    }
}

impl<T> Sealed for Condition<T> {}

impl<T: Real> Mask<Recorded<T>> for Condition<T> {
    fn select(self, yes: impl Into<Recorded<T>>, no: impl Into<Recorded<T>>) -> Recorded<T> {
        Recorded::of(format_args!("{self} ? {} : {}", yes.into(), no.into()))
    }
}

impl Word for Integer {
    in_cuda! {
        splat(value: u64) -> Self = "{value:#x}ull";
        wrapping_add(self, other: Self) -> Self = "{self} + {other}";
        wrapping_sub(self, other: Self) -> Self = "{self} - {other}";
        mul_low_halves(self, other: Self) -> Self = "wide_product({self}, {other})";
        shift_left(self, bits: u32) -> Self = "{self} << {bits}";
        shift_right(self, bits: u32) -> Self = "{self} >> {bits}";
    }

    fn signed(self, operation: IntegerOperation, other: Self) -> Self {
        match operation {
            IntegerOperation::Multiply => Self::of(format_args!("{self} * {other}")),
            IntegerOperation::Divide => Self::of(format_args!("quotient({self}, {other})")),
            IntegerOperation::Remainder => {
                Self::of(format_args!("{self} - quotient({self}, {other}) * {other}"))
            }
            IntegerOperation::ShiftLeft => Self::of(format_args!("{self} << {other} % 64")),
            IntegerOperation::ShiftRight => Self::of(format_args!("(i64){self} >> {other} % 64")),
        }
    }
}

/// Variables that a branch or a loop assigns to.
pub(super) struct Assignable<S>(pub(super) S);

impl<T: Real, S: FixedSite<Scalar = Recorded<T>>> Assignable<S> {
    pub(super) fn new(mut values: S) -> Self {
        values.for_each_mut(&mut |value| *value = value.converted());
        Self(values)
    }

    pub(super) fn assign(&self, values: S) {
        // Through copies, as the values may be these same variables in another order.
        combine_reals(&mut { self.0 }, &Self::new(values).0, |variable, value| {
            tape::write(format_args!("{variable} = {value};"));
            variable
        });
    }
}

impl Double for Recorded<f64> {
    type Word = Integer;

    in_cuda! {
        to_word(self) -> Integer = "to_bits({self})";
        from_word(word: Integer) -> Self = "from_bits({word})";
        to_integer(self) -> Integer = "truncated({self})";
        from_integer(word: Integer) -> Self = "(i64){word}";
        integer_less_than(a: Integer, b: Integer) -> Condition<f64> = "(i64){a} < (i64){b}";
        integer_equals(a: Integer, b: Integer) -> Condition<f64> = "{a} == {b}";
        select_word(mask: Condition<f64>, yes: Integer, no: Integer) -> Integer = "{mask} ? {yes} : {no}";
    }

    fn replace_beyond<const K: usize>(
        x: Self,
        limit: f64,
        values: [Self; K],
        rare: impl FnOnce() -> [Self; K],
    ) -> [Self; K] {
        let beyond = x.abs().greater_than(limit);
        let results = Assignable::new(values);
        let body = tape::nested(|| results.assign(rare()));
        tape::write(format_args!("if ({beyond}) {{\n{body}}}"));
        results.0
    }
}

impl<T: Real> Recorded<T> {
    /// What the name of a C function ends in.
    const SUFFIX: &str = if matches!(T::PRECISION, Precision::F32) { "f" } else { "" };

    /// A new variable, rounded if it is narrower.
    pub(super) fn converted<To: Real>(self) -> Recorded<To> {
        Recorded::of(format_args!("{self}"))
    }
}

impl<T: Real> Number for Recorded<T> {
    type Mask = Condition<T>;

    in_cuda! {
        mul_add(self, factor: Self, term: Self) -> Self = "fma{}({self}, {factor}, {term})", Self::SUFFIX;
        sqrt(self) -> Self = "sqrt{}({self})", Self::SUFFIX;
        abs(self) -> Self = "fabs{}({self})", Self::SUFFIX;
        round_ties_even(self) -> Self = "rint{}({self})", Self::SUFFIX;
        less_than(self, other: impl Into<Self>) -> Condition<T> = "{self} < {}", other.into();
        equals(self, other: impl Into<Self>) -> Condition<T> = "{self} == {}", other.into();
    }

    fn repeated<S: FixedSite<Scalar = Self>>(
        times: Self,
        start: S,
        mut step: impl FnMut(Self, S) -> S,
    ) -> S {
        let (left, state) = (times.converted(), Assignable::new(start));
        let body = tape::nested(|| state.assign(step(left, state.0)));
        tape::write(format_args!("#pragma unroll 1\nfor (; {left} > 0; {left} -= 1) {{\n{body}}}"));
        state.0
    }

    fn exp(self) -> Self {
        elementary::exp(self.converted::<f64>()).converted()
    }
    fn ln(self) -> Self {
        elementary::ln(self.converted::<f64>()).converted()
    }
    fn sin_cos(self) -> (Self, Self) {
        let (sin, cos) = elementary::sin_cos(self.converted::<f64>());
        (sin.converted(), cos.converted())
    }
}
