//! A concurrency-control protocol as the other crates see it.

use foldhash::HashSet;
use utran_automata::Name;
use utran_graph::{Actor, Chain, Graph, ReadLocks, Transaction};
use utran_source::{Code, Diagnostic, Diagnostics};

use crate::summary::{Ceilings, Guarantees, Mode, Summary, Victims};

/// A protocol of the library, or of the user's own files.
#[derive(Debug, Clone)]
pub struct Protocol {
    /// The word that `concurrency` takes. It is for messages, and says nothing of what the protocol does.
    pub name: String,
    pub summary: Summary,
    /// Whether the file is a user's, so that utran's tests have not checked its summary.
    pub is_own: bool,
    /// Whether a user's file replaces a pattern that the summary takes for granted. No proof may then rest on the
    /// summary.
    pub alters_library: bool,
    pub(crate) used_patterns: HashSet<Name>,
}

/// The lock that one access takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Lock {
    pub mode: Mode,
    /// A long lock is held until the transaction ends, and a short one until its operation does.
    pub is_long: bool,
}

/// What a proof by counter abstraction may assume of a protocol.
#[derive(Debug, Clone, Copy)]
pub struct Counting {
    guarantees: Guarantees,
    reads_lock: bool,
    writes_lock: bool,
    /// Whether others see a write only once it is committed.
    pub has_private_writes: bool,
    /// Whether the guarantees come from a user's file.
    pub is_own: bool,
}

impl Protocol {
    /// Returns whether the protocol's manager or hooks may use the pattern of this name, directly or through others.
    pub fn uses(&self, pattern: &str) -> bool {
        self.used_patterns.contains(pattern)
    }

    /// Returns whether the protocol and all the patterns are utran's own, so that its tests vouch for the whole
    /// summary.
    pub fn is_tested(&self) -> bool {
        !self.is_own && !self.alters_library
    }

    /// Does to a design what depends on its protocol: it charges for locks, warns of settings that have no effect, and
    /// refuses what the protocol cannot be used with.
    pub fn adopt(&self, graph: &mut Graph, warnings: &mut Diagnostics) -> Result<(), Diagnostic> {
        let summary = self.summary;
        graph.charge_for_locks(|unit, operation| match operation.kind.is_exclusive() {
            true => summary.writes_lock,
            false => summary.treatment(unit).read_locks != ReadLocks::None,
        });
        self.unheeded_level(graph).into_iter().chain(self.unheeded_locking(graph)).for_each(|it| warnings.push(it));
        let has_items = |chain: &&Chain| chain.stages.iter().any(|stage| stage.input.or(stage.output).is_some());
        match graph.chains.iter().find(has_items).filter(|_| summary.is_of_a_real_database()) {
            Some(chain) => {
                let message = format!("a chain cannot follow data through `{}`", self.name);
                let hint = "use `multiversion` or `snapshot`, or judge the ages with `valid_for` and `from`";
                Err(Diagnostic::error(Code::Unsupported, chain.span, message, hint))
            }
            None => Ok(()),
        }
    }

    /// Warns if the design asks for a `level`, and the protocol is not that of a real database.
    fn unheeded_level(&self, graph: &Graph) -> Option<Diagnostic> {
        let mut units = graph.actors.iter().flat_map(Actor::work_units);
        let level = units.find_map(|unit| unit.level).filter(|_| !self.summary.is_of_a_real_database())?;
        let message = format!("`level` has no effect under `{}`", self.name);
        let hint = "it is for `concurrency postgresql` and `innodb`; to require a level, write `isolation`";
        Some(Diagnostic::warning(Code::Unused, level.span, message, hint))
    }

    /// Warns if the design gives a lock its own rule, and the protocol has one rule for all.
    fn unheeded_locking(&self, graph: &Graph) -> Option<Diagnostic> {
        let choice = graph.lock_choices().next().filter(|_| self.summary.ceilings != Ceilings::ByRequest)?;
        let message = format!("`locking` and `ceiling` have no effect under `{}`", self.name);
        Some(Diagnostic::warning(Code::Unused, choice.span, message, "they are for `concurrency mixed_locking`"))
    }

    /// Returns what a proof by counter abstraction may assume, or else the reason why there can be no such proof.
    pub fn counting(&self) -> Result<Counting, String> {
        let Self { name, summary, is_own, alters_library, used_patterns: _ } = self;
        let guarantees = summary.guarantees.ok_or_else(|| format!("the protocol `{name}` has no counting summary"))?;
        if *alters_library {
            return Err("a pattern of utran's is replaced, and counting relies on them as they are".into());
        }
        Ok(Counting {
            guarantees,
            reads_lock: summary.reads_lock,
            writes_lock: summary.writes_lock,
            has_private_writes: summary.has_private_writes(),
            is_own: *is_own,
        })
    }
}

impl Counting {
    /// Returns whether two jobs never hold one item in these modes.
    pub fn excludes(&self, one: Mode, other: Mode) -> bool {
        self.guarantees.excludes(one, other)
    }

    /// Returns whom the protocol may abort.
    pub fn victims(&self) -> Victims {
        self.guarantees.victims
    }

    /// Returns whether any access asks for a lock in this mode.
    pub fn takes(&self, mode: Mode) -> bool {
        match mode {
            Mode::Shared => self.reads_lock,
            Mode::Exclusive => self.writes_lock,
        }
    }

    /// Returns the lock that a read or a write of the transaction takes, if it takes one.
    pub fn lock(&self, transaction: &Transaction, is_write: bool) -> Option<Lock> {
        let lock = match (is_write, transaction.read_locks) {
            (true, _) => Lock { mode: Mode::Exclusive, is_long: true },
            (false, ReadLocks::Long) => Lock { mode: Mode::Shared, is_long: true },
            (false, ReadLocks::Short) => Lock { mode: Mode::Shared, is_long: false },
            (false, ReadLocks::None) => return None,
        };
        self.takes(lock.mode).then_some(lock)
    }
}
