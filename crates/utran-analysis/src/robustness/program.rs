//! What is left of a transaction once time is forgotten: its operations on data, with a term for each index.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use indexmap::IndexMap;
use utran_graph::{
    AccessKind, Action, Actor, ActorId, Branch, DataId, Graph, Index, Operation, ReadLocks, Recovery, Step, Subscript,
    TiVec, Transaction,
};
use utran_patterns::{Lock, Mode, Summary, Treatment, Validation};

/// A transaction becomes one program for each way through its `choose`s, until there are this many.
const MAX_PATHS: usize = 32;

pub struct Programs<'a> {
    pub graph: &'a Graph,
    pub summary: Summary,
    pub list: Vec<Program<'a>>,
    /// For each table, this has the operations on it.
    pub on_data: TiVec<DataId, Vec<Place>>,
}

/// An operation, by the position of its program and its own position in that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub program: usize,
    pub op: usize,
}

/// One way through a transaction that may end in a commit.
#[derive(Clone)]
pub struct Program<'a> {
    pub actor: ActorId,
    pub transaction: &'a Transaction,
    pub treatment: Treatment,
    pub ops: Vec<Op<'a>>,
    /// The values that each variable may have.
    pub variables: IndexMap<Variable<'a>, RangeInclusive<i64>>,
    /// These pairs of variables differ.
    pub different: Vec<[usize; 2]>,
    /// The first block is the whole program.
    blocks: Vec<Block>,
    /// Whether its writes can stand although it has not come to its end, since it is aborted into a compensation.
    may_end_anywhere: bool,
    /// How many ways out there have been so far. It is `None` once the program has ended.
    exits: Option<usize>,
    has_aborted: bool,
}

/// Steps that are taken together or not at all.
#[derive(Clone, Default)]
struct Block {
    parent: Option<usize>,
    /// The branches that lead into it, each as the number of a step and a position among its branches.
    branches: Vec<(usize, usize)>,
}

/// What stands for an index.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Variable<'a> {
    /// This is a number, a pick, or what is computed from picks. Nothing relates the last to its picks.
    Index(&'a Index),
    /// This is the `any` of one step, by its number, at one position in its key.
    Drawn(usize, usize),
}

#[derive(Clone)]
pub struct Op<'a> {
    /// The position of its step among all steps of the transaction.
    pub number: usize,
    pub operation: &'a Operation,
    /// The variable of each index. The range of a scan has none.
    pub key: Vec<Option<usize>>,
    pub lock: Option<Lock>,
    block: usize,
    exits_before: usize,
}

/// The ways in which one operation can come before another on the same row.
#[derive(Clone, Copy)]
pub struct Conflict {
    pub write_write: bool,
    pub write_read: bool,
    pub anti_on_item: bool,
    pub anti_on_range: bool,
}

impl<'a> Programs<'a> {
    pub fn new(graph: &'a Graph, summary: &Summary) -> Self {
        let mut list = Vec::new();
        for (actor, declared) in graph.actors.iter_enumerated() {
            for transaction in declared.work_units() {
                let numbers =
                    transaction.all_steps().enumerate().map(|(number, step)| (std::ptr::from_ref(step), number));
                let walk = Walk { summary, numbers: numbers.collect() };
                let paths =
                    walk.steps(vec![Program::new(actor, transaction, summary)], &transaction.steps, 0, MAX_PATHS);
                list.extend(paths.into_iter().filter(|path| !path.has_aborted || path.may_end_anywhere));
            }
        }
        list.iter_mut().for_each(Program::note_picks);
        let mut on_data = TiVec::<DataId, _>::from(vec![Vec::new(); graph.data.len()]);
        for (program, Program { ops, .. }) in list.iter().enumerate() {
            ops.iter().enumerate().for_each(|(op, it)| on_data[it.data()].push(Place { program, op }));
        }
        Self { graph, summary: *summary, list, on_data }
    }

