//! What releases an actor's jobs: the clock, the commits or the steps of another, or a machine.

use utran_graph::keywords::Keyword;
use utran_graph::keywords::RoutineAttribute::{
    self, After, Copies, In, Interarrival, Jitter, MinInterarrival, Offset, Period,
};
use utran_graph::{Actor, ActorId, Duration, Releases, TiSlice, Time, Transaction};
use utran_source::{Code, Diagnostic};

use super::Lowering;
use super::settings::Settings;
use crate::ast::Name;

impl<'a> Lowering<'a> {
    pub(super) fn releases(&mut self, name: &str, settings: &Settings<'a, RoutineAttribute>) -> Option<Releases> {
        if self.is_requested(name) {
            let others = [Period, Interarrival, MinInterarrival, Offset, After, Jitter, Copies, In];
            return match others.into_iter().find_map(|key| settings.span(key)) {
                Some(span) => {
                    let message = format!("a machine runs `{name}`, and nothing else says when");
                    self.fail(Code::Duplicate, span, message, "leave this out, or let the machine run another")
                }
                None => Some(Releases::Requested),
            };
        }
        if let Some([leader]) = settings.get(After).map(|after| after.value.names()) {
            if let Some(span) =
                [Period, Interarrival, MinInterarrival, Offset].into_iter().find_map(|key| settings.span(key))
            {
                let hint = "keep one of the two; `jitter` puts each release off";
                return self.fail(
                    Code::Duplicate,
                    span,
                    "this actor is released `after` another, and at no other time",
                    hint,
                );
            }
            return self.actor_named(leader).map(Releases::After);
        }
        let gap = self.gap(settings);
        let offset = settings.get(Offset).and_then(|offset| self.duration(offset));
        let first_draw = || match gap.as_ref()? {
            Duration::Exponential { mean, .. } if settings.get(MinInterarrival).is_some() => {
                Some(Duration::Exponential { shift: Time::ZERO, mean: *mean })
            }
            gap => settings.get(Interarrival).map(|_| gap.clone()),
        };
        Some(Releases::Timed { offset: offset.or_else(first_draw).unwrap_or_default(), gap })
    }

    /// Lets each actor that an `activate` names be released by those steps.
    pub(super) fn link_activations(&mut self, actors: &mut TiSlice<ActorId, Actor>) {
        let steps_of = |(id, actor): (ActorId, &Actor)| {
            let steps = actor.work_units().flat_map(Transaction::all_steps);
            Vec::from_iter(steps.filter_map(|step| Some((id, step.value.activated()?, step.span))))
        };
        for (leader, id, span) in Vec::from_iter(actors.iter_enumerated().flat_map(steps_of)) {
            let Actor { name, releases, .. } = &mut actors[id];
            let settings = &self.routines[name.as_str()].settings;
            let is_timed =
                settings.iter().any(|it| [Period, Interarrival, MinInterarrival, Offset].contains(&it.key.value));
            match *releases {
                Releases::Activated(known) if known == leader => {}
                Releases::Timed { .. } if !is_timed => *releases = Releases::Activated(leader),
                Releases::Timed { .. } | Releases::After(_) | Releases::Activated(_) | Releases::Requested => {
                    let hint = "an actor that is activated has no other releases, and one actor activates it";
                    self.report(Code::Duplicate, span, format!("something else releases `{name}` too"), hint);
                }
            }
        }
    }

    pub(super) fn report_release_cycles(&mut self, actors: &TiSlice<ActorId, Actor>) {
        for (id, actor) in actors.iter_enumerated() {
            let mut leaders =
                std::iter::successors(actor.leader(), |leader| actors[*leader].leader()).take(actors.len());
            if leaders.any(|leader| leader == id) {
                let message = format!("`{}` is released only after its own commit, and so never", actor.name);
                return self.report(
                    Code::Cycle,
                    actor.span,
                    message,
                    "give one actor of the circle a `period` instead",
                );
            }
        }
    }

    pub(super) fn is_requested(&self, name: &str) -> bool {
        self.file.controllers.requested.iter().any(|requested| requested.value == name)
    }

    pub(super) fn actor_named(&mut self, name: &Name) -> Option<ActorId> {
        self.routine(name)?;
        self.actors.get_index_of(name.value.as_str()).map(ActorId::from).or_else(|| {
            let hint = "name a sequence, or a transaction that runs on its own";
            self.fail(Code::WrongKind, name.span, format!("`{}` is no actor", name.value), hint)
        })
    }

    fn gap(&mut self, settings: &Settings<'a, RoutineAttribute>) -> Option<Duration> {
        let mut given =
            [Period, Interarrival, MinInterarrival].into_iter().filter_map(|it| Some((it, settings.get(it)?)));
        let (key, expr) = given.next()?;
        if let Some((_, second)) = given.next() {
            let message = format!("this actor has {} `{}` too", if key == Period { "a" } else { "an" }, key.word());
            return self.fail(Code::Duplicate, second.span, message, "keep one of the two");
        }
        if key != Interarrival {
            let time = self.positive_time(expr)?;
            // A simulation needs a distribution. Every other method goes by the least gap alone.
            return Some(if key == Period {
                Duration::fixed(time)
            } else {
                Duration::Exponential { shift: time, mean: time }
            });
        }
        let gap = self.duration(expr)?;
        if gap.is_zero() {
            return self.zero_time(expr.span);
        }
        if gap.fixed_time().is_some() {
            let message = "an `interarrival` of one fixed time is strictly periodic";
            let hint = "write `min_interarrival` if that is only the least gap, and otherwise `period`";
            self.diagnostics.push(Diagnostic::warning(Code::BadValue, expr.span, message, hint));
        }
        Some(gap)
    }
}
