//! A protocol's summary: all that explanations and analyses may know of it without running its automaton.
//!
//! Most of a summary is derived from the protocol's options and from the library's parts that it uses. The rest is
//! stated in its file, and [`Stated`] holds that. Whatever is neither is `Unknown`, and nothing may be concluded from
//! it.

use utran_automata::Parser;
use utran_graph::{Level, ReadLocks, Transaction, Word};
use utran_source::{Diagnostic, Spanned};

/// How a protocol keeps transactions apart. Two copies of one file have equal summaries, whatever they are called.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Summary {
    /// Whether a read asks for a shared lock, unless its transaction has `read_locks none`.
    pub reads_lock: bool,
    /// Whether a write asks for an exclusive lock.
    pub writes_lock: bool,
    /// Whether a waiter is woken without its lock, and asks again when it next has a CPU.
    pub waiters_ask_again: bool,
    pub waiting: Waiting,
    pub inheritance: Inheritance,
    pub ceilings: Ceilings,
    pub versions: Versions,
    pub validation: Validation,
    /// What the file's `counted` block guarantees, if it has one.
    pub guarantees: Option<Guarantees>,
    /// Whether the protocol itself says when a snapshot is taken, as a real database's does.
    pub takes_snapshots_on_demand: bool,
    /// Whether what is locked is the whole database, and not a row.
    pub locks_database: bool,
    /// Whether one transaction at a time may write, and only on a snapshot that has every commit.
    pub has_one_writer: bool,
    /// What each `level` does, if the protocol has several.
    pub levels: Option<Levels>,
    /// The SQL of the database that the protocol behaves as, if it has any.
    pub dialect: Option<Dialect>,
}

/// How the protocol treats one transaction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Treatment {
    pub read_locks: ReadLocks,
    /// A snapshot that nothing validates is taken at the first read that has no lock.
    pub versions: Versions,
    pub validation: Validation,
}

/// The treatment at each [`Level`], in their order, and the level of a transaction that asks for none.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Levels {
    treatments: [Treatment; 3],
    default: Level,
}

/// A kind of SQL, with the way in which its database is set up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Postgresql,
    Mysql,
    Sqlite,
    SqliteWal,
}

/// For whom a request that conflicts may wait. Where it may not, [`Guarantees::victims`] says which side is aborted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Waiting {
    /// It waits for anyone. Only a deadlock makes the lock manager abort.
    Always,
    /// No request waits. That is also so for a protocol without locks.
    Never,
    /// It waits only for transactions that first started after its own did, as in wait-die.
    ForYounger,
    /// It waits only for transactions that first started before its own did, as in wound-wait.
    ForOlder,
    /// It waits only where some holder is at least as urgent as it is, or cannot be aborted, as in 2PL-HP.
    ForUrgent,
    /// The protocol's own code aborts transactions, by a rule that its file does not state.
    Unknown,
}

/// Which holders run at the urgency of the most urgent job that waits for them (priority inheritance).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inheritance {
    /// No holder inherits.
    None,
    /// Only a holder that is undoing or compensating with its locks held inherits.
    InRecovery,
    /// Every holder inherits, and passes that on to those that it waits for.
    Always,
    /// The protocol's own code changes urgencies, or it may or may not use the library's inheritance.
    Unknown,
}

/// What the protocol does with an item's priority ceiling, which is the highest priority of a transaction that may lock
/// it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ceilings {
    /// The protocol has no ceilings.
    None,
    /// A job gets a lock only if its priority is above the ceilings of all items that others hold. So readers do not
    /// share an item, and a job may queue for an item that it has not asked for.
    BlockRequests,
    /// A job runs at the highest ceiling of the items that it holds.
    RaiseHolders,
    /// Each request has its own [rule](utran_graph::LockRule): a ceiling, inheritance, or spinning.
    ByRequest,
    /// The protocol uses ceilings, and its file does not state how.
    Unknown,
}

/// Which version of an item a read sees, unless its own attempt has written the item.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Versions {
    /// Writes are made in place, so a read sees the latest write, committed or not.
    InPlace,
    /// Writes are private until the commit, and a read sees the latest committed version.
    LatestCommitted,
    /// Writes are private until the commit, and a read sees what was committed when its attempt began.
    Snapshot,
}

