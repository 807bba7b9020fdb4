//! Puts a pattern's arguments in place of its parameters.

use std::borrow::Cow;

use utran_automata::{Declaration, Declared, Expr, Visit};

use super::{Expansion, prune};
use crate::instance::Argument;
use crate::marks;

impl Expansion<'_> {
    /// Returns a copy of the tree with arguments in place of parameters, and with its constants folded.
    pub(super) fn filled<T: Visit + Clone>(&self, tree: &T) -> T {
        let is_exported = self.purpose.is_exported();
        let is_marking = is_exported && self.draft.is_some();
        let mut tree = tree.clone();
        tree.visit(&mut |expr: &mut Expr| {
            *expr = match std::mem::replace(expr, Expr::Int(0)) {
                Expr::Name(name) => match self.argument(&name) {
                    Some(Cow::Borrowed(Argument::Value(supplied))) if is_marking => {
                        self.globals.marked(&name, supplied)
                    }
                    given => match given.map(|given| &**given) {
                        Some(Argument::Value(value) | Argument::Time(value)) => value.clone(),
                        Some(&Argument::Property(Some(position))) => position.into(),
                        _ => Expr::Name(name),
                    },
                },
                Expr::Call(name, arguments) => match self.argument(&name).map(|given| &**given) {
                    Some(Argument::Value(Expr::Name(function))) => Expr::Call(function.clone(), arguments),
                    _ => Expr::Call(name, arguments),
                },
                Expr::Binary(op, left, right) if is_exported => marks::binary(*left, op, *right),
                other => other.simplified(),
            }
        });
        tree
    }

    pub(super) fn declarations(&self, declarations: &[Declaration]) -> Vec<Declaration> {
        let mut declarations: Vec<_> = declarations.iter().map(|declaration| self.filled(declaration)).collect();
        for declaration in &mut declarations {
            if let Expr::Name(name) = self.filled(&Expr::Name(declaration.name().clone())) {
                *declaration.name_mut() = name;
            }
            declaration.written = declaration.written.and_then(|span| self.written(span));
            if let Declared::Function(function) = &mut declaration.declared {
                prune::statements(&mut function.body, self.purpose, self.library);
            }
        }
        declarations
    }
}