    pub fn op(&self, place: Place) -> &Op<'a> {
        &self.list[place.program].ops[place.op]
    }

    /// Returns whether jobs of the two programs can run at once.
    pub fn can_overlap(&self, one: &Program, other: &Program) -> bool {
        let Actor { copies, workers, has_any_number, .. } = self.graph.actors[one.actor];
        one.actor != other.actor || has_any_number || copies * workers > 1
    }

    /// Returns whether validation sees each anti-dependency between these two operations. It goes by rows, and sees only
    /// the first write after a read. So it misses one if a write of other columns can come between.
    pub fn validation_sees(&self, read: &Op, write: &Op) -> bool {
        let hides_it = |place: &Place| {
            let other = self.op(*place).operation;
            let is_alike = other.kind.changes_presence() == write.operation.kind.changes_presence()
                && other.access.columns == write.operation.access.columns;
            other.kind.writes() && other.access.overlaps(&read.operation.access) && !is_alike
        };
        !self.on_data[read.data()].iter().any(hides_it)
    }
}

impl<'a> Program<'a> {
    fn new(actor: ActorId, transaction: &'a Transaction, summary: &Summary) -> Self {
        let compensates = |recovery: &Recovery| match recovery {
            Recovery::Compensate { .. } => true,
            Recovery::Rollback(_) | Recovery::Nothing => false,
        };
        Self {
            actor,
            transaction,
            treatment: summary.treatment(transaction),
            ops: Vec::new(),
            variables: IndexMap::new(),
            different: Vec::new(),
            blocks: vec![Block::default()],
            may_end_anywhere: !summary.has_private_writes()
                && transaction.handlers.iter().any(|handler| compensates(&handler.recovery)),
            exits: Some(0),
            has_aborted: false,
        }
    }

    pub fn aborts_pivots(&self) -> bool {
        self.treatment.validation == Validation::Pivots
    }

    /// Lists the operations that a job does for certain if it does these two and its writes stand.
    pub fn certain_with(&self, both: [usize; 2]) -> impl Iterator<Item = (usize, &Op<'a>)> {
        let last = both[0].max(both[1]);
        self.ops.iter().enumerate().filter(move |(position, op)| {
            let is_reached =
                *position <= last || !self.may_end_anywhere && op.exits_before == self.ops[last].exits_before;
            is_reached && both.iter().any(|known| self.blocks_around(*known).any(|block| block == op.block))
        })
    }

    /// Lists the branches that a job must take to come to an operation.
    pub fn branches_to(&self, op: usize) -> impl Iterator<Item = (usize, usize)> {
        self.blocks_around(op).flat_map(|block| self.blocks[block].branches.iter().copied())
    }

    fn blocks_around(&self, op: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.ops[op].block), |block| self.blocks[*block].parent)
    }

    fn variable(&mut self, variable: Variable<'a>, values: RangeInclusive<i64>) -> usize {
        // In a loop that a pick bounds, each use of an index knows other bounds for it, which hold only in its round.
        let entry = self.variables.entry(variable);
        let position = entry.index();
        let known = entry.or_insert_with(|| values.clone());
        *known = *known.start().min(values.start())..=*known.end().max(values.end());
        position
    }

    /// Gives each pick all its values, since a job may skip the rounds that use it, and notes which picks differ.
    fn note_picks(&mut self) {
        let pick = |variable: &Variable| match variable {
            Variable::Index(Index::Picked(number)) => Some(*number),
            Variable::Index(Index::Fixed(_) | Index::Computed(..)) | Variable::Drawn(..) => None,
        };
        let variables = self.variables.keys().enumerate();
        let of_picks = HashMap::<_, _>::from_iter(variables.filter_map(|(position, it)| Some((pick(it)?, position))));
        let picks = || self.transaction.all_steps().filter_map(|step| step.value.pick());
        for (pick, position) in picks().filter_map(|pick| Some((pick, of_picks.get(&pick.number)?))) {
            self.variables[*position] = pick.range.values();
        }
        let pairs = picks().flat_map(|pick| (pick.number - pick.rivals..pick.number).map(|rival| [rival, pick.number]));
        self.different =
            pairs.filter_map(|[one, other]| Some([*of_picks.get(&one)?, *of_picks.get(&other)?])).collect();
    }
}

