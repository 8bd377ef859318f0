//! What a launch sends to its mailbox, and how the host reads that.

use std::ops::Range;
use std::sync::Arc;

use latsum_lattice::Precision;
use latsum_lattice::strides::{Digit, Strides};

use super::mailbox::Mailbox;
use super::queue::Queue;
use crate::base::exact::{WORDS, Window};
use crate::error::Result;
use crate::work::{Candidate, Fault, Ticket, Totals};

/// A mailbox has the sums first, and then the other values.
pub(super) enum Results {
    /// Sum `k` of the launch is sum `first + places.map(k)` of its call. Each maximum is two values.
    Totals { sums: usize, first: usize, places: Strides, maxima: Range<usize> },
    /// A loop makes the words of its result of its sums. Then come the code and the value of its fault.
    Loop { sums: usize, words: usize },
}

impl Results {
    pub(super) fn totals(first: usize, digits: [Digit; 3], maxima: Range<usize>) -> Self {
        let sums = digits.iter().map(|digit| digit.count).product();
        Self::Totals { sums, first, places: Strides::from_iter(digits), maxima }
    }

    pub(super) fn in_order(first: usize, sums: usize) -> Self {
        Self::Totals {
            sums,
            first,
            places: Strides::from_iter([Digit { count: sums, stride: 1 }]),
            maxima: 0..0,
        }
    }

    pub(super) fn sums(&self) -> usize {
        let (Self::Totals { sums, .. } | Self::Loop { sums, .. }) = *self;
        sums
    }

    pub(super) fn other_values(&self) -> usize {
        match self {
            Self::Totals { maxima, .. } => 2 * maxima.len(),
            Self::Loop { words, .. } => words + 2,
        }
    }

    /// Unrounded sums start with one value that tells which of their words follow.
    pub(super) fn first_other(&self, rounding: Option<Precision>) -> usize {
        if rounding.is_some() { self.sums() } else { 1 + self.sums() * WORDS }
    }
}

pub(crate) struct LaunchTicket {
    queue: Arc<Queue>,
    /// Only `drop` takes it, to give it back to the queue.
    mailbox: Option<Mailbox>,
    results: Results,
    has_all_sums: bool,
}

impl LaunchTicket {
    pub(super) fn new(
        queue: Arc<Queue>,
        mailbox: Mailbox,
        results: Results,
        has_all_sums: bool,
    ) -> Self {
        Self { queue, mailbox: Some(mailbox), results, has_all_sums }
    }

    /// The address of a value's copy in device memory.
    fn resident(&self, position: usize) -> Option<u64> {
        Some(self.mailbox.as_ref()?.resident_address() + (position * size_of::<u64>()) as u64)
    }
}

impl Ticket for LaunchTicket {
    fn redeem(&self, totals: &mut Totals) -> Result<()> {
        // A reset takes the mailbox with it.
        self.queue.stream.device.check_alive()?;
        let mailbox = self.mailbox.as_ref().expect("only `drop` takes it");
        let first_other = self.results.first_other(totals.rounding());
        let other = |k| mailbox.value(first_other + k);
        match &self.results {
            Results::Totals { sums, first, places, maxima } => {
                read_sums(mailbox, (0..*sums).map(|sum| first + places.map(sum)), totals)?;
                for (k, place) in maxima.clone().enumerate() {
                    totals.maxima[place] =
                        Candidate { rank: other(2 * k)?, priority: other(2 * k + 1)? };
                }
            }
            &Results::Loop { words, .. } => {
                totals.fault = Fault { code: other(words)?, value: other(words + 1)? as i64 };
                (0..words).try_for_each(|k| other(k).map(|bits| totals.set_bits(k, bits)))?;
            }
        }
        Ok(())
    }

    fn resident_address(&self) -> Option<u64> {
        match self.results {
            Results::Loop { sums, .. } => self.resident(sums),
            _ => self.resident(0).filter(|_| self.has_all_sums),
        }
    }

    fn fault_address(&self) -> Option<u64> {
        let Results::Loop { sums, words } = self.results else { return None };
        self.resident(sums + words)
    }
}

fn read_sums(
    mailbox: &Mailbox,
    places: impl Iterator<Item = usize>,
    totals: &mut Totals,
) -> Result<()> {
    let mut places = places.enumerate();
    if totals.rounding().is_some() {
        return places.try_for_each(|(sum, place)| {
            mailbox.value(sum).map(|bits| totals.set_bits(place, bits))
        });
    }
    let window = mailbox.value(0)?;
    let (first, len) = (window as u32 as usize, (window >> 32) as usize);
    let words = &mut [0; WORDS][..len];
    for (sum, place) in places {
        for (k, word) in words.iter_mut().enumerate() {
            *word = mailbox.value(1 + sum * len + k)? as i64;
        }
        totals.set(place, Window { first, words });
    }
    Ok(())
}

impl Drop for LaunchTicket {
    fn drop(&mut self) {
        self.mailbox.take().into_iter().for_each(|mailbox| self.queue.take_back(mailbox));
    }
}