/// What a commit checks before it publishes private writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Validation {
    /// Every commit passes, and aborts nobody.
    None,
    /// A commit aborts the running transactions that have read what it wrote (forward validation, or broadcast commit).
    AbortsReaders,
    /// A commit fails if a concurrent transaction has committed a write of an item that it wrote.
    FirstCommitterWins,
    /// The first committer wins, and a commit also fails if it completes two anti-dependencies in a row, as in
    /// serializable snapshot isolation.
    Pivots,
    /// The protocol validates by a rule of its own.
    Unknown,
}

/// The mode in which a lock is held or asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mode {
    Shared,
    Exclusive,
}

/// Whom a protocol may abort.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Victims {
    Nobody,
    /// It may abort only jobs that are asking for a lock.
    Waiters,
    Anyone,
}

/// What a `counted` block guarantees: which lock modes exclude each other, and whom the protocol may abort.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Guarantees {
    /// The symmetric conflict matrix, indexed by [`Mode`].
    conflicts: [[bool; 2]; 2],
    pub victims: Victims,
}

/// A way of keeping transactions apart that a remedy can ask for. Exactly one built-in protocol has each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mechanism {
    /// Reads and writes lock, a request that conflicts waits, and nothing else happens.
    PlainLocking,
    /// Reads and writes lock, and every holder inherits the urgency of its waiters. There are no ceilings.
    PriorityInheritance,
    /// Reads and writes lock, and an urgent job aborts the less urgent holders in its way.
    HighPriority,
    /// A read sees the latest committed version without a lock, and is never aborted for it. Writes lock.
    CommittedReads,
    /// Nothing locks, an attempt reads from a snapshot, and the first committer wins.
    Snapshots,
    /// Nothing locks, an attempt reads from a snapshot, and validation rules out every cycle of dependencies.
    SerializableSnapshots,
}

impl Summary {
    /// Returns whether any access takes a lock.
    pub fn locks(&self) -> bool {
        self.reads_lock || self.writes_lock
    }

    /// Returns whether the protocol has levels or a single writer, as those of real databases do.
    pub fn is_of_a_real_database(&self) -> bool {
        self.levels.is_some() || self.has_one_writer || self.takes_snapshots_on_demand
    }

    /// Returns the level that a transaction runs at, if the protocol has levels.
    pub fn level_of(&self, transaction: &Transaction) -> Option<Level> {
        self.levels.map(|levels| transaction.level.map_or(levels.default, |level| level.value))
    }

    /// Returns how the protocol treats a transaction, given its `level` and its `read_locks`.
    pub fn treatment(&self, transaction: &Transaction) -> Treatment {
        match self.levels.zip(self.level_of(transaction)) {
            Some((levels, level)) => levels.treatments[level as usize],
            None => Treatment {
                read_locks: if self.reads_lock { transaction.read_locks } else { ReadLocks::None },
                versions: self.versions,
                validation: self.validation,
            },
        }
    }

    /// Returns whether others see a write only once it is committed.
    pub fn has_private_writes(&self) -> bool {
        match self.versions {
            Versions::InPlace => false,
            Versions::LatestCommitted | Versions::Snapshot => true,
        }
    }

    /// Returns whether an attempt reads what was committed when it began.
    pub fn has_snapshots(&self) -> bool {
        self.versions == Versions::Snapshot
    }

    /// Returns whether every holder is at least as urgent as the jobs that it keeps waiting, which rules out a priority
    /// inversion. Returns `None` if that is unknown.
    pub fn raises_every_holder(&self) -> Option<bool> {
        match (self.ceilings, self.inheritance) {
            (Ceilings::ByRequest, _) => Some(false),
            (Ceilings::RaiseHolders, _) | (_, Inheritance::Always) => Some(true),
            (Ceilings::None | Ceilings::BlockRequests | Ceilings::Unknown, Inheritance::Unknown) => None,
            (
                Ceilings::None | Ceilings::BlockRequests | Ceilings::Unknown,
                Inheritance::None | Inheritance::InRecovery,
            ) => Some(false),
        }
    }

