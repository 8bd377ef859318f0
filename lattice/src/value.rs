//! What a loop takes, carries and gives: numbers, integers and truths, as a list of words.

use num_complex::Complex64;

use crate::primitives::{Double, Word};
use crate::site::inlined;
use crate::{Complex, Int, Mask, Matrix, Vector};

/// The form that the [`Value`] `V` has in a body whose number is `N`.
pub type In<V, N> = <V as Value>::In<N>;

/// Plain data that a loop can compute with. Only latsum implements this.
///
/// | On the host | [`In`] a body |
/// |---|---|
/// | `f64` | `N` |
/// | `i64` | [`Int<N>`] |
/// | `bool` | `N::Mask` |
/// | `Complex<f64>`, or that of num-complex | [`Complex<N>`] |
/// | `Option<V>` | A mask that holds for `Some`, and a `V` that means nothing elsewhere |
/// | An array, [`Vector`], [`Matrix`], or tuple of up to six | The same, of those |
pub trait Value: Copy + Send + Sync + 'static + sealed::Value {
    /// Its form in a body.
    type In<N: Double>: Copy;

    /// How many words it has.
    #[doc(hidden)]
    const WORDS: usize;

    #[doc(hidden)]
    const BLANK: Self;

    /// The same value on every lane.
    #[doc(hidden)]
    fn splat<N: Double>(self) -> Self::In<N>;

    /// Any NaN becomes the one that results have.
    #[doc(hidden)]
    fn from_plain(value: Self::In<f64>) -> Self;

    /// Hands over its parts in order. An `Option` is a truth, and then any value.
    #[doc(hidden)]
    fn show(self, take: &mut dyn FnMut(Plain));

    /// Makes each word, in order, of its counterparts in two values.
    #[doc(hidden)]
    fn zip<N: Double>(a: Self::In<N>, b: Self::In<N>, make: &mut impl Zip<N>) -> Self::In<N>;
}

/// One part of a [`Value`].
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Plain {
    Number(f64),
    Integer(i64),
    Truth(bool),
}

mod sealed {
    pub trait Value {}
}

/// Makes a word of two.
pub trait Zip<N: Double>: FnMut(N::Word, N::Word) -> N::Word {}
impl<N: Double, F: FnMut(N::Word, N::Word) -> N::Word> Zip<N> for F {}

/// What a body holds of a [`Value`] that has no `bool` or `Option` in it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not made of the body's numbers and integers",
    note = "a literal needs `Number::constant(1.0)` or `Int::from(1)`"
)]
pub trait Form<N: Double>: Copy {
    /// Its type on the host.
    type Value: Value<In<N> = Self>;
}

/// Replaces each word by a function of it and its number.
#[inline(always)]
pub fn map<V: Value, N: Double>(
    value: In<V, N>,
    mut make: impl FnMut(usize, N::Word) -> N::Word,
) -> In<V, N> {
    let mut count = 0;
    let mut numbered = inlined(
        #[inline(always)]
        |word, _| {
            count += 1;
            make(count - 1, word)
        },
    );
    V::zip(value, value, &mut numbered)
}

/// The value whose words are `word(0)`, `word(1)` and so on.
#[inline(always)]
pub fn read<V: Value, N: Double>(mut word: impl FnMut(usize) -> N::Word) -> In<V, N> {
    map::<V, N>(
        V::BLANK.splat(),
        #[inline(always)]
        |k, _| word(k),
    )
}

/// Hands over each word with its number.
#[inline(always)]
pub fn write<V: Value, N: Double>(value: In<V, N>, mut put: impl FnMut(usize, N::Word)) {
    map::<V, N>(
        value,
        #[inline(always)]
        |k, word| {
            put(k, word);
            word
        },
    );
}

/// `yes` where the mask holds, and `no` elsewhere.
#[inline(always)]
pub fn select<V: Value, N: Double>(mask: N::Mask, yes: In<V, N>, no: In<V, N>) -> In<V, N> {
    let mut pick = inlined(
        #[inline(always)]
        |yes, no| N::select_word(mask, yes, no),
    );
    V::zip(yes, no, &mut pick)
}

