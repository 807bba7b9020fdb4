//! The syntax tree and the parser of pattern files, whose notation `docs/internals/patterns.md` describes.

use utran_automata::{Binder, Declaration, Edge, Expr, Formula, Location, LocationKind, Name, Parser, Stage};
use utran_graph::{Time, Unit};
use utran_source::{Diagnostic, SourceId, Span, Spanned};

use crate::error::PatternError;
use crate::summary::Stated;

/// The update `tell(what, who, detail)` reports a trace event.
pub const TELL: &str = "tell";
const COMMENT_WIDTH: usize = 117;

#[derive(Debug, Default)]
pub struct File {
    pub patterns: Vec<Pattern>,
    /// The name and the value of each `option`.
    pub options: Vec<(Spanned<Name>, bool)>,
    /// The name and the value of each `time`, and whether the value has a unit.
    pub times: Vec<(Spanned<Name>, Time, bool)>,
    pub errors: Vec<PatternError>,
    /// What the file states of its protocol's summary.
    pub stated: Stated,
}

#[derive(Debug)]
pub struct Pattern {
    /// Whether it is written `replace pattern`, and so is meant to take the place of one of utran's.
    pub replaces: bool,
    pub name: Name,
    pub span: Span,
    /// The first sentence of the comment above it, which introduces what it makes in an export.
    pub summary: String,
    pub parameters: Vec<Name>,
    /// Further parameters, whose arguments no `use` passes. They are among those that the planner has supplied for a
    /// pattern around this one.
    pub given: Vec<Name>,
    /// The places, besides `entry` and `exit`, that a pattern around this one must have.
    pub joins: Vec<Name>,
    pub items: Vec<Spanned<Item>>,
}

#[derive(Debug)]
pub enum Item {
    Shared(Vec<Declaration>),
    Local(Vec<Declaration>),
    Automaton { name: Expr, role: Option<String>, items: Vec<Spanned<Item>> },
    Points(Vec<Name>),
    Location { location: Location, lasts: Option<Name>, times: Vec<[Expr; 2]>, shows: Vec<Shown> },
    Edge(Box<Arrow>),
    Use { chain: Vec<Used>, from: Name, to: Name },
    If { condition: Expr, then: Vec<Spanned<Item>>, otherwise: Vec<Spanned<Item>> },
    Query(Claim),
    Shows { property: Name, condition: Expr },
    Refuse { message: String, hint: String },
}

/// A property whose bad event it is to be in a location.
#[derive(Debug)]
pub struct Shown {
    pub property: Name,
    /// The location shows the property only if this holds.
    pub condition: Expr,
}

/// An edge between places that are still names.
#[derive(Debug)]
pub struct Arrow {
    pub source: Name,
    pub target: Name,
    pub labels: Edge,
    pub draw: Option<Draw>,
    pub due: bool,
}

/// The uniform choice of a value of the binder's type that is less than `below`.
#[derive(Debug)]
pub struct Draw {
    pub binder: Binder,
    pub below: Option<Expr>,
}

/// One link of a `use`: a pattern with its arguments or, if there are no brackets, a parameter that holds patterns.
#[derive(Debug)]
pub struct Used {
    pub name: Name,
    pub arguments: Option<Vec<Expr>>,
    /// The link is left out unless this holds.
    pub condition: Expr,
}

/// A `query` that is stored in the exported model.
#[derive(Debug)]
pub struct Claim {
    pub label: String,
    pub proof_label: Option<String>,
    pub about: Option<Name>,
    pub formula: Formula<Expr>,
}

type Parsed<T> = Result<T, Diagnostic>;

pub fn parse(source: SourceId, text: &str) -> Parsed<File> {
    let mut parser = Parser::new(source, text);
    let mut file = File::default();
    while !parser.at_end() {
        if parser.eat("option") {
            let name = Spanned { span: parser.span(), value: parser.name()? };
            parser.expect("=")?;
            let value = parser.eat("true")
                || parser.eat("false").then_some(false).ok_or(parser.expected("`true` or `false`"))?;
            file.options.push((name, value));
        } else if parser.eat("time") {
            let name = Spanned { span: parser.span(), value: parser.name()? };
            parser.expect("=")?;
            let (time, has_unit) = time(&mut parser)?;
            file.times.push((name, time, has_unit));
        } else if parser.eat("error") {
            file.errors.push(PatternError::parse(&mut parser)?);
        } else if matches!(parser.peek(), "pattern" | "replace") {
            let summary = first_sentence(&parser.comment().join(" ")).into();
            let replaces = parser.eat("replace");
            parser.expect("pattern")?;
            let Spanned { value: name, span } = parser.spanned(Parser::name)?;
            let parameters = parser.bracketed(Parser::name)?;
            let given = clause(&mut parser, "given", names)?.unwrap_or_default();
            let joins = clause(&mut parser, "joins", names)?.unwrap_or_default();
            let items = parser.braced(item)?;
            file.patterns.push(Pattern { replaces, name, span, summary, parameters, given, joins, items });
        } else if !file.stated.parse_one(&mut parser)? {
            return Err(parser.expected(
                "`pattern`, `replace`, `option`, `time`, `error`, or one each of `counted`, \
                 `waits`, `ceilings` and `validates`",
            ));
        }
    }
    Ok(file)
}

