//! The XML records of ILDG and SciDAC, which are flat lists of named values. The `<elem>`s of one
//! of Grid's lists are the values of its name.

use std::fs::File;

use quick_xml::events::Event;

use super::bad_header;
use super::records::Record;
use crate::io::FileError;
use crate::io::entries::Entries;

pub(super) fn values(record: &Record, file: &File) -> Result<Entries, FileError> {
    // No attribute matters, and some of MILC's files leave the quotes of one open.
    let text = record.text(file)?.replace(['"', '\''], "");
    let (mut reader, mut name, mut values) = (quick_xml::Reader::from_str(&text), None, Vec::new());
    reader.config_mut().check_end_names = false;
    loop {
        let event = reader.read_event();
        match event.map_err(|error| bad_header(format!("{}: {error}", record.kind)))? {
            Event::Start(tag) if tag.local_name().as_ref() == "elem" => {}
            Event::End(tag) if tag.local_name().as_ref() == "elem" => {}
            Event::Start(tag) => name = Some(tag.local_name().as_ref().to_owned()),
            Event::Text(value) => values.extend(name.clone().map(|name| (name, value.to_string()))),
            Event::End(_) => name = None,
            Event::Eof => return Ok(Entries::new("LIME", &record.kind, values)),
            _ => {}
        }
    }
}
