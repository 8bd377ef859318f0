//! What a save does to its path and its folder.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};
use std::{env, thread};

use latsum::io::write_npy;
use latsum::{Cpu, Field, Geometry};

use crate::writers::save;

fn write(path: &Path) {
    write_npy(path, &Field::<f64, _>::zeros(&Cpu::new(), Geometry::new([1000]).unwrap()).unwrap())
        .unwrap();
}

fn hidden_files(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(Result::unwrap);
    entries
        .filter(|entry| entry.file_name().as_encoded_bytes()[0] == b'.')
        .map(|entry| entry.path())
        .collect()
}

#[test]
fn a_save_keeps_the_owner_the_group_and_the_mode() {
    let file = save(b"old");
    // Only root can give it away. Anyone else checks the mode alone.
    _ = chown(&file.path, Some(4321), Some(8765));
    fs::set_permissions(&file.path, Permissions::from_mode(0o640)).unwrap();
    let access =
        || fs::metadata(&file.path).map(|file| (file.uid(), file.gid(), file.mode())).unwrap();
    let before = access();
    write(&file.path);
    assert_eq!((access(), fs::metadata(&file.path).unwrap().len()), (before, 8128));
}

#[test]
fn a_save_follows_a_link_to_a_file_that_is_not_there_yet() {
    let file = save(b"");
    let [link, loop_] = ["link", "loop"].map(|name| file.path.with_file_name(name));
    symlink("later", &link).unwrap();
    write(&link);
    assert!(link.is_symlink() && file.path.with_file_name("later").is_file());

    symlink("loop", &loop_).unwrap();
    let empty = Field::<f64, _>::zeros(&Cpu::new(), Geometry::new([1]).unwrap()).unwrap();
    crate::assert_refused(write_npy(&loop_, &empty), "symbolic links");
}

#[test]
fn the_next_save_removes_the_drafts_of_those_that_were_killed() {
    const VICTIM: &str = "LATSUM_TEST_KILLED_WHILE_SAVING";
    if let Some(path) = env::var_os(VICTIM) {
        return write(path.as_ref());
    }
    let file = save(b"old");
    let folder = file.path.parent().unwrap();
    // A signal ends this test's twin as soon as it has written one block.
    let status = (Command::new("sh").args(["-c", "ulimit -f 1; ulimit -c 0; exec \"$@\"", "sh"]))
        .arg(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .env(VICTIM, &file.path)
        .output()
        .unwrap()
        .status;
    let [draft] = &hidden_files(folder)[..] else { panic!("the twin has left no draft") };
    assert_eq!(
        (status.signal(), fs::read(&file.path).unwrap()),
        (Some(libc::SIGXFSZ), b"old".into())
    );

    let still_writing = File::open(draft).unwrap();
    still_writing.lock().unwrap();
    write(&folder.join("next"));
    assert!(draft.exists());
    still_writing.unlock().unwrap();

    // Another host's lock may not be seen from here.
    let [recent, old] =
        ["recent00", "old00000"].map(|end| folder.join(format!(".latsum-draft-00000000{end}")));
    fs::write(&recent, b"").unwrap();
    File::create(old).unwrap().set_modified(SystemTime::now() - Duration::from_secs(4000)).unwrap();
    write(&folder.join("next"));
    assert_eq!(hidden_files(folder), [recent]);
}
