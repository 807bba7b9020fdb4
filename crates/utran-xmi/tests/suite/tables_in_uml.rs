//! Tables, their steps and what is asked of a real database, in both directions of UML.

use crate::drawing::{BEGIN, COMMIT, activity, comment, model, plain};
use crate::loading::{load, to_uml};
use crate::uml_twins::assert_survives;

fn text_of(model: &str) -> String {
    let spec = load(model).unwrap_or_else(|error| panic!("{error}"));
    spec.text().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn each_step_on_a_table_survives() {
    for steps in [
        "read s[1][any]  write s[any][2].b  read s[W][(1 + 2) % 3 + 1].b, a",
        "update s[1][2].a valid_for 1ms takes 2ms waits 3ms on disk  update x",
        "scan s  scan s.a  scan s[1]  scan s[1..W][2..3].a, b valid_for 1ms takes 1ms waits 1ms  scan x",
        "insert s[1][2] takes 1ms waits 1ms on disk  delete s[2][any] takes 1ms",
        "read s[1][1].a takes 1ms for_update  read x for_update  read x",
        "pick i, j, k in 1..9  pick p, q in zipf(1..W, 0.5)  read s[q][k]  write s[p][j]",
        "pick n in 1..5  pick i in n..n + 2  scan s[1][i..i + 2]  for k in 2..n { insert s[1][k] }",
    ] {
        assert_survives(&format!(
            "const W = 2  device disk  data x  data s[1..W][1..9] {{ valid_for 1s  columns a, b, c }}
            transaction T {{ begin {steps} commit }}"
        ));
    }
}

#[test]
fn what_is_asked_of_the_database_survives() {
    assert_survives(
        "const L = repeatable_read  data x
        database { concurrency postgresql  level L  isolation serializable  deadlock_timeout 10ms  busy_timeout 2s }
        transaction A { level serializable  read_only  on_abort compensate Now  begin read x commit }
        transaction B { on_abort compensate Later deferred  begin immediate takes 1ms  write x commit }
        sequence S { run B }
        compensation Now { level read_committed  read_only  begin read x commit }
        compensation Later { priority 1  level L  begin immediate  write x commit }",
    );
}

#[test]
fn rows_and_columns_survive_outside_steps() {
    assert_survives(
        "data s[1..2][0..3] { columns a, b, c }  data g[1..2][-1..1]  data made { from g[2][-1], g }
        consistent g[1][0], g[2][1] within 1
        transaction T { begin  update s[1][2]  read g[1][0]  read g[2][1]  write made  commit }
        forbid F { T reads s[1][2].a, c then T writes s[any][any].b }
        check { require consistency/T/g[1][0],g[2][1] 99% }",
    );
}

#[test]
fn any_name_survives() {
    let words = ["level", "update", "scan", "insert", "delete", "read_only", "for_update", "immediate", "columns"];
    for name in words.into_iter().chain(["takes", r#""a, b""#, r#""x].y[ \"<&""#]) {
        let spec = "const $ = 2  data $[1..$][$..3] { columns other, $ }
            transaction $ { level serializable  on_abort rollback then retry $
              begin immediate  read $[$][$].$, other for_update
              pick i, $ in 2..3  update $[1][$].other, $  scan $.$  commit }
            transaction Reader { read_only  on_abort rollback then retry  begin  scan $[1..$]  commit }
            forbid F { $ writes $[1][2].$ and Reader reads $[1][2].other, $ }";
        assert_survives(&spec.replace('$', name));
    }
}

#[test]
fn a_name_that_a_keyword_gives_way_to_gets_no_quotes() {
    let text = text_of(&to_uml("data level  transaction update { begin read level commit }").unwrap());
    assert!(text.contains("data level transaction update {") && text.contains("read level"), "{text}");
}

#[test]
fn a_flag_is_a_boolean_tag() {
    let drawn = |truth: &str| {
        let [begin, read] = ["BeginOP immediate", "ReadOP did='1' for_update"].map(|tag| format!("{tag}='{truth}'"));
        model(&[
            activity("T", "Transaction tid='1'", &[&begin, &read, COMMIT]),
            activity("R", &format!("Transaction tid='2' read_only='{truth}'"), &[BEGIN, "ScanOP did='1'", COMMIT]),
        ])
    };
    for flag in ["begin immediate read", "read d1 for_update commit", "{ read_only on_abort"] {
        assert!(text_of(&drawn("True")).contains(flag) && !text_of(&drawn("false")).contains(flag), "{flag}");
    }
    assert_eq!(load(drawn("yes")).unwrap_err().diagnostics()[0].hint(), "it is `true` or `false`");
    assert!(to_uml("transaction T { read_only begin commit }").unwrap().contains(r#"read_only="true""#));
}

#[test]
fn an_update_and_a_scan_count_as_reads() {
    let text = "data x  data y  transaction T { consistent x, y within 1  begin  update x  scan y  commit }";
    assert!(load(to_uml(text).unwrap()).unwrap().warnings.is_empty());
}

#[test]
fn a_phenomenon_has_only_plain_reads_and_writes() {
    let forbidding = |operation: &str| {
        load(model(&[
            plain(),
            activity("P", "IsolationPhenomenon pid='1'", &[operation]),
            comment("M", "IsolationSpecification disallowedPhenomena='1'"),
        ]))
    };
    let error = forbidding("InsertOP tid='1' did='1'").unwrap_err();
    assert!(error.diagnostics()[0].message().contains("cannot have «InsertOP»"), "{error}");
    let warnings = forbidding("ReadOP tid='1' did='1' for_update='true'").unwrap().warnings;
    assert!(warnings.iter().any(|warning| warning.message().contains("`for_update` is left out")));
}
