//! Writes the automata that were made alike as one template, with an instance for each.
//!
//! Two automata share a template only if they are the same text once their arguments are taken out. So a template
//! never changes what an automaton does.

use std::cmp::Reverse;

use foldhash::HashMap;
use indexmap::IndexMap;
use utran_automata::{
    Argument, Automaton, Binder, Declaration, Declared, Expr, Listed, Name, Names, Network, Parameter, Rename, Visit,
};
use utran_source::Span;

/// The automata of a network as templates and processes.
pub struct Folded {
    /// The templates are in the order of their first processes.
    pub templates: Vec<Template>,
    pub processes: Vec<Process>,
}

pub struct Template {
    pub parameters: Vec<Parameter>,
    pub automaton: Automaton,
}

pub struct Process {
    pub name: Name,
    pub origin: Option<Span>,
    /// The template and its arguments, unless the process has a template of its own name.
    pub instance: Option<(Name, Vec<Expr>)>,
}

/// An automaton with its arguments taken out.
struct Member {
    position: usize,
    body: Automaton,
    holes: Vec<Hole>,
}

struct Hole {
    parameter: Parameter,
    value: Expr,
    /// Whether the value takes the place of the name where this is no parameter.
    is_inlined: bool,
}

/// Takes the automata out of the network, and folds them.
pub fn fold(network: &mut Network) -> Folded {
    let mut names = Names::of(network);
    let globals = HashMap::from_iter(network.declarations.iter().filter_map(|it| Some((it.name(), binder(it)?))));
    let process = |it: &Automaton| Process { name: it.name.clone(), origin: it.origin, instance: None };
    let mut processes = Vec::from_iter(network.automata.iter().map(process));
    let mut groups = IndexMap::<_, Vec<Member>>::new();
    for (position, automaton) in std::mem::take(&mut network.automata).into_iter().enumerate() {
        let member = Member::new(position, automaton, &globals);
        groups.entry(member.text()).or_default().push(member);
    }
    let mut groups = Vec::from_iter(groups.into_values());
    // The most usual form of a family gets its plain name, so that one more form does not take that away.
    groups.sort_by_key(|members| Reverse(members.len()));
    let mut templates = Vec::new();
    for mut members in groups {
        let family = &members[0].body.family;
        let varies = |n: usize| members.iter().any(|member| member.holes[n].value != members[0].holes[n].value);
        let is_parameter = Vec::from_iter((0..members[0].holes.len()).map(|n| family.is_generic || varies(n)));
        let name = (family.is_generic || members.len() > 1).then(|| names.fresh(&family.name));
        for Member { position, holes, .. } in &members {
            let values = holes.iter().zip(&is_parameter).filter(|(_, is)| **is).map(|(hole, _)| hole.value.clone());
            processes[*position].instance = name.clone().map(|name| (name, values.collect()));
        }
        let first = members.swap_remove(0);
        templates.push((first.position, first.into_template(name, &is_parameter)));
    }
    templates.sort_by_key(|(position, _)| *position);
    Folded { templates: templates.into_iter().map(|(_, template)| template).collect(), processes }
}

fn binder(declaration: &Declaration) -> Option<&Binder> {
    match &declaration.declared {
        Declared::Variable { binder, .. } => Some(binder),
        Declared::Type(_) | Declared::Function(_) => None,
    }
}

impl Member {
    /// An argument that a pass has since renamed or moved stays where it is.
    fn new(position: usize, mut body: Automaton, globals: &HashMap<&Name, &Binder>) -> Self {
        let mut holes = Vec::new();
        let mut references = Rename(HashMap::default());
        let mut constants = HashMap::default();
        for argument in std::mem::take(&mut body.family.arguments) {
            match argument {
                Argument::Constant(name) => drop(constants.insert(name, false)),
                Argument::Number(name) => drop(constants.insert(name, true)),
                Argument::Variable { parameter, variable } => {
                    let Some(Binder { ty, .. }) = globals.get(&variable) else { continue };
                    let binder = Binder { name: parameter.clone(), ty: ty.clone() };
                    let reference = Parameter { binder, constant: false, by_reference: true };
                    holes.push(Hole { parameter: reference, value: Expr::Name(variable.clone()), is_inlined: true });
                    references.0.insert(variable, parameter);
                }
            }
        }
        let count = holes.len();
        body.declarations.retain(|declaration| {
            let Declared::Variable { binder, initial: Some(value), .. } = &declaration.declared else { return true };
            let Some(&is_inlined) = constants.get(&binder.name) else { return true };
            let parameter = Parameter { binder: binder.clone(), constant: true, by_reference: false };
            holes.push(Hole { parameter, value: value.clone(), is_inlined });
            false
        });
        holes.rotate_left(count);
        body.visit(&mut references);
        Self { position, body, holes }
    }

    /// Returns all that two members must have in common to share a template.
    fn text(&self) -> String {
        let Automaton { family, name, .. } = &self.body;
        let parameters = Vec::from_iter(self.holes.iter().map(|hole| &hole.parameter));
        let family = if family.name.is_empty() { name } else { &family.name };
        format!("{family} {:?} ({})\n{}", self.body.family.comment, Listed(&parameters), self.body)
    }

    fn into_template(self, name: Option<Name>, is_parameter: &[bool]) -> Template {
        let Self { mut body, holes, .. } = self;
        let mut parameters = Vec::new();
        let mut constants = Vec::new();
        let mut values = HashMap::default();
        for (Hole { parameter, value, is_inlined }, is_parameter) in holes.into_iter().zip(is_parameter) {
            match (is_parameter, is_inlined) {
                (true, _) => parameters.push(parameter),
                (false, true) => drop(values.insert(parameter.binder.name, value)),
                (false, false) => {
                    constants.push(Declaration::constant(parameter.binder.name, parameter.binder.ty, value))
                }
            }
        }
        body.visit(&mut |expr: &mut Expr| {
            *expr = match std::mem::replace(expr, Expr::Int(0)) {
                Expr::Name(name) if let Some(value) = values.get(&name) => value.clone(),
                other => other.simplified(),
            }
        });
        body.declarations.splice(..0, constants);
        body.name = name.unwrap_or(body.name);
        Template { parameters, automaton: body }
    }
}

impl Process {
    /// Returns the declaration of the process, if it needs one.
    pub fn declaration(&self) -> Option<String> {
        let (template, arguments) = self.instance.as_ref()?;
        Some(format!("{} = {template}({});", self.name, Listed(arguments)))
    }
}

/// Writes the lines as a comment.
pub fn comment(lines: &[String]) -> String {
    lines.iter().map(|line| format!("// {line}\n")).collect()
}
