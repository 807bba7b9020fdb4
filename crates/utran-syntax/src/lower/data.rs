//! The declarations of data: their indices and columns.

use utran_graph::keywords::DataAttribute;
use utran_graph::{Data, limits};
use utran_source::Code;

use super::Lowering;
use crate::ast::{self, Name};

impl<'a> Lowering<'a> {
    pub(super) fn declare_data(&mut self) {
        let mut items = 0;
        for (name, declared) in self.by_name(self.file.data.iter().map(|data| (&data.name, data))) {
            let mut valid_for = None;
            let mut columns = Some(Vec::new());
            let settings = self.settings(&declared.settings);
            for (key, value) in settings.iter() {
                match key {
                    DataAttribute::ValidFor => valid_for = self.time(value),
                    DataAttribute::Columns => columns = self.columns(value.value.names()),
                    // The inputs are lowered once all data is declared.
                    DataAttribute::From => {}
                    DataAttribute::OnDemand
                        if !declared.dimensions.is_empty()
                            || settings.get(DataAttribute::ValidFor).is_none()
                            || settings.get(DataAttribute::Columns).is_some() =>
                    {
                        let message = "only a single item with a `valid_for` and no columns is refreshed on demand";
                        self.report(Code::Misplaced, value.span, message, "declare such an item of its own");
                    }
                    // The refresh is lowered with each read, and the other two go together.
                    DataAttribute::OnDemand | DataAttribute::Locking | DataAttribute::Ceiling => {}
                }
            }
            let lock = self.lock_choice(&settings, [DataAttribute::Locking, DataAttribute::Ceiling]);
            let data = self.rows(declared, limits::ITEMS - items).zip(columns);
            let data = data.map(|(data, columns)| Data { valid_for, columns, lock, ..data });
            items += data.as_ref().map_or(0, Data::item_count);
            self.data.insert(name, data);
        }
    }

    /// Lowers the indices of data, which may have this many rows.
    fn rows(&mut self, ast::Data { name, dimensions, .. }: &'a ast::Data, room: i64) -> Option<Data> {
        if let Some(extra) = dimensions.get(limits::DIMENSIONS) {
            let message = format!("a table has at most {} indices", limits::DIMENSIONS);
            return self.fail(Code::Limit, extra.span, message, "join some of them into one");
        }
        let dimensions = Vec::from_iter(dimensions.iter().map(|values| self.range(values)));
        let dimensions = dimensions.into_iter().collect::<Option<Vec<_>>>()?;
        if dimensions.iter().map(|values| values.end() - values.start() + 1).fold(1, i64::saturating_mul) > room {
            let message = format!("all data together has more than {} rows", limits::ITEMS);
            return self.fail(Code::Limit, name.span, message, "declare fewer rows");
        }
        // This bounds the number of each row, and each sum on the way to it.
        let farthest = dimensions.iter().fold(0_i64, |outer, values| {
            let index = values.start().abs().max(values.end().abs());
            outer.saturating_mul(values.end() - values.start() + 1).saturating_add(index)
        });
        if farthest > limits::ITEMS {
            let message = format!("the indices of `{}` are too large to number its rows by", name.value);
            return self.fail(Code::Limit, name.span, message, "let each start at 0");
        }
        Some(Data::new(name.value.clone(), name.span, dimensions))
    }

    fn columns(&mut self, names: &'a [Name]) -> Option<Vec<String>> {
        if let Some(extra) = names.get(limits::COLUMNS) {
            let message = format!("a table has at most {} columns", limits::COLUMNS);
            return self.fail(Code::Limit, extra.span, message, "make one of those that are always used together");
        }
        Some(self.by_name(names.iter().map(|name| (name, ()))).into_keys().map(String::from).collect())
    }
}
