//! Queries in UPPAAL's language about the model of a design.

use utran_methods::statistical::lineage;
use utran_sim::Lineage;
use utran_source::{Code, Sources};

use crate::{Answers, Check, Error, Method, Queries, Spec, Target};

impl Spec {
    /// Answers queries about the model that [`Self::compile`] gives, for the target that suits them.
    ///
    /// It is an error to mix statistical queries with symbolic ones, since the two targets are different models.
    pub fn query(&self, queries: &Queries, check: Check) -> Result<Answers, Error> {
        self.model_for(queries, check.settings.method)?.query(queries, check)
    }

    /// Returns the model that [`Self::query`] asks.
    #[doc(hidden)]
    pub fn model_for(&self, queries: &Queries, method: Option<Method>) -> Result<utran_smc::Model, Error> {
        let are_claims = queries.are_claims();
        if are_claims.contains(&true) && are_claims.contains(&false) {
            let message = "a spec has one model for statistical queries, and another for symbolic ones";
            return Err(Error::plain(Code::Usage, message, "ask them in two calls"));
        }
        let is_symbolic = are_claims.contains(&true) || method == Some(Method::Exhaustive);
        let export = self.compile(if is_symbolic { Target::Symbolic } else { Target::Smc })?.export()?;
        let inputs = postcard::to_allocvec(&self.design.recipe.as_deref()).unwrap_or_default();
        // Release 0.1.0 left the uniform times of an export to the engine.
        let lineage = Lineage { has_other_runs: true, ..lineage(&self.design) };
        utran_smc::Model::of_export(export, Sources::clone(&self.design.sources), &inputs, lineage)
    }
}

/// Says whether a file is an UPPAAL model, and so is neither a spec nor a UML model.
#[doc(hidden)]
pub fn is_uppaal_xml(bytes: &[u8]) -> bool {
    // No spec starts with `<`, and no UML model has UPPAAL's root. What is not plain ASCII is left out, as for UTF-16.
    let start = Vec::from_iter(bytes.iter().copied().filter(u8::is_ascii_graphic).take(1 << 20));
    start.starts_with(b"<") && start.windows(4).any(|part| part == b"<nta")
}
