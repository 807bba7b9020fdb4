//! `utran simulate --interactive`: a command on each line of the standard input.

use std::io::{self, IsTerminal, Write};

use clap::ValueEnum;
use utran::{Error, Session, Spec};
use utran_report::Diagram;
use utran_source::Code;

use crate::arguments::Notation;
use crate::{Status, print};

const HELP: &str = "\
send SIGNAL[(A, B)] [to OBJECT]  put a message into an object's mailbox
step, or an empty line           take the next step, after letting time pass if there is none now
run                              take every step that needs no time to pass
wait TIME                        let time pass
state                            show each object's states, attributes and mailbox
diagram [plantuml | mermaid]     draw what has happened
undo                             take back the last send, step, run or wait
quit
";

pub fn interact(spec: &Spec, seed: u64) -> Result<Status, Error> {
    let mut session = spec.interact(seed)?;
    print(utran_report::objects(&session.objects()))?;
    converse(|line| obey(spec, &mut session, line))
}

/// At a terminal a mistake can be typed again. In a script it ends the session.
pub fn converse(mut obey: impl FnMut(&str) -> Result<String, Error>) -> Result<Status, Error> {
    let is_typed = io::stdin().is_terminal();
    if is_typed {
        print("Type `help` to see the commands.\n")?;
    }
    let mut lines = io::stdin().lines();
    loop {
        if is_typed {
            drop(write!(io::stderr(), "> "));
        }
        let Some(line) = lines.next() else { return Ok(Status::Success) };
        let line = line.map_err(|error| {
            Error::plain(Code::File, format!("cannot read the commands: {error}"), "give them as UTF-8")
        })?;
        let line = line.trim_start_matches('\u{feff}').trim();
        if matches!(line, "quit" | "exit") {
            return Ok(Status::Success);
        }
        if !is_typed {
            print(format!("> {line}\n"))?;
        }
        match obey(line) {
            Ok(answer) => print(answer)?,
            Err(error) => {
                crate::report(&error, false);
                if !is_typed {
                    return Ok(Status::BadInput);
                }
            }
        }
    }
}

pub fn no_command(line: &str) -> Error {
    Error::plain(Code::Usage, format!("`{line}` is no command"), "`help` lists them")
}

fn obey(spec: &Spec, session: &mut Session, line: &str) -> Result<String, Error> {
    let misuse = || no_command(line);
    let (word, rest) = line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim()));
    let events = match (word, rest) {
        ("" | "step", "") => session.step()?,
        ("run", "") => session.settle()?,
        ("wait", time) if !time.is_empty() => session.wait(time)?,
        ("send", message) if !message.is_empty() => send(session, message)?,
        ("state", "") => return Ok(utran_report::objects(&session.objects())),
        ("undo", "") if session.undo()? => return Ok(utran_report::objects(&session.objects())),
        ("undo", "") => return Ok("There is nothing to take back.\n".into()),
        ("help", "") => return Ok(HELP.into()),
        ("diagram", name) => {
            let notation = if name.is_empty() { Ok(Notation::Text) } else { Notation::from_str(name, true) };
            return Ok(notation.map_err(|_| misuse())?.draw(&Diagram::of(&session.timeline(), spec.is_in_seconds())));
        }
        _ => return Err(misuse()),
    };
    Ok(utran_report::happenings(&events, &session.timeline(), spec.is_in_seconds()))
}

fn send(session: &mut Session, text: &str) -> Result<Vec<utran::timeline::Event>, Error> {
    fn name(text: &str) -> &str {
        text.trim().trim_matches('"')
    }
    let receivers = Vec::from_iter(session.objects().into_iter().filter(|object| !object.mailboxes.is_empty()));
    let (message, object) =
        match (text.rsplit_once(" to ").filter(|(message, _)| message.matches('"').count() % 2 == 0), &receivers[..]) {
            (Some((message, object)), _) => (message.trim(), name(object)),
            (None, [only]) => (text, only.name.as_str()),
            (None, _) => {
                return Err(Error::plain(Code::Usage, "this is sent to nobody", "write `send SIGNAL to OBJECT`"));
            }
        };
    let (signal, arguments) = message.strip_suffix(')').and_then(|call| call.rsplit_once('(')).unwrap_or((message, ""));
    let arguments = Vec::from_iter(arguments.split(',').map(name).filter(|argument| !argument.is_empty()));
    session.send(name(signal), &arguments, object)
}
