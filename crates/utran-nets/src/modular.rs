//! Modular analysis: counts the synchronisation graph of a net with subnets (Christensen and Petrucci, "Modular
//! Analysis of Petri Nets", The Computer Journal, 2000).
//!
//! The graph has only the initial marking and those that follow a transition of the whole net. The local transitions of
//! the subnets are part of the arc that ends in such a synchronisation, which the user's docs call a meeting.

use std::sync::OnceLock;

use indexmap::IndexSet;
use utran_explore::store::StoreError;
use utran_explore::{Cutoff, Effort, Expansion, Halt, Size, State, Step, System};
use utran_source::public::Error;
use utran_source::{Code, Diagnostic};

use crate::Net;
use crate::fault::Limit;
use crate::net::{Structure, Transition};
use crate::runner::{Fallible, Runner, limit};
use crate::search::Searcher;
use crate::space::Watch;

/// The markings that are made from one state may take this many bytes, since a search cannot be stopped in the midst of
/// them. Each is charged `BYTES_OF_MARKING` beyond its length.
const MAX_BYTES: usize = 64 << 20;
const BYTES_OF_MARKING: usize = 64;

/// The subnets that take part in a transition, among those that are directly inside the whole net.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Participants {
    Local(usize),
    Synchronised(Vec<usize>),
}

struct SynchronisationGraph<'a> {
    runner: Runner<'a>,
    participants_by_transition: &'a [Participants],
    fault: &'a OnceLock<Diagnostic>,
}

impl Net {
    /// Returns the size of the synchronisation graph, and why the count is incomplete if it is. It checks neither
    /// deadlocks nor assertions.
    pub fn count_modular(&self, effort: &Effort) -> Result<Result<(Size, Option<Cutoff>), Error>, StoreError> {
        let net = &self.structure;
        let fault = OnceLock::new();
        let participants_by_transition =
            Vec::from_iter(net.transitions.iter().map(|transition| participants_of(net, transition)));
        if let Some(error) = dependence_between_subnets(net, &participants_by_transition) {
            return Ok(Err(Error::new(vec![error], &self.sources)));
        }
        let searcher = Searcher { net: self, code: self.code(), sources: &self.sources, effort };
        let mut search = searcher.start("meetings", || SynchronisationGraph {
            runner: searcher.runner(),
            participants_by_transition: &participants_by_transition,
            fault: &fault,
        })?;
        Ok(match search.run(effort.limits, |_| true)? {
            Halt::Exhausted => Ok((search.size(), None)),
            Halt::Cutoff(cutoff) => Ok((search.size(), Some(cutoff))),
            Halt::Observed(_) => {
                let earlier =
                    || Diagnostic::error(Code::Run, None, "the net has a fault", "explore it without `--modular`");
                Err(Error::new(vec![fault.get().cloned().unwrap_or_else(earlier)], &self.sources))
            }
        })
    }
}

fn participants_of(net: &Structure, transition: &Transition) -> Participants {
    let outermost =
        |subnet: usize| std::iter::successors(Some(subnet), |it| net.parents[*it]).take_while(|it| *it > 0).last();
    match outermost(transition.subnets[0]) {
        Some(subnet) => Participants::Local(subnet),
        None => Participants::Synchronised(
            transition.subnets.iter().copied().filter(|it| net.parents[*it] == Some(0)).collect(),
        ),
    }
}

/// Returns an error if a subnet's local transitions could affect a transition in which that subnet takes no part.
fn dependence_between_subnets(net: &Structure, participants_by_transition: &[Participants]) -> Option<Diagnostic> {
    let refuse =
        |span, message: String| Diagnostic::error(Code::Unsupported, span, message, "explore it without `--modular`");
    let uses = || {
        net.transitions.iter().zip(participants_by_transition).flat_map(|(it, participants)| {
            it.inputs.iter().chain(&it.outputs).map(move |flow| (flow.place, it, participants))
        })
    };
    let mut owners = vec![None; net.places.len()];
    for (place, _, participants) in uses() {
        match participants {
            Participants::Local(subnet) => owners[place] = Some(*subnet),
            Participants::Synchronised(_) => {}
        }
    }
    uses().find_map(|(place, transition, participants)| {
        let is_foreign = owners[place].is_some_and(|owner| !participants.subnets().contains(&owner))
            && !net.places[place].is_constant;
        match transition.priority {
            0 => is_foreign.then(|| {
                refuse(transition.span, format!("this shares `{}` with another subnet", net.places[place].name))
            }),
            _ => Some(refuse(transition.span, "a priority reaches across subnets".into())),
        }
    })
}

impl Participants {
    fn subnets(&self) -> &[usize] {
        match self {
            Self::Local(subnet) => std::slice::from_ref(subnet),
            Self::Synchronised(subnets) => subnets,
        }
    }
}

impl SynchronisationGraph<'_> {
    /// Explores all local firings of the participants from a marking, and adds an arc for each synchronisation of
    /// exactly those subnets.
    fn add_synchronisations(
        &mut self,
        key: &[u8],
        participants: &Participants,
        expansion: &mut Expansion,
    ) -> Fallible<()> {
        let mut reached = IndexSet::from([key.to_vec()]);
        let mut next = 0;
        let mut bytes = 0;
        while let Some(key) = reached.get_index(next) {
            expansion.work += self.runner.visit(key)?;
            for nth in 0..self.runner.firings() {
                let taken = &self.participants_by_transition[self.runner.firing(nth).transition];
                let is_local = match taken {
                    Participants::Local(subnet) => participants.subnets().contains(subnet),
                    Participants::Synchronised(_) => false,
                };
                if is_local || taken == participants {
                    let key = self.runner.successor(nth)?;
                    if !is_local {
                        expansion.push(Step::default(), State { key, bounds: &[] });
                    }
                    bytes += if !is_local || reached.insert(key.into()) { key.len() + BYTES_OF_MARKING } else { 0 };
                }
                if bytes > MAX_BYTES {
                    return Err(limit(Limit::LocalMarkings));
                }
            }
            next += 1;
        }
        Ok(())
    }
}

impl System for SynchronisationGraph<'_> {
    fn start(&mut self, expansion: &mut Expansion) {
        expansion.push(Step::default(), State { key: &self.runner.marking.initial(), bounds: &[] });
    }

    fn expand(&mut self, state: State, expansion: &mut Expansion) {
        let participants_by_transition = IndexSet::<&Participants>::from_iter(self.participants_by_transition);
        if let Err(error) = participants_by_transition
            .into_iter()
            .try_for_each(|participants| self.add_synchronisations(state.key, participants, expansion))
        {
            self.fault.get_or_init(|| error.diagnostic());
            expansion.observations.push((Watch::Fault.number(), 1));
        }
    }
}
