//! Deals a job's steps to a team. Thread k takes the k-th contiguous share, as under OpenMP's
//! `schedule(static)`. Only where a share is too large for a cache anyway does a thread that has
//! finished take chunks from the far end of another's.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

/// A share of this cost has left its thread's cache by the next call.
const LEAST_STOLEN_BYTES: usize = 4 << 20;

/// Enough to even out threads of unequal speed, and few enough to keep the chunks long.
const CHUNKS_PER_LARGE_SHARE: usize = 16;

/// How many chunks have been asked for from the front of a share, and in the upper half from its back.
#[derive(Default)]
pub(super) struct Claims(AtomicU64);

const FROM_FRONT: u64 = 1;
const FROM_BACK: u64 = 1 << 32;

#[derive(Clone, Copy)]
pub(super) struct Deal {
    steps: usize,
    shares: usize,
    chunks_per_share: usize,
}

impl Deal {
    pub(super) fn new(steps: usize, shares: usize, cost: usize) -> Self {
        let is_large = shares > 1 && cost / shares >= LEAST_STOLEN_BYTES;
        Self { steps, shares, chunks_per_share: if is_large { CHUNKS_PER_LARGE_SHARE } else { 1 } }
    }

    pub(super) fn is_finished(self, Claims(claims): &Claims) -> bool {
        asked(claims.load(Ordering::Relaxed)) >= self.chunks_per_share
    }

    /// The chunks for one thread. Each step is given out once, to one of the threads.
    pub(super) fn chunks<'a>(
        self,
        own: usize,
        claims: impl Fn(usize) -> &'a Claims,
    ) -> impl Iterator<Item = Range<usize>> {
        let visited = if self.chunks_per_share > 1 { self.shares } else { 1 };
        let chunks = (own..own + visited).flat_map(move |share| {
            let (end, share) =
                (if share == own { FROM_FRONT } else { FROM_BACK }, share % self.shares);
            let claims = claims(share);
            std::iter::from_fn(move || self.claim(share, claims, end))
        });
        chunks.filter(|chunk| !chunk.is_empty())
    }

    fn claim(self, share: usize, Claims(claims): &Claims, end: u64) -> Option<Range<usize>> {
        let before = claims.fetch_add(end, Ordering::Relaxed);
        let chunks = self.chunks_per_share;
        (asked(before) < chunks).then(|| {
            let [front, back] =
                [before % FROM_BACK, before / FROM_BACK].map(|count| count as usize);
            let chunk = if end == FROM_FRONT { front } else { chunks - 1 - back };
            part(part(0..self.steps, share, self.shares), chunk, chunks)
        })
    }
}

fn asked(claims: u64) -> usize {
    (claims % FROM_BACK + claims / FROM_BACK) as usize
}

/// The k-th of some parts, whose lengths differ by one at most.
fn part(all: Range<usize>, k: usize, parts: usize) -> Range<usize> {
    let start = |k: usize| all.start + k * (all.len() / parts) + k.min(all.len() % parts);
    start(k)..start(k + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_step_is_given_out_once_whoever_asks() {
        for (steps, shares, cost) in [(7, 3, 0), (2, 5, 0), (1000, 3, 1 << 30), (20, 4, 1 << 30)] {
            let deal = Deal::new(steps, shares, cost);
            let claims: Vec<_> = (0..shares).map(|_| Claims::default()).collect();
            let mut given: Vec<_> = deal.chunks(1, |k| &claims[k]).take(3).flatten().collect();
            assert_eq!(given[0], steps.div_ceil(shares));
            given
                .extend((0..2 * shares).flat_map(|k| deal.chunks(k / 2, |k| &claims[k]).flatten()));
            given.sort_unstable();
            assert!(given.into_iter().eq(0..steps) && claims.iter().all(|c| deal.is_finished(c)));
        }
    }
}
