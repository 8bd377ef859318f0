//! The `latsum` command. Its GPU is the emulator, so it behaves alike on every machine.

#![cfg(target_os = "linux")]

mod chains;
mod convert;
mod diff;
#[path = "../emulator/mod.rs"]
mod emulator;
mod flow;
mod gpus;
mod measure;
mod sum;
#[path = "../files/writers.rs"]
#[expect(dead_code, reason = "only some formats are written here")]
mod writers;

use std::process::Command;

use serde_json::Value;

fn latsum(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_latsum"));
    command.args(arguments).env("LD_LIBRARY_PATH", &*emulator::FOLDER).env("LATSUM_CACHE_DIR", "");
    command.env_remove("LATSUM_NVRTC").env_remove("LATSUM_HIPRTC");
    command
}

/// The same command under a limit that `ulimit` sets, or after any other line of the shell.
fn after(line: &str, command: &Command) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{line}; exec \"$@\""), "sh"]);
    shell.arg(command.get_program()).args(command.get_args());
    shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.env_remove("LATSUM_NVRTC").current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
    shell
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

#[test]
#[cfg(not(feature = "mpi"))]
fn under_a_launcher_a_build_without_mpi_says_so() {
    for variable in ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"] {
        let cause = "started on 4 ranks, but latsum was built without MPI";
        assert_fails(latsum(&["sum"]).env(variable, "4"), cause);
        assert!(output(latsum(&["info"]).env(variable, "1")).contains("1 (built without MPI)"));
        assert!(
            output(latsum(&["-V"]).env(variable, "4").env("LATSUM_MPI", "off")).contains("latsum")
        );
    }
    for variable in ["PMIX_RANK", "PALS_RANKID"] {
        assert_fails(latsum(&["sum"]).env(variable, "1"), "started on 2 or more ranks, but latsum");
        assert!(output(latsum(&["-V"]).env(variable, "0")).contains("latsum"));
    }
    assert_fails(&mut latsum(&["sum", "--mpi", "1.1.1.2"]), "must multiply to 1");
}
