//! The entry point: a shared model, a client's profile and a threshold.

use std::{
    borrow::{Borrow, Cow},
    fmt,
    sync::Arc,
};

use phishcheck_features::DomainTable;
use phishcheck_model::Model;
use rayon::{ThreadPool, prelude::*};

use crate::{
    Assessment, Cancellation, Change, Error, Label, Mail, Options, Organisation, Probabilities,
    Profile, RawMessage, Record,
    cues::default_domain_table,
    layers::LayerTree,
    profile::{CorrectionModel, Sample},
    report,
    scoring::{self, Score},
    stream,
};

/// Assesses mail. It is `Send` and `Sync`, and its clones share the model and the thread pool.
#[derive(Clone)]
pub struct Detector {
    pub(crate) model: Arc<Model>,
    pub(crate) profile: Option<Profile>,
    pub(crate) shared_profile: Option<Profile>,
    pub(crate) threshold: f64,
    pub(crate) pool: Option<Arc<ThreadPool>>,
    pub(crate) cancellation: Option<Cancellation>,
}

impl Detector {
    /// Builds a detector with the built-in model and the default options.
    ///
    /// # Errors
    ///
    /// [`Error::BuiltinModel`] if the compiled-in model is corrupt.
    #[cfg(feature = "builtin")]
    pub fn builtin() -> Result<Self, Error> {
        Self::options().build()
    }

    /// Returns a builder with the default options.
    pub fn options() -> Options {
        Options::default()
    }

    /// Returns a detector that shares this one's model and threads, and applies `profile`.
    #[must_use]
    pub fn with_profile(&self, profile: Profile) -> Self {
        Self { profile: Some(profile), ..self.clone() }
    }

    /// Returns a detector that also applies `profile`, the one that a firm keeps for all its
    /// clients. The lists of both profiles are joined, and the client's corrections take precedence.
    /// [`Detector::learn`] never writes to the shared profile.
    #[must_use]
    pub fn with_shared_profile(&self, profile: Profile) -> Self {
        Self { shared_profile: Some(profile), ..self.clone() }
    }

    /// Returns a detector whose calls fail with [`Error::Cancelled`] once `cancellation` is
    /// cancelled. It is checked before each run of the model.
    #[must_use]
    pub fn with_cancellation(&self, cancellation: Cancellation) -> Self {
        Self { cancellation: Some(cancellation), ..self.clone() }
    }

    /// The number of threads in the detector's pool.
    pub fn thread_count(&self) -> usize {
        self.pool
            .as_deref()
            .map_or_else(rayon::current_num_threads, ThreadPool::current_num_threads)
    }

    /// Runs `job` on the detector's pool without waiting for it. As with [`rayon::spawn`], `job`
    /// must not panic.
    pub fn spawn(&self, job: impl FnOnce() + Send + 'static) {
        match &self.pool {
            Some(pool) => pool.spawn(job),
            None => rayon::spawn(job),
        }
    }

    /// The model's identifier, as in each [`Assessment`].
    pub fn model(&self) -> &str {
        self.model.id()
    }

    /// The probability of "unwanted" from which mail is flagged.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }

    /// The profile in use.
    pub fn profile(&self) -> Option<&Profile> {
        self.profile.as_ref()
    }

    /// Scores each layer of `mail`, and reports the worst with its evidence, cues and advice.
    ///
    /// # Errors
    ///
    /// [`Error::Profile`] if a profile has changed and cannot be read, [`Error::Scoring`] if the
    /// model fails, and [`Error::Cancelled`].
    pub fn assess(&self, mail: &Mail) -> Result<Assessment, Error> {
        self.with_scores(mail, |tree, scores| Ok(report::build_assessment(self, tree, scores)))
    }

    /// As [`Detector::assess`], and attributes the wording score to words. That takes one more pass
    /// of the encoder, with gradients, over the one text that decided.
    ///
    /// # Errors
    ///
    /// As [`Detector::assess`].
    #[cfg(feature = "explain")]
    pub fn explain(&self, mail: &Mail) -> Result<Assessment, Error> {
        self.with_scores(mail, |tree, scores| {
            let mut assessment = report::build_assessment(self, tree, scores);
            let text = &scores[assessment.layer().index].deciding_text;
            self.check_cancellation()?;
            let words = self.model.explain(text.subject, &text.body);
            let words = words.map_err(|cause| Error::Scoring(cause.into()))?;
            assessment.explanation = Some(crate::Explanation::new(text.subject, &text.body, words));
            Ok(assessment)
        })
    }

