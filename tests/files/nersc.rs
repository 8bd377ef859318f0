//! NERSC configurations.

use latsum::io::{Checksum, ReadOptions};
use latsum::{Cpu, Field, Geometry, Links, qcd};

use crate::writers::encode;
use crate::{assert_reads, assert_refused, numbers, read, read_with};

const EXTENTS: [usize; 4] = [2, 3, 1, 4];

#[derive(Clone)]
pub(crate) struct Configuration {
    header: String,
    stored: Vec<f64>,
    data: Vec<u8>,
}

impl Configuration {
    pub(crate) fn new(rows: usize, format: &str, real_bytes: usize, big_endian: bool) -> Self {
        let stored = numbers(EXTENTS.iter().product::<usize>() * 4 * rows * 6);
        Self::of(stored, rows, format, real_bytes, big_endian)
    }

    fn of(
        stored: Vec<f64>,
        rows: usize,
        format: &str,
        real_bytes: usize,
        big_endian: bool,
    ) -> Self {
        let words = encode(&stored, real_bytes, false);
        let checksum = words
            .as_chunks()
            .0
            .iter()
            .fold(0_u32, |sum, word| sum.wrapping_add(u32::from_le_bytes(*word)));
        let [x, y, z, t] = EXTENTS;
        let header = format!(
            "BEGIN_HEADER\nDATATYPE = 4D_SU3_GAUGE{}\nDIMENSION_1 = {x}\nDIMENSION_2 = {y}\n\
             DIMENSION_3 = {z}\nDIMENSION_4 = {t}\nCHECKSUM = {checksum:x}\n{}END_HEADER\n",
            if rows == 3 { "_3x3" } else { "" },
            if format.is_empty() { String::new() } else { format!("FLOATING_POINT = {format}\n") },
        );
        Self { header, data: encode(&stored, real_bytes, big_endian), stored }
    }

    fn usual() -> Self {
        Self::new(3, "IEEE64BIG", 8, true)
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        [self.header.as_bytes(), &self.data].concat()
    }

    fn edited(&self, from: &str, to: &str) -> Vec<u8> {
        assert!(self.header.contains(from));
        Self { header: self.header.replace(from, to), ..self.clone() }.bytes()
    }
}

/// Two stored rows, and the third in the order that `docs/formats.md` gives.
fn completed(rows: &[f64], real_bytes: usize) -> Vec<f64> {
    let product = |i: usize, j: usize| {
        let ([a, b], [c, d]) = ([rows[2 * i], rows[2 * i + 1]], [rows[6 + 2 * j], rows[7 + 2 * j]]);
        [a * c - b * d, a * d + b * c]
    };
    let third = [(1, 2), (2, 0), (0, 1)].into_iter().flat_map(|(i, j)| {
        [product(i, j)[0] - product(j, i)[0], -(product(i, j)[1] - product(j, i)[1])]
    });
    let rounded = third.map(|real| if real_bytes == 4 { f64::from(real as f32) } else { real });
    rows.iter().copied().chain(rounded).collect()
}

#[test]
fn every_variant_reads() {
    for (format, real_bytes, big_endian) in [
        ("IEEE32BIG", 4, true),
        ("IEEE32LITTLE", 4, false),
        ("IEEE64BIG", 8, true),
        ("IEEE64LITTLE", 8, false),
        ("IEEE32", 4, true),
        ("IEEE32", 4, false),
        ("IEEE64", 8, true),
        ("IEEE64", 8, false),
        ("", 4, true),
    ] {
        for rows in [2, 3] {
            let configuration = Configuration::new(rows, format, real_bytes, big_endian);
            let expected = if rows == 3 {
                configuration.stored.clone()
            } else {
                configuration
                    .stored
                    .chunks(12)
                    .flat_map(|rows| completed(rows, real_bytes))
                    .collect()
            };
            let reader = assert_reads(&configuration.bytes(), Checksum::Ok, &expected);
            assert_eq!(reader.precision().bytes(), real_bytes);
            assert_eq!(reader.geometry().extents(), EXTENTS);
        }
    }
}

#[test]
fn untidy_headers_read_like_clean_ones() {
    let clean = Configuration::usual();
    let lower_case = Configuration { header: clean.header.to_lowercase(), ..clean.clone() };
    let latin_1 = [b"BEGIN_HEADER\nCREATOR = L\xfcscher\n", &clean.bytes()[13..]].concat();
    for bytes in [
        clean.edited("\n", "\r\n"),
        clean.edited("\n", " \t\n"),
        clean.edited(" = ", "="),
        clean.edited(" = ", "\t =   "),
        clean.edited("BEGIN", "\u{feff}\nBEGIN"),
        clean.edited("CHECKSUM = ", "CHECKSUM = 0x"),
        clean.edited(
            "END",
            "\nLABEL = a=b\nID =\nID = 2\nchecksums = \"0 0\"\nDIMENSION_1 = 2\nEND",
        ),
        lower_case.bytes(),
        [&clean.bytes()[..], b"\r\n"].concat(),
        latin_1,
    ] {
        assert_eq!(read(&bytes).unwrap().to_reals().unwrap(), clean.stored);
    }
}

