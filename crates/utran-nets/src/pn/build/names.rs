//! Names in expressions: of variables, functions, constants, places and transitions.

use utran_source::{Code, Diagnostic, Span, nearest};

use super::term::{Context, Places, Term, needed};
use super::{Expander, duplicate, misplaced, wrong};
use crate::bag::Bag;
use crate::expr::{Expr, Kind};
use crate::pn::Parsed;
use crate::pn::ast::{Binder, Expression, Index, Name};
use crate::pn::scope::{Macro, Meaning};
use crate::types::{Shape, Type};
use crate::value::{Conversion, Value};

impl Context {
    pub fn require_marking(&self, span: Span) -> Parsed<()> {
        let hint = "only a query, `prop`, `reject` and `deadlock` can";
        (self.places == Places::Current)
            .then_some(())
            .ok_or_else(|| misplaced(span, "this cannot ask about the marking", hint))
    }

    fn require_transition(&self, span: Span) -> Parsed<()> {
        self.functions.map(drop).ok_or_else(|| misplaced(span, "only a transition has variables", "move this into one"))
    }
}

impl Expander<'_> {
    pub(super) fn is_known(&self, name: &Name, context: &Context) -> bool {
        self.meaning(&name.text, context).is_some() || self.variable(&name.text, context).is_some()
    }

    /// Returns a subnet and the nets around it, out to the whole net.
    pub(super) fn outwards(&self, subnet: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(subnet), |subnet| self.net.parents[*subnet])
    }

    pub(super) fn variable(&self, name: &str, context: &Context) -> Option<usize> {
        context.functions?;
        self.outwards(context.subnet).find_map(|subnet| self.draft.variable(subnet, name))
    }

    /// Returns what a name means, unless it is a variable or a variable hides it.
    fn meaning(&self, name: &str, context: &Context) -> Option<Meaning> {
        let is_meant = |local: &&Macro| {
            local.function.name.text == name
                && self.outwards(context.subnet).any(|it| Some(it) == local.local.map(|it| it.0))
        };
        match context.scope.meaning(name) {
            Some(inner @ (Meaning::Parameter(_) | Meaning::Iterator(..))) => Some(inner.clone()),
            _ if self.variable(name, context).is_some() => None,
            global => {
                let local = self.draft.functions[..context.functions.unwrap_or(0)].iter().rfind(is_meant);
                local.cloned().map(Meaning::Function).or_else(|| global.cloned())
            }
        }
    }

    pub(super) fn named(&mut self, name: &Name, expected: Option<&Type>, context: &Context) -> Parsed<Term> {
        let constants: &[_] = if let Some(Shape::Enum(all)) = expected.map(|ty| &ty.shape) { all } else { &[] };
        let value = match self.meaning(&name.text, context) {
            Some(Meaning::Parameter(value) | Meaning::Constant(value)) => value,
            Some(Meaning::Iterator(ty, ordinal)) => Value::new(&ty, ordinal),
            Some(Meaning::Function(it)) if it.function.parameters.is_empty() => {
                return self.expand(&it, Vec::new(), context);
            }
            _ if let Some(variable) = self.variable(&name.text, context) => self.draft.read(variable),
            _ if let (Some(ty), Some((_, code))) = (expected, constants.iter().find(|it| it.0 == name.text)) => {
                let is_outside = !ty.domain.contains(*code);
                let ty = if is_outside {
                    &Type::constrained(ty.shape.clone(), Type::integer(true).domain.clone())
                } else {
                    ty
                };
                Value::from_code(ty, (*code).into(), name.span)
            }
            _ if context.places == Places::Current
                && let Some(truth) = self.names.propositions.get(&name.text) =>
            {
                Value::truth(truth)
            }
            _ if context.declares && context.functions.is_some() => {
                self.warn_of_misspelling(name, constants);
                self.declared(&name.text, needed(expected, name.span)?, context)
            }
            _ => {
                let known = context.scope.entries().map(|it| it.0).chain(constants.iter().map(|it| &*it.0));
                let known = known.chain(self.draft.names()).chain(self.names.propositions.keys().map(|it| &**it));
                let hint = match context.functions {
                    _ if self.names.places.contains_key(&name.text) && context.places == Places::Current => {
                        "write `place` before a place"
                    }
                    Some(_) => "a variable is named on an input arc, or declared like `{ T x; }`",
                    None => "a constant of an `enum` may need `is TYPE` before it",
                };
                return Err(Diagnostic::unknown(
                    "name",
                    &name.text,
                    name.span,
                    known.filter(|it| *it != name.text),
                    hint,
                ));
            }
        };
        Ok(Term::Value(value))
    }

    /// Warns of a new variable that is named almost like a constant, since it would match every token.
    fn warn_of_misspelling(&mut self, name: &Name, constants: &[(String, i64)]) {
        if let Some(near) = nearest(&name.text, constants.iter().map(|(constant, _)| &**constant)) {
            let message = format!("`{}` is a new variable", name.text);
            let hint = format!("did you mean `{near}`?");
            self.warnings.push(Diagnostic::warning(Code::UnknownName, name.span, message, hint));
        }
    }

    fn declared(&mut self, name: &str, ty: &Type, context: &Context) -> Value {
        let variable = self.draft.declare(context.subnet, name, ty, false);
        self.draft.read(variable)
    }

    pub(super) fn call(&mut self, name: &Name, arguments: &[Expression], context: &Context) -> Parsed<Term> {
        let definition = match self.meaning(&name.text, context) {
            Some(Meaning::Function(definition)) => definition,
            Some(Meaning::Constant(value)) if arguments.is_empty() => return Ok(Term::Value(value)),
            _ => {
                let known = context.scope.entries().filter(|it| matches!(it.1, Meaning::Function(_))).map(|it| it.0);
                return Err(Diagnostic::unknown("function", &name.text, name.span, known, "define it above"));
            }
        };
        let parameters = &definition.function.parameters;
        let home = Context::new(&definition.scope, context.subnet);
        if parameters.len() != arguments.len() {
            let message = format!("`{}` has {} parameters, and gets {}", name.text, parameters.len(), arguments.len());
            return Err(wrong(name.span, message, "give one value for each"));
        }
        let values =
            parameters.iter().zip(arguments).map(|((ty, _), argument)| self.value_of(argument, &home.ty(ty)?, context));
        let values = values.collect::<Parsed<_>>()?;
        self.expand(&definition, values, context)
    }

    pub(super) fn expand(&mut self, definition: &Macro, arguments: Vec<Value>, caller: &Context) -> Parsed<Term> {
        let Macro { function, scope, local } = definition;
        let (subnet, functions) = local.map_or((caller.subnet, None), |(subnet, earlier)| (subnet, Some(earlier)));
        let home = Context { scope: scope.clone(), subnet, functions, ..caller.clone() };
        let bind = |context: Context, ((_, name), value): (&(Name, Name), Value)| {
            context.with(name, Meaning::Parameter(value))
        };
        let ty = home.ty(&function.ty)?;
        let inside = function.parameters.iter().zip(arguments).fold(home, bind);
        self.term(&function.body, Some(&ty), &inside)?.convert(&ty, Conversion::Implicit, function.body.span)
    }

    /// Returns an explicitly declared variable. It is the same at each expansion, and must meet the condition of each.
    pub(super) fn choice(&mut self, binder: &Binder, is_hidden: bool, context: &Context) -> Parsed<Value> {
        let ty = context.ty(&binder.ty)?;
        let Name { text: name, span } = &binder.name;
        context.require_transition(*span)?;
        let (nth, _) = self.draft.choices.insert_full(*span);
        let name = if name.is_empty() { format!(":{nth:x}") } else { name.clone() };
        let variable =
            self.variable(&name, context).unwrap_or_else(|| self.draft.declare(context.subnet, &name, &ty, is_hidden));
        let value = self.draft.read(variable);
        if value.ty != ty {
            return Err(duplicate("variable of another type named", &binder.name));
        }
        if let Some(condition) = &binder.condition {
            let gate = self.truth(condition, &context.with(&binder.name, Meaning::Parameter(value.clone())))?;
            self.draft.gates.push(gate);
        }
        Ok(value)
    }

    /// Returns an indexed variable, of which there is one for each value of an iterator.
    pub(super) fn indexed(
        &mut self,
        index: &Index,
        name: &Name,
        by: Option<&Name>,
        expected: Option<&Type>,
        context: &Context,
    ) -> Parsed<Value> {
        context.require_transition(name.span)?;
        let offset = match index {
            Index::Current => 0,
            Index::Previous => 1,
        };
        let index = context.scope.entries().find_map(|(known, meaning)| match meaning {
            Meaning::Iterator(ty, ordinal) if by.is_none_or(|by| by.text == known) => {
                Some(ty.show((ordinal - offset).rem_euclid(ty.count())))
            }
            _ => None,
        });
        let index =
            index.ok_or_else(|| misplaced(name.span, "no quantifier gives this its index", "put it inside one"))?;
        let text = format!("{}[{index}]", name.text);
        match self.variable(&text, context) {
            Some(variable) => Ok(self.draft.read(variable)),
            None if context.declares => Ok(self.declared(&text, needed(expected, name.span)?, context)),
            None => Err(Diagnostic::unknown("variable", &text, name.span, [], "name it on an input arc")),
        }
    }

    pub(super) fn place_number(&self, name: &Name, context: &Context) -> Parsed<usize> {
        let namesakes = self.names.places.get(&name.text).map_or(&[][..], |all| all);
        let nearest = self.outwards(context.subnet).find_map(|subnet| namesakes.iter().find(|it| it.0 == subnet));
        match (nearest, namesakes) {
            (Some((_, place)), _) | (None, [(_, place)]) => Ok(*place),
            (None, []) => {
                let known = self.net.places.iter().map(|place| &*place.name);
                Err(Diagnostic::unknown("place", &name.text, name.span, known, "define it first, like `place p T;`"))
            }
            (None, [(_, first), ..]) => {
                let hint = format!("name one, like `\"{}\"`", self.net.places[*first].name);
                Err(wrong(name.span, format!("several subnets have a place `{}`", name.text), hint))
            }
        }
    }

    pub(super) fn place(&mut self, name: &Name, context: &Context) -> Parsed<Term> {
        let number = self.place_number(name, context)?;
        let place = &self.net.places[number];
        self.draft.has_read_places = true;
        let bag = match context.places {
            Places::Initial => Bag::constant(&place.initial),
            Places::Current => Bag::place(number, place.ty.count()),
            Places::Taken => self.draft.inputs.get(&number).cloned().unwrap_or_default(),
            Places::Nothing => {
                return Err(misplaced(name.span, "this cannot look into a place", "take its tokens by an input arc"));
            }
        };
        Ok(Term::Bag(place.ty.clone(), bag))
    }

    pub(super) fn enabled(&mut self, name: &Name, context: &Context) -> Parsed<Value> {
        context.require_marking(name.span)?;
        let transitions =
            self.names.transitions.get(&name.text).ok_or_else(|| match self.net.transitions.is_empty() {
                true => misplaced(name.span, "no transition is known here", "ask about it in a query or a `prop`"),
                false => Diagnostic::unknown(
                    "transition",
                    &name.text,
                    name.span,
                    self.names.transitions.keys().map(|it| &**it),
                    "name one of the net",
                ),
            })?;
        Ok(Value::truth(Expr::any(transitions.iter().map(|number| Expr::new(Kind::Enabled(*number), [], (0, 1))))))
    }
}
