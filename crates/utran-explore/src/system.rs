//! The interface between a model and a search: states, their successors, and subsumption between states.

/// A state, as a key that is compared for equality and some bounds that are compared for subsumption.
///
/// A state subsumes every other that has the same key and no greater bound. For a timed automaton the bounds are a
/// difference bound matrix, and subsumption is zone inclusion. States with equal keys have equally many bounds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct State<'a> {
    pub key: &'a [u8],
    pub bounds: &'a [i32],
}

/// A transition system that is unfolded on the fly. Each thread of a search has its own, and all must answer alike.
pub trait System: Send {
    /// Adds the initial states to an empty expansion.
    fn start(&mut self, expansion: &mut Expansion);
    /// Fills in an empty expansion with the successors of the state, and with what is observed in it.
    fn expand(&mut self, state: State, expansion: &mut Expansion);
}

/// The successors of one state, and all else that a system tells of that state.
#[derive(Debug, Default)]
pub struct Expansion {
    pub successors: States,
    /// The step that leads to each successor, in the same order.
    pub steps: Vec<Step>,
    /// What is observed in this state, as the number of a monitor and a value.
    ///
    /// A monitor is anything that the caller wants to hear of, such as a goal, a failure or a quantity to maximise. A
    /// search keeps the greatest value of each, with a state that has it.
    pub observations: Vec<(usize, i64)>,
    /// The work of the expansion, in the units of [`WORK_PER_SECOND`](crate::WORK_PER_SECOND). It must depend on the
    /// state alone.
    pub work: u64,
    /// The atomic propositions that are true in this state, as bits.
    pub letter: u64,
    /// The fairness classes that could take a step in this state, as bits.
    pub enabled: u64,
}

/// The label of an edge of the state graph.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Step {
    /// The number by which the system knows this step among those of its source. A path is a list of these.
    pub number: u32,
    /// The fairness classes that take part in this step, as bits.
    pub taken: u64,
    /// The Büchi acceptance sets that this step is *not* in, as bits. Each belongs to an `Until` whose goal the step
    /// postpones, and a run is accepted only if it postpones none of them for ever.
    pub postponed: u64,
}

/// A list of states that allocates nothing once it has grown.
#[derive(Debug, Default)]
pub struct States {
    keys: Vec<u8>,
    bounds: Vec<i32>,
    ends: Vec<(usize, usize)>,
}

impl Step {
    /// The number of the stuttering step, by which a run that has ended stays in its last state.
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
        self.observations.clear();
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

/// Returns whether a state with the bounds `wide` subsumes one with the same key and the bounds `narrow`.
pub(crate) fn subsumes(wide: &[i32], narrow: &[i32]) -> bool {
    // Whole chunks compile to vector instructions, and most comparisons end in the first.
    let chunk_subsumes =
        |(wide, narrow): (&[i32], &[i32])| wide.iter().zip(narrow).fold(true, |all, (a, b)| all & (a >= b));
    wide.chunks(16).zip(narrow.chunks(16)).all(chunk_subsumes)
}
