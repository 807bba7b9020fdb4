//! Makes a session's run from its start. That is cheap beside a person's pace, and lets any command be taken back.

use indexmap::IndexSet;
use utran_automata::model::Term;
use utran_automata::{Declaration, Declared, Expr, Function, Network, Statement, Type};
use utran_graph::machines::Controllers;
use utran_methods::statistical::failed_run;
use utran_patterns::Instantiated;
use utran_sim::{Horizon, Replay, Run, RunError, Sighting, Simulator};
use utran_source::Code;
use utran_source::public::Error;

use crate::decoder::TraceDecoder;
use crate::replay::MAX_SAMPLES;

/// More steps than this at one instant are taken for an endless loop.
const MAX_STEPS_AT_ONCE: usize = 10_000;

#[derive(Debug, Clone)]
pub enum Command {
    Step,
    /// The time is on the model's clocks.
    Wait(f64),
    Send(UserMessage),
}

/// The user sends this message. Its signal and its receiver are positions in the graph.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct UserMessage {
    pub signal: usize,
    pub arguments: Vec<i64>,
    pub receiver: usize,
}

pub struct Playback {
    network: Network,
}

struct Player<'a> {
    run: Run<'a>,
    /// Its sightings are those of the simulator's first probes, which are the goals.
    replay: Replay,
}

impl Playback {
    pub fn new(parts: &Instantiated) -> Self {
        Self { network: parts.network.clone() }
    }

    pub fn play(&self, decoder: &TraceDecoder, seed: u64, commands: &[Command]) -> Result<Replay, Error> {
        let design = decoder.design;
        let goals = decoder.properties.len();
        let sent = commands
            .iter()
            .filter_map(|command| if let Command::Send(message) = command { Some(message) } else { None });
        let messages = IndexSet::<_>::from_iter(sent);
        let mut network = self.network.clone();
        network.declarations.extend(messages.iter().enumerate().map(|(nth, message)| message.function(nth)));
        let model = design.resolve(&network)?;
        let senders =
            (0..messages.len()).filter_map(|nth| model.functions.iter().position(|it| it.name == function_name(nth)));
        let simulator = Simulator::goals(&model, goals).and_then(|mut probes| {
            probes.extend(senders.map(|function| Term::Call(function, Vec::new())));
            Simulator::stepwise(&model, &probes, Horizon::open(decoder.horizon.on_clocks))
        });
        let simulator = simulator.map_err(|refusal| Error::plain(Code::Model, refusal, design.whose_fault()))?;

        let replay = Replay { samples: Vec::new(), sightings: vec![None; goals], end: 0.0, is_complete: true };
        let mut player = Player { run: Run::new(&simulator), replay };
        let played = player.begin(seed).and_then(|()| {
            commands.iter().try_for_each(|command| match command {
                Command::Step => player.step(),
                Command::Wait(time) => player.wait(*time),
                Command::Send(message) => player.send(goals + messages.get_index_of(message).unwrap_or_default()),
            })
        });
        played.map_err(|error| failed_run(design, &error, (&model, &decoder.legend), Some(seed), f64::INFINITY))?;
        if !player.replay.is_complete {
            return Err(Error::plain(
                Code::Limit,
                "there is no end to the steps",
                "take them one by one, or wait less",
            ));
        }
        Ok(player.replay)
    }
}

fn function_name(nth: usize) -> String {
    // No name that comes from a spec starts with an underscore.
    format!("_typed_{nth}")
}

impl UserMessage {
    /// Draws an input of a design without an environment, by the seed and the number of the command.
    pub fn any_input(controllers: &Controllers, seed: u64, command: usize) -> Option<Self> {
        let mut random = fastrand::Rng::with_seed(fastrand::Rng::with_seed(seed).u64(..) ^ command as u64);
        let input = random.choice(&controllers.inputs)?;
        let parameters = controllers.signals[input.signal].parameters.iter();
        let arguments = parameters.map(|(_, sort)| random.i64(controllers.values_of_input(sort))).collect();
        Some(Self { signal: input.signal, arguments, receiver: random.choice(controllers.objects_of(input.class))? })
    }

    fn function(&self, nth: usize) -> Declaration {
        let arguments = self
            .arguments
            .iter()
            .enumerate()
            .map(|(nth, value)| Expr::call("type_argument", [nth.into(), (*value).into()]));
        let calls = arguments.chain([Expr::call("type_message", [self.receiver.into(), (self.signal + 1).into()])]);
        let body = vec![Statement::Evaluate(calls.collect()), Statement::Return(Some(true.into()))];
        let function = Function { name: function_name(nth).into(), returns: Type::Bool, parameters: Vec::new(), body };
        Declared::Function(function).into()
    }
}

impl Player<'_> {
    fn begin(&mut self, seed: u64) -> Result<(), RunError> {
        self.run.begin(seed, 0)?;
        self.finish_step()
    }

    /// Steps until the network has left its committed locations, so that nothing is half done.
    fn finish_step(&mut self) -> Result<(), RunError> {
        self.collect_samples()?;
        while self.run.is_committed() {
            self.run.step()?;
            self.collect_samples()?;
        }
        Ok(())
    }

    fn collect_samples(&mut self) -> Result<(), RunError> {
        let now = self.run.now();
        let Replay { samples, sightings, end, .. } = &mut self.replay;
        samples.append(self.run.samples());
        *end = now;
        for (goal, seen) in sightings.iter_mut().enumerate() {
            if seen.is_none() && self.run.take_stale(goal) && self.run.probe(goal, now)? != 0 {
                *seen = Some(Sighting { time: now, samples: samples.len() });
            }
        }
        Ok(())
    }

    /// Steps until something is recorded in the trace.
    fn step(&mut self) -> Result<(), RunError> {
        let known = self.replay.samples.len();
        self.steps_while(|replay, next| next.is_finite() && replay.samples.len() == known)
    }

    fn wait(&mut self, time: f64) -> Result<(), RunError> {
        let until = self.run.now() + time;
        self.steps_while(|_, next| next <= until)?;
        if self.replay.is_complete {
            self.run.pass_time(until);
        }
        self.collect_samples()
    }

    /// Steps for as long as `goes_on` agrees, which is given the time of the next step.
    fn steps_while(&mut self, goes_on: impl Fn(&Replay, f64) -> bool) -> Result<(), RunError> {
        let mut at_once = 0;
        while self.replay.is_complete {
            let next = self.run.next_step()?;
            if !goes_on(&self.replay, next) {
                break;
            }
            at_once = if next > self.run.now() { 0 } else { at_once + 1 };
            self.run.step()?;
            self.finish_step()?;
            self.replay.is_complete = at_once < MAX_STEPS_AT_ONCE && self.replay.samples.len() < MAX_SAMPLES;
        }
        Ok(())
    }

    fn send(&mut self, probe: usize) -> Result<(), RunError> {
        self.run.probe(probe, self.run.now())?;
        self.collect_samples()
    }
}
