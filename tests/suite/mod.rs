//! One suite for every back end. Each test is a function of a back end, and compares bits.

pub(crate) mod fields;
pub(crate) mod hosts;
pub(crate) mod norms;
pub(crate) mod random;
pub(crate) mod sums;

use latsum::{Backend, Field, Geometry, Lanes, Shape, Site};
use proptest::prelude::*;

/// Makes a `#[test]` of each function of the suite, which runs on each back end in `$backends`.
macro_rules! instantiate {
    ($backends:expr $(, #[$attribute:meta])?) => {
        $crate::suite::instantiate! { @modules [$(#[$attribute])?] $backends;
            fields: [
                sites_come_back_as_they_went_in,
                peek_poke_and_lanes_reach_the_same_site,
                every_kind_of_site_object_sums,
                copies_keep_the_values,
                misfits_are_errors_that_name_the_values,
                fields_too_large_are_errors_and_the_next_call_works,
            ]
            hosts: [
                threads_that_share_a_back_end_get_their_own_sums,
                the_floating_point_mode_of_the_host_changes_nothing,
            ]
            norms: [
                norms_follow_the_documented_chains,
                single_precision_is_squared_in_double,
                a_struct_chains_its_real_and_imaginary_parts_apart,
            ]
            random: [
                random_fields_follow_the_scalar_definition,
                random_fields_keep_their_bits,
                random_fields_have_the_right_moments,
            ]
            sums: [
                sums_equal_the_oracle,
                long_sums_equal_the_oracle,
                order_does_not_matter,
                rounding_happens_once,
                distant_shares_merge_exactly,
                edges_follow_the_contract,
                partial_warps_count_every_site,
                no_lane_is_lost,
                sites_of_any_size_sum,
                counts_do_not_wrap,
                no_span_of_exponents_loses_a_bit,
                no_result_is_left_from_the_call_before,
                empty_fields_sum_to_zero,
                unrounded_sums_keep_a_small_difference,
            ]
        }
    };
    (@modules $attributes:tt $backends:expr; $($module:ident: [$($test:ident,)*])*) => {
        $($($crate::suite::instantiate!(@test $attributes $backends; $module $test);)*)*
    };
    (@test [$($attribute:tt)*] $backends:expr; $module:ident $test:ident) => {
        #[test]
        $($attribute)*
        fn $test() {
            for backend in $backends {
                $crate::suite::$module::$test(&backend);
            }
        }
    };
}
pub(crate) use instantiate;

/// Lattices of up to a few thousand sites, in lanes that fit them or do not.
fn shapes() -> impl Strategy<Value = (Geometry, Lanes)> {
    let extents = prop_oneof![
        prop::collection::vec(1..=1500_usize, 1),
        prop::collection::vec(1..=13_usize, 2..=3),
        prop::collection::vec(prop::sample::select(vec![2_usize, 3, 4, 6]), 4),
        prop::collection::vec(1..=4_usize, 5..=6),
    ];
    let lanes = prop::sample::select(vec![1, 2, 4, 8, 16, 32, 64]).prop_map(Lanes::Count);
    (
        extents.prop_map(|extents| Geometry::new(extents).unwrap()),
        prop_oneof![Just(Lanes::Auto), lanes],
    )
}

fn shape(geometry: &Geometry, lanes: &Lanes, site_len: usize) -> Shape {
    Shape::from(geometry).with_lanes(lanes.clone()).with_site_len(site_len)
}

/// A one-dimensional field.
fn line<S: Site, B: Backend>(backend: &B, sites: &[S]) -> Field<S, B> {
    Field::from_sites(backend, Geometry::new([sites.len()]).unwrap(), sites).unwrap()
}
