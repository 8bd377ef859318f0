//! Gauge observables and HMC diagnostics, against their definitions as products along paths.

use std::f64::consts::PI;

use latsum::io::{Reader, write_ildg};
use latsum::{
    Algebra, Backend, ColourMatrix, Complex, Cpu, Field, Geometry, Lanes, Lattice, Links, Parity,
    Real, Shape, Vector, qcd,
};
use tempfile::TempDir;

use super::{assert_error, shape};

const PLANES: [(isize, isize); 6] = [(1, 2), (1, 3), (2, 3), (1, 4), (2, 4), (3, 4)];

pub(super) struct Paths<const COLOURS: usize> {
    pub(super) geometry: Geometry,
    pub(super) links: Vec<Links<f64, COLOURS>>,
}

impl<const COLOURS: usize> Paths<COLOURS> {
    /// The directions count from 1, and a negative one goes backwards.
    pub(super) fn product(&self, site: usize, path: &[isize]) -> ColourMatrix<f64, COLOURS> {
        let mut x = self.geometry.coordinates(site).unwrap();
        path.iter().fold(ColourMatrix::identity(), |product, &step| {
            let mu = step.unsigned_abs() - 1;
            let (from, extent) = (x.clone(), self.geometry.extents()[mu]);
            x[mu] = (x[mu] as isize + step.signum()).rem_euclid(extent as isize) as usize;
            let link = |x| self.links[self.geometry.index(x).unwrap()][mu];
            product * if step > 0 { link(&from) } else { link(&x).adjoint() }
        })
    }

    fn mean_trace(&self, sites: std::ops::Range<usize>, paths: &[Vec<isize>]) -> Complex<f64> {
        let count = (sites.len() * paths.len() * COLOURS) as f64;
        let traces = sites.flat_map(|site| paths.iter().map(move |path| self.product(site, path)));
        traces.fold(Complex::zero(), |sum, product| sum + product.trace()) / count
    }

    fn plaquettes(&self, sites: std::ops::Range<usize>) -> [f64; 3] {
        let loops = PLANES.map(|(mu, nu)| vec![mu, nu, -mu, -nu]);
        [&loops[..], &loops[..3], &loops[3..]].map(|loops| self.mean_trace(sites.clone(), loops).re)
    }

    fn field_strength(&self, site: usize, mu: isize, nu: isize) -> ColourMatrix<f64, COLOURS> {
        let leaves = [(mu, nu), (nu, -mu), (-mu, -nu), (-nu, mu)].into_iter();
        let q =
            leaves.fold(ColourMatrix::zero(), |q, (a, b)| q + self.product(site, &[a, b, -a, -b]));
        (q - q.adjoint()) / 8.0
    }

    /// In the order of `observables`.
    fn observables(&self) -> Vec<f64> {
        let (volume, times) = (self.links.len(), self.geometry.extents()[3]);
        let (all, space) = (self.plaquettes(0..volume), volume / times);
        let clover = |sites: std::ops::Range<usize>, weight: f64| {
            let f = |site, mu, nu| {
                let f = self.field_strength(site, mu, nu);
                f - ColourMatrix::identity() * (f.trace() * weight / COLOURS as f64)
            };
            let trace_sum = |pairs: &[[isize; 4]]| {
                let terms =
                    sites.clone().flat_map(|site| pairs.iter().map(move |pair| (site, *pair)));
                terms.map(|(x, [a, b, c, d])| (f(x, a, b) * f(x, c, d)).trace().re).sum::<f64>()
            };
            [
                trace_sum(&[[2, 3, 4, 1], [3, 1, 4, 2], [1, 2, 4, 3]]) / (4.0 * PI * PI),
                -trace_sum(&PLANES.map(|(mu, nu)| [mu, nu, mu, nu])) / sites.len() as f64,
            ]
        };
        let rectangle = |(r, t): (usize, usize)| {
            let paths =
                [1, 2, 3].map(|mu| [vec![mu; r], vec![4; t], vec![-mu; r], vec![-4; t]].concat());
            self.mean_trace(0..volume, &paths).re
        };
        let polyakov = self.mean_trace(0..space, &[vec![4; times]]);
        let others = [
            5.7 * 6.0 * volume as f64 * (1.0 - all[0]),
            self.mean_trace(0..volume, &[1, 2, 3, 4].map(|mu| vec![mu])).re,
            polyakov.re,
            polyakov.im,
        ];
        let slices = || (0..times).map(|t| t * space..(t + 1) * space);
        let clovers = [clover(0..volume, 0.0), clover(0..volume, 1.0)].into_iter();
        (all.into_iter().chain(slices().flat_map(|sites| self.plaquettes(sites))).chain(others))
            .chain(clovers.chain(slices().map(|sites| clover(sites, 1.0))).flatten())
            .chain(
                (1..=longest(&self.geometry))
                    .flat_map(|r| (1..=3).map(move |t| (r, t)))
                    .map(rectangle),
            )
            .collect()
    }
}

