//! Whether all ranks have opened the same file. Each reads only its own box of it, so parts of
//! different files would make a field that nobody has.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use super::contents::Contents;
use super::payload::PIECE_BYTES;
use super::{FileError, path_text};
use crate::base::with_default_float_mode;
use crate::error::Result;
use crate::ranks::Ranks;

/// How many short pieces are compared of files that seem to be one.
const SAMPLES: u64 = 16;
const SAMPLE_BYTES: u64 = 256;

/// Names do not count: a file may be linked, or copied to each node's own disk.
pub(super) fn check_same(
    ranks: &Ranks,
    (path, file): (&Path, &File),
    contents: &Contents,
    verifies: bool,
) -> Result<()> {
    if ranks.size() == 1 {
        return Ok(());
    }
    let (name, header) = (&path_text(path), with_default_float_mode(|| format!("{contents:?}")));
    ranks.check_alike("the header of a file, or how it is read", (header, verifies), name)?;
    // The boxes will be held against the checksum that all ranks have found.
    if verifies && contents.checksum.is_some() {
        return Ok(());
    }
    let agreed = |outcome: io::Result<u32>| {
        ranks.agree(outcome.map_err(|error| FileError::Io(error).at(path)))
    };
    let metadata = ranks.agree(file.metadata().map_err(|error| FileError::Io(error).at(path)))?;
    let len = metadata.len();
    let samples = agreed(hash(file, len, SAMPLE_BYTES, (len / SAMPLES).max(SAMPLE_BYTES)))?;
    if ranks.are_alike("one file", (inode(&metadata), samples))? {
        return Ok(());
    }
    let all = agreed(hash(file, len, PIECE_BYTES as u64, PIECE_BYTES as u64))?;
    ranks.check_alike("the contents of a file", (len, all), name)
}

/// The device is left out, as each node numbers a shared file system in its own way.
fn inode(file: &Metadata) -> impl std::hash::Hash {
    (file.ino(), file.len(), file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec())
}

/// Takes `piece` bytes from every multiple of `step` on.
fn hash(file: &File, len: u64, piece: u64, step: u64) -> io::Result<u32> {
    let (mut hasher, mut buffer) = (crc32fast::Hasher::new(), vec![0; piece as usize]);
    for start in (0..len).step_by(step as usize) {
        let bytes = &mut buffer[..piece.min(len - start) as usize];
        file.read_exact_at(bytes, start)?;
        hasher.update(bytes);
    }
    Ok(hasher.finalize())
}
