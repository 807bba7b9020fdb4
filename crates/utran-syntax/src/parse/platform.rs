//! The declarations of partitions and of chains.

use utran_source::Span;

use super::{Parsed, Parser, Spacing, Vocabulary};
use crate::ast::{Chain, Partition};

impl Parser<'_> {
    pub(super) fn partition(&mut self, keyword: Span) -> Parsed<Partition> {
        const EXAMPLE: &str = "partition Flight { windows 0..20ms, 50ms..70ms }";
        let name = self.name()?;
        self.expect("{", EXAMPLE)?;
        self.mark(Spacing::Start);
        self.expect("windows", EXAMPLE)?;
        let windows = self.series(Self::expression)?;
        self.expect("}", EXAMPLE)?;
        Ok(Partition { span: self.since(keyword), name, windows })
    }

    pub(super) fn chain(&mut self, keyword: Span) -> Parsed<Chain> {
        let name = self.name()?;
        self.expect("{", "chain Brake { Sense -> speed -> Control  max_age 20ms }")?;
        self.mark(Spacing::Start);
        let mut path = vec![self.item()?];
        while self.eat("->") {
            path.push(self.item()?);
        }
        let mut settings = Vec::new();
        while !self.eat("}") {
            self.mark(Spacing::Start);
            let key = self.keyword(&Vocabulary::all("`->` or a limit"))?;
            settings.push(self.setting(key)?);
        }
        Ok(Chain { span: self.since(keyword), name, path, settings })
    }
}
