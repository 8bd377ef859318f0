//! Views of a caller's memory, in each order.

use std::ops::Range;

use latsum::internal::Steps;
use latsum::{
    Complex, ExactSum, Field, FixedSite, Geometry, Lanes, Lattice, LatticeMut, Neighbours, Order,
    Parity, Real, Shape, Site, View, exact_block_inner_product, site_fn, site_struct,
};

use super::assert_error;
use super::lender::Lender;
use super::reference::{Plain, chains, vdot};
use crate::support::numbers::assert_same_bits;
use crate::support::oracle::TrueSum;

/// How a caller holds a field.
#[derive(Clone, Debug)]
pub(crate) struct Loan {
    pub(crate) geometry: Geometry,
    pub(crate) ranges: Vec<Range<usize>>,
    pub(crate) order: Order,
    pub(crate) split: Vec<usize>,
    pub(crate) entries: usize,
    /// The reals before the field, which spoil its alignment.
    pub(crate) skipped: usize,
    /// Those between the sites, and after the last.
    pub(crate) gap: usize,
    pub(crate) tail: usize,
    /// Any strides, in place of the order.
    pub(crate) steps: Option<Steps>,
}

impl Loan {
    pub(crate) fn new(geometry: &Geometry, order: Order, split: &[usize], entries: usize) -> Self {
        let ranges = geometry.extents().iter().map(|&extent| 0..extent).collect();
        let (geometry, split) = (geometry.clone(), split.into());
        Self { geometry, ranges, order, split, entries, skipped: 0, gap: 0, tail: 0, steps: None }
    }

    /// The entries of a site start at these offsets. All is counted in reals.
    pub(crate) fn strided(extents: &[usize], sites: &[isize], entries: &[isize]) -> Self {
        let (geometry, steps) = (
            Geometry::new(extents).unwrap(),
            Steps { sites: sites.into(), entries: Some(entries.into()) },
        );
        Self {
            steps: Some(steps),
            ..Self::new(&geometry, Order::SiteMajor, &vec![1; extents.len()], entries.len())
        }
    }

    fn shape(&self) -> Shape {
        let shape = Shape::from(&self.geometry).with_lanes(Lanes::Split(self.split.clone()));
        shape.with_site_len(self.entries).with_box(&self.ranges)
    }

    fn shape_of<E: FixedSite>(&self) -> Shape {
        let (shape, real) = (self.shape(), size_of::<E::Scalar>());
        let shape = self.steps.clone().into_iter().fold(shape, Shape::with_steps);
        let stride = (self.entries * E::REALS + self.gap) * real;
        if self.gap > 0 { shape.with_site_stride(stride) } else { shape }
            .with_tail(self.tail * real)
    }

    fn sites<T: Real>(&self, parts: usize, seed: f64) -> Plain {
        let all =
            (0..self.geometry.volume()).map(|index| self.geometry.coordinates(index).unwrap());
        let own = all.filter(|x| x.iter().zip(&self.ranges).all(|(x, range)| range.contains(x)));
        let len = self.entries * parts;
        let real =
            |k: usize| T::from_f64((k as f64 + seed).sin() * 1.7_f64.powi(k as i32 % 41)).into();
        let reals: Vec<f64> = (0..self.geometry.volume() * len).map(real).collect();
        Plain { sites: own.zip(reals.chunks(len).map(Vec::from)).collect() }
    }

