//! The Wilson flow and stout smearing, against their definitions on the host.

use latsum::qcd::{self, Flow, Schedule, Trace};
use latsum::{
    Algebra, Backend, ColourMatrix, Cpu, Field, Geometry, Key, Lanes, Lattice, Links, Neighbours,
    Vector, site_fn,
};

use super::gauge::Paths;
use super::{assert_error, shape};

/// Links of SU(N) that lie about so far from the unit matrix.
pub(crate) fn links<const COLOURS: usize>(
    extents: [usize; 4],
    roughness: f64,
    seed: u64,
) -> Field<Links<f64, COLOURS>, Cpu> {
    let (cpu, shape) = (Cpu::new(), shape(&Geometry::new(extents).unwrap(), &Lanes::Count(1), 1));
    let noise = Field::<Links<f64, COLOURS>, _>::gaussian(&cpu, shape.clone(), seed)
        .unwrap()
        .to_sites()
        .unwrap();
    let sites: Vec<_> = noise
        .iter()
        .map(|site| Vector(site.0.map(|link| qcd::exponential(qcd::to_algebra(link) * roughness))))
        .collect();
    Field::from_sites(&cpu, shape, &sites).unwrap()
}

/// A power of a long Taylor series.
pub(crate) fn exponential<const COLOURS: usize>(
    x: ColourMatrix<f64, COLOURS>,
) -> ColourMatrix<f64, COLOURS> {
    let parts = x.norm2().sqrt().ceil().max(1.0);
    let root = (1..30).rev().fold(ColourMatrix::zero(), |rest, n| {
        ColourMatrix::identity() + x * rest / (parts * f64::from(n))
    });
    (0..parts as usize).fold(ColourMatrix::identity(), |power, _| power * root)
}

/// Minus the algebra's part of the plaquettes that start with each link.
fn forces<const COLOURS: usize>(u: &Paths<COLOURS>) -> Vec<Links<f64, COLOURS>> {
    let force = |site, mu: isize| {
        let across = (-4..=4).filter(|nu: &isize| *nu != 0 && nu.abs() != mu);
        let sum =
            across.fold(ColourMatrix::zero(), |sum, nu| sum + u.product(site, &[mu, nu, -mu, -nu]));
        let part = (sum.adjoint() - sum) / 2.0;
        part - ColourMatrix::identity() * (part.trace() / COLOURS as f64)
    };
    (0..u.links.len()).map(|site| Vector([1, 2, 3, 4].map(|mu| force(site, mu)))).collect()
}

/// Each stage has the weights of the forces so far.
fn advance<const COLOURS: usize>(u: &mut Paths<COLOURS>, step: f64, stages: &[&[f64]]) {
    let mut all = Vec::new();
    for weights in stages {
        all.push(forces(u));
        for (site, mu) in (0..u.links.len()).flat_map(|site| (0..4).map(move |mu| (site, mu))) {
            let x = all
                .iter()
                .zip(*weights)
                .fold(ColourMatrix::zero(), |x, (z, weight)| x + z[site][mu] * (weight * step));
            u.links[site][mu] = exponential(x) * u.links[site][mu];
        }
    }
}

