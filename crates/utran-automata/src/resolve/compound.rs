//! Resolves structs and arrays as whole values, which are copied, compared, returned and passed.

use super::place::{Located, store};
use super::shape::Shape;
use super::typed::Typed;
use super::{Resolved, Resolver, Returns, Symbol, ensure};
use crate::model::{Storage, Term};
use crate::{Expr, Operator};

impl Resolver {
    pub(super) fn is_compound(&self, expr: &Expr) -> bool {
        self.peek_shape(expr).is_some_and(Shape::is_compound)
    }

    /// Returns the shape of a place or of a call's result, without making a term.
    fn peek_shape(&self, expr: &Expr) -> Option<&Shape> {
        let symbol = match expr {
            Expr::Name(name) | Expr::Call(name, _) => self.find(name)?,
            Expr::Field(owner, name) | Expr::Method(owner, name, _) if let Some(scope) = self.peek_process(owner) => {
                scope.get(name)?
            }
            Expr::Field(record, name) => return self.peek_shape(record)?.field(name).map(|(_, shape)| shape),
            Expr::Index(array, _) if let Shape::Array(element, _) = self.peek_shape(array)? => return Some(element),
            Expr::Conditional(parts) => return self.peek_shape(&parts[1]),
            _ => return None,
        };
        match (symbol, expr) {
            (Symbol::Variable(variable), Expr::Name(_) | Expr::Field(..)) => Some(&variable.shape),
            (Symbol::Function(_, signature), _) if let Returns::In(result) = &signature.returns => Some(&result.shape),
            _ => None,
        }
    }

    pub(super) fn assign_whole(&mut self, target: Located, value: &Expr) -> Resolved<Term> {
        let Expr::List(values) = value else {
            let source = self.locate(value)?;
            return self.copy(target, source);
        };
        ensure(target.shape.part_count() == values.len(), "the initialiser has the wrong length")?;
        let parts = target.shape.parts().into_iter().map(|(offset, shape)| target.part(offset, shape));
        let stores = parts.zip(values).map(|(part, value)| Ok(self.assign(part, value)?.term));
        Ok(Term::Sequence(stores.collect::<Resolved<_>>()?))
    }

    fn copy(&mut self, target: Located, source: Located) -> Resolved<Term> {
        ensure(!source.shape.has_clock(), "clocks cannot be copied")?;
        if target.shape.covers(&source.shape) {
            return Ok(Term::Copy { to: target.place, from: source.place, words: source.shape.words() as u32 });
        }
        ensure(!self.is_portable(), "the two sides have different types")?;
        // Each value is checked against its new range.
        let (mut steps, pairs) = self.paired(target, source)?;
        for [to, from] in pairs {
            steps.push(store(to, self.load(from)?)?.term);
        }
        Ok(Term::Sequence(steps))
    }

    pub(super) fn equal(&mut self, left: &Expr, right: &Expr) -> Resolved<Typed> {
        let left = self.locate(left)?;
        let right = self.locate(right)?;
        let (mut steps, pairs) = self.paired(left, right)?;
        let tests = pairs.into_iter().map(|[a, b]| self.load(a)?.binary(Operator::Equal, self.load(b)?));
        let all = Typed::join(Operator::And, tests.collect::<Resolved<_>>()?)?;
        if steps.is_empty() {
            return Ok(all);
        }
        steps.push(all.term);
        Ok(Typed::truth(Term::Sequence(steps)))
    }

    /// Returns the steps that locate two compound values, and their corresponding scalars in pairs.
    fn paired(&mut self, a: Located, b: Located) -> Resolved<(Vec<Term>, Vec<[Located; 2]>)> {
        ensure(a.shape.is_like(&b.shape), "the two sides have different types")?;
        self.spend(3 * a.shape.words())?;
        let (first, a) = self.pinned(a)?;
        let (second, b) = self.pinned(b)?;
        Ok(([first, second].concat(), a.scalars().into_iter().zip(b.scalars()).map(Into::into).collect()))
    }

    /// Locates the compound result of a call or of a conditional, which is put in a temporary.
    pub(super) fn locate_result(&mut self, expr: &Expr) -> Resolved<Located> {
        if let Expr::Conditional(parts) = expr {
            let condition = self.integer(&parts[0])?;
            let then = self.locate(&parts[1])?;
            let otherwise = self.locate(&parts[2])?;
            let like = if then.shape.covers(&otherwise.shape) { then.clone() } else { otherwise.clone() };
            return self.temporary(&like, |this, result| {
                let [then, otherwise] =
                    [then, otherwise].map(|side| this.copy(result.clone(), side).map(Typed::nothing));
                Ok(condition.choose(then?, otherwise?)?.term)
            });
        }
        let (call, Returns::In(result)) = self.user_call(expr)? else {
            return Err(format!("`{expr}` is not a variable").into());
        };
        // The result is copied, since the function may be called again before the result is used.
        self.temporary(&result, |this, copy| Ok(Term::Sequence(vec![call, this.copy(copy, result.clone())?])))
    }

    /// Locates the argument for a parameter that only reads it. It is copied if its type is not the parameter's.
    pub(super) fn read_only_argument(&mut self, argument: &Expr, parameter: &Located) -> Resolved<Located> {
        if parameter.shape.has_clock() || self.peek_shape(argument).is_some_and(|shape| parameter.shape.covers(shape)) {
            return self.locate(argument);
        }
        self.temporary(parameter, |this, copy| Ok(this.assign(copy, argument)?.term))
    }

    /// Returns a scratch variable that is filled whenever its address is evaluated.
    fn temporary(
        &mut self,
        like: &Located,
        fill: impl FnOnce(&mut Self, Located) -> Resolved<Term>,
    ) -> Resolved<Located> {
        let mut variable = self.allocate(&like.name, &like.shape, Storage::Scratch)?;
        variable.place.index = Some(Term::Sequence(vec![fill(self, variable.clone())?, Term::Int(0)]).into());
        Ok(Located { writable: false, ..variable })
    }
}
