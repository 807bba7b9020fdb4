//! What terms read and write. Every analysis of side effects or of dependence is a view of the accesses found here.
//!
//! [`Term::any_own_access`] is the one place that knows what each kind of term does to the state. The other functions
//! widen that to the terms inside a term, and to the functions that it calls. They are flow-insensitive: they report
//! what may happen, in no particular order. [`Footprint`](super::Footprint) adds what is sure to be written.
//!
//! Two kinds of access are not reported where they happen:
//!
//! - An access through a reference parameter has a place without a variable. The variable is named by the
//!   [`Access::Address`] that made the reference, so a sound view counts that as a read and as a write.
//! - Parameters, the counters of quantifiers, and locals that start at zero are set without an access. They are
//!   [scratch](super::Storage::Scratch) variables, which are no part of the state.

use foldhash::HashSet;

use super::{Model, Place, Slot, Statement, Storage, Term};

/// One thing that a term does, besides computing a value from its operands.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Access<'a> {
    /// Reads the word at the place.
    Read(&'a Place),
    /// Reads the clock at the place, so the result depends on the time.
    ReadClock(&'a Place),
    /// Reads this many words, starting at the place.
    ReadBlock(&'a Place, u32),
    /// Writes the word at the place.
    Write(&'a Place),
    /// Sets the clock at the place.
    WriteClock(&'a Place),
    /// Writes this many words, starting at the place.
    WriteBlock(&'a Place, u32),
    /// Takes the address of the place. Any part of its variable may then be read or written through that address.
    Address(&'a Place),
    /// Tests whether a process is in a location.
    TestLocation { process: usize, location: usize },
    /// Draws a random number, which advances a random stream.
    Draw,
    /// Hands a measurement to the engine. The term gives the time that is measured.
    Record(&'a Term),
    /// Calls the function at this position in the model, with these arguments.
    Call(usize, &'a [(Slot, Term)]),
}

impl<'a> Access<'a> {
    /// Returns the place that is read, if there is one. A place whose address is taken counts as read.
    #[inline]
    pub fn read(self) -> Option<&'a Place> {
        match self {
            Self::Read(place) | Self::ReadClock(place) | Self::ReadBlock(place, _) | Self::Address(place) => {
                Some(place)
            }
            Self::Write(_) | Self::WriteClock(_) | Self::WriteBlock(..) => None,
            Self::TestLocation { .. } | Self::Draw | Self::Record(_) | Self::Call(..) => None,
        }
    }

    /// Returns the place that is assigned to, if there is one. A place whose address is taken does not count, since
    /// the write through that address is an access of its own.
    #[inline]
    pub fn assigned(self) -> Option<&'a Place> {
        match self {
            Self::Write(place) | Self::WriteClock(place) | Self::WriteBlock(place, _) => Some(place),
            Self::Read(_) | Self::ReadClock(_) | Self::ReadBlock(..) | Self::Address(_) => None,
            Self::TestLocation { .. } | Self::Draw | Self::Record(_) | Self::Call(..) => None,
        }
    }

    /// Returns the place that is read or assigned to, if there is one.
    #[inline]
    pub fn place(self) -> Option<&'a Place> {
        self.read().or(self.assigned())
    }
}

impl Term {
    /// Returns whether `test` holds for an access that this term makes itself, apart from the terms inside it. A read
    /// comes before a write.
    #[inline]
    pub fn any_own_access(&self, test: &mut impl FnMut(Access) -> bool) -> bool {
        match self {
            Self::Load(place) => test(Access::Read(place)),
            Self::Clock(clock) | Self::Bound { clock, op: _, limit: _ } => test(Access::ReadClock(clock)),
            Self::Store(place, _) => test(Access::Write(place)),
            Self::SetClock(clock, _) => test(Access::WriteClock(clock)),
            Self::Copy { to, from, words } => {
                test(Access::ReadBlock(from, *words)) || test(Access::WriteBlock(to, *words))
            }
            Self::Address(place) => test(Access::Address(place)),
            &Self::At { process, location } => test(Access::TestLocation { process, location }),
            Self::Math(function, _) => function.is_random() && test(Access::Draw),
            Self::Record(parts) => test(Access::Record(&parts[2])),
            Self::Call(function, arguments) => test(Access::Call(*function, arguments)),
            Self::Int(_) | Self::Real(_) | Self::Within { .. } | Self::ToReal(_) | Self::Truncate(_) => false,
            Self::Integer(..) | Self::CompareReals(..) | Self::Not(_) | Self::And(_) | Self::Or(_) => false,
            Self::Conditional(_) | Self::Quantified(..) | Self::Sequence(_) => false,
        }
    }

    /// Visits the accesses that this term makes itself, apart from the terms inside it.
    #[inline]
    pub fn for_each_own_access(&self, mut visit: impl FnMut(Access)) {
        self.any_own_access(&mut |access| {
            visit(access);
            false
        });
    }

    /// Returns whether `test` holds for an access of this term or of one inside it, such as an index. A call is
    /// reported, but the body of its function is not entered.
    pub fn any_access(&self, mut test: impl FnMut(Access) -> bool) -> bool {
        self.contains(&mut |term| term.any_own_access(&mut test))
    }

    /// Visits each access that [`Self::any_access`] would test.
    pub fn for_each_access(&self, mut visit: impl FnMut(Access)) {
        self.walk(|term| term.for_each_own_access(&mut visit));
    }
}

impl Statement {
    /// Returns whether `test` holds for an access of a term in this statement. It does not enter functions.
    pub fn any_access(&self, mut test: impl FnMut(Access) -> bool) -> bool {
        self.contains(&mut |term| term.any_own_access(&mut test))
    }

    /// Visits each access that [`Self::any_access`] would test.
    pub fn for_each_access(&self, mut visit: impl FnMut(Access)) {
        self.walk(|term| term.for_each_own_access(&mut visit));
    }
}

impl Model {
    /// Visits the accesses of the terms, and of every function that they call directly or indirectly. It enters each
    /// function once.
    pub fn for_each_reachable_access<'t>(
        &self,
        terms: impl IntoIterator<Item = &'t Term>,
        mut visit: impl FnMut(Access),
    ) {
        let mut called = HashSet::default();
        let mut worklist = Vec::new();
        let mut follow = |access: Access, worklist: &mut Vec<usize>| {
            if let Access::Call(function, _) = access
                && called.insert(function)
            {
                worklist.push(function);
            }
            visit(access);
        };
        for term in terms {
            term.for_each_access(|access| follow(access, &mut worklist));
        }
        while let Some(function) = worklist.pop() {
            for statement in &self.functions[function].body {
                statement.for_each_access(|access| follow(access, &mut worklist));
            }
        }
    }

    /// Returns whether evaluating `term` can change the state, draw a random number or record a measurement. A write
    /// through a reference counts as a change, wherever the reference leads.
    pub fn changes_state(&self, term: &Term) -> bool {
        term.any_access(|access| self.is_change(access))
    }

    /// Returns whether the value of `term` can change while time passes.
    pub fn reads_clocks(&self, term: &Term) -> bool {
        term.any_access(|access| self.is_clock_read(access))
    }

    #[inline]
    pub(crate) fn is_change(&self, access: Access) -> bool {
        match access {
            Access::Write(place) | Access::WriteClock(place) | Access::WriteBlock(place, _) => {
                place.variable.is_none_or(|variable| self.variables[variable].storage != Storage::Scratch)
            }
            Access::Draw | Access::Record(_) => true,
            Access::Call(function, _) => self.functions[function].changes_state,
            Access::Read(_) | Access::ReadClock(_) | Access::ReadBlock(..) => false,
            Access::Address(_) | Access::TestLocation { .. } => false,
        }
    }

    #[inline]
    pub(crate) fn is_clock_read(&self, access: Access) -> bool {
        match access {
            Access::ReadClock(_) => true,
            Access::Call(function, _) => self.functions[function].reads_clocks,
            Access::Read(_) | Access::ReadBlock(..) | Access::Address(_) | Access::TestLocation { .. } => false,
            Access::Write(_) | Access::WriteClock(_) | Access::WriteBlock(..) | Access::Draw | Access::Record(_) => {
                false
            }
        }
    }
}
