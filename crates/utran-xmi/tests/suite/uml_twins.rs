//! A design is the same whether it is drawn or written, and after it has gone from text to UML and back.

use std::fs;
use std::path::Path;

use utran_graph::{Action, Graph, Recovery, Step, Transaction};

use crate::common::{self, graph_of as graph, without_positions};
use crate::loading::{load, load_with, to_uml};

/// Describes a graph without what UTRAN does not say: orders, the check, and which numbers the priorities have.
fn essence(mut graph: Graph) -> String {
    fn sort_branches(steps: &mut [Step]) {
        for step in steps {
            if let Action::Choose(branches) = &mut step.value {
                branches.iter_mut().for_each(|branch| sort_branches(&mut branch.steps));
                branches.sort_by_key(without_positions);
            }
        }
    }
    fn tidy(transaction: &mut Transaction, priorities: &[i64]) {
        transaction.priority = priorities.iter().filter(|other| **other < transaction.priority).count() as i64;
        sort_branches(&mut transaction.steps);
        for handler in &mut transaction.handlers {
            if let Recovery::Compensate { compensation, .. } = &mut handler.recovery {
                tidy(compensation, priorities);
            }
        }
    }
    let priorities: Vec<_> =
        graph.actors.iter().flat_map(|actor| actor.work_units()).map(|unit| unit.priority).collect();
    graph
        .actors
        .iter_mut()
        .flat_map(|actor| &mut actor.transactions)
        .for_each(|transaction| tidy(transaction, &priorities));
    graph.actors.sort_by_key(|actor| actor.name.clone());
    graph.phenomena.sort_by_key(|phenomenon| phenomenon.name.clone());
    without_positions(&Graph { checks: Default::default(), ..graph })
}

#[test]
fn each_tool_s_model_is_its_twin() {
    for system in ["boiler", "dock", "press"] {
        for dialect in ["papyrus.uml", "rsa.emx", "magicdraw.mdxml", "ea.xmi"] {
            let name = format!("xmi/{system}-{dialect}");
            let spec = load(common::read_fixture(&name).unwrap()).unwrap();
            assert!(spec.warnings.iter().all(|warning| warning.code() == "refresh"), "{name}: {:?}", spec.warnings);
            let drawn = graph(spec.text());
            let twin = common::fixture(&format!("xmi/{system}.utran"));
            let twin = if drawn.has_units { twin } else { twin.replace("ms", "") };
            assert_eq!(essence(drawn.clone()), essence(graph(&twin)), "{name}");
            assert_ne!(essence(drawn), essence(graph(&twin.replacen("priority 1", "priority 0", 1))), "{name}");
        }
    }
}

#[track_caller]
pub fn assert_survives(text: &str) {
    let back = load_with(to_uml(text).unwrap(), &common::read_fixture).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(without_positions(&graph(back.text())), without_positions(&graph(text)), "{}", back.text());
}

#[test]
fn every_fixture_survives_the_way_to_uml_and_back() {
    for folder in ["", "cases", "xmi", "stored/worst-case", "../templates/starters"] {
        let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(folder).read_dir().unwrap();
        let specs = files.map(|file| file.unwrap().path()).filter(|path| path.extension() == Some("utran".as_ref()));
        let specs = Vec::from_iter(specs.map(|path| fs::read_to_string(path).unwrap()));
        assert!(!specs.is_empty(), "{folder}");
        specs.iter().for_each(|text| assert_survives(text));
    }
}

