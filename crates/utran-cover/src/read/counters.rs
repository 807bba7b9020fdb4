//! The `.spec` format of mist, read literally: updates are simultaneous, and what is not updated stays.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::sync::Arc;

use indexmap::IndexSet;
use logos::{Logos, SpannedIter};
use utran_source::{Code, Diagnostic, SourceId, Span};

use super::Parsed;
use crate::certify::Invariant;
use crate::system::{Broadcast, Goal, Rule, System, Target, Transfer};
use crate::vector::{State, Vector};

const SECTIONS: [&str; 5] = ["vars", "rules", "init", "target", "invariants"];
const MAX_NUMBER: u32 = 1_000_000;
/// A file may have this many counters, since the search of a trie recurses over them.
const MAX_COUNTERS: usize = 10_000;
/// One rule may be split into this many cases, by its upper bounds and by which counter of a sum pays for a
/// subtraction.
const MAX_CASES: usize = 10_000;

#[derive(Logos, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"\s+")]
#[logos(skip(r"#[^\r\n]*", allow_greedy = true))]
enum Token {
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")]
    Word,
    #[regex(r"[0-9]+")]
    Number,
    #[regex(r">=|->|[-+=,;'\[\]]")]
    Symbol,
}

/// The lower and upper bounds of some counters.
type Bounds = BTreeMap<State, (u32, Option<u32>)>;
/// The new values of some counters, each as a sum of counters plus a constant.
type Updates = BTreeMap<State, (Vec<State>, i64)>;

struct Reader<'a> {
    source: SourceId,
    text: &'a str,
    tokens: Peekable<SpannedIter<'a, Token>>,
    names: IndexSet<&'a str>,
}

pub fn read(source: SourceId, text: &str, warnings: &mut Vec<Diagnostic>) -> Parsed<(System, Vec<Goal>)> {
    let mut reader = Reader { source, text, tokens: Token::lexer(text).spanned().peekable(), names: IndexSet::new() };
    let mut system = System::default();
    let mut broadcasts = IndexSet::new();
    reader.variables()?;
    reader.expect("rules")?;
    for number in 1.. {
        if !reader.has_name() {
            break;
        }
        let span = reader.span();
        let name = Arc::<str>::from(format!("rule {number}"));
        let (guard, updates) = reader.rule()?;
        let cases = cases(&guard, &updates).ok_or_else(|| {
            Diagnostic::error(Code::Limit, span, "this rule has too many cases", "use smaller numbers")
        })?;
        let broadcast =
            Some(broadcast(&guard, &updates)).filter(|it| !it.is_silent()).map(|it| broadcasts.insert_full(it).0);
        system.rules.extend(cases.into_iter().map(|needs| Rule {
            name: name.clone(),
            gives: apply(&updates, &needs),
            needs,
            broadcast,
        }));
    }
    system.broadcasts = broadcasts.into_iter().collect();

    let span = reader.span();
    let start = reader.expect("init").and_then(|()| reader.bounds())?;
    if start.values().any(|(least, most)| most.is_some_and(|most| most < *least)) {
        return Err(Diagnostic::error(
            Code::BadValue,
            span,
            "no state meets all of `init`",
            "remove the bound that contradicts another",
        ));
    }
    for (state, name) in (0..).zip(&reader.names) {
        let (least, most) = start.get(&state).copied().unwrap_or((0, None));
        system.add_state((*name).into(), least, most);
    }
    let targets = reader.targets()?;
    if reader.eat("invariants") {
        reader.invariants(&mut system, warnings)?;
    }
    match reader.peek() {
        "" => Ok((system, vec![Goal { name: "target".into(), targets }])),
        _ => Err(reader.expected("the end")),
    }
}

impl<'a> Reader<'a> {
    fn variables(&mut self) -> Parsed<()> {
        self.expect("vars")?;
        while self.has_name() {
            let span = self.span();
            let name = self.take();
            if !self.names.insert(name) {
                return Err(Diagnostic::error(
                    Code::Duplicate,
                    span,
                    format!("`{name}` is declared twice"),
                    "remove one",
                ));
            } else if self.names.len() > MAX_COUNTERS {
                let message = format!("there are more than {MAX_COUNTERS} counters");
                return Err(Diagnostic::error(Code::Limit, span, message, "describe the process by its variables"));
            }
        }
        Ok(())
    }