/// The words of a value on the host.
pub fn to_words<V: Value>(value: In<V, f64>) -> Vec<u64> {
    let mut words = Vec::with_capacity(V::WORDS);
    write::<V, f64>(value, |_, word| words.push(word));
    words
}

macro_rules! impl_single {
    ($(
        $value:ty as $form:ty, shown as $shown:ident, blank $blank:expr,
        |$host:ident| $splat:expr, |$plain:ident| $back:expr,
        |$own:ident| $to_word:expr, |$word:ident| $from_word:expr;
    )*) => {$(
        impl sealed::Value for $value {}
        impl Value for $value {
            type In<N: Double> = $form;
            const WORDS: usize = 1;
            const BLANK: Self = $blank;

            #[inline(always)]
            fn splat<N: Double>(self) -> $form {
                let $host = self;
                $splat
            }
            fn from_plain($plain: Self::In<f64>) -> Self {
                $back
            }
            fn show(self, take: &mut dyn FnMut(Plain)) {
                take(Plain::$shown(self));
            }
            #[inline(always)]
            fn zip<N: Double>(a: $form, b: $form, make: &mut impl Zip<N>) -> $form {
                let $word = make({ let $own = a; $to_word }, { let $own = b; $to_word });
                $from_word
            }
        }
    )*};
}

impl_single! {
    f64 as N, shown as Number, blank 0.0,
        |x| N::constant(x), |x| if x.is_nan() { f64::from_bits(0x7ff8 << 48) } else { x },
        |x| x.to_word(), |word| N::from_word(word);
    i64 as Int<N>, shown as Integer, blank 0,
        |k| Int::from(k), |k| k.into(),
        |k| k.to_word(), |word| Int::from_word(word);
    bool as N::Mask, shown as Truth, blank false,
        |holds| Int::<N>::from(i64::from(holds)).equals(1), |holds| holds,
        |mask| mask.select_int(1, 0).to_word(), |word| N::integer_equals(word, Word::splat(1));
}

impl<N: Double> Form<N> for N {
    type Value = f64;
}

impl<N: Double> Form<N> for Int<N> {
    type Value = i64;
}

impl<V, const K: usize> sealed::Value for [V; K] {}
impl<V: Value, const K: usize> Value for [V; K] {
    type In<N: Double> = [V::In<N>; K];
    const WORDS: usize = K * V::WORDS;
    const BLANK: Self = [V::BLANK; K];

    #[inline(always)]
    fn splat<N: Double>(self) -> Self::In<N> {
        let mut all = [V::BLANK.splat(); K];
        for k in 0..K {
            all[k] = self[k].splat();
        }
        all
    }
    fn from_plain(all: Self::In<f64>) -> Self {
        all.map(V::from_plain)
    }
    fn show(self, take: &mut dyn FnMut(Plain)) {
        self.iter().for_each(|value| value.show(take));
    }
    #[inline(always)]
    fn zip<N: Double>(mut a: Self::In<N>, b: Self::In<N>, make: &mut impl Zip<N>) -> Self::In<N> {
        for k in 0..K {
            a[k] = V::zip(a[k], b[k], make);
        }
        a
    }
}

impl<N: Double, F: Form<N>, const K: usize> Form<N> for [F; K] {
    type Value = [F::Value; K];
}

impl<V> sealed::Value for Option<V> {}
impl<V: Value> Value for Option<V> {
    type In<N: Double> = In<(bool, V), N>;
    const WORDS: usize = <(bool, V)>::WORDS;
    const BLANK: Self = None;

    #[inline(always)]
    fn splat<N: Double>(self) -> Self::In<N> {
        (self.is_some(), self.unwrap_or(V::BLANK)).splat()
    }
    fn from_plain((is_some, value): Self::In<f64>) -> Self {
        is_some.then(|| V::from_plain(value))
    }
    fn show(self, take: &mut dyn FnMut(Plain)) {
        self.is_some().show(take);
        self.iter().for_each(|value| value.show(take));
    }
    #[inline(always)]
    fn zip<N: Double>(a: Self::In<N>, b: Self::In<N>, make: &mut impl Zip<N>) -> Self::In<N> {
        <(bool, V)>::zip(a, b, make)
    }
}

