//! The commands that make no run: they write a spec, or something that it is turned into.

mod papyrus;

use utran::{Diagnostic, Error, Spec, Starter, Target};
use utran_report::{Document, quoted};
use utran_source::Code;

use crate::arguments::{self, Input, Source, Template};
use crate::files::Inputs;
use crate::kind::Kind;
use crate::outputs::{Output, Outputs};
use crate::{Status, files, load, outputs, print, show};

pub fn new(arguments::New { file, template }: &arguments::New, json: bool) -> Result<Status, Error> {
    let starter = match template {
        Template::Control => Starter::Control,
        Template::Server => Starter::Server,
        Template::Workflow => Starter::Workflow,
    };
    match file.as_deref().filter(|path| !files::is_standard_stream(path)) {
        Some(path) => {
            if files::has_extension(path, "uml") {
                papyrus::create_project(path, &Spec::parse(starter.text())?.to_uml()?)?;
            } else {
                outputs::create(path, starter.text())?;
            }
            if json {
                print(Document::empty())
            } else {
                print(format!("Next: utran check {}\n", quoted(&path.display().to_string())))
            }
        }
        None if json => print(Document::empty().with("text", starter.text())),
        None => print(starter.text()),
    }?;
    Ok(Status::Success)
}

/// Formats the files. None is changed unless all are well-formed.
pub fn format(arguments::Fmt { files: paths, check }: &arguments::Fmt, json: bool) -> Result<Status, Error> {
    let mut changed = Vec::new();
    let mut document = Document::empty();
    for path in paths {
        let (loader, bytes) = Inputs::default().open(&Source { file: path.clone(), patterns: Vec::new() })?;
        let text = loader.format(&bytes)?;
        match files::is_standard_stream(path) && !check {
            true if json => document = document.with("text", text),
            true => print(text)?,
            false => changed.extend((text.as_bytes() != bytes).then_some((path, text))),
        }
    }
    if !check {
        outputs::rewrite(&changed)?;
    }
    let names = Vec::from_iter(changed.iter().map(|(path, _)| path.display().to_string()));
    if json {
        print(document.with("changed", names))?;
    } else if *check {
        names.iter().try_for_each(|name| print(format!("{name} is not in the usual layout\n")))?;
    }
    Ok(if *check && !changed.is_empty() { Status::Violated } else { Status::Success })
}

pub fn compile(arguments: &arguments::Compile, json: bool) -> Result<Status, Error> {
    let target = match arguments.target {
        arguments::Target::Smc => Target::Smc,
        arguments::Target::Symbolic => Target::Symbolic,
    };
    let inputs = Inputs::default();
    let spec = load(&inputs, &arguments.input, json)?;
    let file = arguments.output.clone().filter(|path| !files::is_standard_stream(path));
    let kind = if arguments.listing { Kind::Report } else { Kind::UppaalModel };
    let output = Outputs::sparing(&inputs).claim_if_given(&file, kind)?;
    let model = spec.compile(target)?;
    let (field, text) = if arguments.listing { ("text", model.to_string()) } else { ("xml", model.to_uppaal_xml()?) };
    deliver(spec.warnings(), (field, &text), output, json)
}

pub fn convert(arguments::Convert { source, output, .. }: &arguments::Convert, json: bool) -> Result<Status, Error> {
    let file = output.clone().filter(|path| !files::is_standard_stream(path));
    let model = file.as_deref().filter(|path| !files::has_extension(path, "utran"));
    if let Some(other) = model.filter(|path| !files::has_extension(path, "uml")) {
        return Err(Error::plain(
            Code::File,
            format!("`{}` does not say what to convert to", other.display()),
            "end it in .utran, or in .uml for Papyrus",
        ));
    }
    let inputs = Inputs::default();
    let spec = load(&inputs, &Input { source: source.clone(), set: Vec::new(), horizon: None }, json)?;
    let kind = if model.is_some() { Kind::UmlModel } else { Kind::Spec };
    let output = Outputs::sparing(&inputs).claim_if_given(&file, kind)?;
    let Some(model) = model else { return deliver(spec.warnings(), ("text", spec.to_text()), output, json) };
    let uml = spec.to_uml()?;
    papyrus::provide_profile(model)?;
    deliver(spec.warnings(), ("xml", &uml), output, json)
}

/// Writes the text to the file, or else to standard output, where JSON has it in this field.
pub fn deliver(
    warnings: &[Diagnostic],
    (field, text): (&str, &str),
    file: Option<Output>,
    json: bool,
) -> Result<Status, Error> {
    let document = Document::new(warnings);
    match file {
        Some(file) => file.save(text).and_then(|()| if json { print(document) } else { Ok(()) }),
        None if json => print(document.with(field, text)),
        None => print(text),
    }?;
    Ok(Status::Success)
}

pub fn inspect(arguments::Inspect { source, dot }: &arguments::Inspect, json: bool) -> Result<Status, Error> {
    let (loader, bytes) = Inputs::default().open(source)?;
    if *dot {
        let spec = loader.load(bytes)?;
        return deliver(spec.warnings(), ("dot", &utran_report::dot(&spec)), None, json);
    }
    let inspection = loader.inspect(bytes)?;
    if json {
        print(Document::new(&inspection.diagnostics).with_inspection(&inspection))
    } else {
        show(&inspection.diagnostics);
        print(utran_report::inspection(&inspection))
    }?;
    Ok(Status::Success)
}
