//! The records of the ILDG and SciDAC files that latsum writes. They have no date, so equal fields give equal files.

use latsum_lattice::{Geometry, Precision, Real};

use super::notes::Own;
use super::records::{self, BEGINS_MESSAGE, ENDS_MESSAGE, MAX_TEXT_BYTES};
use super::{
    CHECKSUM, GRID_FORMAT, ILDG_DATA, ILDG_FORMAT, ILDG_NAME, SCIDAC_DATA, SCIDAC_FILE,
    SCIDAC_RECORD, USER_RECORD,
};
use crate::error::Result;
use crate::field::{Lattice, RealOf};
use crate::io::checksum::Rule;
use crate::io::gauge::{COLOURS, DIRECTIONS, link_reals};
use crate::io::payload::ByteOrder;
use crate::io::writer::Job;
use crate::qcd::Gauge;

const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;

/// Grid reads each of these, and latsum has nothing to say in them.
const GRID_NUMBERS: [&str; 7] = [
    "data_start",
    "link_trace",
    "plaquette",
    "checksum",
    "scidac_checksuma",
    "scidac_checksumb",
    "sequence_number",
];
const GRID_TEXTS: [&str; 10] = [
    "hdr_version",
    "storage_format",
    "data_type",
    "ensemble_id",
    "ensemble_label",
    "ildg_lfn",
    "creator",
    "creator_hardware",
    "creation_date",
    "archive_date",
];

pub(in crate::io) fn write_ildg<L: Lattice>(job: &Job<'_>, field: &L) -> Result<()> {
    let (colours, precision) = (job.links(field)?.colours(), RealOf::<L>::PRECISION);
    let [x, y, z, t] = std::array::from_fn(|direction| field.geometry().extents()[direction]);
    let format = format!(
        "<ildgFormat xmlns=\"http://www.lqcd.org/ildg\"><version>1.0</version>\
         <field>su{colours}gauge</field><precision>{}</precision>\
         <lx>{x}</lx><ly>{y}</ly><lz>{z}</lz><lt>{t}</lt></ildgFormat>",
        8 * precision.bytes()
    );
    let mut head = of_links(job, field.geometry(), colours, precision)?;
    head.extend(xml(ILDG_FORMAT, 0, &format));
    // Grid insists on this record, even if it is empty.
    head.extend(records::of_text(ILDG_NAME, 0, &job.writer.logical_name));
    finish(job, head, ILDG_DATA, field)
}

/// QIO finds the data under either name, and skips what lies before it. Grid needs its own name, and two of the
/// records again after one of its own.
pub(in crate::io) fn write_scidac<L: Lattice>(job: &Job<'_>, field: &L) -> Result<()> {
    let (sites, reals, precision) =
        (field.geometry(), field.reals_per_site(), RealOf::<L>::PRECISION);
    if job.colours().is_some_and(|colours| COLOURS.contains(&colours)) && Gauge::of(field).is_ok() {
        let head = of_links(job, sites, job.links(field)?.colours(), precision)?;
        return finish(job, head, SCIDAC_DATA, field);
    }
    if sites.volume() == 0 || reals == 0 {
        return Err(job.refusal(format!(
            "a SciDAC file needs some data, and has {sites} sites of {reals} reals"
        )));
    }
    let kind = if job.is_complex { "Complex" } else { "Real" };
    let record = site_record(&format!("latsum_{kind}"), precision, 1, [reals, 1]);
    let user = user_record(
        job,
        Own { parity: sites.parity(), x_direction: Some(sites.x_direction()), ..Own::default() },
    )?;
    let head = [
        file_records(sites, "Lattice field"),
        xml(SCIDAC_RECORD, BEGINS_MESSAGE, &record),
        user.clone(),
        xml(GRID_FORMAT, 0, &grid_record(sites, precision)),
        user,
        xml(SCIDAC_RECORD, 0, &record),
    ];
    finish(job, head.concat(), ILDG_DATA, field)
}

