//! Takes the rates of clocks out of an invariant.

use super::shape::Shape;
use super::typed::Typed;
use super::{Resolved, Resolver, ensure};
use crate::model::{Flow, Place, Term};
use crate::{Expr, Operator, Quantifier};

pub fn has_rate(expr: &Expr) -> bool {
    expr.contains(&|part| matches!(part, Expr::Rate(_)))
}

impl Resolver {
    /// Moves the rates of an invariant into `flows`, and returns what is left of the invariant, if anything is.
    pub(super) fn invariant(&mut self, expr: &Expr, flows: &mut Vec<Flow>) -> Resolved<Option<Term>> {
        let rest = self.without_rates(expr, &Typed::int(1), flows)?.term;
        let rest = self.constraint(self.pure(rest)?)?;
        Ok(Some(rest).filter(|rest| *rest != Term::Int(1) || self.is_portable()))
    }

    /// Returns `expr` with its rates moved into `flows`, where they apply only while `condition` holds.
    fn without_rates(&mut self, expr: &Expr, condition: &Typed, flows: &mut Vec<Flow>) -> Resolved<Typed> {
        if !self.has_flows() || !has_rate(expr) {
            return self.integer(expr);
        }
        match expr {
            Expr::Binary(Operator::Equal, side, rate) | Expr::Binary(Operator::Equal, rate, side)
                if let Expr::Rate(clock) = &**side =>
            {
                flows.extend(self.flows(clock, rate, condition)?);
                Ok(Typed::int(1))
            }
            Expr::Binary(Operator::And, left, right) => {
                let left = self.without_rates(left, condition, flows)?;
                left.binary(Operator::And, self.without_rates(right, condition, flows)?)
            }
            Expr::Binary(op @ (Operator::Imply | Operator::Or), left, right) => {
                let left = self.integer(left)?;
                let applies = if *op == Operator::Imply { left.clone() } else { left.clone().negated() };
                left.binary(*op, self.without_rates(right, &condition.clone().binary(Operator::And, applies)?, flows)?)
            }
            Expr::Quantified(Quantifier::Forall, binder, body) => Typed::join(
                Operator::And,
                self.for_each_value(binder, |this| this.without_rates(body, condition, flows))?,
            ),
            _ => self.integer(expr),
        }
    }

    /// Returns one flow for each clock that `clock` may mean.
    fn flows(&mut self, clock: &Expr, rate: &Expr, condition: &Typed) -> Resolved<Vec<Flow>> {
        let located = self.locate(clock)?;
        let rate = self.real(rate)?;
        ensure(matches!(located.shape, Shape::Clock { .. }), &format!("`{clock}` is not a clock, so it has no rate"))?;
        let place = located.place;
        let rate = self.pure(rate)?;
        let Some(variable) = place.variable.filter(|_| place.index.is_some()) else {
            return Ok(vec![Flow { clock: place, condition: self.clock_free(condition.term.clone())?, rate }]);
        };
        let slots = self.model.variables[variable].slots.clone();
        self.spend(slots.len() as i64)?;
        let flows = self.model.clocks.iter().filter(|slot| slots.contains(slot)).map(|&slot| {
            let is_meant =
                Term::Integer(Operator::Equal, [Term::Address(place.clone()), Term::Int(slot.into())].into());
            let condition = self.clock_free(condition.clone().binary(Operator::And, Typed::truth(is_meant))?.term)?;
            Ok(Flow { clock: Place { base: slot.into(), index: None, ..place }, condition, rate: rate.clone() })
        });
        flows.collect()
    }
}
