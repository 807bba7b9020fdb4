//! The analysis of robustness against published results, the runs that are staged from it, and its remedies.

use utran::{Check, Method, Report, Spec, Verdict};
use utran_analysis::robustness::Conclusion;
use utran_graph::{Anomaly, Level};
use utran_methods::robustness::{Rewrite, decide, rewrites};

use crate::common::{design_of, spec};

/// The templates of Vandevoort, Ketsman, Koch and Neven (VLDB 2021), over savings and checking accounts. Each row is
/// picked on its own.
const SMALLBANK: [(&str, &str); 5] = [
    ("Bal", "read s[any] read c[a]"),
    ("DC", "update c[a]"),
    ("TS", "update s[a]"),
    ("Am", "update s[r] update c[a] update c[b]"),
    ("WC", "read s[any] read c[a] update c[a]"),
];
const SMALLBANK_DATA: &str = "data s[1..999] data c[1..999]";
/// TPC-C with a key for every row, from the same paper. Each row is picked on its own.
const TPCC: [(&str, &str); 5] = [
    (
        "NO",
        "read warehouse[any].info update district[any].next read customer[any].info write orders[any]
         for n in 1..2 { update stock[any] write line[any] }",
    ),
    ("Pay", "update warehouse[any].ytd update district[any].ytd update customer[any].balance"),
    ("Del", "update orders[any].status for n in 1..2 { update line[any].delivery } update customer[any].balance"),
    ("OS", "read customer[any].info, balance read orders[any] for n in 1..2 { read line[any] }"),
    ("SL", "read stock[any]"),
];
const TPCC_DATA: &str = "
    data warehouse[1..99] { columns info, ytd }  data district[1..99] { columns next, ytd }
    data customer[1..99] { columns info, balance }  data orders[1..99] { columns info, status }
    data line[1..99] { columns info, delivery }  data stock[1..99]";

