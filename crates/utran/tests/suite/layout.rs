//! The formatter on files and on random designs, and the specs to start from.

use proptest::prelude::*;
use utran::{Loader, Starter};

use crate::common;

const STARTERS: [Starter; 3] = [Starter::Control, Starter::Server, Starter::Workflow];

fn formatted(text: &str) -> String {
    Loader::new("spec").format(text).unwrap_or_else(|error| panic!("{error}"))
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
fn formatting_keeps_a_byte_order_mark_and_reports_a_syntax_error() {
    assert_eq!(formatted("\u{feff}data  x\r\ndata y"), "\u{feff}data x\r\ndata y\r\n");
    assert_eq!(Loader::new("spec").format("data x {").unwrap_err().diagnostics()[0].code(), "syntax");
}

#[test]
fn each_starter_is_tidy_and_holds_without_a_warning() {
    for text in STARTERS.map(Starter::text) {
        assert_eq!(formatted(text), text);
        #[cfg(feature = "check")]
        {
            let report = utran::Spec::parse(text).unwrap().check(utran::Check::new()).unwrap();
            assert_eq!((report.verdict(), report.warnings()), (utran::Verdict::Holds, &[][..]));
        }
    }
}

proptest! {
    #![proptest_config(common::random::config(60))]

    #[test]
    fn formatting_keeps_all_of_a_random_design_wherever_its_lines_are_broken(text in common::random::any_spec(), breaks in 2_usize..30) {
        let words = text.split(' ').enumerate().map(|(nth, word)| word.to_owned() + if nth % breaks == 0 { " // c\n" } else { " " });
        assert_keeps_all(&String::from_iter(words));
    }
}
