//! A plain search of every interleaving of a few jobs, with no time and no automata.
//!
//! A step that would wait is not taken yet, and a history in which a job would be aborted is left out, since the same
//! happens without that job.

use std::collections::HashSet;

use utran_graph::{AccessKind, Anomaly, Columns, Graph, Item, Part, ReadLocks, Subscript, Transaction};
use utran_patterns::{Summary, Treatment, Validation, Versions};

/// An edge leads from one job to another. If it is an anti-dependency, it says whether on a range.
pub type Edge = (usize, usize, Option<bool>);
type Cell = (Item, usize);

struct Job {
    treatment: Treatment,
    steps: Vec<(AccessKind, Columns, Vec<Item>)>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct State {
    done: [usize; 3],
    /// For each job, this many had committed when it took its snapshot.
    snapshots: [Option<usize>; 3],
    commits: Vec<usize>,
    /// For each job, these are the cells that it has read of others, each with the job that wrote its version.
    reads: [Vec<(Cell, Option<usize>)>; 3],
}

struct Search<'a> {
    graph: &'a Graph,
    summary: &'a Summary,
    jobs: Vec<&'a Job>,
}

/// Returns whether the edges have a cycle of the anomaly.
pub fn has_cycle(graph: &Graph, edges: &[Edge], anomaly: Anomaly) -> bool {
    let counts_ranges = anomaly != Anomaly::G2Item && !graph.forbidden_anomalies().ends_with(&[Anomaly::G2Item]);
    let edges = || edges.iter().filter(|(from, to, anti)| from != to && (counts_ranges || *anti != Some(true)));
    edges().filter(|(.., anti)| anti.is_some()).any(|&(start, next, _)| {
        let mut reached = HashSet::from([(next, true)]);
        let mut pending = vec![(next, true)];
        while let Some((here, follows_anti)) = pending.pop() {
            let allows_anti = anomaly != Anomaly::GSingle && !(anomaly == Anomaly::GNonadjacent && follows_anti);
            let onward = edges().filter(|(from, _, anti)| *from == here && (allows_anti || anti.is_none()));
            pending.extend(onward.map(|(_, to, anti)| (*to, anti.is_some())).filter(|it| reached.insert(*it)));
        }
        reached.contains(&(start, false)) || anomaly != Anomaly::GNonadjacent && reached.contains(&(start, true))
    })
}

/// Returns the edges of every history of up to three jobs, whose two picks are among this many rows.
pub fn all_histories(graph: &Graph, summary: &Summary, rows: i64) -> HashSet<Vec<Edge>> {
    let mut kinds = Vec::<Job>::new();
    for transaction in graph.actors.iter().flat_map(|actor| &actor.transactions) {
        for picks in (0..rows * rows).map(|number| [number / rows + 1, number % rows + 1]) {
            let job = job(transaction, summary, picks);
            if !kinds.iter().any(|known| (known.treatment, &known.steps) == (job.treatment, &job.steps)) {
                kinds.push(job);
            }
        }
    }
    let mut histories = HashSet::new();
    for (first, second) in (0..kinds.len()).flat_map(|first| (0..=first).map(move |second| (first, second))) {
        for third in (0..=second).map(Some).chain([None]) {
            let jobs = [first, second].into_iter().chain(third).map(|kind| &kinds[kind]).collect();
            Search { graph, summary, jobs }.run(&mut histories);
        }
    }
    histories
}

fn job(transaction: &Transaction, summary: &Summary, picks: [i64; 2]) -> Job {
    let steps = transaction.operations().map(|it| {
        let rows = match &it.access.key[0] {
            Subscript::One(one) => one.index.value(&|pick| picks[pick]).map(|row| row..=row).unwrap(),
            range => range.values(),
        };
        (it.kind, it.access.columns, rows.map(|row| Item { data: it.access.data, row }).collect())
    });
    Job { treatment: summary.treatment(transaction), steps: steps.collect() }
}

