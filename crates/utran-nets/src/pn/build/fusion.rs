//! Transition fusion: works out which pieces of text make up each transition.
//!
//! `trans :t` defines a body. Called in its own net, it is copied into the caller. Called from subnets, it synchronises
//! them: one caller from each subnet that has any fires together with it.

use indexmap::IndexMap;
use utran_source::{Code, Diagnostic};

use super::term::Context;
use super::{misplaced, too_large};
use crate::pn::Parsed;
use crate::pn::ast::{Clause, Expression, Form, Name};

/// One transition has at most this many pieces, over all its alternatives.
const MAX_PIECES: usize = 100_000;
const MAX_CALL_DEPTH: usize = 100;

/// The pieces of each definition, by its subnet, its name and whether it is only a body.
#[derive(Default)]
pub struct Definitions<'a>(IndexMap<(usize, &'a str, bool), Vec<Piece<'a>>>);

/// One `trans` of the text.
#[derive(Clone)]
pub struct Piece<'a> {
    pub name: &'a Name,
    pub clauses: &'a [Clause],
    pub context: Context,
}

pub struct Fused<'a> {
    pub name: String,
    /// The pieces of a net come before those of its subnets.
    pub pieces: Vec<Piece<'a>>,
}

impl Fused<'_> {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().map(|piece| &*piece.name.text)
    }
}

/// A definition, with what it calls in its own net.
struct Body<'a> {
    pieces: Vec<Piece<'a>>,
    /// This is the body in the enclosing net that the definition calls, if it calls one.
    synchronises_on: Option<usize>,
}

impl<'a> Definitions<'a> {
    pub fn add(&mut self, name: &'a Name, is_callee: bool, clauses: &'a [Clause], context: &Context) {
        let piece = Piece { name, clauses, context: context.clone() };
        self.0.entry((context.subnet, &name.text, is_callee)).or_default().push(piece);
    }

    /// Returns an error if a set of bindings names a transition that does not exist.
    pub fn ensure_are_known(&self, set: &Expression) -> Parsed<()> {
        match &*set.form {
            Form::Bindings(name, _) if !self.0.keys().any(|key| key.1 == name.text) => Err(Diagnostic::unknown(
                "transition",
                &name.text,
                name.span,
                self.0.keys().map(|key| key.1),
                "name one of the net",
            )),
            Form::Prefix(_, inner) | Form::Quantified(_, _, inner) => self.ensure_are_known(inner),
            Form::Infix(_, a, b) => self.ensure_are_known(a).and_then(|()| self.ensure_are_known(b)),
            Form::Select(_, branches) | Form::List(branches) => {
                branches.iter().try_for_each(|it| self.ensure_are_known(it))
            }
            Form::Bindings(..)
            | Form::Truth(_)
            | Form::Number(_)
            | Form::Character(_)
            | Form::Word(_)
            | Form::Name(_)
            | Form::Call(..)
            | Form::OfType(..)
            | Form::Cast(..)
            | Form::Braces(_)
            | Form::Member(..)
            | Form::WithMember(..)
            | Form::Item(..)
            | Form::WithItem(..)
            | Form::Tagged(..)
            | Form::Holds(..)
            | Form::Choice(_)
            | Form::Indexed(..)
            | Form::Place(_)
            | Form::Each { .. }
            | Form::Enabled(_) => Ok(()),
        }
    }

    pub fn fused(&self, parents: &[Option<usize>], subnets: &[String]) -> Parsed<Vec<Fused<'a>>> {
        let bodies = (0..self.0.len()).map(|number| self.body(number, parents, 0)).collect::<Parsed<Vec<_>>>()?;
        let mut callers_of = vec![IndexMap::<usize, Vec<usize>>::new(); bodies.len()];
        // Inner subnets go first, so that a body knows its callers before it is asked whether it has any.
        let mut inside_out = Vec::from_iter(self.0.keys().zip(0..));
        inside_out.sort_by_key(|((subnet, ..), _)| std::cmp::Reverse(*subnet));
        for (&(subnet, _, is_callee), number) in inside_out {
            if let Some(synchronises_on) =
                bodies[number].synchronises_on.filter(|_| !is_callee || !callers_of[number].is_empty())
            {
                callers_of[synchronises_on].entry(subnet).or_default().push(number);
            }
        }
        callers_of.iter_mut().for_each(IndexMap::sort_keys);

