//! Binding search: plans the order in which the variables of a transition get their values.
//!
//! Variables get their values by unifying arc patterns with tokens where they can, then from equations, and only then
//! by enumeration. What can fail is put off as long as possible, so that it is not evaluated for a binding that is
//! ruled out anyway.

use std::cmp::Reverse;

use foldhash::HashMap;
use utran_automata::Operator;
use utran_source::{Code, Diagnostic, Span};

use crate::domain::Domain;
use crate::expr::{Expr, Kind, Var};
use crate::net::{Flow, Place, Step, Variable};

/// The variables that are enumerated may have at most this many combinations of values.
const MAX_TRIED: i64 = 1 << 24;
const MAX_VARIABLES: usize = 1000;

struct Planner<'a> {
    places: &'a [Place],
    /// This maps each variable that has no value yet to the number of its values.
    unbound: HashMap<Var, i64>,
    gates: Vec<Expr>,
    inputs: Vec<Flow>,
    steps: Vec<Step>,
}

pub fn plan(
    places: &[Place],
    variables: &[Variable],
    (inputs, gates): (&[Flow], &[Expr]),
    span: Span,
) -> Result<Vec<Step>, Diagnostic> {
    if variables.len() > MAX_VARIABLES {
        let message = format!("this has more than {MAX_VARIABLES} variables");
        return Err(Diagnostic::error(Code::Limit, span, message, "let it take fewer tokens at once"));
    }
    let unbound = variables.iter().map(|variable| (variable.var, variable.ty.count())).collect();
    let gates = gates.iter().flat_map(Expr::conjuncts).collect();
    let mut planner = Planner { places, unbound, gates, inputs: inputs.into(), steps: Vec::new() };
    let mut tried = 1_i64;
    loop {
        while planner.advance() {}
        let unbound = variables.iter().filter(|variable| planner.unbound.contains_key(&variable.var));
        let Some(Variable { name, ty, var, .. }) = unbound.min_by_key(|variable| variable.ty.count()) else { break };
        tried = tried.saturating_mul(ty.count());
        if tried > MAX_TRIED {
            let message = format!("no token gives `{name}` its value, and there are too many to try");
            return Err(Diagnostic::error(
                Code::Limit,
                span,
                message,
                "put it on an input arc, or give it a smaller type",
            ));
        }
        planner.unbound.remove(var);
        planner.steps.push(Step::Try(*var, ty.count()));
    }
    planner.steps.extend(planner.inputs.into_iter().map(Step::Take));
    Ok(planner.steps)
}

