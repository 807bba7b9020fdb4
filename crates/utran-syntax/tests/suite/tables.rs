//! Tables, their steps and picks: what is accepted, what each mistake is told, and which names need no quotes.

use utran_syntax::written_name;

use crate::common::{graph_of, load, without_positions};

const GIVING_WAY: [&str; 8] = ["level", "update", "scan", "insert", "delete", "read_only", "for_update", "immediate"];

fn with_steps(steps: &str) -> String {
    format!("data x  data t[1..10]  data s[1..3][1..4] {{ columns a, b }}  transaction T {{ begin {steps} commit }}")
}

#[track_caller]
fn assert_same(one: &str, other: &str) {
    assert_eq!(without_positions(&graph_of(one)), without_positions(&graph_of(other)), "{one}");
}

/// Asserts that a spec has just one error, with this code, and with this text in its message or its hint.
#[track_caller]
fn assert_refused(text: &str, code: &str, cause: &str) {
    let error = load(text).map(drop).expect_err(text);
    let [only] = error.diagnostics() else { panic!("{error}") };
    assert!(only.code() == code && format!("{}: {}", only.message(), only.hint()).contains(cause), "{cause}\n{error}");
}

fn names(count: usize) -> String {
    Vec::from_iter((0..count).map(|n| format!("n{n}"))).join(", ")
}

#[test]
fn what_is_left_out_stands_for_all() {
    for (short, long) in [
        ("scan t", "scan t[1..10]"),
        ("scan s[2].a", "scan s[2][1..4].a"),
        ("read s[1][1]", "read s[1][1].b, a"),
        ("pick i in 1..3  scan t[i..i + 2]", "pick i in 1..3  scan t[(i..i + 2)]"),
        ("pick n in 0..3  for i in 1..n { read t[i] }", "pick n in 0..3  for i in (1..n) { read t[i] }"),
    ] {
        assert_same(&with_steps(short), &with_steps(long));
    }
}

#[test]
fn the_edges_of_what_is_allowed_are_accepted() {
    for steps in ["insert x  scan x  delete x", "scan t[3]", "pick i in 1..10  scan t[i + 1..10]", "pick i, j in 1..2"]
    {
        graph_of(&with_steps(steps));
    }
    graph_of(&with_steps(&format!("pick {} in 1..16", names(16))));
    graph_of(&format!("data w {{ columns {} }}  {}", names(64), with_steps("read w.n63  write w")));
    graph_of("data h[0..1][0..999999999]  transaction T { begin  read h[1][999999999]  write h[any][any]  commit }");
}

#[test]
fn a_begin_is_immediate_wherever_it_stands() {
    let graph = graph_of("transaction A { for i in 1..1 { begin immediate } commit }  transaction B { begin commit }");
    assert_eq!(Vec::from_iter(graph.actors.iter().map(|it| it.transactions[0].begins_immediately)), [true, false]);
}

#[test]
fn each_mistake_in_a_step_is_one_error_that_says_why() {
    let too_many = format!("pick {} in 1..99  read t[n0]", names(17));
    for (steps, code, cause) in [
        ("insert s[1][1].a", "misplaced", "comes and goes as a whole"),
        ("delete s[1][1].a", "misplaced", "comes and goes as a whole"),
        ("scan t[any]", "misplaced", "a scan cannot have `any`"),
        ("scan y", "unknown-name", "`data y`"),
        ("scan x[1..2]", "wrong-kind", "`x` is not an array"),
        ("update s", "wrong-kind", "`s` is an array: name one row, like `s[1][1]`"),
        ("read s[1]", "wrong-kind", "has 2 indices, not 1"),
        ("read t[1][1]", "wrong-kind", "has one index, not 2"),
        ("scan s[1][1][1]", "wrong-kind", "not 3: its rows are `s[1..3][1..4]`"),
        ("read s[1, 2]", "syntax", "`stock[3][7]`"),
        ("read t[1..2]", "wrong-kind", "only a `scan` covers a range"),
        ("delete t[(1..2)]", "wrong-kind", "only a `scan` covers a range"),
        ("read s[1][5]", "bad-value", "is 5, which is no row: the rows are `s[1..3][1..4]`"),
        ("read t[2000000000]", "limit", "too large"),
        ("scan t[0..3]", "bad-value", "range reaches 0"),
        ("pick i in 1..10  scan t[i..i + 2]", "bad-value", "range can reach 12"),
        ("scan t[5..3]", "bad-value", "reversed"),
        ("pick i in 2..3  scan t[i..i - 1]", "bad-value", "reversed, whatever is picked"),
        ("pick i in 1..3  scan t[i..2.5]", "wrong-kind", "a whole number"),
        ("read t[1].a", "unknown-name", "`{ columns a }`"),
        ("read s[1][1].c", "unknown-name", "name `a` or `b`"),
        ("read s[1][1].a, a", "duplicate", "listed twice"),
        ("update x for_update", "misplaced", "cannot have `for_update`"),
        ("read x immediate", "misplaced", "cannot have `immediate`"),
        ("insert x valid_for 1", "misplaced", "cannot have `valid_for`"),
        ("read x for_update for_update", "duplicate", "given twice"),
        ("pick i, i in 1..3  read t[i]", "duplicate", "declared twice"),
        ("pick i, j in 1..1", "bad-value", "2 different indices are picked, and this range has only 1"),
        ("pick n in 2..5  pick i, j, k in 1..n", "bad-value", "can have only 2"),
        ("pick n in 1..3  pick i in n..2  read t[i]", "bad-value", "can be empty"),
        ("pick i, j in 3..1  read t[i]  scan t[1..j]", "bad-value", "reversed"),
        (&too_many, "limit", "at most 16 names"),
        ("pick i, j in zipf(1..10, 4)", "bad-value", "several names is not between 0 and 3"),
        ("pick n in 1..3  delay n", "wrong-kind", "or bound a `for`"),
        ("pick n in 1..999999999  for i in 1..n { read x }", "limit", "steps"),
        ("level snapshot", "unknown-name", "`level` is `read_committed`"),
    ] {
        assert_refused(&with_steps(steps), code, cause);
    }
}

