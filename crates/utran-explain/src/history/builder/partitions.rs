//! Tells the time for which a job's partition is closed from the rest of its waits for a CPU.

use utran_graph::{Partition, as_f64};

use super::HistoryBuilder;
use crate::history::{History, Interval, JobState};

/// Two ways to the same instant may differ by this share of the major frame.
const ROUNDING: f64 = 1e-9;

impl HistoryBuilder<'_> {
    pub(super) fn mark_closed_partitions(&mut self) {
        let History { graph, jobs, end, .. } = &mut self.history;
        let Some(frame) = graph.database.major_frame.map(|frame| as_f64(frame.value)) else { return };
        for job in jobs {
            let Some(position) = graph.actors[job.actor].placement.partition else { continue };
            let pieces = |interval: &Interval| match interval.state {
                JobState::Ready | JobState::Preempted => split(*interval, &graph.partitions[position], frame, *end),
                _ => vec![*interval],
            };
            job.intervals = job.intervals.iter().flat_map(pieces).collect();
        }
    }
}

/// Cuts an interval wherever the partition opens or closes before `end`.
fn split(whole: Interval, partition: &Partition, frame: f64, end: f64) -> Vec<Interval> {
    let edges =
        partition.windows.iter().flat_map(|window| [(window.start, whole.state), (window.end, JobState::Closed)]);
    let frames = ((whole.from / frame).floor() as i64 - 1..).map(|nth| nth as f64 * frame);
    let changes = frames.flat_map(|start| edges.clone().map(move |(edge, state)| (start + as_f64(edge), state)));
    let mut pieces = vec![whole];
    for (time, state) in changes.take_while(|(time, _)| *time < whole.to.min(end) - ROUNDING * frame) {
        let Some(last) = pieces.last_mut() else { break };
        if time <= last.from + ROUNDING * frame {
            last.state = state;
        } else {
            last.to = time;
            pieces.push(Interval { from: time, state, ..whole });
        }
    }
    pieces
}
