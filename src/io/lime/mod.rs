//! ILDG and SciDAC files: finds a field among the records, and those that go with it.

mod description;
mod notes;
mod records;
mod write;
mod xml;

use std::fs::File;

use self::description::Description;
pub(super) use self::notes::LOGICAL_NAME;
use self::notes::Own;
pub(super) use self::records::MAGIC;
use self::records::Record;
pub(super) use self::write::{write_ildg, write_scidac};
use super::checksum::{Rule, Stated};
use super::contents::Contents;
use super::entries::Entries;
use super::{FileError, Format, ReadOptions};

const ILDG_DATA: &str = "ildg-binary-data";
const ILDG_FORMAT: &str = "ildg-format";
const ILDG_NAME: &str = "ildg-data-lfn";
const USER_RECORD: &str = "scidac-record-xml";
const SCIDAC_DATA: &str = "scidac-binary-data";
const SCIDAC_FILE: &str = "scidac-private-file-xml";
const SCIDAC_RECORD: &str = "scidac-private-record-xml";
const ETMC_FORMATS: [&str; 2] = ["etmc-propagator-format", "etmc-source-format"];
const GRID_FORMAT: &str = "grid-format";
const SITE_LIST: &str = "scidac-sitelist";
const CHECKSUM: &str = "scidac-checksum";

fn bad_header(problem: String) -> FileError {
    FileError::Header { kind: "LIME", problem }
}

pub(super) fn open(file: &File, options: &ReadOptions) -> Result<Contents, FileError> {
    let records = records::list(file)?;
    if records.iter().any(|record| record.kind == SITE_LIST) {
        return Err(bad_header(format!(
            "it has a site list ({SITE_LIST}), and so is one part of a field: join the parts first"
        )));
    }
    let mut fields = Vec::new();
    for place in (0..records.len()).filter(|&place| is_data(&records[place])) {
        let (before, after) = (&records[..place], &records[place + 1..]);
        let field = Surroundings { file, before, data: &records[place], after };
        if field.is_per_site()? {
            fields.push(field);
        }
    }
    match (&fields[..], options.field) {
        ([], _) => Err(bad_header(format!("no {ILDG_DATA} or {SCIDAC_DATA} record holds a field"))),
        ([only], None) => only.contents(options),
        (_, Some(chosen)) if chosen < fields.len() => fields[chosen].contents(options),
        (_, chosen) => Err(FileError::FieldChoice { fields: fields.len(), chosen }),
    }
}

fn is_data(record: &Record) -> bool {
    record.kind == ILDG_DATA || record.kind == SCIDAC_DATA
}

/// A record of binary data, among the others.
struct Surroundings<'a> {
    file: &'a File,
    before: &'a [Record],
    data: &'a Record,
    after: &'a [Record],
}

impl Surroundings<'_> {
    /// SciDAC also has records of a few numbers for the whole lattice.
    fn is_per_site(&self) -> Result<bool, FileError> {
        let Some(record) = self.own(SCIDAC_RECORD)? else { return Ok(true) };
        let mut kinds = record.values("recordtype").chain(record.values("globaldata"));
        Ok(self.data.kind == ILDG_DATA || !kinds.any(|kind| kind == "1"))
    }

    fn contents(&self, options: &ReadOptions) -> Result<Contents, FileError> {
        let own = Own::of_xml(&self.note(self.before.iter().rev(), USER_RECORD));
        let mut description = Description::new(&own);
        let is_ildg = self.data.kind == ILDG_DATA;
        if let Some(format) = self.latest(if is_ildg { &[ILDG_FORMAT] } else { &ETMC_FORMATS })? {
            description.take_format(&format, is_ildg)?;
        }
        let grid = self.own(GRID_FORMAT).unwrap_or(None).unwrap_or_default();
        description.take_grid(&grid);
        self.latest(&[SCIDAC_FILE])?.map(|file| description.take_file(&file)).transpose()?;
        self.own(SCIDAC_RECORD)?.map(|record| description.take_record(&record)).transpose()?;

        let (contents, rule) = description.contents((self.file, self.data), is_ildg, options)?;
        let checksum = options.to_verify(self.checksum(rule))?;
        let name = self.note(self.before.iter().rev(), ILDG_NAME);
        let name = if name.is_empty() { self.note(self.after.iter(), ILDG_NAME) } else { name };
        // The blanks in latsum's record for Grid are no entries.
        let grid = if own.x_direction.is_some() { Entries::default() } else { grid };
        let entries =
            notes::entries(&own, &name, &self.note(self.before.iter().rev(), "xlf-info"), &grid);
        let plaquette = match entries.number("plaquette") {
            // Beside a propagator, the plaquette is that of another file.
            _ if contents.format != Format::Ildg => None,
            // It is only a note, and need not be read where a checksum vouches for the data.
            Err(_) if checksum.is_some() => None,
            stated => options.to_verify(stated)?,
        };
        Ok(Contents { checksum, plaquette, entries, ..contents })
    }

    /// The text of a record that a field can do without.
    fn note<'r>(&self, records: impl Iterator<Item = &'r Record>, kind: &str) -> String {
        up_to_data(records, kind).and_then(|record| record.text(self.file).ok()).unwrap_or_default()
    }

    fn checksum(&self, rule: Rule) -> Result<Option<Stated>, FileError> {
        let Some(sums) = self.nearest(self.after.iter(), CHECKSUM)? else { return Ok(None) };
        let word = |key| sums.word(key)?.ok_or_else(|| sums.fault(format!("{key} is missing")));
        Ok(Some(Stated { rule, words: [word("suma")?, word("sumb")?] }))
    }

    /// A record that holds for all the data after it, or else one that comes late.
    fn latest(&self, kinds: &[&str]) -> Result<Option<Entries>, FileError> {
        let record = self
            .before
            .iter()
            .rev()
            .chain(self.after.iter().take_while(|late| !is_data(late)))
            .find(|record| kinds.contains(&&*record.kind));
        record.map(|record| xml::values(record, self.file)).transpose()
    }

    /// A record that holds for the next data alone.
    fn own(&self, kind: &str) -> Result<Option<Entries>, FileError> {
        self.nearest(self.before.iter().rev(), kind)
    }

    fn nearest<'r>(
        &self,
        records: impl Iterator<Item = &'r Record>,
        kind: &str,
    ) -> Result<Option<Entries>, FileError> {
        up_to_data(records, kind).map(|record| xml::values(record, self.file)).transpose()
    }
}

/// The first record of a kind, unless other data comes before it.
fn up_to_data<'r>(records: impl Iterator<Item = &'r Record>, kind: &str) -> Option<&'r Record> {
    records.take_while(|record| !is_data(record)).find(|record| record.kind == kind)
}
