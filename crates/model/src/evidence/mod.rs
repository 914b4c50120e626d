//! Evidence terms: log-odds that are added to the wording's.

mod fit;
mod priors;

use std::collections::BTreeMap;

use phishcheck_features::{Features, Finding, FindingKind, Legibility};
use serde::{Deserialize, Serialize};

pub use self::fit::EvidenceRow;
use self::priors::Prior;

/// The wording's log-odds count in full up to this magnitude. Only the excess is discounted.
const WORDING_LIMIT: f64 = 1.5;
/// Some of the excess always remains, so that the wording still orders similar messages.
const MAX_DISCOUNT: f64 = 0.92;
/// The discount of unwanted wording that is foreign, or is only the captions of images.
const ILLEGIBLE_DISCOUNT: f64 = 0.7;
/// The total trust at which unwanted wording gets the maximum discount.
const FULL_TRUST: f64 = 3.5;
/// Ordinary wording is discounted once the evidence against a message exceeds this, and by the
/// maximum at `SUSPICION_RAMP` more.
const MIN_SUSPICION: f64 = 2.5;
const SUSPICION_RAMP: f64 = 3.5;

/// One term that is added to the log-odds of a message being unwanted.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Evidence {
    /// A stable identifier, equal to that of the cue that reports the same fact.
    pub id: &'static str,
    /// Log-odds: positive against the message, negative in its favour.
    pub weight: f64,
    /// One sentence that a person can check. Links in it are defanged.
    pub message: String,
}

/// The weight of each kind of finding, as a map from its identifier to log-odds. The default is
/// the priors. A kind that a stored map omits weighs nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<String, f64>", into = "BTreeMap<String, f64>")]
pub struct EvidenceWeights {
    /// Indexed by `FindingKind as usize`.
    weights: Vec<f64>,
}

impl Default for EvidenceWeights {
    fn default() -> Self {
        Self { weights: FindingKind::ALL.iter().map(|&kind| Prior::of(kind).mean).collect() }
    }
}

impl TryFrom<BTreeMap<String, f64>> for EvidenceWeights {
    type Error = String;

    fn try_from(map: BTreeMap<String, f64>) -> Result<Self, String> {
        let mut weights = vec![0.0; FindingKind::ALL.len()];
        for (id, weight) in map {
            let kind = FindingKind::ALL.iter().find(|kind| kind.id() == id);
            let &kind = kind.ok_or_else(|| format!("unknown evidence term {id:?}"))?;
            let range = priors::valid_range(kind);
            if !range.contains(&weight) {
                return Err(format!("invalid weight {weight} for {id}: expected {range:?}"));
            }
            weights[kind as usize] = weight;
        }
        Ok(Self { weights })
    }
}

impl From<EvidenceWeights> for BTreeMap<String, f64> {
    fn from(weights: EvidenceWeights) -> Self {
        let entries =
            FindingKind::ALL.iter().map(|&kind| (kind.id().to_owned(), weights.weight(kind)));
        entries.filter(|(_, weight)| *weight != 0.0).collect()
    }
}

/// The sums of the selected terms, each as a magnitude.
#[derive(Clone, Copy, Debug, Default)]
struct Totals {
    trust: f64,
    suspicion: f64,
}

impl EvidenceWeights {
    /// The log-odds of a finding of `kind`.
    pub fn weight(&self, kind: FindingKind) -> f64 {
        self.weights[kind as usize]
    }

    /// Returns the terms to add to `wording_log_odds`, the largest first: the strongest finding of
    /// each topic, and the discount of the wording.
    pub fn evaluate(&self, features: &Features, wording_log_odds: f64) -> Vec<Evidence> {
        let kinds: Vec<FindingKind> = features.findings().iter().map(Finding::kind).collect();
        let selected = self.select_kinds(&kinds);
        let findings =
            features.findings().iter().filter(|finding| selected.contains(&finding.kind()));
        let mut terms: Vec<Evidence> = findings
            .map(|finding| Evidence {
                id: finding.kind().id(),
                weight: self.weight(finding.kind()),
                message: finding.message().to_owned(),
            })
            .filter(|term| term.weight != 0.0)
            .collect();
        let (totals, legibility) = (self.sum_weights(&selected), features.legibility());
        let weight = compute_discount(wording_log_odds, legibility, totals);
        if weight != 0.0 {
            let (id, message) = describe_discount(weight, legibility, totals);
            terms.push(Evidence { id, weight, message });
        }
        terms.sort_by(|left, right| right.weight.abs().total_cmp(&left.weight.abs()));
        terms
    }

    /// Selects the strongest kind of each topic. A trusted sender's requests are left to the
    /// wording, since genuine notices make the same ones.
    fn select_kinds(&self, kinds: &[FindingKind]) -> Vec<FindingKind> {
        use phishcheck_features::Topic;
        let is_trusted = kinds.iter().any(|kind| kind.topic() == Topic::SenderTrust);
        let mut selected: Vec<FindingKind> = Vec::new();
        for &kind in kinds.iter().filter(|kind| !(is_trusted && kind.topic() == Topic::Request)) {
            match selected.iter_mut().find(|other| other.topic() == kind.topic()) {
                Some(other) if self.weight(kind).abs() > self.weight(*other).abs() => *other = kind,
                Some(_) => {}
                None => selected.push(kind),
            }
        }
        selected
    }

    fn sum_weights(&self, kinds: &[FindingKind]) -> Totals {
        kinds.iter().map(|&kind| self.weight(kind)).fold(Totals::default(), |totals, weight| {
            Totals {
                trust: totals.trust - weight.min(0.0),
                suspicion: totals.suspicion + weight.max(0.0),
            }
        })
    }
}

/// Returns the term that moves `wording_log_odds` towards zero, and never past `WORDING_LIMIT`.
///
/// A genuine notice and its copy have the same words, so the wording model's confidence must not
/// outweigh facts that contradict it. The discount grows only with opposing evidence: a further
/// finding against a message never lowers its score.
fn compute_discount(wording_log_odds: f64, legibility: Legibility, totals: Totals) -> f64 {
    let fraction = if wording_log_odds > 0.0 {
        let is_unscorable = matches!(legibility, Legibility::Foreign(_) | Legibility::OnlyImages);
        (totals.trust / FULL_TRUST).max(if is_unscorable { ILLEGIBLE_DISCOUNT } else { 0.0 })
    } else {
        let threshold = if legibility == Legibility::Legible { MIN_SUSPICION } else { 1.0 };
        (totals.suspicion - totals.trust - threshold) / SUSPICION_RAMP
    };
    let excess = (wording_log_odds.abs() - WORDING_LIMIT).max(0.0);
    -wording_log_odds.signum() * excess * fraction.clamp(0.0, MAX_DISCOUNT)
}

fn describe_discount(
    weight: f64,
    legibility: Legibility,
    totals: Totals,
) -> (&'static str, String) {
    if weight > 0.0 {
        let message = "Its ordinary wording counts for less, because anyone can copy ordinary wording and the other signs are against it.";
        return ("ordinary_wording_discounted", message.to_owned());
    }
    let reason = match legibility {
        Legibility::Foreign(language) if totals.trust == 0.0 => {
            format!("it seems to be in {language}, which the model hardly knows")
        }
        _ if totals.trust == 0.0 => "it has almost no text beside its images".to_owned(),
        _ => "genuine notices and offers use the same words as their copies".to_owned(),
    };
    (
        "unwanted_wording_discounted",
        format!("Its suspicious wording counts for less, because {reason}."),
    )
}
