//! The detector's advice, counted by source and label.

use std::collections::BTreeMap;

use phishcheck::Advice;
use phishcheck_labels::Label;
use serde::{Deserialize, Serialize};

use super::scored::Scored;

/// How many messages of one source and label got each advice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each count is named after its `Advice`")]
pub struct AdviceCounts {
    pub source: String,
    pub label: Label,
    pub looks_safe: u64,
    pub unsure: u64,
    pub junk: u64,
    pub dangerous: u64,
}

impl AdviceCounts {
    /// The counts in the order of [`Advice::ALL`].
    pub fn to_array(&self) -> [u64; 4] {
        [self.looks_safe, self.unsure, self.junk, self.dangerous]
    }

    /// One entry for each source and label; none if `messages` have no advice.
    pub(super) fn count(messages: &[Scored]) -> Vec<Self> {
        let mut groups = BTreeMap::<_, Vec<Advice>>::new();
        for message in messages {
            if let Some(advice) = message.advice {
                groups.entry((message.source, message.label)).or_default().push(advice);
            }
        }
        let count_group = |((source, label), group): ((&str, Label), Vec<Advice>)| {
            let count = |advice| group.iter().filter(|&&other| other == advice).count() as u64;
            let [looks_safe, unsure, junk, dangerous] = Advice::ALL.map(count);
            Self { source: source.to_owned(), label, looks_safe, unsure, junk, dangerous }
        };
        groups.into_iter().map(count_group).collect()
    }
}
