//! A source's words and file names to labels.

use std::path::Path;

use phishcheck_labels::Label;

use super::table::is_same_word;
use crate::{CorpusError, Labelling, SourceConfig};

/// The label of every row in a file; `None` if they have none, or each its own.
pub(super) fn of_file(
    source: &SourceConfig,
    root: &Path,
    file: &Path,
) -> Result<Option<Label>, CorpusError> {
    Ok(match source.label {
        Labelling::Unlabelled | Labelling::ByColumn => None,
        Labelling::Legitimate => Some(Label::Legitimate),
        Labelling::Phishing => Some(Label::Phishing),
        Labelling::Spam => Some(Label::Spam),
        Labelling::Unwanted => Some(Label::Unwanted),
        Labelling::ByFile => {
            let inside = file.ancestors().take_while(|path| path.starts_with(root));
            let mut names = inside.filter_map(|path| path.file_name()?.to_str());
            // Maildir++ writes its Spam directory as `.Spam`.
            let label = names
                .find_map(|name| of_word(source, name.split('.').find(|part| !part.is_empty())?));
            Some(label.ok_or_else(|| {
                CorpusError::File {
                    path: file.to_owned(),
                    problem:
                        "neither it nor its directory is named after a label; give the source a \
                          `label`, or map the name under `labels`"
                            .into(),
                }
            })?)
        }
    })
}

pub(super) fn of_cell(source: &SourceConfig, cell: &str) -> Result<Label, String> {
    of_word(source, cell).ok_or_else(|| {
        let shown: String = cell.chars().take(40).collect();
        format!(
            "{shown:?} is not a label: use legitimate, ham, phishing, spam or unwanted, or map it \
             under `labels`"
        )
    })
}

/// Numbers have no meaning of their own: 1 is spam in one data set and phishing in the next.
fn of_word(source: &SourceConfig, word: &str) -> Option<Label> {
    let own = source.labels.iter().map(|(own, &label)| (own.as_str(), label));
    let usual =
        [("ham", Label::Legitimate), ("legit", Label::Legitimate), ("phish", Label::Phishing)];
    let known = own.chain(usual).find(|(known, _)| is_same_word(known, word));
    known.map(|(_, label)| label).or_else(|| word.parse().ok())
}
