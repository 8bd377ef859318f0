//! The context of a `LocalOperation` whose fields are all laid
//! out alike. It loads and stores them where they lie, in any order, with no copy and no search.
//!
//! Where `re` and `im` lie side by side, a vector of sites is two vectors of such pairs, which one
//! shuffle each turns into a vector of `re` and one of `im`. Partwise code puts that off until a site's
//! chains are done. The shuffles take the sites of the two halves in turn, so the terms are put back in
//! order.

use std::marker::PhantomData;
use std::ops::Range;

use latsum_lattice::order::Placement;
use latsum_lattice::primitives::Double;
use latsum_lattice::site::{build, each_real};
use latsum_lattice::{FixedSite, Number, Real};

use super::step::Step;
use super::traversal::{SITES_PER_STEP, Traversal};
use crate::base::{inlined, inlined_value};
use crate::cpu::simd::{self, Floats, Isa, Words, instructions};
use crate::cpu::{Cpu, Simd};
use crate::work::{LocalContext, SiteWork};

/// Those of the largest update.
const MOST_FIELDS: usize = 4;
const MOST_SCALARS: usize = 4;

/// How the entries of a vector of sites lie in memory.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Each real has a vector of its own.
    Split,
    /// Half of the sites at a time have their pairs side by side.
    Pairs,
    /// Each site's pair lies a whole stride past the last.
    Strided,
}

/// All that the loop needs, in few cache lines.
#[derive(Clone, Copy)]
pub(crate) struct InPlaceFields {
    /// It may be narrower than the back end's, to fit the fields' lanes.
    pub(crate) simd: Simd,
    form: Form,
    /// Whether a site is one entry, and those of a step lie side by side.
    is_array: bool,
    placement: Placement,
    reals: usize,
    fields: [*mut u8; MOST_FIELDS],
    scalars: [f64; MOST_SCALARS],
}

// SAFETY: as for `Fields`.
unsafe impl Sync for InPlaceFields {}

impl InPlaceFields {
    /// `None` if the fields differ in layout, or no vector fits theirs.
    pub(super) fn new(
        widest: Simd,
        work: &mut SiteWork<'_, Cpu>,
        traversal: &Traversal<'_>,
    ) -> Option<Self> {
        let first = work.fields.first().filter(|_| work.is_local_operation)?;
        let (placement, reals, is_complex) = (first.placement, first.reals, first.unit_reals == 2);
        let are_alike = work.fields.iter().all(|field| {
            field.placement == placement && field.layout.split() == work.layout.split()
        });
        if !are_alike || placement.copies > 1 || placement.has_halves() || placement.is_strided {
            return None;
        }
        // How many sites in a row have their entries side by side, and how many lie equally far apart.
        let is_one_array = placement.outer_stride == placement.lanes * placement.lane_stride();
        let adjacent = if is_one_array { traversal.consecutive } else { traversal.run };
        let form = |simd| match simd::width(simd) {
            width if placement.is_site_major() && is_complex => {
                let form = if placement.outer_stride == 2 { Form::Pairs } else { Form::Strided };
                (2 * traversal.consecutive >= width).then_some(form)
            }
            width if placement.parts == 2 => (2 * adjacent >= width).then_some(Form::Pairs),
            width => (adjacent >= width).then_some(Form::Split),
        };
        let narrower = (widest == Simd::Avx512).then_some(Simd::Avx2);
        let (simd, form) =
            [widest].into_iter().chain(narrower).find_map(|simd| Some((simd, form(simd)?)))?;

        let (mut fields, mut scalars) = ([std::ptr::null_mut(); _], [0.0; _]);
        for (k, field) in work.fields.iter_mut().enumerate() {
            fields[k] = field.access.pointer();
        }
        for (k, &word) in work.arguments.words.iter().enumerate() {
            scalars[k] = f64::from_bits(word);
        }
        let unbroken = traversal.unbroken_slots();
        let is_array = reals == 1 + usize::from(is_complex)
            && placement.outer_stride == reals * placement.lanes
            && (form == Form::Split) != is_complex
            && (unbroken == traversal.sites_per_slab || unbroken.is_multiple_of(SITES_PER_STEP));
        Some(Self { simd, form, is_array, placement, reals, fields, scalars })
    }

    /// Whether so many sites are whole vectors.
    #[inline]
    pub(super) fn fits(&self, sites: usize) -> bool {
        sites & (simd::width(self.simd) - 1) == 0
    }
}

