//! The one object that `--json` prints.

use std::fmt;

use serde::Serialize;
use utran::{Diagnostic, Margins, Report, Severity};

use crate::verdict_word;

const FORMAT: u32 = 1;

/// It displays as JSON.
#[derive(Serialize)]
pub struct Document<'a> {
    format: u32,
    #[serde(flatten)]
    check: Option<Check<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    xml: Option<&'a str>,
    diagnostics: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct Check<'a> {
    system: &'a str,
    seed: u64,
    horizon: Option<f64>,
    time_unit: Option<&'static str>,
    complete: bool,
    results: Vec<Entry<'a>>,
    not_modelled: &'a [&'a str],
    margins: &'a Margins,
}

#[derive(Serialize)]
struct Entry<'a> {
    id: &'a str,
    verdict: Option<&'static str>,
    method: &'static str,
    runs: u64,
    count: u64,
    low: f64,
    high: f64,
    confidence: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    tolerance: Option<f64>,
    event: &'a str,
}

#[derive(Serialize)]
pub struct Message<'a> {
    severity: &'static str,
    code: &'a str,
    message: &'a str,
    hint: &'a str,
    file: Option<&'a str>,
    line: Option<usize>,
    column: Option<usize>,
}

impl<'a> Document<'a> {
    pub fn new(diagnostics: impl IntoIterator<Item = impl Into<Message<'a>>>) -> Self {
        Self { format: FORMAT, check: None, xml: None, diagnostics: diagnostics.into_iter().map(Into::into).collect() }
    }

    pub fn with_xml(self, xml: &'a str) -> Self {
        Self { xml: Some(xml), ..self }
    }

    pub fn with_report(self, report: &'a Report) -> Self {
        let results = report.outcomes().iter().map(|outcome| Entry {
            id: outcome.id(),
            verdict: outcome.verdict().map(verdict_word),
            method: "statistical",
            runs: report.runs(),
            count: outcome.count(),
            low: outcome.low(),
            high: outcome.high(),
            confidence: report.confidence(),
            tolerance: outcome.tolerance(),
            event: outcome.event(),
        });
        let check = Check {
            system: report.name(),
            seed: report.seed(),
            horizon: report.horizon(),
            time_unit: report.is_in_seconds().then_some("s"),
            complete: report.runs() == report.planned_runs(),
            results: results.collect(),
            not_modelled: report.not_modelled(),
            margins: report.margins(),
        };
        Self { check: Some(check), ..self }
    }
}

impl fmt::Display for Document<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}", serde_json::to_string_pretty(self).map_err(|_| fmt::Error)?)
    }
}

impl<'a> Message<'a> {
    /// An error that points at no place in a spec.
    pub fn error(code: &'a str, message: &'a str, hint: &'a str) -> Self {
        Self { severity: "error", code, message, hint, file: None, line: None, column: None }
    }
}

impl<'a> From<&'a Diagnostic> for Message<'a> {
    fn from(diagnostic: &'a Diagnostic) -> Self {
        Self {
            severity: if diagnostic.severity() == Severity::Warning { "warning" } else { "error" },
            file: diagnostic.file(),
            line: diagnostic.line(),
            column: diagnostic.column(),
            ..Self::error(diagnostic.code(), diagnostic.message(), diagnostic.hint())
        }
    }
}