    /// The caller's memory, by the definition of each order.
    fn memory<T: Real>(&self, Plain { sites }: &Plain, parts: usize) -> Vec<T> {
        if let Some(steps) = &self.steps {
            return self.strided_memory(steps, sites, parts);
        }
        let (entries, lanes) = (self.entries, self.split.iter().product::<usize>());
        let width = if self.order == Order::Grid { 2 } else { parts };
        let len = sites.len() * (entries * width + self.gap) - self.gap;
        let mut memory = vec![T::from_f64(7.0); self.skipped + len + self.tail];
        let parity = |x: &[usize]| x[x.len().saturating_sub(4)..].iter().sum::<usize>() % 2;
        let mut sites: Vec<_> = sites.iter().collect();
        match self.order {
            Order::EvenThenOdd => sites.sort_by_key(|(x, _)| parity(x)),
            Order::OddThenEven => sites.sort_by_key(|(x, _)| 1 - parity(x)),
            _ => {}
        }
        for (index, (x, reals)) in sites.iter().enumerate() {
            let (outer, lane) = self.outer_and_lane(x);
            for (entry, part) in (0..entries).flat_map(|k| (0..width).map(move |part| (k, part))) {
                let place = match self.order {
                    Order::ComponentMajor => (entry * sites.len() + index) * parts + part,
                    Order::Grid => ((outer * entries + entry) * lanes + lane) * 2 + part,
                    Order::Packed => ((outer * entries + entry) * parts + part) * lanes + lane,
                    _ => (index * entries + entry) * parts + part + index * self.gap,
                };
                memory[self.skipped + place] = T::from_f64(reals[entry * parts + part % parts]);
            }
        }
        memory
    }

    fn strided_memory<T: Real>(
        &self,
        steps: &Steps,
        sites: &[(Vec<usize>, Vec<f64>)],
        parts: usize,
    ) -> Vec<T> {
        let mut places = std::collections::BTreeMap::new();
        for (x, reals) in sites {
            let site: isize = x.iter().zip(&steps.sites).map(|(&x, step)| x as isize * step).sum();
            let entries = steps.entries.as_deref().unwrap().iter();
            places.extend(entries.flat_map(|entry| (site + entry..).take(parts)).zip(reals));
        }
        let (lowest, highest) =
            (*places.keys().next().unwrap(), *places.keys().next_back().unwrap());
        let real = |place| T::from_f64(places.get(&place).map_or(7.0, |&&real| real));
        (lowest - self.skipped as isize..=highest).map(real).collect()
    }

    fn outer_and_lane(&self, x: &[usize]) -> (usize, usize) {
        let halved = self.geometry.parity().map(|_| x.len() - 4);
        (0..x.len()).rev().fold((0, 0), |(outer, lane), d| {
            let halving = u32::from(halved == Some(d));
            let (range, nodes) = (&self.ranges[d], self.split[d]);
            let (stored, block) =
                ((x[d] - range.start) >> halving, (range.len() >> halving) / nodes);
            (outer * block + stored % block, lane * nodes + stored / block)
        })
    }
}

#[track_caller]
fn assert_exact<'a>(found: impl IntoIterator<Item = &'a ExactSum>, expected: &[TrueSum]) {
    let found: Vec<_> = found.into_iter().collect();
    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).for_each(|(found, expected)| expected.assert_is(&found.to_bytes()));
}

