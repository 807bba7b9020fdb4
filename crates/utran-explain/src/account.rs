//! The explanation of one violation, as users get it.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::timeline::Timeline;

/// One violation, cut down to what caused it. Its wording may change from release to release.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Account {
    /// The id of the property.
    pub property: String,
    /// When its event happens. Of the simulated runs of the check, none has it sooner.
    pub time: f64,
    /// What goes wrong, in one sentence.
    pub summary: String,
    /// How it comes to that.
    pub steps: Vec<Step>,
    /// For an anomaly or a deadlock, the cycle that it is.
    pub cycle: Vec<Edge>,
    /// What the cause suggests.
    pub remedy: Option<Remedy>,
    /// For each actor with `copies any`, how many there are in its run.
    #[serde(skip)]
    pub copies: Vec<(String, usize)>,
    /// From and to when a [`Simulation`](crate::simulation::Simulation) shows the causes and the event.
    pub window: [String; 2],
    /// Everything that happens around it, and which run that is.
    pub timeline: Timeline,
}

/// One line of an account.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// When it happens or starts, unless it only goes on from the line before.
    pub time: Option<f64>,
    /// A sentence.
    pub text: String,
    /// In `Spec::to_text`, from 1.
    pub line: Option<usize>,
}

/// One transaction has to come after another, or waits for it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Edge {
    /// The earlier one, or the one that waits.
    pub from: String,
    /// The later one, or the one that is waited for.
    pub to: String,
    /// `write-write`, `write-read`, `read-write` or `waits`.
    pub kind: &'static str,
    /// What it is about.
    pub item: String,
}

/// Something to try. Nothing says that it is enough.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Remedy {
    /// In words.
    pub advice: String,
    /// What `Loader::set` takes to try it. There is none if the spec has to be edited.
    pub settings: BTreeMap<String, String>,
}
