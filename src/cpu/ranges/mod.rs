//! The skeletons of loops over index ranges, a vector of positions at a time.
//!
//! A body leaves the terms of one tile in columns. Only that loop is compiled for each body, and
//! only the passes over the columns for each plan.

mod bins;
mod buffers;
mod reduce;
mod scan;
mod tree;
mod vector;
mod visit;

use std::sync::OnceLock;

use latsum_lattice::Geometry;
use latsum_lattice::reduce::Plan;
use latsum_lattice::strides::Strides;

use self::buffers::RawBuffer;
use self::tree::Joins;
pub(crate) use self::vector::IndexVector;
pub(crate) use self::visit::Visit;
use super::simd::{self, MAX_DOUBLES};
use super::streams::are_long;
use super::workers::Size;
use super::{Cpu, Simd};
use crate::base::Stack;
use crate::error::Result;
use crate::work::{Bounds, Fault, RangeSignature, RangeWork, Table, Totals, finish_range};

/// What a position costs at the least, in bytes.
const LEAST_COST: usize = 8;

/// Inner loops of at least this many vectors are worth merging the lanes for.
const LEAST_SHARED_VECTORS: usize = 4;

pub(crate) type Body<'a> = dyn Fn(&Visit<'_>) + Sync + 'a;

/// A digit of a position on each lane, for each axis.
type LaneDigits = [[usize; MAX_DOUBLES]; Geometry::MAX_DIMENSIONS];

/// What the threads of a loop share.
struct Loop<'a> {
    body: &'a Body<'a>,
    simd: Simd,
    bounds: &'a Bounds,
    arguments: &'a [u64],
    buffers: Vec<RawBuffer>,
    signature: RangeSignature,
    joins: Joins,
    /// Whether all lanes of a vector serve one position, and share its inner reductions.
    has_teams: bool,
    has_inner_loops: bool,
    has_long_streams: bool,
    /// How far each lane is from the first, and how far the next vector is.
    lanes: LaneDigits,
    stride: [usize; Geometry::MAX_DIMENSIONS],
    stack: Stack,
    fault: OnceLock<Fault>,
}

impl Loop<'_> {
    fn size(&self, steps: usize) -> Size {
        let bytes: usize = self.buffers.iter().map(|buffer| buffer.kind.bytes()).sum();
        // Inner loops may be of any length.
        let cost =
            if self.has_inner_loops { usize::MAX } else { self.bounds.len * bytes.max(LEAST_COST) };
        Size { segments: 1, steps_per_segment: steps, cost, stack: self.stack }
    }
}

pub(crate) fn run<P: Plan>(
    cpu: &Cpu,
    body: &Body<'_>,
    work: &mut RangeWork<'_, Cpu>,
) -> Result<Totals> {
    match sums_and_state(cpu, body, work, RangeSignature::of::<P>(), Joins::of::<P>(cpu.simd))? {
        Ok((sums, state)) => finish_range::<P>(&sums, &state),
        Err(fault) => RangeSignature::of::<P>().totals().map(|totals| totals.with_fault(fault)),
    }
}

/// Runs a body whose terms go to a table.
pub(crate) fn run_into_bins<P: Plan>(
    cpu: &Cpu,
    body: &Body<'_>,
    work: &mut RangeWork<'_, Cpu>,
    (mut table, mut totals): (Table<'_, Cpu>, Totals),
) -> Result<Totals> {
    let job = prepare(cpu, body, work, RangeSignature::of::<P>(), Joins::of::<P>(cpu.simd))?;
    bins::run(cpu, &job, &mut table, &mut totals)?;
    Ok(totals.with_fault(job.fault.into_inner().unwrap_or_default()))
}

/// The words of the rounded sums and of the state.
type Outcome = Result<(Vec<u64>, Vec<u64>), Fault>;

fn sums_and_state(
    cpu: &Cpu,
    body: &Body<'_>,
    work: &mut RangeWork<'_, Cpu>,
    signature: RangeSignature,
    joins: Joins,
) -> Result<Outcome> {
    let (scan, start) = (work.scan, work.start);
    let job = prepare(cpu, body, work, signature, joins)?;
    let (sums, state) = job.arguments[start..].split_at(signature.sums);
    let found = match scan {
        Some(scan) => (sums.to_vec(), scan::run(cpu, &job, scan, state)?),
        None => reduce::run(cpu, &job, sums, state)?,
    };
    Ok(job.fault.into_inner().map_or(Ok(found), Err))
}

fn prepare<'a>(
    cpu: &Cpu,
    body: &'a Body<'a>,
    work: &'a mut RangeWork<'_, Cpu>,
    signature: RangeSignature,
    joins: Joins,
) -> Result<Loop<'a>> {
    let buffers = work.buffers.iter_mut().map(|buffer| RawBuffer::new(buffer, &work.bounds));
    let (buffers, bounds, width): (Vec<_>, _, _) =
        (buffers.collect(), &work.bounds, simd::width(cpu.simd));
    let streams = buffers.iter().filter(|buffer| buffer.is_pointwise);
    let bytes = streams.clone().map(|buffer| bounds.len * buffer.kind.bytes()).min().unwrap_or(0);
    // The threads of a scan take short chunks in turn.
    let has_long_streams = work.scan.is_none()
        && !work.has_inner_loops
        && streams.clone().all(|buffer| bounds.len > buffer.len - buffer.len / 4)
        && are_long(streams.count(), bytes, bytes);
    let has_teams = work.has_inner_reductions
        && (work.likely_inner_len() >= LEAST_SHARED_VECTORS * width
            || bounds.len < width * cpu.threads());
    let mut lanes = LaneDigits::default();
    for lane in (0..width).filter(|_| !has_teams) {
        let own = Strides::digits_of::<{ Geometry::MAX_DIMENSIONS }>(lane, &bounds.extents);
        lanes.iter_mut().zip(own).for_each(|(digits, digit)| digits[lane] = digit);
    }
    Ok(Loop {
        body,
        simd: cpu.simd,
        bounds,
        arguments: &work.arguments.words,
        buffers,
        signature,
        joins,
        has_teams,
        has_inner_loops: work.has_inner_loops,
        has_long_streams,
        lanes,
        stride: Strides::digits_of(width, &bounds.extents),
        stack: Stack::for_body(work.largest_object(signature))?,
        fault: OnceLock::new(),
    })
}