pub(crate) fn the_flow_follows_its_definition_with_the_same_bits(backend: &impl Backend) {
    fn smoothed<const COLOURS: usize>(
        u: &impl Lattice<Site = Links<f64, COLOURS>>,
    ) -> Vec<Links<f64, COLOURS>> {
        let mut flow = Flow::new(u).unwrap();
        flow.step(0.1).unwrap();
        // This is far past the reach of the exponential's series.
        flow.smear(1.5).unwrap();
        assert_eq!(flow.time(), 1.6);
        flow.into_links().to_sites().unwrap()
    }

    fn compare<const COLOURS: usize>(backend: &impl Backend, extents: [usize; 4]) {
        let u = links::<COLOURS>(extents, 0.6, 1);
        let found = smoothed(&u.to(backend).unwrap());
        assert!(found == smoothed(&u));

        let mut paths = Paths { geometry: u.geometry().clone(), links: u.to_sites().unwrap() };
        advance(
            &mut paths,
            0.1,
            &[&[0.25], &[-17.0 / 36.0, 8.0 / 9.0], &[17.0 / 36.0, -8.0 / 9.0, 0.75]],
        );
        advance(&mut paths, 1.5, &[&[1.0]]);
        let worst = found
            .iter()
            .zip(&paths.links)
            .map(|(a, b)| (*a - *b).norm2().sqrt())
            .fold(0.0, f64::max);
        assert!(worst < 1e-12, "SU({COLOURS}) is off by {worst}");
    }

    compare::<3>(backend, [4, 6, 4, 4]);
    compare::<2>(backend, [3, 1, 5, 3]);
    compare::<5>(backend, [2, 2, 2, 3]);
}

pub(crate) fn the_helpers_of_site_functions_have_the_bits_of_the_smearing(backend: &impl Backend) {
    let old = links::<2>([4, 2, 4, 4], 0.8, 2).to(backend).unwrap();
    let (mut new, mut flow) = (old.to_field().unwrap(), Flow::new(&old).unwrap());
    site_fn!([new = &mut new, old = Neighbours(&old), mu = Key(2)], {
        let link = old.element(mu).get();
        new.element(mu)
            .set(qcd::exponential(qcd::to_algebra(link * qcd::staples(old, mu)) * -0.4) * link);
    })
    .run()
    .unwrap();
    flow.smear(0.4).unwrap();
    let [found, expected] = [&new, flow.links()].map(|u| u.to_sites().unwrap());
    assert!(found.iter().zip(expected).all(|(found, expected)| found[2] == expected[2]));
}

pub(crate) fn a_history_measures_each_step_of_links_in_any_precision(backend: &impl Backend) {
    let narrow: Vec<_> = links::<2>([3, 1, 5, 3], 0.6, 3)
        .to_reals()
        .unwrap()
        .iter()
        .map(|&real| real as f32)
        .collect();
    let u = Field::<Links<f32, 2>, _>::from_reals(
        backend,
        Geometry::new([3, 1, 5, 3]).unwrap(),
        &narrow,
    )
    .unwrap();
    let (mut flow, mut by_hand) = (Flow::new(&u).unwrap(), Flow::new(&u).unwrap());
    let history = flow.history(Schedule::new(0.3125, 0.125).unwrap(), Trace::Removed);
    assert_eq!(history.len(), 3);
    for (point, step) in history.map(Result::unwrap).zip([0.125, 0.125, 0.0625]) {
        by_hand.step(step).unwrap();
        let (time, clover) = (by_hand.time(), qcd::traceless_clover(by_hand.links()).unwrap());
        assert_eq!(
            [point.time, point.plaquette, point.t2_energy, point.topological_charge],
            [
                time,
                qcd::plaquette(by_hand.links()).unwrap().all,
                time * time * clover.energy_density,
                clover.topological_charge
            ]
        );
    }
}

pub(crate) fn the_flow_refuses_what_it_cannot_smooth(backend: &impl Backend) {
    let mut u = links::<2>([3, 1, 5, 3], 0.6, 3).to(backend).unwrap();
    let mut flow = Flow::new(&u).unwrap();
    for step in [0.0, -0.01, 0.16, f64::NAN] {
        assert_error(flow.step(step), &format!("at most 0.15 to be stable, and is {step:?}"));
    }
    assert_error(flow.smear(f64::INFINITY), "the weight of the smearing is inf");
    assert!(flow.time() == 0.0 && flow.links().difference(&u).unwrap().is_none());

    let mut site = u.peek([1, 0, 4, 2]).unwrap();
    site[3] = ColourMatrix::zero();
    u.poke([1, 0, 4, 2], &site).unwrap();
    assert_error(
        Flow::new(&u),
        "not unitary, as at an open boundary: the worst, in direction 3 at the site [1, 0, 4, 2]",
    );
}