impl Search<'_> {
    fn run(&self, histories: &mut HashSet<Vec<Edge>>) {
        let mut seen = HashSet::new();
        let mut pending = vec![State::default()];
        while let Some(state) = pending.pop() {
            if state.commits.len() == self.jobs.len() && !self.is_aborted(&state) {
                histories.insert(self.edges(&state));
            }
            let running = (0..self.jobs.len()).filter(|job| !state.commits.contains(job));
            pending
                .extend(running.filter_map(|job| self.step(state.clone(), job)).filter(|it| seen.insert(it.clone())));
        }
    }

    fn step(&self, mut state: State, job: usize) -> Option<State> {
        let Job { treatment, steps } = self.jobs[job];
        let Some((kind, columns, rows)) = steps.get(state.done[job]) else {
            state.commits.push(job);
            return Some(state);
        };
        let has_snapshot = treatment.versions == Versions::Snapshot;
        let is_validated = treatment.validation != Validation::None;
        if has_snapshot && (is_validated || !kind.is_exclusive()) && state.snapshots[job].is_none() {
            state.snapshots[job] = Some(state.commits.len());
            return Some(state);
        }
        let locks =
            if kind.is_exclusive() { self.summary.writes_lock } else { treatment.read_locks != ReadLocks::None };
        let is_in_the_way = |other: usize| {
            self.jobs[other].steps[..state.done[other]].iter().any(|(held, _, of)| {
                let is_shared = self.jobs[other].treatment.read_locks == ReadLocks::Long && kind.is_exclusive();
                (held.is_exclusive() || is_shared) && of.iter().any(|row| rows.contains(row))
            })
        };
        if locks
            && (0..self.jobs.len()).any(|other| other != job && !state.commits.contains(&other) && is_in_the_way(other))
        {
            return None;
        }
        for row in rows {
            let own = self.written(job, state.done[job]);
            let sees_latest = !is_validated && (kind.is_exclusive() || own.iter().any(|(item, _)| item == row));
            let visible = state.snapshots[job].filter(|_| !sees_latest).unwrap_or(state.commits.len());
            for cell in self.graph.data[row.data].parts_read(*kind, *columns).map(|part| (*row, part)) {
                let writer = state.commits[..visible].iter().copied().rfind(|it| self.writes(*it, cell));
                state.reads[job].extend((!own.contains(&cell)).then_some((cell, writer)));
            }
        }
        state.done[job] += 1;
        Some(state)
    }

    /// Lists the cells that the first steps of a job write.
    fn written(&self, job: usize, steps: usize) -> Vec<Cell> {
        let cells = self.jobs[job].steps[..steps].iter().flat_map(|(kind, columns, rows)| {
            self.graph.data[rows[0].data].parts_written(*kind, *columns).map(|part| (rows[0], part))
        });
        cells.collect()
    }

    fn writes(&self, job: usize, cell: Cell) -> bool {
        self.written(job, self.jobs[job].steps.len()).contains(&cell)
    }

    /// Says whether the first committer wins against some job, or some job is a dangerous pivot. Both go by rows.
    fn is_aborted(&self, State { commits, snapshots, .. }: &State) -> bool {
        let rows = |job: usize, is_meant: fn(AccessKind) -> bool| {
            self.jobs[job].steps.iter().filter(move |(kind, ..)| is_meant(*kind)).flat_map(|(.., rows)| rows)
        };
        let claims = if self.summary.writes_lock { AccessKind::writes } else { AccessKind::is_exclusive };
        let position = |job: usize| commits.iter().position(|it| *it == job).unwrap();
        let since_snapshot = |job: usize| commits[snapshots[job].unwrap()..].iter().copied();
        let with =
            |validation| commits.iter().copied().filter(move |job| self.jobs[*job].treatment.validation == validation);
        let is_overtaken = with(Validation::FirstCommitterWins).chain(with(Validation::Pivots)).any(|job| {
            let mut earlier = since_snapshot(job).take_while(|other| *other != job);
            earlier
                .any(|other| rows(other, claims).any(|row| rows(job, AccessKind::is_exclusive).any(|own| own == row)))
        });
        let misses = |reader: usize, writer: usize| {
            let next_writer =
                |row| since_snapshot(reader).find(|it| rows(*it, AccessKind::writes).any(|own| own == row));
            reader != writer
                && rows(reader, |kind| kind != AccessKind::Insert).any(|row| next_writer(row) == Some(writer))
        };
        let watched = || with(Validation::Pivots);
        let mut pivots = watched()
            .flat_map(|first| watched().flat_map(move |pivot| watched().map(move |last| (first, pivot, last))));
        is_overtaken
            || pivots.any(|(first, pivot, last)| {
                misses(first, pivot) && misses(pivot, last) && position(last) <= position(pivot).min(position(first))
            })
    }

    fn edges(&self, State { commits, reads, .. }: &State) -> Vec<Edge> {
        let next_writer = |cell, after: Option<usize>| {
            let later =
                commits.iter().copied().skip(commits.iter().position(|it| Some(*it) == after).map_or(0, |it| it + 1));
            later.into_iter().find(|job| self.writes(*job, cell))
        };
        let mut edges = Vec::new();
        for (job, reads) in reads.iter().enumerate().take(self.jobs.len()) {
            let written = self.written(job, self.jobs[job].steps.len());
            edges.extend(written.into_iter().filter_map(|cell| Some((job, next_writer(cell, Some(job))?, None))));
            for &(cell @ (item, part), writer) in reads {
                let is_on_range = self.graph.data[item.data].parts[part] == Part::Presence;
                edges.extend(writer.map(|writer| (writer, job, None)));
                edges.extend(next_writer(cell, writer).map(|next| (job, next, Some(is_on_range))));
            }
        }
        edges.sort_unstable();
        edges.dedup();
        edges
    }
}
