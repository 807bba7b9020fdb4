//! The inputs of a design that has no environment: their places in the mailboxes, and the automaton that sends them.

use utran_automata::Expr;
use utran_graph::machines::{Input, Runner};

use super::MachinesPlan;
use crate::instance::{Argument, Instance, chain, list};
use crate::steering::SpentOn;

impl MachinesPlan<'_, '_> {
    /// Returns the inputs that the network sends by itself. In an interactive session there are none: the user sends
    /// them.
    pub(super) fn inputs(&self) -> &[Input] {
        if self.plan.timescale.is_interactive() { &[] } else { &self.controllers.inputs }
    }

    pub(super) fn places_for_inputs(&self, runner: Runner) -> usize {
        if self.inputs().is_empty() { 0 } else { self.controllers.places_for_inputs(runner) as usize }
    }

    /// Gives the pattern `mail` what it needs to keep inputs apart from other messages.
    pub(super) fn with_inputs(&self, mail: Instance) -> Instance {
        let is_input = (0..self.controllers.signals.len()).map(|signal| self.controllers.is_input(signal));
        mail.with("HAS_INPUTS", !self.inputs().is_empty())
            .with("IS_INPUT", list([false].into_iter().chain(is_input)))
            .with("INPUT_PLACES", list(self.controllers.runners().map(|runner| self.places_for_inputs(runner))))
    }

    pub(super) fn source_of_inputs(&mut self) -> Option<Instance> {
        let span = self.inputs().first()?.span;
        let sends = self.inputs().iter().map(|input| self.input(input)).collect();
        let any_can_come = Expr::any(self.inputs().iter().map(|input| {
            let objects = self.controllers.objects_of(input.class);
            Expr::call("can_come_to_any", [objects.start.into(), objects.end.into(), (input.signal + 1).into()])
        }));
        let automaton = self.plan.automaton("implied_inputs", "Environment", "the environment".into(), span);
        self.legend.bystanders.extend(automaton.name());
        self.legend.inputs = automaton.name();
        let any_time = self.plan.timescale.delay(&self.plan.graph.any_time(), SpentOn::Stimulus);
        Some(
            automaton
                .with("TIME", any_time)
                .with("IS_AT_REST", self.is_at_rest())
                .with("ANY_CAN_COME", any_can_come)
                .with("SENDS", Argument::Alternatives(sends)),
        )
    }

    fn input(&self, &Input { signal, class, span }: &Input) -> Instance {
        let controllers = self.controllers;
        let arguments = controllers.signals[signal].parameters.iter().enumerate().map(|(nth, (_, sort))| {
            let (low, high) = controllers.values_of_input(sort).into_inner();
            Instance::new("any_argument").with("POSITION", nth).with("LOW", low).with("HIGH", high)
        });
        let objects = controllers.objects_of(class);
        Instance::new("one_input")
            .with("FIRST_OBJECT", objects.start)
            .with("LAST_OBJECT", objects.end - 1)
            .with("SIGNAL", signal + 1)
            .with("ARGUMENTS", chain(arguments))
            .at(span)
    }
}
