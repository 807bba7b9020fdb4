//! Gives names to the marked values of a network that is to be exported.
//!
//! What the planner has given to an automaton becomes constants of that automaton. Two that were made alike then differ
//! only in those, and can be written as one template. The facts about the design become global constants, so that no
//! template changes with them.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use indexmap::IndexMap;
use utran_automata::{
    Argument, Automaton, Binder, Declaration, Declared, Expr, Name, Names, Network, Type, Visit, Visitor,
};

use crate::marks::{self, Mark};

/// The global constants and variables that have been declared so far, each with whether it is a constant.
#[derive(Default)]
pub struct Globals(HashMap<Name, bool>);

impl Globals {
    pub fn add(&mut self, declarations: &[Declaration]) {
        self.0.extend(declarations.iter().filter_map(|declaration| match &declaration.declared {
            Declared::Variable { binder, constant: true, .. } if binder.ty != Type::Int(None) => None,
            Declared::Variable { binder, constant, .. } => Some((binder.name.clone(), *constant)),
            Declared::Type(_) | Declared::Function(_) => None,
        }));
    }

    /// Marks what the planner has supplied for a parameter.
    pub fn marked(&self, parameter: &str, value: &Expr) -> Expr {
        match value {
            Expr::Name(name) if self.0.get(name) == Some(&false) => Mark::Variable.on(parameter, value.clone()),
            _ => self.with_numbers_marked(parameter, value),
        }
    }

    fn with_numbers_marked(&self, parameter: &str, value: &Expr) -> Expr {
        let marked = |part: &Expr| self.with_numbers_marked(parameter, part);
        match value {
            _ if let Some((Mark::Time, _, time)) = Mark::of(value) => {
                Mark::Time.spelt(parameter, time.clone(), marks::spelling(value).clone())
            }
            _ if self.is_number(value) => Mark::Number.on(parameter, value.clone()),
            Expr::List(elements) => Expr::List(elements.iter().map(marked).collect()),
            Expr::Binary(op, left, right) => Expr::Binary(*op, marked(left).into(), marked(right).into()),
            Expr::Conditional(parts) => Expr::Conditional(parts.each_ref().map(marked).into()),
            other => other.clone(),
        }
    }

    fn is_number(&self, value: &Expr) -> bool {
        match value {
            Expr::Int(_) => true,
            Expr::Name(name) => self.0.get(name) == Some(&true),
            Expr::Binary(op, left, right) => !op.gives_truth() && self.is_number(left) && self.is_number(right),
            _ => false,
        }
    }
}

/// Returns the value of a fact with its mark, if it is a number or a time.
pub fn fact(name: &str, value: &Expr) -> Expr {
    match value {
        Expr::Bool(_) | Expr::List(_) => marks::plain(value.clone()),
        _ => Mark::Fact.spelt(name, marks::plain(value.clone()), marks::spelling(value).clone()),
    }
}

