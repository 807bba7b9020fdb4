//! Makes processes from templates.

use foldhash::{HashMap, HashSet};
use utran_source::{Span, Spanned};

use super::flow::has_rate;
use super::place::Located;
use super::query::member_name;
use super::shape::Shape;
use super::typed::Typed;
use super::{Dialect, Mistake, Resolved, Resolver, Scope, Symbol, TypeError, blame, ensure, unknown};
use crate::model::{Storage, Subject, Term};
use crate::{
    Automaton, Declaration, Declared, Expr, Instance, Interval, Item, Member, Name, Parameter, System, Template, Type,
    Visit,
};

const MAX_PROCESSES: usize = 100_000;
/// The longest chain of instances that are made from instances.
const MAX_DEPTH: usize = 100;

/// A template or a partial instance, from which processes can be made.
#[derive(Clone, Copy)]
enum Instantiable<'a> {
    /// A template, with the names that it may assign to.
    Template(&'a Template, &'a HashSet<Name>),
    /// An instance, with the number of instances between it and its template.
    Instance(&'a Instance, usize),
}

type Instantiables<'a> = HashMap<&'a Name, Instantiable<'a>>;

impl<'a> Instantiable<'a> {
    fn parameters(self) -> &'a [Spanned<Parameter>] {
        match self {
            Self::Template(template, _) => &template.parameters,
            Self::Instance(instance, _) => &instance.parameters,
        }
    }
}

impl Resolver {
    /// Resolves a system. Its own declarations may hide those that are `predefined`.
    pub fn new(system: &System, predefined: &[Declaration]) -> Result<Self, TypeError> {
        let locations = system.templates.iter().flat_map(|template| &template.automaton.locations);
        let has_flows = locations.filter_map(|location| location.invariant.as_ref()).any(has_rate);
        let mut this = Self { dialect: Dialect::Full { has_flows }, scopes: vec![Scope::default()], ..Self::default() };
        predefined.iter().try_for_each(|declaration| this.declare_globally(declaration))?;

        let assigned: Vec<_> = system.templates.iter().map(|template| assigned(&template.automaton, system)).collect();
        let mut instantiables = Instantiables::default();
        for (template, assigned) in system.templates.iter().zip(&assigned) {
            let Automaton { name, origin, .. } = &template.automaton;
            add(&mut instantiables, name, Instantiable::Template(template, assigned)).map_err(at(*origin, name))?;
        }
        for items in [&system.global, &system.private] {
            this.scopes.push(Scope::default());
            items.iter().try_for_each(|item| this.item(item, &mut instantiables))?;
        }
        system.members.iter().try_for_each(|member| this.family(member, &instantiables))?;
        let raised = system.members.iter().find(|member| member.priority > 0).map(|member| member.written);
        this.model.priorities_written = this.model.priorities_written.or(raised);
        this.in_query = true;
        Ok(this)
    }