/// Holds the reductions and an update against the oracle. `E` is a real or a complex number.
pub(crate) fn compare<E: FixedSite<Scalar: Real>, B: Lender>(
    backend: &B,
    loan: &Loan,
    axes: &[usize],
) {
    println!("{loan:?} of {}", std::any::type_name::<E>());
    let (parts, is_complex) = (E::REALS, E::REALS == 2);
    let [x, mut y] = [0.1, 0.8].map(|seed| loan.sites::<E::Scalar>(parts, seed));
    let [mut lent_x, mut lent_y] =
        [&x, &y].map(|sites| backend.array::<E::Scalar>(&loan.memory(sites, parts)).unwrap());
    let [view_x, mut view_y] = [&mut lent_x, &mut lent_y].map(|array| {
        backend.lend::<Vec<E>>(array, loan.skipped, loan.shape_of::<E>(), loan.order).unwrap()
    });

    let sums = |plain: &Plain| -> Vec<_> {
        let sum = |k| TrueSum::of(plain.sites.iter().map(|(_, reals): &(_, Vec<_>)| reals[k]));
        (0..loan.entries * parts).map(sum).collect()
    };
    assert_exact(&view_x.exact_sum().unwrap(), &sums(&x));
    for &axis in axes {
        let slices = view_x.exact_slice_sum(axis).unwrap();
        assert_eq!(slices.len(), loan.geometry.extents()[axis]);
        slices
            .iter()
            .enumerate()
            .for_each(|(k, slice)| assert_exact(slice, &sums(&x.slice(axis, k))));
    }

    let Complex { re, im } = view_x.exact_inner_product(&view_y).unwrap();
    assert_exact([&re, &im], &x.inner_product(&y, is_complex));

    let has_origin = loan.ranges.iter().all(|range| range.start == 0);
    let expected = x.fingerprint(loan.geometry.extents(), loan.entries * parts, has_origin);
    assert_eq!(view_x.fingerprint().unwrap(), expected);

    // The CPU takes these in other ways. A GPU would only compile more kernels.
    if backend.name() == "cpu" {
        let Complex { re, im } = view_x.exact_vdot(&view_y).unwrap();
        assert_exact([&re, &im], &vdot(&x.reals(), &y.reals(), is_complex));
        view_y.scale(-1.0).unwrap();
        view_y.axpby(0.0, &view_x, -1.0).unwrap();
        for &axis in axes {
            let product = |k| x.slice(axis, k).inner_product(&y.slice(axis, k), is_complex);
            let found = view_x.slice_inner_product(&view_y, axis).unwrap();
            for (k, found) in found.into_iter().enumerate() {
                assert_eq!([found.re, found.im], product(k).map(|sum| sum.rounded::<f64>()));
            }
        }
        let norm2 = |(_, reals): &&(_, Vec<_>)| chains(reals, reals, is_complex)[0];
        let largest = x.sites.iter().max_by(|a, b| norm2(a).total_cmp(&norm2(b))).unwrap();
        assert_eq!(view_x.max_site_norm2().unwrap().unwrap().coordinates, largest.0);
    }

    for ((_, x), (_, y)) in x.sites.iter().zip(&mut y.sites) {
        let new = |(x, y): (&f64, &f64)| E::Scalar::from_f64(0.3_f64.mul_add(*x, *y)).into();
        *y = x.iter().zip(&*y).map(new).collect();
    }
    let norm2 = view_y.exact_axpy_norm2(0.3, &view_x).unwrap();
    assert_exact([&norm2], &y.inner_product(&y, is_complex)[..1]);
    let expected = loan.memory::<E::Scalar>(&y, parts);
    let line = Geometry::new([expected.len()]).unwrap().into();
    let all = backend.lend::<E::Scalar>(&mut lent_y, 0, line, Order::SiteMajor).unwrap();
    assert_same_bits(&all.to_field().unwrap().to_reals().unwrap(), &expected, loan);
}

fn lattice() -> Geometry {
    Geometry::new([4, 6, 4, 8]).unwrap()
}

/// They are few, as a GPU compiles each operation anew for each.
pub(crate) fn each_order_gives_the_bits_of_the_oracle<B: Lender>(backend: &B) {
    let odd = lattice().checkerboard(Parity::Odd).unwrap();
    let (domain_wall, one) = (odd.with_fifth_dimension(3).unwrap(), [1; 4]);
    let in_a_box = |loan| Loan { ranges: vec![0..4, 2..6, 2..4, 4..8], ..loan };
    let unaligned = |loan| Loan { skipped: 1, ..loan };

    compare::<Complex<f32>, B>(
        backend,
        &in_a_box(Loan::new(&odd, Order::SiteMajor, &one, 12)),
        &[0, 3],
    );
    compare::<Complex<f64>, B>(
        backend,
        &Loan::new(&domain_wall, Order::Grid, &[1, 1, 1, 2, 2], 3),
        &[0, 3, 4],
    );
    compare::<Complex<f32>, B>(
        backend,
        &unaligned(Loan::new(&lattice(), Order::Grid, &[1, 2, 2, 2], 37)),
        &[1],
    );
    compare::<Complex<f64>, B>(
        backend,
        &in_a_box(Loan::new(&lattice(), Order::ComponentMajor, &one, 3)),
        &[2],
    );
    compare::<f64, B>(
        backend,
        &unaligned(Loan::new(&lattice(), Order::Grid, &[1, 1, 1, 2], 2)),
        &[],
    );
}

