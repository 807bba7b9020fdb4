//! Tests a counting summary against its protocol's automaton, by searching all that a few small designs can do.

use std::fmt::Write;

use utran_graph::Event;
use utran_patterns::{Counting, Mode, Victims};
use utran_zones::Finding;

use crate::proof::{BUDGET, Searchable};
use crate::{Check, Error, Spec};

/// Each as a step, as an event, and by the lock that it takes.
const ACCESSES: [(&str, &str, Mode); 2] = [("read", "reads", Mode::Shared), ("write", "writes", Mode::Exclusive)];
const UNTESTED: &str = "the protocol's counting summary could not be tested";

impl Spec {
    /// What the protocol of this design can do, though the summary says that it cannot.
    pub(crate) fn flaw_of(&self, counting: &Counting, check: &mut Check) -> Option<String> {
        let pairs = ACCESSES.iter().flat_map(|first| ACCESSES.iter().map(move |second| (first, second)));
        let unit = if self.graph.has_units { "ms" } else { "" };
        let probes = pairs.map(|(first, second)| three_jobs(first, second, counting, unit));
        probes.chain([upgrades(counting, unit)]).find_map(|probe| {
            self.broken_claim(&probe, check).unwrap_or_else(|error| {
                let why = error.diagnostics().first().map_or("", |cause| cause.message());
                Some(format!("{UNTESTED}: {why}"))
            })
        })
    }

    fn broken_claim(&self, probe: &str, check: &mut Check) -> Result<Option<String>, Error> {
        let probe = self.sibling(probe)?;
        let searchable = Searchable::new(&probe)?;
        let properties = probe.graph.properties();
        let claims = properties.keys().enumerate().filter(|(_, event)| matches!(event, Event::Isolation { .. }));
        let claims = Vec::from_iter(claims.map(|(position, _)| position));
        let survey = searchable.find(&claims, check, BUDGET)?;
        Ok(claims.into_iter().find_map(|position| match survey.findings[position] {
            Finding::Absent => None,
            Finding::Found(_) => {
                let claim = properties[position].id.trim_start_matches("isolation/");
                Some(format!("the protocol's counting summary is wrong: {claim}"))
            }
            _ => Some(UNTESTED.into()),
        }))
    }
}

/// Two equals who read both items and write one, in opposite orders, and retry. So they upgrade, and deadlock.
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

/// A holder, and two who come before or after it, and are more and less urgent. Each `forbid` is named for the flaw.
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Loader;

    #[test]
    fn every_protocol_keeps_to_its_summary() {
        let load = |protocol: &str| {
            Loader::new("t").set("concurrency", protocol).load("transaction T { begin commit }").unwrap()
        };
        let library = load("none").library;
        for protocol in library.protocols() {
            let spec = load(protocol);
            let counting = library.counting(Some(protocol), &spec.sources).unwrap();
            assert_eq!(spec.flaw_of(&counting, &mut Check::new()), None, "{protocol}");
        }
        assert_eq!(library.protocols().len(), 13);
    }
}
