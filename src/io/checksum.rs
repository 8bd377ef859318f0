//! The checksums of NERSC, MILC and SciDAC. Each can be taken of any pieces, and merged in any order.

use std::fmt;

use latsum_lattice::Geometry;

use super::FileError;
use super::payload::ByteOrder;
use crate::error::{Error, Result};
use crate::ranks::Ranks;

/// What is known of the checksum of a file that has been read. A wrong one is an error instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Checksum {
    /// It is right.
    Ok,
    /// It is right by the rule of MILC's oldest files, which misses many changes to negative numbers.
    Weak,
    /// The file has none.
    Absent,
    /// Verification was switched off.
    Unchecked,
}

/// Writes `ok`, `weak`, `absent` or `unchecked`.
impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ok => "ok",
            Self::Weak => "weak",
            Self::Absent => "absent",
            Self::Unchecked => "unchecked",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Rule {
    Nersc,
    /// For a header that gives no byte order. The rival is the sum of the little-endian words.
    NerscInEitherOrder,
    /// The rival is the legacy sum.
    Milc,
    Scidac,
    /// Grid numbers the sites of one parity with x halved, but with the strides of the whole lattice.
    /// So after each `row` of sites, it skips as many numbers.
    ScidacOfOneParity {
        row: usize,
    },
}

/// A checksum in a header. That of NERSC has only the first word.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stated {
    pub(super) rule: Rule,
    pub(super) words: [u32; 2],
}

/// The checksum of some sites, and what it would be by the rule's other reading.
#[derive(Clone, Copy, Default)]
pub(super) struct Digest {
    pub(super) words: [u32; 2],
    rival: [u32; 2],
}

/// The rotations of MILC and SciDAC repeat with these.
const PERIODS: [u32; 2] = [29, 31];

impl Rule {
    pub(super) fn of_one_parity(lattice: &Geometry) -> Self {
        Self::ScidacOfOneParity {
            row: lattice.extents()[..=lattice.x_direction()].iter().product::<usize>() / 2,
        }
    }

    /// That of whole sites from `first_site` on, with their bytes as they lie in the file.
    pub(super) fn digest(
        self,
        bytes: &[u8],
        order: ByteOrder,
        first_site: usize,
        site_bytes: usize,
    ) -> Digest {
        let words =
            |order: ByteOrder| bytes.as_chunks().0.iter().map(move |&word| order.word(word));
        let sum = |order| [words(order).fold(0, u32::wrapping_add), 0];
        let first_word = first_site * (site_bytes / 4);
        match self {
            Self::Nersc => Digest { words: sum(order), ..Digest::default() },
            Self::NerscInEitherOrder => Digest { words: sum(order), rival: sum(ByteOrder::Little) },
            Self::Milc => Digest {
                words: rotated(words(order), first_word, u32::rotate_left),
                rival: rotated(words(order), first_word, rotate_with_sign),
            },
            Self::Scidac => {
                let sites: Vec<_> = bytes.chunks_exact(site_bytes).map(crc32fast::hash).collect();
                let words = rotated(sites.iter().copied(), first_site, u32::rotate_left);
                Digest { words, ..Digest::default() }
            }
            Self::ScidacOfOneParity { row } => (first_site..)
                .zip(bytes.chunks_exact(site_bytes))
                .map(|(k, site)| Self::Scidac.digest(site, order, k + k / row * row, site_bytes))
                .fold(Digest::default(), |a, b| self.merge(a, b)),
        }
    }

    pub(super) fn merge(self, a: Digest, b: Digest) -> Digest {
        let join = |a: u32, b: u32| if self.is_sum() { a.wrapping_add(b) } else { a ^ b };
        let pair = |a: [u32; 2], b: [u32; 2]| [join(a[0], b[0]), join(a[1], b[1])];
        Digest { words: pair(a.words, b.words), rival: pair(a.rival, b.rival) }
    }

    /// Merges those of all ranks. They count each bit, which gives both the sum and the XOR.
    pub(super) fn merge_ranks(self, ranks: &Ranks, own: Digest) -> Result<Digest> {
        let bits = |word: u32| std::array::from_fn(|bit| i64::from(word >> bit & 1));
        let mut counts: [[[i64; 32]; 2]; 2] = [own.words, own.rival].map(|pair| pair.map(bits));
        let ((), collective) =
            ranks.begin_collective(("digest", self), Ok::<_, Error>(()), &mut [])?;
        collective.add(counts.as_flattened_mut().as_flattened_mut());
        let word = |counts: [i64; 32]| {
            let kept =
                counts.map(|count| if self.is_sum() { count as u32 } else { count as u32 & 1 });
            kept.into_iter()
                .zip(0..)
                .fold(0, |word: u32, (count, bit)| word.wrapping_add(count << bit))
        };
        let [words, rival] = counts.map(|pair| pair.map(word));
        Ok(Digest { words, rival })
    }

    fn is_sum(self) -> bool {
        matches!(self, Self::Nersc | Self::NerscInEitherOrder)
    }
}

impl Stated {
    /// Whether only the other byte order gives this checksum.
    pub(super) fn needs_little_endian(&self, found: Digest) -> bool {
        self.rule == Rule::NerscInEitherOrder
            && found.words != self.words
            && found.rival == self.words
    }

    pub(super) fn verify(&self, found: Digest) -> Result<Checksum, FileError> {
        let text = |[a, b]: [u32; 2]| match self.rule {
            Rule::Nersc | Rule::NerscInEitherOrder => format!("{a:08x}"),
            _ => format!("{a:08x} {b:08x}"),
        };
        if found.words == self.words {
            Ok(Checksum::Ok)
        } else if self.rule == Rule::Milc && found.rival == self.words {
            Ok(Checksum::Weak)
        } else {
            Err(FileError::Checksum { stated: text(self.words), computed: text(found.words) })
        }
    }
}

/// For each period, the XOR of the words, each rotated by its number modulo the period.
fn rotated(
    words: impl Iterator<Item = u32> + Clone,
    first: usize,
    rotate: impl Fn(u32, u32) -> u32,
) -> [u32; 2] {
    PERIODS.map(|period| {
        let (mut sum, mut turn) = (0, (first % period as usize) as u32);
        for word in words.clone() {
            sum ^= rotate(word, turn);
            turn = if turn + 1 == period { 0 } else { turn + 1 };
        }
        sum
    })
}

/// A rotation whose shift to the right extends the sign.
fn rotate_with_sign(word: u32, turn: u32) -> u32 {
    word << turn | word.cast_signed().unbounded_shr(32 - turn).cast_unsigned()
}
