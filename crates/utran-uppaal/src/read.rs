//! Reads a model that was saved by UPPAAL 4.1 to 5.

mod claim;
mod declarations;
mod mitl;
mod query;
mod template;
mod text;
mod wrapped;
mod written;
mod xml;

use utran_automata::question::Query;
use utran_automata::{Item, Member, Model, Name, Resolver, System, Template};
use utran_source::{Code, Diagnostic, Diagnostics, Sources, Span};

pub use self::query::FORMS;
pub use self::text::{MAX_BYTES, add as add_xml};
pub use self::written::{Options, WrittenQuery};
use self::xml::Element;
use crate::Export;

type Parsed<T> = Result<T, Diagnostic>;

/// A model whose types have been checked, and the queries that were saved with it, which have not.
#[derive(Clone)]
pub struct Document {
    resolver: Resolver,
    /// The saved queries in their order, including the empty ones and the headings.
    pub queries: Vec<WrittenQuery>,
    /// The options that were saved for all queries.
    pub options: Options,
}

impl Document {
    /// Reads a model. It adds the file to `sources`, where the spans of the model and of the errors point.
    pub fn read(sources: &mut Sources, name: &str, bytes: &[u8]) -> Result<Self, Vec<Diagnostic>> {
        let source = text::add(sources, name, bytes).map_err(|error| vec![error])?;
        let root = xml::parse(source, sources.text(source)).map_err(|error| vec![error])?;
        let mut problems = Diagnostics::default();
        let system = system(&root, &mut problems);
        if problems.has_errors() {
            return Err(problems.in_source_order());
        }
        let predefined = declarations::predefined(source).map_err(|error| vec![error])?;
        let resolver = Resolver::new(&system, &predefined).map_err(|error| vec![error.into()])?;
        let options = root.children("queries").fold(Options::default(), Options::overridden_by);
        let queries = root.children("queries").flat_map(|queries| queries.children("query"));
        Ok(Self { resolver, queries: queries.map(|query| WrittenQuery::stored(query, &options)).collect(), options })
    }

    /// Makes the document that reading the export's XML would give, except that it points into the spec and its
    /// patterns. Those are in `sources`, to which the queries are added.
    pub fn of_export(sources: &mut Sources, Export { network, queries }: Export) -> Parsed<Self> {
        let source = sources.add("the compiled model", "");
        let written = Span::new(source, 0..0);
        let system = System {
            global: network.declarations.into_iter().map(Item::Declaration).collect(),
            members: network.automata.iter().map(|it| Member { name: it.name.clone(), priority: 0, written }).collect(),
            templates: network
                .automata
                .into_iter()
                .map(|automaton| Template { parameters: Vec::new(), automaton })
                .collect(),
            private: Vec::new(),
        };
        let resolver = Resolver::new(&system, &declarations::predefined(source)?)?;
        let queries = queries.iter().map(|query| WrittenQuery::listed(sources, &query.formula, &query.comment));
        Ok(Self { resolver, queries: queries.collect(), options: Options::default() })
    }

    /// Returns the model. Resolving a query can add scratch variables to it, so take it after the last of them.
    pub fn model(&self) -> &Model {
        self.resolver.model()
    }

    /// Returns the positions of the model's variables that are `meta` or `hybrid`.
    pub fn auxiliary(&self) -> &[usize] {
        self.resolver.auxiliary()
    }

    /// Parses a query and resolves it against the model. Returns `None` if it has nothing but comments, or is a
    /// heading.
    ///
    /// A query of a kind that is not run, such as one with a strategy, gives an error with [`Code::Unsupported`]. No
    /// error harms other queries.
    pub fn resolve(&mut self, query: &WrittenQuery) -> Parsed<Option<Query>> {
        query.asks_something().then(|| query::query(query.formula(), &mut self.resolver)).transpose()
    }
}

fn system(root: &Element, problems: &mut Diagnostics) -> System {
    let mut system = System::default();
    let mut charts = Vec::new();
    for element in &root.children {
        match element.tag.as_str() {
            "declaration" => system.global.extend(items(element, problems)),
            "instantiation" => system.private.extend(items(element, problems)),
            "template" => system.templates.extend(template::template(element, problems)),
            "system" => {
                let (items, members) = problems.keep(element.text.parse(declarations::system)).unwrap_or_default();
                system.private.extend(items);
                system.members.extend(members);
            }
            "lsc" => charts.extend(element.text_of("name").map(|name| name.as_str().trim())),
            "imports" if !element.text.is_blank() => {
                let hint = "copy the declarations into the model";
                problems.push(Diagnostic::error(Code::Unsupported, element.span, "`imports` is not supported", hint));
            }
            _ => {}
        }
    }
    if root.children("system").next().is_none() {
        let hint = "list the processes in the system declarations, as in `system P, Q;`";
        problems.push(Diagnostic::error(Code::Model, root.span, "the model has no `system` line", hint));
    }
    leave_out(&charts, &mut system, problems);
    system
}

/// Removes the instances of live sequence charts, which are properties and change no run. One on the `system` line is
/// refused.
fn leave_out(charts: &[&str], system: &mut System, problems: &mut Diagnostics) {
    let mut names: Vec<Name> = charts.iter().map(Name::new).collect();
    system.private.retain(|item| match item {
        Item::Instance(instance) if names.contains(&instance.of) => {
            names.push(instance.name.clone());
            false
        }
        Item::Declaration(_) | Item::Instance(_) | Item::Priorities(_) => true,
    });
    for Member { written, .. } in system.members.iter().filter(|member| names.contains(&member.name)) {
        let message = "live sequence charts are not supported";
        problems.push(Diagnostic::error(Code::Unsupported, *written, message, "take it off the `system` line"));
    }
}

fn items(element: &Element, problems: &mut Diagnostics) -> Vec<Item> {
    problems.keep(element.text.parse(declarations::items)).unwrap_or_default()
}