    fn rule(&mut self) -> Parsed<(Bounds, Updates)> {
        let guard = self.bounds()?;
        let mut updates = Updates::new();
        self.expect("->")?;
        while !self.eat(";") {
            if !updates.is_empty() {
                self.expect(",").map_err(|_| self.expected("`,` or `;`"))?;
            }
            let span = self.span();
            let state = self.counter()?;
            self.expect("'").and_then(|()| self.expect("="))?;
            if updates.insert(state, self.sum()?).is_some() {
                return Err(Diagnostic::error(
                    Code::Duplicate,
                    span,
                    "this rule updates it twice",
                    "updates are simultaneous; keep one",
                ));
            }
        }
        Ok((guard, updates))
    }

    fn sum(&mut self) -> Parsed<(Vec<State>, i64)> {
        let mut counters = Vec::new();
        let mut constant = 0;
        loop {
            match self.has_name() {
                true => counters.push(self.counter()?),
                false => constant += i64::from(self.number()?),
            }
            while self.eat("-") {
                constant -= i64::from(self.number()?);
            }
            if constant.unsigned_abs() > MAX_NUMBER.into() {
                return Err(self.expected(&format!("a sum of at most {MAX_NUMBER}")));
            } else if !self.eat("+") {
                return Ok((counters, constant));
            }
        }
    }

    /// Reads a conjunction of bounds, which ends where a comma is missing.
    fn bounds(&mut self) -> Parsed<Bounds> {
        let mut bounds = Bounds::new();
        loop {
            if !self.eat("true") {
                let (least, most) = bounds.entry(self.counter()?).or_insert((0, None));
                let (low, high) = self.interval()?;
                *least = low.max(*least);
                *most = most.iter().copied().chain(high).min();
            }
            if !self.eat(",") {
                return Ok(bounds);
            }
        }
    }

    fn interval(&mut self) -> Parsed<(u32, Option<u32>)> {
        if self.eat(">=") {
            Ok((self.number()?, None))
        } else if self.eat("=") {
            self.number().map(|number| (number, Some(number)))
        } else if self.eat("in") {
            let low = self.expect("[").and_then(|()| self.number())?;
            let high = self.expect(",").and_then(|()| self.number())?;
            if high < low {
                return Err(Diagnostic::error(
                    Code::BadValue,
                    self.span(),
                    "this is empty",
                    "put the smaller end first",
                ));
            }
            self.expect("]").map(|()| (low, Some(high)))
        } else {
            Err(self.expected("`>=`, `=` or `in`"))
        }
    }

    fn targets(&mut self) -> Parsed<Vec<Target>> {
        self.expect("target")?;
        let mut targets = Vec::new();
        while targets.is_empty() || self.has_name() {
            let bounds = self.bounds()?;
            let least = bounds.iter().map(|(state, (least, _))| (*state, *least)).collect();
            let most = bounds.iter().filter_map(|(state, (_, most))| Some((*state, (*most)?))).collect();
            targets.push(Target { least, most, choices: Vec::new() });
        }
        Ok(targets)
    }

    /// Reads the `invariants` section, in which `x = 2` is a weight. A group with a counter that has no bound at first
    /// says nothing, and is dropped.
    fn invariants(&mut self, system: &mut System, warnings: &mut Vec<Diagnostic>) -> Parsed<()> {
        let mut kept = Vec::new();
        while self.has_name() {
            let span = self.span();
            let weights = self.bounds()?.into_iter().map(|(state, (weight, _))| (state, weight));
            match Invariant::new(system, weights.collect()) {
                Some(invariant) if invariant.is_preserved(system, &kept) => kept.push(invariant),
                Some(_) if warnings.len() < utran_source::Diagnostics::LIMIT => {
                    let message = "this invariant cannot be confirmed, and is not used";
                    warnings.push(Diagnostic::warning(Code::Unused, span, message, "a missing comma starts a new one"));
                }
                _ => {}
            }
        }
        system.candidate_invariants = kept.into_iter().map(|invariant| invariant.weights).collect();
        Ok(())
    }

    fn counter(&mut self) -> Parsed<State> {
        if !self.has_name() {
            return Err(self.expected("a counter"));
        }
        let span = self.span();
        let name = self.take();
        let unknown = || Diagnostic::unknown("counter", name, span, self.names.iter().copied(), "list it after `vars`");
        self.names.get_index_of(name).map(|state| state as State).ok_or_else(unknown)
    }

