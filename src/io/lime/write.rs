use std::path::Path;

use latsum_lattice::{Geometry, Links, Precision, Real};

use super::records::{self, BEGINS_MESSAGE, ENDS_MESSAGE};
use super::{CHECKSUM, ILDG_DATA, ILDG_FORMAT, SCIDAC_FILE, SCIDAC_RECORD};
use crate::backend::Backend;
use crate::error::Result;
use crate::field::Lattice;
use crate::io::checksum::Rule;
use crate::io::draft::Draft;
use crate::io::gauge::{DIRECTIONS, LINK_REALS, SITE_REALS, check_finite};
use crate::io::payload::ByteOrder;
use crate::logbook;

const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;

/// Writes an ILDG configuration in the field's precision, with SciDAC's records and checksum.
///
/// `logical_name` is the name under which an ILDG catalogue would know the file. It may be empty.
pub fn write_ildg<T: Real>(
    path: impl AsRef<Path>,
    u: &impl Lattice<Site = Links<T>>,
    logical_name: &str,
) -> Result<()> {
    let (path, u, _pause) = (path.as_ref(), &u.view(), logbook::pause());
    check_finite(path, u)?;

    let mut head = description(u.geometry(), T::PRECISION);
    // Grid insists on this record, even if it is empty.
    head.extend(records::of_text("ildg-data-lfn", 0, logical_name));
    let len = u.geometry().volume() * SITE_REALS * size_of::<T>();
    head.extend(records::header(ILDG_DATA, 0, len));

    let draft = Draft::new(path, &head, u.backend().ranks())?;
    draft.put(0, &head)?;
    let [a, b] = draft.put_field(head.len(), u, ByteOrder::Big, Some(Rule::Scidac))?;
    let checksum = format!(
        "<scidacChecksum><version>1.0</version><suma>{a:08x}</suma><sumb>{b:08x}</sumb>\
         </scidacChecksum>"
    );
    draft.put(head.len() + len, &xml(CHECKSUM, ENDS_MESSAGE, &checksum))?;
    draft.commit()
}

/// The records that QIO puts before the data. They have no date, so equal fields give equal files.
fn description(geometry: &Geometry, precision: Precision) -> Vec<u8> {
    let [x, y, z, t] = std::array::from_fn(|direction| geometry.extents()[direction]);
    let (bits, link_bytes) = (8 * precision.bytes(), LINK_REALS * precision.bytes());
    let letter = if precision == Precision::F32 { 'F' } else { 'D' };
    let file = format!(
        "<scidacFile><version>1.1</version><spacetime>4</spacetime><dims>{x} {y} {z} {t} </dims>\
         <volfmt>0</volfmt></scidacFile>"
    );
    let record = format!(
        "<scidacRecord><version>1.1</version><date>unknown</date><recordtype>0</recordtype>\
         <datatype>QDP_{letter}3_ColorMatrix</datatype><precision>{letter}</precision>\
         <colors>3</colors><spins>1</spins><typesize>{link_bytes}</typesize>\
         <datacount>{DIRECTIONS}</datacount></scidacRecord>"
    );
    let format = format!(
        "<ildgFormat xmlns=\"http://www.lqcd.org/ildg\"><version>1.0</version>\
         <field>su3gauge</field><precision>{bits}</precision>\
         <lx>{x}</lx><ly>{y}</ly><lz>{z}</lz><lt>{t}</lt></ildgFormat>"
    );
    [
        xml(SCIDAC_FILE, BEGINS_MESSAGE, &file),
        xml("scidac-file-xml", ENDS_MESSAGE, "<title>Gauge configuration</title>"),
        xml(SCIDAC_RECORD, BEGINS_MESSAGE, &record),
        xml("scidac-record-xml", 0, "<info>Written by latsum</info>"),
        xml(ILDG_FORMAT, 0, &format),
    ]
    .concat()
}

fn xml(kind: &str, flags: u16, root: &str) -> Vec<u8> {
    records::of_text(kind, flags, &format!("{DECLARATION}{root}"))
}
