//! Any bytes give a field, a log or an error: `cargo +nightly fuzz run files FOLDER_OF_SMALL_FILES`.

#![no_main]

use std::io::Write;

use latsum::io::{ReadOptions, Reader};
use latsum::{Cpu, Error, Field, Lanes, Precision};
use tempfile::NamedTempFile;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = saved(bytes);
    let lenient = (ReadOptions::new().with_verification(false).with_lanes(Lanes::Count(4)))
        .with_extents([1, 1, 1, 2])
        .with_precision(Precision::F32)
        .with_field(0);
    for options in [ReadOptions::new(), lenient] {
        let field: Result<Field<Vec<f32>, _>, _> =
            Reader::open_with(&file, &options).and_then(|reader| reader.read(&Cpu::new()));
        assert!(matches!(field, Ok(_) | Err(Error::File { .. })), "{field:?}");
    }
    compare_logs(bytes, bytes);
    compare_logs(&with_checksums(bytes), include_bytes!("../tests/suite/every_call.log"));
});

fn compare_logs(a: &[u8], b: &[u8]) {
    match latsum::logbook::compare(saved(a), saved(b)) {
        Ok(divergence) => assert!(a != b || divergence.is_none(), "{divergence:?}"),
        Err(error) => assert!(matches!(error, Error::Log { .. }), "{error:?}"),
    }
}

/// A changed line of a log would seldom get past its checksum.
fn with_checksums(log: &[u8]) -> Vec<u8> {
    let seal = |line: &str| match line.rsplit_once(" #") {
        Some((text, _)) => format!("{text} #{:08x}\n", crc32fast::hash(text.as_bytes())),
        None => format!("{line}\n"),
    };
    String::from_utf8_lossy(log).lines().map(seal).collect::<String>().into()
}

fn saved(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}
