//! How much memory a run holds.

use burn::tensor::Device;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

pub(crate) const GIB: f64 = (1u64 << 30) as f64;

/// Reads an accelerator's memory pool, or else this process's resident memory.
pub(crate) struct Memory {
    /// Absent on a system that the library cannot read.
    system: Option<System>,
}

impl Memory {
    pub fn new() -> Self {
        Self { system: System::new().ok() }
    }

    /// The bytes in use now.
    pub fn read(&mut self, device: &Device) -> u64 {
        let pool = device.memory_pool_usage().map(|usage| usage.bytes_reserved);
        pool.or_else(|| self.resident()).unwrap_or(0)
    }

    fn resident(&mut self) -> Option<u64> {
        let (system, id) = (self.system.as_mut()?, sysinfo::get_current_pid().ok()?);
        let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, memory);
        Some(system.process(id)?.memory())
    }
}