    fn item<'a>(&mut self, item: &'a Item, instantiables: &mut Instantiables<'a>) -> Result<(), TypeError> {
        match item {
            Item::Declaration(declaration) => self.declare_globally(declaration),
            Item::Instance(instance) => {
                add_instance(instantiables, instance).map_err(at(instance.written, &instance.name))
            }
            Item::Priorities(levels) => {
                self.model.priorities_written = Some(levels.span);
                self.priorities(&levels.value).map_err(blame(None, Some(levels.span), || "`chan priority`".into()))
            }
        }
    }

    fn priorities(&mut self, levels: &[Vec<Option<Expr>>]) -> Resolved<()> {
        ensure(self.model.channel_priorities.is_empty(), "channels are given priorities twice")?;
        for level in levels {
            let mut numbers = |channels: &Expr| {
                let (_, located) = self.locate_channels(channels)?;
                let Located { place, shape, .. } = self.fixed(located, channels)?;
                Ok(place.base as u32..(place.base + shape.words()) as u32)
            };
            let level = level.iter().map(|entry| entry.as_ref().map(&mut numbers).transpose());
            let level = level.collect::<Resolved<_>>()?;
            self.model.channel_priorities.push(level);
        }
        // Where `default` is not named, it is lowest.
        if !levels.iter().flatten().any(Option::is_none) {
            self.model.channel_priorities[0].push(None);
        }
        Ok(())
    }

    fn family(
        &mut self,
        Member { name, priority, written }: &Member,
        instantiables: &Instantiables,
    ) -> Result<(), TypeError> {
        let instantiable = find(instantiables, name).map_err(at(*written, name))?;
        let ranges = self.free_ranges(instantiable).map_err(at(*written, name))?;
        let count = ranges.iter().fold(1_usize, |count, range| count.saturating_mul(range.count() as usize));
        if count > MAX_PROCESSES - self.model.processes.len() {
            return Err(at(*written, name)(Mistake::limit(format!("there are more than {MAX_PROCESSES} processes"))));
        }
        let is_new = !self.processes.contains_key(name) && !self.families.contains_key(name);
        ensure(is_new, &format!("`{name}` is on the `system` line twice")).map_err(at(*written, name))?;
        for number in 0..count as i64 {
            let digits = ranges.iter().rev().scan(number, |rest, range| {
                Some(range.low + std::mem::replace(rest, *rest / range.count()) % range.count())
            });
            let values: Vec<_> = digits.collect::<Vec<_>>().into_iter().rev().collect();
            let arguments = values.iter().map(|&value| Symbol::Value(Typed::int(value))).collect();
            self.instantiate(&member_name(name, values), instantiable, arguments, *written, instantiables)?;
            self.model.processes.last_mut().into_iter().for_each(|process| process.priority = *priority);
        }
        self.families.extend((!ranges.is_empty()).then(|| (name.clone(), ranges)));
        Ok(())
    }

    fn free_ranges(&mut self, instantiable: Instantiable) -> Resolved<Vec<Interval>> {
        let ranges = instantiable.parameters().iter().map(
            |Spanned { value: Parameter { binder, by_reference, .. }, .. }| {
                let problem = format!("`{}` needs an argument, or else a range of integers to be run for", binder.name);
                ensure(!by_reference && binder.ty != Type::Int(None), &problem)?;
                self.range_of(binder)
            },
        );
        ranges.collect()
    }

    /// Adds the process that these arguments make. `caller` is where the arguments are written.
    fn instantiate(
        &mut self,
        name: &Name,
        instantiable: Instantiable,
        arguments: Vec<Symbol>,
        caller: Span,
        instantiables: &Instantiables,
    ) -> Result<(), TypeError> {
        let bind = |this: &mut Self, assigned: &HashSet<Name>| {
            instantiable.parameters().iter().zip(arguments).try_for_each(
                |(Spanned { value: parameter, span }, argument)| {
                    let shape =
                        this.declared_shape(&parameter.binder.ty, parameter.constant).map_err(at(*span, name))?;
                    let can_change = assigned.contains(&parameter.binder.name);
                    this.bind(parameter, shape, can_change, argument).map_err(at(caller, name))
                },
            )
        };
        match instantiable {
            Instantiable::Template(template, assigned) => {
                let private = self.scopes.pop();
                self.process(name, &template.automaton, |this| bind(this, assigned))?;
                self.scopes.extend(private);
                Ok(())
            }
            Instantiable::Instance(instance, _) => {
                let of = find(instantiables, &instance.of).map_err(at(instance.written, name))?;
                self.scopes.push(Scope::default());
                bind(self, &HashSet::default())?;
                let pairs = instance.arguments.iter().zip(of.parameters());
                let arguments = pairs.map(|(argument, parameter)| self.argument(argument, &parameter.value));
                let arguments = arguments.collect::<Resolved<_>>().map_err(at(instance.written, name))?;
                self.scopes.pop();
                self.instantiate(name, of, arguments, instance.written, instantiables)
            }
        }
    }

    /// Resolves the argument of an instance in the scope where it is written.
    fn argument(&mut self, expr: &Expr, parameter: &Parameter) -> Resolved<Symbol> {
        let root = expr.root().and_then(|root| self.find(root));
        let is_shared = parameter.by_reference || matches!(parameter.binder.ty, Type::Clock);
        if let Some(Symbol::Channel(..)) = root {
            let (declaration, channels) = self.locate_channels(expr)?;
            Ok(Symbol::Channel(declaration, self.fixed(channels, expr)?))
        } else if is_shared && matches!(root, Some(Symbol::Variable(_))) || self.is_compound(expr) {
            let variable = self.locate(expr)?;
            Ok(Symbol::Variable(self.fixed(variable, expr)?))
        } else {
            let value = self.value(expr)?;
            let shape = if value.range().is_ok() { Shape::Int(Interval::WIDEST) } else { Shape::Real };
            let term = self.pure(value.convert(&shape, || Subject::Expression(expr.to_string().into()))?.term)?;
            Ok(Symbol::Value(Typed::of_word(self.evaluate(&term)?, &shape)))
        }
    }

    /// Returns the place with its indices evaluated in the initial state.
    fn fixed(&mut self, mut located: Located, expr: &Expr) -> Resolved<Located> {
        let address = self.pure(Term::Address(located.place.clone()))?;
        located.place.base = self.evaluate(&address).map_err(|mistake| format!("in `{expr}`, {}", mistake.problem))?;
        located.place.index = None;
        Ok(located)
    }

    fn bind(&mut self, parameter: &Parameter, shape: Shape, can_change: bool, argument: Symbol) -> Resolved<()> {
        let Parameter { binder, constant, by_reference } = parameter;
        let mismatch = format!("the argument for `{}` has another type", binder.name);
        let is_shared = *by_reference || shape.has_clock() || shape.has_channel();
        let symbol = match argument {
            Symbol::Channel(declaration, channels) => {
                ensure(shape.covers(&channels.shape), &mismatch)?;
                Symbol::Channel(declaration, Located { shape, ..channels })
            }
            Symbol::Variable(variable) if is_shared && self.storage_of(&variable.place) != Some(Storage::Constant) => {
                ensure(shape.is_like(&variable.shape) && shape.has_clock() == variable.shape.has_clock(), &mismatch)?;
                // It keeps its own ranges, since those are what every other use of it relies on.
                let shape = variable.shape.indexed_as(&shape);
                Symbol::Variable(Located { shape, writable: variable.writable && !constant, ..variable })
            }
            _ if is_shared && !constant || shape.has_channel() => {
                return Err(
                    format!("the argument for `{}` must be a variable, a clock or a channel", binder.name).into()
                );
            }
            value => {
                // No name in a model has a space.
                let given = Name::from("the argument");
                self.scopes.push(Scope::from_iter([(given.clone(), value)]));
                // What never changes is a constant, so that it can be folded.
                let copy = self.variable(&binder.name, shape, *constant || !can_change, Some(&Expr::Name(given)));
                self.scopes.pop();
                copy?.0
            }
        };
        self.define(&binder.name, symbol)
    }
}

