//! `latsum convert IN OUT`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use latsum::io::{Format, Reader, Writer, path_text};
use latsum::{Backend, Precision, Ranks, Real};

use crate::input::{AnyField, Bits, with_advice};
use crate::options::{Hardware, on_backend};
use crate::output::{printable, say, warn_of};

#[derive(Args)]
#[command(mut_arg("precision", |flag| flag.long("input-precision")))]
pub(crate) struct Arguments {
    /// A field, in any format
    #[arg(id = "file", value_name = "IN")]
    from: PathBuf,

    /// The file to write
    #[arg(value_name = "OUT")]
    to: PathBuf,

    /// The format of OUT [default: what its name ends in, or else that of IN]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Written>,

    /// The precision of OUT [default: that of IN]
    #[arg(long = "precision", value_name = "BITS", ignore_case = true)]
    new_precision: Option<Bits>,

    /// Replace OUT if it exists
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    hardware: Hardware,

    #[command(flatten)]
    field: AnyField,
}

#[derive(Clone, Copy, ValueEnum)]
enum Written {
    Nersc,
    Ildg,
    Scidac,
    Npy,
}

impl Written {
    fn format(self) -> Format {
        [Format::Nersc, Format::Ildg, Format::Scidac, Format::Npy][self as usize]
    }

    /// What the name of the file tells, or else the file that it is made from.
    fn of(path: &Path, reader: &Reader) -> Option<Self> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "lime" if reader.colours().is_some() => Some(Self::Ildg),
            "lime" => Some(Self::Scidac),
            ending => Self::from_str(ending, true)
                .or_else(|_| Self::from_str(&reader.format().to_string(), true))
                .ok(),
        }
    }
}

pub(crate) fn run(arguments: &Arguments, world: &Ranks) -> Result<()> {
    let Arguments { from, to, force, field, .. } = arguments;
    let ranks = &field.input.ranks(world)?;
    let reader = &ranks.agree(field.open(from))?;
    let format = ranks.agree(format_of(arguments, reader))?;

    let shape = reader
        .geometry()
        .stored_extents()
        .rev()
        .chain(reader.site_shape().iter().copied())
        .collect();
    let writer = Writer::new(format).with_replacing(*force).with_array(shape, reader.is_complex());
    let (writer, lost) = writer.with_entries_of(reader);
    // An array is taken for links only with the names of its axes, unless it stays an array.
    let has_links = matches!(format, Format::Nersc | Format::Ildg)
        || (reader.colours().is_some() && (format, reader.format()) != (Format::Npy, Format::Npy));
    let job = Conversion { reader, writer, to, has_links };
    let precision = arguments.new_precision.map_or(reader.precision(), Bits::precision);
    let outcome = on_backend!(world.agree(arguments.hardware.open(ranks))?, backend => match precision {
        Precision::F32 => job.run::<f32>(backend),
        _ => job.run::<f64>(backend),
    });
    outcome.map_err(with_advice)?;
    if ranks.rank() == 0 {
        warn_of(reader);
        if !lost.is_empty() {
            say(
                "note",
                printable(format_args!("{} has no room for {}", path_text(to), lost.join(", "))),
            );
        }
    }
    Ok(())
}

/// It also refuses an old file, before the time is spent on reading.
fn format_of(Arguments { to, format, force, .. }: &Arguments, reader: &Reader) -> Result<Format> {
    ensure!(*force || !to.exists(), "{}: the file exists; --force replaces it", path_text(to));
    let written = format.or_else(|| Written::of(to, reader));
    Ok(written
        .with_context(|| {
            format!(
                "latsum only reads the {} format; choose another with --format",
                reader.format()
            )
        })?
        .format())
}

struct Conversion<'a> {
    reader: &'a Reader,
    writer: Writer,
    to: &'a Path,
    has_links: bool,
}

impl Conversion<'_> {
    fn run<T: Real>(&self, backend: &impl Backend) -> latsum::Result<()> {
        let read = if self.has_links {
            Reader::read_links::<Vec<T>, _>
        } else {
            Reader::read_with_checksum
        };
        self.writer.write(self.to, &read(self.reader, backend)?.0)
    }
}
