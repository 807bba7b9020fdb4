//! Which queries are asked, and what each of them means.

use utran_automata::question::Question;
use utran_source::{Code, Diagnostic, Severity, Sources};
use utran_uppaal::{Document, WrittenQuery};

/// What to ask of a [`Model`](crate::Model), in order. With nothing added, it is the queries that are stored there.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Queries(Vec<Given>);

#[derive(Debug, Clone)]
enum Given {
    Text(String),
    File(String, Vec<u8>),
}

/// A query that gets an answer, if only an error.
pub(super) struct Asked {
    pub id: String,
    pub written: WrittenQuery,
    pub question: Result<Question, Diagnostic>,
}

impl Queries {
    /// Those that are stored in the model.
    pub fn new() -> Self {
        Self::default()
    }

    /// One query, such as `Pr[<=10](<> Lamp.on)`. The comment of a stored query stands for that query.
    pub fn text(mut self, query: impl Into<String>) -> Self {
        self.0.push(Given::Text(query.into()));
        self
    }

    /// Those of a `.q` file. Diagnostics call it by this name.
    pub fn file(mut self, name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        self.0.push(Given::File(name.into(), bytes.into()));
        self
    }

    /// Lists of queries have headings, and queries for other engines. Those become warnings.
    pub(super) fn resolve(
        &self,
        document: &mut Document,
        sources: &mut Sources,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Vec<Asked>, Diagnostic> {
        let mut asked = Vec::new();
        for (written, is_listed) in self.written(document, sources)? {
            let question = document.resolve(&written).transpose().unwrap_or_else(|| {
                Err(Diagnostic::error(Code::Unsupported, written.span(), "this is not a query", FORMS))
            });
            match question {
                Err(_) if is_listed && written.text().is_empty() => {}
                Err(refusal)
                    if is_listed && (refusal.code, refusal.span) == (Code::Unsupported, Some(written.span())) =>
                {
                    let message = format!("{}, so it is passed over", refusal.message);
                    warnings.push(Diagnostic { severity: Severity::Warning, message, ..refusal });
                }
                question => asked.push(Asked { id: written.text(), written, question }),
            }
        }
        let comments = Vec::from_iter(asked.iter().map(|asked| asked.written.comment.clone()));
        for (asked, comment) in asked.iter_mut().zip(&comments) {
            if is_a_name(comment) && comments.iter().filter(|other| *other == comment).count() == 1 {
                asked.id.clone_from(comment);
            }
        }
        match asked.is_empty() {
            true => Err(Diagnostic::error(Code::Usage, None, "there is no statistical query to answer", FORMS)),
            false => Ok(asked),
        }
    }

    /// Each with whether it comes from a list.
    fn written(&self, document: &Document, sources: &mut Sources) -> Result<Vec<(WrittenQuery, bool)>, Diagnostic> {
        let listed = |queries: Vec<WrittenQuery>| queries.into_iter().map(|query| (query, true));
        let in_model = |query: WrittenQuery| query.with_options(&document.options);
        let mut all = Vec::from_iter(listed(if self.0.is_empty() { document.queries.clone() } else { Vec::new() }));
        for (number, given) in (1..).zip(&self.0) {
            match given {
                Given::File(name, bytes) => {
                    all.extend(listed(
                        WrittenQuery::read_file(sources, name, bytes)?.into_iter().map(in_model).collect(),
                    ));
                }
                Given::Text(text) => {
                    let typed = || in_model(WrittenQuery::given(sources, &format!("query {number}"), text));
                    all.push((stored(document, text)?.cloned().unwrap_or_else(typed), false));
                }
            }
        }
        Ok(all)
    }
}

/// One word, or the id of a property: the name of a transaction may have spaces.
fn is_a_name(comment: &str) -> bool {
    match comment.split_once(char::is_whitespace) {
        Some((first, _)) => first.contains('/') && !first.contains(':') && !comment.contains('\n'),
        None => !comment.is_empty(),
    }
}

/// That which has this text or is called so. It comes with its own options, so that a run of it can be replayed.
fn stored<'a>(document: &'a Document, text: &str) -> Result<Option<&'a WrittenQuery>, Diagnostic> {
    let all = || document.queries.iter().filter(|query| query.asks_something());
    if let Some(same) = all().find(|query| query.text() == text) {
        return Ok(Some(same));
    }
    // No comment that looks like a query may stand for another.
    let mut called = all().filter(|query| query.comment == text && !text.is_empty() && !text.contains("<="));
    match (called.next(), called.next()) {
        (_, Some(second)) => {
            let message = format!("several queries have the comment `{text}`");
            Err(Diagnostic::error(Code::Duplicate, second.span(), message, "give the query itself"))
        }
        (only, None) => Ok(only),
    }
}

const FORMS: &str = "ask `Pr[<=T](<> p)`, `E[<=T; N](max: e)` or `simulate [<=T; N] {e}`";
