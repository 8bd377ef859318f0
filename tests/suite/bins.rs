//! Results along axes, in blocks, and in bins that an index names.

use latsum::internal::{Flat, InBins};
use latsum::{
    Backend, Complex, Coordinates, ExactSum, Field, Geometry, Lanes, Lattice, Neighbours, Order,
    Parity, Partition, Shape, Site, Spinor, site_fn,
};

use super::lender::Lender;
use super::reference::{Plain, chains};
use super::{assert_error, awkward_shapes, filled, line, shape};
use crate::support::numbers::{Kind, assert_same_bits};

/// The sums of each bin, given each site's bin and terms.
fn expected(bins: usize, width: usize, sites: impl Iterator<Item = (usize, Vec<f64>)>) -> Vec<f64> {
    let mut sums = vec![ExactSum::new(); bins * width];
    for (bin, terms) in sites {
        sums[bin * width..].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
    }
    sums.iter().map(ExactSum::to_f64).collect()
}

/// A partition, with its definition.
#[derive(Debug)]
enum Rule {
    Axes(Vec<usize>),
    Blocks(Vec<usize>),
}

impl Rule {
    fn partition(&self) -> Partition {
        match self {
            Self::Axes(axes) => Partition::axes(axes),
            Self::Blocks(sizes) => Partition::blocks(sizes),
        }
    }

    /// The coordinates of a site's bin. Those of the extents are the extents of the result.
    fn map(&self, x: &[usize]) -> Vec<usize> {
        match self {
            Self::Axes(axes) => axes.iter().map(|&axis| x[axis]).collect(),
            Self::Blocks(sizes) => x.iter().zip(sizes).map(|(x, size)| x / size).collect(),
        }
    }

    #[track_caller]
    fn check<S: Site, B: Backend>(
        &self,
        found: Field<S, B>,
        fine: &Geometry,
        sites: impl Iterator<Item = (Vec<usize>, Vec<f64>)>,
    ) {
        let extents = self.map(fine.extents());
        assert_eq!(
            found.geometry().extents(),
            if extents.is_empty() { &[1] } else { &extents[..] }
        );
        let number =
            |x: &[usize]| self.map(x).iter().zip(&extents).rev().fold(0, |bin, (x, n)| bin * n + x);
        let sums = expected(
            extents.iter().product(),
            found.reals_per_site(),
            sites.map(|(x, terms)| (number(&x), terms)),
        );
        assert_same_bits(&found.to_reals().unwrap(), &sums, &(self, fine));
    }

    /// Some that suit any lattice: regular ones, and ones that straddle virtual nodes or split pairs.
    fn all(extents: &[usize]) -> Vec<Self> {
        let (last, least) =
            (extents.len() - 1, |&n: &usize| (2..=n).find(|k| n.is_multiple_of(*k)).unwrap_or(1));
        vec![
            Self::Axes(vec![]),
            Self::Axes(vec![0]),
            Self::Axes((1..=last).rev().collect()),
            Self::Axes((0..last).collect()),
            Self::Blocks(extents.iter().map(least).collect()),
            Self::Blocks(extents.iter().map(|n| n / least(n)).collect()),
            Self::Blocks(extents.iter().map(|n| n >> n.trailing_zeros().min(2)).collect()),
        ]
    }
}

pub(crate) fn sums_along_axes_and_in_blocks_are_exact(backend: &impl Backend) {
    let mut kinds = Kind::ALL.into_iter().chain([Kind::Band(3), Kind::Band(70)]).cycle();
    for (seed, shape) in (0..).zip(awkward_shapes(3)) {
        let geometry = Field::<f32, _>::zeros(backend, shape.clone()).unwrap().geometry().clone();
        for rule in Rule::all(geometry.extents()) {
            let x = filled::<Vec<f64>, _>(backend, &shape, kinds.next().unwrap(), seed);
            rule.check(
                x.sum_by(&rule.partition()).unwrap(),
                &geometry,
                Plain::of(&x).sites.into_iter(),
            );
        }
    }
}

