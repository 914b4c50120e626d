//! Selects the layer to report, and builds its [`Assessment`].

use std::{collections::HashSet, iter};

use phishcheck_features::IndicatorKind;

use crate::{
    Address, Advice, Assessment, AuthenticationSummary, Detector, Indicator, Layer, Mail, Report,
    Severity,
    layers::{LayerTree, TreeLayer},
    scoring::Score,
    text::defang_url,
};

/// Builds the assessment of the whole message.
pub(crate) fn build_assessment(
    detector: &Detector,
    tree: &LayerTree,
    scores: &[Score],
) -> Assessment {
    let mut assessment = assess_subtree(detector, tree, scores, 0);
    let attached = list_attached_messages(tree, 0);
    if attached.len() > 1 {
        let assess = |root| assess_subtree(detector, tree, scores, root);
        assessment.reported = attached.into_iter().map(assess).collect();
    }
    tracing::debug!(
        layer_count = tree.len(),
        advice = assessment.advice.name(),
        unwanted = assessment.unwanted,
        "message assessed"
    );
    assessment
}

/// Returns the index of the layer to report, among the layer at `root` and those inside it: the one
/// with the most severe advice, and then the highest score.
pub(crate) fn select_layer(tree: &LayerTree, scores: &[Score], root: usize) -> usize {
    let rank = |&index: &usize| {
        let (layer, score) = (&tree[index], &scores[index]);
        let is_cover = tree.forwarded(index).next().is_some();
        // A harmless note yields to the message that it forwards; a reply does not yield to one
        // that was forwarded earlier in its thread.
        let is_reply = is_cover
            && tree.get(index + 1).is_some_and(|next| next.is_history)
            && !layer.is_typed();
        let yields = is_cover && !is_reply && score.advice == Advice::LooksSafe;
        (score.advice, is_reply, !yields, score.probabilities.unwanted().to_bits())
    };
    (root..tree[root].end).filter(|&index| scores[index].counted).max_by_key(rank).unwrap_or(root)
}

/// Returns the outermost attached messages inside the layer at `root`. If there is only one, such as
/// a forwarded report, returns those inside that.
fn list_attached_messages(tree: &LayerTree, root: usize) -> Vec<usize> {
    let mut attached = Vec::new();
    let mut index = root + 1;
    while index < tree[root].end {
        attached.extend(tree[index].is_attached().then_some(index));
        index = if tree[index].is_attached() { tree[index].end } else { index + 1 };
    }
    match attached[..] {
        [only] => list_attached_messages(tree, only),
        _ => attached,
    }
}

fn assess_subtree(
    detector: &Detector,
    tree: &LayerTree,
    scores: &[Score],
    root: usize,
) -> Assessment {
    let index = select_layer(tree, scores, root);
    let (layer, score) = (&tree[index], &scores[index]);
    let (mail, outer_mail) = (layer.mail, tree[0].mail);
    let indices = root..tree[root].end;
    let describe_layer = |other: usize| Layer {
        index: other,
        name: name_layer(tree, other),
        subject: tree[other].mail.subject().to_owned(),
        sender: copy_sender_address(tree[other].mail),
        unwanted: scores[other].probabilities.unwanted(),
        counted: scores[other].counted,
    };
    let mut authentication = AuthenticationSummary::from(layer.features.authentication());
    authentication.verified_domain.take_if(|_| !layer.is_verified());
    let verdict = score.probabilities.verdict(detector.threshold);
    let attachments = tree[indices.clone()].iter().flat_map(|layer| layer.mail.attachments());
    let mut assessment = Assessment {
        model: detector.model().to_owned(),
        subject: tree[root].mail.subject().to_owned(),
        verdict,
        probabilities: score.probabilities,
        unwanted: score.probabilities.unwanted(),
        advice: score.advice,
        action: score.advice.action(),
        summary: String::new(),
        doubt: score.doubt,
        cues: score.cues.clone(),
        text_probabilities: score.text_probabilities,
        evidence: score.evidence.clone(),
        corrected: score.evidence.iter().any(|term| term.id == "correction")
            && verdict != score.uncorrected_verdict,
        stored_label: score.stored_label,
        sender: copy_sender_address(mail),
        sender_name: mail.sender().and_then(Address::name).map(str::to_owned),
        sender_is_typed: layer.is_typed(),
        outer_sender: copy_sender_address(outer_mail),
        reporter: find_reporter(outer_mail, tree[0].report.as_ref()).filter(|_| index > 0),
        recipients: list_recipients(mail),
        date: mail.date().map(str::to_owned),
        message_id: mail.message_id().map(str::to_owned),
        authentication,
        attachments: attachments.map(Into::into).collect(),
        indicators: collect_indicators(tree, index, score),
        layer: index - root,
        layers: indices.clone().map(describe_layer).collect(),
        reported: Vec::new(),
        explanation: None,
    };
    // The warnings of a layer around or inside it are shown too, but have not moved this score.
    let is_nested = |&other: &usize| other < layer.end && index < tree[other].end;
    for cue in indices.filter(is_nested).flat_map(|other| &scores[other].cues) {
        let is_new = assessment.cues.iter().all(|listed| listed.id() != cue.id());
        if is_new && cue.severity() > Severity::Note {
            assessment.cues.push(cue.clone());
        }
    }
    assessment.cues.sort_by_key(|cue| std::cmp::Reverse(cue.severity()));
    assessment.summary = assessment.summarise();
    assessment
}

