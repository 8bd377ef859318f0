//! Prefetching for memory that is read in order.
//!
//! The hardware runs only a little way ahead in each page, which does not keep memory busy while a
//! core computes. So a long stream asks for the lines of its next window across the pages, and the
//! hardware runs ahead in all of those at once.

use super::simd::{CACHE_LINE, prefetch_far};

const PAGE: usize = 4 << 10;
const PAGES_PER_WINDOW: usize = 8;
const WINDOW: usize = PAGES_PER_WINDOW * PAGE;

/// A thread that jumps sooner than this would fetch much that it never reads.
const LEAST_RUN: usize = 8 * WINDOW;

/// Less may well come from the last-level cache, which this way of asking slows down.
const LEAST_LONG_BYTES: usize = 64 << 20;

/// About a second-level cache.
const LEAST_UNCACHED_BYTES: usize = 2 << 20;

/// The windows of more streams would crowd the second-level cache.
const MOST_STREAMS: usize = 4;

/// Whether [`across_pages`] pays for some streams of so many `bytes` in all, of which a thread reads
/// `run` bytes before it jumps.
pub(super) fn are_long(streams: usize, bytes: usize, run: usize) -> bool {
    (1..=MOST_STREAMS).contains(&streams) && bytes >= LEAST_LONG_BYTES && run >= LEAST_RUN
}

/// Whether a thread's share of a call's fields is too large to be in its cache already.
pub(super) fn are_uncached(share_bytes: usize) -> bool {
    share_bytes >= LEAST_UNCACHED_BYTES
}

/// Maps the lines of a window, one to one, to those of the next.
#[inline(always)]
pub(super) const fn across_pages(address: usize) -> usize {
    let line = address % WINDOW / CACHE_LINE;
    let within = line % PAGES_PER_WINDOW * PAGE + line / PAGES_PER_WINDOW * CACHE_LINE;
    (address - address % WINDOW).wrapping_add(WINDOW + within)
}

/// What to prefetch while a page's worth is read: its line `k` asks for `start + offsets[k]`.
#[derive(Clone, Copy)]
pub(super) struct Ahead {
    start: usize,
    offsets: &'static [u16; PAGE / CACHE_LINE],
}

impl Ahead {
    /// The next page.
    pub(super) fn in_order(address: usize) -> Self {
        Self { start: address.wrapping_add(PAGE), offsets: &const { offsets(1) } }
    }

    /// Nearly what [`across_pages`] gives, with no arithmetic for each line.
    pub(super) fn across_pages(address: usize) -> Self {
        let start = across_pages(address - address % (PAGES_PER_WINDOW * CACHE_LINE));
        Self { start, offsets: &const { offsets(PAGES_PER_WINDOW) } }
    }

    /// `bytes` have been read so far.
    #[inline(always)]
    pub(super) fn prefetch(self, bytes: usize) {
        let offset = self.offsets[bytes % PAGE / CACHE_LINE];
        prefetch_far(self.start.wrapping_add(offset.into()));
    }
}

const fn offsets(pages: usize) -> [u16; PAGE / CACHE_LINE] {
    let (mut offsets, mut line) = ([0; _], 0);
    while line < offsets.len() {
        offsets[line] = (line % pages * PAGE + line / pages * CACHE_LINE) as u16;
        line += 1;
    }
    offsets
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_of_the_next_window_is_asked_for_once() {
        let lines = |window: usize| (window * WINDOW..(window + 1) * WINDOW).step_by(CACHE_LINE);
        let mut asked: Vec<_> = lines(5).map(across_pages).collect();
        for (line, &wanted) in lines(5).zip(&asked) {
            let Ahead { start, offsets } = Ahead::across_pages(line - line % PAGE);
            assert_eq!(start + usize::from(offsets[line % PAGE / CACHE_LINE]), wanted);
        }
        asked.sort_unstable();
        assert!(asked.into_iter().eq(lines(6)));
    }
}
