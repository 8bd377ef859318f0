//! The generator's building blocks.

use latsum_lattice::Precision;
use latsum_lattice::random::{gaussian_pair, philox, uniform};

/// The known-answer vectors of the Random123 library.
#[test]
fn philox_gives_the_published_answers() {
    assert_eq!(philox(0, [0, 0]), [0xe169c58d_6627e8d5, 0x9b00dbd8_bc57ac4c_u64]);
    assert_eq!(philox(u64::MAX, [u64::MAX; 2]), [0x41c83b0e_408f276d, 0x6d5451fd_a20bc7c6]);
    assert_eq!(
        philox(0x299f31d0_a4093822, [0x85a308d3_243f6a88, 0x03707344_13198a2e]),
        [0x94fdcceb_d16cfe09, 0x24126ea1_5001e420_u64]
    );
}

#[test]
fn uniform_numbers_stay_below_one_in_their_precision() {
    assert_eq!(uniform::<f64>(u64::MAX, Precision::F64), 1.0_f64.next_down());
    assert_eq!(uniform::<f64>(u64::MAX, Precision::F32) as f32, 1.0_f32.next_down());
    assert_eq!(uniform::<f64>(0, Precision::F64), 0.0);
}

#[test]
fn gaussian_numbers_follow_box_and_muller_to_the_extreme_words() {
    let extremes = [[0, 0], [u64::MAX, 0], [u64::MAX; 2]];
    for words in (0..10_000).map(|k| philox(2, [k, 0])).chain(extremes) {
        let [u, v] = words.map(|word| (word >> 11) as f64 / 2.0_f64.powi(53));
        let (radius, angle) = ((-2.0 * (1.0 - u).ln()).sqrt(), std::f64::consts::TAU * v);
        let [x, y] = gaussian_pair::<f64>(words);
        assert!((x - radius * angle.cos()).abs() < 1e-14, "{words:x?}");
        assert!((y - radius * angle.sin()).abs() < 1e-14, "{words:x?}");
    }
}
