//! Averages over a Monte Carlo chain.

use latsum::qcd::{
    acceptance_rate, average, average_of_function, average_of_replicas, flow_scales,
    mean_exp_minus_delta_h,
};
use latsum::{Cpu, Field, Geometry};

fn noise(len: usize, seed: u64) -> Vec<f64> {
    let field = Field::<f64, _>::gaussian(&Cpu::new(), Geometry::new([len]).unwrap(), seed);
    field.unwrap().to_reals().unwrap()
}

/// A series with mean 0, variance 1 and this integrated autocorrelation time.
fn correlated(len: usize, time: f64, seed: u64) -> Vec<f64> {
    let (memory, mut series) = ((2.0 * time - 1.0) / (2.0 * time + 1.0), noise(len, seed));
    for k in 1..len {
        series[k] = memory * series[k - 1] + (1.0 - memory * memory).sqrt() * series[k];
    }
    series
}

#[test]
fn errors_match_the_scatter_of_many_chains() {
    for time in [0.5, 2.0, 10.0] {
        let chains: Vec<_> =
            (0..300).map(|seed| average(&correlated(5000, time, seed)).unwrap()).collect();
        let mean = |of: &dyn Fn(&_) -> f64| chains.iter().map(of).sum::<f64>() / 300.0;
        let ratios = [
            mean(&|chain| chain.error) / (2.0 * time / 5000.0).sqrt(),
            mean(&|chain| (chain.mean / chain.error).powi(2)).sqrt(),
            mean(&|chain| chain.autocorrelation_time) / time,
        ];
        assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 0.1), "{time}: {ratios:?}");
        let misses = mean(&|chain| {
            ((chain.autocorrelation_time - time) / chain.autocorrelation_time_error).powi(2)
        });
        // The estimate is never below ½, so there it can miss on one side only.
        assert!((0.2..1.3).contains(&misses), "{time}: {misses}");
    }
}

#[test]
fn the_scale_of_a_series_changes_nothing_else() {
    let series = correlated(500, 3.0, 1);
    let plain = average(&series).unwrap();
    for scale in [2_f64.powi(-900), 2_f64.powi(900)] {
        let scaled = average(&series.iter().map(|x| x * scale).collect::<Vec<_>>()).unwrap();
        assert_eq!(scaled.error, plain.error * scale);
        assert_eq!(scaled.autocorrelation_time, plain.autocorrelation_time);
    }
}

#[test]
fn degenerate_series_have_plain_answers() {
    let constant = average(&[0.1; 7]).unwrap();
    assert_eq!((constant.mean, constant.error, constant.autocorrelation_time), (0.1, 0.0, 0.5));
    let alternating = acceptance_rate(&[true, false].repeat(13)).unwrap();
    assert_eq!((alternating.mean, alternating.error), (0.5, 0.1));
    for bad in [f64::NAN, f64::INFINITY] {
        assert!(average(&[1.0, bad, 2.0]).unwrap().error.is_nan());
    }
    assert!(average(&[1.0]).unwrap_err().to_string().contains("not 1"));
}

#[test]
fn the_weight_of_an_area_preserving_integrator_is_one() {
    // ΔH is then normal, with a mean of half its variance.
    let delta_h: Vec<_> = noise(20_000, 2).iter().map(|x| 0.125 + 0.5 * x).collect();
    let weight = mean_exp_minus_delta_h(&delta_h).unwrap();
    assert!((weight.mean - 1.0).abs() < 3.0 * weight.error && weight.error < 0.005, "{weight:?}");
    assert_eq!(mean_exp_minus_delta_h(&[0.0, f64::INFINITY]).unwrap().mean, 0.5);
}

#[test]
fn short_replicas_have_the_error_of_their_scatter() {
    let ensemble =
        |seed: u64| -> Vec<_> { (0..25).map(|k| correlated(200, 4.0, 25 * seed + k)).collect() };
    let averages: Vec<_> =
        (0..100).map(|seed| average_of_replicas(&ensemble(seed)).unwrap()).collect();
    let error = averages.iter().map(|average| average.error).sum::<f64>() / 100.0;
    assert!((error / (2.0 * 4.0 / 5000.0_f64).sqrt() - 1.0).abs() < 0.05, "{error}");

    let single = average_of_replicas(&[&[1.0][..], &[], &[2.0], &[6.0]]).unwrap();
    assert_eq!((single.mean, single.autocorrelation_time), (3.0, 0.5));
    assert!((single.error - (7.0_f64 / 3.0).sqrt()).abs() < 1e-15);
}