/// Declares a local constant for each number and time that the automaton was given, and lists its arguments.
pub fn name_arguments(automaton: &mut Automaton) {
    let mut names = Names::of_automaton(automaton);
    let mut bindings = Bindings::default();
    automaton.visit(&mut bindings);
    // A number that is a name stands for one thing, whichever parameter it comes by.
    let key = |mark, wish: &str, value: &Expr| match (mark, value) {
        (Mark::Number | Mark::Variable, Expr::Name(name)) => name.to_string(),
        _ => format!("{wish} {value}"),
    };
    let is_generic = automaton.family.is_generic;
    let mut known = HashMap::default();
    let mut constants = Vec::new();
    let mut arguments = Vec::new();
    automaton.declarations.retain(|declaration| {
        let Declared::Variable { binder, constant: true, initial: Some(initial) } = &declaration.declared else {
            return true;
        };
        let Some((mark @ Mark::Number, wish, value)) = Mark::of(initial).filter(|_| bindings.can_lead(binder)) else {
            return true;
        };
        known.insert(key(mark, wish, value), binder.name.clone());
        constants.push(Declaration::constant(binder.name.clone(), binder.ty.clone(), value.clone()));
        arguments.push(Argument::Constant(binder.name.clone()));
        false
    });
    automaton.visit(&mut |expr: &mut Expr| {
        let Some((mark, wish, value)) = Mark::of(expr) else { return };
        let mut name_for = |argument: &dyn Fn(Name) -> Argument| {
            let mut new = || {
                let name = names.fresh(wish);
                constants
                    .extend((mark != Mark::Variable).then(|| constant(name.clone(), marks::spelling(expr).clone())));
                arguments.push(argument(name.clone()));
                name
            };
            // Plain numbers are often equal by chance, and that must not set an automaton apart from its family.
            let stands_alone = mark == Mark::Number && matches!(value, Expr::Int(_)) && !is_generic;
            Expr::Name(match known.entry(key(mark, wish, value)) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(_) if stands_alone => new(),
                Entry::Vacant(entry) => entry.insert(new()).clone(),
            })
        };
        *expr = match (mark, value) {
            (Mark::Number, _) => name_for(&Argument::Number),
            (Mark::Time, _) => name_for(&Argument::Constant),
            (Mark::Variable, Expr::Name(variable)) => {
                name_for(&|parameter| Argument::Variable { parameter, variable: variable.clone() });
                value.clone()
            }
            (Mark::Variable | Mark::Fact, _) => return,
        };
    });
    keep_ranges_together(&mut constants);
    automaton.declarations.splice(..0, constants);
    automaton.family.arguments = arguments;
}

/// Declares a global constant for each fact that the network uses, and takes all other marks away.
pub fn name_facts(network: &mut Network) {
    let mut names = Names::of(network);
    let mut facts = IndexMap::<String, Declaration>::new();
    let first_use = network.declarations.iter_mut().position(uses_a_fact).unwrap_or(network.declarations.len());
    network.visit(&mut |expr: &mut Expr| match Mark::of(expr) {
        Some((Mark::Fact, wish, _)) => {
            let declare = || constant(names.fresh(wish), marks::spelling(expr).clone());
            *expr = Expr::Name(facts.entry(wish.into()).or_insert_with(declare).name().clone());
        }
        Some((Mark::Number | Mark::Time | Mark::Variable, _, value)) => *expr = value.clone(),
        None => {}
    });
    facts.sort_keys();
    facts.values_mut().take(1).for_each(|first| first.comment.push("The sizes and times of the whole design.".into()));
    network.declarations.splice(first_use..first_use, facts.into_values());
}

fn uses_a_fact(declaration: &mut Declaration) -> bool {
    let mut is_found = false;
    declaration.visit(&mut |expr: &mut Expr| is_found |= matches!(Mark::of(expr), Some((Mark::Fact, ..))));
    is_found
}

/// Moves the lower end of each range to just before its upper end.
fn keep_ranges_together(constants: &mut [Declaration]) {
    let positions = HashMap::from_iter(constants.iter().enumerate().map(|(n, it)| (it.name().clone(), n)));
    constants.sort_by_cached_key(|constant| {
        let upper = constant.name().strip_suffix("_min").and_then(|range| positions.get(&*format!("{range}_max")));
        (*upper.unwrap_or(&positions[constant.name()]), upper.is_none())
    });
}

fn constant(name: Name, value: Expr) -> Declaration {
    let is_real = value.contains(&|expr| matches!(expr, Expr::Real(_)));
    Declaration::constant(name, if is_real { Type::Double } else { Type::Int(None) }, value)
}

/// Counts how often an automaton declares each name.
#[derive(Default)]
struct Bindings(HashMap<Name, usize>);

impl Bindings {
    /// Returns whether a constant can be declared before all else, and then be seen everywhere.
    fn can_lead(&self, Binder { name, ty }: &Binder) -> bool {
        let is_global = matches!(ty, Type::Named(name) if !self.0.contains_key(name));
        self.0.get(name) == Some(&1) && (is_global || *ty == Type::Int(None))
    }
}

impl Visitor for Bindings {
    fn binder(&mut self, binder: &mut Binder) {
        *self.0.entry(binder.name.clone()).or_default() += 1;
    }
}
