//! `phishcheck scan`.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use phishcheck::{Advice, Assessment, Detector, Mail, RawMessage, Record};

use crate::{
    detector_args::DetectorArgs,
    input::InputArgs,
    output::{Output, csv::CsvWriter, detail, json, table::Table},
    status::ExitStatus,
};

const EXAMPLES: &str = "\
Examples:
  phishcheck scan suspicious.eml --explain       One message, with the words that weighed most
  phishcheck scan Reported/ --profile acme       A directory, with a client's corrections
  phishcheck scan inbox.mbox --output out.csv    A mailbox, for a spreadsheet
  phishcheck scan new.eml --fail-on dangerous    In a script

Exit status:
  0  every message was read, whatever the verdicts
  1  a message, the model, the profile or the output file could not be used
  2  invalid arguments
  3  every message was read, and one met --fail-on";

/// `--output *.eml` expands to an output file and inputs, so these extensions are rejected.
const MAIL_EXTENSIONS: [&str; 4] = ["eml", "emlx", "msg", "mbox"];

/// The arguments of `scan`.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ScanArgs {
    #[command(flatten)]
    input: InputArgs,
    /// The output format [default: csv or jsonl if --output has that extension, else text]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write the results to this file, atomically. CSV is written in the form that Excel expects
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Add the words that weighed most
    #[arg(long)]
    explain: bool,
    /// Exit with status 3 if any message reaches this level
    #[arg(long, value_enum, ignore_case = true, value_name = "LEVEL")]
    fail_on: Option<FailLevel>,
    #[command(flatten)]
    detector: DetectorArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// For people: a full result for one message, a table for many
    Text,
    /// One JSON record for each message
    Jsonl,
    /// One row for each message
    Csv,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailLevel {
    /// The advice is dangerous
    Dangerous,
    /// The advice is junk or dangerous
    Junk,
    /// The advice is anything but looks_safe
    Unsure,
    /// The verdict is phishing or spam
    Unwanted,
}

impl FailLevel {
    fn is_reached_by(self, assessment: &Assessment) -> bool {
        match self {
            Self::Dangerous => assessment.advice() >= Advice::Dangerous,
            Self::Junk => assessment.advice() >= Advice::Junk,
            Self::Unsure => assessment.advice() >= Advice::Unsure,
            Self::Unwanted => assessment.verdict().is_unwanted(),
        }
    }
}

/// Writes a result for each message.
pub fn run(args: ScanArgs) -> Result<ExitStatus> {
    let ScanArgs { input, format, output, explain, fail_on, detector } = args;
    let infer_format = || Format::from_str(&get_extension(output.as_ref()?), true).ok();
    let format = format.or_else(infer_format).unwrap_or(Format::Text);
    let output_path = output.map(|path| resolve_output_path(path, &input)).transpose()?;
    let scan = Scan { detector: detector.build_detector()?, input, format, explain, fail_on };
    let Some(output_path) = output_path else {
        return scan.write_results(scan.input.read_messages(), Output::to_stdout());
    };
    // The output of an earlier run may be in a scanned directory.
    let messages = scan.input.read_messages().filter(|message| {
        let source = Path::new(&message.source);
        source.file_name() != output_path.file_name() || !is_same_file(source, &output_path)
    });
    let mut status = ExitStatus::Failure;
    phishcheck_store::write_with(&output_path, |file| {
        status = scan.write_results(messages, Output::to_file(file)).map_err(io::Error::other)?;
        Ok(())
    })?;
    Ok(status)
}

fn get_extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Whether `path` resolves to `canonical_path`.
fn is_same_file(path: &Path, canonical_path: &Path) -> bool {
    fs::canonicalize(path).is_ok_and(|path| path == canonical_path)
}

/// Resolves symbolic links in `path`, and rejects a path whose replacement would destroy mail, a
/// directory or a device.
fn resolve_output_path(path: PathBuf, input: &InputArgs) -> Result<PathBuf> {
    let name = path.display();
    ensure!(path != Path::new("-"), "invalid --output -: omit the option for standard output");
    ensure!(
        !MAIL_EXTENSIONS.contains(&&*get_extension(&path)),
        "--output {name} names a mail file: expected a name such as results.csv"
    );
    ensure!(path.is_file() || !path.exists(), "--output {name} is not a regular file");
    let Ok(canonical_path) = fs::canonicalize(&path) else { return Ok(path) };
    let is_input = input.expand_paths().any(|path| is_same_file(&path, &canonical_path));
    ensure!(!is_input, "--output {name} is also an input, and would be overwritten");
    Ok(canonical_path)
}

struct Scan {
    detector: Detector,
    input: InputArgs,
    format: Format,
    explain: bool,
    fail_on: Option<FailLevel>,
}

impl Scan {
    fn write_results(
        &self,
        messages: impl Iterator<Item = RawMessage>,
        mut output: Output,
    ) -> Result<ExitStatus> {
        if self.fail_on.is_some() {
            output.fail_on_broken_pipe();
        }
        let mut messages = messages.peekable();
        let first = messages.next();
        let has_several = messages.peek().is_some();
        if has_several {
            self.input.spawn_message_counter(output.show_progress());
        }
        let messages = first.into_iter().chain(messages);
        match self.format {
            Format::Text if !has_several => self.write_details(messages, &mut output)?,
            _ => self.write_rows(messages, &mut output)?,
        }
        output.finish()
    }

    fn write_details(
        &self,
        messages: impl Iterator<Item = RawMessage>,
        output: &mut Output,
    ) -> Result<()> {
        for record in self.detector.scan_with(messages, |mail| Ok((self.assess(&mail)?, mail))) {
            if let Ok((assessment, mail)) = &record.outcome {
                self.apply_fail_level(assessment, output);
                detail::write_detail(output.buffer(), assessment, mail)?;
            }
            self.report_failure(&record, output)?;
        }
        Ok(())
    }

    fn write_rows(
        &self,
        messages: impl Iterator<Item = RawMessage>,
        output: &mut Output,
    ) -> Result<()> {
        let mut table = Table::default();
        let csv = CsvWriter { has_highlights: self.explain, is_for_excel: output.is_file() };
        if let Format::Csv = self.format {
            csv.write_header(output.buffer())?;
        }
        for record in self.detector.scan_with(messages, |mail| self.assess(&mail)) {
            match self.format {
                Format::Text => table.write_row(output.buffer(), &record)?,
                Format::Jsonl => json::write_line(output.buffer(), &record)?,
                Format::Csv => csv.write_row(output.buffer(), &record)?,
            }
            if let Ok(assessment) = &record.outcome {
                self.apply_fail_level(assessment, output);
            }
            self.report_failure(&record, output)?;
            output.advance_progress()?;
        }
        if let Format::Text = self.format {
            table.write_totals(output.buffer())?;
        }
        Ok(())
    }

    fn assess(&self, mail: &Mail) -> Result<Assessment, phishcheck::Error> {
        if self.explain { self.detector.explain(mail) } else { self.detector.assess(mail) }
    }

    fn apply_fail_level(&self, assessment: &Assessment, output: &mut Output) {
        if self.fail_on.is_some_and(|level| level.is_reached_by(assessment)) {
            output.raise_exit_status(ExitStatus::Flagged);
        }
    }

    fn report_failure<T>(&self, record: &Record<T>, output: &mut Output) -> Result<()> {
        match (record.failure(), self.format) {
            (None, _) => Ok(()),
            (Some(failure), Format::Text) => output.report_failure(&failure),
            (Some(failure), _) => output.report_recorded_failure(&failure),
        }
    }
}
