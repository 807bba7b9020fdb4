//! Diagnostics about UML elements.

use std::fmt::Display;

use utran_source::{Code, Diagnostic, Diagnostics, Element, Severity, Sources};

use crate::element::ElementId;

#[derive(Debug, PartialEq)]
pub struct Problem {
    element: Option<ElementId>,
    diagnostic: Diagnostic,
}

pub type Checked<T> = Result<T, Problem>;

#[derive(Default)]
pub struct Problems(Vec<Problem>);

/// Why a file cannot be read at all.
pub struct Failure(Box<(Element, Diagnostic)>);

impl Problem {
    pub fn error(code: Code, element: impl Into<Option<ElementId>>, message: impl Display, hint: impl Display) -> Self {
        Self { element: element.into(), diagnostic: Diagnostic::error(code, None, message, hint) }
    }

    /// Returns the error for a breach of one of the nine rules of the UTRAN profile.
    pub fn rule(number: u8, element: ElementId, message: impl Display, hint: impl Display) -> Self {
        Self::error(Code::Profile, element, format!("rule {number}: {message}"), hint)
    }
}

impl Problems {
    pub fn push(&mut self, problem: Problem) {
        let alike = self.0.iter().filter(|old| old.diagnostic.severity == problem.diagnostic.severity);
        if alike.count() < Diagnostics::LIMIT && !self.0.contains(&problem) {
            self.0.push(problem);
        }
    }

    pub fn warn(&mut self, Problem { element, diagnostic }: Problem) {
        self.push(Problem { element, diagnostic: Diagnostic { severity: Severity::Warning, ..diagnostic } });
    }

    /// Keeps the error, if there is one, so that the caller can go on and find more.
    pub fn keep<T>(&mut self, checked: Checked<T>) -> Option<T> {
        checked.map_err(|problem| self.push(problem)).ok()
    }

    pub fn has_errors(&self) -> bool {
        self.0.iter().any(|problem| problem.diagnostic.severity == Severity::Error)
    }

    /// Adds the problems to `diagnostics`, in the order of their elements. `describe` says where an element is.
    pub fn report(
        mut self,
        describe: impl Fn(ElementId) -> Element,
        sources: &mut Sources,
        diagnostics: &mut Diagnostics,
    ) {
        self.0.sort_by_key(|problem| problem.element);
        for Problem { element, diagnostic } in self.0 {
            diagnostics
                .push(Diagnostic { span: element.map(|element| sources.point_at(describe(element))), ..diagnostic });
        }
    }
}

impl Failure {
    pub fn new(code: Code, place: Element, message: impl Display, hint: impl Display) -> Self {
        Self((place, Diagnostic::error(code, None, message, hint)).into())
    }

    pub fn report(self, sources: &mut Sources, diagnostics: &mut Diagnostics) {
        let (place, diagnostic) = *self.0;
        diagnostics.push(Diagnostic { span: Some(sources.point_at(place)), ..diagnostic });
    }
}
