//! Derives a protocol's summary from its options, the library's parts that it uses, and what its own code touches.

use foldhash::{HashMap, HashSet};
use utran_automata::{Expr, Name, Visit, Visitor};
use utran_source::{Code, Diagnostic, Diagnostics, Span};

use super::{HOOKS_FILE, PROTOCOL_PATTERN, Selection};
use crate::notation::Item;
use crate::summary::{Ceilings, Inheritance, Stated, Summary, Validation, Versions, Waiting};

/// The functions and the channel by which a protocol's code aborts a transaction.
const WAYS_TO_ABORT: [&str; 4] = ["abort_job", "condemn", "invalidate", "cancel"];
/// The variables that decide how urgent a job is.
const URGENCIES: [&str; 2] = ["urgency", "own_priority"];

/// What is reached from a protocol's manager and hooks.
#[derive(Default)]
struct Reached {
    /// Each pattern that may be used, and whether it is used whatever the options and the design are.
    patterns: HashMap<Name, bool>,
    /// The argument of each use of `inheritance`.
    inheritors: Vec<Expr>,
    /// Each name in the protocol's own code, which is all that is reached but the library's parts.
    names: HashSet<Name>,
    /// Whether that code may assign to one of [`URGENCIES`].
    sets_urgencies: bool,
}

impl Selection<'_> {
    /// Returns the summary of the selected protocol, and the names of the patterns that it may use. A statement that
    /// does not fit the protocol is an error.
    pub(super) fn summarize(&self, stated: &Stated, diagnostics: &mut Diagnostics) -> (Summary, HashSet<Name>) {
        let Stated { guarantees, waiting, ceilings, validation, one_writer, dialect, levels } = stated;
        let reached = self.reach();
        let reads_lock = self.is_on("READS_LOCK");
        let writes_lock = self.is_on("WRITES_LOCK");
        let locks = reads_lock || writes_lock;
        let derived_validation = self.validation(&reached);
        let mut require = |span: Option<Span>, fits: bool, need: &str| {
            if let Some(span) = span.filter(|_| !fits) {
                let message = format!("this is said of a protocol that does not {need}");
                diagnostics.push(Diagnostic::error(Code::Pattern, span, message, "leave the line out"));
            }
        };
        require(waiting.map(|it| it.span), locks, "lock");
        let of_items = ceilings.filter(|it| it.value != Ceilings::ByRequest);
        require(of_items.map(|it| it.span), reached.may_use("ceilings"), "use `ceilings()`");
        let level = levels.iter().flatten().map(|it| it.span).next();
        require(level, self.is_on("SNAPSHOT_ON_DEMAND"), "have `SNAPSHOT_ON_DEMAND`");
        require(level, stated.all_levels().is_some(), "state all three levels");
        require(validation.map(|it| it.span), reached.may_use("first_committer_wins"), "use `first_committer_wins()`");

        let ceilings = match ceilings {
            Some(stated) => stated.value,
            None if reached.may_use("ceilings") => Ceilings::Unknown,
            None => Ceilings::None,
        };
        let summary = Summary {
            reads_lock,
            writes_lock,
            waiters_ask_again: self.is_on("WAITERS_ASK_AGAIN"),
            waiting: match waiting {
                Some(stated) => stated.value,
                None if !locks => Waiting::Never,
                None if reached.aborts() => Waiting::Unknown,
                None => Waiting::Always,
            },
            inheritance: reached.inheritance(ceilings),
            ceilings,
            versions: match (self.is_on("PRIVATE_WRITES"), self.is_on("SNAPSHOT_READS")) {
                (false, _) => Versions::InPlace,
                (true, false) => Versions::LatestCommitted,
                (true, true) => Versions::Snapshot,
            },
            validation: validation.map_or(derived_validation, |stated| stated.value),
            guarantees: guarantees.map(|stated| stated.value),
            takes_snapshots_on_demand: self.is_on("SNAPSHOT_ON_DEMAND"),
            locks_database: self.is_on("LOCKS_DATABASE"),
            has_one_writer: one_writer.is_some(),
            levels: stated.all_levels(),
            dialect: dialect.map(|stated| stated.value),
        };
        (summary, reached.patterns.into_keys().collect())
    }

    fn validation(&self, reached: &Reached) -> Validation {
        let is_default = self.pattern("validation").is_none_or(|hook| self.library.is_common_built_in(hook.span));
        let calls = |part: &str, function: &str| reached.surely_uses(part) && reached.names.contains(function);
        match (calls("broadcast_commit", "abort_readers"), calls("first_committer_wins", "overtake")) {
            _ if !self.is_on("PRIVATE_WRITES") => Validation::None,
            (false, false) if is_default => Validation::None,
            _ if is_default => Validation::Unknown,
            (true, false) => Validation::AbortsReaders,
            (false, true) => Validation::FirstCommitterWins,
            (true, true) | (false, false) => Validation::Unknown,
        }
    }

    fn reach(&self) -> Reached {
        let homes = &self.library.homes;
        let hooks = homes.iter().filter(|(_, home)| **home == HOOKS_FILE).map(|(name, _)| name.as_str());
        let mut pending = Vec::from_iter(hooks.chain([PROTOCOL_PATTERN]).map(|name| (name, true)));
        let mut reached = Reached::default();
        while let Some((name, is_sure)) = pending.pop() {
            let Some(pattern) = self.pattern(name) else { continue };
            if reached.patterns.get(name).is_some_and(|was_sure| *was_sure || !is_sure) {
                continue;
            }
            reached.patterns.insert(name.into(), is_sure);
            let is_part = homes.get(name).is_some_and(|home| *home != HOOKS_FILE);
            for (item, is_conditional) in pattern.all_items() {
                if !is_part {
                    reached.read(item);
                }
                for used in item.uses() {
                    pending.push((&used.name, is_sure && !is_conditional && used.condition == Expr::Bool(true)));
                    if used.name == "inheritance" {
                        reached.inheritors.extend(used.arguments.iter().flatten().cloned());
                    }
                }
            }
        }
        reached
    }
}

