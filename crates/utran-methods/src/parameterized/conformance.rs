//! Tests a counting summary against its protocol's automaton, by searching all that a few small designs can do.

use std::fmt::Write;

use utran_design::Design;
use utran_graph::Event;
use utran_patterns::{Counting, Mode, Victims};
use utran_sim::Check;
use utran_source::public::Error;
use utran_zones::Finding;

use crate::exhaustive::{BUDGET, SearchedModel};

/// Each access has its word as a step, its word as an event, and the lock that it takes.
const ACCESSES: [(&str, &str, Mode); 2] = [("read", "reads", Mode::Shared), ("write", "writes", Mode::Exclusive)];
const UNTESTED: &str = "the protocol's counting summary could not be tested";

/// Says what the protocol of this design can do, though the summary says that it cannot.
pub fn flaw_in_summary(design: &Design, counting: &Counting, check: &mut Check) -> Option<String> {
    let pairs = ACCESSES.iter().flat_map(|first| ACCESSES.iter().map(move |second| (first, second)));
    let unit = if design.graph.has_units { "ms" } else { "" };
    let probes = pairs.map(|(first, second)| three_jobs(first, second, counting, unit));
    probes.chain([upgrades(counting, unit)]).find_map(|probe| {
        broken_claim(design, &probe, check).unwrap_or_else(|error| {
            let why = error.diagnostics().first().map_or("", |cause| cause.message());
            Some(format!("{UNTESTED}: {why}"))
        })
    })
}

fn broken_claim(design: &Design, probe: &str, check: &mut Check) -> Result<Option<String>, Error> {
    let probe = design.with_same_database("a test of the protocol", probe)?;
    let model = SearchedModel::new(&probe)?;
    let properties = probe.graph.properties();
    let forbidden = Vec::from_iter(probe.graph.phenomena.iter_enumerated().filter_map(|(phenomenon, forbid)| {
        Some((properties.get_index_of(&Event::Isolation { phenomenon })?, &forbid.name))
    }));
    let result = model.find(&Vec::from_iter(forbidden.iter().map(|(position, _)| *position)), check, BUDGET)?;
    Ok(forbidden.into_iter().find_map(|(position, flaw)| match result.findings[position] {
        Finding::Absent => None,
        Finding::Found(_) => Some(format!("the protocol's counting summary is wrong: {flaw}")),
        Finding::Extreme(_) | Finding::Inconclusive(_) | Finding::Failed(..) | Finding::Unsupported(_) => {
            Some(UNTESTED.into())
        }
    }))
}

/// Writes a spec whose jobs read an item and write both, in opposite orders, and retry. So they upgrade, and deadlock.
fn upgrades(counting: &Counting, unit: &str) -> String {
    let job = |name, first, second| {
        format!(
            "transaction {name} {{
               offset 0..3{unit}  on_abort rollback then retry 1 after 1{unit}
               begin  read {first} takes 1{unit}  write {second} takes 1{unit}  write {first}  commit takes 1{unit}
             }}\n"
        )
    };
    let mut text =
        format!("database {{ cpus unlimited }}  data x  data y\n{}{}", job("A", "x", "y"), job("B", "y", "x"));
    text += &job("Twin", "x", "y").replace("write y", "read y");
    for (_, held, _) in ACCESSES.iter().filter(|(.., mode)| keeps_apart(counting, *mode, Mode::Exclusive)) {
        for (holder, writer) in [("A", "B"), ("A", "Twin"), ("Twin", "A")] {
            let flaw = format!("a job writes what another {held}, after an upgrade or a retry ({holder}, {writer})");
            _ = writeln!(text, "forbid \"{flaw}\" {{ {holder} {held} x then {writer} writes x }}");
        }
    }
    text
}

fn keeps_apart(counting: &Counting, held: Mode, wanted: Mode) -> bool {
    counting.takes(held) && counting.takes(wanted) && counting.excludes(held, wanted)
}

/// Writes a spec with a holder and two rivals, one more urgent and one less. Each `forbid` is named for its flaw.
fn three_jobs(first: &(&str, &str, Mode), second: &(&str, &str, Mode), counting: &Counting, unit: &str) -> String {
    let (holds, held, mode) = *first;
    let (asks, asked, wanted) = *second;
    let start = format!("offset 0..3{unit}");
    // A rival may have begun before the holder, and ask after it.
    let rival = format!("begin  delay 0..2{unit}  {asks} x takes 1{unit}  commit");
    let mut text = format!(
        "database {{ cpus unlimited }}  data x
         transaction Holder {{
           {start}  priority 1  begin  {holds} x takes 1{unit}  delay 0..3{unit}  commit takes 1{unit}
         }}
         transaction Low {{ {start}  {rival} }}
         transaction High {{ {start}  priority 2  {rival} }}\n"
    );
    let mut forbid = |flaw: String, events: String| _ = writeln!(text, "forbid \"{flaw}\" {{ {events} }}");
    if keeps_apart(counting, mode, wanted) {
        for (rival, who) in [("Low", "a less urgent job"), ("High", "a more urgent job")] {
            forbid(format!("{who} {asked} what another {held}"), format!("Holder {held} x then {rival} {asked} x"));
        }
    }
    let may_ask = |mode| counting.victims() == Victims::Waiters && counting.takes(mode);
    for (job, act, mode) in [("Holder", held, mode), ("Low", asked, wanted), ("High", asked, wanted)] {
        let before = if may_ask(mode) { format!("{job} {act} x then ") } else { String::new() };
        if counting.victims() != Victims::Anyone {
            forbid(
                format!("a job that {act} is aborted while it asks for no lock ({job})"),
                format!("{before}{job} aborts"),
            );
        }
    }
    text
}
