//! Nets whose answers are known from counting, from the literature, or from an oracle.

#![cfg(test)]

mod expressions;
mod faults;
mod fingerprints;
mod intervals;
mod mistakes;
mod pnml;
mod random;
mod runs;
mod transitions;

use utran_nets::{BackEnd, Effort, Finding, Limits, Net, Options, Outcome, Storage};

const EFFORT: Effort = Effort { threads: 1, limits: Limits::NONE, storage: Storage::Memory };

fn load_with(text: &str, options: &Options) -> Net {
    Net::load("net.pn".as_ref(), text.as_bytes(), options).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn load(text: &str) -> Net {
    load_with(text, &Options::default())
}

fn on_both_back_ends(text: &str) -> [Net; 2] {
    [BackEnd::Bytecode, BackEnd::MachineCode]
        .map(|back_end| load_with(text, &Options { back_end, ..Options::default() }))
}

fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../../fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn counts_of(net: &Net) -> (u64, u64) {
    let exploration = net.explore(&EFFORT).unwrap();
    assert_eq!(exploration.cutoff, None, "{:?}", exploration.fault);
    (exploration.size.states, exploration.size.arcs)
}

#[track_caller]
fn counts(text: &str) -> (u64, u64) {
    let [interpreted, compiled] = on_both_back_ends(text).map(|net| counts_of(&net));
    assert_eq!(interpreted, compiled, "{text}");
    compiled
}

fn findings(net: &Net, queries: &[impl AsRef<str>]) -> Vec<Finding> {
    let mut all = net.queries();
    queries.iter().for_each(|query| all.add(query.as_ref()));
    all.answer(&EFFORT).unwrap().into_iter().map(|answer| answer.finding).collect()
}

/// Returns the verdict as a word, or else the message of the error.
fn word(finding: &Finding) -> String {
    match &finding.outcome {
        Outcome::Holds => "holds".into(),
        Outcome::Violated => "violated".into(),
        Outcome::Undecided(_) => "undecided".into(),
        Outcome::Failed(error) => error.message().into(),
    }
}

fn verdict(net: &Net, query: &str) -> String {
    word(&findings(net, &[query])[0])
}

/// Returns the message and the line of the error in a net.
fn mistake(text: &str) -> (String, Option<usize>) {
    let error = Net::load("net.pn".as_ref(), text.as_bytes(), &Options::default()).err();
    let error = error.unwrap_or_else(|| panic!("this was accepted: {text}"));
    (error.diagnostics()[0].message().into(), error.diagnostics()[0].line())
}
