//! The formatter.

use crate::common;

fn formatted(text: &str) -> String {
    common::format(text).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn assert_keeps_all(text: &str) {
    let once = formatted(text);
    let comments = |text: &str| {
        Vec::from_iter(text.lines().filter_map(|line| Some(line.split_once("//")?.1.trim_end().to_owned())))
    };
    assert_eq!(formatted(&once), once);
    assert_eq!(comments(&once), comments(text));
    assert_eq!(common::without_positions(&common::graph_of(&once)), common::without_positions(&common::graph_of(text)));
}

#[test]
fn formatting_is_idempotent_and_keeps_the_comments_and_the_graph_of_every_fixture() {
    for name in common::fixture_names()
        .into_iter()
        .chain(common::WALK_THROUGHS.into_iter().chain(["train-doors.utran", "stale-brake.utran"]).map(String::from))
    {
        assert_keeps_all(&common::fixture(&name));
    }
}

#[test]
fn formatting_sets_blanks_indents_and_columns() {
    let untidy = "\n\nconst  A=-1+2*( 3-1 )%5;data x [ 1 .. 3 ]\n\n\n\ndata long{valid_for 5 ms}//why\ndata y{valid_for 1s}   // too\n\
        transaction T ( p , q ){\n\n\tperiod 9ms;deadline 5ms for 90 % of jobs\n      // a note\nbegin\nread x[p]  takes exponential (1ms)\n\
        compute takes (1..2ms)*3\nchoose{\n9=>{commit}\n1=>{}\n}\n\n}\ncheck{require isolation / G-single 99 %\nhorizon\n5s}";
    let tidy = "const A = -1 + 2 * (3 - 1) % 5  data x[1..3]

data long { valid_for 5ms } //why
data y    { valid_for 1s }  // too
transaction T(p, q) {
  period 9ms  deadline 5ms for 90% of jobs
  // a note
  begin
  read x[p] takes exponential(1ms)
  compute   takes (1..2ms) * 3
  choose {
    9 => { commit }
    1 => {}
  }
}
check { require isolation/G-single 99%
  horizon
    5s }
";
    assert_eq!(formatted(untidy), tidy);
    let as_on_windows = |text: &str| text.replace('\n', "\r\n");
    assert_eq!(formatted(&as_on_windows(untidy)), as_on_windows(tidy));
    assert_eq!(common::format("data x {").unwrap_err().diagnostics()[0].code(), "syntax");
}

#[test]
fn formatting_lays_out_tables_and_their_steps() {
    let untidy = "database{level serializable;deadlock_timeout 1 s;busy_timeout 0}\n\
        data stock [1..3] [ 1 .. 9 ]{columns a ,takes}\ndata update{valid_for 1s}\n\
        transaction R{read_only level read_committed\nbegin\nscan stock [1] . a\ncommit}\n\
        transaction W{\nbegin   immediate takes 1ms\npick i ,j in 1 .. 3\nread stock [i] [any] . a , takes for_update takes 1ms\n\
        update stock[i][j] .takes takes 1ms\nscan stock[i][ j .. j+2 ] takes 1ms\nfor k in 1 .. j{insert stock[i][k]}\n\
        delete update   takes 1ms\ncommit\n}\nforbid F{W writes stock [any] [any] . a ,takes and R reads stock[1][2] . a}";
    let tidy = "database { level serializable  deadlock_timeout 1s  busy_timeout 0 }
data stock[1..3][1..9] { columns a, takes }
data update            { valid_for 1s }
transaction R { read_only  level read_committed
  begin
  scan stock[1].a
  commit }
transaction W {
  begin immediate takes 1ms
  pick i, j in 1..3
  read stock[i][any].a, takes for_update takes 1ms
  update stock[i][j].takes               takes 1ms
  scan stock[i][j..j + 2]                takes 1ms
  for k in 1..j { insert stock[i][k] }
  delete update takes 1ms
  commit
}
forbid F { W writes stock[any][any].a, takes and R reads stock[1][2].a }
";
    assert_eq!(formatted(untidy), tidy);
    assert_keeps_all(untidy);
}