    /// Returns whether a holder can run above its own priority, or `None` if that is unknown.
    pub fn raises_some_holder(&self) -> Option<bool> {
        if self.inheritance == Inheritance::InRecovery || self.ceilings == Ceilings::ByRequest {
            Some(true)
        } else {
            self.raises_every_holder()
        }
    }

    /// Returns whether the protocol is known to work in this way.
    pub fn has(&self, mechanism: Mechanism) -> bool {
        let Self {
            reads_lock,
            writes_lock,
            waiting,
            inheritance,
            ceilings,
            versions,
            validation,
            waiters_ask_again: _,
            guarantees: _,
            takes_snapshots_on_demand,
            locks_database: _,
            has_one_writer: _,
            levels: _,
            dialect: _,
        } = *self;
        let is_locking = reads_lock && writes_lock && versions == Versions::InPlace && ceilings == Ceilings::None;
        let has_snapshots = !self.locks() && !takes_snapshots_on_demand && versions == Versions::Snapshot;
        match mechanism {
            Mechanism::PlainLocking => is_locking && waiting == Waiting::Always && inheritance == Inheritance::None,
            Mechanism::PriorityInheritance => {
                is_locking && waiting == Waiting::Always && inheritance == Inheritance::Always
            }
            Mechanism::HighPriority => is_locking && waiting == Waiting::ForUrgent,
            Mechanism::CommittedReads => {
                !reads_lock && writes_lock && versions == Versions::LatestCommitted && validation == Validation::None
            }
            Mechanism::Snapshots => has_snapshots && validation == Validation::FirstCommitterWins,
            Mechanism::SerializableSnapshots => has_snapshots && validation == Validation::Pivots,
        }
    }
}

impl Guarantees {
    /// Returns whether two jobs never hold one item in these modes.
    pub fn excludes(&self, one: Mode, other: Mode) -> bool {
        self.conflicts[one as usize][other as usize]
    }

    /// Reads the braces after `counted`.
    fn parse(parser: &mut Parser) -> Result<Self, Diagnostic> {
        let modes = [("shared", Mode::Shared), ("exclusive", Mode::Exclusive)];
        let mut conflicts = [[false; 2]; 2];
        parser.expect("{")?;
        while !parser.eat("aborts") {
            let one = phrase(parser, &modes, "`shared`, `exclusive` or `aborts`")? as usize;
            parser.expect("excludes")?;
            for other in parser.separated(|parser| phrase(parser, &modes, "`shared` or `exclusive`"))? {
                // An exclusive lock covers a shared one, and so conflicts with all that a shared one does.
                for (one, other) in (one..2).flat_map(|one| (other as usize..2).map(move |other| (one, other))) {
                    conflicts[one][other] = true;
                    conflicts[other][one] = true;
                }
            }
        }
        let victims = [("nobody", Victims::Nobody), ("waiters", Victims::Waiters), ("anyone", Victims::Anyone)];
        let victims = phrase(parser, &victims, "`nobody`, `waiters` or `anyone`")?;
        parser.expect("}").map(|()| Self { conflicts, victims })
    }
}

impl Treatment {
    /// Reads what follows `level` and its word, and returns also whether that level is the default.
    fn parse(parser: &mut Parser) -> Result<(Self, bool), Diagnostic> {
        let is_default = parser.eat_all(&["by", "default"]);
        let of = |read_locks, versions, validation| Self { read_locks, versions, validation };
        let treatments = [
            ("latest under locks", of(ReadLocks::Long, Versions::LatestCommitted, Validation::None)),
            ("latest", of(ReadLocks::None, Versions::LatestCommitted, Validation::None)),
            (
                "snapshot and first updater wins",
                of(ReadLocks::None, Versions::Snapshot, Validation::FirstCommitterWins),
            ),
            ("snapshot and aborts pivots", of(ReadLocks::None, Versions::Snapshot, Validation::Pivots)),
            ("snapshot", of(ReadLocks::None, Versions::Snapshot, Validation::None)),
        ];
        parser.expect("reads")?;
        Ok((phrase(parser, &treatments, "`latest` or `snapshot`")?, is_default))
    }
}

