//! The errors that patterns declare, and the place of a fault in a user's file.

use utran_automata::model::Subject;
use utran_automata::{Fault, Model};
use utran_patterns::{ErrorKind, FaultSite, to_broadcast};

use crate::common::{load, text_of};

const SPEC: &str = "data x  transaction T { begin  write x  commit }";

#[test]
fn the_library_declares_its_limits_and_the_mistakes_of_machines() {
    let legend = load(&[]).unwrap().instantiate(SPEC).legend;
    let kind = |variable| legend.error(variable).map(|error| error.kind);
    let limits = ["versions_in_history", "paths_in_history", "timers_in_use", "misses_kept"];
    let mistakes = ["linked_object", "objects_missed", "choices_in_a_step", "choices_without_a_way"];
    assert_eq!(limits.map(kind), [Some(ErrorKind::NoRoom); 4]);
    assert_eq!(mistakes.map(kind), [Some(ErrorKind::Mistake); 4]);
    assert_eq!(kind("busy"), None);
    let subject = Subject::Parameter(["linked_object".into(), "linked".into()].into());
    let fault = Fault::OutOfRange { subject, value: 0, low: 1, high: 9 };
    assert_eq!(legend.raised_by(&fault).unwrap().message, "follows a link that is `none`");
}

#[test]
fn a_raise_overflows_a_counter_of_its_name_on_an_edge_and_in_a_function() {
    let text = r#"error too_soon mistake "writes too soon" hint "wait"
        pattern after_write(ITEM) {
          local { void look() { if (ITEM == 0) raise(too_soon); } }
          use update(look()), update(raise(too_soon)), update(raise(too_soon))
        }"#;
    let mut loaded = load(&[("mine", text)]).unwrap();
    let parts = loaded.instantiate(SPEC);
    let listing = text_of(&parts.network);
    assert_eq!([" too_soon;", "too_soon++", "raise("].map(|code| listing.matches(code).count()), [2, 3, 0]);
    Model::resolve(&parts.network).unwrap();
    let error = parts.legend.error("too_soon").unwrap();
    assert_eq!((&*error.message, &*error.hint, error.is_own), ("writes too soon", "wait", true));
    assert_eq!(&text[error.span.bytes()], "too_soon");
}

#[test]
fn an_error_is_still_known_when_the_broadcast_form_renames_its_variable() {
    let text = r#"error too_soon no_room "is full" hint "wait"
        pattern concurrency_control() {
          use patient_manager()
          shared { chan ask; }
          automaton Clerk { location idle  edge idle -> idle  when busy > 0  sync ask?  do raise(too_soon) }
        }"#;
    let parts = load(&[("two_phase_locking", text)]).unwrap().instantiate(SPEC);
    assert!(text_of(&to_broadcast(parts.network).unwrap()).contains("Clerk_too_soon++"));
    assert_eq!(parts.legend.error("Clerk_too_soon").unwrap().kind, ErrorKind::NoRoom);
}

#[test]
fn a_function_of_the_users_may_be_called_raise() {
    let text = "pattern after_write(ITEM) { local { void raise(job_t j) {} }  use update(raise(J)) }";
    assert!(text_of(&load(&[("mine", text)]).unwrap().instantiate(SPEC).network).contains("raise(J)"));
}

#[test]
fn an_error_that_nothing_can_raise_is_refused() {
    let message = load(&[("mine", r#"error too_son mistake "is wrong" hint "mend it""#)]).err().unwrap();
    assert!(message.contains("`too_son` is not used"), "{message}");
}

#[test]
fn a_fault_is_blamed_on_the_line_of_the_users_code_that_can_cause_it() {
    let text = "pattern concurrency_control() {
          use lock_table()
          shared {
            int[0, 3] tally;
            int share(int n) {
              return 10 / n;
            }
            void settle_queues() {
              while (unsettled > 0) grant_in_order(take_unsettled());
              tally += share(waiters);
            }
          }
          use cc_manager()
        }";
    let mut loaded = load(&[("two_phase_locking", text)]).unwrap();
    let network = to_broadcast(loaded.instantiate(SPEC).network).unwrap();
    let line = |automaton: &str, update: &str, fault| {
        let process = network.automata.iter().position(|it| it.name == automaton).unwrap();
        let mut edges = network.automata[process].edges.iter();
        let edge = edges.position(|edge| edge.updates.iter().any(|it| it.to_string() == update)).unwrap();
        let span = loaded.library.blame(&loaded.sources, &network, FaultSite::Edge { process, edge }, &fault)?;
        Some(text[..span.bytes().start].lines().count())
    };
    let out_of_range = Fault::OutOfRange { subject: Subject::Variable("tally".into()), value: 4, low: 0, high: 3 };
    assert_eq!(line("CCManager", "settle()", Fault::DivisionByZero), Some(6));
    assert_eq!(line("CCManager", "settle()", out_of_range), Some(10));
    assert_eq!(line("CCManager", "settle()", Fault::Overflow), Some(13));
    assert_eq!(line("ATManager", "next_victim()", Fault::DivisionByZero), None);
}