pub(crate) fn norms_and_products_in_bins_follow_the_chains(backend: &impl Backend) {
    let geometry = Geometry::new([4, 6, 4, 12]).unwrap();
    let shape = shape(&geometry, &Lanes::Count(16), 5);
    let x = Field::<Vec<Complex<f64>>, _>::gaussian(backend, shape.clone(), 1).unwrap();
    let y = Field::<Vec<Complex<f32>>, _>::gaussian(backend, shape, 2).unwrap();
    let (plain_x, plain_y) = (Plain::of(&x), Plain::of(&y));
    for rule in [Rule::Axes(vec![3, 0]), Rule::Blocks(vec![2, 3, 4, 4])] {
        let norms = plain_x.sites.iter().map(|(at, x)| (at.clone(), vec![chains(x, x, true)[0]]));
        rule.check(x.norm2_by(&rule.partition()).unwrap(), &geometry, norms);
        let pairs = plain_x.sites.iter().zip(&plain_y.sites);
        let products = pairs.map(|((at, x), (_, y))| (at.clone(), chains(x, y, true).into()));
        rule.check(x.inner_product_by(&y, &rule.partition()).unwrap(), &geometry, products);
    }
}

/// These are large enough for threads to keep to bins of their own, and for a GPU's teams.
pub(crate) fn many_short_and_few_long_groups_are_exact(backend: &impl Backend) {
    for (extents, lanes, rule, kind) in [
        (&[64, 3001][..], 1, Rule::Axes(vec![1]), Kind::Band(20)),
        (&[3, 70_001], 1, Rule::Axes(vec![1]), Kind::Cancelling),
        (&[8192, 19], 1, Rule::Axes(vec![0]), Kind::Band(60)),
        (&[2051, 5, 17], 1, Rule::Axes(vec![0, 2]), Kind::Powers),
        (&[5, 40_000], 1, Rule::Axes(vec![0]), Kind::Decaying),
        (&[16, 16, 24, 24], 16, Rule::Blocks(vec![2, 4, 3, 2]), Kind::Band(5)),
        // All are in doubt, which takes several more runs.
        (&[2, 70_000], 1, Rule::Axes(vec![1]), Kind::Extreme),
    ] {
        let geometry = Geometry::new(extents).unwrap();
        let x = filled::<Vec<f64>, _>(backend, &shape(&geometry, &Lanes::Count(lanes), 1), kind, 2);
        rule.check(
            x.sum_by(&rule.partition()).unwrap(),
            &geometry,
            Plain::of(&x).sites.into_iter(),
        );
    }
}

pub(crate) fn a_bin_is_rounded_once(backend: &impl Backend) {
    let tiny = |exponent| 0.5_f64.powi(exponent);
    let rows = [
        ([1.5, tiny(53), tiny(200), 0.0, 0.0], 1.5 + tiny(52)),
        ([1.5, tiny(53), -tiny(200), 0.0, 0.0], 1.5),
        ([1.5, tiny(53), 0.0, 0.0, 0.0], 1.5),
        ([1e300, 1.0, tiny(1000), -1.0, -1e300], tiny(1000)),
        ([f64::MAX, f64::MAX, -f64::MAX, 0.0, 0.0], f64::MAX),
        ([-0.0; 5], 0.0),
        ([f64::INFINITY, 1.0, 2.0, 3.0, 4.0], f64::INFINITY),
        ([f64::INFINITY, 1.0, f64::NEG_INFINITY, 3.0, 4.0], f64::NAN),
    ];
    let shape = shape(&Geometry::new([5, rows.len()]).unwrap(), &Lanes::Count(1), 1);
    let x = Field::<Vec<f64>, _>::from_reals(backend, shape, rows.map(|row| row.0).as_flattened())
        .unwrap();
    let sums = x.sum_by(&Partition::axes([1])).unwrap().to_reals().unwrap();
    assert_same_bits(&sums, &rows.map(|row| row.1), &"rows");
    assert_same_bits(&fetched(backend, QUEUED.sum_by(&x, &Partition::axes([1]))), &sums, &"queued");
}

const QUEUED: Flat = Flat { is_exact: false, is_queued: true };

