//! The skeleton that sums each component of a field.
//!
//! The field is read as matrices in which a column always belongs to the same sum. A step is a
//! strip of `ROWS` rows. A segment is some of the components, in some groups of slices.

use std::ops::Range;

use latsum_lattice::Precision;
use latsum_lattice::addressing::{Axis, OuterSlices};

use super::Cpu;
use super::columns::{COLUMNS, ColumnSums, Summand, Tile};
use super::simd::Isa;
use super::workers::{Job, Results, SegmentSteps, Size};
use crate::base::Stack;
use crate::error::Result;
use crate::work::{Operand, Totals};

/// How far the streams of a tile run before they start again further on.
const STREAM_BYTES: usize = 128 << 10;

/// A stream that jumps sooner than this wastes much of what it prefetches.
const LEAST_RUN_BYTES: usize = 64 << 10;

/// This keeps the long accumulators few, however large a site is.
const COMPONENTS_PER_SEGMENT: usize = 512;

pub(crate) fn run(
    cpu: &Cpu,
    field: &Operand<'_, Cpu>,
    axis: Option<usize>,
    totals: Totals,
) -> Result<Totals> {
    match field.precision {
        Precision::F32 => ComponentSums::<f32, _>::new(field, axis).run(cpu, totals),
        _ => ComponentSums::<f64, _>::new(field, axis).run(cpu, totals),
    }
}

/// All lengths are in reals.
struct ComponentSums<'a, T, const ROWS: usize> {
    data: &'a [T],
    lanes: usize,
    /// How many components of a lane lie side by side.
    parts: usize,
    components: usize,
    axis: Axis,
    /// How many matrices a group has, one after each turn of all the groups.
    matrices: usize,
    matrix_len: usize,
    row_len: usize,
    /// How many outer sites of one group follow each other in a row.
    repeats: usize,
    /// One outer site, or several where one does not fill whole tiles.
    repeat_len: usize,
    group_len: usize,
    groups_per_segment: usize,
}

struct Segment {
    components: Range<usize>,
    groups: Range<usize>,
    /// How many of a repeat are summed.
    columns: usize,
}

impl<'a, T: Summand<ROWS>, const ROWS: usize> ComponentSums<'a, T, ROWS> {
    fn new(field: &'a Operand<'_, Cpu>, direction: Option<usize>) -> Self {
        let OuterSlices { axis, runs, run_len } = OuterSlices::new(field.layout, direction);
        let (lanes, components) = (field.layout.lanes(), field.reals);
        let (outer_len, data) = (components * lanes, bytemuck::cast_slice(field.access.memory()));
        let group_len = run_len * outer_len;
        // The streams go where there is the most room: within a run, or across the runs.
        let (matrices, matrix_len, row_len, repeats, repeat_len, groups_per_segment);
        if run_len >= runs {
            let doublings = COLUMNS.ilog2().saturating_sub(outer_len.trailing_zeros());
            row_len = outer_len << if components > COMPONENTS_PER_SEGMENT { 0 } else { doublings };
            (matrices, matrix_len) = (runs, group_len);
            (repeats, repeat_len, groups_per_segment) = (1, row_len, 1);
        } else {
            (matrices, matrix_len, row_len) = (1, data.len(), axis.block * group_len);
            (repeats, repeat_len) = (run_len, outer_len);
            groups_per_segment = LEAST_RUN_BYTES.div_ceil(group_len * size_of::<T>());
        }
        Self {
            data,
            lanes,
            parts: field.placement.parts,
            components,
            axis,
            matrices,
            matrix_len,
            row_len,
            repeats,
            repeat_len,
            group_len,
            groups_per_segment,
        }
    }

    fn run(&self, cpu: &Cpu, mut totals: Totals) -> Result<Totals> {
        let passes = self.components.div_ceil(COMPONENTS_PER_SEGMENT);
        let size = Size {
            segments: passes * self.axis.block.div_ceil(self.groups_per_segment),
            steps_per_segment: self.matrices * self.strips_per_matrix(),
            cost: size_of_val(self.data),
            stack: Stack::default(),
        };
        cpu.run(&cpu.team(size), size, self, &mut totals).map(|()| totals)
    }

    fn strips_per_matrix(&self) -> usize {
        self.matrix_len.div_ceil(ROWS * self.row_len)
    }

    fn segment(&self, number: usize) -> Segment {
        let passes = self.components.div_ceil(COMPONENTS_PER_SEGMENT);
        let part = |k: usize, len: usize, end: usize| k * len..end.min((k + 1) * len);
        let components = part(number % passes, COMPONENTS_PER_SEGMENT, self.components);
        let columns = if passes == 1 { self.repeat_len } else { components.len() * self.lanes };
        let groups = part(number / passes, self.groups_per_segment, self.axis.block);
        Segment { components, groups, columns }
    }

