//! Replaces a file whole or not at all, by a hidden draft in the same folder that is then renamed.
//!
//! A process that is killed leaves its draft behind, so each save first sweeps the folder. A live
//! draft is locked. But some file systems keep locks within a node, so a draft from another host is
//! taken for dead only once it is old.

use std::fs::{self, File, Metadata, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sysinfo::System;
use tempfile::TempPath;
use xattr::FileExt;

const PREFIX: &str = ".latsum-draft-";
const RANDOM_LETTERS: usize = 8;

/// The prefix, eight digits for the host, and the random letters.
pub(crate) const NAME_BYTES: usize = PREFIX.len() + 8 + RANDOM_LETTERS;

/// A draft that nobody has written to for this long is dead.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// Linux's own limit on a chain of symbolic links.
const MOST_LINKS: usize = 40;

/// Where Linux keeps a file's access control list.
const ACCESS_LIST: &str = "system.posix_acl_access";

/// Makes `path` hold either what it did or all of `bytes`.
pub fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = Replacement::new(path)?;
    (&draft.file).write_all(bytes)?;
    draft.commit(true)
}

/// The draft is removed if this is dropped.
pub(crate) struct Replacement {
    /// It is dropped before the file, whose lock protects it.
    name: TempPath,
    pub(crate) file: File,
    target: PathBuf,
}

impl Replacement {
    pub(crate) fn new(path: &Path) -> io::Result<Self> {
        let target = destination(path);
        let mode = match fs::metadata(&target) {
            // One that replaces another is private until it is whole.
            Ok(old) if old.is_file() => 0o600,
            Ok(_) => return Err(io::Error::other("not a regular file")),
            // The umask applies to a new file.
            Err(error) if error.kind() == io::ErrorKind::NotFound => 0o666,
            Err(error) => return Err(error),
        };
        let host = crc32fast::hash(System::host_name().unwrap_or_default().as_bytes());
        let (folder, own_prefix) = (folder_of(&target), format!("{PREFIX}{host:08x}"));
        sweep(folder, &own_prefix);
        loop {
            let (file, name) = (tempfile::Builder::new().prefix(&own_prefix))
                .rand_bytes(RANDOM_LETTERS)
                .permissions(Permissions::from_mode(mode))
                .tempfile_in(folder)?
                .into_parts();
            // Some file systems have no locks. Another save may have swept it before this one held.
            _ = file.lock();
            if name.try_exists()? {
                return Ok(Self { name, file, target });
            }
        }
    }

    /// [`NAME_BYTES`] of them.
    pub(crate) fn name(&self) -> &[u8] {
        self.name.file_name().unwrap_or_default().as_bytes()
    }

    /// Unless it `replaces`, it is an error if the file exists.
    pub(crate) fn commit(self, replaces: bool) -> io::Result<()> {
        if let Ok(old) = fs::metadata(&self.target) {
            self.take_access_of(&old)?;
        }
        self.file.sync_all()?;
        let persist = if replaces { TempPath::persist } else { TempPath::persist_noclobber };
        persist(self.name, &self.target)?;
        // This makes the new name last. Not every system can do it, and the file is in place anyway.
        _ = File::open(folder_of(&self.target)).and_then(|folder| folder.sync_all());
        Ok(())
    }

    /// Only root can give a file away, and only a member of a group can give it to that group.
    fn take_access_of(&self, old: &Metadata) -> io::Result<()> {
        let (file, group) = (&self.file, Some(old.gid()));
        _ = fchown(file, Some(old.uid()), group).or_else(|_| fchown(file, None, group));
        let has_list = match xattr::get(&self.target, ACCESS_LIST).ok().flatten() {
            Some(list) => file.set_xattr(ACCESS_LIST, &list).is_ok(),
            None => {
                // The folder may have passed on one of its own.
                _ = file.remove_xattr(ACCESS_LIST);
                true
            }
        };
        let mut mode = old.mode() & 0o7777;
        if !has_list || file.metadata()?.gid() != old.gid() {
            // These bits were meant for other people, so the new group gets no more than anyone.
            mode &= !0o2070 | (mode & 0o7) << 3;
        }
        file.set_permissions(Permissions::from_mode(mode))
    }
}

/// Where `path` leads, even if it is a link to a file that is not there yet.
pub(crate) fn destination(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), follow);
    chain.take(MOST_LINKS + 1).last().unwrap_or_default()
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Removes the drafts of processes that were killed.
fn sweep(folder: &Path, own_prefix: &str) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let is_draft = name.len() == NAME_BYTES
            && name.as_bytes().starts_with(PREFIX.as_bytes())
            && entry.file_type().is_ok_and(|kind| kind.is_file());
        let Some(Ok(draft)) = is_draft.then(|| File::open(entry.path())) else { continue };
        let changed = draft.metadata().and_then(|metadata| metadata.modified());
        let is_old = changed.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LONGEST_PAUSE));
        let is_dead = match draft.try_lock_shared() {
            Ok(()) => is_old || name.as_bytes().starts_with(own_prefix.as_bytes()),
            Err(TryLockError::WouldBlock) => false,
            Err(TryLockError::Error(_)) => is_old,
        };
        if is_dead {
            _ = fs::remove_file(entry.path());
        }
    }
}
