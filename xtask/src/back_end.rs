//! Turns on the Cargo feature that a device needs, by rebuilding and restarting xtask.

use std::{env, process::Command};

use anyhow::{Context, Result};
use phishcheck_encoder_burn::{
    Device, DeviceChoice, DeviceError, configure_gpu_runtime, open_device,
};

use crate::setup::workspace;

/// Opens the device. If its back end is not compiled in and cargo started this program, the process
/// is replaced by a build that has it.
pub fn open(choice: DeviceChoice) -> Result<Device> {
    configure_gpu_runtime();
    match (open_device(choice), env::var_os("CARGO")) {
        (Err(DeviceError::NotCompiled(_)), Some(cargo)) => {
            eprintln!("Starting xtask with {choice}, which takes a while to build the first time.");
            // Windows cannot overwrite the running executable, so each back end has its own directory.
            let executable = env::current_exe().context("cannot find the running executable")?;
            let target_directory = executable.with_file_name(choice.name());
            let mut command = Command::new(cargo);
            command
                .args(["run", "--quiet", "--release", "--package", "xtask", "--manifest-path"])
                .arg(workspace().join("Cargo.toml"))
                .arg("--target-dir")
                .arg(target_directory)
                .args(["--features", choice.name(), "--"])
                .args(env::args_os().skip(1));
            replace_process(command).context("cannot run cargo")
        }
        (opened, _) => Ok(opened?),
    }
}

/// Replaces this process, so that signals and the exit status are the new one's.
#[cfg(unix)]
fn replace_process(mut command: Command) -> std::io::Result<Device> {
    Err(std::os::unix::process::CommandExt::exec(&mut command))
}

#[cfg(not(unix))]
fn replace_process(mut command: Command) -> std::io::Result<Device> {
    // Ctrl-C reaches both processes, and this one must wait while the other saves.
    let status = crate::exit::pausable(|_| command.status())?;
    std::process::exit(status.code().unwrap_or(1))
}