    fn number(&mut self) -> Parsed<u32> {
        let number = self.peek().parse().ok().filter(|number| *number <= MAX_NUMBER);
        number.inspect(|_| _ = self.take()).ok_or_else(|| self.expected(&format!("a number up to {MAX_NUMBER}")))
    }

    fn has_name(&mut self) -> bool {
        matches!(self.tokens.peek(), Some((Ok(Token::Word), _))) && !SECTIONS.contains(&self.peek())
    }

    fn span(&mut self) -> Span {
        let end = self.text.trim_end().len();
        Span::new(self.source, self.tokens.peek().map_or(end..end, |(_, bytes)| bytes.clone()))
    }

    fn peek(&mut self) -> &'a str {
        &self.text[self.span().bytes()]
    }

    fn take(&mut self) -> &'a str {
        self.tokens.next().map_or("", |(_, bytes)| &self.text[bytes])
    }

    fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && self.tokens.next().is_some()
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn expected(&mut self, what: &str) -> Diagnostic {
        let found = if self.peek().is_empty() { "the end".into() } else { format!("`{}`", self.peek().escape_debug()) };
        Diagnostic::error(
            Code::Syntax,
            self.span(),
            format!("expected {what}, and found {found}"),
            "see docs/reference/broadcast.md for the format",
        )
    }
}

/// Returns the minimal vectors in which a rule can fire and no counter gets negative. A counter with an upper bound has
/// its exact value in each.
fn cases(guard: &Bounds, updates: &Updates) -> Option<IndexSet<Vector>> {
    let mut cases = IndexSet::from([guard.iter().map(|(state, (least, _))| (*state, *least)).collect::<Vector>()]);
    let with = |case: &Vector, state, more| case.plus(&Vector::from_iter([(state, more)]));
    for (state, least, most) in guard.iter().filter_map(|(state, (least, most))| Some((*state, *least, (*most)?))) {
        let wider = cases.iter().flat_map(|case| (least..=most).map(move |count| with(case, state, count - least)));
        cases = Some(IndexSet::from_iter(wider.take(MAX_CASES + 1))).filter(|cases| cases.len() <= MAX_CASES)?;
    }
    for (counters, constant) in updates.values() {
        let open = IndexSet::<State>::from_iter(
            counters.iter().copied().filter(|it| guard.get(it).is_none_or(|it| it.1.is_none())),
        );
        let mut next = 0;
        let mut enough = IndexSet::new();
        while let Some(case) = cases.get_index(next).cloned() {
            let missing = -value((counters, *constant), &case);
            let step = if counters.len() == 1 { missing as u32 } else { 1 };
            match missing {
                ..=0 => _ = enough.insert(case),
                _ if cases.len() > MAX_CASES => return None,
                _ => cases.extend(open.iter().map(|state| with(&case, *state, step))),
            }
            next += 1;
        }
        cases = enough;
    }
    Some(cases)
}

fn value((counters, constant): (&[State], i64), vector: &Vector) -> i64 {
    constant + counters.iter().map(|state| i64::from(vector.count(*state))).sum::<i64>()
}

fn apply(updates: &Updates, vector: &Vector) -> Vector {
    let kept = vector.iter().copied().filter(|(state, _)| !updates.contains_key(state));
    kept.chain(
        updates.iter().map(|(state, (counters, constant))| (*state, value((counters, *constant), vector) as u32)),
    )
    .collect()
}

/// Returns the broadcast that says what happens to the processes beyond those that a case needs.
fn broadcast(guard: &Bounds, updates: &Updates) -> Broadcast {
    let mut ends = BTreeMap::from_iter(updates.keys().map(|state| (*state, Vec::new())));
    for (end, (counters, _)) in updates {
        counters.iter().for_each(|state| ends.entry(*state).or_insert_with(|| vec![*state]).push(*end));
    }
    let mut transfers = BTreeMap::from_iter(ends.into_iter().map(|(state, ends)| (state, Transfer::Becomes(ends))));
    transfers.extend(guard.iter().filter(|(_, (_, most))| most.is_some()).map(|(state, _)| (*state, Transfer::Blocks)));
    Broadcast::new(transfers)
}
