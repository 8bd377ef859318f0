//! The `latsum` command. Its GPU is the emulator, so it behaves alike on every machine.

#![cfg(all(feature = "cli", target_os = "linux"))]

#[path = "../emulator/mod.rs"]
mod emulator;
mod measure;
mod sum;
#[path = "../files/writers.rs"]
mod writers;

use std::process::Command;

use serde_json::Value;

fn latsum(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_latsum"));
    command.args(arguments).env("LD_LIBRARY_PATH", &*emulator::FOLDER).env("LATSUM_CACHE_DIR", "");
    command
}

#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn parsed(command: &mut Command) -> Value {
    serde_json::from_str(&output(command)).unwrap()
}

#[track_caller]
fn assert_fails(command: &mut Command, cause: &str) {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(matches!(output.status.code(), Some(1 | 2)) && output.stdout.is_empty(), "{output:?}");
    assert!(message.contains(cause), "{message}");
}
