//! Which items a step, an event or a `consistent` means.

use std::ops::RangeInclusive;

use utran_graph::{
    Access, AccessKind, Arithmetic, BoundedIndex, Columns, Consistency, Data, DataId, Index, IndexRange, Item,
    Subscript, limits,
};
use utran_source::{Code, Diagnostic, Span, one_of};

use super::Lowering;
use super::value::Value;
use crate::ast::{self, Expr};

impl<'a> Lowering<'a> {
    /// Lowers what a step of this kind works on.
    pub(super) fn operand(&mut self, kind: AccessKind, item: &'a ast::Item) -> Option<Access> {
        if let Some(column) = item.columns.first().filter(|_| kind.changes_presence()) {
            return self.fail(Code::Misplaced, column.span, "a row comes and goes as a whole", "leave the column out");
        }
        let access = self.access(item, kind == AccessKind::Scan)?;
        if kind != AccessKind::Scan {
            return Some(access);
        }
        if access.is_drawn() {
            let hint = "pick the index first, or leave the last indices out to cover all their values";
            return self.fail(Code::Misplaced, item.span, "a scan cannot have `any`", hint);
        }
        if access.most_rows() > limits::SCANNED_ROWS {
            let message =
                format!("this can cover {} rows, and a scan has at most {}", access.most_rows(), limits::SCANNED_ROWS);
            let hint = "give the range a length, as in `t[k..k + 19]`, or let one row stand for many";
            return self.fail(Code::Limit, item.span, message, hint);
        }
        let was_within = self.scanned_rows <= limits::SCANNED_ROWS_IN_ALL;
        self.scanned_rows += access.most_rows() * self.copies as i64;
        if was_within && self.scanned_rows > limits::SCANNED_ROWS_IN_ALL {
            let message = format!("the scans of all workers cover more than {} rows", limits::SCANNED_ROWS_IN_ALL);
            return self.fail(Code::Limit, item.span, message, "use shorter ranges, or fewer copies and workers");
        }
        Some(access)
    }

    /// Lowers what an event of a `forbid` is about.
    pub(super) fn listed(&mut self, item: &'a ast::Item) -> Option<Access> {
        let access = self.access(item, false)?;
        if access.is_drawn() && access.key.iter().any(|subscript| matches!(subscript, Subscript::One(_))) {
            let message = "this is neither one row nor the whole table";
            return self.fail(Code::WrongKind, item.span, message, "write `any` for every index, or for none");
        }
        Some(access)
    }

    /// Lowers an item. Only a scan can have ranges, and an index that it leaves out stands for all its values.
    fn access(&mut self, item: &'a ast::Item, is_scan: bool) -> Option<Access> {
        let name = &item.name.value;
        let Some((position, _, declared)) = self.data.get_full(name.as_str()) else {
            let known = |this: &Self| this.data.keys().copied().collect();
            return self.unknown("data item", &item.name, known, &format!("declare it with `data {name}`"));
        };
        let declared = Data { inputs: Vec::new(), ..declared.as_ref()?.clone() };
        let (given, wanted) = (item.key.len(), declared.dimensions.len());
        let example = |index: &dyn Fn(&RangeInclusive<i64>) -> String| {
            declared.dimensions.iter().fold(name.clone(), |text, values| format!("{text}[{}]", index(values)))
        };
        if wanted == 0 && given > 0 {
            let hint = format!("leave the index out, or declare `data {name}[1..10]`");
            return self.fail(Code::WrongKind, item.span, format!("`{name}` is not an array"), hint);
        }
        if given > wanted || given < wanted && !is_scan {
            let [first, any] = [example(&|values| values.start().to_string()), example(&|_| "any".into())];
            let message = match (given, wanted) {
                (0, _) => format!("`{name}` is an array"),
                (_, 1) => format!("`{name}` has one index, not {given}"),
                _ => format!("`{name}` has {wanted} indices, not {given}"),
            };
            let hint = match is_scan {
                true => format!("its rows are `{}`", shape(&declared)),
                false => format!("name one row, like `{first}`, or write `{any}`"),
            };
            return self.fail(Code::WrongKind, item.span, message, hint);
        }
        let key = declared.dimensions.iter().enumerate().map(|(nth, values)| match item.key.get(nth) {
            Some(expr) => self.subscript(expr, values, &declared, is_scan),
            None => Some(Subscript::All(IndexRange::fixed(values))),
        });
        let key = key.collect::<Option<_>>()?;
        let columns = self.columns_of(item, &declared)?;
        Some(Access::new(DataId::from(position), &declared, key, columns))
    }