fn first_sentence(text: &str) -> &str {
    // A number follows an abbreviation, as in "Fig. 2".
    let is_last = |at: &usize| !text[at + 2..].starts_with(|next: char| next.is_ascii_digit());
    text.match_indices(". ").map(|(at, _)| at).find(is_last).map_or(text, |at| &text[..=at])
}

fn time(parser: &mut Parser) -> Parsed<(Time, bool)> {
    let digits = parser.peek();
    let unexpected = parser.expected("a time like `5ms`");
    let is_modest = |number: &Time| *number <= i128::from(u32::MAX).into() && (number * 1_000_000_000).is_integer();
    let number =
        utran_graph::numeral::value(digits).filter(|it| is_modest(it) && parser.eat(digits)).ok_or(unexpected)?;
    let unit = Unit::ALL.into_iter().find(|unit| parser.eat(unit.name()));
    Ok(unit.map_or((number, false), |unit| (number * unit.seconds(), true)))
}

impl Pattern {
    /// Returns the lines of the comment that introduces what the pattern makes.
    pub fn introduction(&self) -> Vec<String> {
        let text = format!("Pattern `{}`. {}", self.name, self.summary);
        let options = textwrap::Options::new(COMMENT_WIDTH).word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::wrap(text.trim_end(), options).into_iter().map(String::from).collect()
    }

    /// Returns its items at every depth, each with whether it stands inside an `if`.
    pub fn all_items(&self) -> Vec<(&Item, bool)> {
        let mut all = Vec::from_iter(self.items.iter().map(|item| (&item.value, false)));
        let mut next = 0;
        while let Some(&(item, is_conditional)) = all.get(next) {
            match item {
                Item::Automaton { items, .. } => all.extend(items.iter().map(|item| (&item.value, is_conditional))),
                Item::If { then, otherwise, .. } => {
                    all.extend(then.iter().chain(otherwise).map(|item| (&item.value, true)))
                }
                Item::Shared(_)
                | Item::Local(_)
                | Item::Points(_)
                | Item::Location { .. }
                | Item::Edge(_)
                | Item::Use { .. }
                | Item::Query(_)
                | Item::Shows { .. }
                | Item::Refuse { .. } => {}
            }
            next += 1;
        }
        all
    }
}

impl Item {
    /// Returns the links of the item if it is a `use`, and otherwise none.
    pub fn uses(&self) -> &[Used] {
        if let Self::Use { chain, .. } = self { chain } else { &[] }
    }
}

fn clause<'a, T>(
    parser: &mut Parser<'a>,
    word: &str,
    read: impl FnOnce(&mut Parser<'a>) -> Parsed<T>,
) -> Parsed<Option<T>> {
    parser.eat(word).then(|| read(parser)).transpose()
}

fn names(parser: &mut Parser) -> Parsed<Vec<Name>> {
    parser.separated(Parser::name)
}

fn item(parser: &mut Parser) -> Parsed<Spanned<Item>> {
    let span = parser.span();
    let unexpected = parser.expected(
        "`shared`, `local`, `automaton`, `point`, `location`, `edge`, `use`, `if`, `query`, `shows` or `refuse`",
    );
    let value = match parser.name().as_deref() {
        Ok("shared") => Item::Shared(parser.braced(declarations)?.concat()),
        Ok("local") => Item::Local(parser.braced(declarations)?.concat()),
        Ok("automaton") => {
            let name = Expr::Name(parser.name()?);
            let role = if parser.peek() == "{" { None } else { Some(parser.quoted()?.into()) };
            Item::Automaton { name, role, items: parser.braced(item)? }
        }
        Ok("point") => Item::Points(names(parser)?),
        Ok("location") => location(parser)?,
        Ok("edge") => Item::Edge(arrow(parser)?.into()),
        Ok("use") => Item::Use {
            chain: parser.separated(used)?,
            from: clause(parser, "from", Parser::name)?.unwrap_or("entry".into()),
            to: clause(parser, "to", Parser::name)?.unwrap_or("exit".into()),
        },
        Ok("if") => {
            let condition = parser.expression()?;
            let then = parser.braced(item)?;
            let branch = |parser: &mut Parser| {
                if parser.peek() == "if" { Ok(vec![parser.nested(item)?]) } else { parser.braced(item) }
            };
            Item::If { condition, then, otherwise: clause(parser, "else", branch)?.unwrap_or_default() }
        }
        Ok("query") => Item::Query(claim(parser)?),
        Ok("shows") => {
            let property = parser.name()?;
            parser.expect("when")?;
            Item::Shows { property, condition: parser.expression()? }
        }
        Ok("refuse") => {
            let message = parser.quoted()?.into();
            parser.expect("hint")?;
            Item::Refuse { message, hint: parser.quoted()?.into() }
        }
        _ => return Err(unexpected),
    };
    Ok(Spanned { value, span: parser.since(span) })
}