impl Op<'_> {
    pub fn data(&self) -> DataId {
        self.operation.access.data
    }

    pub fn kind(&self) -> AccessKind {
        self.operation.kind
    }

    /// Returns how this can come before a `later` operation.
    pub fn conflict_with(&self, later: &Self) -> Conflict {
        let meets = self.operation.access.shares_a_value_with(&later.operation.access);
        let is_anti = meets && self.kind().reads() && later.kind().writes();
        let is_on_range = self.kind() == AccessKind::Scan && later.kind().changes_presence();
        Conflict {
            write_write: meets && self.kind().writes() && later.kind().writes(),
            write_read: meets && self.kind().writes() && later.kind().reads(),
            anti_on_item: is_anti && !is_on_range,
            anti_on_range: is_anti && is_on_range,
        }
    }
}

/// Follows the ways through one transaction.
struct Walk<'a> {
    summary: &'a Summary,
    /// The position of each step among all steps.
    numbers: HashMap<*const Step, usize>,
}

impl Walk<'_> {
    /// Adds steps to each program that has not ended. There may be up to `most` programs afterwards.
    fn steps<'a>(&self, mut paths: Vec<Program<'a>>, steps: &'a [Step], block: usize, most: usize) -> Vec<Program<'a>> {
        for step in steps {
            let number = self.numbers[&std::ptr::from_ref(step)];
            let each = most / paths.len();
            paths = paths.into_iter().flat_map(|path| self.step(path, (number, &step.value), block, each)).collect();
        }
        paths
    }

    fn step<'a>(
        &self,
        mut path: Program<'a>,
        (number, action): (usize, &'a Action),
        block: usize,
        most: usize,
    ) -> Vec<Program<'a>> {
        let Some(exits_before) = path.exits else { return vec![path] };
        match action {
            Action::Access(operation) => {
                let key = operation.access.key.iter().enumerate().map(|(nth, subscript)| match subscript {
                    Subscript::One(one) => Some(path.variable(Variable::Index(&one.index), one.values.clone())),
                    Subscript::Any(values) => Some(path.variable(Variable::Drawn(number, nth), values.clone())),
                    Subscript::All(_) => None,
                });
                let key = key.collect();
                let lock = self.lock(&path.treatment, operation.kind);
                path.ops.push(Op { number, operation, key, lock, block, exits_before });
            }
            Action::Commit { .. } | Action::Abort(_) if block > 0 => {
                path.exits = Some(exits_before + usize::from(action.commits()));
            }
            Action::Commit { .. } | Action::Abort(_) => (path.exits, path.has_aborted) = (None, action.aborts()),
            Action::Choose(branches) => return self.choice(path, number, branches, block, most),
            Action::Begin(_)
            | Action::Compute(_)
            | Action::Delay(_)
            | Action::Pick(_)
            | Action::Enter(_)
            | Action::Buffered(_)
            | Action::Confirm(_)
            | Action::Activate(_) => {}
        }
        vec![path]
    }

    /// Makes a program for each branch if there is room for them, and otherwise a block.
    fn choice<'a>(
        &self,
        mut path: Program<'a>,
        number: usize,
        branches: &'a [Branch],
        block: usize,
        most: usize,
    ) -> Vec<Program<'a>> {
        let possible = Vec::from_iter(branches.iter().enumerate().filter(|(_, branch)| branch.weight > 0));
        if block == 0 && possible.len() <= most && branches.iter().all(|branch| branch.condition.is_none()) {
            let taking = |(position, branch): &(usize, &'a Branch)| {
                let mut path = path.clone();
                path.blocks[0].branches.push((number, *position));
                self.steps(vec![path], &branch.steps, 0, most / possible.len())
            };
            return possible.iter().flat_map(taking).collect();
        }
        for (position, branch) in possible {
            path.blocks.push(Block { parent: Some(block), branches: vec![(number, position)] });
            let inner = path.blocks.len() - 1;
            path = self.steps(vec![path], &branch.steps, inner, 1).swap_remove(0);
        }
        vec![path]
    }

    fn lock(&self, treatment: &Treatment, kind: AccessKind) -> Option<Lock> {
        match treatment.read_locks {
            _ if kind.is_exclusive() => {
                self.summary.writes_lock.then_some(Lock { mode: Mode::Exclusive, is_long: true })
            }
            ReadLocks::Long => Some(Lock { mode: Mode::Shared, is_long: true }),
            ReadLocks::Short => Some(Lock { mode: Mode::Shared, is_long: false }),
            ReadLocks::None => None,
        }
    }
}
