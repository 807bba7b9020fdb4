//! What releases an actor's jobs: the clock, the commits of another, or a machine.

use utran_graph::keywords::RoutineAttribute::{self, After, Copies, In, Interarrival, Jitter, Offset, Period};
use utran_graph::{Actor, ActorId, Duration, Releases, TiSlice};
use utran_source::Code;

use super::Lowering;
use super::settings::Settings;
use crate::ast::Name;

impl<'a> Lowering<'a> {
    pub(super) fn releases(&mut self, name: &str, settings: &Settings<'a, RoutineAttribute>) -> Option<Releases> {
        if self.is_requested(name) {
            let others = [Period, Interarrival, Offset, After, Jitter, Copies, In];
            return match others.into_iter().find_map(|key| settings.span(key)) {
                Some(span) => {
                    let message = format!("a machine runs `{name}`, and nothing else says when");
                    self.fail(Code::Duplicate, span, message, "leave this out, or let the machine run another")
                }
                None => Some(Releases::Requested),
            };
        }
        if let Some([leader]) = settings.get(After).map(|after| after.value.names()) {
            if let Some(span) = [Period, Interarrival, Offset].into_iter().find_map(|key| settings.span(key)) {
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
        let first_draw = || settings.get(Interarrival).and(gap.clone());
        Some(Releases::Timed { offset: offset.or_else(first_draw).unwrap_or_default(), gap })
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
        match (settings.get(Period), settings.get(Interarrival)) {
            (Some(period), None) => self.positive_time(period).map(Duration::fixed),
            (None, Some(expr)) => {
                self.duration(expr).and_then(|gap| if gap.is_zero() { self.zero_time(expr.span) } else { Some(gap) })
            }
            (Some(_), Some(expr)) => {
                self.fail(Code::Duplicate, expr.span, "this actor has a `period` too", "keep one of the two")
            }
            (None, None) => None,
        }
    }
}