pub(crate) fn strides_tails_and_halves_give_the_bits_of_the_oracle<B: Lender>(backend: &B) {
    // MILC's vectors as members of its sites, in a box that starts at an odd site.
    let members = Loan::new(&lattice(), Order::EvenThenOdd, &[1; 4], 3);
    let members = Loan { ranges: vec![1..4, 0..6, 2..4, 4..8], gap: 10, tail: 5, ..members };
    compare::<Complex<f64>, B>(backend, &members, &[0, 3]);
    let domain_wall = Geometry::new([3, 3, 1, 5]).unwrap().with_fifth_dimension(2).unwrap();
    compare::<f32, B>(
        backend,
        &Loan { gap: 1, ..Loan::new(&domain_wall, Order::OddThenEven, &[1; 5], 2) },
        &[4],
    );
}

pub(crate) fn any_strides_give_the_bits_of_the_oracle<B: Lender>(backend: &B) {
    // Half of each row, backwards along the slower axis.
    compare::<f32, B>(backend, &Loan::strided(&[1100, 5], &[1, -2200], &[0]), &[1]);
    // Fortran's order, with two axes in a site.
    let entries = [0, 2, 4, 1, 3, 5].map(|entry| 120 * entry);
    compare::<Complex<f64>, B>(backend, &Loan::strided(&[5, 3, 4], &[24, 8, 2], &entries), &[0]);
    // Every other site of some that are too large for registers.
    let entries: Vec<_> = (0..20).map(|entry| 2 * entry).collect();
    compare::<Complex<f64>, B>(backend, &Loan::strided(&[9, 4], &[80, 800], &entries), &[]);
}

/// C aligns a `double _Complex` only to a `double`.
pub(crate) fn vdot_takes_complex_numbers_that_are_aligned_to_a_real<B: Lender>(backend: &B) {
    for order in [Order::SiteMajor, Order::ComponentMajor] {
        let loan = Loan { skipped: 1, ..Loan::new(&lattice(), order, &[1; 4], 3) };
        let x = loan.sites::<f64>(2, 0.1);
        let mut lent = backend.array::<f64>(&loan.memory(&x, 2)).unwrap();
        let view = backend.lend::<Vec<Complex<f64>>>(&mut lent, 1, loan.shape(), order).unwrap();
        let Complex { re, im } = view.exact_vdot(&view).unwrap();
        assert_exact([&re, &im], &vdot(&x.reals(), &x.reals(), true));
    }
}

pub(crate) fn evens_and_odds_are_one_field_with_right_coordinates<B: Lender>(backend: &B) {
    let (sites, loan) = (lattice(), Loan::new(&lattice(), Order::EvenThenOdd, &[1; 4], 1));
    let number = |x: &[usize]| (x[0] + 4 * x[1] + 24 * x[2]) as f64 / 1024.0 + x[3] as f64;
    let own = Field::from_fn(backend, &sites, number).unwrap();
    let memory = |loan: &Loan| backend.array::<f64>(&loan.memory(&Plain::of(&own), 1)).unwrap();
    let mut array = memory(&loan);
    let view = backend.lend::<f64>(&mut array, 0, loan.shape(), loan.order).unwrap();
    let means: Vec<_> = view.slice_sum(3).unwrap().iter().map(|sum| (sum / 96.0).floor()).collect();
    assert_eq!(means, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    assert_eq!(view.maximum().unwrap(), own.maximum().unwrap());
    assert_eq!(view.vdot(&own).unwrap().re, own.vnorm2().unwrap());

    let hop = |field: View<'_, f64, B>| {
        site_fn!([x = &own, near = Neighbours(&field)], x * near.shift(0, -1).shift(3, 2).get())
            .run()
            .unwrap()
    };
    assert_eq!(hop(view.view()), hop(own.view()));

    // A copy changes the order and the precision.
    let reversed = Loan { order: Order::OddThenEven, gap: 2, ..loan };
    let expected = reversed.memory::<f32>(&Plain::of(&own), 1);
    let mut array = backend.array(&vec![7.0_f32; expected.len()]).unwrap();
    backend
        .lend::<f32>(&mut array, 0, reversed.shape_of::<f32>(), reversed.order)
        .unwrap()
        .assign(&view)
        .unwrap();
    let line = Geometry::new([expected.len()]).unwrap().into();
    let all = backend.lend::<f32>(&mut array, 0, line, Order::SiteMajor).unwrap();
    assert_eq!(all.to_field().unwrap().to_reals().unwrap(), expected);
}

