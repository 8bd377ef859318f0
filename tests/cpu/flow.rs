//! What physics asks of the flow.

use latsum::qcd::{self, Flow, FlowPoint, Schedule, Trace};
use latsum::{
    Algebra, ColourMatrix, Complex, Cpu, Field, Geometry, Lattice, Links, Matrix, Vector,
};

use crate::suite::flow::{exponential, links};

fn flowed<const COLOURS: usize>(
    u: &Field<Links<f64, COLOURS>, Cpu>,
    time: f64,
    step: f64,
) -> FlowPoint {
    Flow::new(u)
        .unwrap()
        .history(Schedule::new(time, step).unwrap(), Trace::Kept)
        .last()
        .unwrap()
        .unwrap()
}

#[test]
fn the_exponential_is_right_at_any_size() {
    fn check<const COLOURS: usize>() {
        let noise = Field::<ColourMatrix<f64, COLOURS>, _>::gaussian(
            &Cpu::new(),
            Geometry::new([20]).unwrap(),
            1,
        );
        for matrix in noise.unwrap().to_sites().unwrap() {
            for size in [0.0, 1e-200, 0.1, 0.7, 2.0, 30.0] {
                let x = qcd::to_algebra(matrix) * size;
                let error = (qcd::exponential(x) - exponential(x)).norm2().sqrt();
                assert!(error < 2e-14 * (1.0 + size), "SU({COLOURS}) is off by {error} at {size}");
            }
            assert!(qcd::exponential(qcd::to_algebra(matrix) * f64::INFINITY).norm2().is_nan());
        }
    }
    check::<2>();
    check::<3>();
    check::<6>();
}

#[test]
fn halving_the_step_shows_third_order() {
    let u = links::<3>([4; 4], 0.5, 1);
    let [coarse, middle, fine] = [0.01, 0.005, 0.0025].map(|step| flowed(&u, 0.2, step).t2_energy);
    let order = ((coarse - middle) / (middle - fine)).log2();
    assert!((order - 3.0).abs() < 0.15, "{order}");
}

#[test]
fn a_gauge_transformation_changes_no_observable() {
    fn check<const COLOURS: usize>() {
        let (u, turns) =
            (links::<COLOURS>([4, 2, 4, 6], 0.5, 1), links::<COLOURS>([4, 2, 4, 6], 3.0, 2));
        let transformed = Field::from_fn(&Cpu::new(), u.geometry(), |x| {
            Vector(std::array::from_fn(|mu| {
                let mut ahead = x.to_vec();
                ahead[mu] = (x[mu] + 1) % u.geometry().extents()[mu];
                turns.peek(x).unwrap()[0]
                    * u.peek(x).unwrap()[mu]
                    * turns.peek(ahead).unwrap()[0].adjoint()
            }))
        });
        let [a, b] = [&u, &transformed.unwrap()].map(|u| {
            let point = flowed(u, 0.5, 0.05);
            [
                point.plaquette,
                point.t2_energy,
                point.topological_charge,
                qcd::wilson_loops(u, 2, 3).unwrap()[1][2],
            ]
        });
        assert!(a.iter().zip(b).all(|(a, b)| (a - b).abs() < 1e-13), "{a:?} {b:?}");
    }
    check::<3>();
    check::<4>();
}

/// The flowed charge of an instanton in the middle of a box that is four times its radius.
fn charge_of_instanton(radius: usize) -> f64 {
    let (side, radius2) = (4 * radius, radius.pow(2) as f64);
    // In the singular gauge the potential keeps its direction in the algebra along a link, so its integral is the exponent.
    let link = |site: &[usize], mu: usize| {
        let x: [f64; 4] = std::array::from_fn(|d| site[d] as f64 - (side - 1) as f64 / 2.0);
        let profile = (0..8).map(|k| {
            let r2 = x.iter().map(|x| x * x).sum::<f64>() - x[mu] * x[mu]
                + (x[mu] + (f64::from(k) + 0.5) / 8.0).powi(2);
            radius2 / (r2 * (r2 + radius2)) / 8.0
        });
        // 't Hooft's symbol, times x.
        let [a, b, c] =
            [[-x[3], -x[2], x[1]], [x[2], -x[3], -x[0]], [-x[1], x[0], -x[3]], [x[0], x[1], x[2]]]
                [mu];
        let generator = Matrix([
            [Complex::new(0.0, c), Complex::new(b, a)],
            [Complex::new(-b, a), Complex::new(0.0, -c)],
        ]);
        qcd::exponential(generator * -profile.sum::<f64>())
    };
    let u = Field::from_fn(&Cpu::new(), Geometry::new([side; 4]).unwrap(), |x| {
        Vector([0, 1, 2, 3].map(|mu| link(x, mu)))
    });
    flowed(&u.unwrap(), radius2 / 16.0, 0.125).topological_charge.abs()
}

/// The clover falls short by a term in the square of the spacing, which two radii take out.
#[test]
fn an_instanton_has_a_charge_near_one() {
    let [coarse, fine] = [3, 4].map(charge_of_instanton);
    let continuum = (16.0 * fine - 9.0 * coarse) / 7.0;
    assert!((fine - 1.0).abs() < 0.06 && (continuum - 1.0).abs() < 0.01, "{coarse} {fine}");
}

#[test]
fn a_schedule_ends_at_its_time() {
    let times =
        |time, step| Schedule::new(time, step).map(|schedule| schedule.times().collect::<Vec<_>>());
    assert_eq!(times(0.3, 0.1).unwrap(), [0.1, 0.2, 0.3]);
    assert_eq!(times(0.25, 0.1).unwrap(), [0.1, 0.2, 0.25]);
    assert_eq!(times(1e-9, 0.1).unwrap(), [1e-9]);
    assert_eq!(times(1.0, 0.02).unwrap()[34], 0.7);
    assert!(Schedule::new(0.7, 0.02).unwrap().steps().eq([0.02; 35]));
    for time in [0.0, -1.0, 2001.0, f64::NAN, f64::INFINITY] {
        assert!(
            times(time, 0.02)
                .unwrap_err()
                .to_string()
                .ends_with(&format!("steps of 0.02, and is {time:?}"))
        );
    }
}