fn at(written: impl Into<Option<Span>>, name: &Name) -> impl FnOnce(Mistake) -> TypeError {
    blame(None, written.into(), move || format!("`{name}`"))
}

fn find<'a>(instantiables: &Instantiables<'a>, name: &Name) -> Resolved<Instantiable<'a>> {
    let missing = || unknown(format!("`{name}` is not a template or an instance"), name, instantiables.keys().copied());
    instantiables.get(name).copied().ok_or_else(missing)
}

fn add<'a>(instantiables: &mut Instantiables<'a>, name: &'a Name, instantiable: Instantiable<'a>) -> Resolved<()> {
    ensure(instantiables.insert(name, instantiable).is_none(), &format!("`{name}` is declared twice"))
}

fn add_instance<'a>(instantiables: &mut Instantiables<'a>, instance: &'a Instance) -> Resolved<()> {
    let of = find(instantiables, &instance.of)?;
    let count = of.parameters().len();
    let depth = if let Instantiable::Instance(_, depth) = of { depth + 1 } else { 0 };
    ensure(instance.arguments.len() == count, &format!("`{}` takes {count} argument(s)", instance.of))?;
    if depth > MAX_DEPTH {
        return Err(Mistake::limit(format!("instances are nested more than {MAX_DEPTH} deep")));
    }
    add(instantiables, &instance.name, Instantiable::Instance(instance, depth))
}

/// Returns the names that a template assigns to, or passes to a function that might.
fn assigned(automaton: &Automaton, system: &System) -> HashSet<Name> {
    let global = system.global.iter().filter_map(|item| if let Item::Declaration(it) = item { Some(it) } else { None });
    let writers = global.chain(&automaton.declarations).filter_map(|declaration| match &declaration.declared {
        Declared::Function(function) => {
            function.parameters.iter().any(|it| it.by_reference && !it.constant).then_some(&function.name)
        }
        Declared::Type(_) | Declared::Variable { .. } => None,
    });
    let writers = writers.collect::<HashSet<_>>();
    let mut names = HashSet::default();
    automaton.clone().visit(&mut |expr: &mut Expr| match expr {
        Expr::Assign(_, target, _) | Expr::Postfix(_, target) => names.extend(target.root().cloned()),
        Expr::Call(name, arguments) if writers.contains(name) => {
            names.extend(arguments.iter().filter_map(Expr::root).cloned());
        }
        _ => {}
    });
    names
}