/// As many sites as fill a vector of `I`.
#[derive(Clone, Copy)]
pub(crate) struct InPlace<'a, I> {
    step: &'a Step<'a>,
    plan: &'a InPlaceFields,
    /// Where the first site lies in each field, in reals, and the first of the second half.
    halves: [usize; 2],
    /// Where the sites' terms of the first sum go. Those of the next are a step's worth further on.
    terms: *mut f64,
    sums: usize,
    is_partwise: bool,
    tier: PhantomData<I>,
}

impl Step<'_> {
    /// Applies a function to the step's sites, which must be whole vectors. `E` is an entry.
    #[inline(never)]
    pub(crate) fn visit_in_place<I: Isa, E: FixedSite>(
        &self,
        plan: &InPlaceFields,
        function: impl Fn(InPlace<'_, I>),
    ) {
        // With its form as a constant, each gets a loop of its own that has no test in it.
        let visit =
            inlined_value!(|form| self.visit_in_form(&InPlaceFields { form, ..*plan }, &function));
        I::enter(inlined!(|| match plan.form {
            _ if plan.is_array => self.visit_array::<I, E>(plan, &function),
            _ if E::REALS == 1 => visit(Form::Split),
            Form::Split => visit(Form::Split),
            Form::Pairs => visit(Form::Pairs),
            Form::Strided => visit(Form::Strided),
        }));
    }

    /// So little is done on each site that to find it would take longer.
    #[inline(always)]
    fn visit_array<I: Isa, E: FixedSite>(
        &self,
        plan: &InPlaceFields,
        function: &impl Fn(InPlace<'_, I>),
    ) {
        let form = if E::REALS == 1 { Form::Split } else { Form::Pairs };
        let plan = &InPlaceFields { form, reals: E::REALS, ..*plan };
        let Some(&start) = self.slots().first() else { return };
        self.prefetch(0, self.slots().len());
        self.visit_halves(plan, false, inlined!(|site| (start + site) * E::REALS), function);
    }

    #[inline(always)]
    fn visit_in_form<I: Isa>(&self, plan: &InPlaceFields, function: &impl Fn(InPlace<'_, I>)) {
        let (slots, is_prefetched) = (self.slots(), self.job.fields.has_streams());
        self.visit_halves(
            plan,
            is_prefetched,
            inlined!(|site| plan.placement.site(slots[site])),
            function,
        );
    }

    /// `offset` tells where each of the step's sites lies, in reals.
    #[inline(always)]
    fn visit_halves<I: Isa>(
        &self,
        plan: &InPlaceFields,
        is_prefetched: bool,
        offset: impl Fn(usize) -> usize,
        function: &impl Fn(InPlace<'_, I>),
    ) {
        let (sums, sites) = (self.sums(), self.slots().len());
        let (mut first, terms) = (0, self.terms().as_ptr().cast::<f64>().cast_mut());
        while first + I::WIDTH <= sites {
            if is_prefetched {
                self.prefetch(first, I::WIDTH);
            }
            let halves = [offset(first), offset(first + I::WIDTH / 2)];
            let (terms, tier) = (terms.wrapping_add(first), PhantomData);
            (*function)(InPlace {
                step: self,
                plan,
                halves,
                terms,
                sums,
                is_partwise: false,
                tier,
            });
            first += I::WIDTH;
        }
    }
}

impl<I: Isa> InPlace<'_, I> {
    /// The addresses of an entry's two vectors: `re` and `im`, or the halves' pairs.
    #[inline(always)]
    fn addresses<T: Real, S: FixedSite>(self, field: *mut u8, first: usize) -> [*mut T; 2] {
        let Placement { entry_stride, parts, .. } = self.plan.placement;
        let real_stride = entry_stride >> (parts - 1);
        let has_pairs = S::REALS == 2 && self.plan.form != Form::Split;
        let second = if has_pairs { self.halves[1] } else { self.halves[0] + real_stride };
        let entry = field.cast::<T>().wrapping_add(first * real_stride);
        [entry.wrapping_add(self.halves[0]), entry.wrapping_add(second)]
    }

    /// From memory's form to the code's, and back.
    #[inline(always)]
    fn shuffled(self, vectors: [Floats<I>; 2]) -> [Floats<I>; 2] {
        if self.is_partwise || self.plan.form == Form::Split { vectors } else { unpack(vectors) }
    }

    #[inline(always)]
    fn keeps_pairs(self) -> bool {
        self.is_partwise && self.plan.form != Form::Split
    }

    #[inline(always)]
    fn keep(self, result: usize, term: Floats<I>) {
        let in_order = if self.plan.form == Form::Split {
            term
        } else {
            Floats::from_word(Words(I::evens_first(term.to_word().0)))
        };
        // SAFETY: the step has cells for the terms of all results, and these sites are in it.
        unsafe { in_order.write(self.terms.add(result * SITES_PER_STEP)) };
    }
}

#[inline(always)]
fn unpack<I: Isa>([a, b]: [Floats<I>; 2]) -> [Floats<I>; 2] {
    let [a, b] = I::unpack(a.to_word().0, b.to_word().0);
    [Floats::from_word(Words(a)), Floats::from_word(Words(b))]
}

#[inline(always)]
fn swap_in_pairs<I: Isa>(pairs: Floats<I>) -> Floats<I> {
    Floats::from_word(Words(I::exchange(pairs.to_word().0, 1)))
}

#[inline(always)]
fn entry<I: Isa, S: FixedSite<Scalar = Floats<I>>>([mut next, after]: [Floats<I>; 2]) -> S {
    build(next, inlined!(|| std::mem::replace(&mut next, after)))
}

#[inline(always)]
fn parts<I: Isa, S: FixedSite<Scalar = Floats<I>>>(entry: &S) -> [Floats<I>; 2] {
    let (mut parts, mut k) = ([Floats::constant(0.0); 2], 0);
    each_real(entry, inlined!(|real| (parts[k], k) = (real, k + 1)));
    parts
}

/// Only latsum's own operations run on it. They keep to their fields' types, components and rights.
impl<I: Isa> LocalContext<Floats<I>> for InPlace<'_, I> {
    type Index = usize;
    type Place = *mut u8;

    instructions! {
        scalar(self, position: usize) -> Floats<I> = Floats::constant(self.plan.scalars[position]);
        reals(self, _: usize) -> usize = self.plan.reals;
        place(self, field: usize) -> *mut u8 = self.plan.fields[field];
        partwise(self) -> Self = Self { is_partwise: true, ..self };
        swap_parts(self, [a, b]: [Floats<I>; 2]) -> [Floats<I>; 2] =
            if self.keeps_pairs() { [swap_in_pairs(a), swap_in_pairs(b)] } else { [b, a] };
        sort_parts(self, parts: [Floats<I>; 2]) -> [Floats<I>; 2] =
            if self.keeps_pairs() { unpack(parts) } else { parts };
        contribute(self, sum: usize, term: Floats<I>) = self.keep(sum, term);
        compete(self, maximum: usize, candidate: Floats<I>) = self.keep(self.sums + maximum, candidate);
    }

    #[inline(always)]
    fn load<T: Real, S: FixedSite<Scalar = Floats<I>>>(self, field: *mut u8, first: usize) -> S {
        let ([a, b], stride) =
            (self.addresses::<T, S>(field, first), self.plan.placement.outer_stride);
        // SAFETY: the plan has checked that the sites lie as its form says.
        entry(unsafe {
            match self.plan.form {
                _ if S::REALS == 1 => [Floats::read(a); 2],
                Form::Split | Form::Pairs => self.shuffled([Floats::read(a), Floats::read(b)]),
                Form::Strided => {
                    self.shuffled([Floats::gather(a, stride), Floats::gather(b, stride)])
                }
            }
        })
    }

    #[inline(always)]
    fn store<T: Real, S: FixedSite<Scalar = Floats<I>>>(
        self,
        field: *mut u8,
        first: usize,
        value: &S,
    ) {
        let ([a, b], stride) =
            (self.addresses::<T, S>(field, first), self.plan.placement.outer_stride);
        let [x, y] = self.shuffled(parts(value));
        // SAFETY: as in `load`, and no other thread visits these sites.
        unsafe {
            if S::REALS == 1 {
                x.write(a);
            } else if self.plan.form == Form::Strided {
                x.scatter(a, stride);
                y.scatter(b, stride);
            } else {
                x.write(a);
                y.write(b);
            }
        }
    }

    #[inline(always)]
    fn store_and_load<T: Real, S: FixedSite<Scalar = Floats<I>>>(
        self,
        field: *mut u8,
        first: usize,
        value: &S,
    ) -> S {
        self.store::<T, S>(field, first, value);
        let [re, im] = parts(value);
        entry([re.rounded_to::<T>(), im.rounded_to::<T>()])
    }

    #[inline(always)]
    fn accumulate<const K: usize>(self, stream: usize, terms: [Floats<I>; K]) {
        self.step.accumulate(stream, &terms, I::WIDTH);
    }

    #[inline(always)]
    fn fold<S>(self, range: Range<usize>, mut state: S, mut step: impl FnMut(usize, S) -> S) -> S {
        for index in range {
            state = step(index, state);
        }
        state
    }
}