impl Reached {
    fn may_use(&self, pattern: &str) -> bool {
        self.patterns.contains_key(pattern)
    }

    fn surely_uses(&self, pattern: &str) -> bool {
        self.patterns.get(pattern) == Some(&true)
    }

    fn aborts(&self) -> bool {
        WAYS_TO_ABORT.iter().any(|name| self.names.contains(*name))
    }

    /// A protocol whose ceilings raise holders has thereby said why its code sets urgencies.
    fn inheritance(&self, ceilings: Ceilings) -> Inheritance {
        match self.inheritors[..] {
            _ if self.sets_urgencies && ceilings != Ceilings::RaiseHolders => Inheritance::Unknown,
            _ if !self.names.contains("inherit_urgencies") => Inheritance::None,
            [Expr::Bool(true)] if self.surely_uses("inheritance") => Inheritance::Always,
            [Expr::Bool(false)] if self.surely_uses("inheritance") => Inheritance::InRecovery,
            _ => Inheritance::Unknown,
        }
    }

    /// Takes note of the code in one item, without the items inside it.
    fn read(&mut self, item: &Item) {
        match item {
            Item::Shared(declarations) | Item::Local(declarations) => declarations.clone().visit(self),
            Item::Edge(arrow) => arrow.labels.clone().visit(self),
            Item::Use { chain, .. } => {
                for mut argument in chain.iter().filter_map(|used| used.arguments.clone()).flatten() {
                    self.sets_urgencies |= is_an_urgency(&argument);
                    argument.visit(self);
                }
            }
            Item::Automaton { .. }
            | Item::Points(_)
            | Item::Location { .. }
            | Item::If { .. }
            | Item::Query(_)
            | Item::Shows { .. }
            | Item::Refuse { .. } => {}
        }
    }
}

impl Visitor for Reached {
    fn name(&mut self, name: &mut Name) {
        self.names.insert(name.clone());
    }

    /// An argument counts as set, since a function may take it by reference.
    fn expr(&mut self, expr: &mut Expr) {
        self.sets_urgencies |= match expr {
            Expr::Assign(_, target, _) | Expr::Postfix(_, target) => is_an_urgency(target),
            Expr::Call(_, arguments) => arguments.iter().any(is_an_urgency),
            _ => false,
        };
    }
}

fn is_an_urgency(place: &Expr) -> bool {
    match place {
        Expr::Name(name) => URGENCIES.contains(&name.as_str()),
        Expr::Index(array, _) => is_an_urgency(array),
        Expr::Conditional(parts) => parts[1..].iter().any(is_an_urgency),
        _ => false,
    }
}
