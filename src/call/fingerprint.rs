//! The fingerprint of a field.
//!
//! A site adds up the terms of its reals in wrapping integers. The four words of that are whole numbers
//! below 2³², so any back end and any ranks can sum them exactly.

use std::marker::PhantomData;

use latsum_lattice::elementary::from_integer;
use latsum_lattice::primitives::{IntegerOperation, Word};
use latsum_lattice::{Double, Precision, Real};

use super::{Operation, SiteCall};
use crate::backend::Backend;
use crate::base::fingerprint::{counted_bits, term};
use crate::base::{ExactSum, Fingerprint, inlined, with_default_float_mode};
use crate::error::Result;
use crate::logbook;
use crate::work::{Operand, WordContext};

/// That of this rank's box alone, if it is local or given.
pub(crate) fn fingerprint<B: Backend>(
    backend: &B,
    field: Operand<'_, B>,
    is_local: bool,
) -> Result<Fingerprint> {
    let (part, reals, precision) = (field.layout.part(), field.reals, field.precision);
    let (_pause, mut call) = (logbook::pause(), SiteCall::new().named("fingerprint", &[]));
    call.add_field(backend, field);
    let call = if is_local { call.local() } else { call }.rounded_to(None);
    let pending = match precision {
        Precision::F32 => call.start::<Terms<f32>>(),
        _ => call.start::<Terms<f64>>(),
    };
    let sums = pending?.wait()?.exact;
    let terms = Fingerprint::from_words(std::array::from_fn(|k| low_word(&sums[k])));
    // Of the boxes that tile a lattice, one adds the term of the shape.
    let has_origin = *part.origin() == [0; _] || !(is_local || part.is_given());
    let shape = has_origin.then(|| Fingerprint::of_shape(part.lattice().extents(), reals));
    Ok(terms + shape.unwrap_or_default())
}

/// A whole number below 2¹⁰⁶, modulo 2³².
fn low_word(sum: &ExactSum) -> u32 {
    let high = sum.to_f64();
    with_default_float_mode(|| (high as i128 + (sum.clone() + -high).to_f64() as i128) as u32)
}

struct Terms<T>(PhantomData<T>);

impl<T: Real> Operation for Terms<T> {
    const SUMS: usize = 4;

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "iterators would not be inlined into the tier")]
    fn apply<N: Double, C: WordContext<N>>(site: C) {
        let (field, reals) = (site.place(0), site.reals(0));
        let first = site.site_index().signed(IntegerOperation::Multiply, site.word(reals));
        // A loop carries only numbers, so the words travel as their bits.
        let words = site.fold(
            0.into()..reals,
            [N::constant(0.0); 4],
            inlined!(|real, mut words: [N; 4]| {
                let bits = counted_bits(site.load::<T, N>(field, real));
                let term = term(bits, first.wrapping_add(site.word(real)));
                for k in 0..4 {
                    words[k] = N::from_word(words[k].to_word().wrapping_add(term[k]));
                }
                words
            }),
        );
        for k in 0..4 {
            site.contribute(k, from_integer(words[k].to_word() & Word::splat(u32::MAX.into())));
        }
    }
}
