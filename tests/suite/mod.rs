//! One suite for every back end. Each test is a function of a back end, and compares bits.

pub(crate) mod bases;
pub(crate) mod bins;
pub(crate) mod borrowed;
pub(crate) mod checkerboards;
pub(crate) mod comparisons;
pub(crate) mod deferred;
pub(crate) mod extrema;
pub(crate) mod fields;
pub(crate) mod flow;
pub(crate) mod gauge;
pub(crate) mod generated;
pub(crate) mod hosts;
#[path = "../../src/bin/latsum/bench/suite/lender.rs"]
mod lender;
pub(crate) mod logged;
pub(crate) mod loops;
pub(crate) mod norms;
pub(crate) mod products;
pub(crate) mod random;
mod reference;
pub(crate) mod site_functions;
pub(crate) mod slices;
pub(crate) mod stencils;
pub(crate) mod sums;
pub(crate) mod updates;
pub(crate) mod vdot;

use latsum::{Backend, Field, Geometry, Lanes, Lattice, Parity, Shape, Site};
use proptest::prelude::*;

use crate::support::numbers::{Kind, numbers};

/// Makes a `#[test]` of each function of the suite, which runs on each back end in `$backends`.
macro_rules! instantiate {
    ($backends:expr $(, #[$attribute:meta])?) => {
        $crate::suite::instantiate! { @modules [$(#[$attribute])?] $backends;
            bases: [
                large_blocks_have_the_bits_of_single_products,
                meson_fields_are_momentum_sums_of_site_products,
                many_axpys_have_the_bits_of_single_ones,
                a_rotation_is_a_chain_for_each_row,
                project_and_promote_follow_their_definitions,
                orthonormalization_is_gram_schmidt_in_each_block,
                a_basis_that_does_not_fit_is_an_error_that_changes_nothing,
            ]
            bins: [
                sums_along_axes_and_in_blocks_are_exact,
                norms_and_products_in_bins_follow_the_chains,
                many_short_and_few_long_groups_are_exact,
                a_bin_is_rounded_once,
                queued_bins_are_mended_with_no_wait,
                blocks_cross_lanes,
                views_and_boxes_have_bins_too,
                indexed_sums_are_exact,
                a_crowded_bin_is_exact_and_a_missing_one_is_an_error,
                a_site_function_has_bins,
                partitions_that_do_not_fit_are_errors,
            ]
            borrowed: [
                each_order_gives_the_bits_of_the_oracle,
                strides_tails_and_halves_give_the_bits_of_the_oracle,
                any_strides_give_the_bits_of_the_oracle,
                vdot_takes_complex_numbers_that_are_aligned_to_a_real,
                evens_and_odds_are_one_field_with_right_coordinates,
                strides_and_tails_that_cannot_be_are_errors,
                a_view_meets_fields_of_other_layouts,
                a_stencil_reads_a_view_but_not_outside_its_box,
                memory_that_does_not_fit_its_shape_is_an_error,
            ]
            checkerboards: [
                halves_are_picked_and_set,
                mixed_parities_are_errors,
            ]
            comparisons: [
                fingerprints_follow_the_scalar_definition,
                fingerprints_keep_their_text,
                an_ulp_a_swap_and_a_shift_each_change_a_fingerprint,
                differences_follow_the_scalar_definition,
                differences_hold_at_the_edges_of_the_formats,
                a_field_is_compared_with_one_on_another_back_end,
            ]
            deferred: [
                results_outlive_their_fields_and_come_in_any_order,
                deferred_factors_have_the_bits_of_awaited_ones,
                any_deferred_sum_feeds_a_site_function,
                any_of_several_deferred_sums_is_a_factor,
            ]
            extrema: [
                extrema_follow_the_scalar_definition,
                no_lane_loses_its_maximum,
                extrema_have_no_wrong_identity,
                the_first_of_equal_values_wins,
            ]
            fields: [
                sites_come_back_as_they_went_in,
                peek_poke_and_lanes_reach_the_same_site,
                every_kind_of_site_object_sums,
                copies_keep_the_values,
                misfits_are_errors_that_name_the_values,
                fields_too_large_are_errors_and_the_next_call_works,
            ]
            flow: [
                the_flow_follows_its_definition_with_the_same_bits,
                the_helpers_of_site_functions_have_the_bits_of_the_smearing,
                a_history_measures_each_step_of_links_in_any_precision,
                the_flow_refuses_what_it_cannot_smooth,
            ]
            gauge: [
                observables_follow_their_definitions_with_the_same_bits,
                the_plaquette_crosses_virtual_nodes,
                the_worst_link_is_found,
                momenta_and_forces_have_the_stated_normalisation,
                observables_need_a_whole_spacetime,
                a_configuration_is_saved_and_verified,
            ]
            generated: [
                generated_functions_have_the_bits_of_scalar_code,
            ]
            hosts: [
                threads_that_share_a_back_end_get_their_own_sums,
                the_floating_point_mode_of_the_host_changes_nothing,
                no_call_traps_in_a_host_that_has_asked_for_traps,
            ]
            loops::bins: [
                a_loop_sums_into_the_bins_that_it_names,
                bins_take_several_numbers_and_report_faults,
            ]
            loops::bodies: [
                a_kernel_that_writes_is_not_reused_for_a_body_that_does_not,
                ranges_of_any_bounds_visit_each_index_once,
                a_loop_writes_its_own_elements_and_no_others,
                integers_follow_the_scalar_definition,
                loads_at_computed_indices_are_checked,
                a_range_that_leaves_its_buffers_writes_nothing,
                a_fault_ends_a_loop_that_would_never_end,
                results_stay_on_the_device_and_arguments_are_not_baked_in,
                a_failed_loop_fails_those_that_take_its_result,
            ]
            loops::buffers: [
                buffers_are_copied_between_back_ends,
                pinned_copies_keep_their_place_in_the_queue,
                buffers_that_do_not_fit_are_errors,
            ]
            loops::inner: [
                segment_sums_equal_the_oracle,
                segment_sums_round_once,
                a_million_tiny_segments_sum,
                a_segment_outside_its_buffer_is_an_error,
                inner_joins_follow_the_tree_and_feed_an_outer_one,
                inner_loops_nest,
            ]
            loops::reducers: [
                sums_and_extrema_equal_the_oracle,
                sums_of_ranges_round_once,
                extrema_of_ranges_follow_the_contract,
                integers_and_truths_reduce_like_scalars,
                integers_never_wrap_silently,
                products_and_joins_follow_the_tree,
                a_reducer_may_have_a_large_state_and_a_finish,
                results_may_be_arrays_of_any_length,
            ]
            loops::scans: [
                scans_follow_the_tree,
                a_scan_in_place_runs_its_body_once_and_keeps_to_its_range,
                integer_scans_are_true_or_errors,
                no_scan_leaves_anything_for_the_next,
                a_scan_takes_any_reducer_and_inner_reductions,
                compaction_keeps_the_order,
                an_inner_scan_has_the_bits_of_an_outer_one,
                an_inner_scan_keeps_to_its_row,
            ]
            norms: [
                norms_follow_the_documented_chains,
                single_precision_is_squared_in_double,
                a_struct_chains_its_real_and_imaginary_parts_apart,
            ]
            products: [
                inner_products_follow_the_documented_chains,
                inner_products_are_hermitian,
                a_product_with_ones_is_the_exact_sum,
                fields_that_do_not_fit_together_are_errors,
                blocks_of_any_shape_are_right,
                hermitian_blocks_of_odd_size_are_right,
                blocks_have_the_bits_of_single_products,
            ]
            random: [
                random_fields_follow_the_scalar_definition,
                random_fields_keep_their_bits,
                random_fields_have_the_right_moments,
            ]
            site_functions: [
                every_operation_has_the_bits_of_scalar_code,
                a_single_precision_mul_add_rounds_once,
                colour_and_spin_algebra_has_the_bits_of_scalar_code,
                one_pass_reads_writes_and_reduces_many_things,
                a_site_function_feeds_any_number_of_sums,
                arguments_and_keys_are_not_baked_into_a_kernel,
                a_site_function_needs_a_place_to_run,
            ]
            slices: [
                slice_sums_equal_the_oracle,
                slices_of_large_sites_sum,
                very_many_slices_keep_their_order,
                a_site_function_sums_each_slice,
                slice_norms_and_products_follow_the_chains,
                momentum_sums_follow_the_scalar_definition,
                slices_of_nothing_are_zeros_and_a_wrong_axis_is_an_error,
            ]
            stencils: [
                neighbours_wrap_in_every_layout,
                neighbours_are_found_across_parities_lanes_and_dimensions,
                a_neighbour_that_is_not_there_is_an_error,
                a_site_knows_where_it_is,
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
            updates: [
                updates_follow_the_scalar_definition,
                a_site_function_updates_as_the_built_in_does,
                the_cg_update_equals_its_steps,
                updates_leave_the_padding_alone,
                an_update_that_fails_changes_nothing,
            ]
            vdot: [
                vdot_equals_the_oracle,
                vdot_equals_the_oracle_in_single_and_mixed_precision,
                vdot_rounds_no_product,
                vdot_is_the_same_in_any_grouping_and_order,
                vdot_takes_the_real_and_complex_members_of_a_struct,
                vnorm2_is_true_alone_and_after_an_update,
            ]
        }
    };
    (@modules $attributes:tt $backends:expr; $($($module:ident)::+: [$($test:ident,)*])*) => {
        $($crate::suite::instantiate!(@tests $attributes $backends; [$($module)::+] $($test)*);)*
    };
    (@tests $attributes:tt $backends:expr; $module:tt $($test:ident)*) => {
        $($crate::suite::instantiate!(@test $attributes $backends; $module $test);)*
    };
    (@test [$($attribute:tt)*] $backends:expr; [$($module:tt)*] $test:ident) => {
        #[test]
        $($attribute)*
        fn $test() {
            for backend in $backends {
                $crate::suite::$($module)*::$test(&backend);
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

/// One of each kind of layout. They are few, as a GPU compiles most operations anew for each.
fn awkward_shapes(site_len: usize) -> Vec<Shape> {
    let lattice = |extents: &[usize]| Geometry::new(extents).unwrap();
    let half = |extents: &[usize], parity| lattice(extents).checkerboard(parity).unwrap();
    let domain_wall = half(&[4, 2, 4, 8], Parity::Even).with_fifth_dimension(3).unwrap();
    [
        (lattice(&[4, 6, 4, 8]), Lanes::Count(16)),
        // No virtual nodes, and a padded tail.
        (lattice(&[7, 5, 11]), Lanes::Count(16)),
        (half(&[8, 4, 4, 12], Parity::Odd), Lanes::Count(16)),
        (half(&[6, 2, 6, 2], Parity::Even), Lanes::Count(16)),
        (domain_wall, Lanes::Count(4)),
        (lattice(&[8, 8, 2, 3]), Lanes::Split(vec![4, 8, 2, 1])),
        (lattice(&[301]), Lanes::Count(1)),
    ]
    .map(|(geometry, lanes)| shape(&geometry, &lanes, site_len))
    .into()
}

/// A field of numbers that trouble summation.
fn filled<S: Site, B: Backend>(backend: &B, shape: &Shape, kind: Kind, seed: u64) -> Field<S, B> {
    let zeros = Field::<S, B>::zeros(backend, shape.clone()).unwrap();
    let len = zeros.geometry().volume() * zeros.reals_per_site();
    Field::from_reals(backend, shape.clone(), &numbers(kind, len, seed)).unwrap()
}

#[track_caller]
fn assert_error<T>(outcome: latsum::Result<T>, cause: &str) {
    let message = outcome.err().expect("an error").to_string();
    assert!(message.contains(cause), "{message}");
}
