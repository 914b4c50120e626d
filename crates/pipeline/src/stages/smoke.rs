//! Tries the configuration on a device before a long run.

use crate::{Pipeline, error::Result};

impl Pipeline {
    /// Finds the largest micro-batch, measures speed and convergence, and writes `smoke.json`.
    ///
    /// # Errors
    /// If the device is unavailable, nothing fits in its memory, or the loss does not fall.
    pub fn run_smoke_test(&self) -> Result<()> {
        let (config, device) =
            (&self.config, phishcheck_encoder_burn::open_device(self.options.device)?);
        let report =
            phishcheck_trainer::smoke(&config.shape(), &config.pretrain, &config.smoke, &device)?;
        self.log(&report);
        phishcheck_store::write_json(&self.output_path("smoke.json"), &report)?;
        ensure!(report.converged, "the loss did not fall: check the rate in [pretrain]");
        Ok(())
    }
}
