use std::path::Path;

use latsum_lattice::{Links, Real};

use super::MAX_HEADER_BYTES;
use crate::backend::Backend;
use crate::base::with_default_float_mode;
use crate::error::Result;
use crate::field::Lattice;
use crate::io::FileError;
use crate::io::checksum::Rule;
use crate::io::draft::Draft;
use crate::io::error::quoted;
use crate::io::gauge::check_finite;
use crate::io::payload::ByteOrder;
use crate::logbook;
use crate::qcd;

/// The keys that describe the data, without their numbers.
const OWN_KEYS: [&str; 8] = [
    "BEGIN_HEADER",
    "END_HEADER",
    "DATATYPE",
    "DIMENSION_",
    "FLOATING_POINT",
    "CHECKSUM",
    "PLAQUETTE",
    "LINK_TRACE",
];

/// What other codes look for, unless the caller gives it.
const USUAL_ENTRIES: [(&str, &str); 7] = [
    ("HDR_VERSION", "1.0"),
    ("BOUNDARY_1", "PERIODIC"),
    ("BOUNDARY_2", "PERIODIC"),
    ("BOUNDARY_3", "PERIODIC"),
    ("BOUNDARY_4", "PERIODIC"),
    ("SEQUENCE_NUMBER", "0"),
    ("CREATOR", "latsum"),
];

/// Writes a NERSC configuration: three rows a link, big-endian, in the field's precision.
///
/// `entries` are further lines for the header, which [`Reader::entry`](crate::io::Reader::entry)
/// reads back. A key is made of ASCII letters, digits and `_`, and a value is one line.
///
/// ```
/// # use latsum::{io::*, *};
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("conf.250");
/// # let u = Field::<Links<f64>, _>::gaussian(&Cpu::new(), Geometry::new([4; 4])?, 1)?;
/// write_nersc(&path, &u, &[("SEQUENCE_NUMBER", "250")])?;
/// assert_eq!(Reader::open(&path)?.entry("SEQUENCE_NUMBER"), Some("250"));
/// # Ok::<(), Error>(())
/// ```
pub fn write_nersc<T: Real>(
    path: impl AsRef<Path>,
    u: &impl Lattice<Site = Links<T>>,
    entries: &[(&str, &str)],
) -> Result<()> {
    let (path, u, _pause) = (path.as_ref(), &u.view(), logbook::pause());
    let unwritable = |problem| FileError::Unwritable { problem }.at(path);
    entries.iter().try_for_each(check_entry).map_err(unwritable)?;
    check_finite(path, u)?;

    let mut header = "BEGIN_HEADER\nDATATYPE = 4D_SU3_GAUGE_3x3\n".to_string();
    for (direction, extent) in (1..).zip(u.geometry().extents()) {
        header += &format!("DIMENSION_{direction} = {extent}\n");
    }
    let means = [("LINK_TRACE", qcd::link_trace(u)?), ("PLAQUETTE", qcd::plaquette(u)?.all)];
    with_default_float_mode(|| {
        for (key, mean) in means.into_iter().filter(|(_, mean)| mean.is_finite()) {
            header += &format!("{key} = {mean:?}\n");
        }
    });
    let is_given = |key: &str| entries.iter().any(|entry| entry.0.eq_ignore_ascii_case(key));
    for (key, value) in USUAL_ENTRIES.iter().filter(|entry| !is_given(entry.0)).chain(entries) {
        header += &format!("{key} = {value}\n");
    }
    let bits = 8 * size_of::<T>();
    let finished = |checksum: u32| {
        format!("{header}FLOATING_POINT = IEEE{bits}BIG\nCHECKSUM = {checksum:08x}\nEND_HEADER\n")
    };
    let len = finished(0).len();
    if len > MAX_HEADER_BYTES {
        return Err(unwritable(format!("a header of {len} bytes is over {MAX_HEADER_BYTES}")));
    }

    let draft = Draft::new(path, header.as_bytes(), u.backend().ranks())?;
    let [checksum, _] = draft.put_field(len, u, ByteOrder::Big, Some(Rule::Nersc))?;
    draft.put(0, finished(checksum).as_bytes())?;
    draft.commit()
}

fn check_entry(&(key, value): &(&str, &str)) -> Result<(), String> {
    let capitals = key.to_ascii_uppercase();
    if key.is_empty() || !key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        Err(format!("the key {} is not made of ASCII letters, digits and _", quoted(key)))
    } else if OWN_KEYS.contains(&capitals.trim_end_matches(char::is_numeric)) {
        Err(format!("the key {} is latsum's to write", quoted(key)))
    } else if value.contains(char::is_control) {
        Err(format!("the value {} has a line break or another control character", quoted(value)))
    } else {
        Ok(())
    }
}
