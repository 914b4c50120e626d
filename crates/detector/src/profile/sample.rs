//! A message reduced to what a profile stores of it and compares it by.

use std::collections::BTreeSet;

use phishcheck_features::{KnownSender, MIN_WORDS, has_words};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::words::{Words, hash_word};
use crate::layers::LayerTree;

/// Identifies one message in a profile.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Fingerprint {
    pub(super) words: Words,
    /// `None` for an example from format 1, which stored only words, footers included.
    pub(super) origin: Option<Origin>,
}

/// What distinguishes messages that have the same words.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Origin {
    /// The registered `From` domain, or the whole address on a domain that strangers share.
    pub(super) sender: Option<String>,
    pub(super) verified: bool,
    /// A hash of the link targets, attachments, conditional text and quoted history.
    pub(super) content: u64,
}

impl Fingerprint {
    /// A short identifier, by which a user can remove the example.
    pub(super) fn id(&self) -> String {
        let json = serde_json::to_vec(self).expect("a fingerprint has no map keys");
        format!("{:012x}", xxhash_rust::xxh3::xxh3_64(&json) >> 16)
    }

    pub(super) fn sender(&self) -> Option<&str> {
        self.origin.as_ref()?.sender.as_deref()
    }

    pub(super) fn is_verified(&self) -> bool {
        self.origin.as_ref().is_some_and(|origin| origin.verified)
    }
}

/// One message, ready to be stored in a profile or compared with its examples.
pub(crate) struct Sample {
    pub(super) fingerprint: Fingerprint,
    /// The fingerprint that format 1 gave the same message.
    pub(super) legacy_fingerprint: Fingerprint,
    /// Hashes of its warning signs, attachment kinds and link domains other than the sender's.
    pub(super) signs: BTreeSet<u32>,
    /// Its sender, if verified.
    pub(super) verified_sender: Option<KnownSender>,
    pub(super) date: Option<String>,
    /// Whether its sender is verified, and known or established.
    pub(super) is_protected: bool,
    /// Whether it has an alarm or failed authentication.
    pub(super) is_suspect: bool,
}

impl Sample {
    /// Reduces the layer at `index` of `tree`.
    pub(crate) fn new(tree: &LayerTree, index: usize) -> Self {
        let layer = &tree[index];
        let mail = layer.mail;
        let history = || tree.history(index).map(|quoted| tree[quoted].mail.own_text());

        let mut texts = vec![mail.own_text()];
        if !has_words(mail.own_text(), 1) {
            texts.extend(history());
        }
        if !has_words(mail.own_text(), MIN_WORDS) {
            texts.extend(mail.attachments().iter().map(|attachment| attachment.text()));
        }

        let mut content = Xxh3::new();
        let targets = mail.links().iter().map(|link| link.target());
        let digests = mail.attachments().iter().filter_map(|attachment| attachment.sha256());
        let hidden = [mail.conditional_text(), mail.quoted_text()];
        for value in targets.chain(digests).chain(hidden).chain(history()) {
            content.update(value.trim().as_bytes());
            content.update(&[0]);
        }

        let warnings = layer.warnings();
        let kinds = mail.attachments().iter().map(|attachment| attachment.kind().as_str());
        let link_domains = layer.features.link_domains().iter().map(String::as_str);
        let foreign_domains =
            link_domains.filter(|&domain| Some(domain) != layer.sender_key.as_deref());
        let signs = warnings.map(|cue| cue.id()).chain(kinds).chain(foreign_domains);

        let origin = Origin {
            sender: layer.sender_key.clone(),
            verified: layer.is_verified(),
            content: content.digest(),
        };
        let verified_sender = mail.sender().filter(|_| layer.is_verified()).and_then(|sender| {
            Some(KnownSender {
                address: sender.address()?.to_lowercase(),
                name: sender.name().map(str::to_owned),
            })
        });
        Self {
            fingerprint: Fingerprint {
                words: Words::new(mail.subject(), &texts.join("\n")),
                origin: Some(origin),
            },
            legacy_fingerprint: Fingerprint {
                words: Words::new(mail.subject(), mail.body()),
                origin: None,
            },
            signs: signs.map(hash_word).collect(),
            verified_sender,
            date: mail.date().map(str::to_owned),
            is_protected: layer.is_known() || layer.is_trusted(),
            is_suspect: layer.is_suspect(),
        }
    }
}
