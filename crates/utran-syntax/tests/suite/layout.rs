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
