//! What a protocol promises, for a proof that counts jobs and cannot follow its queues.

use utran_automata::Parser;
use utran_graph::{ReadLocks, Transaction};
use utran_source::Diagnostic;

/// Of a lock.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mode {
    Shared,
    Exclusive,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Lock {
    pub mode: Mode,
    /// If not, it ends with its operation.
    pub is_long: bool,
}

/// Whom a protocol may abort.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Victims {
    Nobody,
    /// Those who are asking for a lock.
    Waiters,
    Anyone,
}

/// A `counted` block.
#[derive(Debug, Clone, Copy)]
pub struct Summary {
    excludes: [[bool; 2]; 2],
    victims: Victims,
}

/// A summary, with the options of its protocol.
#[derive(Debug, Clone, Copy)]
pub struct Counting {
    pub(crate) summary: Summary,
    pub(crate) reads_lock: bool,
    pub(crate) writes_lock: bool,
    pub has_private_writes: bool,
    /// Whether it is from a user's file.
    pub is_own: bool,
}

impl Summary {
    pub(crate) fn parse(parser: &mut Parser) -> Result<Self, Diagnostic> {
        fn word<T: Copy>(parser: &mut Parser, words: &[(&str, T)], what: &str) -> Result<T, Diagnostic> {
            words
                .iter()
                .find(|(word, _)| parser.eat(word))
                .map(|(_, value)| *value)
                .ok_or_else(|| parser.expected(what))
        }
        let modes = [("shared", Mode::Shared), ("exclusive", Mode::Exclusive)];
        let mut excludes = [[false; 2]; 2];
        parser.expect("counted").and_then(|()| parser.expect("{"))?;
        while !parser.eat("aborts") {
            let one = word(parser, &modes, "`shared`, `exclusive` or `aborts`")? as usize;
            parser.expect("excludes")?;
            for other in parser.separated(|parser| word(parser, &modes, "`shared` or `exclusive`"))? {
                // An exclusive lock covers a shared one, and so excludes all that that does.
                for (one, other) in (one..2).flat_map(|one| (other as usize..2).map(move |other| (one, other))) {
                    excludes[one][other] = true;
                    excludes[other][one] = true;
                }
            }
        }
        let victims = [("nobody", Victims::Nobody), ("waiters", Victims::Waiters), ("anyone", Victims::Anyone)];
        let victims = word(parser, &victims, "`nobody`, `waiters` or `anyone`")?;
        parser.expect("}").map(|()| Self { excludes, victims })
    }
}

impl Counting {
    /// Whether two jobs never hold one item in these modes.
    pub fn excludes(&self, one: Mode, other: Mode) -> bool {
        self.summary.excludes[one as usize][other as usize]
    }

    pub fn victims(&self) -> Victims {
        self.summary.victims
    }

    /// Whether any access asks for such a lock.
    pub fn takes(&self, mode: Mode) -> bool {
        if mode == Mode::Shared { self.reads_lock } else { self.writes_lock }
    }

    /// That which a write or a read takes.
    pub fn lock(&self, transaction: &Transaction, is_write: bool) -> Option<Lock> {
        match (is_write, transaction.read_locks) {
            (true, _) => self.writes_lock.then_some(Lock { mode: Mode::Exclusive, is_long: true }),
            (false, ReadLocks::None) => None,
            (false, length) => {
                self.reads_lock.then_some(Lock { mode: Mode::Shared, is_long: length == ReadLocks::Long })
            }
        }
    }
}