/// A struct whose parts are values, and which becomes a `$form` of `$Element`s in a body.
macro_rules! impl_struct {
    ([$($generics:tt)*] $value:ty => $form:ident<$Element:ty $(, $K:ident)?> { $($field:tt: $part:ty),* }) => {
        impl<$($generics)*> sealed::Value for $value {}
        impl<$($generics)*> Value for $value {
            type In<N: Double> = $form<In<$Element, N> $(, $K)?>;
            const WORDS: usize = 0 $(+ <$part>::WORDS)*;
            const BLANK: Self = Self { $($field: <$part>::BLANK),* };

            #[inline(always)]
            fn splat<N: Double>(self) -> Self::In<N> {
                $form { $($field: self.$field.splat::<N>()),* }
            }
            fn from_plain(value: Self::In<f64>) -> Self {
                Self { $($field: <$part>::from_plain(value.$field)),* }
            }
            fn show(self, take: &mut dyn FnMut(Plain)) {
                $(self.$field.show(take);)*
            }
            #[inline(always)]
            fn zip<N: Double>(a: Self::In<N>, b: Self::In<N>, make: &mut impl Zip<N>) -> Self::In<N> {
                $form { $($field: <$part>::zip(a.$field, b.$field, make)),* }
            }
        }
    };
}

impl_struct!([] Complex<f64> => Complex<f64> { re: f64, im: f64 });
impl_struct!([] Complex64 => Complex<f64> { re: f64, im: f64 });
impl_struct!([V: Value, const K: usize] Vector<V, K> => Vector<V, K> { 0: [V; K] });
impl_struct!([V: Value, const K: usize] Matrix<V, K> => Matrix<V, K> { 0: [[V; K]; K] });

impl<N: Double> Form<N> for Complex<N> {
    type Value = Complex<f64>;
}

impl<N: Double, F: Form<N>, const K: usize> Form<N> for Vector<F, K> {
    type Value = Vector<F::Value, K>;
}

impl<N: Double, F: Form<N>, const K: usize> Form<N> for Matrix<F, K> {
    type Value = Matrix<F::Value, K>;
}

/// Calls a macro for each size of tuple, with the names and the numbers of its members.
macro_rules! for_each_tuple {
    ($implement:ident) => {
        $implement!();
        $implement!(A 0, B 1);
        $implement!(A 0, B 1, C 2);
        $implement!(A 0, B 1, C 2, D 3);
        $implement!(A 0, B 1, C 2, D 3, E 4);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5);
    };
}
pub(crate) use for_each_tuple;

macro_rules! impl_for_tuple {
    ($($V:ident $k:tt),*) => {
        impl<$($V),*> sealed::Value for ($($V,)*) {}

        #[allow(unused_variables, clippy::unused_unit, reason = "one of the tuples is empty")]
        impl<$($V: Value),*> Value for ($($V,)*) {
            type In<N: Double> = ($($V::In<N>,)*);
            const WORDS: usize = 0 $(+ $V::WORDS)*;
            const BLANK: Self = ($($V::BLANK,)*);

            #[inline(always)]
            fn splat<N: Double>(self) -> Self::In<N> {
                ($(self.$k.splat(),)*)
            }
            fn from_plain(value: Self::In<f64>) -> Self {
                ($($V::from_plain(value.$k),)*)
            }
            fn show(self, take: &mut dyn FnMut(Plain)) {
                $(self.$k.show(take);)*
            }
            #[inline(always)]
            fn zip<N: Double>(a: Self::In<N>, b: Self::In<N>, make: &mut impl Zip<N>) -> Self::In<N> {
                ($($V::zip(a.$k, b.$k, make),)*)
            }
        }

        impl<N: Double, $($V: Form<N>),*> Form<N> for ($($V,)*) {
            type Value = ($($V::Value,)*);
        }
    };
}

for_each_tuple!(impl_for_tuple);