impl Planner<'_> {
    /// Adds the cheapest steps that are possible, and returns whether there were any.
    fn advance(&mut self) -> bool {
        self.require(false)
            || self.take()
            || self.solve(false)
            || self.bind(false)
            || self.require(true)
            || self.bind(true)
            || self.solve(true)
    }

    fn is_closed(&self, expr: &Expr) -> bool {
        !expr.has_variable(&|var| self.unbound.contains_key(&var))
    }

    fn require(&mut self, may_fail: bool) -> bool {
        let gates = std::mem::take(&mut self.gates).into_iter();
        let ready: Vec<_>;
        (ready, self.gates) = gates.partition(|gate| (may_fail || !gate.may_fail) && self.is_closed(gate));
        self.steps.extend(ready.iter().cloned().map(Step::Require));
        !ready.is_empty()
    }

    fn take(&mut self) -> bool {
        let inputs = std::mem::take(&mut self.inputs).into_iter();
        let ready: Vec<_>;
        (ready, self.inputs) =
            inputs.partition(|it| [&it.count, &it.token].iter().all(|it| !it.may_fail && self.is_closed(it)));
        self.steps.extend(ready.iter().cloned().map(Step::Take));
        !ready.is_empty()
    }

    /// Binds variables by a gate that is an equation, and returns whether it could.
    fn solve(&mut self, may_fail: bool) -> bool {
        let solvable = self.gates.iter().enumerate().find_map(|(position, gate)| {
            let (Kind::Binary(Operator::Equal), [a, b]) = (&gate.kind, &*gate.operands) else { return None };
            let suits = |(pattern, value): &(&Expr, &Expr)| {
                (may_fail || !value.may_fail) && !pattern.may_fail && self.yields(pattern) > 0 && self.is_closed(value)
            };
            [(a, b), (b, a)].into_iter().find(suits).map(|(pattern, value)| (position, pattern.clone(), value.clone()))
        });
        let Some((position, pattern, value)) = solvable else { return false };
        self.gates.remove(position);
        let result = Var::fresh();
        let range = if value.low < value.high { (value.low, value.high) } else { (i64::MIN / 2, i64::MAX / 2) };
        self.steps.push(Step::Define(result, value));
        self.unify(&pattern, Expr::variable(result, range.0, range.1));
        true
    }

    /// Binds variables by an input arc, and returns whether it could. It prefers a place with room for only one value,
    /// and then the arc that binds most variables.
    fn bind(&mut self, may_fail: bool) -> bool {
        let suits = |flow: &Flow| {
            let is_needed = flow.count.low > 0 && !flow.count.may_fail && self.is_closed(&flow.count);
            is_needed && (may_fail || !flow.token.may_fail) && self.yields(&flow.token) > 0
        };
        let rank = |flow: &Flow| (self.places[flow.place].room() > 1, Reverse(self.yields(&flow.token)));
        let best = self.inputs.iter().enumerate().filter(|(_, flow)| suits(flow)).min_by_key(|(_, flow)| rank(flow));
        let Some((position, _)) = best else { return false };
        let Flow { place, count, token: pattern } = self.inputs.remove(position);
        let token = Var::fresh();
        self.steps.push(Step::Match { place, count, token });
        self.unify(&pattern, Expr::variable(token, 0, self.places[place].ty.count() - 1));
        true
    }

    /// Returns how many variables unifying this pattern with a value would bind.
    fn yields(&self, pattern: &Expr) -> usize {
        match &pattern.kind {
            Kind::Variable(var) => self.unbound.contains_key(var).into(),
            Kind::Pack(_) | Kind::Check(..) => pattern.operands.iter().map(|operand| self.yields(operand)).sum(),
            _ => pattern.offset().map_or(0, |(base, _)| self.yields(base)),
        }
    }

    /// Adds the steps that match a pattern against a value. The value must be known at this point, and unable to fail.
    fn unify(&mut self, pattern: &Expr, value: Expr) {
        match (&pattern.kind, pattern.offset()) {
            _ if self.yields(pattern) == 0 => self.gates.extend(pattern.equals(value).conjuncts()),
            (Kind::Variable(var), _) if let Some(values) = self.unbound.remove(var) => {
                self.demand(&value, &Domain::range(0, values - 1));
                self.steps.push(Step::Define(*var, value));
            }
            (Kind::Check(domain, _), _) => {
                self.demand(&value, domain);
                self.unify(&pattern.operands[0], value);
            }
            (Kind::Pack(radices), _) => {
                self.demand(&value, &Domain::range(0, radices.iter().product::<i64>() - 1));
                let strides = radices.iter().scan(1, |next, radix| Some(std::mem::replace(next, *next * radix)));
                let mut digits = Vec::from_iter(pattern.operands.iter().zip(strides.zip(radices.iter())));
                digits.sort_by_key(|(digit, _)| digit.may_fail);
                digits.into_iter().for_each(|(digit, (stride, radix))| self.unify(digit, &value / stride % *radix));
            }
            (_, offset) => offset.into_iter().for_each(|(base, offset)| self.unify(base, &value - offset)),
        }
    }

    /// Requires the value to be in the domain at once, since the next steps rely on that.
    fn demand(&mut self, value: &Expr, domain: &Domain) {
        self.steps.extend(value.is_in(domain).conjuncts().into_iter().map(Step::Require));
    }
}
