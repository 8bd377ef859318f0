//! Any bytes give a field, a log or an error: `cargo +nightly fuzz run files FOLDER_OF_SMALL_FILES`.

#![no_main]

use std::io::Write;

use latsum::io::{ReadOptions, Reader};
use latsum::{Cpu, Error, Field, Lanes, Precision};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let lenient = (ReadOptions::new().with_verification(false).with_lanes(Lanes::Count(4)))
        .with_extents([1, 1, 1, 2])
        .with_precision(Precision::F32)
        .with_field(0);
    for options in [ReadOptions::new(), lenient] {
        let field: Result<Field<Vec<f32>, _>, _> =
            Reader::open_with(&file, &options).and_then(|reader| reader.read(&Cpu::new()));
        assert!(matches!(field, Ok(_) | Err(Error::File { .. })), "{field:?}");
    }
    let divergence = latsum::logbook::compare(&file, &file);
    assert!(matches!(divergence, Ok(None) | Err(Error::Log { .. })), "{divergence:?}");
});