fn name_layer(tree: &LayerTree, index: usize) -> String {
    let role = if tree[index].is_history { "quoted" } else { "forwarded" };
    match (index, tree.len()) {
        (0, 1) => "message".to_owned(),
        (0, _) => "outer message".to_owned(),
        (_, 2) => format!("{role} message"),
        _ => format!("{role} message {index}"),
    }
}

fn copy_sender_address(mail: &Mail) -> Option<String> {
    mail.sender().and_then(Address::address).map(str::to_owned)
}

pub(crate) fn list_recipients(mail: &Mail) -> Vec<String> {
    mail.recipients().iter().filter_map(Address::address).map(str::to_owned).collect()
}

/// Returns the address that `report` names as its reporter, or else the sender of `cover`.
pub(crate) fn find_reporter(cover: &Mail, report: Option<&Report>) -> Option<String> {
    let named = report.and_then(Report::reporter).and_then(Address::address);
    named.map(str::to_owned).or_else(|| copy_sender_address(cover))
}

/// Returns the indicators of the layer at `index`. Those that a cue or a term names come first, and
/// the first URL of each host precedes any second one.
fn collect_indicators(tree: &LayerTree, index: usize, score: &Score) -> Vec<Indicator> {
    let layer = &tree[index];
    let mut indicators: Vec<_> = layer.features.indicators().iter().collect();
    // The victim's own words are in the history, so only a link with a warning is taken from there.
    let suspect_history = tree.history(index).map(|quoted| &tree[quoted]).filter(|quoted| {
        quoted.warnings().next().is_some() || quoted.mail.scored_text() == score.deciding_text.body
    });
    let is_action =
        |kind| !matches!(kind, IndicatorKind::Ip | IndicatorKind::Address | IndicatorKind::Domain);
    // The files of an inline forward are in the enclosing message.
    let owners =
        iter::successors(layer.owner, |&owner| tree[owner].owner).map(|owner| &tree[owner]);
    let container =
        owners.filter(|_| layer.is_typed()).find(|owner: &&TreeLayer| !owner.is_typed());
    for other in
        suspect_history.chain(container.filter(|cover| !cover.mail.attachments().is_empty()))
    {
        indicators.extend(
            other.features.indicators().iter().filter(|indicator| is_action(indicator.kind)),
        );
    }
    let mut seen = HashSet::new();
    indicators.retain(|&indicator| seen.insert(indicator));

    let against = score.evidence.iter().filter(|term| term.weight > 0.0).map(|term| &*term.message);
    let messages = score.cues.iter().map(|cue| cue.message()).chain(against).collect::<String>();
    let mut seen_hosts = HashSet::new();
    let mut ranked: Vec<_> = (indicators.into_iter())
        .map(|indicator| {
            let url = indicator.value.split_once("://");
            let host = url.and_then(|(_, rest)| rest.split(['/', '?', '#']).next());
            let is_repeat = host.is_some_and(|host| !seen_hosts.insert(host));
            let is_named = messages.contains(&defang_url(host.unwrap_or(&indicator.value)));
            ((is_repeat, !is_named), indicator)
        })
        .collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    let convert = |indicator: &phishcheck_features::Indicator| Indicator {
        kind: indicator.kind.as_str(),
        value: indicator.value.clone(),
    };
    ranked.into_iter().map(|(_, indicator)| convert(indicator)).collect()
}