    fn subscript(
        &mut self,
        expr: &'a Expr,
        all: &RangeInclusive<i64>,
        data: &Data,
        is_scan: bool,
    ) -> Option<Subscript> {
        if self.is_any(expr) {
            return Some(Subscript::Any(all.clone()));
        }
        let value = if expr.value.ends().is_some() { None } else { Some(self.evaluate(expr)?) };
        let subscript = match value {
            None | Some(Value::Range(..)) if is_scan => Subscript::All(self.index_range(expr)?),
            None | Some(Value::Range(..)) => {
                return self.fail(Code::WrongKind, expr.span, "only a `scan` covers a range", "name one row");
            }
            Some(value) => Subscript::One(self.as_index(&value, expr.span)?),
        };
        let rows = subscript.values();
        if let Some(outside) = [rows.start(), rows.end()].into_iter().find(|row| !all.contains(row)) {
            let what = match &subscript {
                Subscript::All(range)
                    if range.first.index.picks().is_empty() && range.last.index.picks().is_empty() =>
                {
                    "range reaches"
                }
                Subscript::All(_) => "range can reach",
                Subscript::One(_) | Subscript::Any(_) if rows.start() == rows.end() => "index is",
                Subscript::One(_) | Subscript::Any(_) => "index can be",
            };
            let hint = match data.dimensions.len() {
                1 => format!("`{}` has the rows {}..{}", data.name, all.start(), all.end()),
                _ => format!("the rows are `{}`", shape(data)),
            };
            return self.fail(Code::BadValue, expr.span, format!("this {what} {outside}, which is no row"), hint);
        }
        Some(subscript)
    }

    fn columns_of(&mut self, item: &ast::Item, declared: &Data) -> Option<Columns> {
        let known = || declared.columns.iter().map(String::as_str);
        let mut columns = 0;
        for ast::Name { value: column, span } in &item.columns {
            let position = known().position(|name| name == column).ok_or_else(|| {
                let hint = match declared.columns.is_empty() {
                    true => format!("declare it in `data {}`, with `{{ columns {column} }}`", declared.name),
                    false => format!("name {}", one_of(known())),
                };
                Diagnostic::unknown("column", column, *span, known(), hint)
            });
            let bit = 1 << self.diagnostics.keep(position)?;
            if columns & bit != 0 {
                return self.fail(Code::Duplicate, *span, "this column is listed twice", "list it once");
            }
            columns |= bit;
        }
        Some(if item.columns.is_empty() { declared.all_columns() } else { Columns(columns) })
    }

    /// Refuses data with columns where the age of a row is compared or handed on.
    fn ensure_one_age(&mut self, ast::Name { value: name, span }: &ast::Name, keyword: &str) -> Option<()> {
        if self.data.get(name.as_str()).is_some_and(|data| data.as_ref().is_some_and(|data| !data.columns.is_empty())) {
            let message = format!("`{keyword}` cannot be used with `{name}`, which has columns");
            return self.fail(Code::WrongKind, *span, message, "declare the column that is meant as data of its own");
        }
        Some(())
    }

    /// Lowers a row that is named by constants, and has no columns. `keyword` is what asks for one.
    pub(super) fn one_item(&mut self, item: &'a ast::Item, keyword: &str) -> Option<Access> {
        self.ensure_one_age(&item.name, keyword)?;
        match self.access(item, false)? {
            access @ Access { index: Some(Index::Fixed(_)), .. } => Some(access),
            _ => {
                self.fail(Code::WrongKind, item.span, format!("`{keyword}` needs a fixed row"), "name it by its number")
            }
        }
    }

    /// Lowers one input of derived data. An array's name alone stands for all its rows.
    fn input(&mut self, item: &'a ast::Item) -> Option<Access> {
        self.ensure_one_age(&item.name, "from")?;
        match self.data.get_full(item.name.value.as_str()) {
            Some((position, _, Some(array))) if item.key.is_empty() && item.columns.is_empty() => {
                let key = array.dimensions.iter().cloned().map(Subscript::Any).collect();
                Some(Access::new(DataId::from(position), array, key, array.all_columns()))
            }
            _ => self.listed(item),
        }
    }

    /// Lowers the inputs of derived data. All data must be declared first, since an input may come after what is made
    /// from it.
    pub(super) fn derive_data(&mut self) {
        for declared in &self.file.data {
            if !declared.inputs.is_empty() {
                self.ensure_one_age(&declared.name, "from");
            }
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
            let Access { data, rows, .. } = self.one_item(written, "consistent")?;
            let item = Item { data, row: *rows.start() };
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
        let BoundedIndex { index: left, values: a } = self.as_index(left, span)?;
        let BoundedIndex { index: right, values: b } = self.as_index(right, span)?;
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

    pub(super) fn as_index(&mut self, value: &Value, span: Span) -> Option<BoundedIndex> {
        match (value, value.as_integer()) {
            (Value::Picked(index, values), _) => {
                Some(BoundedIndex { index: Index::clone(index), values: values.clone() })
            }
            (_, Some(row)) => Some(BoundedIndex::fixed(row)),
            (Value::Number(number), None) if number.is_integer() => {
                self.fail(Code::Limit, span, "this index is too large", format!("keep it within {}", limits::INTEGER))
            }
            _ => self.wrong_kind(span, "a whole number as an index", value, "3"),
        }
    }
}

/// Returns a table as it is declared, such as `stock[1..9][1..60]`.
fn shape(data: &Data) -> String {
    data.dimensions
        .iter()
        .fold(data.name.clone(), |text, values| format!("{text}[{}..{}]", values.start(), values.end()))
}