fn declarations(parser: &mut Parser) -> Parsed<Vec<Declaration>> {
    let start = parser.span();
    let declared = parser.declaration()?;
    let written = Some(parser.since(start));
    Ok(declared.into_iter().map(|declaration| Declaration { written, ..declaration }).collect())
}

fn location(parser: &mut Parser) -> Parsed<Item> {
    fn word<T: Default, const N: usize>(parser: &mut Parser, words: [(&str, T); N]) -> T {
        words.into_iter().find(|(word, _)| parser.eat(word)).map(|(_, value)| value).unwrap_or_default()
    }
    use LocationKind::{Branchpoint, Committed, Urgent};
    let location = Location {
        name: parser.name()?,
        kind: word(parser, [("urgent", Urgent), ("committed", Committed), ("branchpoint", Branchpoint)]),
        stage: word(parser, [("later", Stage::Later), ("last", Stage::Last)]),
        invariant: clause(parser, "while", Parser::expression)?,
        rate: clause(parser, "rate", Parser::expression)?,
        stopped: clause(parser, "stops", Parser::place)?,
        ..Location::default()
    };
    let lasts = clause(parser, "lasts", Parser::name)?;
    let times = clause(parser, "times", |parser| parser.separated(measure))?.unwrap_or_default();
    let shown = |parser: &mut Parser| Ok(Shown { property: parser.name()?, condition: trailing_condition(parser)? });
    let shows = clause(parser, "shows", |parser| parser.separated(shown))?.unwrap_or_default();
    Ok(Item::Location { location, lasts, times, shows })
}

/// Reads `SERIES[index]`.
fn measure(parser: &mut Parser) -> Parsed<[Expr; 2]> {
    let series = Expr::Name(parser.name()?);
    parser.expect("[")?;
    let index = parser.expression()?;
    parser.expect("]").map(|()| [series, index])
}

fn arrow(parser: &mut Parser) -> Parsed<Arrow> {
    let source = parser.name()?;
    parser.expect("->")?;
    let target = parser.name()?;
    let draw = |parser: &mut Parser| {
        Ok(Draw { binder: parser.binder()?, below: clause(parser, "below", Parser::expression)? })
    };
    let due = parser.eat("due");
    let draw = clause(parser, "draw", draw)?;
    let labels = Edge {
        selects: clause(parser, "select", |parser| parser.separated(Parser::binder))?.unwrap_or_default(),
        weight: clause(parser, "weight", Parser::expression)?,
        guard: clause(parser, "when", Parser::expression)?,
        sync: clause(parser, "sync", Parser::sync)?,
        updates: clause(parser, "do", |parser| parser.separated(Parser::expression))?.unwrap_or_default(),
        ..Edge::default()
    };
    Ok(Arrow { source, target, labels, draw, due })
}

fn used(parser: &mut Parser) -> Parsed<Used> {
    Ok(Used {
        name: parser.name()?,
        arguments: (parser.peek() == "(").then(|| parser.bracketed(Parser::expression)).transpose()?,
        condition: trailing_condition(parser)?,
    })
}

/// Reads `if CONDITION`, or returns `true`. With a block after it, an `if` starts the next item and is not read.
fn trailing_condition(parser: &mut Parser) -> Parsed<Expr> {
    let condition =
        |parser: &mut Parser| Ok(clause(parser, "if", Parser::expression)?.filter(|_| parser.peek() != "{"));
    Ok(parser.attempt(condition)?.unwrap_or(Expr::Bool(true)))
}

fn claim(parser: &mut Parser) -> Parsed<Claim> {
    let label = parser.quoted()?.into();
    let proof_label = clause(parser, "or", Parser::quoted)?.map(String::from);
    let about = clause(parser, "about", Parser::name)?;
    let formula = if parser.eat("always") {
        Formula::Always(parser.expression()?)
    } else if parser.eat("eventually") {
        Formula::Eventually(parser.expression()?)
    } else {
        let cause = parser.expression()?;
        parser.expect("-->")?;
        Formula::LeadsTo(cause, parser.expression()?)
    };
    Ok(Claim { label, proof_label, about, formula })
}