#[test]
fn the_error_of_the_time_is_that_of_madras_and_sokal() {
    let found = average(&correlated(5000, 5.0, 1)).unwrap();
    let squared = (found.autocorrelation_time_error / found.autocorrelation_time).powi(2);
    let window = (5000.0 * squared - 2.0) / 4.0;
    assert!((window - window.round()).abs() < 1e-9 && (20.0..60.0).contains(&window), "{window}");
}

#[test]
fn the_error_of_a_function_matches_the_scatter_of_many_ensembles() {
    // The ratio is 2, and most of the noise cancels in it.
    let ratio = |seed: u64| {
        let chains = [0, 1].map(|replica| {
            let (shared, own) =
                (correlated(1000, 3.0, 4 * seed + replica), noise(1000, 4 * seed + replica + 2));
            shared
                .iter()
                .zip(own)
                .map(|(shared, own)| [10.0 + shared, 20.0 + 2.1 * shared + 0.1 * own])
                .collect::<Vec<_>>()
        });
        average_of_function(&chains, |means| means[1] / means[0]).unwrap()
    };
    let scatter = (0..300)
        .map(ratio)
        .map(|ratio| ((ratio.mean - 2.0) / ratio.error).powi(2) / 300.0)
        .sum::<f64>();
    assert!((scatter.sqrt() - 1.0).abs() < 0.1, "{scatter}");
}

#[test]
fn a_linear_function_has_the_error_of_its_series() {
    let series = correlated(500, 2.0, 1);
    let samples: Vec<_> = series.iter().map(|&x| vec![1e6 + x, 7.0]).collect();
    let (found, expected) = (
        average_of_function(&[&samples], |means| 3.0 * means[0] * means[1]).unwrap(),
        average(&series).unwrap(),
    );
    assert!((found.error / expected.error - 21.0).abs() < 1e-4, "{found:?}");
    assert!((found.autocorrelation_time / expected.autocorrelation_time - 1.0).abs() < 1e-6);

    let refusal = |samples: &[Vec<f64>]| {
        average_of_function(&[samples], |means| means[0]).unwrap_err().to_string()
    };
    assert!(refusal(&samples[..1]).contains("at least 2 samples"));
    assert!(refusal(&[vec![1.0, 2.0], vec![1.0]]).contains("observables in a sample"));
}

#[test]
fn scales_are_those_of_the_mean_curve() {
    // F = s t gives t0 = w0² = 0.3 / s.
    let (times, slopes): (Vec<_>, Vec<_>) = (
        (1..=50).map(|k| f64::from(k) / 10.0).collect(),
        correlated(400, 2.0, 1).iter().map(|x| 0.1 + 0.01 * x).collect(),
    );
    let curves: Vec<Vec<_>> =
        slopes.iter().map(|slope| times.iter().map(|time| slope * time).collect()).collect();
    let (scales, slope) =
        (flow_scales(&times, &[&curves], 0.3).unwrap(), average(&slopes).unwrap());
    let (t0, w0) = (scales.t0.unwrap(), scales.w0.unwrap());
    let ratios = [
        t0.mean * slope.mean / 0.3,
        w0.mean * w0.mean / t0.mean,
        t0.error / t0.mean * slope.mean / slope.error,
        2.0 * w0.error / w0.mean * t0.mean / t0.error,
    ];
    assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 1e-6), "{ratios:?}");

    let of_one = flow_scales(&times, &[&curves[..1]], 0.3).unwrap().t0.unwrap();
    assert!((of_one.mean * slopes[0] - 0.3).abs() < 1e-12 && of_one.error.is_nan());
    let short = flow_scales(&times, &[&curves], 0.6).unwrap();
    assert_eq!((short.t0, short.w0), (None, None));
    let refusal = |times: &[f64], reference| {
        flow_scales(times, &[&curves], reference).unwrap_err().to_string()
    };
    assert!(refusal(&times, -0.3).contains("must be positive"));
    assert!(refusal(&times[1..], 0.3).contains("flow times"));
    assert!(refusal(&[0.2, 0.1], 0.3).contains("0.1 follows 0.2"));
}
