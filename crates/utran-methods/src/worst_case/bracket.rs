//! The worst case of a time, between a run and a bound.

use serde::Serialize;
use utran_analysis::timing::Quantity;

use super::labels::as_text;
use super::{SteeredModel, SteeredRun};
use crate::analytic::bounds::{BoundKind, kind_and_subject};

/// The id of a bracket begins with the word for its kind.
const WORDS: [(BoundKind, &str); 9] = [
    (BoundKind::Response, "response"),
    (BoundKind::Transaction, "transaction"),
    (BoundKind::Recovery, "recovery_time"),
    (BoundKind::Age, "age"),
    (BoundKind::Skew, "skew"),
    (BoundKind::CpuTime, "cpu_time"),
    (BoundKind::ChainAge, "chain_age"),
    (BoundKind::ChainReaction, "chain_reaction"),
    (BoundKind::ChainResponse, "chain_response"),
];

/// What is known of the worst case of one time: some run takes so long, and none can exceed the bound.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Bracket {
    /// The name by which to ask for the run, such as `response/Control` or `age/Control/level`.
    pub id: String,
    /// What the time is.
    pub kind: BoundKind,
    /// The actor's name, as the spec gives it.
    pub actor: String,
    /// The transaction, the data, the chain or the two items that the time is about, if its kind needs one.
    pub subject: Option<String>,
    /// The id of the property that sets a limit to this time, if there is one.
    pub property: Option<String>,
    /// The worst-case search has found a run in which the time is this long.
    pub reached: f64,
    /// The time is never longer than this. It is `None` if the analysis has no bound.
    pub bound: Option<f64>,
    #[doc(hidden)]
    #[serde(skip)]
    pub run: SteeredRun,
}

impl Bracket {
    /// Two ways to the same time may differ by this share of it.
    #[doc(hidden)]
    pub const ROUNDING: f64 = 1e-9;

    /// `reached` is as the clocks count.
    pub(super) fn new(
        model: &SteeredModel,
        quantity: &Quantity,
        reached: f64,
        bound: Option<f64>,
        run: SteeredRun,
    ) -> Self {
        let graph = &model.design.graph;
        let (kind, subject) = kind_and_subject(graph, quantity);
        let actor = graph.actors[quantity.actor()].name.clone();
        let word = WORDS.iter().find(|(known, _)| *known == kind).map_or("time", |(_, word)| word);
        let id = Vec::from_iter([word, &actor].into_iter().chain(subject.as_deref())).join("/");
        let mut limited = model.properties.iter().filter(|(event, _)| Quantity::of(event).as_ref() == Some(quantity));
        let property = limited.next().map(|(_, property)| property.id.clone());
        Self { id, kind, actor, subject, property, reached: reached / model.horizon.clock_rate, bound, run }
    }

    /// Says whether the id, as a kept run has it, is like those of the brackets of the actor with this name.
    #[doc(hidden)]
    pub fn can_be_about(id: &str, actor: &str) -> bool {
        let subject = |(_, word): &(_, &str)| id.strip_prefix(&as_text(&format!("{word}/{actor}")));
        WORDS.iter().filter_map(subject).any(|subject| subject.is_empty() || subject.starts_with('/'))
    }

    /// Says whether the run meets the bound, so that the worst case is known exactly.
    pub fn is_exact(&self) -> bool {
        self.bound.is_some_and(|bound| self.reached >= bound * (1.0 - Self::ROUNDING))
    }
}
