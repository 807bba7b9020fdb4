//! The properties that a design has, with their ids and kinds.

use utran_graph::{Number, PropertyKind};

use crate::common::graph_of;

const DESIGN: &str = "database { isolation read_uncommitted  on_deadlock wait }
    data x { valid_for 9 }  data y  consistent x, y within 1
    sequence S { period 5  deadline 4  run T }
    transaction T { deadline 2  recover_within 1  begin  write x  read x  read y  commit }
    forbid F { T aborts }
    class C { attribute n: 0..1  machine { state A } }  object c: C
    invariant i { c.n == 1 implies c in A }  reachable r { c in A }  property p { eventually c in A }";

#[test]
fn a_design_has_its_properties_in_the_order_of_the_report() {
    let ids = Vec::from_iter(graph_of(DESIGN).properties().into_values().map(|property| property.id));
    let expected = "invariant/i premise/i reachable/r property/p mailbox/C deadline/S deadline/S/T completion/S \
        overflow/S atomicity/S aborts/S freshness/S/x consistency/S/x,y isolation/G0 isolation/F deadlock";
    assert_eq!(ids.join(" "), expected);
}

#[test]
fn an_id_starts_with_the_name_of_its_kind() {
    let timed = "transaction U { period 5  budget 1  begin  commit }  chain K { U  max_age 9  max_reaction 9 }";
    let properties = graph_of(&format!("{DESIGN}  {timed}")).properties();
    for (event, property) in &properties {
        assert_eq!(property.id.split('/').next().and_then(PropertyKind::named), Some(event.kind()));
    }
    let missing = PropertyKind::ALL.into_iter().filter(|kind| properties.keys().all(|event| event.kind() != *kind));
    assert_eq!(Vec::from_iter(missing), [PropertyKind::Recovery]);
}

#[test]
fn a_general_requirement_covers_the_bad_events_that_no_other_names() {
    let properties = graph_of(&format!("{DESIGN} check {{ require 99%  require deadline/S 90% }}")).properties();
    let tolerance = |id| properties.values().find(|property| property.id == id).unwrap().tolerance;
    assert_eq!(["deadline/S", "deadline/S/T"].map(tolerance), [Some(Number::new(1, 10)), Some(Number::new(1, 100))]);
    assert_eq!(["aborts/S", "premise/i", "reachable/r", "property/p"].map(tolerance), [None; 4]);
}
