//! What holds for the whole design: its scope, its isolation and its data.

use std::collections::BTreeMap;

use foldhash::HashSet;
use utran_graph::keywords::{CheckAttribute, DataAttribute, Declaration, Keyword};
use utran_source::Code;

use super::text::Line;
use super::{Translation, bracketed, nonzero, statement, verbatim};
use crate::applications::Application;
use crate::problem::{Checked, Problem};
use crate::profile::keywords::{KeywordTag, OF_PLATFORM_DATA, database_tags};
use crate::profile::{SETTINGS, Stereotype, Type};

impl Translation<'_> {
    /// Returns the paragraphs of `system`, `const`, `database`, the other declarations of the scope, and `check`.
    pub(super) fn settings(&mut self) -> Checked<[Vec<Line>; 5]> {
        let mut scopes = self.applications.of(Stereotype::RTDBMSScope);
        let scope = scopes.next();
        let second = scopes.next();
        if let Some(second) = second {
            return Err(Problem::error(
                Code::Duplicate,
                second.base,
                "this is a second «RTDBMSScope»",
                "a file describes one database: export each on its own",
            ));
        }
        scope.into_iter().try_for_each(|scope| self.check_scope(scope))?;
        let mut isolation =
            self.applications.of(Stereotype::IsolationSpecification).map(|comment| (comment, settings(comment)));
        let mut database = scope.map(settings).unwrap_or_default();
        if let Some((_, first)) = isolation.next() {
            if let Some((other, _)) = isolation
                .find(|(_, lines)| !lines.iter().map(|line| &line.text).eq(first.iter().map(|line| &line.text)))
            {
                return Err(Problem::error(
                    Code::Unsupported,
                    other.base,
                    "this «IsolationSpecification» differs from an earlier one",
                    "a database has one level and one concurrency control",
                ));
            }
            database.extend(first);
        }
        let named = scope
            .map(|scope| scope.base)
            .or_else(|| self.model.elements.iter().position(|element| element.get("name").is_some()));
        let heading = named.map(|named| Line::new(named, format!("system {}", self.name(named))));
        let of_scope = |tags: &[KeywordTag]| scope.map(|scope| verbatim(scope, tags)).unwrap_or_default();
        let check = Vec::from_iter(CheckAttribute::ALL.iter().copied().map(KeywordTag::of));
        let block = |keyword: Declaration, body: Vec<Line>| {
            Vec::from_iter(
                body.first().map(|first| first.element).map(|element| Line::block(element, keyword.word(), body)),
            )
        };
        Ok([
            Vec::from_iter(heading),
            of_scope(&[KeywordTag::of_declaration(Declaration::Const)]),
            block(Declaration::Database, database),
            of_scope(
                &[
                    Declaration::Consistent,
                    Declaration::Modes,
                    Declaration::Device,
                    Declaration::Partition,
                    Declaration::Chain,
                ]
                .map(KeywordTag::of_declaration),
            ),
            block(Declaration::Check, of_scope(&check)),
        ])
    }

    fn check_scope(&mut self, scope: &Application) -> Checked<()> {
        if scope.omits_defaults && !scope.has("Sched") && !scope.has("scheduling") {
            self.problems.warn(Problem::error(
                Code::BadValue,
                scope.base,
                "`Sched` is not set, so it is FIFO and priorities have no effect",
                "set it to Priority, or the tag `scheduling` to `fifo` if that is meant",
            ));
        }
        let listed = HashSet::from_iter(self.listed_transactions(scope)?);
        let unlisted = self.applications.all().filter(|other| {
            other.stereotype == Stereotype::Transaction && !listed.is_empty() && !listed.contains(&other.base)
        });
        for transaction in unlisted {
            self.problems.warn(Problem::error(
                Code::Unused,
                transaction.base,
                "this is not among the `transactions` of the «RTDBMSScope»",
                "it is checked with the others; to leave it out, take its stereotype off",
            ));
        }
        Ok(())
    }

    /// Returns the declaration of each «DataItem», by its `did`.
    pub(super) fn declared_data(&mut self) -> BTreeMap<i64, Line> {
        let declarations = self.applications.of(Stereotype::DataItem).filter_map(|item| {
            let declaration = self.data_item(item);
            self.problems.keep(declaration)
        });
        declarations.collect()
    }

    fn data_item(&mut self, item: &Application) -> Checked<(i64, Line)> {
        let did = item.id("did")?;
        let name = self.name(item.base);
        if let Some((other, _)) = self.data.insert(did, (name.clone(), item.base)) {
            return Err(Problem::error(
                Code::Duplicate,
                item.base,
                format!("`{other}` has the `did` {did} too"),
                "give each item its own",
            ));
        }
        let rows = item.text("rows").map(bracketed).unwrap_or_default();
        let validity = nonzero(item, "absValidity")?.map(|limit| statement(item.base, DataAttribute::ValidFor, limit));
        let lists = verbatim(item, &[DataAttribute::Columns, DataAttribute::From].map(KeywordTag::of));
        let of_platform = verbatim(item, &OF_PLATFORM_DATA.map(KeywordTag::of));
        let body = Some([lists, of_platform, Vec::from_iter(validity)].concat()).filter(|body| !body.is_empty());
        Ok((did, Line { body, ..Line::new(item.base, format!("data {name}{rows}")) }))
    }
}

/// Returns the settings of the database that an application states. An added tag overrides UTRAN's enumerations.
fn settings(application: &Application) -> Vec<Line> {
    let literals = application.stereotype.tags().filter_map(|(tag, ty)| match ty {
        Type::Choice(enumeration) => {
            Some((tag, application.text(tag).or(application.omits_defaults.then_some(enumeration.literals[0]))?))
        }
        _ => None,
    });
    let stated =
        literals.filter_map(|chosen| SETTINGS.into_iter().find(|(tag, literal, ..)| (*tag, *literal) == chosen));
    let stated = stated.filter(|(.., keyword, word)| {
        !application.has(keyword.word()) && !matches!(*word, "fixed_priority" | "two_phase_locking" | "none")
    });
    stated
        .map(|(.., keyword, word)| statement(application.base, keyword, word))
        .chain(verbatim(application, &database_tags(application.stereotype)))
        .collect()
}
