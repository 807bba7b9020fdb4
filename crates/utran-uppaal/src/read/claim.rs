//! Parses a query about all that can happen: one of UPPAAL's symbolic forms, or LTL.

use utran_automata::model::Term;
use utran_automata::question::{Claim, Extremum, Mitl, RunSet};
use utran_automata::{Parser, Resolver};
use utran_source::Spanned;

use super::text::Text;
use super::written::one_line;
use super::{Parsed, mitl};

struct ClaimParser<'a, 'b> {
    text: &'a Text,
    parser: &'a mut Parser<'b>,
    resolver: &'a mut Resolver,
}

/// Returns whether a query with these tokens is a claim, which a search answers.
pub fn is_claim(tokens: &[&str]) -> bool {
    // These letters also stand in the ids of properties, such as `deadline/R` and `deadline/Zum Räumen`.
    let is_operator = |three: &[&str]| {
        matches!(three[1], "U" | "R" | "X") && three[0] != "/" && three.iter().all(|token| token.is_ascii())
    };
    let has_ltl = matches!(tokens, ["X", _, ..])
        || tokens.windows(2).any(|pair| matches!(pair, ["[", "]"] | ["<", ">"]))
        || tokens.windows(3).any(is_operator);
    match tokens {
        ["Pr" | "simulate", ..] | ["E", "[", "<=" | "#", ..] => false,
        ["sup" | "inf" | "bounds", ":" | "{", ..] | ["A" | "E", "[", "]", ..] => true,
        ["E", "[", ..] => false,
        _ => has_ltl || tokens.contains(&"-->"),
    }
}

pub fn claim(text: &Text, resolver: &mut Resolver) -> Parsed<Claim> {
    let leads_to = Parser::tokens(text.as_str()).any(|bytes| &text.as_str()[bytes] == "-->");
    text.parse(|parser| ClaimParser { text, parser, resolver }.claim(leads_to))
}

impl ClaimParser<'_, '_> {
    fn claim(&mut self, leads_to: bool) -> Parsed<Claim> {
        Ok(if self.parser.eat_all(&["E", "<", ">"]) {
            Claim::Reachable(self.truth()?)
        } else if self.parser.eat_all(&["A", "[", "]"]) {
            Claim::Unreachable(Term::Not(self.truth()?.into()))
        } else if self.parser.eat_all(&["E", "[", "]"]) {
            Claim::SomeRun(self.atom()?.always(), self.runs(false)?)
        } else if self.parser.eat_all(&["A", "<", ">"]) {
            Claim::NoRun(self.atom()?.eventually().negated(), self.runs(false)?)
        } else if let (word @ ("sup" | "inf" | "bounds"), ":" | "{") = (self.parser.peek(), self.parser.ahead(1)) {
            self.extremes(word)?
        } else if leads_to {
            let cause = self.atom()?;
            self.parser.expect("-->")?;
            Claim::NoRun(cause.leads_to(self.atom()?).negated(), self.runs(false)?)
        } else {
            let Spanned { value, span } = self.parser.spanned(Parser::linear)?;
            Claim::NoRun(mitl::resolve_ltl(&value, span, self.resolver)?.negated(), self.runs(true)?)
        })
    }

    /// Parses `sup{premise}: a, b`, and the same with `inf` or `bounds`.
    fn extremes(&mut self, word: &str) -> Parsed<Claim> {
        self.parser.eat(word);
        let mut premise = Term::Int(1);
        let mut written = String::new();
        if self.parser.eat("{") {
            let expr = self.parser.spanned(Parser::expression)?;
            premise = self.resolver.truth(&expr)?;
            written = format!("{{{}}}", one_line(self.text.part(expr.span)));
            self.parser.expect("}")?;
        }
        self.parser.expect(":")?;
        let mut values = Vec::new();
        for value in self.parser.separated(|parser| parser.spanned(Parser::expression))? {
            let term = self.resolver.extent(&value)?;
            let shown = one_line(self.text.part(value.span));
            for end in ["inf", "sup"].into_iter().filter(|end| word == *end || word == "bounds") {
                values.push(Extremum {
                    text: format!("{end}{written}: {shown}"),
                    term: term.clone(),
                    is_most: end == "sup",
                });
            }
        }
        Ok(Claim::Extremes { premise, values })
    }

    /// Parses clauses such as `with weak fairness for P, Q with strong fairness for R`.
    fn runs(&mut self, lets_time_pass: bool) -> Parsed<RunSet> {
        let mut runs = RunSet { lets_time_pass, ..RunSet::default() };
        while self.parser.eat("with") {
            let fair = match self.parser.peek() {
                "weak" => &mut runs.weakly_fair,
                "strong" => &mut runs.strongly_fair,
                _ => return Err(self.parser.expected("`weak fairness` or `strong fairness`")),
            };
            self.parser.eat(self.parser.peek());
            self.parser.expect("fairness")?;
            runs.lets_time_pass = true;
            if !self.parser.eat("for") {
                fair.extend(self.resolver.processes(None)?);
                continue;
            }
            for process in self.parser.separated(|parser| parser.spanned(Parser::place))? {
                fair.extend(self.resolver.processes(Some(&process))?);
            }
        }
        Ok(runs)
    }

    fn atom(&mut self) -> Parsed<Mitl> {
        self.truth().map(Mitl::atom)
    }

    fn truth(&mut self) -> Parsed<Term> {
        let expr = self.parser.spanned(Parser::expression)?;
        self.resolver.truth(&expr)
    }
}
