//! A plug-in for a modelling tool. It checks the open model off the thread of the user interface, and gives the marks
//! to put on its diagrams. `cargo run --example plugin MODEL` prints them.

#![allow(clippy::print_stdout)]

use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::{env, fs, io, thread};

use utran::{CancelToken, Check, Diagnostic, Error, Loader, Spec};

/// What the tool's event loop gets.
enum News {
    Progress { done: u64, total: u64 },
    Marks(Vec<Mark>),
}

struct Mark {
    /// The `xmi:id` of its element, unless it is about the whole model.
    element: Option<String>,
    text: String,
}

/// The token is for the Stop button.
fn start(loader: Loader, model: Vec<u8>, stop: CancelToken) -> Receiver<News> {
    let (news, receiver) = mpsc::channel();
    thread::spawn(move || {
        let check = Check::new().runs(1000).cancel_with(&stop).on_progress(|progress| {
            let _ = news.send(News::Progress { done: progress.done(), total: progress.total() });
        });
        let marks = loader.load(model).and_then(|spec| marks(&spec, check));
        news.send(News::Marks(marks.unwrap_or_else(|error| error.diagnostics().iter().map(mark).collect())))
    });
    receiver
}

fn marks(spec: &Spec, check: Check) -> Result<Vec<Mark>, Error> {
    let report = spec.check(check)?;
    let mut marks = vec![Mark { element: None, text: format!("{}: {}", spec.name(), report.verdict()) }];
    marks.extend(report.warnings().iter().map(mark));
    for account in spec.explain(&report)? {
        marks.extend(account.steps.iter().map(|step| Mark {
            element: step.line.and_then(|line| spec.xmi_id_at(line)).map(String::from),
            text: format!("{}: {}", account.property, step.text),
        }));
    }
    Ok(marks)
}

fn mark(diagnostic: &Diagnostic) -> Mark {
    Mark { element: diagnostic.xmi_id().map(String::from), text: diagnostic.message().into() }
}

fn main() -> io::Result<()> {
    let path = env::args().nth(1).ok_or_else(|| io::Error::other("give the path of a model"))?;
    let folder = Path::new(&path).with_file_name("");
    let loader = Loader::new(&path).files(move |part| fs::read(folder.join(part)));
    for news in start(loader, fs::read(&path)?, CancelToken::new()) {
        match news {
            News::Progress { done, total } => println!("{done} of {total} runs"),
            News::Marks(marks) => {
                marks.iter().for_each(|it| println!("{} {}", it.element.as_deref().unwrap_or("-"), it.text))
            }
        }
    }
    Ok(())
}

#[test]
fn a_miss_is_marked_on_the_action_that_takes_too_long() {
    let model =
        Spec::parse("transaction T { deadline 1ms  begin  compute takes 2ms  commit }").unwrap().to_uml().unwrap();
    let news = start(Loader::new("model.uml"), model.clone().into(), CancelToken::new());
    let Some(News::Marks(marks)) = news.into_iter().last() else { panic!("there are no marks") };
    assert_eq!(marks[0].text, "System: violated");
    let element =
        marks.iter().rfind(|mark| mark.text.contains("compute")).and_then(|mark| mark.element.as_ref()).unwrap();
    assert!(model.lines().any(|line| line.contains(&format!("xmi:id=\"{element}\"")) && line.contains("Action")));
}
