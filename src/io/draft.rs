//! A file that takes its name only once it is whole.
//!
//! Rank 0 makes it, writes all but the sites, and renames it. Each rank writes its own sites.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::FileError;
use super::checksum::{Digest, Rule};
use super::payload::{ByteOrder, Payload};
use super::site_order::Transfer;
use crate::backend::Engine;
use crate::lattice::{RealOf, Stored};
use crate::{Error, Lattice, Ranks, Real, Result};

const PREFIX: &str = ".latsum";
const RANDOM_LETTERS: usize = 6;

/// It is removed if it is dropped.
pub(super) struct Draft<'a> {
    ranks: &'a Ranks,
    path: &'a Path,
    /// Where `path` leads, if it is a link.
    target: PathBuf,
    file: File,
    /// Only rank 0 has it.
    name: Option<TempPath>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(path: &'a Path, ranks: &'a Ranks) -> Result<Self> {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let folder = target.parent().unwrap_or(&target);
        let made =
            ranks.agree((ranks.rank() == 0).then(|| create(path, &target, folder)).transpose())?;

        let own = made.as_ref().and_then(|(_, name)| name.file_name());
        let letters =
            own.map_or(vec![0; PREFIX.len() + RANDOM_LETTERS], |own| own.as_bytes().into());
        let shared =
            folder.join(OsStr::from_bytes(&ranks.unite(("draft", path.file_name()), Ok(letters))?));
        let (file, name) = match made {
            Some((file, name)) => (Ok(file), Some(name)),
            None => (File::options().write(true).open(shared).map_err(failure(path)), None),
        };
        Ok(Self { ranks, path, file: ranks.agree(file)?, target, name })
    }

    pub(super) fn put(&self, position: usize, bytes: &[u8]) -> Result<()> {
        let bytes = if self.name.is_some() { bytes } else { &[] };
        self.ranks.agree(self.file.write_all_at(bytes, position as u64).map_err(failure(self.path)))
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
        let transfer = Transfer { file: &self.file, payload, packing, rule };
        let written = backend.inspect(memory, 0..bytes, |packed| {
            backend.on_host(|| transfer.write::<RealOf<L>>(bytemuck::cast_slice(packed)))
        });
        let own =
            self.ranks.agree(written.and_then(|digest| digest.map_err(failure(self.path))))?;
        Ok(rule.map_or(Ok(Digest::default()), |rule| rule.merge_ranks(self.ranks, own))?.words)
    }

    pub(super) fn commit(self) -> Result<()> {
        let Self { ranks, path, target, file, name } = self;
        let old = fs::metadata(&target).ok().filter(|_| name.is_some());
        // Not sooner, as the other ranks could not have opened a read-only file.
        let kept = old.map_or(Ok(()), |old| file.set_permissions(old.permissions()));
        ranks.agree(kept.and_then(|()| file.sync_all()).map_err(failure(path)))?;
        let renamed = name.map_or(Ok(()), |name| name.persist(&target));
        ranks.agree(renamed.map_err(|error| failure(path)(error.error)))
    }
}

fn create(path: &Path, target: &Path, folder: &Path) -> Result<(File, TempPath)> {
    let old = fs::metadata(target).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(FileError::NotAFile.at(path));
    }
    // The umask applies to a new file. One that replaces another is private until it is whole.
    let mode = if old.is_some() { 0o600 } else { 0o666 };
    // A rename is atomic only within a file system.
    let file = (tempfile::Builder::new().prefix(PREFIX).rand_bytes(RANDOM_LETTERS))
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(folder);
    Ok(file.map_err(failure(path))?.into_parts())
}

fn failure(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| FileError::Io(error).at(path)
}
