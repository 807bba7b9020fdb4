//! Tests a counting summary against its protocol's automaton, by searching all that a few small designs can do.

use std::fmt::Write;

use utran_graph::Event;
use utran_patterns::{Counting, Mode, Victims};
use utran_zones::Finding;

use crate::proof::{BUDGET, Searchable};
use crate::{Check, Error, Spec};

/// Each as a step, as an event, and by the lock that it takes.
const ACCESSES: [(&str, &str, Mode); 2] = [("read", "reads", Mode::Shared), ("write", "writes", Mode::Exclusive)];

impl Spec {
    /// What the protocol of this design can do, though the summary says that it cannot.
    pub(crate) fn flaw_of(&self, counting: &Counting, check: &mut Check) -> Result<Option<String>, Error> {
        let pairs = ACCESSES.iter().flat_map(|first| ACCESSES.iter().map(move |second| (first, second)));
        for (first, second) in pairs {
            let probe = self.sibling(&probe(first, second, counting, self.graph.has_units))?;
            let (searchable, properties) = (Searchable::new(&probe)?, probe.graph.properties());
            let claims =
                Vec::from_iter(properties.iter().enumerate().filter(|(_, it)| matches!(it.0, Event::Isolation { .. })));
            let survey = searchable.find(&Vec::from_iter(claims.iter().map(|it| it.0)), check, BUDGET)?;
            for (position, (_, property)) in claims {
                let claim = property.id.trim_start_matches("isolation/");
                match survey.findings[position] {
                    Finding::Absent => {}
                    Finding::Found(_) => return Ok(Some(format!("the protocol's counting summary is wrong: {claim}"))),
                    _ => return Ok(Some("the protocol's counting summary could not be tested".into())),
                }
            }
        }
        Ok(None)
    }
}

/// A holder, and two who come before or after it, and are more and less urgent. Each `forbid` is named for the flaw.
fn probe(first: &(&str, &str, Mode), second: &(&str, &str, Mode), counting: &Counting, has_units: bool) -> String {
    let (unit, ((holds, held, mode), (asks, asked, wanted))) = (if has_units { "ms" } else { "" }, (*first, *second));
    let start = format!("offset 0..3{unit}");
    let mut text = format!(
        "database {{ cpus unlimited }}  data x
         transaction Holder {{ {start}  priority 1  begin  {holds} x takes 1{unit}  delay 0..3{unit}  commit takes 1{unit} }}
         transaction Low {{ {start}  begin  {asks} x takes 1{unit}  commit }}
         transaction High {{ {start}  priority 2  begin  {asks} x takes 1{unit}  commit }}\n"
    );
    let mut forbid = |flaw: String, events: String| _ = writeln!(text, "forbid \"{flaw}\" {{ {events} }}");
    if counting.takes(mode) && counting.takes(wanted) && counting.excludes(mode, wanted) {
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
            assert_eq!(spec.flaw_of(&counting, &mut Check::new()).unwrap(), None, "{protocol}");
        }
        assert_eq!(library.protocols().len(), 13);
    }
}