fn longest(geometry: &Geometry) -> usize {
    geometry.extents().iter().copied().fold(3, usize::min)
}

fn observables<T: Real, const COLOURS: usize>(
    u: &impl Lattice<Site = Links<T, COLOURS>>,
) -> latsum::Result<Vec<f64>> {
    let plaquettes = [qcd::plaquette(u)?].into_iter().chain(qcd::plaquette_by_time(u)?);
    let polyakov = qcd::polyakov_loop(u)?;
    let clovers = [qcd::clover(u)?, qcd::traceless_clover(u)?]
        .into_iter()
        .chain(qcd::clover_by_time(u, qcd::Trace::Removed)?);
    Ok((plaquettes.flat_map(|mean| [mean.all, mean.spatial, mean.temporal]))
        .chain([qcd::wilson_action(u, 5.7)?, qcd::link_trace(u)?, polyakov.re, polyakov.im])
        .chain(clovers.flat_map(|clover| [clover.topological_charge, clover.energy_density]))
        .chain(qcd::wilson_loops(u, longest(u.geometry()), 3)?.concat())
        .collect())
}

pub(crate) fn observables_follow_their_definitions_with_the_same_bits(backend: &impl Backend) {
    fn compare<T: Real, const COLOURS: usize>(backend: &impl Backend, extents: [usize; 4]) {
        let geometry = Geometry::new(extents).unwrap();
        let plain = shape(&geometry, &Lanes::Count(1), 1);
        let on_host = Field::<Links<T, COLOURS>, _>::gaussian(&Cpu::new(), plain, 4).unwrap();
        let found =
            observables(&Field::<Links<T, COLOURS>, _>::gaussian(backend, &geometry, 4).unwrap());
        let found = found.unwrap();
        assert_eq!(found, observables(&on_host).unwrap());

        let reals: Vec<f64> = on_host.to_reals().unwrap().into_iter().map(Into::into).collect();
        let links = Field::from_reals(&Cpu::new(), &geometry, &reals).unwrap().to_sites().unwrap();
        let expected = Paths::<COLOURS> { geometry, links }.observables();
        let is_close = |(a, b): (&f64, &f64)| (a - b).abs() < 1e-11 * b.abs().max(1.0);
        assert!(
            found.len() == expected.len() && found.iter().zip(&expected).all(is_close),
            "{found:?} {expected:?}"
        );
    }

    compare::<f64, 3>(backend, [4, 6, 4, 8]);
    // No virtual nodes.
    compare::<f32, 2>(backend, [3, 1, 5, 3]);
    // Its matrices are too large for registers.
    compare::<f64, 5>(backend, [2, 2, 3, 3]);
}

fn unit_links<B: Backend>(backend: &B, shape: impl Into<Shape>) -> Field<Links<f64>, B> {
    Field::from_fn(backend, shape, |_| Vector([ColourMatrix::identity(); 4])).unwrap()
}

pub(crate) fn the_plaquette_crosses_virtual_nodes(backend: &impl Backend) {
    let shape = shape(&Geometry::new([4; 4]).unwrap(), &Lanes::Split(vec![4, 2, 1, 2]), 1);
    let links = |x: &[usize]| -> Links<f64> {
        let mut links = Vector([ColourMatrix::identity(); 4]);
        let phase = (0..x[0]).fold(Complex::new(1.0, 0.0), |phase, _| phase.times_i());
        (links[1][0][0], links[1][1][1]) = (phase, phase.conj());
        links
    };
    let u = Field::from_fn(backend, shape, links).unwrap();
    assert_eq!(qcd::plaquette(&u).unwrap().all, 8.0 / 9.0);
}

