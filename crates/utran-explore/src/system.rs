//! What a search needs to know of a model.

/// A state stands for every other that has the same key and no greater bound. Equal keys have equally many bounds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct State<'a> {
    pub key: &'a [u8],
    pub bounds: &'a [i32],
}

/// Each thread has its own, and all must answer alike.
pub trait System: Send {
    /// Adds the initial states.
    fn start(&mut self, expansion: &mut Expansion);
    /// Fills in an empty expansion.
    fn expand(&mut self, state: State, expansion: &mut Expansion);
}

/// All that is known of one state.
#[derive(Debug, Default)]
pub struct Expansion {
    pub successors: States,
    /// One for each successor.
    pub steps: Vec<Step>,
    /// Numbered watches and their values here. A search keeps the greatest of each.
    pub readings: Vec<(usize, i64)>,
    /// What it took, in the units of [`A_SECOND`](crate::A_SECOND). It must depend on the state alone.
    pub work: u64,
    /// The propositions that are true here.
    pub letter: u64,
    /// The classes of fairness that could take a step here.
    pub enabled: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Step {
    /// What the system knows it by. Paths are made of these.
    pub number: u32,
    /// The classes of fairness that take part in it.
    pub taken: u64,
    /// The promises that it puts off. A run counts only if none is put off for ever.
    pub owed: u64,
}

/// A list of states that allocates nothing once it has grown.
#[derive(Debug, Default)]
pub struct States {
    keys: Vec<u8>,
    bounds: Vec<i32>,
    ends: Vec<(usize, usize)>,
}

impl Step {
    /// The number of the step by which a run that has ended stays where it is.
    pub const STAY: u32 = u32::MAX;
}

impl Expansion {
    #[inline]
    pub fn push(&mut self, step: Step, successor: State) {
        self.steps.push(step);
        self.successors.push(successor);
    }

    pub fn clear(&mut self) {
        self.successors.clear();
        self.steps.clear();
        self.readings.clear();
        self.work = 0;
        self.letter = 0;
        self.enabled = 0;
    }

    pub fn iter(&self) -> impl Iterator<Item = (Step, State<'_>)> {
        self.steps.iter().copied().zip(self.successors.iter())
    }
}

impl States {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    #[inline]
    pub fn push(&mut self, state: State) {
        self.keys.extend_from_slice(state.key);
        self.bounds.extend_from_slice(state.bounds);
        self.ends.push((self.keys.len(), self.bounds.len()));
    }

    pub(crate) fn append(&mut self, other: &Self) {
        let keys = self.keys.len();
        let bounds = self.bounds.len();
        self.ends.extend(other.ends.iter().map(|end| (keys + end.0, bounds + end.1)));
        self.keys.extend_from_slice(&other.keys);
        self.bounds.extend_from_slice(&other.bounds);
    }

    #[inline]
    pub fn get(&self, position: usize) -> State<'_> {
        let start = position.checked_sub(1).map_or((0, 0), |before| self.ends[before]);
        let end = self.ends[position];
        State { key: &self.keys[start.0..end.0], bounds: &self.bounds[start.1..end.1] }
    }

    pub fn iter(&self) -> impl Iterator<Item = State<'_>> {
        (0..self.len()).map(|position| self.get(position))
    }

    pub fn clear(&mut self) {
        self.keys.clear();
        self.bounds.clear();
        self.ends.clear();
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&*self.keys) + size_of_val(&*self.bounds) + size_of_val(&*self.ends)
    }
}

/// Of the bounds of two states with one key.
pub(crate) fn covers(wide: &[i32], narrow: &[i32]) -> bool {
    // Whole chunks compile to vector instructions, and most comparisons end in the first.
    let chunk_covers =
        |(wide, narrow): (&[i32], &[i32])| wide.iter().zip(narrow).fold(true, |all, (a, b)| all & (a >= b));
    wide.chunks(16).zip(narrow.chunks(16)).all(chunk_covers)
}
