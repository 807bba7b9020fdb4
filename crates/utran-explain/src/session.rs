//! A run that its user takes a step at a time, and sends messages into. Times are in seconds, or in the spec's unit.

mod playback;

use serde::Serialize;
use utran_design::Design;
use utran_graph::machines::Controllers;
use utran_patterns::Purpose;
use utran_sim::Replay;
use utran_source::public::Error;
use utran_source::{Code, Diagnostic, normalized};

use self::playback::{Command, Playback, UserMessage};
use crate::decoder::{RunSource, TraceDecoder};
use crate::history::{ControllerHistory, OPEN};
use crate::timeline::{Event, Timeline};
use crate::timeline_builder::Selection;

/// A session is a run that its user takes a step at a time, and sends messages into. `Spec::interact` starts one.
///
/// A call that fails leaves the session as it was.
pub struct Session<'a> {
    decoder: TraceDecoder<'a>,
    playback: Playback,
    seed: u64,
    commands: Vec<Command>,
    /// This is the run that the commands lead to.
    replay: Replay,
}

/// An `Object` is the state of one object of the design between two steps of a session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Object {
    /// This is the name of the object, such as `door[1]`.
    pub name: String,
    /// These are the active states, each before those inside it. If the object has several machines, a state is named
    /// after its machine, as in `Speed.Moving`.
    pub states: Vec<String>,
    /// Each attribute, or row of one, comes with its value as a spec would write it.
    pub attributes: Vec<(String, String)>,
    /// For each of the object's machines, this lists the messages that wait in its mailbox, the oldest first.
    pub mailboxes: Vec<Vec<String>>,
}

/// Starts the machines of a design. Wherever several things can happen, the seed decides.
pub fn interact(design: &Design, seed: u64) -> Result<Session<'_>, Error> {
    let parts = design.instantiate(Purpose::Interaction)?;
    let playback = Playback::new(&parts);
    let decoder = TraceDecoder::new(design, parts);
    let replay = playback.play(&decoder, seed, &[])?;
    Ok(Session { decoder, playback, seed, commands: Vec::new(), replay })
}

impl std::fmt::Debug for Session<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Session").field("seed", &self.seed).field("commands", &self.commands).finish_non_exhaustive()
    }
}

impl Session<'_> {
    /// Takes the next step, and returns its events. If no step is possible yet, time passes until one is.
    ///
    /// If a design without an `environment` has come to rest for good, the step is that one of its inputs comes.
    pub fn step(&mut self) -> Result<Vec<Event>, Error> {
        let events = self.execute(Command::Step)?;
        match UserMessage::any_input(&self.decoder.design.graph.controllers, self.seed, self.commands.len())
            .filter(|_| events.is_empty())
        {
            Some(input) => {
                self.commands.pop();
                self.execute(Command::Send(input))
            }
            None => Ok(events),
        }
    }

    /// Takes every step that needs no time to pass, and returns the events.
    pub fn settle(&mut self) -> Result<Vec<Event>, Error> {
        self.execute(Command::Wait(0.0))
    }

    /// Lets this much time pass, and returns the events that happen in it. The time is written as in a spec: `20ms`.
    pub fn wait(&mut self, time: &str) -> Result<Vec<Event>, Error> {
        match self.decoder.design.parse_time(time)? {
            ..0.0 => Err(Error::plain(Code::Usage, "time cannot go back", "`undo` takes a command back")),
            time => self.execute(Command::Wait(time * self.decoder.horizon.clock_rate)),
        }
    }

    /// Puts a message into the mailboxes of an object, and returns the events.
    ///
    /// The arguments are numbers, literals, objects, `true` or `false`.
    pub fn send(&mut self, signal: &str, arguments: &[&str], object: &str) -> Result<Vec<Event>, Error> {
        let design = self.decoder.design;
        let message = parse_message(&design.graph.controllers, &normalized(signal), arguments, &normalized(object));
        self.execute(Command::Send(message.map_err(|error| design.error(error))?))
    }

    /// Takes back the last call of `step`, `settle`, `wait` or `send`. Returns false if there is none.
    pub fn undo(&mut self) -> Result<bool, Error> {
        let Some((_, earlier)) = self.commands.split_last() else { return Ok(false) };
        self.replay = self.playback.play(&self.decoder, self.seed, earlier)?;
        self.commands.pop();
        Ok(true)
    }

    /// Returns the timeline of all that has happened so far.
    pub fn timeline(&self) -> Timeline {
        let everything =
            Selection { window: 0.0..=OPEN, has_job: &|_| true, has_object: &|_| true, has_item: &|_| true };
        let history = self.decoder.history(&self.replay, None);
        self.decoder.timeline(&history, &self.replay, RunSource::Run { seed: self.seed, run: 1 }, &everything)
    }

    /// Returns the current state of each object, class by class.
    pub fn objects(&self) -> Vec<Object> {
        let controllers = self.decoder.history(&self.replay, None).controllers;
        let classes = controllers.declared().classes.iter().enumerate();
        let objects = classes.flat_map(|(nth, class)| (0..class.objects.len()).map(move |object| (nth, object)));
        objects.map(|object| Object::of(&controllers, object)).collect()
    }

    /// Replays the run with one more command, and returns the events that are new.
    fn execute(&mut self, command: Command) -> Result<Vec<Event>, Error> {
        let commands = [&self.commands[..], &[command]].concat();
        let known = self.timeline().events;
        self.replay = self.playback.play(&self.decoder, self.seed, &commands)?;
        self.commands = commands;
        // A violation comes last among the events of its instant, and so moves while that goes on.
        let (violations, others): (Vec<_>, Vec<_>) = known.into_iter().partition(|event| event.property.is_some());
        let mut events = self.timeline().events;
        let mut passed = 0;
        events.retain(|event| match event.property {
            Some(_) => !violations.contains(event),
            None => {
                passed += 1;
                passed > others.len()
            }
        });
        Ok(events)
    }
}

