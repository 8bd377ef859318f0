//! A file that all ranks write together, and that takes its name only once it is whole.
//!
//! Rank 0 makes it, writes all but the sites, and renames it. Each rank writes its own sites.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;

use latsum_lattice::Real;

use super::checksum::{Digest, Rule};
use super::payload::{ByteOrder, Payload};
use super::site_order::Transfer;
use super::{FileError, path_text};
use crate::base::replacement::{self, NAME_BYTES, Replacement};
use crate::call::Stored;
use crate::error::{Error, Result};
use crate::field::{Lattice, RealOf};
use crate::ranks::Ranks;
use crate::work::Memory;

/// It is removed if it is dropped.
pub(super) struct Draft<'a> {
    ranks: &'a Ranks,
    path: &'a Path,
    handle: Handle,
    replaces: bool,
}

enum Handle {
    OfFirstRank(Replacement),
    OfOthers(File),
}

impl<'a> Draft<'a> {
    pub(super) fn new(
        path: &'a Path,
        header: &[u8],
        ranks: &'a Ranks,
        replaces: bool,
    ) -> Result<Self> {
        let (target, name) = (replacement::destination(path), &path_text(path));
        ranks.check_alike("the file that they write", target.file_name(), name)?;
        ranks.check_alike("the header that they write", header, name)?;
        let create = || match fs::metadata(&target) {
            Ok(old) if !old.is_file() => Err(FileError::NotAFile.at(path)),
            Ok(_) if !replaces => Err(FileError::Exists.at(path)),
            _ => Replacement::new(path).map_err(failure(path)),
        };
        let made = ranks.agree((ranks.rank() == 0).then(create).transpose())?;

        let name = made.as_ref().map_or(vec![0; NAME_BYTES], |made| made.name().into());
        let name = ranks.unite("draft", Ok(name))?;
        let shared = replacement::folder_of(&target).join(OsStr::from_bytes(&name));
        let handle = match made {
            Some(made) => Ok(Handle::OfFirstRank(made)),
            None => File::options().write(true).open(shared).map(Handle::OfOthers),
        };
        Ok(Self { ranks, path, handle: ranks.agree(handle.map_err(failure(path)))?, replaces })
    }

    fn file(&self) -> &File {
        match &self.handle {
            Handle::OfFirstRank(Replacement { file, .. }) | Handle::OfOthers(file) => file,
        }
    }

    pub(super) fn put(&self, position: usize, bytes: &[u8]) -> Result<()> {
        let bytes = if self.ranks.rank() == 0 { bytes } else { &[] };
        self.ranks
            .agree(self.file().write_all_at(bytes, position as u64).map_err(failure(self.path)))
    }

    /// Writes the sites with x running fastest, and gives their checksum.
    pub(super) fn put_field<L: Lattice>(
        &self,
        position: usize,
        field: &L,
        order: ByteOrder,
        rule: Option<Rule>,
    ) -> Result<[u32; 2]> {
        self.ranks.agree(field.layout().part().check_not_given("a file").map_err(Error::from))?;
        let copy =
            (!field.packing().placement.is_packed()).then(|| field.to_field()).transpose()?;
        let (backend, packing, memory) = copy.as_ref().map_or(field.parts(), Stored::parts);
        let bytes = packing.bytes::<RealOf<L>>();
        if bytes == 0 {
            return Ok([0; 2]);
        }
        let payload = Payload { start: position as u64, precision: RealOf::<L>::PRECISION, order };
        let (transfer, path) = (Transfer { file: self.file(), payload, packing, rule }, self.path);
        let written = backend.inspect(memory, 0..bytes, |packed| {
            backend.on_host(|| {
                transfer.write::<RealOf<L>>(bytemuck::cast_slice(packed)).map_err(failure(path))
            })
        });
        let own = self.ranks.agree(written.flatten())?;
        Ok(rule.map_or(Ok(Digest::default()), |rule| rule.merge_ranks(self.ranks, own))?.words)
    }

    pub(super) fn commit(self) -> Result<()> {
        let Self { ranks, path, .. } = self;
        ranks.agree(self.file().sync_all().map_err(failure(path)))?;
        let renamed = match self.handle {
            Handle::OfFirstRank(replacement) => replacement.commit(self.replaces),
            Handle::OfOthers(_) => Ok(()),
        };
        ranks.agree(renamed.map_err(failure(path)))
    }
}

fn failure(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| match error.kind() {
        io::ErrorKind::AlreadyExists => FileError::Exists.at(path),
        _ => FileError::Io(error).at(path),
    }
}
