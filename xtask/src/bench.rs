//! `bench`: times inference and training on random weights.

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum, builder::RangedU64ValueParser};
use phishcheck_benches::{COMPACT, LARGE, MEDIUM, Workload, measure_median_seconds};
use phishcheck_encoder_burn::{ComputeDtype, DeviceChoice, EncoderConfig};
use serde_json::json;

use crate::back_end;

/// What to time. Without a job, a table of the usual workloads.
#[derive(Args, Clone)]
pub struct Arguments {
    job: Option<Job>,
    /// LAYERS,WIDTH,HEADS,FFN,VOCABULARY
    #[arg(long, default_value = LARGE)]
    shape: EncoderConfig,
    /// What `train` trains
    #[arg(long, default_value = "classify")]
    task: Task,
    /// Sequences a call
    #[arg(long, default_value_t = 1, value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    batch: usize,
    /// Tokens a sequence
    #[arg(long, default_value_t = 280)]
    tokens: usize,
    /// The dropout probability of `train`
    #[arg(long, default_value_t = 0.0)]
    dropout: f32,
    /// CPU threads
    #[arg(long, default_value_t = 2)]
    threads: usize,
    /// cpu, cuda or wgpu
    #[arg(long, default_value = "cpu")]
    pub device: DeviceChoice,
    /// The time spent on each measurement
    #[arg(long, default_value_t = 4.0)]
    seconds: f64,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Job {
    Infer,
    Train,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Task {
    Classify,
    Mlm,
}

const TABLE: [(Job, Task, &str, usize, usize); 7] = [
    (Job::Infer, Task::Classify, COMPACT, 1, 128),
    (Job::Infer, Task::Classify, COMPACT, 32, 128),
    (Job::Infer, Task::Classify, MEDIUM, 1, 280),
    (Job::Infer, Task::Classify, MEDIUM, 32, 280),
    (Job::Infer, Task::Classify, LARGE, 1, 280),
    (Job::Train, Task::Classify, MEDIUM, 16, 256),
    (Job::Train, Task::Mlm, MEDIUM, 16, 256),
];

pub fn run(arguments: Arguments) -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(arguments.threads).build()?;
    pool.install(|| match arguments.job {
        Some(job) => time_job(job, &arguments, |runtime, milliseconds, tokens_per_s| {
            let ms = (milliseconds * 100.0).round() / 100.0;
            println!("{}", json!({ "runtime": runtime, "ms": ms, "tokens_per_s": tokens_per_s }));
        }),
        None => print_table(&arguments),
    })
}

fn print_table(arguments: &Arguments) -> Result<()> {
    println!(
        "| Job | Task | Shape | Batch × tokens | Runtime | ms | Tokens/s |\n|---|---|---|---|---|--:|--:|"
    );
    for (job, task, shape, batch, tokens) in TABLE {
        let row = Arguments { task, shape: shape.parse()?, batch, tokens, ..arguments.clone() };
        time_job(job, &row, |runtime, milliseconds, rate| {
            println!(
                "| {job:?} | {task:?} | {shape} | {batch} × {tokens} | {runtime} | {milliseconds:.2} | {rate} |"
            );
        })?;
    }
    Ok(())
}

/// Calls `report(runtime, median milliseconds, tokens a second)` for each data type.
fn time_job(job: Job, arguments: &Arguments, report: impl Fn(&str, f64, u64)) -> Result<()> {
    let Arguments { shape, batch, tokens, dropout, .. } = *arguments;
    ensure!(
        (3..=shape.max_sequence_length).contains(&tokens),
        "--tokens must be from 3 to {}",
        shape.max_sequence_length
    );
    let (workload, device) = (Workload { shape, batch, tokens }, back_end::open(arguments.device)?);
    let measure = |name: &str, call: &mut dyn FnMut() -> Result<()>| -> Result<()> {
        let seconds = measure_median_seconds(arguments.seconds, call)?;
        let rate = ((batch * tokens) as f64 / seconds).round() as u64;
        report(&format!("phishcheck-{name}"), 1e3 * seconds, rate);
        Ok(())
    };
    let on_cpu = arguments.device == DeviceChoice::Cpu;
    // On a GPU, only bf16 is timed.
    let dtypes =
        &[("fp32", ComputeDtype::F32), ("bf16", ComputeDtype::Bf16)][usize::from(!on_cpu)..];
    match job {
        Job::Infer => {
            let runtimes: &[_] =
                if on_cpu { &[("fp32", false), ("int8", true)] } else { &[("bf16", true)] };
            runtimes.iter().try_for_each(|&(name, int8)| {
                let classifier = workload.load_classifier(&device, int8)?;
                let mut call = workload.inference(&*classifier);
                measure(name, &mut || {
                    call();
                    Ok(())
                })
            })
        }
        Job::Train => dtypes.iter().try_for_each(|&(name, compute_dtype)| {
            let mut run = match arguments.task {
                Task::Classify => workload.finetuning(compute_dtype, dropout, &device)?,
                Task::Mlm => workload.pretraining(compute_dtype, dropout, &device)?,
            };
            measure(name, &mut || Ok(run.step().map(drop)?))
        }),
    }
}
