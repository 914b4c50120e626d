//! `ci`: the project's own checks.

use std::process::Command;

use anyhow::{Context, Result};

use crate::{exit::Reported, setup::workspace};

pub fn run() -> Result<()> {
    let script = workspace().join(".ci/run");
    let status = (Command::new("bash").arg(&script).current_dir(workspace()).status())
        .with_context(|| format!("cannot run {} with bash", script.display()))?;
    Ok(Reported::unless_success(status)?)
}
