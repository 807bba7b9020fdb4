//! Expressions on multisets, and quantifiers.

use utran_automata::Operator;
use utran_source::Span;

use super::Expander;
use super::operator::common_type;
use super::term::{Context, Term};
use crate::bag::{Bag, MAX_COUNT, Part};
use crate::expr::{Expr, balanced};
use crate::fault::Problem;
use crate::pn::Parsed;
use crate::pn::ast::{BagOperator, Binder, Comprehension, Connective, Expression, Measure, Name, Quantifier};
use crate::pn::scope::Meaning;
use crate::types::Type;
use crate::value::Value;

impl Expander<'_> {
    pub(super) fn list(&mut self, items: &[Expression], expected: Option<&Type>, context: &Context) -> Parsed<Term> {
        let (ty, terms) = self.alike(items, expected, context)?;
        sum(terms.into_iter().zip(items.iter().map(|item| item.span)), expected.unwrap_or(&ty))
    }

    /// Expands `count#tokens`.
    pub(super) fn multiple(
        &mut self,
        count: &Expression,
        tokens: &Expression,
        expected: Option<&Type>,
        context: &Context,
    ) -> Parsed<Term> {
        let times = match self.value(count, Some(&Type::integer(false)), context)? {
            truth if truth.ty.shape == crate::types::Shape::Truth => truth.code(),
            number => {
                super::term::number(&number, count.span)?.within(0, MAX_COUNT, Problem::NegativeCount.at(count.span))
            }
        };
        let (ty, bag) = self.term(tokens, expected, context)?.bag(tokens.span)?;
        let fit = |count: &Expr| count.within(0, MAX_COUNT, Problem::Overflow.at(tokens.span));
        let product = |part: &Part| match fit(&part.count) {
            each if each.may_fail => times.is_positive().choose(fit(&(&times * each)), 0),
            each => fit(&(&times * each)),
        };
        Ok(Term::Bag(ty, bag.recounted(product)))
    }

    pub(super) fn combine(
        &mut self,
        op: BagOperator,
        [a, b]: [&Expression; 2],
        span: Span,
        expected: Option<&Type>,
        context: &Context,
    ) -> Parsed<Term> {
        let expected = match op {
            BagOperator::Union | BagOperator::Minus | BagOperator::Intersect => expected,
            BagOperator::Equals | BagOperator::Subset => None,
        };
        let [left, right] = self.pair([a, b], expected, context)?;
        // A number takes the type of the place beside it.
        let is_bare = |term: &&Term| matches!(term, Term::Value(value) if value.ordinal.known().is_some_and(|_| fits(value, [&left, &right])));
        let typed = Vec::from_iter([&left, &right].into_iter().filter(|term| !is_bare(term)));
        let ty = expected
            .cloned()
            .unwrap_or_else(|| if typed.is_empty() { common_type([&left, &right]) } else { common_type(typed) });
        let mut left = left.bag_of(&ty, a.span)?;
        let right = right.bag_of(&ty, b.span)?;
        if op != BagOperator::Union {
            self.spend(left.cost_beside(&left) + left.cost_beside(&right) + right.cost_beside(&right), span)?;
        }
        Ok(match op {
            BagOperator::Equals => Term::Value(Value::truth(left.equals(&right))),
            BagOperator::Subset => Term::Value(Value::truth(left.is_subset(&right))),
            BagOperator::Minus => Term::Bag(ty, left.minus(&right)),
            BagOperator::Intersect => Term::Bag(ty, left.intersect(&right)),
            BagOperator::Union => {
                left.add(&right);
                Term::Bag(ty, left)
            }
        })
    }

    /// Expands `cardinality`, `min` or `max`.
    pub(super) fn measure(&mut self, op: Measure, bag: &Bag, span: Span) -> Parsed<Value> {
        let mut extreme = |op| self.spend(bag.cost_beside(bag), span).map(|()| bag.extreme(op));
        let measure = match op {
            Measure::Cardinality => bag.cardinality(),
            Measure::Min => extreme(Operator::Minimum)?,
            Measure::Max => extreme(Operator::Maximum)?,
        };
        Ok(Value::integer(false, measure, span))
    }

    /// Expands `subset x {bag} condition`, `map x {bag} value` or `map n#x {bag} tokens`.
    pub(super) fn each(
        &mut self,
        how: &Comprehension,
        (count, token): (Option<&Name>, &Name),
        [bag, body]: [&Expression; 2],
        expected: Option<&Type>,
        context: &Context,
    ) -> Parsed<Term> {
        let is_filter = match how {
            Comprehension::Subset => true,
            Comprehension::Map => false,
        };
        let (ty, mut source) = self.term(bag, expected.filter(|_| is_filter), context)?.bag(bag.span)?;
        if count.is_some() {
            self.spend(source.cost_beside(&source), bag.span)?;
            source = source.distinct();
        }
        let mut result = if is_filter { Some(ty.clone()) } else { expected.cloned() };
        let mut image = |this: &mut Self, part: &Part| {
            let mut inside = context.with(token, Meaning::Parameter(Value::new(&ty, &part.token)));
            if is_filter {
                let condition = this.truth(body, &inside)?;
                return Ok(Bag::single(part.token.clone()).recounted(|_| condition.choose(&part.count, 0)));
            } else if let Some(count) = count {
                inside = inside.with(count, Meaning::Parameter(Value::integer(false, part.count.clone(), count.span)));
            }
            let term = this.term(body, result.as_ref(), &inside)?;
            let ty = result.get_or_insert_with(|| common_type([&term]));
            match count {
                Some(_) => term.bag_of(ty, body.span),
                None => {
                    Ok(Term::Value(term.value(body.span)?).bag_of(ty, body.span)?.recounted(|_| part.count.clone()))
                }
            }
        };
        // This finds the type, and the mistakes, even if there are no tokens.
        let gates = self.draft.gates.len();
        image(self, &Part { loops: Vec::new(), count: 0.into(), token: 0.into() })?;
        self.draft.gates.truncate(gates);
        let mapped = source.flat_map(|part| image(self, part))?;
        Ok(Term::Bag(result.unwrap_or(ty), mapped))
    }

    /// Returns an entry for each value for which the binder's condition may hold: that condition, and the context in
    /// which the variable has the value.
    pub(super) fn iterations(&mut self, binder: &Binder, context: &Context) -> Parsed<Vec<(Expr, Context)>> {
        let ty = context.ty(&binder.ty)?;
        self.spend(4 * ty.count().min(1 << 28) as usize, binder.ty.span)?;
        let mut iterations = Vec::new();
        for ordinal in 0..ty.count() {
            let inside = context.with(&binder.name, Meaning::Iterator(ty.clone(), ordinal));
            let condition =
                binder.condition.as_ref().map_or(Ok(1.into()), |condition| self.truth(condition, &inside))?;
            iterations.extend((condition.known() != Some(0)).then_some((condition, inside)));
        }
        Ok(iterations)
    }

    pub(super) fn quantified(
        &mut self,
        how: Quantifier,
        binder: &Binder,
        body: &Expression,
        expected: Option<&Type>,
        context: &Context,
    ) -> Parsed<Term> {
        let span = body.span;
        // `restrict` joins the binder's condition to the body, and `join` the bodies to each other.
        let (restrict, join, if_none) = match how {
            Quantifier::Sum => return self.sum_over(binder, body, expected, context),
            Quantifier::ForAll => (Connective::Implies, Connective::And, true),
            Quantifier::Exists => (Connective::And, Connective::Or, false),
        };
        let truth = Type::truth();
        let mut terms = Vec::new();
        for (condition, inside) in self.iterations(binder, context)? {
            let term = self.term(body, Some(&truth), &inside)?;
            terms.push(match condition.known() {
                Some(_) => term,
                None => self.connect(restrict, (Term::Value(Value::truth(condition)), span), (term, span))?,
            });
        }
        let neutral = Term::Value(Value::truth(i64::from(if_none)));
        let joined = balanced(terms.into_iter().map(Ok), |a, b| self.connect(join, (a?, span), (b?, span)));
        match joined.transpose()?.unwrap_or(neutral) {
            Term::Temporal(formula) => Ok(Term::Temporal(formula)),
            term => term.truth(span).map(|truth| Term::Value(Value::truth(truth))),
        }
    }

    fn sum_over(
        &mut self,
        binder: &Binder,
        body: &Expression,
        expected: Option<&Type>,
        context: &Context,
    ) -> Parsed<Term> {
        let mut terms = Vec::new();
        for (condition, inside) in self.iterations(binder, context)? {
            let (ty, bag) = self.term(body, expected, &inside)?.bag(body.span)?;
            terms.push(Term::Bag(ty, bag.only_if(&condition)));
        }
        let ty = match expected {
            Some(ty) => ty.clone(),
            None if terms.is_empty() => context.ty(&binder.ty)?,
            None => common_type(&terms),
        };
        sum(terms.into_iter().map(|term| (term, body.span)), &ty)
    }
}

/// Returns whether a constant belongs to the type of every multiset among the terms.
fn fits(value: &Value, terms: [&Term; 2]) -> bool {
    let has = |ty| {
        value.convert(ty, crate::value::Conversion::Implicit, Span::default()).is_some_and(|it| !it.ordinal.may_fail)
    };
    terms.iter().all(|term| if let Term::Bag(ty, _) = term { has(ty) } else { true })
}

fn sum(terms: impl Iterator<Item = (Term, Span)>, ty: &Type) -> Parsed<Term> {
    let mut all = Bag::default();
    for (term, span) in terms {
        all.add(&term.bag_of(ty, span)?);
    }
    Ok(Term::Bag(ty.clone(), all))
}
