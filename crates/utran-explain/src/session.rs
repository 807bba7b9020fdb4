//! A run that its user takes a step at a time, and sends messages into. Times are in seconds, or in the spec's unit.

mod playback;

use serde::Serialize;
use utran_design::Design;
use utran_graph::machines::Controllers;
use utran_patterns::Purpose;
use utran_sim::Replay;
use utran_source::public::Error;
use utran_source::{Code, Diagnostic, normalized};

use self::playback::{Command, Playback, Typed};
use crate::history::{OPEN, Scene};
use crate::replay::{Narrator, Selection, Source};
use crate::timeline::{Event, Timeline};

/// From `Spec::interact`. A call that fails changes nothing.
pub struct Session<'a> {
    narrator: Narrator<'a>,
    playback: Playback,
    seed: u64,
    commands: Vec<Command>,
    /// What they lead to.
    replay: Replay,
}

/// One object, between two steps.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Object {
    /// Such as `door[1]`.
    pub name: String,
    /// The active ones, each before those inside it. With several machines they are like `Speed.Moving`.
    pub states: Vec<String>,
    /// Each name, or name and index, with its value as a spec would write it.
    pub attributes: Vec<(String, String)>,
    /// The messages that wait for each of its machines, the oldest first.
    pub mailboxes: Vec<Vec<String>>,
}

/// Starts its machines. Wherever several things can happen, the seed decides.
pub fn interact(design: &Design, seed: u64) -> Result<Session<'_>, Error> {
    let parts = design.instantiate(Purpose::Interaction)?;
    let playback = Playback::new(&parts);
    let narrator = Narrator::new(design, parts);
    let replay = playback.play(&narrator, seed, &[])?;
    Ok(Session { narrator, playback, seed, commands: Vec::new(), replay })
}

impl std::fmt::Debug for Session<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Session").field("seed", &self.seed).field("commands", &self.commands).finish_non_exhaustive()
    }
}

impl Session<'_> {
    /// Takes the next step, and lets time pass first if there is none now. Like the calls below, it gives the events.
    ///
    /// If a design without an `environment` has come to rest for good, the step is that one of its inputs comes.
    pub fn step(&mut self) -> Result<Vec<Event>, Error> {
        let events = self.obey(Command::Step)?;
        let draws = (self.seed, self.commands.len());
        match Typed::any_input(&self.narrator.design.graph.controllers, draws).filter(|_| events.is_empty()) {
            Some(input) => {
                self.commands.pop();
                self.obey(Command::Send(input))
            }
            None => Ok(events),
        }
    }

    /// Takes every step that needs no time to pass.
    pub fn settle(&mut self) -> Result<Vec<Event>, Error> {
        self.obey(Command::Wait(0.0))
    }

    /// Lets this much time pass, with all that happens in it. It is written as in a spec: `20ms`.
    pub fn wait(&mut self, time: &str) -> Result<Vec<Event>, Error> {
        match self.narrator.design.parse_time(time)? {
            ..0.0 => Err(Error::plain(Code::Usage, "time cannot go back", "`undo` takes a command back")),
            time => self.obey(Command::Wait(time * self.narrator.horizon.clock_rate)),
        }
    }

    /// Puts a message into the object's mailboxes. The arguments are numbers, literals, objects, `true` or `false`.
    pub fn send(&mut self, signal: &str, arguments: &[&str], object: &str) -> Result<Vec<Event>, Error> {
        let design = self.narrator.design;
        let typed = typed(&design.graph.controllers, &normalized(signal), arguments, &normalized(object));
        self.obey(Command::Send(typed.map_err(|error| design.error(error))?))
    }

    /// Takes back the last of the calls above. False if there is none.
    pub fn undo(&mut self) -> Result<bool, Error> {
        let Some((_, earlier)) = self.commands.split_last() else { return Ok(false) };
        self.replay = self.playback.play(&self.narrator, self.seed, earlier)?;
        Ok(self.commands.pop().is_some())
    }

    /// All that has happened.
    pub fn timeline(&self) -> Timeline {
        let everything =
            Selection { window: 0.0..=OPEN, has_job: &|_| true, has_object: &|_| true, has_item: &|_| true };
        let history = self.narrator.history(&self.replay, None);
        self.narrator.timeline(&history, &self.replay, Source::Run { seed: self.seed, run: 1 }, &everything)
    }

    /// As they are now, class by class.
    pub fn objects(&self) -> Vec<Object> {
        let scene = self.narrator.history(&self.replay, None).scene;
        let classes = scene.controllers().classes.iter().enumerate();
        let objects = classes.flat_map(|(nth, class)| (0..class.objects.len()).map(move |object| (nth, object)));
        objects.map(|object| Object::of(&scene, object)).collect()
    }

    fn obey(&mut self, command: Command) -> Result<Vec<Event>, Error> {
        let commands = [&self.commands[..], &[command]].concat();
        let known = self.timeline().events;
        self.replay = self.playback.play(&self.narrator, self.seed, &commands)?;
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
    fn of(scene: &Scene, object @ (class, nth): (usize, usize)) -> Self {
        let runners =
            (0..scene.runners.len()).filter(|&it| (scene.runners[it].class, scene.runners[it].object) == (class, nth));
        let states = runners.clone().flat_map(|runner| {
            let active = scene.states[runner].iter().enumerate().filter(|(_, (is_active, _))| *is_active);
            active.map(move |(state, _)| scene.state_name(runner, state))
        });
        let attributes =
            scene.controllers().classes[class].attributes.iter().enumerate().flat_map(|(position, attribute)| {
                attribute.rows.clone().unwrap_or(0..=0).filter_map(move |row| {
                    let (value, _) = scene.value(object, position, row)?;
                    Some((scene.attribute_name(object, position, row), scene.spell(object, position, value)))
                })
            });
        Self {
            name: scene.object_name(object).into(),
            states: states.collect(),
            attributes: attributes.collect(),
            mailboxes: runners
                .map(|runner| scene.mailboxes[runner].iter().map(|sent| scene.message(*sent)).collect())
                .collect(),
        }
    }
}

fn typed(controllers: &Controllers, signal: &str, arguments: &[&str], object: &str) -> Result<Typed, Diagnostic> {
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
                <[_; 2]>::from(controllers.values(sort).into_inner()).map(|it| controllers.spell(sort, it));
            Diagnostic::error(
                Code::BadValue,
                None,
                format!("`{name}` cannot be `{text}`"),
                format!("it goes from {first} to {last}"),
            )
        })
    });
    Ok(Typed { signal: position, arguments: values.collect::<Result<_, _>>()?, receiver })
}