pub(crate) fn the_worst_link_is_found(backend: &impl Backend) {
    let geometry = Geometry::new([4, 6, 4, 8]).unwrap();
    let (unit, mut u) = (unit_links(backend, &geometry), unit_links(backend, &geometry));
    let mut spoil = |x: [usize; 4], mu: usize, value: f64| {
        let mut links = u.peek(x).unwrap();
        links[mu][1][1].re = value;
        u.poke(x, &links).unwrap();
        let sizes = [qcd::unitarity_violation(&u), qcd::reversibility_violation(&unit, &u)];
        sizes.map(Result::unwrap).map(|s| (s.mean * 3072.0, s.largest, s.coordinates, s.direction))
    };
    let place = vec![3, 1, 2, 5];
    assert_eq!(spoil([3, 1, 2, 5], 2, 4.0), [(15.0, 15.0, place.clone(), 2), (3.0, 3.0, place, 2)]);
    // Of equal links the first site wins, whatever its direction.
    assert_eq!(spoil([0, 0, 0, 6], 0, 4.0)[0], (30.0, 15.0, vec![3, 1, 2, 5], 2));
    for (mean, largest, place, direction) in spoil([1, 5, 3, 7], 3, f64::NAN) {
        assert!(mean.is_nan() && largest.is_nan() && place == [1, 5, 3, 7] && direction == 3);
    }
}

pub(crate) fn momenta_and_forces_have_the_stated_normalisation(backend: &impl Backend) {
    // i p T₃, where T₃ = diag(1, −1, 0) / 2 and p is 3 on one link and 0 on the others.
    let mut links = Links::<f64>::default();
    (links[1][0][0].im, links[1][1][1].im) = (1.5, -1.5);
    let mut p = Field::zeros(backend, Geometry::new([4, 6, 4, 8]).unwrap()).unwrap();
    p.poke([1, 2, 3, 4], &links).unwrap();
    assert_eq!(qcd::kinetic_energy(&p).unwrap(), 0.5 * 3.0 * 3.0);
    let force = qcd::force_sizes(&p).unwrap();
    assert_eq!((force.mean, force.largest), (3.0 / 3072.0, 3.0));
    assert_eq!((force.coordinates, force.direction), (vec![1, 2, 3, 4], 1));
}

pub(crate) fn observables_need_a_whole_spacetime(backend: &impl Backend) {
    let lattice = |extents: &[usize]| Geometry::new(extents).unwrap();
    for geometry in [
        lattice(&[4; 3]),
        lattice(&[4, 0, 4, 4]),
        lattice(&[4; 4]).checkerboard(Parity::Even).unwrap(),
        lattice(&[4; 3]).with_fifth_dimension(4).unwrap(),
    ] {
        assert_error(observables(&unit_links(backend, &geometry)), &geometry.to_string());
    }
    let u = unit_links(backend, lattice(&[4, 2, 4, 4]));
    assert_error(qcd::wilson_loops(&u, 3, 1), "3 in space and 1 in time does not fit a 4x2x4x4");
    assert_error(qcd::wilson_loops(&u, 1, usize::MAX), "does not fit");
}

pub(crate) fn a_configuration_is_saved_and_verified(backend: &impl Backend) {
    let folder = TempDir::new().unwrap();
    let (path, geometry) = (folder.path().join("conf"), Geometry::new([4, 6, 4, 8]).unwrap());
    let mut u = Field::<Links<f64>, _>::gaussian(backend, geometry, 1).unwrap();
    write_ildg(&path, &u, "").unwrap();

    let mut links = u.peek([3, 2, 1, 7]).unwrap();
    let expected = u.to_reals().unwrap();
    links[1][2][0].im = f64::INFINITY;
    u.poke([3, 2, 1, 7], &links).unwrap();
    assert_error(write_ildg(&path, &u, ""), "direction 1 at the site [3, 2, 1, 7]");

    let read: Field<Links<f64>, _> = Reader::open(&path).unwrap().read(backend).unwrap();
    assert_eq!(read.to_reals().unwrap(), expected);
}
