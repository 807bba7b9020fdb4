//! The package of controllers, whose contents are read as a spec would declare them.
//!
//! Elsewhere, a model may hold classes that have nothing to do with the design, and names are only names. In this
//! package everything counts, in its order, and names and comments say what UML has no element for. It is marked by its
//! URI, which needs no profile.

use utran_syntax::token_ranges;

use crate::element::ElementId;
use crate::model::Model;

pub const URI: &str = "utran:controllers";

/// Returns whether an element is such a package, or lies in one.
pub fn contains(model: &Model, element: ElementId) -> bool {
    model.lineage(element).any(|owner| model.elements[owner].get("URI").is_some_and(|uri| uri.trim() == URI))
}

/// Splits the name of an array, such as `door[1..N]`, into the name itself and the indices with their brackets.
pub fn split_indices(name: &str) -> Option<(&str, &str)> {
    name.split_at_checked(name.find('[')?).map(|(name, indices)| (name.trim(), indices))
}

/// Splits the name of a signal such as `Sample commits` into the actor and the answer.
pub fn split_answer(name: &str) -> Option<(&str, &str)> {
    name.rsplit_once(' ').filter(|(_, answer)| matches!(*answer, "commits" | "aborts"))
}

/// Returns the parameters, with their brackets, in the name of a trigger such as `notify(door, status)`.
pub fn parameters(trigger: &str) -> Option<&str> {
    token_ranges(trigger).find(|token| &trigger[token.clone()] == "(").map(|bracket| &trigger[bracket.start..])
}