pub(crate) fn strides_and_tails_that_cannot_be_are_errors<B: Lender>(backend: &B) {
    let mut array = backend.array(&[1.0, 2.0, 4.0, 8.0, 16.0, 32.0]).unwrap();
    let line = |len| Shape::from(Geometry::new([len]).unwrap());
    let mut sum = |shape, order| backend.lend::<f64>(&mut array, 0, shape, order)?.sum_d();
    assert_eq!(sum(line(3).with_site_stride(16), Order::SiteMajor).unwrap(), 21.0);
    assert_eq!(sum(line(0).with_tail(48), Order::EvenThenOdd).unwrap(), 0.0);
    for (shape, cause) in [
        (line(3).with_site_stride(0), "cannot lie 0 bytes apart"),
        (line(3).with_site_stride(20), "cannot lie 20 bytes apart"),
        (line(2).with_site_stride(16), "expected 4 reals, but found 6"),
        (line(3).with_site_stride(24), "expected 7 reals, but found 6"),
        (line(99).with_site_stride(usize::MAX - 7), "but found 6"),
        (line(5).with_tail(4), "cannot end in a tail of 4 bytes"),
        (line(5).with_tail(56), "cannot end in a tail of 56 bytes"),
        (line(5).with_tail(16), "expected 5 reals, but found 4"),
    ] {
        assert_error(sum(shape, Order::SiteMajor), cause);
    }
    assert_error(sum(line(6).with_site_stride(8), Order::ComponentMajor), "needs whole sites");
    let even = Geometry::new([12]).unwrap().checkerboard(Parity::Even).unwrap();
    assert_error(sum(even.into(), Order::EvenThenOdd), "holds both parities");
}

pub(crate) fn a_view_meets_fields_of_other_layouts<B: Lender>(backend: &B) {
    type Sites = Vec<Complex<f64>>;
    let loan = Loan {
        ranges: vec![2..4, 0..6, 1..3, 4..8],
        ..Loan::new(&lattice(), Order::Grid, &[1, 1, 2, 2], 3)
    };
    let plain = loan.sites::<f64>(2, 0.1);
    let [mut grid, mut site_major] = [Order::Grid, Order::SiteMajor].map(|order| {
        backend.array::<f64>(&Loan { order, ..loan.clone() }.memory(&plain, 2)).unwrap()
    });
    let grid = backend.lend::<Sites>(&mut grid, 0, loan.shape(), Order::Grid).unwrap();
    let site_major =
        backend.lend::<Sites>(&mut site_major, 0, loan.shape(), Order::SiteMajor).unwrap();

    let mut own = Field::<Sites, B>::zeros(backend, grid.shape().with_lanes(Lanes::Auto)).unwrap();
    own.assign(&grid).unwrap();
    for (x, reals) in plain.sites.iter().step_by(7) {
        assert_eq!(own.peek(x).unwrap().to_reals(), *reals);
    }

    let norm2 = |(_, reals): &&(_, Vec<_>)| chains(reals, reals, true)[0];
    let largest = plain.sites.iter().max_by(|a, b| norm2(a).total_cmp(&norm2(b))).unwrap();
    let found = grid.max_site_norm2().unwrap().unwrap();
    assert_eq!((found.value, &found.coordinates), (norm2(&largest), &largest.0));

    let products = exact_block_inner_product(&[&grid, &site_major], &[&grid]).unwrap();
    assert_eq!(products.len(), 2);
    for Complex { re, im } in products.iter().flatten() {
        assert_exact([re, im], &plain.inner_product(&plain, true));
    }
}

