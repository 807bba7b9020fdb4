//! The dependency graph of a model: which delays and probes must be evaluated again when a slot is written or a
//! location is entered, and which slots a run must put back.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::HashSet;
use utran_automata::model::{Access, Location, Place, Process, Slot, Storage, Term, Variable};
use utran_automata::{LocationKind, Model, Operator};

use crate::slice::Slice;

/// An array of more words is put back by undoing what a run touched, and not by copying it.
const LARGE: usize = 1024;

/// The delay of a process while it is in the location at this position.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Delay {
    pub process: u32,
    pub location: u32,
}

/// The lists of delays and of probes that depend on the same thing. The first list of each kind is empty.
#[derive(Debug, Default)]
pub struct Watchers {
    pub delays: Vec<Vec<Delay>>,
    pub probes: Vec<Vec<u32>>,
}

/// The bookkeeping that the code must do with each write to a variable.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct WriteBarrier {
    /// Whether the write marks its page as dirty, so that the page is reset for the next run.
    pub marks_dirty: bool,
    pub wakes_delays: bool,
    pub wakes_probes: bool,
    /// Whether nothing reads the variable, so that the write can be left out.
    pub is_unread: bool,
}

pub struct Dependencies {
    pub watchers: Watchers,
    /// For each slot of the model, the position of the list of delays that depend on it.
    pub delays_of: Vec<u32>,
    /// For each slot of the model, the position of the list of probes that depend on it.
    pub probes_of: Vec<u32>,
    /// For each process, the position of the list of probes that test its location.
    pub probes_about: Vec<u32>,
    /// The locations that a probe tests, each after its process.
    pub asked: HashSet<(usize, usize)>,
    /// The delays that another process or a probe can change, each as a process and a location.
    pub exposed: HashSet<(usize, usize)>,
    /// The barrier of each variable.
    barriers: Vec<WriteBarrier>,
    /// The barrier of a write through a reference, which covers every variable whose address is taken.
    behind_references: WriteBarrier,
}

/// A variable, with one of its slots or with `None` for all of them.
type Part = (usize, Option<Slot>);

/// What some terms, and the functions that they call, may read and write.
#[derive(Clone, Default)]
struct Uses {
    reads: BTreeSet<Part>,
    writes: BTreeSet<usize>,
    /// The locations that are tested, each after its process.
    asked: BTreeSet<(usize, usize)>,
}

impl Dependencies {
    pub fn new(model: &Model, probes: &[Term], slice: &Slice) -> Self {
        let probed: Vec<_> = probes.iter().map(|probe| Uses::of(model, [probe])).collect();
        let written_by_probes: HashSet<_> = probed.iter().flat_map(|uses| &uses.writes).collect();
        // A process changes its own variables only when it moves, and then it looks again anyway.
        let is_shared = |(variable, _): &Part| {
            let storage = model.variables[*variable].storage;
            storage == Storage::Global || storage.is_state() && written_by_probes.contains(variable)
        };
        let mut delays = BTreeMap::<_, Vec<_>>::new();
        let mut exposed = HashSet::default();
        for (number, process) in model.processes.iter().enumerate().filter(|(number, _)| slice.runs[*number]) {
            // Where no time passes there is no delay to keep: an engine looks at those processes afresh.
            for (location, waiting) in (0..).zip(&process.locations).filter(|(_, at)| at.kind == LocationKind::Normal) {
                let outputs = waiting.edges.iter().map(|&edge| &process.edges[edge]).filter(|edge| !edge.receives());
                let is_punctual = is_punctual(process, waiting);
                let guards = outputs.filter_map(|edge| edge.guard.as_ref()).filter(|_| !is_punctual);
                let uses = Uses::of(model, guards.chain(&waiting.invariant).chain(&waiting.rate));
                for part in uses.reads.into_iter().filter(is_shared) {
                    delays.entry(part).or_default().push(Delay { process: number as u32, location });
                    exposed.insert((number, location as usize));
                }
            }
        }
        let mut readers = BTreeMap::<_, Vec<_>>::new();
        let mut askers = vec![BTreeSet::new(); model.processes.len()];
        for (probe, Uses { reads, asked, .. }) in (0..).zip(&probed) {
            for part in reads.iter().filter(|(variable, _)| model.variables[*variable].storage.is_state()) {
                readers.entry(*part).or_default().push(probe);
            }
            for (process, _) in asked {
                askers[*process].insert(probe);
            }
        }

        let barrier = |(variable, is_read): (&Variable, &bool)| WriteBarrier {
            marks_dirty: is_reset_by_pages(variable),
            is_unread: !is_read,
            ..WriteBarrier::default()
        };
        let mut barriers: Vec<_> = model.variables.iter().zip(&slice.reads).map(barrier).collect();
        delays.keys().for_each(|(variable, _)| barriers[*variable].wakes_delays = true);
        readers.keys().for_each(|(variable, _)| barriers[*variable].wakes_probes = true);
        let (delays, delays_of) = index(model, delays);
        let (mut probe_lists, probes_of) = index(model, readers);
        let probes_about = askers.into_iter().map(|askers| {
            probe_lists.push(askers.into_iter().collect());
            probe_lists.len() as u32 - 1
        });
        Self {
            probes_about: probes_about.collect(),
            watchers: Watchers { delays, probes: probe_lists },
            delays_of,
            probes_of,
            asked: probed.iter().flat_map(|uses| uses.asked.iter().copied()).collect(),
            exposed,
            behind_references: behind_references(model, probes, &barriers),
            barriers,
        }
    }

