//! `include` and `tasks`, in whose place the declarations of another file are read.

use std::collections::HashSet;
use std::mem::replace;

use utran_graph::keywords::{Declaration, Keyword};
use utran_source::{Code, Diagnostic};

use super::{Parsed, Parser, Spacing};
use crate::ast::File;
use crate::lex::{self, Kind};

impl Parser<'_> {
    pub(super) fn part(&mut self, keyword: Declaration, file: &mut File) -> Parsed<()> {
        if self.peek().kind != Kind::Quoted {
            let example = if keyword == Declaration::Tasks { "tasks.csv" } else { "other.utran" };
            return Err(self.expected("a path in quotes", format!("write it like `{} \"{example}\"`", keyword.word())));
        }
        let path = self.advance().span;
        let Some(part) = self.sources.linked(path) else {
            file.unread.push(path);
            return Ok(());
        };
        if !self.entered.insert(part) {
            return Ok(());
        }
        let tokens = lex::tokens(part, self.sources.text(part));
        let spacings = replace(&mut self.spacings, vec![Spacing::Ordinary; tokens.len()]);
        let outer = (replace(&mut self.tokens, tokens), spacings, replace(&mut self.next, 0));
        let declared = file.data.len();
        self.declarations(file);
        if let Some(table) = self.sources.table(part) {
            self.has_units |= table.has_units;
            self.implied.extend(file.data.drain(declared..));
        }
        (self.tokens, self.spacings, self.next) = outer;
        Ok(())
    }

    /// Declares the data that tables name and no file declares.
    pub(super) fn declare_implied_data(&mut self, file: &mut File) {
        let declared: HashSet<_> = file.data.iter().map(|data| data.name.value.clone()).collect();
        let mut added = HashSet::new();
        for data in self.implied.drain(..).filter(|data| !declared.contains(&data.name.value)) {
            let name = &data.name.value;
            // As data of its own, it would conflict with nothing that uses the whole.
            if let Some((whole, _)) = name.split_once('.').filter(|(whole, _)| declared.contains(*whole)) {
                let message = format!("`{name}` may be a column of `{whole}`, or other data");
                let hint = format!("name `{whole}` as a whole, or declare `data {}`", lex::quote(name));
                self.diagnostics.push(Diagnostic::error(Code::WrongKind, data.name.span, message, hint));
            } else if added.insert(name.clone()) {
                file.data.push(data);
            }
        }
    }
}