fn fetched<B: Backend>(backend: &B, bins: latsum::Result<InBins<B>>) -> Vec<f64> {
    bins.unwrap().fetch(backend).unwrap().wait().unwrap().rounded().into()
}

/// More sums are in doubt than one run has accumulators for.
pub(crate) fn queued_bins_are_mended_with_no_wait(backend: &impl Backend) {
    let (rows, tiny) = (67_000, 0.5_f64.powi(1000));
    let shape = shape(&Geometry::new([5, rows]).unwrap(), &Lanes::Count(1), 1);
    let row = |row: usize| [1e300, 1.0, row as f64 * tiny, -1.0, -1e300];
    let x = Field::from_fn(backend, shape, |x| vec![row(x[1])[x[0]]]).unwrap();
    let expected: Vec<_> = (0..rows).map(|k| row(k)[2]).collect();
    assert_same_bits(
        &fetched(backend, QUEUED.sum_by(&x, &Partition::axes([1]))),
        &expected,
        &"rows",
    );

    let integers = |last: u64| line(backend, &[1, 1, 1, 1, last].map(f64::from_bits));
    let sums = |last| QUEUED.indexed_sum(&line(backend, &row(1)), &integers(last), 2);
    assert_eq!(fetched(backend, sums(1)), [0.0, tiny]);
    match backend.name() {
        "cpu" => assert_error(sums(2), "names none of the 2 bins"),
        _ => assert!(fetched(backend, sums(2)).iter().all(|sum| sum.is_nan())),
    }
}

pub(crate) fn blocks_cross_lanes(backend: &impl Backend) {
    for lanes in [1, 16] {
        let shape = shape(&Geometry::new([4, 4, 4, 12]).unwrap(), &Lanes::Count(lanes), 1);
        let times = Field::from_fn(backend, shape, |x| vec![x[3] as f64]).unwrap();
        let sums = times.sum_by(&Partition::blocks([2, 2, 2, 3])).unwrap().to_reals().unwrap();
        assert_eq!(sums, [24.0, 96.0, 168.0, 240.0].map(|sum| [sum; 8]).as_flattened());
    }
}

pub(crate) fn views_and_boxes_have_bins_too(backend: &impl Lender) {
    let geometry = Geometry::new([4, 6, 2, 8]).unwrap();
    let shape = shape(&geometry, &Lanes::Auto, 2).with_box([0..4, 0..6, 0..2, 2..6]);
    let reals: Vec<_> = (0..2 * 192).map(|k| f64::from(k).sin()).collect();
    let mut array = backend.array(&reals).unwrap();
    let view = backend.lend::<Vec<f64>>(&mut array, 0, shape, Order::EvenThenOdd).unwrap();
    for rule in [Rule::Axes(vec![1, 3]), Rule::Blocks(vec![2, 3, 1, 2])] {
        rule.check(
            view.sum_by(&rule.partition()).unwrap(),
            &geometry,
            Plain::of(&view).sites.into_iter(),
        );
    }
    assert_error(
        view.sum_by(&Partition::blocks([2, 3, 1, 4])),
        "2..6] is not made of whole blocks of [2, 3, 1, 4]",
    );
}

pub(crate) fn indexed_sums_are_exact(backend: &impl Backend) {
    let shape = shape(&Geometry::new([30, 7, 41]).unwrap(), &Lanes::Count(16), 2);
    for (kind, bins) in Kind::ALL.into_iter().zip([1, 7, 64, 300, 2048, 5000, 20_000, 3]) {
        let x = filled::<Vec<f64>, _>(backend, &shape, kind, 4);
        let bin = |x: &[usize]| (x[0] * 7919 + x[1] * 104_729 + x[2] * x[2]) % bins;
        let index = Field::from_fn(backend, shape.clone(), |x| bin(x) as f32).unwrap();
        let sums =
            expected(bins, 2, Plain::of(&x).sites.into_iter().map(|(x, terms)| (bin(&x), terms)));
        assert_same_bits(&x.indexed_sum(&index, bins).unwrap().to_reals().unwrap(), &sums, &kind);
    }
}

