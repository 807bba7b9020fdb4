//! What the brief sees in a discrete state.

use utran_automata::model::Term;

use super::{Amount, Sight, cells};
use crate::brief::{ENDLESS, FAILURE, Quantity};
use crate::constraint::{Case, Clock};
use crate::machine::{Machine, NEVER_STUCK, Prospects};
use crate::space::Space;
use crate::{Failure, Site};

impl Sight {
    pub(super) fn failure(case: Case, failure: Failure) -> Self {
        Self { watch: FAILURE, case, amount: Amount::Failure(failure.into()) }
    }
}

pub fn letter(space: &Space, machine: &mut Machine) -> Result<u64, Failure> {
    let mut letter = 0;
    for (bit, proposition) in space.propositions.iter().enumerate() {
        machine.enter(Site::Elsewhere);
        let cases = machine.cases(proposition, NEVER_STUCK)?;
        let is_true = cases.iter().any(|case| case.iter().all(|it| space.cells.satisfy(cells(space, machine), *it)));
        letter |= u64::from(is_true) << bit;
    }
    Ok(letter)
}

/// In a state that is not stuck.
pub fn may_show_something(space: &Space, machine: &mut Machine) -> bool {
    machine.enter(Site::Elsewhere);
    space.premises.iter().any(|premise| !machine.cases(premise, NEVER_STUCK).is_ok_and(|cases| cases.is_empty()))
}

pub fn add(
    space: &Space,
    machine: &mut Machine,
    prospects: Prospects,
    is_endless: impl Fn(Clock) -> bool,
    sights: &mut Vec<Sight>,
) {
    if machine.locations().any(|location| location.is_midway) {
        return;
    }
    for (watch, (gauge, premise)) in space.brief.gauges.iter().zip(&space.premises).enumerate() {
        machine.enter(Site::Elsewhere);
        let seen = machine.cases(premise, prospects).and_then(|cases| {
            let amount = if cases.is_empty() { Amount::Fixed(0) } else { amount(&gauge.reads, machine)? };
            Ok((cases, amount))
        });
        let (cases, amount) = seen.unwrap_or_else(|failure| (vec![Case::new()], Amount::Failure(failure.into())));
        for case in cases {
            let amount = match amount {
                Amount::Most(clock) if is_endless(clock) && case.iter().all(|it| it.is_lower()) => {
                    Amount::Fixed(ENDLESS)
                }
                _ => amount.clone(),
            };
            sights.push(Sight { watch, case, amount });
        }
    }
}

fn amount(quantity: &Quantity, machine: &mut Machine) -> Result<Amount, Failure> {
    Ok(match quantity {
        Quantity::Nothing => Amount::Fixed(0),
        Quantity::Most(Term::Clock(place)) => Amount::Most(machine.clock(place)?),
        Quantity::Least(Term::Clock(place)) => Amount::Least(machine.clock(place)?),
        Quantity::Most(term) => Amount::Fixed(2 * machine.value(term)? + 1),
        Quantity::Least(term) => Amount::Fixed(-2 * machine.value(term)? + 1),
    })
}
