//! The comments and the names by which an export tells its reader what each part is.

use utran_automata::{Declaration, Family};

use super::{Expansion, Frame};
use crate::instance::Kin;

impl Expansion<'_> {
    /// Puts a heading above global declarations, unless those before them come from the same pattern.
    pub(super) fn introduce(&mut self, declarations: &mut [Declaration]) {
        let Some(first) = declarations.first_mut() else { return };
        let Frame { pattern, role, .. } = *self.frame();
        let is_new = self.last_to_declare.replace(&pattern.name) != Some(&pattern.name);
        let heading = match pattern.name.as_str() {
            "constant" => Vec::from_iter((!role.is_empty()).then(|| role.into())),
            _ if is_new => pattern.introduction(),
            _ => Vec::new(),
        };
        first.comment.splice(..0, heading);
    }

    /// Returns the family of the automaton that the innermost pattern makes.
    pub(super) fn family(&self) -> Family {
        let Frame { pattern, kin, .. } = *self.frame();
        let of_pattern = || heck::AsUpperCamelCase(&pattern.name).to_string().into();
        let (name, part, is_generic) = match kin {
            Kin::Pattern => (of_pattern(), None, false),
            Kin::AnyActor => (of_pattern(), None, true),
            Kin::Part(name, part) => (name.clone(), Some(part.clone()), false),
        };
        let comment = part.into_iter().chain(pattern.introduction()).collect();
        Family { name, comment, is_generic, arguments: Vec::new() }
    }
}
