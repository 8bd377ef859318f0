//! The host's half of each skeleton: it plans the blocks, and fills in the kernel's `Arguments`.
//!
//! Those are a `Destination`, the `Plan` of one launch, and the [`Operands`] that all launches of a call
//! share. Each piece is a `#[repr(C)]` twin of the kernel's, and the kernel asserts the size of the whole.

mod addressing;
pub(crate) mod doubts;
pub(crate) mod products;
pub(crate) mod ranges;
pub(super) mod selections;
pub(crate) mod sites;
pub(crate) mod sum;
mod table;
mod walk;

use std::sync::Arc;

use bytemuck::Pod;

use super::Cuda;
use super::codegen::inline_words;
use super::device::Kernel;
use super::memory::DeviceBuffer;
use super::queue::{Destination, Launch};
use super::stream::Stream;
use super::ticket::Results;
use crate::error::Result;
use crate::work::{PerField, SiteWork, Totals};

/// Members whose number depends on the kernel.
#[derive(Default)]
struct Operands {
    words: Vec<u64>,
    /// Plain values that are too many for a launch.
    table: Option<DeviceBuffer>,
}

impl Operands {
    fn push(&mut self, member: impl Pod) {
        self.words.extend_from_slice(words_of(&member));
    }

    fn extend(&mut self, members: impl IntoIterator<Item: Pod>) {
        members.into_iter().for_each(|member| self.push(member));
    }

    /// The last member, `words`: the call's plain values, or their address.
    fn push_values(&mut self, stream: &Arc<Stream>, values: &[u64]) -> Result<()> {
        match inline_words(values.len()) {
            0 => {
                let table = DeviceBuffer::copy_of(stream, bytemuck::cast_slice(values))?;
                self.words.push(self.table.insert(table).address());
            }
            room => self.extend(values.iter().copied().chain(std::iter::repeat(0)).take(room)),
        }
        Ok(())
    }
}

/// The call's plain values, and then for each field any offsets of its components, and how far each member of its list
/// is from the first. Also tells where each field's list starts.
fn with_lists(work: &SiteWork<'_, Cuda>) -> (Vec<u64>, PerField<usize>) {
    let (mut words, mut lists) = (work.arguments.words.to_vec(), PerField::new());
    for field in &work.fields {
        words.extend(field.offsets().into_iter().flat_map(|all| all.iter().map(|&at| at as u64)));
        lists.push(words.len());
        let members = std::iter::once(&field.access)
            .chain(&field.others)
            .map(|member| member.memory().address());
        let distances =
            members.map(|address| address.wrapping_sub(field.access.memory().address()));
        words.extend(distances.filter(|_| field.is_listed));
    }
    (words, lists)
}

/// Launches a kernel that has no results, and whose threads take so many `items` in turn.
///
/// # Safety
/// As for `Queue::launch`.
unsafe fn launch_over(gpu: &Cuda, kernel: &Kernel, items: usize, plan: &impl Pod) -> Result<()> {
    const THREADS: usize = 256;
    let launch = Launch {
        kernel,
        blocks: items.div_ceil(THREADS).min(kernel.resident_blocks[&THREADS]),
        threads: THREADS,
        shared_bytes: 0,
        arguments: [words_of(plan), &[]],
        results: Results::in_order(0, 0),
        scratch_words: 0,
    };
    // SAFETY: the caller's promise.
    unsafe { gpu.queue.launch(launch, &mut Totals::new(None, 0, 0)?.into()) }
}

fn argument_bytes<Plan>(operands: &[u64]) -> usize {
    size_of::<Destination>() + size_of::<Plan>() + size_of_val(operands)
}

fn words_of(piece: &impl Pod) -> &[u64] {
    bytemuck::must_cast_slice(std::slice::from_ref(piece))
}
