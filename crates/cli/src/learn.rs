//! `phishcheck learn` and `phishcheck forget`.

use std::{io::Write, path::PathBuf};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use phishcheck::{Change, Error, Label, Mail, Profile, RawMessage, Record};

use crate::{detector_args::DetectorArgs, input::InputArgs, output::Output, status::ExitStatus};

const LEARN_EXAMPLES: &str = "\
Examples:
  phishcheck learn legitimate newsletter.eml --profile acme    Stop flagging this and its like
  phishcheck learn unwanted Junk/ --profile acme               A directory of phishing and spam
  phishcheck scan new.eml --profile acme                       Use the corrections
  phishcheck forget newsletter.eml --profile acme              Undo one";

/// The arguments of `learn`.
#[derive(clap::Args)]
#[command(after_help = LEARN_EXAMPLES, mut_arg("profile", |profile| profile.required(true)))]
pub struct LearnArgs {
    /// What the messages are; "unwanted" is phishing or spam, unknown which
    #[arg(ignore_case = true, value_parser = build_label_parser())]
    label: Label,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    detector: DetectorArgs,
}

/// The arguments of `forget`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  phishcheck forget newsletter.eml --profile acme")]
pub struct ForgetArgs {
    #[command(flatten)]
    input: InputArgs,
    /// The profile that learned them
    #[arg(long, value_name = "DIR")]
    profile: PathBuf,
}

fn build_label_parser() -> impl TypedValueParser<Value = Label> {
    PossibleValuesParser::new(Label::ALL.map(Label::name)).try_map(|name| name.parse::<Label>())
}

/// Adds the messages to the profile.
pub fn run_learn(LearnArgs { label, input, detector }: LearnArgs) -> Result<ExitStatus> {
    let detector = detector.build_writable_detector()?;
    let (changes, mut output) =
        apply_to_messages(&input, |messages| detector.learn(label, messages))?;
    let [added, relabelled, unchanged] =
        count_changes(&changes, [Change::Added, Change::Relabelled, Change::Unchanged]);
    writeln!(
        output.buffer(),
        "Learned as {label}: {added} new, {relabelled} relabelled, {unchanged} already known."
    )?;
    output.finish()
}

/// Removes the messages from the profile.
pub fn run_forget(ForgetArgs { input, profile }: ForgetArgs) -> Result<ExitStatus> {
    let profile = Profile::open(profile)?;
    let (changes, mut output) = apply_to_messages(&input, |messages| profile.forget(messages))?;
    let [removed, unknown] = count_changes(&changes, [Change::Removed, Change::Unchanged]);
    writeln!(output.buffer(), "Forgot {removed}; {unknown} not in the profile.")?;
    output.finish()
}

/// Passes the messages that parse to `change`, and reports those that fail or have no words.
fn apply_to_messages(
    input: &InputArgs,
    change: impl FnOnce(&mut dyn Iterator<Item = Mail>) -> Result<Vec<Change>, Error>,
) -> Result<(Vec<Change>, Output<'static>)> {
    let (mut locations, mut failures) = (Vec::new(), Vec::new());
    let mut messages =
        input.read_messages().filter_map(|RawMessage { source, index, bytes, .. }| {
            let mail = bytes.and_then(|bytes| Mail::parse(&bytes)).map_err(Error::from);
            let record = Record::new(source, index, mail);
            match record.failure() {
                Some(failure) => failures.push(failure),
                None => locations.push(record.location()),
            }
            record.outcome.ok()
        });
    let changes = change(&mut messages)?;
    let wordless = locations.iter().zip(&changes).filter(|(_, change)| **change == Change::NoWords);
    failures
        .extend(wordless.map(|(location, _)| format!("{location} has no words to identify it")));
    let mut output = Output::to_stdout();
    failures.iter().try_for_each(|failure| output.report_failure(failure))?;
    Ok((changes, output))
}

fn count_changes<const N: usize>(changes: &[Change], kinds: [Change; N]) -> [usize; N] {
    kinds.map(|kind| changes.iter().filter(|&&change| change == kind).count())
}
