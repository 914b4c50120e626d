//! The layers of a forward or thread, with the facts and the role of each. This needs no model.

use std::{ops::Deref, ptr};

use phishcheck_features::{
    DomainTable, Features, FindingKind, Organisation, Topic, to_registered_domain,
};

use crate::{Address, Cue, Enclosure, Mail, Report, Severity};

/// The layers of one message, in the order of [`Mail::layers`].
pub(crate) struct LayerTree<'mail>(Vec<TreeLayer<'mail>>);

/// One layer and its facts.
pub(crate) struct TreeLayer<'mail> {
    pub(crate) mail: &'mail Mail,
    pub(crate) features: Features,
    pub(crate) cues: Vec<Cue>,
    /// Its report, if it is a report wrapper.
    pub(crate) report: Option<Report>,
    /// The registered `From` domain, or the whole address on a domain that strangers share.
    pub(crate) sender_key: Option<String>,
    /// The index of the nearest enclosing layer that is not history.
    pub(crate) owner: Option<usize>,
    /// One past the index of the last layer inside it.
    pub(crate) end: usize,
    /// Whether it is part of its owner's text, as the quoted history of a reply is. Such a layer is
    /// scored with its owner and never reported.
    pub(crate) is_history: bool,
    /// Whether its header fields can be taken as those that a receiving server wrote.
    has_received_headers: bool,
}

impl<'mail> LayerTree<'mail> {
    pub(crate) fn new(mail: &'mail Mail, organisation: &Organisation, table: &DomainTable) -> Self {
        let mut layers = Vec::<TreeLayer>::new();
        let mut ancestors = Vec::<usize>::new();
        for (index, mail) in mail.layers().enumerate() {
            let is_parent =
                |parent: &Mail| parent.forwarded().as_ptr_range().contains(&ptr::from_ref(mail));
            while ancestors.pop_if(|&mut ancestor| !is_parent(layers[ancestor].mail)).is_some() {}
            ancestors.iter().for_each(|&ancestor| layers[ancestor].end = index + 1);
            let owner = ancestors.iter().copied().rfind(|&ancestor| !layers[ancestor].is_history);
            let is_history = ancestors.last().zip(owner).is_some_and(|(&parent, owner)| {
                is_history(mail, layers[parent].mail, &layers[owner], organisation)
            });
            let features = Features::extract(mail, organisation, table);
            layers.push(TreeLayer {
                mail,
                cues: Cue::from_features(&features),
                report: mail.report(),
                features,
                sender_key: mail.sender().and_then(|sender| to_sender_key(sender, table)),
                owner,
                end: index + 1,
                is_history,
                has_received_headers: owner
                    .is_none_or(|owner| layers[owner].vouches_for(mail, organisation)),
            });
            ancestors.push(index);
        }
        Self(layers)
    }

    /// The indices of the layers whose owner is the layer at `index`.
    fn children(&self, index: usize) -> impl Iterator<Item = usize> {
        (index + 1..self[index].end).filter(move |&child| self[child].owner == Some(index))
    }

    /// The indices of the quoted history of the layer at `index`.
    pub(crate) fn history(&self, index: usize) -> impl Iterator<Item = usize> {
        self.children(index).filter(|&child| self[child].is_history)
    }

    /// The indices of the messages that the layer at `index` forwards, inline or attached.
    pub(crate) fn forwarded(&self, index: usize) -> impl Iterator<Item = usize> {
        self.children(index).filter(|&child| !self[child].is_history)
    }
}

