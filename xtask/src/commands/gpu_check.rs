//! `gpu-check`: compares a GPU with the CPU, and times it.

use anyhow::{Result, ensure};
use phishcheck_benches::{GpuCheck, LARGE};
use phishcheck_encoder_burn::{DeviceChoice, EncoderConfig};

use crate::back_end;

#[derive(clap::Args)]
pub struct Arguments {
    /// cuda or wgpu
    #[arg(long, default_value = "cuda")]
    device: DeviceChoice,
    /// What to time: LAYERS,WIDTH,HEADS,FFN,VOCABULARY
    #[arg(long, default_value = LARGE)]
    shape: EncoderConfig,
    /// Windows in a step, rounded up to a multiple of the micro-batch
    #[arg(long, value_name = "N", default_value_t = 256)]
    batch: usize,
    /// Windows in a forward pass
    #[arg(long, value_name = "N", default_value_t = 24)]
    micro_batch: usize,
    /// The time budget of each measurement
    #[arg(long, default_value_t = 5.0)]
    seconds: f64,
}

pub fn run(Arguments { device, shape, batch, micro_batch, seconds }: Arguments) -> Result<()> {
    let check = GpuCheck { device, shape, batch, micro_batch, seconds };
    let report = check.run(&back_end::open(device)?, |line| eprintln!("{line}"))?;
    println!("{}", serde_json::to_string_pretty(&report)?);
    ensure!(report.agrees(), "the {device} device does not agree with the CPU");
    Ok(())
}