/// The records that QIO puts before links.
fn of_links(
    job: &Job<'_>,
    sites: &Geometry,
    colours: usize,
    precision: Precision,
) -> Result<Vec<u8>> {
    let datatype = format!("QDP_{}{colours}_ColorMatrix", letter(precision));
    let record = site_record(&datatype, precision, colours, [link_reals(colours), DIRECTIONS]);
    let user = user_record(job, Own::default())?;
    Ok([
        file_records(sites, "Gauge configuration"),
        xml(SCIDAC_RECORD, BEGINS_MESSAGE, &record),
        user,
    ]
    .concat())
}

fn file_records(sites: &Geometry, title: &str) -> Vec<u8> {
    let dims: String = sites.extents().iter().map(|extent| format!("{extent} ")).collect();
    let file = format!(
        "<scidacFile><version>1.1</version><spacetime>{}</spacetime><dims>{dims}</dims>\
         <volfmt>0</volfmt></scidacFile>",
        sites.extents().len()
    );
    [
        xml(SCIDAC_FILE, BEGINS_MESSAGE, &file),
        xml("scidac-file-xml", ENDS_MESSAGE, &format!("<title>{title}</title>")),
    ]
    .concat()
}

/// A site has `count` objects of `reals` each.
fn site_record(
    datatype: &str,
    precision: Precision,
    colours: usize,
    [reals, count]: [usize; 2],
) -> String {
    format!(
        "<scidacRecord><version>1.1</version><date>unknown</date><recordtype>0</recordtype>\
         <datatype>{datatype}</datatype><precision>{}</precision>\
         <colors>{colours}</colors><spins>1</spins><typesize>{}</typesize>\
         <datacount>{count}</datacount></scidacRecord>",
        letter(precision),
        reals * precision.bytes()
    )
}

fn letter(precision: Precision) -> char {
    if precision == Precision::F32 { 'F' } else { 'D' }
}

fn user_record(job: &Job<'_>, own: Own) -> Result<Vec<u8>> {
    let record = xml(USER_RECORD, 0, &Own { lines: job.lines(), ..own }.to_xml());
    if record.len() as u64 > MAX_TEXT_BYTES {
        return Err(
            job.refusal(format!("a header of {} bytes is over {MAX_TEXT_BYTES}", record.len()))
        );
    }
    Ok(record)
}

fn grid_record(sites: &Geometry, precision: Precision) -> String {
    let extents: String =
        sites.extents().iter().map(|extent| format!("<elem>{extent}</elem>")).collect();
    let (dimensions, bits) = (sites.extents().len(), 8 * precision.bytes());
    let blanks = GRID_NUMBERS.map(|name| format!("<{name}>0</{name}>")).concat()
        + &GRID_TEXTS.map(|name| format!("<{name}/>")).concat();
    format!(
        "<FieldMetaData><nd>{dimensions}</nd><dimension>{extents}</dimension><boundary>{}</boundary>{blanks}\
         <floating_point>IEEE{bits}BIG</floating_point></FieldMetaData>",
        "<elem>PERIODIC</elem>".repeat(dimensions)
    )
}

/// Writes the records so far, the data, and its checksum.
fn finish<L: Lattice>(job: &Job<'_>, mut head: Vec<u8>, kind: &str, field: &L) -> Result<()> {
    let sites = field.geometry();
    let len = sites.volume() * field.reals_per_site() * size_of::<RealOf<L>>();
    head.extend(records::header(kind, 0, len));
    let rule = if sites.parity().is_some() { Rule::of_one_parity(sites) } else { Rule::Scidac };

    let draft = job.draft(&head)?;
    draft.put(0, &head)?;
    let [a, b] = draft.put_field(head.len(), field, ByteOrder::Big, Some(rule))?;
    let checksum = format!(
        "<scidacChecksum><version>1.0</version><suma>{a:08x}</suma><sumb>{b:08x}</sumb>\
         </scidacChecksum>"
    );
    draft.put(head.len() + len.next_multiple_of(8), &xml(CHECKSUM, ENDS_MESSAGE, &checksum))?;
    draft.commit()
}

fn xml(kind: &str, flags: u16, root: &str) -> Vec<u8> {
    records::of_text(kind, flags, &format!("{DECLARATION}{root}"))
}
