//! Compiled kernels on disk. A missing, damaged or unwritable cache only costs time.
//!
//! A file is named for the hash of its compiler and source. It holds a hash of that name and the
//! machine code, then the machine code: the driver may crash on a damaged one.

use std::path::PathBuf;
use std::{env, fs};

use sha2::{Digest, Sha256};

use crate::base::replacement::replace_file;

pub(super) struct Entry {
    folder: Option<PathBuf>,
    name: String,
}

impl Entry {
    pub(super) fn new(compiler: &str, source: &str) -> Self {
        let folder = match env::var_os("LATSUM_CACHE_DIR") {
            Some(folder) => (!folder.is_empty()).then(|| folder.into()),
            None => dirs::cache_dir().map(|cache| cache.join("latsum")),
        };
        let digits: String = hash(compiler, source.as_bytes()).map(|b| format!("{b:02x}")).concat();
        Self { folder, name: digits + ".kernel" }
    }

    pub(super) fn read(&self) -> Option<Vec<u8>> {
        let bytes = fs::read(self.folder.as_ref()?.join(&self.name)).ok()?;
        let (seal, binary) = bytes.split_first_chunk()?;
        (*seal == hash(&self.name, binary)).then(|| binary.to_vec())
    }

    /// The file appears whole or not at all, as other processes may be reading.
    pub(super) fn write(&self, binary: &[u8]) {
        let Some(folder) = &self.folder else { return };
        let (path, sealed) =
            (folder.join(&self.name), [&hash(&self.name, binary), binary].concat());
        _ = fs::create_dir_all(folder).and_then(|()| replace_file(&path, &sealed));
    }
}

fn hash(label: &str, content: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(label).chain_update([0]).chain_update(content).finalize().into()
}
