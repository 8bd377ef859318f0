//! Reads and writes fields.
//!
//! A [`Reader`] takes NERSC, ILDG, SciDAC, MILC, openQCD, HiRep and NumPy `.npy` files, which it
//! recognises by their content and verifies. A [`Writer`] replaces a file whole or not at all, and
//! [`write_nersc`], [`write_ildg`] and [`write_npy`] are short for its usual calls.
//!
//! ```no_run
//! use latsum::io::{Reader, write_ildg};
//! use latsum::{Cpu, Field, Links, qcd};
//!
//! let links: Field<Links<f64>, _> = Reader::open("ckpoint_lat.1000")?.read(&Cpu::new())?;
//! println!("{}", qcd::plaquette(&links)?.all);
//! write_ildg("conf.1000", &links, "lfn://my/ensemble/conf.1000")?;
//! # Ok::<(), latsum::Error>(())
//! ```

mod axes;
mod checksum;
mod contents;
mod draft;
mod entries;
mod error;
mod format;
mod gauge;
mod hirep;
mod identity;
mod lime;
mod listing;
mod milc;
mod nersc;
mod npy;
mod openqcd;
mod options;
mod payload;
mod reader;
mod scatter;
mod site_order;
mod verify;
mod writer;

pub use self::axes::Axes;
#[doc(hidden)]
pub use self::axes::NamedAxes;
pub use self::checksum::Checksum;
pub use self::error::FileError;
#[doc(hidden)]
pub use self::error::path_text;
pub use self::format::Format;
#[doc(hidden)]
pub use self::gauge::check_colours;
pub use self::options::ReadOptions;
pub use self::reader::Reader;
#[doc(hidden)]
pub use self::verify::doubt_of_group;
pub use self::writer::{Writer, write_ildg, write_nersc, write_npy};