#[test]
fn a_missing_checksum_is_reported() {
    let configuration = Configuration::usual();
    let bytes = configuration.edited("CHECKSUM", "OLD_SUM");
    assert_reads(&bytes, Checksum::Absent, &configuration.stored);
}

#[test]
fn the_means_in_the_header_are_held_to_the_tolerances_of_grid() {
    let (good, geometry) = (Configuration::usual(), Geometry::new(EXTENTS).unwrap());
    let u = Field::<Links<f64>, _>::from_reals(&Cpu::new(), geometry, &good.stored).unwrap();
    for (key, name, mean, tolerance) in [
        ("PLAQUETTE", "plaquette", qcd::plaquette(&u).unwrap().all, 1e-5),
        ("LINK_TRACE", "link trace", qcd::link_trace(&u).unwrap(), 1e-6),
    ] {
        let stating = |value: f64| good.edited("END", &format!("{key} = {value:e}\nEND"));
        assert_reads(&stating(mean - 0.9 * tolerance), Checksum::Ok, &good.stored);
        for wrong in [mean + 1.1 * tolerance, f64::NAN] {
            assert_refused(read(&stating(wrong)), &format!("the header's {name} is {wrong:?}"));
            assert!(
                read_with(&stating(wrong), &ReadOptions::new().with_verification(false)).is_ok()
            );
        }
    }
}

#[test]
fn a_unitary_link_tells_the_byte_order_when_the_checksum_cannot() {
    for big_endian in [false, true] {
        let stored = [&[0.0, 0.75, 0.5, 0.25, 0.25, 0.25][..], &numbers(24 * 72 - 6)].concat();
        let file = Configuration::of(stored, 3, "IEEE32", 4, big_endian);
        assert_reads(&file.edited("CHECKSUM", "X"), Checksum::Absent, &file.stored);
        let damaged = file.edited("CHECKSUM = ", "CHECKSUM = 0\nX = ");
        let field = read_with(&damaged, &ReadOptions::new().with_verification(false)).unwrap();
        assert_eq!(field.to_reals().unwrap(), file.stored);
    }
}

#[test]
fn a_flipped_bit_is_an_error() {
    for format in ["IEEE32BIG", "IEEE32"] {
        let mut configuration = Configuration::new(2, format, 4, true);
        configuration.data[1003] ^= 1;
        assert_refused(read(&configuration.bytes()), "the header's checksum is");
    }
}

#[test]
fn a_non_finite_link_under_a_correct_checksum_is_an_error_that_names_it() {
    for value in [f64::NAN, f64::INFINITY] {
        let mut stored = Configuration::usual().stored;
        stored[72 * (1 + 2 * 2 + 6 * 3) + 18 * 2 + 5] = value;
        let bytes = Configuration::of(stored, 3, "IEEE64BIG", 8, true).bytes();
        assert_refused(read(&bytes), "direction 2 at the site [1, 2, 0, 3]");
    }
}

#[test]
fn bad_configurations_are_refused_with_the_cause() {
    let good = Configuration::usual();
    let bytes = good.bytes();
    for (bytes, cause) in [
        (bytes[..bytes.len() - 8].to_vec(), "13824 bytes of data, but 13816 follow it"),
        ([&bytes[..], b"x"].concat(), "but 13825 follow it: was it saved or copied as text?"),
        (bytes[..40].to_vec(), "no END_HEADER line in the first 40 bytes"),
        ([&bytes[..40], &vec![b'x'; 3 << 20]].concat(), "first 1048576 bytes"),
        (good.edited("_1 = 2", "_1 = 2000000000"), "13824000000000 bytes"),
        (good.edited("_1 = 2", "_1 = 9223372036854775807"), "overflows"),
        (good.edited("_1 = 2", "_1 = 0"), "DIMENSION_1 is \"0\", not a positive integer"),
        (good.edited("_2 = 3", "_2 = -3"), "DIMENSION_2 is \"-3\""),
        (good.edited("DIMENSION_3", "DEPTH"), "DIMENSION_3 is missing"),
        (good.edited("END", "DIMENSION_4 = 8\nEND"), "DIMENSION_4 is both \"4\" and \"8\""),
        (good.edited("SU3_GAUGE_3x3", "SU3_GAUGE_2x2"), "4D_SU3_GAUGE_2x2"),
        (good.edited("CHECKSUM =", "CHECKSUM :"), "CHECKSUM is \"CHECKSUM : "),
        (Configuration::new(3, "IEEE64", 8, false).edited("CHECKSUM", "X"), "no byte order"),
        (good.edited("IEEE64BIG", "TIDSP32"), "TIDSP32"),
        (good.edited("IEEE64BIG", "IEEE64LITTLE"), "checksum"),
        (good.edited("CHECKSUM = ", "CHECKSUM = \x1b[2J"), "CHECKSUM is \"\\u{1b}[2J"),
    ] {
        assert_refused(read(&bytes), cause);
    }
    let options = ReadOptions::new().with_site_axes(2);
    assert_refused(read_with(&bytes, &options), "2 site axes do not fit the nersc format");
}
