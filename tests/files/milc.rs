//! MILC configurations.

use latsum::io::{Checksum, Format};

use crate::writers::encode;
use crate::{assert_reads, assert_refused, numbers, read};

/// The legacy checksum shifted signed integers.
pub(crate) fn file(big_endian: bool, is_legacy: bool) -> Vec<u8> {
    let sum = |period: u32| {
        (0..).zip(links()).fold(0, |sum, (index, real)| {
            let (word, turn) = ((real as f32).to_bits(), index % period);
            let wide = if is_legacy { i64::from(word as i32) } else { i64::from(word) };
            sum ^ (wide << turn | wide >> (32 - turn)) as u32
        })
    };
    let header = [&[20103, 2, 3, 4, 5][..], &[0; 17], &[sum(29), sum(31)]].concat();
    let bytes = if big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
    header.into_iter().flat_map(bytes).chain(encode(&links(), 4, big_endian)).collect()
}

fn links() -> Vec<f64> {
    numbers(2 * 3 * 4 * 5 * 72)
}

#[test]
fn both_byte_orders_and_both_checksums_read() {
    for big_endian in [false, true] {
        assert_reads(&file(big_endian, true), Checksum::Weak, &links());
        let reader = assert_reads(&file(big_endian, false), Checksum::Ok, &links());
        assert_eq!(
            (reader.format(), reader.geometry().extents()),
            (Format::Milc, &[2, 3, 4, 5][..])
        );
    }
}

#[test]
fn bad_files_are_refused_with_the_cause() {
    let good = file(false, false);
    let flipped = |place: usize, bits: u8| {
        let mut bytes = good.clone();
        bytes[place] ^= bits;
        bytes
    };
    for (bytes, cause) in [
        (flipped(1000, 1), "the header's checksum is"),
        (flipped(84, 1), "site lists are not supported"),
        (flipped(11, 0x80), "[2, -2147483645, 4, 5] are not all positive"),
        (flipped(11, 0x40), "the file is cut short"),
        (good[..50].into(), "ends within it, after 50 bytes"),
        ([&59354_u32.to_le_bytes(), &good[4..]].concat(), "another MILC format"),
    ] {
        assert_refused(read(&bytes), cause);
    }
}