#[test]
fn every_construct_of_a_transaction_survives_the_way_to_uml_and_back() {
    assert_survives(
        r#"system "A <b> & \"c\""
        const short = 2ms  const D = 1..3ms  const N = 2  const CC = wound_wait
        database { cpus N  scheduling edf  preemption full  concurrency CC  read_locks none  on_deadlock wait
                   undo takes 0.5ms..1ms  isolation snapshot }
        data "read" { valid_for 0 }  data row[-1..N * 2] { valid_for 1.5h }  data takes
        consistent "read", row[1] within short // a comment
        compensation Mend(r) { priority 0  read_locks short  consistent takes, row[r] within 1s  begin read takes read row[r] commit }
        transaction T(r, time) {
          priority 3  deadline 0  recover_within 1min  on_abort(user) compensate Mend(r) deferred  on_abort rollback then retry 2 after D
          begin takes 0  delay 0  delay 1ms  delay histogram(9 => 1..2ms, 1 => 2ms..9ms)
          choose { 1 => {} 0 => { abort } 2.5 => { delay time } }
          for i in 1..2 { pick p in zipf(0..2, 0.9)  choose { 1 => { read row[p + i] valid_for 0 } } for t in [1ms, D] { compute takes t } }
          choose { 1 => { choose { 1 => {} 1 => { write row[any] } } } 1 => { delay 1us..2s } }
          choose { 1 => { delay 1ms commit } N => { choose { 1 => { abort takes triangular(1ms, 2ms, 4ms) } 1 => { commit } } } }
        }
        transaction Lone { offset 1ms..2ms  period 1s  priority -N  on_abort nothing  recover_within 0  consistent "read", takes within 0
                           begin read "read" read takes commit }
        sequence S { copies 2  queue 0  offset 1ms  interarrival 10ms + exponential(5ms)  deadline 9ms  on_deadline abort_early
                     priority 1  recover_within 2ms  delay 1ms  for r in [0, 1] { run T(r, D)  delay D }  delay 0 }
        forbid Twice { S writes row[any] and another S aborts }  forbid One { "two  blanks " commits }  transaction "two  blanks " { begin commit }
        check { horizon 3s  confidence 99.9%  require deadline/S/T 90%  require 99% }"#,
    );
}

#[test]
fn every_construct_of_a_workload_survives_the_way_to_uml_and_back() {
    assert_survives(
        r#"const K = 10  const J = 0..1ms  modes "in", "b c"  modes third  device "on"  device log
        database { cpus 2 }
        data x  data row[1..3]  data made[1..2] { valid_for 5ms  from x, row[2], row }  data plain { from made }
        transaction A { cpu 1  period 9ms  jitter 0..2ms  in "in", third  deadline 5ms for K - 2 of K jobs  workers 2
                        begin  read x waits J  enter "b c"  write made[1] takes 1ms waits 2ms on "on"  commit waits 1..2ms on log }
        sequence B { cpu 2  after A commits  jitter J  deadline 3ms for 99.5% of jobs  run Member }
        transaction Member { begin  compute takes measured("engine-times.csv", "load (us)", us) * 2  commit }
        check { warmup 20ms }"#,
    );
}

#[test]
fn an_activity_lists_its_nodes_and_groups_as_papyrus_does() {
    let model = to_uml("transaction T { begin  commit }  sequence S { run T }").unwrap();
    let listed = |activity: &str, feature: &str| {
        let tag = model.lines().find(|line| line.contains("uml:Activity\"") && line.contains(activity)).unwrap();
        tag.split_once(&format!(" {feature}=\"")).map(|(_, rest)| rest.split('"').next().unwrap().split(' ').count())
    };
    assert_eq!([listed(r#""T""#, "node"), listed(r#""T""#, "group")], [Some(4), None]);
    assert_eq!([listed(r#""S""#, "node"), listed(r#""S""#, "group")], [Some(1), Some(1)]);
}

#[test]
fn the_profile_in_the_manual_is_the_one_that_models_apply() {
    let kept = common::fixture(&format!("../docs/{}", utran_xmi::PROFILE_FILE));
    assert!(kept == utran_xmi::write_profile(), "`utran convert` writes a new one beside its output");
}

#[test]
fn a_project_is_written_as_one_model() {
    let project = common::load_project(&[
        ("main", r#"include "parts/pump"  tasks "tasks.csv""#),
        ("parts/pump", r#"transaction Pump { begin  read x takes measured("t.csv", t, ms)  commit }"#),
        ("parts/t.csv", "t\n1\n2\n"),
        ("tasks.csv", "task,runnable,period (ms),wcet (us),writes\nA,a,10,1,x\n,b,,2,y\n"),
    ]);
    let common::Loaded { graph, sources, source, .. } = project.unwrap();
    let file = utran_syntax::parse(&sources, source, &Default::default(), &mut Default::default());
    let model = utran_xmi::write_model(&file, &sources).unwrap();
    let with_times_at = |place: &str| {
        load_with(&model, &|path| {
            (path == place).then(|| "t\n1\n2\n".into()).ok_or(std::io::ErrorKind::NotFound.into())
        })
    };
    assert_eq!(essence(with_times_at("parts/t.csv").unwrap().graph), essence(graph));
    assert!(with_times_at("t.csv").is_err());
}