    /// Assesses `emails` in parallel. Each result is the one that [`Detector::assess`] gives.
    pub fn assess_all(&self, emails: &[Mail]) -> Vec<Result<Assessment, Error>> {
        let assess = || emails.par_iter().map(|mail| self.assess(mail)).collect();
        stream::run_in_pool(self.pool.as_deref(), assess)
    }

    /// Parses and assesses a stream of messages in parallel, in order and in bounded memory.
    pub fn scan(
        &self,
        messages: impl IntoIterator<Item = RawMessage>,
    ) -> impl Iterator<Item = Record<Assessment>> {
        self.scan_with(messages, |mail| self.assess(&mail))
    }

    /// As [`Detector::scan`], with `work` instead of `assess`: to explain, or to retain the message.
    pub fn scan_with<T: Send>(
        &self,
        messages: impl IntoIterator<Item = RawMessage>,
        work: impl Fn(Mail) -> Result<T, Error> + Sync,
    ) -> impl Iterator<Item = Record<T>> {
        stream::process_messages(messages, self.pool.as_deref(), work)
    }

    /// Stores `emails` in the profile with `label`, saves it once, and returns the change for each.
    /// An unwanted label is stored for the reported layer, and a legitimate one for every layer that
    /// counts. A legitimate label also makes a verified sender known.
    ///
    /// # Errors
    ///
    /// [`Error::NoProfile`] without a profile, [`Error::Profile`] if it cannot be saved, and as
    /// [`Detector::assess`].
    pub fn learn(
        &self,
        label: Label,
        emails: impl IntoIterator<Item = impl Borrow<Mail>>,
    ) -> Result<Vec<Change>, Error> {
        let profile = self.profile.as_ref().ok_or(Error::NoProfile)?;
        let select_samples = |tree: &LayerTree, scores: &[Score]| {
            let reported = report::select_layer(tree, scores, 0);
            let is_selected =
                |&index: &usize| index == reported || !label.is_unwanted() && scores[index].counted;
            Ok((0..tree.len()).filter(is_selected).map(|index| Sample::new(tree, index)).collect())
        };
        let samples =
            emails.into_iter().map(|mail| self.with_scores(mail.borrow(), select_samples));
        profile.learn(label, samples.collect::<Result<_, Error>>()?)
    }

    /// Runs the wording model.
    pub(crate) fn predict(&self, subject: &str, body: &str) -> Result<Probabilities, Error> {
        self.check_cancellation()?;
        let prediction = self.model.predict(subject, body);
        Ok(prediction.map_err(|cause| Error::Scoring(cause.into()))?.probabilities)
    }

    /// The model's domain table, or the built-in one for a model of format 1, which has none.
    pub(crate) fn domain_table(&self) -> &DomainTable {
        let table = self.model.domains();
        if table.is_empty() { default_domain_table() } else { table }
    }

    fn check_cancellation(&self) -> Result<(), Error> {
        if self.cancellation.as_ref().is_some_and(Cancellation::is_cancelled) {
            tracing::debug!("assessment cancelled");
            return Err(Error::Cancelled);
        }
        Ok(())
    }

    /// Scores every layer of `mail` on the detector's pool, and passes the scores to `finish`.
    fn with_scores<T: Send>(
        &self,
        mail: &Mail,
        finish: impl FnOnce(&LayerTree, &[Score]) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        // The client's profile is last, so that its corrections take precedence.
        let profiles = self.shared_profile.iter().chain(&self.profile).map(Profile::current);
        let profiles = profiles.collect::<Result<Vec<_>, Error>>()?;
        let organisation = merge_organisations(&profiles);
        stream::run_in_pool(self.pool.as_deref(), || {
            self.check_cancellation()?;
            let tree = LayerTree::new(mail, &organisation, self.domain_table());
            finish(&tree, &scoring::score_layers(self, &tree, &profiles)?)
        })
    }
}

fn merge_organisations(profiles: &[Arc<CorrectionModel>]) -> Cow<'_, Organisation> {
    let mut organisations = profiles.iter().map(|profile| profile.organisation());
    let mut merged = organisations.next().map_or_else(Cow::default, Cow::Borrowed);
    for other in organisations {
        let merged = merged.to_mut();
        merged.domains.extend_from_slice(&other.domains);
        merged.staff.extend_from_slice(&other.staff);
        merged.vendors.extend_from_slice(&other.vendors);
        merged.gateways.extend_from_slice(&other.gateways);
        merged.known_senders.extend_from_slice(&other.known_senders);
    }
    merged
}

impl fmt::Debug for Detector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Detector");
        fields.field("model", &self.model()).field("profile", &self.profile);
        fields.field("threshold", &self.threshold).finish_non_exhaustive()
    }
}
