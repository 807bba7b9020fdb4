//! Queries about a net: given as text, in a file with one on each line, or in a file of the Model Checking Contest.

use std::sync::Arc;

use utran_explore::Effort;
use utran_explore::store::StoreError;
use utran_source::public::Error;
use utran_source::{Sources, Span, decode};

use crate::compile::Compiled;
use crate::net::Claim;
use crate::pn::{self, Lexer, Parsed};
use crate::search::{Finding, Outcome, Searcher};
use crate::{Net, fingerprint, pnml};

/// A list of queries about one net, which [`Net::queries`] starts.
pub struct Queries<'a> {
    net: &'a Net,
    sources: Sources,
    asked: Vec<(Asked, Parsed<Claim>)>,
}

#[derive(Debug, Clone)]
pub struct Asked {
    pub id: String,
    pub text: String,
}

#[derive(Debug, Clone)]
pub struct Answer {
    /// The id is the contest's own, `reject/N` or `deadlock/N` for an assertion of the net, or else the query's
    /// position from 1.
    pub id: String,
    pub query: String,
    pub finding: Finding,
}

impl Answer {
    pub(crate) fn new(Asked { id, text }: Asked, finding: Finding) -> Self {
        Self { id, query: text, finding }
    }
}

impl Net {
    pub fn queries(&self) -> Queries<'_> {
        Queries { net: self, sources: (*self.sources).clone(), asked: Vec::new() }
    }

    pub fn has_assertions(&self) -> bool {
        !self.structure.assertions.is_empty()
    }

    pub(crate) fn assertions(&self) -> impl Iterator<Item = Asked> {
        let all = &self.structure.assertions;
        all.iter().enumerate().map(|(position, assertion)| {
            let nth = all[..=position].iter().filter(|other| other.keyword == assertion.keyword).count();
            let text = format!("{} {}", assertion.keyword, one_line(&self.sources, assertion.span));
            Asked { id: format!("{}/{nth}", assertion.keyword), text }
        })
    }
}

impl Queries<'_> {
    pub fn add(&mut self, text: &str) {
        let source = self.sources.add("the query", text);
        self.ask(None, Ok(Lexer::whole(&self.sources, source)));
    }

    pub fn add_file(&mut self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        let text = decode(bytes);
        if pnml::is_xml(&text) {
            let formulas = pnml::formulas(&mut self.sources, name, bytes, &self.net.aliases);
            let formulas = formulas.map_err(|error| Error::new(vec![error], &Arc::new(self.sources.clone())))?;
            formulas.into_iter().for_each(|(id, text)| self.ask(Some(id), text));
            return Ok(());
        }
        let source = self.sources.add(name, &text);
        let mut start = 0;
        for line in text.trim_start_matches('\u{feff}').split(['\r', '\n']) {
            if !line.trim().is_empty() && !line.trim().starts_with("//") {
                self.ask(None, Ok(Span::new(source, start..start + line.len())));
            }
            start += line.len() + 1;
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.asked.is_empty()
    }

    fn ask(&mut self, id: Option<String>, text: Parsed<Span>) {
        let id = id.unwrap_or_else(|| (self.asked.len() + 1).to_string());
        let asked = Asked { id, text: text.as_ref().map(|text| one_line(&self.sources, *text)).unwrap_or_default() };
        let formula = text.and_then(|text| Lexer::new(&mut self.sources, &[]).tokens(text, None)).and_then(pn::formula);
        self.asked.push((asked, formula.and_then(|formula| pn::claim(&self.net.structure, &self.net.names, &formula))));
    }

    /// Answers the queries in their order. Those about single markings share one search.
    pub fn answer(self, effort: &Effort) -> Result<Vec<Answer>, StoreError> {
        let Self { net, sources, asked } = self;
        let mut conditions = Vec::new();
        let mut letters = Vec::new();
        let mut texts = Vec::new();
        for (asked, claim) in &asked {
            match claim {
                Ok(Claim::Never(condition) | Claim::Possibly(condition)) => {
                    conditions.push(condition.clone());
                    texts.push(asked.text.as_str());
                }
                Ok(Claim::OnEveryRun { letter, .. }) => letters.push(letter.clone()),
                Err(_) => {}
            }
        }
        let code = Compiled::new(&net.structure, &[&conditions[..], &letters].concat(), net.back_end);
        let sources = Arc::new(sources);
        let searcher = Searcher { net, code: &code, sources: &sources, effort };

        let mut shared = Vec::new();
        if let mut open @ 1.. = conditions.len() {
            let purpose = fingerprint::of_reachability_queries(texts);
            let reachability = searcher.reach(&purpose, conditions.len(), |_, _| {
                open -= 1;
                open == 0
            })?;
            shared = (0..conditions.len())
                .rev()
                .map(|question| searcher.never(&reachability, question, false))
                .collect::<Result<_, _>>()?;
        }
        let mut letters = conditions.len()..;
        let answers = asked.into_iter().map(|(asked, claim)| {
            let finding = match claim {
                Ok(Claim::Never(_)) => shared.pop(),
                Ok(Claim::Possibly(_)) => shared.pop().map(opposite),
                Ok(Claim::OnEveryRun { opposite, .. }) => letters
                    .next()
                    .map(|letter| searcher.on_no_run(&fingerprint::of_temporal_query(&asked.text), &opposite, letter))
                    .transpose()?,
                Err(error) => Some(Finding::refused(error, &sources)),
            };
            Ok(Answer::new(asked, finding.ok_or(StoreError::Damaged)?))
        });
        answers.collect()
    }
}

fn opposite(finding: Finding) -> Finding {
    let outcome = match finding.outcome {
        Outcome::Holds => Outcome::Violated,
        Outcome::Violated => Outcome::Holds,
        other @ (Outcome::Undecided(_) | Outcome::Failed(_)) => other,
    };
    Finding { outcome, ..finding }
}

fn one_line(sources: &Sources, span: Span) -> String {
    Vec::from_iter(sources.text(span.source())[span.bytes()].lines().map(str::trim)).join(" ")
}