impl<'mail> Deref for LayerTree<'mail> {
    type Target = [TreeLayer<'mail>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl TreeLayer<'_> {
    pub(crate) fn is_attached(&self) -> bool {
        self.mail.enclosure() == Some(Enclosure::Attached)
    }

    /// Whether its sender comes from a block of body text and not from a header.
    pub(crate) fn is_typed(&self) -> bool {
        self.mail.enclosure().is_some() && !self.is_attached()
    }

    /// Whether facts in its favour may count.
    pub(crate) fn can_earn_trust(&self) -> bool {
        self.has_received_headers
    }

    pub(crate) fn is_verified(&self) -> bool {
        self.has_received_headers && self.features.verified_sender().is_some()
    }

    /// See [`Features::is_known_sender`].
    pub(crate) fn is_known(&self) -> bool {
        self.has_received_headers && self.features.is_known_sender()
    }

    /// See [`Features::is_trusted`].
    pub(crate) fn is_trusted(&self) -> bool {
        self.has_received_headers && self.features.is_trusted()
    }

    /// Whether it has an alarm or failed authentication.
    pub(crate) fn is_suspect(&self) -> bool {
        self.features.has_alarm() || self.features.has_failed_authentication()
    }

    pub(crate) fn count_attachments_with_text(&self) -> usize {
        self.mail.attachments().iter().filter(|file| !file.text().is_empty()).count()
    }

    /// Its warnings and alarms.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = &Cue> {
        self.cues.iter().filter(|cue| cue.severity() > Severity::Note)
    }

    /// The targets of the links that appear in `text`, a part of its body.
    pub(crate) fn find_links_in(&self, text: &str) -> impl Iterator<Item = &str> {
        /// Bounds the substring searches. Any further link is taken to be in `text`.
        const MAX_SEARCHED_LINKS: usize = 64;
        let has_url = text.contains("://") || text.contains("www.");
        let links = self.mail.links().iter().enumerate().filter(move |(index, link)| {
            *index >= MAX_SEARCHED_LINKS
                || link.text().map_or(has_url, |label| text.contains(label))
        });
        links.map(|(_, link)| link.target())
    }

    /// Whether its own text comes with something to act on: a link, a file or a large image.
    pub(crate) fn offers_action(&self) -> bool {
        self.find_links_in(self.mail.own_text()).next().is_some()
            || !self.mail.attachments().is_empty()
            || self.mail.has_large_image()
    }

    /// Whether this layer is a credible source of the header fields of `inner`. Whoever attaches a
    /// message can write any of them, so they count only from someone who received it.
    fn vouches_for(&self, inner: &Mail, organisation: &Organisation) -> bool {
        if inner.enclosure() != Some(Enclosure::Attached)
            || !self.has_received_headers
            || self.is_suspect()
        {
            return false;
        }
        let Some(domain) = self.mail.sender().and_then(Address::domain) else {
            return self.mail.sender().is_none();
        };
        if !organisation.domains.is_empty() {
            return is_in_domains(domain, &organisation.domains);
        }
        let is_colleague = |recipient: &Address| {
            recipient.domain().is_some_and(|other| other.eq_ignore_ascii_case(domain))
        };
        self.report.is_some() || inner.recipients().iter().any(is_colleague)
    }
}

/// Whether `mail`, directly inside `parent`, is part of the text of `owner` and not a forward.
fn is_history(mail: &Mail, parent: &Mail, owner: &TreeLayer, organisation: &Organisation) -> bool {
    match mail.enclosure() {
        Some(Enclosure::Quoted) => true,
        Some(Enclosure::Inline) if owner.mail.sender().is_some() => {
            let is_own = |mail: &Mail| {
                let domain = mail.sender().and_then(Address::domain);
                domain.is_some_and(|domain| is_in_domains(domain, &organisation.domains))
            };
            // Every mail client prefixes the subject of a forward.
            let is_undeclared = mail.subject().eq_ignore_ascii_case(parent.subject());
            is_undeclared || !owner.is_typed() && is_own(mail) && !is_own(owner.mail)
        }
        _ => false,
    }
}

/// Whether `host` is one of `domains`, which are lower-case, or a subdomain of one.
pub(crate) fn is_in_domains(host: &str, domains: &[String]) -> bool {
    let host = host.to_ascii_lowercase();
    let mut prefixes = domains.iter().filter_map(|domain| host.strip_suffix(domain.as_str()));
    prefixes.any(|prefix| prefix.is_empty() || prefix.ends_with('.'))
}

fn to_sender_key(sender: &Address, table: &DomainTable) -> Option<String> {
    let unshared_domain = sender.domain().filter(|domain| !table.is_shared(domain));
    let address = sender.address().or(sender.name());
    unshared_domain.and_then(to_registered_domain).or(address.map(str::to_lowercase))
}

/// Returns the topic of the cue or evidence term `id`; `None` if it is not from a finding.
pub(crate) fn find_topic(id: &str) -> Option<Topic> {
    FindingKind::ALL.iter().find(|kind| kind.id() == id).map(|kind| kind.topic())
}