pub(crate) fn a_stencil_reads_a_view_but_not_outside_its_box<B: Lender>(backend: &B) {
    let loan = Loan {
        ranges: vec![0..4, 0..6, 0..4, 2..6],
        ..Loan::new(&lattice(), Order::Grid, &[1, 1, 2, 2], 1)
    };
    let plain = loan.sites::<f64>(2, 0.1);
    let mut array = backend.array::<f64>(&loan.memory(&plain, 2)).unwrap();
    let view = backend.lend::<Complex<f64>>(&mut array, 0, loan.shape(), Order::Grid).unwrap();
    let hop = |direction: usize| {
        site_fn!(
            [x = &view, near = Neighbours(&view), mu = latsum::Key(direction)],
            x.re * near.shift(mu, 1).get().im
        )
        .run()
    };
    let expected = plain.sum(|x, reals| {
        let is_next = |(y, _): &&(Vec<_>, _)| *y == [x[0], x[1], (x[2] + 1) % 4, x[3]];
        reals[0] * plain.sites.iter().find(is_next).unwrap().1[1]
    });
    assert_eq!(hop(2).unwrap(), expected);
    assert_error(hop(3), "a stencil needs sites of the 4x6x4x8 lattice that the given box");
}

site_struct! {
    struct Mixed<T> {
        density: T,
        phase: Complex<T>,
    }
}

pub(crate) fn memory_that_does_not_fit_its_shape_is_an_error<B: Lender>(backend: &B) {
    let mut array = backend.array(&[1.0, 2.0, 4.0, 8.0, 0.0, 0.0]).unwrap();
    let line = |len| Shape::from(Geometry::new([len]).unwrap());
    let in_lanes = |len| line(len).with_lanes(Lanes::Count(2));
    let mut sum =
        |skipped, shape, order| backend.lend::<f64>(&mut array, skipped, shape, order)?.sum_d();
    assert_eq!(sum(2, in_lanes(3), Order::Packed).unwrap(), 12.0);
    assert_eq!(sum(6, line(0), Order::ComponentMajor).unwrap(), 0.0);
    assert_error(sum(0, line(5), Order::SiteMajor), "expected 5 reals, but found 6");
    assert_error(sum(0, in_lanes(6), Order::Grid), "expected 12 reals, but found 6");
    assert_error(sum(0, line(3), Order::Grid), "Grid needs the lanes");
    assert_error(sum(0, in_lanes(3), Order::Grid), "Grid needs the lanes");
    assert_error(sum(0, line(6), Order::Packed), "Packed needs the lanes");
    let plane = Geometry::new([4, 4]).unwrap();
    let even = plane.checkerboard(Parity::Even).unwrap();
    for (geometry, ranges) in
        [(&plane, [0..2, 2..5]), (&plane, [0..2, 1..1]), (&even, [0..4, 1..3])]
    {
        let cause = format!("{ranges:?} is no box of a {geometry} lattice");
        assert_error(sum(0, Shape::from(geometry).with_box(ranges), Order::SiteMajor), &cause);
    }

    let mixed = backend.lend::<Mixed<f64>>(&mut array, 0, line(2), Order::ComponentMajor);
    assert_error(mixed, "has real and complex members");
    let mut padded = backend.array(&[1.0, 2.0, 4.0, 8.0]).unwrap();
    assert_error(
        backend.lend::<f64>(&mut padded, 0, in_lanes(3), Order::Packed),
        "real 3 of the packed",
    );

    let in_box = |ranges: [_; 2]| {
        Field::<f64, B>::zeros(backend, Shape::from(&plane).with_box(ranges)).unwrap()
    };
    let product = in_box([0..2, 0..4]).inner_product(&in_box([0..4, 0..4]));
    assert_error(product, "on the box [0..2, 0..4], but found one on [0..4, 0..4]");
}
