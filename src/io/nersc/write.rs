use super::MAX_HEADER_BYTES;
use crate::base::with_default_float_mode;
use crate::error::Result;
use crate::field::{Lattice, RealOf};
use crate::io::checksum::Rule;
use crate::io::payload::ByteOrder;
use crate::io::writer::Job;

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

pub(in crate::io) fn write<L: Lattice>(job: &Job<'_>, field: &L) -> Result<()> {
    let (u, entries) = (job.links(field)?, &job.writer.entries);
    let mut header = format!("BEGIN_HEADER\nDATATYPE = 4D_SU{0}_GAUGE_{0}x{0}\n", u.colours());
    for (direction, extent) in (1..).zip(u.geometry().extents()) {
        header += &format!("DIMENSION_{direction} = {extent}\n");
    }
    let means = [("LINK_TRACE", u.link_trace()?), ("PLAQUETTE", u.plaquette()?.all)];
    with_default_float_mode(|| {
        for (key, mean) in means.into_iter().filter(|(_, mean)| mean.is_finite()) {
            header += &format!("{key} = {mean:?}\n");
        }
    });
    let is_given = |key: &str| entries.iter().any(|entry| entry.0.eq_ignore_ascii_case(key));
    for (key, value) in USUAL_ENTRIES.iter().filter(|entry| !is_given(entry.0)) {
        header += &format!("{key} = {value}\n");
    }
    header += &job.lines();
    let bits = 8 * size_of::<RealOf<L>>();
    let finished = |checksum: u32| {
        format!("{header}FLOATING_POINT = IEEE{bits}BIG\nCHECKSUM = {checksum:08x}\nEND_HEADER\n")
    };
    let len = finished(0).len();
    if len > MAX_HEADER_BYTES {
        return Err(job.refusal(format!("a header of {len} bytes is over {MAX_HEADER_BYTES}")));
    }

    let draft = job.draft(header.as_bytes())?;
    let [checksum, _] = draft.put_field(len, field, ByteOrder::Big, Some(Rule::Nersc))?;
    draft.put(0, finished(checksum).as_bytes())?;
    draft.commit()
}
