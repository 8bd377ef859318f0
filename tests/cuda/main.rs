//! The GPU back end: under emulation, and with `-- --ignored` on a real GPU. A process has only one
//! driver, so the two cannot run together.

#![cfg(target_os = "linux")]

mod emulated;
#[path = "../emulator/mod.rs"]
mod emulator;
mod hosts;
#[path = "../emulator/in_process.rs"]
mod in_process;
mod real;
#[path = "../suite/mod.rs"]
mod suite;
#[path = "../support/mod.rs"]
mod support;
