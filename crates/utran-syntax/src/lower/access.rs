//! Which items a step, an event or a `consistent` means.

use std::ops::RangeInclusive;

use utran_graph::{Access, Arithmetic, Consistency, DataId, Index, Item, limits};
use utran_source::{Code, Span};

use super::Lowering;
use super::value::Value;
use crate::ast;

impl<'a> Lowering<'a> {
    pub(super) fn access(&mut self, item: &'a ast::Item) -> Option<Access> {
        let name = &item.name.value;
        let Some((position, _, declared)) = self.data.get_full(name.as_str()) else {
            let known = |this: &Self| this.data.keys().copied().collect();
            return self.unknown("data item", &item.name, known, &format!("declare it with `data {name}`"));
        };
        let data = DataId::from(position);
        let (is_array, all) = declared.as_ref().map(|declared| (declared.is_array, declared.rows.clone()))?;
        let expr = match &item.index {
            None if is_array => {
                let hint = format!("name one row, like `{name}[{}]`, or write `{name}[any]`", all.start());
                return self.fail(Code::WrongKind, item.span, format!("`{name}` is an array"), hint);
            }
            None => return Some(Access { data, index: Some(Index::Fixed(0)), rows: all }),
            Some(_) if !is_array => {
                let hint = format!("leave the index out, or declare `data {name}[1..10]`");
                return self.fail(Code::WrongKind, item.span, format!("`{name}` is not an array"), hint);
            }
            Some(expr) if self.is_any(expr) => {
                return Some(Access { data, index: None, rows: all });
            }
            Some(expr) => expr,
        };
        let value = self.evaluate(expr)?;
        let (index, rows) = self.as_index(&value, expr.span)?;
        if let Some(outside) = [rows.start(), rows.end()].into_iter().find(|row| !all.contains(row)) {
            let verb = if rows.start() == rows.end() { "is" } else { "can be" };
            let hint = format!("`{name}` has the rows {}..{}", all.start(), all.end());
            return self.fail(Code::BadValue, expr.span, format!("this index {verb} {outside}, which is no row"), hint);
        }
        Some(Access { data, index: Some(index), rows })
    }

    /// Lowers the inputs of derived data. All data must be declared first, since an input may come after what is made
    /// from it.
    pub(super) fn derive_data(&mut self) {
        for declared in &self.file.data {
            if let Some(extra) = declared.inputs.get(limits::INPUTS) {
                let message = format!("an item is derived from at most {} others", limits::INPUTS);
                self.report(Code::Limit, extra.span, message, "name a whole array in place of its rows");
            }
            let inputs = declared.inputs.iter().take(limits::INPUTS).filter_map(|input| self.input(input)).collect();
            if let Some(Some(data)) = self.data.get_mut(declared.name.value.as_str()) {
                data.inputs = inputs;
            }
        }
    }

    /// Lowers one input of derived data. An array's name alone stands for all its rows.
    fn input(&mut self, item: &'a ast::Item) -> Option<Access> {
        match self.data.get_full(item.name.value.as_str()) {
            Some((position, _, Some(array))) if array.is_array && item.index.is_none() => {
                Some(Access { data: DataId::from(position), index: None, rows: array.rows.clone() })
            }
            _ => self.access(item),
        }
    }

    /// Returns a constraint for each two items that stand in one `consistent`.
    pub(super) fn pairs(&mut self, declarations: &'a [ast::Consistent]) -> Vec<Consistency> {
        declarations.iter().filter_map(|declaration| self.pairs_of(declaration)).flatten().collect()
    }

    fn pairs_of(&mut self, ast::Consistent { span, items, within }: &'a ast::Consistent) -> Option<Vec<Consistency>> {
        if !(2..=limits::CONSISTENT_ITEMS).contains(&items.len()) {
            let message = format!("`consistent` relates 2 to {} items", limits::CONSISTENT_ITEMS);
            return self.fail(Code::BadValue, *span, message, "write it like `consistent x, y within 5ms`");
        }
        self.count_steps(items.len() * items.len() / 8, *span)?;
        let within = self.time(within)?;
        let mut earlier = Vec::new();
        let mut pairs = Vec::new();
        for written in items {
            let Access { data, index: Some(Index::Fixed(row)), .. } = self.access(written)? else {
                return self.fail(
                    Code::WrongKind,
                    written.span,
                    "`consistent` needs a fixed row",
                    "list each row by its number",
                );
            };
            let item = Item { data, row };
            if earlier.contains(&item) {
                return self.fail(Code::Duplicate, written.span, "this item is listed twice", "list it once");
            }
            pairs.extend(earlier.iter().map(|&first| Consistency { items: [first, item], within }));
            earlier.push(item);
        }
        Some(pairs)
    }

    /// Lowers arithmetic on a picked index, which a run computes. Interval arithmetic gives the rows that it may mean.
    pub(super) fn index_arithmetic(
        &mut self,
        op: Arithmetic,
        left: &Value,
        right: &Value,
        span: Span,
    ) -> Option<Value> {
        let (left, a) = self.as_index(left, span)?;
        let (right, b) = self.as_index(right, span)?;
        let [a_low, a_high] = [*a.start(), *a.end()];
        let [b_low, b_high] = [*b.start(), *b.end()];
        let (low, high) = match op {
            Arithmetic::Add => (a_low + b_low, a_high + b_high),
            Arithmetic::Subtract => (a_low - b_high, a_high - b_low),
            Arithmetic::Multiply => {
                let mut corners = [a_low * b_low, a_low * b_high, a_high * b_low, a_high * b_high];
                corners.sort_unstable();
                (corners[0], corners[3])
            }
            Arithmetic::Remainder if a_low >= 0 && b_low > 0 => {
                (if a_high < b_low { a_low } else { 0 }, a_high.min(b_high - 1))
            }
            Arithmetic::Remainder | Arithmetic::Divide => {
                let hint = "a picked index takes `+`, `-` and `*`, and `%` where neither side can be negative";
                return self.fail(Code::WrongKind, span, "this does not always give a row", hint);
            }
        };
        if low.abs().max(high.abs()) > limits::INTEGER {
            return self.fail(
                Code::Limit,
                span,
                "this index can get too large",
                format!("keep it within {}", limits::INTEGER),
            );
        }
        let index = Index::Computed(op, [left, right].into());
        if index.operations() > limits::INDEX_OPERATIONS {
            let message = format!("this index takes more than {} operations to compute", limits::INDEX_OPERATIONS);
            return self.fail(Code::Limit, span, message, "simplify it, or pick the row itself");
        }
        Some(Value::Picked(index.into(), low..=high))
    }

    fn as_index(&mut self, value: &Value, span: Span) -> Option<(Index, RangeInclusive<i64>)> {
        match (value, value.as_integer()) {
            (Value::Picked(index, rows), _) => Some((Index::clone(index), rows.clone())),
            (_, Some(row)) => Some((Index::Fixed(row), row..=row)),
            _ => self.wrong_kind(span, "a whole number as an index", value, "3"),
        }
    }
}
