//! Searches among the variants of a design: for the values of a constant, for slack, and for priorities.
//!
//! A search first goes by the proofs that come at once. It then has the variants beyond those checked by all methods,
//! to learn whether they are violated or hold too. The verdicts of those checks come from the [`Subject`].
//!
//! | Modules | What they know |
//! |---|---|
//! | `proofs` | what analysis and counting prove of one variant |
//! | `effort` | how much the other methods may spend on it |
//! | `survey`, `prober` | where the answer changes, by analysis and by whole checks |
//! | `find`, `slack`, `priorities` | the three searches, with their results |

pub mod effort;
pub mod find;
pub mod priorities;
mod prober;
mod proofs;
pub mod slack;
mod survey;

use utran_design::Design;
use utran_graph::Graph;
use utran_sim::{Check, Verdict};
use utran_source::Code;
use utran_source::public::Error;

pub use self::proofs::count_isolation;
use crate::statistical;

/// A design that can be checked by all methods.
pub trait Subject: Sized + Sync {
    fn design(&self) -> &Design;

    /// Returns the variant that has another graph.
    fn with_graph(&self, graph: Graph) -> Self;

    /// Checks the design for the verdict on the whole. `budget` is the work that a search gets.
    fn judge(&self, budget: u64, check: &mut Check) -> Result<Judgement, Error>;
}

/// What is known of all the properties of one variant together.
#[derive(Debug, Clone)]
pub struct Judgement {
    pub verdict: Verdict,
    /// Whether every property holds by a proof.
    pub is_proved: bool,
    /// The ids of the properties that have the verdict, unless it is that they hold.
    pub because: Vec<String>,
    pub runs: u64,
    /// The largest upper end of the intervals of the properties that have no `require`.
    pub bound: Option<f64>,
    pub search: Searched,
}

/// How the search of a check has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Searched {
    NotAtAll,
    WithinBudget,
    OverBudget,
}

/// Divides the risk of a wrong verdict among the probes (a Bonferroni correction).
///
/// Every probe has the same runs, so which are made depends on those. The risk is therefore shared among all the
/// verdicts that could be asked for, and not only those that are. Returns the confidence of the whole.
fn share_out_confidence(design: &Design, check: &mut Check, variants: i128) -> Result<f64, Error> {
    let confidence = statistical::demand(design, check)?.confidence;
    let verdicts = variants as f64 * design.graph.properties().len() as f64;
    check.settings.confidence = Some(1.0 - (1.0 - confidence) / verdicts);
    Ok(confidence)
}

/// Fails if the check has been cancelled, since half a search has no answer.
pub fn ensure_not_stopped(check: &Check) -> Result<(), Error> {
    let message = "the search was stopped before it had an answer";
    match check.settings.cancel.is_cancelled() {
        true => Err(Error::plain(Code::Cancelled, message, "give it more time, or fewer runs")),
        false => Ok(()),
    }
}
