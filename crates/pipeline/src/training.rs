//! Starts, resumes or replaces a pretraining or fine-tuning run.

use std::{fs, path::Path, time::Duration};

use phishcheck_store::{self as store, StoreError};
use phishcheck_trainer::{Inputs, Outcome, Session, Status, TrainError};

use crate::{
    Pipeline, PipelineError, RunPolicy,
    error::Result,
    run_metadata::{CORPUS_FILE, RunMetadata},
};

/// How long one invocation trains. None of it changes the weights that a run ends on.
#[derive(Clone, Copy, Debug, Default)]
pub struct RunLimits {
    /// Saves and stops after this many more steps of one run.
    pub max_steps: Option<u64>,
    /// Saves and stops after this much more time in one run.
    pub max_duration: Option<Duration>,
    /// Starts again, after moving the existing run to `superseded/`.
    pub replace: bool,
}

/// A training run, ready to start or resume.
pub(crate) struct Training<'a> {
    pub pipeline: &'a Pipeline,
    /// Its directory, relative to the output directory.
    pub name: &'a str,
    pub inputs: Inputs<'a>,
    pub metadata: RunMetadata,
}

impl Training<'_> {
    /// Returns `Ok` only once the run is complete; a pause is [`PipelineError::Stopped`].
    pub fn run(
        &self,
        policy: RunPolicy,
        limits: RunLimits,
        train: impl Fn(&Session) -> Result<Outcome, TrainError>,
    ) -> Result<()> {
        let Self { pipeline, name, .. } = *self;
        let (directory, options) = (pipeline.output_path(name), &pipeline.options);
        // Not the run's own lock, which moves with its directory.
        let _lock = pipeline.lock_stage(name)?;
        if limits.replace && policy == RunPolicy::Always && directory.exists() {
            self.archive_run(&directory)?;
        }
        store::remove_partial_files(&directory)?;
        let device = phishcheck_encoder_burn::open_device(options.device)?;
        let run_session = |is_new: bool| -> Result<Outcome> {
            if is_new {
                self.metadata.write(self.inputs.tokenizer.tokenizer(), &directory)?;
                store::write_json(&directory.join(CORPUS_FILE), self.inputs.corpus.manifest())?;
            }
            Ok(options.interrupt.defer(|stop| {
                train(&Session {
                    step_budget: limits.max_steps,
                    time_budget: limits.max_duration,
                    progress: options.show_progress,
                    ..Session::new(&directory, &device, stop)
                })
            })?)
        };

        let saved = Outcome::read(&directory)?.map(|run| run.summary).filter(|run| run.step > 0);
        let mut was_complete = saved.as_ref().is_some_and(|run| run.status.is_complete());
        match &saved {
            None if policy == RunPolicy::IfStale => {
                pipeline.log(format!("{name}: running, because it has not run here"));
            }
            Some(run) if !was_complete => {
                pipeline.log(format!("{name}: resuming from step {}", run.step));
            }
            _ => {}
        }
        let summary = match run_session(saved.is_none()) {
            Err(PipelineError::Train(TrainError::OtherSettings { differences, .. }))
                if policy == RunPolicy::IfStale && (was_complete || limits.replace) =>
            {
                pipeline.log(format!("{name}: running, because {}", differences.join("; ")));
                self.archive_run(&directory)?;
                was_complete = false;
                run_session(true)?.summary
            }
            outcome => outcome?.summary,
        };

        if was_complete {
            pipeline.log(format!("{name}: skipped, it is complete and its inputs are unchanged"));
        } else {
            // The learning rate may have been changed for this invocation.
            self.metadata.write(self.inputs.tokenizer.tokenizer(), &directory)?;
            pipeline.log(format!("{name}: {summary}"));
        }
        if !summary.status.is_complete() {
            let advice = match summary.status {
                Status::OutOfMemory => "lower micro_batch or raise memory_cap_gib, and run again",
                Status::Diverged => "start again with a lower rate and --replace",
                _ => "run the command again to resume",
            };
            pipeline.log(format!("{name}: saved in {}; {advice}", directory.display()));
        } else if !options.interrupt.is_requested() {
            return Ok(());
        }
        Err(PipelineError::Stopped { run: name.to_owned(), status: summary.status })
    }

    fn archive_run(&self, directory: &Path) -> Result<()> {
        let (archive, stem) =
            (self.pipeline.output_path("superseded"), self.name.replace('/', "-"));
        let mut paths = (1..).map(|number| archive.join(format!("{stem}-{number}")));
        let path = paths.find(|path| !path.exists()).expect("the range is unbounded");
        (fs::create_dir_all(&archive).and_then(|()| fs::rename(directory, &path)))
            .map_err(StoreError::writing(&path))?;
        self.pipeline.log(format!("{}: the earlier run is kept in {}", self.name, path.display()));
        Ok(())
    }
}