impl Object {
    fn of(controllers: &ControllerHistory, object @ (class, nth): (usize, usize)) -> Self {
        let runners = (0..controllers.runners.len())
            .filter(|&it| (controllers.runners[it].class, controllers.runners[it].object) == (class, nth));
        let states = runners.clone().flat_map(|runner| {
            let active = controllers.states[runner].iter().enumerate().filter(|(_, status)| status.is_active);
            active.map(move |(state, _)| controllers.state_name(runner, state))
        });
        let attributes =
            controllers.declared().classes[class].attributes.iter().enumerate().flat_map(|(position, attribute)| {
                attribute.rows.clone().unwrap_or(0..=0).filter_map(move |row| {
                    let (value, _) = controllers.value(object, position, row)?;
                    Some((
                        controllers.attribute_name(object, position, row),
                        controllers.format_value(object, position, value),
                    ))
                })
            });
        Self {
            name: controllers.object_name(object).into(),
            states: states.collect(),
            attributes: attributes.collect(),
            mailboxes: runners
                .map(|runner| controllers.mailboxes[runner].iter().map(|sent| controllers.message(*sent)).collect())
                .collect(),
        }
    }
}

fn parse_message(
    controllers: &Controllers,
    signal: &str,
    arguments: &[&str],
    object: &str,
) -> Result<UserMessage, Diagnostic> {
    let signals = controllers.signals.iter().filter(|it| it.answers.is_none()).map(|it| it.name.as_str());
    let unknown =
        || Diagnostic::unknown("signal", signal, None, signals.clone(), "the design declares none of that name");
    let position = signals.clone().position(|name| name == signal).ok_or_else(unknown)?;

    let objects =
        controllers.classes.iter().flat_map(|class| class.objects.iter().map(move |it| (class, it.name.as_str())));
    let takers = objects.clone().filter(|(class, _)| !class.machines.is_empty()).map(|(_, name)| name);
    let unknown = || Diagnostic::unknown("object with a machine", object, None, takers, "name it as in `door[1]`");
    let receiver = objects
        .into_iter()
        .position(|(class, name)| name == object && !class.machines.is_empty())
        .ok_or_else(unknown)?;

    let parameters = &controllers.signals[position].parameters;
    if parameters.len() != arguments.len() {
        let names = Vec::from_iter(parameters.iter().map(|(name, _)| name.as_str())).join(", ");
        let message = format!("`{signal}` has the wrong number of arguments");
        return Err(Diagnostic::error(Code::WrongKind, None, message, format!("write `{signal}({names})`")));
    }
    let values = parameters.iter().zip(arguments).map(|((name, sort), text)| {
        controllers.read(sort, &normalized(text)).ok_or_else(|| {
            let [first, last] =
                <[_; 2]>::from(controllers.values(sort).into_inner()).map(|it| controllers.format_value(sort, it));
            Diagnostic::error(
                Code::BadValue,
                None,
                format!("`{name}` cannot be `{text}`"),
                format!("it goes from {first} to {last}"),
            )
        })
    });
    Ok(UserMessage { signal: position, arguments: values.collect::<Result<_, _>>()?, receiver })
}