    /// Sums in the order `[group][component][node]`.
    fn column_sums(&self, Segment { components, groups, columns }: &Segment) -> ColumnSums {
        let (tiles, len) = (columns.div_ceil(COLUMNS), components.len());
        let sums = groups.len() * len * self.axis.nodes;
        ColumnSums::new(groups.len() * tiles, sums, |tile| {
            let (group, first) = (tile / tiles, tile % tiles * COLUMNS);
            std::array::from_fn(|k| {
                let (slot, part) = ((first + k) >> (self.parts - 1), k & (self.parts - 1));
                let turn = (slot >> self.lanes.ilog2()) * self.parts + part;
                let component = if turn < len { turn } else { turn % len };
                (group * len + component) * self.axis.nodes + self.axis.node(slot)
            })
        })
    }

    /// The part of a matrix that starts at the segment's first column.
    fn matrix(&self, segment: &Segment, number: usize) -> &[T] {
        let start = (number * self.axis.block + segment.groups.start) * self.group_len;
        let end = self.data.len().min(start + self.matrix_len);
        &self.data[start + segment.components.start * self.lanes..end]
    }

    /// Adds whole strips. Their rows are dealt to `ROWS` streams, each of which runs through
    /// memory in order: that is what the hardware prefetches best.
    #[inline(always)]
    fn add_strips<I: Isa>(
        &self,
        sums: &mut ColumnSums,
        segment: &Segment,
        matrix: &[T],
        strips: Range<usize>,
    ) {
        let (stride, tiles) = (strips.len() * self.row_len, segment.columns.div_ceil(COLUMNS));
        let mut padded;
        for row in strips.start * ROWS..strips.start * ROWS + strips.len() {
            let mut start = row * self.row_len;
            for group in 0..segment.groups.len() {
                for _ in 0..self.repeats {
                    for k in 0..tiles {
                        let data = matrix.get(start + k * COLUMNS..).unwrap_or(&[]);
                        let columns = COLUMNS.min(segment.columns - k * COLUMNS);
                        let tile = match Tile::strided(data, stride) {
                            Some(tile) if columns == COLUMNS => tile,
                            _ => {
                                padded = padded_tile(data, stride, columns);
                                // With one kind of tile, the loop need not ask which it has.
                                Tile::strided(padded.as_flattened(), COLUMNS).expect("it is whole")
                            }
                        };
                        T::add_tile::<I>(sums, group * tiles + k, tile);
                    }
                    start += self.repeat_len;
                }
            }
        }
    }
}

/// A copy of a tile that sticks out of the matrix, filled up with zeros.
#[inline(never)]
fn padded_tile<T: Summand<ROWS>, const ROWS: usize>(
    data: &[T],
    stride: usize,
    columns: usize,
) -> [[T; COLUMNS]; ROWS] {
    let mut tile = [[T::default(); COLUMNS]; ROWS];
    for (row, values) in tile.iter_mut().zip(data.chunks(stride)) {
        let len = values.len().min(columns);
        row[..len].copy_from_slice(&values[..len]);
    }
    tile
}

impl<T: Summand<ROWS>, const ROWS: usize> Job for ComponentSums<'_, T, ROWS> {
    #[inline(always)]
    fn work<I: Isa>(&self, segment: usize, chunks: SegmentSteps<'_, '_>, results: &mut Results) {
        let segment = self.segment(segment);
        let mut sums = self.column_sums(&segment);
        let most_strips = (STREAM_BYTES / (self.row_len * size_of::<T>())).max(1);
        let per_matrix = self.strips_per_matrix();
        for mut chunk in chunks {
            while !chunk.is_empty() {
                let (matrix, first) = (chunk.start / per_matrix, chunk.start % per_matrix);
                // An odd count keeps the streams out of each other's cache sets.
                let strips = (chunk.len().min(most_strips).min(per_matrix - first) - 1) / 2 * 2 + 1;
                let matrix = self.matrix(&segment, matrix);
                self.add_strips::<I>(&mut sums, &segment, matrix, first..first + strips);
                chunk.start += strips;
            }
        }
        sums.finish(&mut results.sums);
    }

    fn deliver(&self, segment: usize, results: &Results, totals: &mut Totals) {
        let (Segment { components, groups, .. }, mut sums) =
            (self.segment(segment), results.sums.iter());
        for group in groups {
            for component in components.clone() {
                for (node, sum) in (0..self.axis.nodes).zip(&mut sums) {
                    totals.set((node * self.axis.block + group) * self.components + component, sum);
                }
            }
        }
    }
}
