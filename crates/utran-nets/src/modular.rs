//! The synchronisation graph of a net with subnets, after Christensen and Petrucci. It has only the markings that
//! follow a transition of the whole net, and what a subnet does by itself is part of the arc to a meeting.

use std::sync::OnceLock;

use indexmap::IndexSet;
use utran_explore::store::StoreError;
use utran_explore::{Cutoff, Expansion, Halt, Size, State, Step, System};
use utran_source::public::Error;
use utran_source::{Code, Diagnostic};

use crate::Net;
use crate::net::{Structure, Transition};
use crate::runner::{Fallible, Runner, limit};
use crate::search::Searcher;
use crate::space::Watch;
use utran_explore::Effort;

/// Of all that is made from one marking, with a little more for each, in the midst of which a search cannot be stopped.
const MAX_BYTES: usize = 64 << 20;
const BYTES_OF_MARKING: usize = 64;

/// Who takes part in a transition, among the subnets that are right inside the whole net.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Cast {
    Alone(usize),
    Meeting(Vec<usize>),
}

struct Meetings<'a> {
    runner: Runner<'a>,
    casts: &'a [Cast],
    fault: &'a OnceLock<Diagnostic>,
}

impl Net {
    /// The size of the graph, and why that is not all if it is not. It says nothing of deadlocks or assertions.
    pub fn count_modular(&self, effort: &Effort) -> Result<Result<(Size, Option<Cutoff>), Error>, StoreError> {
        let net = &self.structure;
        let fault = OnceLock::new();
        let casts = Vec::from_iter(net.transitions.iter().map(|transition| cast(net, transition)));
        if let Some(mistake) = entanglement(net, &casts) {
            return Ok(Err(Error::new(vec![mistake], &self.sources)));
        }
        let searcher = Searcher { net: self, code: self.code(), sources: &self.sources, effort };
        let mut search =
            searcher.start("meetings", || Meetings { runner: searcher.runner(), casts: &casts, fault: &fault })?;
        Ok(match search.run(effort.limits, |_| true)? {
            Halt::Exhausted => Ok((search.size(), None)),
            Halt::Cut(cutoff) => Ok((search.size(), Some(cutoff))),
            Halt::Sighted(_) => {
                let earlier =
                    || Diagnostic::error(Code::Run, None, "the net has a fault", "explore it without `--modular`");
                Err(Error::new(vec![fault.get().cloned().unwrap_or_else(earlier)], &self.sources))
            }
        })
    }
}

fn cast(net: &Structure, transition: &Transition) -> Cast {
    let outermost =
        |subnet: usize| std::iter::successors(Some(subnet), |it| net.parents[*it]).take_while(|it| *it > 0).last();
    match outermost(transition.subnets[0]) {
        Some(subnet) => Cast::Alone(subnet),
        None => Cast::Meeting(transition.subnets.iter().copied().filter(|it| net.parents[*it] == Some(0)).collect()),
    }
}

/// What a subnet does by itself must not matter to a transition in which it has no part.
fn entanglement(net: &Structure, casts: &[Cast]) -> Option<Diagnostic> {
    let refuse =
        |span, message: String| Diagnostic::error(Code::Unsupported, span, message, "explore it without `--modular`");
    let uses = || {
        net.transitions
            .iter()
            .zip(casts)
            .flat_map(|(it, cast)| it.inputs.iter().chain(&it.outputs).map(move |flow| (flow.place, it, cast)))
    };
    let mut owners = vec![None; net.places.len()];
    uses().for_each(|(place, _, cast)| {
        owners[place] = if let Cast::Alone(subnet) = cast { Some(*subnet) } else { owners[place] }
    });
    uses().find_map(|(place, transition, cast)| {
        let is_foreign =
            owners[place].is_some_and(|owner| !cast.members().contains(&owner)) && !net.places[place].is_constant;
        match transition.priority {
            0 => is_foreign.then(|| {
                refuse(transition.span, format!("this shares `{}` with another subnet", net.places[place].name))
            }),
            _ => Some(refuse(transition.span, "a priority reaches across subnets".into())),
        }
    })
}

impl Cast {
    fn members(&self) -> &[usize] {
        match self {
            Self::Alone(subnet) => std::slice::from_ref(subnet),
            Self::Meeting(subnets) => subnets,
        }
    }
}

impl Meetings<'_> {
    /// Lets the members do all that they can by themselves, and adds each meeting of just them.
    fn gather(&mut self, key: &[u8], cast: &Cast, expansion: &mut Expansion) -> Fallible<()> {
        let mut reached = IndexSet::from([key.to_vec()]);
        let mut next = 0;
        let mut bytes = 0;
        while let Some(key) = reached.get_index(next) {
            expansion.work += self.runner.visit(key)?;
            for nth in 0..self.runner.firings() {
                let taken = &self.casts[self.runner.firing(nth).transition];
                let is_own = matches!(taken, Cast::Alone(subnet) if cast.members().contains(subnet));
                if is_own || taken == cast {
                    let key = self.runner.successor(nth)?;
                    if !is_own {
                        expansion.push(Step::default(), State { key, bounds: &[] });
                    }
                    bytes += if !is_own || reached.insert(key.into()) { key.len() + BYTES_OF_MARKING } else { 0 };
                }
                if bytes > MAX_BYTES {
                    return Err(limit("markings between two meetings"));
                }
            }
            next += 1;
        }
        Ok(())
    }
}

impl System for Meetings<'_> {
    fn start(&mut self, expansion: &mut Expansion) {
        expansion.push(Step::default(), State { key: &self.runner.marking.initial(), bounds: &[] });
    }

    fn expand(&mut self, state: State, expansion: &mut Expansion) {
        let casts = IndexSet::<&Cast>::from_iter(self.casts);
        if let Err(mishap) = casts.into_iter().try_for_each(|cast| self.gather(state.key, cast, expansion)) {
            self.fault.get_or_init(|| mishap.diagnostic());
            expansion.readings.push((Watch::Fault.number(), 1));
        }
    }
}
