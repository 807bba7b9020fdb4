//! Picks, and the ranges and loops that they bound.

use num_traits::Signed;
use utran_graph::{Action, Arithmetic, BoundedIndex, Branch, Condition, Index, IndexRange, Number, Pick, Step, limits};
use utran_source::{Code, Span};

use super::Lowering;
use super::value::Value;
use crate::ast::{self, Expr, Name};

impl<'a> Lowering<'a> {
    /// Lowers a `pick` to one for each of its names.
    pub(super) fn pick(&mut self, names: &'a [Name], rows: &'a Expr, skew: Option<&'a Expr>) -> Option<Vec<Pick>> {
        if let Some(extra) = names.get(limits::PICKED_TOGETHER) {
            self.fail_picks(names);
            let message = format!("a pick has at most {} names", limits::PICKED_TOGETHER);
            return self.fail(Code::Limit, extra.span, message, "pick the others apart");
        }
        let Some(range) = self.index_range(rows) else {
            self.fail_picks(names);
            return None;
        };
        let mut picks = Vec::new();
        for (rivals, name) in self.by_name(names.iter().map(|name| (name, ()))).into_keys().enumerate() {
            let number = self.picks.len();
            self.picks.push(range.values());
            self.locals.bind(name, Value::Picked(Index::Picked(number).into(), range.values()));
            picks.push(Pick { number, range: range.clone(), rivals, skew: Number::default() });
        }
        let fewest = *range.lengths.start();
        if fewest < 1 {
            let hint = "a pick needs a value, whatever has been picked before it";
            return self.fail(Code::BadValue, rows.span, "this range can be empty", hint);
        }
        if fewest < picks.len() as i64 {
            let has = if fewest == *range.lengths.end() { "has" } else { "can have" };
            let message = format!("{} different indices are picked, and this range {has} only {fewest}", picks.len());
            return self.fail(Code::BadValue, rows.span, message, "use a larger range");
        }
        self.count_steps(picks.len() - 1, rows.span)?;
        let skew = skew.map_or(Some(Number::default()), |expr| self.skew(expr, names.len()))?;
        Some(picks.into_iter().map(|pick| Pick { skew, ..pick }).collect())
    }

    /// Notes the names of a `pick` that has an error, and so binds none of them.
    pub(super) fn fail_picks(&mut self, names: &'a [Name]) {
        self.failed_picks.extend(names.iter().map(|name| name.value.as_str()));
    }

    fn skew(&mut self, expr: &'a Expr, names: usize) -> Option<Number> {
        let skew = self.number(expr)?;
        let most = if names > 1 { limits::ZIPF_SKEW_TOGETHER } else { limits::ZIPF_SKEW };
        if skew.is_negative() || skew > most.into() {
            let hint = "0 is uniform, and about 1 is typical of a busy table";
            let whose = if names > 1 { " of a pick with several names" } else { "" };
            return self.fail(Code::BadValue, expr.span, format!("the skew{whose} is not between 0 and {most}"), hint);
        }
        Some(skew)
    }

    /// Lowers a range of whole numbers whose ends may be picked.
    pub(super) fn index_range(&mut self, expr: &'a Expr) -> Option<IndexRange> {
        if let Some(ends) = expr.value.ends()
            && let [first, last] = [self.evaluate(&ends[0])?, self.evaluate(&ends[1])?]
            && [&first, &last].into_iter().any(|end| matches!(end, Value::Picked(..)))
        {
            let [first, last] = [self.as_index(&first, ends[0].span)?, self.as_index(&last, ends[1].span)?];
            let range = IndexRange::new(first, last, &self.picks);
            if *range.lengths.end() < 1 {
                let message = "this range is reversed, whatever is picked";
                return self.fail(Code::BadValue, expr.span, message, "put the smaller end first");
            }
            return Some(range);
        }
        self.range(expr).map(|values| IndexRange::fixed(&values))
    }

    /// Unrolls a loop over a range. A round that the picks may leave out becomes a choice between it and nothing.
    pub(super) fn rounds(
        &mut self,
        (name, range, body): (&'a Name, &'a Expr, &'a [ast::Step]),
        span: Span,
        steps: &mut Vec<Step>,
    ) -> Option<()> {
        let range_span = range.span;
        let range = self.index_range(range)?;
        let (fewest, most) = (*range.lengths.start(), *range.lengths.end());
        if most > limits::STEPS as i64 {
            return self.count_steps(limits::STEPS + 1, range_span);
        }
        self.count_work(most as usize, span)?;
        for round in 0..most {
            let BoundedIndex { index, values } = &range.first;
            let value = match index.clone().with(Arithmetic::Add, Index::Fixed(round)) {
                Index::Fixed(value) => Value::Number(i128::from(value).into()),
                index => {
                    let greatest = (values.end() + round).min(*range.last.values.end());
                    Value::Picked(index.into(), values.start() + round..=greatest)
                }
            };
            let body = self.with_local(name, value, |this| this.steps(body))?;
            if round < fewest {
                steps.extend(body);
                continue;
            }
            self.count_steps(2, span)?;
            let branch = |weight, smaller, larger, steps| Branch {
                weight,
                condition: Some(Condition::Below { smaller, larger }),
                steps,
            };
            let taken = branch(most - round, Index::Fixed(round), range.length(), body);
            let skipped = branch(round + 1 - fewest, range.length(), Index::Fixed(round + 1), Vec::new());
            steps.push(Step { value: Action::Choose(vec![taken, skipped]), span });
        }
        Some(())
    }
}
