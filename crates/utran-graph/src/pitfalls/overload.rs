//! The warning that the utilisation of a CPU, a device or an actor's workers is above 100%.

use std::collections::BTreeMap;

use utran_source::{Code, Diagnostic, Span};

use super::{SteadyState, exceeds};
use crate::{Actor, ActorId, Graph, Step, TiVec, as_f64};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Server {
    AllCpus,
    Cpu(i64),
    Device(usize),
}

/// The utilisation of one server by each actor. The keys are where the actor is declared, and its name.
type Loads<'a> = BTreeMap<(Span, &'a str), f64>;

impl Graph {
    /// Returns whether, in some mode, the actors need more on average than a CPU, a device or their workers can give.
    pub fn is_overloaded(&self) -> bool {
        self.in_some_mode(|steady_state| !steady_state.overloads().is_empty())
    }

    /// Returns whether, in some mode, the actors need more on average than the CPUs that this one runs on can give.
    pub fn overloads_cpus_of(&self, actor: &Actor) -> bool {
        let server = actor.cpu.map_or(Server::AllCpus, Server::Cpu);
        self.in_some_mode(|steady_state| {
            steady_state
                .loads()
                .remove(&server)
                .and_then(|by_actor| steady_state.overload_of(server, by_actor))
                .is_some()
        })
    }

    fn in_some_mode(&self, is_so: impl Fn(&SteadyState) -> bool) -> bool {
        let visits: TiVec<_, _> = self.actors.iter().map(Actor::visits).collect();
        let mut modes = (0..self.modes.len().max(1)).filter(|mode| self.unreachable(*mode).is_none());
        modes.any(|mode| is_so(&SteadyState { graph: self, mode, rates: self.release_rates(mode), visits: &visits }))
    }
}

impl<'a> SteadyState<'a> {
    /// Returns the warnings of overload. An actor gets one warning, so its workers come last: more of them would not
    /// help a CPU.
    pub(super) fn overloads(&self) -> Vec<Diagnostic> {
        let shared = self.loads().into_iter().filter_map(|(server, by_actor)| self.overload_of(server, by_actor));
        shared.chain(self.rates.keys().filter_map(|actor| self.too_few_workers(actor))).collect()
    }

    fn loads(&self) -> BTreeMap<Server, Loads<'a>> {
        let mut loads = BTreeMap::<Server, Loads>::new();
        for (Step { value: action, .. }, actor, rate) in self.steps() {
            let on_cpu = action.cpu_time().map(|time| (actor.cpu.map_or(Server::AllCpus, Server::Cpu), time));
            let on_device = action.wait().and_then(|wait| Some((Server::Device(wait.device?), &wait.time)));
            for (server, time) in on_cpu.into_iter().chain(on_device) {
                *loads.entry(server).or_default().entry((actor.span, &actor.name)).or_default() +=
                    rate * time.mean(as_f64);
            }
        }
        loads
    }

    fn overload_of(&self, server: Server, by_actor: Loads) -> Option<Diagnostic> {
        let (capacity, name) = match server {
            Server::AllCpus if self.graph.database.cpus? == 1 => (1, "the CPU".into()),
            Server::AllCpus => self.graph.database.cpus.map(|cpus| (cpus, format!("the {cpus} CPUs")))?,
            Server::Cpu(number) => (1, format!("CPU {number}")),
            Server::Device(position) => (1, format!("`{}`", self.graph.devices[position].value)),
        };
        let load = by_actor.values().sum::<f64>() / capacity as f64;
        let ((span, heaviest), _) = by_actor.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let message = format!("the actors need {} of {name}; `{heaviest}` needs the most", percent(load));
        self.warning(load, span, &message, "lower the load")
    }

    fn too_few_workers(&self, actor: ActorId) -> Option<Diagnostic> {
        let Actor { name, span, copies, workers, .. } = &self.graph.actors[actor];
        let steps =
            self.visits[actor].iter().flat_map(|(step, times)| step.value.durations().map(move |time| (time, *times)));
        let pauses = self.graph.actors[actor].pauses().map(|time| (time, 1.0));
        let time_per_job: f64 = steps.chain(pauses).map(|(time, times)| time.mean(as_f64) * times).sum();
        let load = time_per_job * self.rates[actor] / (copies * workers) as f64;
        let message = format!("the jobs of `{name}` need {} of the time of its {workers} worker(s)", percent(load));
        self.warning(load, *span, &message, "give it more `workers`")
    }

    fn warning(&self, load: f64, span: Span, message: &str, advice: &str) -> Option<Diagnostic> {
        let hint = format!("work piles up or is shed, so the verdicts depend on the horizon: {advice}");
        exceeds(load, 1.0).then(|| Diagnostic::warning(Code::Overload, span, self.in_this_mode() + message, hint))
    }
}

/// Writes a utilisation as a percentage. It rounds up, so that the result is over 100% if the load is.
fn percent(load: f64) -> String {
    format!("{}%", (load * 100.0 - 1e-9).ceil())
}
