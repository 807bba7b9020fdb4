//! The keywords and attributes of the language, as enums.
//!
//! The parser, the formatter, the lowering, both directions of UML and the language server all read the rows in
//! `keywords/table.rs`. An attribute's row says enough for it to be parsed, formatted, completed and carried through
//! UML, so only its lowering has to be written. A step has a syntax of its own, so each of them matches on
//! [`StepKeyword`] exhaustively.

mod table;

pub use self::table::{
    ActionKeyword, ChainAttribute, CheckAttribute, ClassPart, Clause, DataAttribute, DatabaseAttribute, Declaration,
    FairnessKeyword, MachineAttribute, RecoveryKeyword, RoutineAttribute, StatePart, StepKeyword, TransitionKeyword,
    Verb, VertexKeyword,
};

/// One of the keywords that can stand in one kind of place.
pub trait Keyword: Copy + Eq + 'static {
    /// Every keyword of this kind, in the order in which hints and completions list them.
    const ALL: &[Self];

    /// Returns the keyword as a spec writes it.
    fn word(self) -> &'static str;

    /// Returns the line that an editor shows about the keyword.
    fn help(self) -> &'static str;

    /// Returns the keyword of this kind that is written so.
    fn named(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|keyword| keyword.word() == word)
    }
}

/// A keyword that is followed by a value.
pub trait Attribute: Keyword {
    /// Returns the kind of value that follows the keyword.
    fn value(self) -> ValueKind;

    /// Returns the places where the attribute may stand.
    fn places(self) -> &'static [Place];
}

/// What follows an attribute's keyword.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ValueKind {
    /// Nothing, since the keyword says it all.
    Flag,
    /// An expression for a whole number.
    Integer,
    /// An expression for a fixed time.
    Time,
    /// An expression for a time or a distribution.
    Duration,
    /// The word `takes` and a duration.
    CpuTime,
    /// One of these words, or a constant that holds one.
    Word(&'static [&'static str]),
    /// The name of a concurrency-control protocol, or a constant that holds one.
    Protocol,
    /// A number and `%`.
    Percent,
    /// `8 of 10 jobs` or `90% of jobs`.
    Tolerance,
    /// The names of modes, with commas between.
    Modes,
    /// The names of columns, with commas between.
    Columns,
    /// The name of a device.
    Device,
    /// The name of a partition.
    Partition,
    /// The name of a transaction.
    Transaction,
    /// The name of an actor and the word `commits`.
    Commits,
    /// Data items, with commas between.
    Items,
    /// An optional cause in brackets, and a recovery.
    Recovery,
    /// Data items, the word `within` and a time.
    Consistency,
    /// The optional id of a property, and a percentage.
    Requirement,
}

/// Where an attribute can stand.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Database,
    Data,
    Check,
    Chain,
    Machine,
    Sequence,
    /// A transaction that runs on its own, and so is an actor.
    LoneTransaction,
    /// A transaction that a sequence runs.
    Member,
    ImmediateCompensation,
    DeferredCompensation,
    /// After a step of this kind, as one of its clauses.
    Step(StepKeyword),
}

impl ValueKind {
    /// Returns the words that a value of this kind can be, if it must be a word.
    pub fn words<'a>(self, protocols: &'a [&'a str]) -> Option<&'a [&'a str]> {
        match self {
            Self::Word(words) => Some(words),
            Self::Protocol => Some(protocols),
            Self::Flag
            | Self::Columns
            | Self::Integer
            | Self::Time
            | Self::Duration
            | Self::CpuTime
            | Self::Percent
            | Self::Tolerance
            | Self::Modes
            | Self::Device
            | Self::Partition
            | Self::Transaction
            | Self::Commits
            | Self::Items
            | Self::Recovery
            | Self::Consistency
            | Self::Requirement => None,
        }
    }
}

/// One row of the table, whichever enum it belongs to.
#[derive(Debug, Clone, Copy)]
pub struct Row {
    pub word: &'static str,
    pub help: &'static str,
    /// The kind of value that follows, if the keyword is an attribute.
    pub value: Option<ValueKind>,
}

/// Returns every row of the table. A word that can stand in several kinds of place has several rows.
pub fn rows() -> impl Iterator<Item = Row> {
    table::ROWS.iter().copied().flatten().copied()
}

/// Returns what an editor shows about a word: the help for each of its meanings.
pub fn help(word: &str) -> Option<String> {
    let lines: indexmap::IndexSet<_> = rows().filter(|row| row.word == word).map(|row| row.help).collect();
    (!lines.is_empty()).then(|| Vec::from_iter(lines).join(". "))
}

/// Returns whether a word starts a step or an attribute in a transaction, a compensation or a sequence.
pub fn is_routine_keyword(word: &str) -> bool {
    StepKeyword::named(word).is_some() || RoutineAttribute::named(word).is_some()
}

/// Returns whether a keyword of a routine gives way to a name that is written the same, so that such a name needs no
/// quotes. Specs and kept runs that have these words as plain names must keep their meaning and their text.
pub fn gives_way(word: &str) -> bool {
    use RoutineAttribute as Key;
    use StepKeyword::{Activate, Confirm, Delete, Insert, Scan, Update};
    let is_of_a_platform = |key| Key::ALL.iter().skip_while(|it| **it != Key::MinInterarrival).any(|it| *it == key);
    matches!(StepKeyword::named(word), Some(Update | Scan | Insert | Delete | Confirm | Activate))
        || Key::named(word).is_some_and(|key| matches!(key, Key::Level | Key::ReadOnly) || is_of_a_platform(key))
        || matches!(Clause::named(word), Some(Clause::ForUpdate | Clause::Immediate))
}
