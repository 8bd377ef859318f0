//! As much of the suite as QEMU gets through quickly. On real hardware, `cargo test` runs all of it.

#[path = "../suite/mod.rs"]
#[allow(dead_code, reason = "only some of it runs here")]
mod suite;
#[path = "../support/mod.rs"]
mod support;

use latsum::{Cpu, Lanes, Simd};

suite::instantiate! { @modules [] [Cpu::new()];
    comparisons: [fingerprints_keep_their_text,]
    extrema: [extrema_follow_the_scalar_definition,]
    hosts: [the_floating_point_mode_of_the_host_changes_nothing,]
    loops::reducers: [sums_of_ranges_round_once, integers_never_wrap_silently,]
    norms: [norms_follow_the_documented_chains,]
    random: [random_fields_keep_their_bits,]
    site_functions: [every_operation_has_the_bits_of_scalar_code, a_single_precision_mul_add_rounds_once,]
    sums: [sums_equal_the_oracle, rounding_happens_once, edges_follow_the_contract, no_span_of_exponents_loses_a_bit,]
    vdot: [vdot_rounds_no_product,]
}

#[test]
fn the_portable_tier_is_neon() {
    assert_eq!(Cpu::new().with_simd(Simd::Portable).unwrap().simd(), Simd::Neon);
    assert!(Cpu::new().with_simd(Simd::Avx2).is_err());
}

/// The other tests' calls would be in its log.
#[test]
#[ignore = "it must run alone"]
fn a_log_is_that_of_x86() {
    let folder = tempfile::tempdir().unwrap();
    suite::logged::record_and_replay(&Cpu::new(), Lanes::Auto, &folder.path().join("log")).unwrap();
}