        let mut namesakes = IndexMap::<&str, usize>::new();
        let is_whole = |(number, key): &(usize, &(usize, &str, bool))| {
            bodies[*number].synchronises_on.is_none() && (!key.2 || !callers_of[*number].is_empty())
        };
        let wholes = Vec::from_iter(self.0.keys().enumerate().filter(is_whole));
        wholes.iter().for_each(|(_, key)| *namesakes.entry(key.1).or_default() += 1);
        let mut fused = Vec::new();
        for (number, &(subnet, name, _)) in wholes {
            let name =
                if subnet > 0 && namesakes[name] > 1 { format!("{}.{name}", subnets[subnet]) } else { name.into() };
            fused.extend(
                alternatives(number, &bodies, &callers_of)?
                    .into_iter()
                    .map(|pieces| Fused { name: name.clone(), pieces }),
            );
        }
        Ok(fused)
    }

    fn body(&self, number: usize, parents: &[Option<usize>], depth: usize) -> Parsed<Body<'a>> {
        let mut body = Body { pieces: self.0[number].clone(), synchronises_on: None };
        let subnet = body.pieces[0].context.subnet;
        for clause in self.0[number].iter().flat_map(|piece| piece.clauses) {
            let Clause::Call(name) = clause else { continue };
            let callee = |subnet| self.0.get_index_of(&(subnet, &*name.text, true)).filter(|callee| *callee != number);
            let synchronises_on = match (callee(subnet), parents[subnet].and_then(callee)) {
                _ if depth == MAX_CALL_DEPTH => {
                    return Err(Diagnostic::error(Code::Cycle, name.span, "these calls go in a circle", "remove one"));
                }
                _ if body.pieces.len() > MAX_PIECES => return Err(too_large(name.span)),
                (Some(own), _) => {
                    let called = self.body(own, parents, depth + 1)?;
                    body.pieces.extend(called.pieces);
                    called.synchronises_on
                }
                (None, Some(outer)) => Some(outer),
                (None, None) => {
                    let known = self.0.keys().filter(|key| key.2 && key.1 != name.text).map(|key| key.1);
                    let hint = format!("define `trans :{}` in this net, or in the one around it", name.text);
                    return Err(Diagnostic::unknown("body", &name.text, name.span, known, hint));
                }
            };
            if synchronises_on.is_some_and(|synchronises_on| {
                body.synchronises_on.replace(synchronises_on).is_some_and(|other| other != synchronises_on)
            }) {
                return Err(misplaced(
                    name.span,
                    "this calls two bodies of the net around it",
                    "let one of them call the other",
                ));
            }
        }
        Ok(body)
    }
}

fn alternatives<'a>(
    number: usize,
    bodies: &[Body<'a>],
    callers_of: &[IndexMap<usize, Vec<usize>>],
) -> Parsed<Vec<Vec<Piece<'a>>>> {
    let mut all = vec![bodies[number].pieces.clone()];
    for callers in callers_of[number].values() {
        let options = callers
            .iter()
            .map(|caller| alternatives(*caller, bodies, callers_of))
            .collect::<Parsed<Vec<_>>>()?
            .concat();
        if all.iter().map(Vec::len).sum::<usize>() * options.iter().map(Vec::len).sum::<usize>() > MAX_PIECES {
            return Err(too_large(all[0][0].name.span));
        }
        all = all.iter().flat_map(|before| options.iter().map(move |option| [&before[..], option].concat())).collect();
    }
    Ok(all)
}