pub(crate) fn a_crowded_bin_is_exact_and_a_missing_one_is_an_error(backend: &impl Backend) {
    let x = line(backend, &[1e16, 1.0, -1e16, 1.0].repeat(1 << 16));
    let mut index = line(backend, &vec![2.0; 1 << 18]);
    assert_same_bits(
        &x.indexed_sum(&index, 4).unwrap().to_reals().unwrap(),
        &[0.0, 0.0, 131_072.0, 0.0],
        &"bins",
    );
    for stray in [-1.0, 4.0, 0.5, f64::NAN, 1e30] {
        index.poke([70_001], &stray).unwrap();
        assert_error(
            x.indexed_sum(&index, 4),
            &format!("the index at [70001] is {stray}, which names none of the 4 bins"),
        );
    }
    assert_error(x.indexed_sum(&index, 0), "none of the 0 bins");
    assert_error(x.indexed_sum(&index, 1 << 50), "do not fit in");
    assert_error(x.indexed_sum(&index, usize::MAX), "overflows 63 bits");
    assert_error(x.indexed_sum(&line(backend, &[0.0]), 4), "found one on a 1 lattice");
    let nothing = line::<f64, _>(backend, &[]);
    assert_eq!(nothing.indexed_sum(&nothing, 2).unwrap().to_sites().unwrap(), [0.0; 2]);
}

pub(crate) fn a_site_function_has_bins(backend: &impl Backend) {
    let geometry = Geometry::new([4, 4, 6, 8]).unwrap().checkerboard(Parity::Odd).unwrap();
    let mut x = Field::<Complex<f64>, _>::gaussian(backend, &geometry, 1).unwrap();
    let whole = Field::from_fn(backend, geometry.whole(), |x| x[2] as f64).unwrap();
    let Plain { sites } = Plain::of(&x);
    let scaled = |at: &[usize], z: &[f64]| {
        z.iter().map(|part| part * ((at[2] + 1) % 6) as f64).collect::<Vec<_>>()
    };

    let found = site_fn!([x = &x, z = Neighbours(&whole)], x * z.shift(2, 1).get())
        .run_by(&Partition::axes([1, 3]));
    Rule::Axes(vec![1, 3]).check(
        found.unwrap(),
        &geometry,
        sites.iter().map(|(at, z)| (at.clone(), scaled(at, z))),
    );

    let shells = |bins| {
        site_fn!([x = &x, at = Coordinates], (at.along(0) + at.along(3), x)).indexed_sum(bins)
    };
    let sums = expected(11, 2, sites.iter().map(|(at, z)| (at[0] + at[3], z.clone())));
    assert_same_bits(&shells(11).unwrap().to_reals().unwrap(), &sums, &"shells");
    assert_error(shells(10), ", 7] is 10, which names none");
    assert_error(site_fn!([x = &mut x], x.get()).run_by(&Partition::axes([0])), "no `&mut`");
}

pub(crate) fn partitions_that_do_not_fit_are_errors(backend: &impl Backend) {
    let x = Field::<Spinor<f32>, _>::zeros(backend, Geometry::new([4, 4, 4, 6]).unwrap()).unwrap();
    for (partition, cause) in [
        (Partition::axes([4]), "there is no direction 4"),
        (Partition::axes([1, 1]), "[1, 1] name a direction twice"),
        (
            Partition::blocks([2, 2, 2, 4]),
            "these sizes do: [1, 2, 4] x [1, 2, 4] x [1, 2, 4] x [1, 2, 3, 6]",
        ),
        (Partition::blocks([2, 2, 2]), "blocks of [2, 2, 2] do not divide a 4x4x4x6 lattice"),
        (Partition::blocks([2, 2, 2, 0]), "do not divide"),
    ] {
        assert_error(x.norm2_by(&partition), cause);
    }
    let empty =
        Field::<f64, _>::zeros(backend, Shape::from(Geometry::new([0, 3]).unwrap())).unwrap();
    assert_eq!(empty.sum_by(&Partition::axes([1])).unwrap().to_sites().unwrap(), [0.0; 3]);
    assert_eq!(empty.sum_by(&Partition::blocks([5, 3])).unwrap().geometry().extents(), [0, 1]);
}
