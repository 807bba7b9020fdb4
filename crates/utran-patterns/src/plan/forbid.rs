//! The observer of each `forbid`, and the notifications that it needs. Only the steps that it lists send any.

use utran_automata::{Expr, Operator};
use utran_graph::{Access, Act, Actor, ActorId, Event, Occurrence, PhenomenonId, TiVec, Transaction};
use utran_source::{Code, Diagnostic};

use super::Plan;
use super::work_unit::Unit;
use crate::instance::{Instance, list};

/// The most partial matches that one observer may keep: its assignments of workers to roles, times its stages.
const MAX_PARTIAL_MATCHES: usize = 1_000_000;
const MAX_NOTIFICATIONS: usize = 100_000;

/// What a step does that the observer of a `forbid` can be notified of.
#[derive(Clone, Copy)]
pub enum Observable<'a> {
    Read(&'a Access),
    Write(&'a Access),
    Commit,
    Abort,
}

impl Plan<'_> {
    pub(super) fn forbid(&mut self, id: PhenomenonId) -> Result<Instance, Diagnostic> {
        let phenomenon = &self.graph.phenomena[id];
        let roles = &phenomenon.roles;
        let events = phenomenon.occurrences.len();
        let mut players = Vec::new();
        let mut firsts = vec![0];
        let mut strides = Vec::new();
        let mut casts = 1_usize;
        for role in roles {
            let fits: TiVec<ActorId, _> = self.graph.actors.iter().map(|actor| role.fits(actor)).collect();
            let before = players.len();
            players.extend(self.workers.iter().filter(|(actor, _)| fits[*actor]).map(|(_, job)| job.clone()));
            if players.len() == before {
                players.push(Expr::name("NOBODY"));
            }
            firsts.push(players.len());
            strides.push(casts);
            casts = casts.saturating_mul(players.len() - before);
        }
        let stages = if phenomenon.in_order { events } else { (1 << events) - 1 };
        if casts.saturating_mul(stages) > MAX_PARTIAL_MATCHES {
            let message =
                format!("`{}` could be part of the way to a match in over {MAX_PARTIAL_MATCHES} ways", phenomenon.name);
            return Err(Diagnostic::error(
                Code::Limit,
                phenomenon.span,
                message,
                "list fewer events, or use fewer copies",
            ));
        }
        let rivals = roles.iter().filter_map(|role| roles.iter().position(|rival| rival.name == role.name));
        Ok(self
            .automaton("forbid", &phenomenon.name, format!("the observer of {}", phenomenon.name), phenomenon.span)
            .with("OBSERVER", self.observers.name(id.index()))
            .with("PHENOMENON", self.property(&Event::Isolation { phenomenon: id }))
            .with("IN_ORDER", phenomenon.in_order)
            .with("FIRST_EVENT", self.graph.events_before(id))
            .with("EVENTS", events)
            .with("STAGES", stages)
            .with("ROLES", roles.len())
            .with("CASTS", casts)
            .with("PLAYERS", players.len())
            .with("ROLE_OF_EVENT", list(phenomenon.occurrences.iter().map(|occurrence| occurrence.role)))
            .with("PLAYER_LIST", list(players))
            .with("FIRST_OF_ROLE", list(firsts))
            .with("STRIDE_OF_ROLE", list(strides))
            .with("RIVAL_OF_ROLE", list(rivals)))
    }

    /// Returns the positions of the `forbid`s that list an event which the transaction may cause.
    pub(super) fn observers_of(&self, actor: &Actor, transaction: &Transaction) -> Vec<PhenomenonId> {
        let observers = self.graph.phenomena.iter_enumerated().filter(|(_, phenomenon)| {
            let mut its_own =
                phenomenon.occurrences.iter().filter(|listed| phenomenon.roles[listed.role].covers(actor, transaction));
            its_own.any(|listed| transaction.may_do(&listed.act))
        });
        observers.map(|(id, _)| id).collect()
    }

    /// Returns the steps that notify the unit's observers. A commit or an abort is reported even if it is not listed,
    /// since it spoils the matches that the transaction took part in.
    pub(super) fn notify(&mut self, unit: &Unit, done: Observable) -> Result<Vec<Instance>, Diagnostic> {
        let ends = match done {
            Observable::Commit | Observable::Abort => true,
            Observable::Read(_) | Observable::Write(_) => false,
        };
        let notifications = unit.observers.iter().filter_map(|&observer| {
            let phenomenon = &self.graph.phenomena[observer];
            let is_its_own =
                |listed: &Occurrence| phenomenon.roles[listed.role].covers(unit.job.actor, unit.transaction);
            let listed = phenomenon.occurrences.iter().enumerate().filter(|(_, listed)| is_its_own(listed));
            let bits = listed
                .map(|(n, listed)| self.is_listed_event(done, &listed.act).choose(Expr::Int(1 << n), Expr::Int(0)));
            let matches = bits.fold(Expr::Int(0), |all, bit| all.binary(Operator::BitOr, bit));
            (ends || matches != Expr::Int(0)).then(|| {
                Instance::new("notify")
                    .with("OBSERVER", self.observers.name(observer.index()))
                    .with("MATCHES", matches)
                    .with("ENDS", ends)
            })
        });
        let notifications: Vec<_> = notifications.collect();
        self.notifications += notifications.len();
        if self.notifications > MAX_NOTIFICATIONS {
            let message = format!("the `forbid`s watch more than {MAX_NOTIFICATIONS} steps in all");
            return Err(Diagnostic::error(
                Code::Limit,
                unit.transaction.span,
                message,
                "forbid fewer things, or use fewer copies",
            ));
        }
        Ok(notifications)
    }

    /// Returns the condition under which what a step does is the event that a `forbid` lists.
    fn is_listed_event(&self, done: Observable, listed: &Act) -> Expr {
        let touches = |done: &Access, listed: &Access| {
            if done.shares_a_value_with(listed) { self.is_among(done, listed) } else { false.into() }
        };
        match (listed, done) {
            (Act::Reads(listed), Observable::Read(done)) | (Act::Writes(listed), Observable::Write(done)) => {
                touches(done, listed)
            }
            (Act::Commits, Observable::Commit) | (Act::Aborts, Observable::Abort) => true.into(),
            (
                Act::Reads(_) | Act::Writes(_) | Act::Commits | Act::Aborts,
                Observable::Read(_) | Observable::Write(_) | Observable::Commit | Observable::Abort,
            ) => false.into(),
        }
    }
}