    pub fn barrier(&self, place: &Place) -> WriteBarrier {
        place.variable.map_or(self.behind_references, |variable| self.barriers[variable])
    }
}

impl WriteBarrier {
    /// Returns a number that differs for different barriers.
    pub fn number(self) -> usize {
        let flags = [self.marks_dirty, self.wakes_delays, self.wakes_probes, self.is_unread];
        flags.into_iter().fold(0, |number, flag| 2 * number + usize::from(flag))
    }

    pub fn needs_address(self) -> bool {
        self.marks_dirty || self.wakes_delays || self.wakes_probes
    }
}

/// Returns whether a stay is *punctual*: it ends at a time that no guard has a say in. That is so if the location is
/// urgent, or if each way out opens just as the invariant ends. The guards are then evaluated only when that time has
/// come.
pub fn is_punctual(process: &Process, location: &Location) -> bool {
    fn opens_with(guard: &Term, bound @ (clock, limit): (&Place, &Term)) -> bool {
        match guard {
            Term::And(both) => both.iter().any(|side| opens_with(side, bound)),
            Term::Bound { clock: same, op: Operator::AtLeast | Operator::Equal, limit: also } => {
                (same, &**also) == (clock, limit)
            }
            _ => false,
        }
    }
    let mut outputs = location.edges.iter().map(|&edge| &process.edges[edge]).filter(|edge| !edge.receives());
    match &location.invariant {
        Some(Term::Bound { clock, op: Operator::AtMost, limit }) => {
            outputs.all(|edge| edge.guard.as_ref().is_some_and(|guard| opens_with(guard, (clock, limit))))
        }
        _ => location.kind == LocationKind::Urgent,
    }
}

/// Returns the slots up to `end` that a run may change, apart from those of the large arrays.
pub fn copied(model: &Model, end: Slot) -> Vec<Range<usize>> {
    let skipped = || model.variables.iter().map(|variable| &variable.slots).filter(|slots| slots.len() > LARGE);
    let starts = [0].into_iter().chain(skipped().map(|slots| slots.end));
    let ends = skipped().map(|slots| slots.start).chain([end]);
    starts.zip(ends).map(|(start, end)| start as usize..end as usize).collect()
}

fn is_reset_by_pages(variable: &Variable) -> bool {
    variable.slots.len() > LARGE && variable.storage.is_state()
}

/// Returns the lists of watchers, and for each slot the position of its own list.
fn index<T: Clone>(model: &Model, watchers: BTreeMap<Part, Vec<T>>) -> (Vec<Vec<T>>, Vec<u32>) {
    let mut lists = vec![Vec::new()];
    let mut list_of = vec![0; model.memory.len()];
    // A whole variable sorts before its slots, so each slot's list takes in the variable's.
    for ((variable, slot), own) in watchers {
        let slots = slot.map_or(model.variables[variable].slots.clone(), |slot| slot..slot + 1);
        lists.push([lists[list_of[slots.start as usize] as usize].clone(), own].concat());
        list_of[slots.start as usize..slots.end as usize].fill(lists.len() as u32 - 1);
    }
    (lists, list_of)
}

fn behind_references(model: &Model, probes: &[Term], barriers: &[WriteBarrier]) -> WriteBarrier {
    let mut all = WriteBarrier::default();
    let mut add = |term: &Term| {
        term.for_each_own_access(|access| {
            if let Access::Address(Place { variable: Some(variable), .. }) = access {
                let WriteBarrier { marks_dirty, wakes_delays, wakes_probes, is_unread: _ } = barriers[*variable];
                all.marks_dirty |= marks_dirty;
                all.wakes_delays |= wakes_delays;
                all.wakes_probes |= wakes_probes;
            }
        });
    };
    model.walk(&mut add);
    probes.iter().for_each(|probe| probe.walk(&mut add));
    all
}

impl Uses {
    fn of<'a>(model: &Model, terms: impl IntoIterator<Item = &'a Term>) -> Self {
        let mut uses = Self::default();
        model.for_each_reachable_access(terms, |access| uses.add(access));
        uses
    }

    /// A delay is drawn again whenever a part that it reads is written. So a finer or a coarser choice of parts here
    /// would change the runs of a seed, though not their distribution.
    fn add(&mut self, access: Access) {
        let whole = |place: &Place| place.variable.map(|variable| (variable, None));
        match access {
            Access::Read(place) | Access::ReadClock(place) => {
                self.reads.extend(place.variable.map(|variable| (variable, place.slot())));
            }
            Access::ReadBlock(place, _) => self.reads.extend(whole(place)),
            Access::Write(place) | Access::WriteClock(place) | Access::WriteBlock(place, _) => {
                self.writes.extend(place.variable);
            }
            Access::Address(place) => {
                self.reads.extend(whole(place));
                self.writes.extend(place.variable);
            }
            Access::TestLocation { process, location } => self.asked.extend([(process, location)]),
            Access::Draw | Access::Record(_) | Access::Call(..) => {}
        }
    }
}