/// The parts of a summary that a file states, because they cannot be derived.
#[derive(Debug, Default)]
pub struct Stated {
    pub guarantees: Option<Spanned<Guarantees>>,
    pub waiting: Option<Spanned<Waiting>>,
    pub ceilings: Option<Spanned<Ceilings>>,
    pub validation: Option<Spanned<Validation>>,
    pub one_writer: Option<Spanned<()>>,
    pub dialect: Option<Spanned<Dialect>>,
    /// For each level, this has its treatment and whether it is the default.
    pub levels: [Option<Spanned<(Treatment, bool)>>; 3],
}

impl Stated {
    /// Returns the levels, if all of them are stated. The lowest is the default unless another says so.
    pub fn all_levels(&self) -> Option<Levels> {
        let [low, middle, high] = self.levels.map(|level| level.map(|stated| stated.value));
        let stated = [low?, middle?, high?];
        let default = stated.iter().position(|(_, is_default)| *is_default).unwrap_or_default();
        Some(Levels { treatments: stated.map(|(treatment, _)| treatment), default: Level::VALUES[default] })
    }

    /// Reads one statement of a summary, if one comes next that has not been made yet. Returns whether it has read one.
    pub fn parse_one(&mut self, parser: &mut Parser) -> Result<bool, Diagnostic> {
        fn state<T>(
            parser: &mut Parser,
            keyword: &str,
            slot: &mut Option<Spanned<T>>,
            read: impl FnOnce(&mut Parser) -> Result<T, Diagnostic>,
        ) -> Result<bool, Diagnostic> {
            let comes = slot.is_none() && parser.peek() == keyword;
            if comes {
                *slot = Some(parser.spanned(|parser| parser.expect(keyword).and_then(|()| read(parser)))?);
            }
            Ok(comes)
        }
        let waiting = [
            ("never", Waiting::Never),
            ("for younger", Waiting::ForYounger),
            ("for older", Waiting::ForOlder),
            ("for urgent", Waiting::ForUrgent),
        ];
        let ceilings = [
            ("block requests", Ceilings::BlockRequests),
            ("raise holders", Ceilings::RaiseHolders),
            ("by request", Ceilings::ByRequest),
        ];
        let dialects = [
            ("postgresql", Dialect::Postgresql),
            ("mysql", Dialect::Mysql),
            ("sqlite", Dialect::Sqlite),
            ("sqlite_wal", Dialect::SqliteWal),
        ];
        for (word, slot) in Level::WORDS.iter().zip(&mut self.levels) {
            if slot.is_none() && parser.eat_all(&["level", word]) {
                *slot = Some(parser.spanned(Treatment::parse)?);
                return Ok(true);
            }
        }
        Ok(state(parser, "writes", &mut self.one_writer, |parser| {
            phrase(parser, &[("one at a time", ())], "`one at a time`")
        })? || state(parser, "dialect", &mut self.dialect, |parser| {
            phrase(parser, &dialects, "`postgresql`, `mysql`, `sqlite` or `sqlite_wal`")
        })? || state(parser, "counted", &mut self.guarantees, Guarantees::parse)?
            || state(parser, "waits", &mut self.waiting, |parser| {
                phrase(parser, &waiting, "`never`, `for younger`, `for older` or `for urgent`")
            })?
            || state(parser, "ceilings", &mut self.ceilings, |parser| {
                phrase(parser, &ceilings, "`block requests`, `raise holders` or `by request`")
            })?
            || state(parser, "validates", &mut self.validation, |parser| {
                phrase(parser, &[("pivots", Validation::Pivots)], "`pivots`")
            })?)
    }
}

/// Reads one of the phrases and returns its value. `expected` lists them for the error.
fn phrase<T: Copy>(parser: &mut Parser, phrases: &[(&str, T)], expected: &str) -> Result<T, Diagnostic> {
    let found = phrases.iter().find(|(words, _)| parser.eat_all(&Vec::from_iter(words.split(' '))));
    found.map(|(_, value)| *value).ok_or_else(|| parser.expected(expected))
}