#[test]
fn each_mistake_in_a_declaration_is_one_error_that_says_why() {
    let wide = format!("data h {{ columns {} }}", names(65));
    let deep = format!("data h{}", "[1..2]".repeat(9));
    let far = format!("data h{}[0..999999999][0..0]", "[1000000000..1000000000]".repeat(6));
    let farthest = format!("data h{}[-999999000..1000000000]", "[1000000000..1000000000]".repeat(7));
    for (declaration, code, cause) in [
        (wide.as_str(), "limit", "at most 64 columns"),
        (&deep, "limit", "at most 8 indices"),
        (&far, "limit", "too large to number its rows"),
        (&farthest, "limit", "too large to number its rows"),
        ("data h[1..1000000000][1..1000000000][1..1000000000]", "limit", "more than 2000000000 rows"),
        ("data g[1..1000000000]  data h[1..1000000000]", "limit", "all data together"),
        ("data h[1..2][3..1]", "bad-value", "reversed"),
        ("data h { columns a, a }", "duplicate", "declared twice"),
        ("data h { columns a  from x }", "wrong-kind", "`from` cannot be used with `h`"),
        ("data h { from s }", "wrong-kind", "`from` cannot be used with `s`"),
        ("consistent x, s[1][1].a within 1", "wrong-kind", "`consistent` cannot be used with `s`"),
        ("data g[1..2][1..2]  consistent x, g[1][any] within 1", "wrong-kind", "needs a fixed row"),
        ("forbid F { T reads s[1][any] }", "wrong-kind", "neither one row nor the whole table"),
        ("data g[0..10000]  transaction U { begin scan g commit }", "limit", "can cover 10001 rows"),
        ("data g[1..10000]  transaction U { copies 21  begin scan g commit }", "limit", "scans of all workers"),
        ("database { deadlock_timeout 0 }", "bad-value", "`deadlock_timeout` cannot be zero"),
        ("sequence S { pick n in 1..3  for i in 1..n { run T } }", "misplaced", "cannot have this step"),
        ("sequence S { read_only  run T }", "misplaced", "give it to the transactions"),
        ("data level  transaction U { begin  delay level  commit }", "wrong-kind", "is data, not a value"),
        ("data level  transaction U { begin  wrte level takes 1  commit }", "syntax", "did you mean `write`"),
    ] {
        assert_refused(&format!("{}  {declaration}", with_steps("")), code, cause);
    }
}

#[test]
fn a_keyword_that_gives_way_is_a_name_without_quotes() {
    let spec = "transaction A { on_abort(user) rollback then retry $  on_abort rollback then retry $ + 1 after $
          begin takes $  compute takes $  delay $  commit }
        transaction B { begin commit  on_abort rollback then retry $ }  const $ = 2";
    let with_parameter = "sequence S { run T(3) }  transaction T($) { on_abort rollback then retry $  begin commit }";
    for word in GIVING_WAY {
        assert_eq!(written_name(word), word);
        for spec in [spec, with_parameter] {
            assert_same(&spec.replace('$', word), &spec.replace('$', "N"));
        }
    }
    assert_eq!(["queue", "takes"].map(written_name), ["\"queue\"", "\"takes\""]);
}

#[test]
fn a_statement_after_a_retry_is_not_its_limit() {
    for (declaration, statement) in [
        ("", "read_only"),
        ("", "level serializable"),
        ("const level = 2", "level serializable"),
        ("const level = serializable", "level level"),
    ] {
        assert_same(
            &format!("{declaration}  transaction T {{ on_abort rollback then retry  {statement}  begin commit }}"),
            &format!("{declaration}  transaction T {{ {statement}  on_abort rollback then retry  begin commit }}"),
        );
    }
}