fn workload(database: &str, data: &str, programs: impl IntoIterator<Item = (&'static str, String)>) -> String {
    let declared = programs.into_iter().map(|(name, steps)| {
        format!("transaction {name} {{ copies any  begin  pick a in 1..999  pick b in 1..999  pick r in 1..999\n{steps} commit }}\n")
    });
    format!("database {{ {database}  isolation serializable }}  {data}\n{}", String::from_iter(declared))
}

fn is_robust(text: &str) -> bool {
    match decide(&design_of(text), Anomaly::G2Item, 1) {
        Conclusion::Impossible => true,
        Conclusion::Conceivable(_) => false,
        Conclusion::Open(reason) => panic!("{reason}"),
    }
}

/// Lists the largest sets of the programs that are robust, once `edit` has changed their steps.
fn robust_sets(
    database: &str,
    data: &str,
    programs: &[(&'static str, &str); 5],
    edit: fn(&str) -> String,
) -> Vec<String> {
    let members = |set: u32| (0..5).filter(move |nth| set >> nth & 1 == 1).map(|nth| programs[nth]);
    let is_robust = |set: &u32| is_robust(&workload(database, data, members(*set).map(|(name, it)| (name, edit(it)))));
    let robust = Vec::from_iter((1..32).filter(is_robust));
    let largest = robust.iter().filter(|set| !robust.iter().any(|other| other != *set && other & *set == **set));
    let mut sets = Vec::from_iter(largest.map(|set| Vec::from_iter(members(*set).map(|it| it.0)).join(",")));
    sets.sort();
    sets
}

/// Writes each `update` as a read and then a write of the same row.
fn split(steps: &str) -> String {
    let mut words = steps.split_whitespace();
    let mut text = String::new();
    while let Some(word) = words.next() {
        text += &match word {
            "update" => format!("pick r in 1..99 read {0} write {0} ", words.next().unwrap().replace("any", "r")),
            other => format!("{other} "),
        };
    }
    text
}

fn by_row(steps: &str) -> String {
    let steps = steps.replace(", balance", "");
    Vec::from_iter(
        steps.split_whitespace().map(|word| word.split_once("].").map_or(word.into(), |it| format!("{}]", it.0))),
    )
    .join(" ")
}

#[test]
fn smallbank_has_the_robust_sets_that_are_known() {
    let sets = |database, edit| robust_sets(database, SMALLBANK_DATA, &SMALLBANK, edit);
    for read_committed in
        ["concurrency multiversion", "concurrency postgresql", "concurrency innodb level read_committed"]
    {
        assert_eq!(sets(read_committed, split), ["Bal"]);
        assert_eq!(sets(read_committed, str::to_owned), ["Bal,DC", "Bal,TS", "DC,TS,Am"]);
    }
    for snapshots in ["concurrency snapshot", "concurrency postgresql level repeatable_read"] {
        assert_eq!(sets(snapshots, str::to_owned), ["Bal,DC,TS,Am", "Bal,DC,WC", "DC,TS,Am,WC"]);
    }
    for serializable in
        ["concurrency serializable_snapshot", "concurrency innodb level serializable", "concurrency sqlite"]
    {
        assert_eq!(sets(serializable, split), ["Bal,DC,TS,Am,WC"]);
    }
}

#[test]
fn tpcc_has_the_robust_sets_that_are_known_by_row_and_by_column() {
    let sets = |database, edit| robust_sets(database, TPCC_DATA, &TPCC, edit);
    let (read_committed, snapshots) = ("concurrency multiversion", "concurrency snapshot");
    assert_eq!(sets(read_committed, |steps| split(&by_row(steps))), ["OS,SL"]);
    assert_eq!(sets(read_committed, by_row), ["NO,SL", "Pay,Del,SL", "Pay,OS,SL"]);
    assert_eq!(sets(read_committed, str::to_owned), ["NO,Pay,Del,SL", "Pay,OS,SL"]);
    assert_eq!(sets(snapshots, str::to_owned), ["NO,Pay,Del,OS,SL"]);
    assert_ne!(sets(snapshots, by_row), ["NO,Pay,Del,OS,SL"]);
}

#[test]
fn each_promotion_in_smallbank_needs_the_levels_that_are_known() {
    let (rc, si, ssi) = (Level::ReadCommitted, Level::RepeatableRead, Level::Serializable);
    let table = [
        ("", [ssi, rc, ssi, ssi, ssi]),
        ("Bal.s", [ssi; 5]),
        ("Bal.c", [si, rc, rc, rc, si]),
        ("WC.s", [si, rc, rc, rc, si]),
        ("WC.s WC.c", [si, rc, rc, rc, rc]),
        ("Bal.s Bal.c", [rc, rc, rc, rc, si]),
        ("Bal.s WC.s WC.c", [rc; 5]),
    ];
    for (promoted, expected) in table {
        let programs = SMALLBANK.map(|(name, steps)| {
            let own = ["s", "c"].into_iter().filter(|table| promoted.contains(&format!("{name}.{table}")));
            (
                name,
                own.fold(steps.to_owned(), |steps, it| steps.replace(&format!("read {it}"), &format!("update {it}"))),
            )
        });
        let design = design_of(&workload("concurrency postgresql", SMALLBANK_DATA, programs));
        let Some(Rewrite::Levels(levels)) = rewrites(&design, &|| false).pop() else { panic!("{promoted}") };
        assert_eq!(SMALLBANK.map(|(name, _)| levels[name]), expected, "{promoted}");
    }
}

#[test]
fn the_picks_that_accesses_share_decide_whether_there_is_a_cycle() {
    let is_robust = |database, steps: &[&str]| {
        is_robust(&workload(
            database,
            SMALLBANK_DATA,
            ["A", "B", "C"].into_iter().zip(steps.iter().map(|it| (*it).into())),
        ))
    };
    let (snapshots, short) = ("concurrency snapshot", "read_locks short");
    assert!(is_robust(snapshots, &["read s[a] write s[a]"]));
    assert!(!is_robust(snapshots, &["read s[a] write s[b]"]));
    assert!(is_robust(snapshots, &["read s[a] read c[a] write c[a]", "read c[a] write s[a] write c[a]"]));
    assert!(!is_robust(snapshots, &["read s[a] read c[a] write c[a]", "read c[a] write s[a] write c[b]"]));
    assert!(!is_robust(snapshots, &["read s[1] write s[2]", "read s[2] write s[1]"]));
    assert!(is_robust(snapshots, &["read s[1] write s[2]", "read s[3] write s[1]"]));
    // A write counts only if every way to the commit has it.
    let guarded = |end| format!("read s[a] write s[b] choose {{ 1 => {{ write c[1] }} 1 => {{ {end} }} }}");
    assert!(is_robust(snapshots, &[&guarded("abort")]) && is_robust(snapshots, &[&guarded("update c[1]")]));
    assert!(!is_robust(snapshots, &[&guarded("commit")]) && !is_robust(snapshots, &[&guarded("write c[2]")]));
    // A round that is skipped says nothing of its pick, so the other can be 1.
    let skipping = "pick m, n in 1..3  for i in m..1 { read c[i] } read s[n] write s[n]";
    assert!(!is_robust("concurrency multiversion", &[skipping, "write s[1]"]));
    // With short locks, these two deadlock where they would otherwise miss each other's writes.
    let crossing = ["write s[1] read s[2]", "write s[2] read s[1]"];
    assert!(is_robust(short, &crossing) && !is_robust("concurrency multiversion", &crossing));
    assert!(!is_robust(short, &["read s[a] write s[a]"]) && is_robust(short, &["read s[a] for_update write s[a]"]));
}

fn verdict(report: &Report, id: &str) -> (Verdict, Method) {
    let outcome = report.outcome(id).unwrap();
    (outcome.verdict().unwrap(), outcome.method())
}

#[test]
#[ignore = "it is in `cargo xtask slow`"]
fn tpcc_is_proved_under_snapshots_and_refuted_under_read_committed() {
    let proved = spec("tpcc.utran", "").check(Check::new().method(Method::Analytic)).unwrap();
    assert_eq!(verdict(&proved, "isolation/G2"), (Verdict::Holds, Method::Analytic));
    let lax = spec("tpcc.utran", "LEVEL=read_committed");
    let refuted = lax.check(Check::new().max_runs(100)).unwrap();
    assert_eq!(verdict(&refuted, "isolation/G2"), (Verdict::Violated, Method::WorstCase));
}

const COUNTER: &str = "
    database { cpus unlimited  concurrency postgresql  isolation serializable }  data hits[1..5]
    transaction Count {
      copies 2  period 10  offset $  on_abort rollback then retry after 1
      begin  pick page in 1..5
      read hits[page] takes 1
      write hits[page] takes 1
      commit
    }";

#[test]
fn each_remedy_for_a_lost_update_is_proved_and_has_its_cost() {
    let (_, accounts) = Spec::parse(&COUNTER.replace('$', "0..2")).unwrap().check_and_explain(Check::new()).unwrap();
    let remedies = Vec::from_iter(accounts[0].remedy.iter().chain(&accounts[0].alternatives));
    let advice = [
        "make one `update` of Count's read of hits (line 6) and the write after it",
        "add `for_update` to Count's read of hits (line 6)",
        "run Count at `level repeatable_read`",
    ];
    assert_eq!(Vec::from_iter(remedies.iter().map(|it| it.advice.as_str())), advice);
    assert!(remedies.iter().all(|remedy| remedy.is_proved && remedy.breaks.is_empty()));
    let [locked, raised] = [1, 2].map(|nth| remedies[nth].cost.unwrap());
    assert!(locked.lock_wait[1] > 2.0 * locked.lock_wait[0] && locked.aborts == [0.0; 2], "{locked:?}");
    assert!(raised.aborts[0] == 0.0 && raised.aborts[1] > 0.05, "{raised:?}");
}

#[test]
fn a_check_says_so_if_only_time_keeps_an_anomaly_from_happening() {
    let design = "
        database { cpus unlimited  concurrency postgresql  isolation serializable }  data x
        transaction A { period 10  begin  read x takes 1  write x takes 1  commit }
        transaction B { period 10  offset 5  begin  update x takes 1  commit }";
    let warnings = |text: &str| {
        let report = Spec::parse(text).unwrap().check(Check::new()).unwrap();
        assert_eq!(report.outcome("isolation/G2-item").unwrap().verdict(), Some(Verdict::Holds));
        Vec::from_iter(report.warnings().iter().map(|warning| warning.message().to_owned()))
    };
    assert_eq!(warnings(design), ["`isolation/G-single` holds only with these times and these numbers of jobs"]);
    assert!(warnings(&design.replace("read x", "read x for_update")).is_empty());
}
