//! The walks over the times of a design.

use utran_graph::{ActorId, Duration, Graph};

use crate::common::graph_of;

/// Each place that can hold a time has one of its own, numbered in the order of the walk.
const DESIGN: &str = "database { undo takes 24 }  device disk  data x { valid_for 13 }  data y
    sequence S { offset 1  period 2  jitter 3  deadline 4  delay 5  run T }
    transaction T {
      consistent x, y within 6  deadline 7  recover_within 8
      on_abort(user) compensate C  on_abort rollback then retry after 9
      begin takes 10  read x takes 11 waits 12 on disk  read y takes 14  write x takes 15 waits 16
      choose { 1 => { compute takes 17  abort takes 18 }  1 => { delay 19  commit takes 20 waits 21 } }
    }
    compensation C { begin takes 22  commit takes 23 }
    check { warmup 25  horizon 999 }
    signal go
    class M { machine { state A { do { wait 27 }  after 26 -> A  on go -> A } } }  object m: M
    class Unused { machine { state A { after 999 -> A } } }
    environment { repeat { wait 28  send go to m } }";

fn times(graph: &Graph) -> Vec<i128> {
    graph.durations().iter().map(|(duration, _)| duration.shortest().to_integer()).collect()
}

#[test]
fn the_walk_finds_every_time_but_the_horizon() {
    assert_eq!(times(&graph_of(DESIGN)), Vec::from_iter(1..=28));
}

/// Returns the times that `change` has set to zero.
fn zeroed(change: impl FnOnce(&mut Graph)) -> Vec<i128> {
    let mut graph = graph_of(DESIGN);
    change(&mut graph);
    (1..).zip(times(&graph)).filter(|(_, time)| *time == 0).map(|(before, _)| before).collect()
}

#[test]
fn cpu_times_are_those_after_takes() {
    let changed = zeroed(|graph| graph.actors[ActorId::from(0)].change_cpu_times(&|_| Some(Duration::default())));
    assert_eq!(changed, [10, 11, 14, 15, 17, 18, 20, 22, 23]);
}

#[test]
fn work_times_include_waits_and_delays_but_no_limit_or_release() {
    let changed =
        zeroed(|graph| graph.actors[ActorId::from(0)].each_work_time(&mut |time| *time = Duration::default()));
    assert_eq!(changed, [5, 9, 10, 11, 12, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23]);
}
