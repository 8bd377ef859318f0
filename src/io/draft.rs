//! A file that takes its name only once it is whole.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::FileError;
use super::checksum::Rule;
use super::payload::{ByteOrder, Payload};
use super::site_order::Transfer;
use crate::backend::Engine;
use crate::lattice::RealOf;
use crate::{Error, Lattice, Real, Result};

/// It is removed if it is dropped.
pub(super) struct Draft<'a> {
    path: &'a Path,
    /// Where `path` leads, if it is a link.
    target: PathBuf,
    file: NamedTempFile,
}

impl<'a> Draft<'a> {
    pub(super) fn new(path: &'a Path) -> Result<Self> {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let old = fs::metadata(&target).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Err(FileError::NotAFile.at(path));
        }
        // A rename is atomic only within a file system. The umask applies to a new file.
        let file = (tempfile::Builder::new().prefix(".latsum"))
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(target.parent().unwrap_or(&target))
            .map_err(failure(path))?;
        if let Some(old) = old {
            file.as_file().set_permissions(old.permissions()).map_err(failure(path))?;
        }
        Ok(Self { path, target, file })
    }

    pub(super) fn put(&self, position: usize, bytes: &[u8]) -> Result<()> {
        self.file.as_file().write_all_at(bytes, position as u64).map_err(failure(self.path))
    }

    /// Writes the sites with x running fastest, and gives their checksum.
    pub(super) fn put_field<L: Lattice>(
        &self,
        position: usize,
        field: &L,
        order: ByteOrder,
        rule: Option<Rule>,
    ) -> Result<[u32; 2]> {
        let (backend, packing, memory) = field.parts();
        let bytes = packing.bytes::<RealOf<L>>();
        if bytes == 0 {
            return Ok([0; 2]);
        }
        let payload = Payload { start: position as u64, precision: RealOf::<L>::PRECISION, order };
        let transfer = Transfer { file: self.file.as_file(), payload, packing, rule };
        let digest = backend.inspect(memory, 0..bytes, |packed| {
            backend.on_host(|| transfer.write::<RealOf<L>>(bytemuck::cast_slice(packed)))
        })?;
        Ok(digest.map_err(failure(self.path))?.words)
    }

    pub(super) fn commit(self) -> Result<()> {
        self.file.as_file().sync_all().map_err(failure(self.path))?;
        self.file.persist(&self.target).map(drop).map_err(|error| failure(self.path)(error.error))
    }
}

fn failure(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| FileError::Io(error).at(path)
}
