//! A process that is described by its variables, as `docs/reference/broadcast.md` says.

mod expand;
mod term;

use foldhash::HashMap;
use indexmap::IndexSet;
use utran_automata::{Expr, Name, Parser};
use utran_source::{Code, Diagnostic, SourceId, Span, Spanned};

use self::term::{Meaning, Place, Sort, Term};
use super::Parsed;
use crate::system::{Goal, System};

/// One variable has at most this many values.
const MAX_VALUES: i64 = 1 << 16;
/// An array has at most this many items.
const MAX_ITEMS: i64 = 32;

#[derive(Default)]
struct Description {
    /// Each item of an array is a variable of its own.
    variables: Vec<Variable>,
    rules: Vec<Rule>,
    claims: Vec<Never>,
    symbols: IndexSet<Name>,
}

struct Variable {
    name: String,
    owner: Owner,
    sort: Sort,
    /// The variable starts with the first of these values.
    values: Vec<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Shared,
    Process,
    /// The variable is chosen anew for each firing.
    Rule,
}

struct Rule {
    name: Spanned<Name>,
    choices: Vec<usize>,
    /// The first part is the process that acts, and the others take part in its rendezvous.
    parts: Vec<Part>,
    /// The rule cannot fire while any other process meets one of these conditions.
    blockers: Vec<Term>,
    of_others: Vec<(Place, Term)>,
}

#[derive(Default)]
struct Part {
    conditions: Vec<Term>,
    assignments: Vec<(Place, Term)>,
}

struct Never {
    name: Spanned<Name>,
    choices: Vec<usize>,
    /// Each condition must be met by a different process.
    conditions: Vec<Term>,
}

struct Reader<'a> {
    parser: Parser<'a>,
    names: HashMap<Name, Meaning>,
    description: Description,
}

pub fn read(source: SourceId, text: &str, settings: &[(String, String)]) -> Parsed<(System, Vec<Goal>)> {
    let mut reader =
        Reader { parser: Parser::new(source, text), names: HashMap::default(), description: Description::default() };
    let mut constants = Vec::new();
    while !reader.parser.at_end() {
        let unexpected = reader.parser.expected("`const`, `shared`, `local`, `rule` or `never`");
        match reader.parser.name().as_deref() {
            Ok("const") => constants.push(reader.constant(settings)?),
            Ok("shared") => _ = reader.variable(Owner::Shared)?,
            Ok("local") => _ = reader.variable(Owner::Process)?,
            Ok("rule") => reader.rule()?,
            Ok("never") => reader.never()?,
            _ => return Err(unexpected),
        }
    }
    if let Some((name, _)) = settings.iter().find(|(name, _)| !constants.iter().any(|known| known == name)) {
        return Err(Diagnostic::unknown(
            "constant",
            name,
            None,
            constants.iter().map(Name::as_str),
            "declare it with `const`",
        ));
    } else if reader.description.claims.is_empty() {
        return Err(reader.parser.expected("something to check, like `never both { inside  another inside }`"));
    }
    reader.description.expand()
}

impl Reader<'_> {
    fn constant(&mut self, settings: &[(String, String)]) -> Parsed<Name> {
        let name = self.parser.spanned(Parser::name)?;
        let mut value = self.parser.expect("=").and_then(|()| self.number())?;
        if let Some((_, text)) = settings.iter().rfind(|(set, _)| name.value == set) {
            let error =
                |_| Diagnostic::error(Code::BadValue, None, format!("`{text}` is no whole number"), "write it like 4");
            value = text.trim().parse::<i32>().map_err(error)?.into();
        }
        self.declare(&name, Meaning::Constant(value, Sort::Number)).map(|()| name.value)
    }

    /// Reads the declaration of a variable, and returns its name and its position.
    fn variable(&mut self, owner: Owner) -> Parsed<(Name, usize)> {
        let name = self.parser.spanned(Parser::name)?;
        let first = self.description.variables.len();
        let items = if owner != Owner::Rule && self.parser.eat("[") { Some(self.number()?) } else { None };
        items.map_or(Ok(()), |_| self.parser.expect("]")).and_then(|()| self.parser.expect(":"))?;
        let (sort, values) = self.values()?;
        if values.is_empty() || items.is_some_and(|items| !(1..=MAX_ITEMS).contains(&items)) {
            let hint = format!("it needs 1 to {MAX_VALUES} values, and an array 1 to {MAX_ITEMS} items");
            return Err(Diagnostic::error(Code::BadValue, name.span, "this is empty, or too large", hint));
        }
        let names = items.map_or(vec![name.value.to_string()], |items| {
            (0..items).map(|it| format!("{}[{it}]", name.value)).collect()
        });
        self.description.variables.extend(names.into_iter().map(|name| Variable {
            name,
            owner,
            sort: sort.clone(),
            values: values.clone(),
        }));
        self.declare(&name, Meaning::Variable { first, items, sort, owner }).map(|()| (name.value, first))
    }

    fn values(&mut self) -> Parsed<(Sort, Vec<i64>)> {
        if self.parser.eat("bool") {
            return Ok((Sort::Truth, vec![0, 1]));
        } else if !self.parser.eat("{") {
            let low = self.number()?;
            let high = self.parser.expect("to").and_then(|()| self.number())?;
            return Ok((Sort::Number, if high - low < MAX_VALUES { (low..=high).collect() } else { Vec::new() }));
        }
        let mut values = IndexSet::new();
        for name in self.parser.separated(|parser| parser.spanned(Parser::name))? {
            let (symbol, is_new) = self.description.symbols.insert_full(name.value.clone());
            if is_new {
                self.declare(&name, Meaning::Constant(symbol as i64, Sort::Symbol(vec![symbol as i64])))?;
            }
            values.insert(symbol as i64);
        }
        self.parser.expect("}").map(|()| (Sort::Symbol(values.iter().copied().collect()), values.into_iter().collect()))
    }

    fn declare(&mut self, name: &Spanned<Name>, meaning: Meaning) -> Parsed<()> {
        self.names.insert(name.value.clone(), meaning).map_or(Ok(()), |_| Err(duplicate(name)))
    }

    /// Reads a name, its `for`s and its braces. `clause` reads one of the clauses between the braces.
    fn block(&mut self, mut clause: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<(Spanned<Name>, Vec<usize>)> {
        let name = self.parser.spanned(Parser::name)?;
        let mut choices = Vec::new();
        while self.parser.eat("for") {
            choices.push(self.variable(Owner::Rule)?);
        }
        self.parser.expect("{")?;
        while !self.parser.eat("}") {
            clause(self)?;
        }
        choices.iter().for_each(|(name, _)| _ = self.names.remove(name));
        Ok((name, choices.into_iter().map(|(_, position)| position).collect()))
    }

    fn rule(&mut self) -> Parsed<()> {
        let mut parts = vec![Part::default()];
        let mut blockers = Vec::new();
        let mut of_others = Vec::new();
        let (name, choices) = self.block(|this| {
            let last = parts.len() - 1;
            if this.parser.eat("when") {
                parts[last].conditions.push(this.expression(&Sort::Truth)?);
            } else if this.parser.eat("do") {
                parts[last].assignments.extend(this.assignments(true)?);
            } else if this.parser.eat_all(&["with", "another"]) {
                parts.push(Part::default());
            } else if this.parser.eat_all(&["unless", "another"]) {
                blockers.push(this.expression(&Sort::Truth)?);
            } else if this.parser.eat("others") {
                of_others.extend(this.assignments(false)?);
            } else {
                return Err(this.parser.expected("`when`, `do`, `with another`, `unless another`, `others` or `}`"));
            }
            Ok(())
        })?;
        self.description.rules.push(Rule { name, choices, parts, blockers, of_others });
        Ok(())
    }

    fn never(&mut self) -> Parsed<()> {
        let mut conditions = Vec::new();
        let (name, choices) = self.block(|this| {
            if !conditions.is_empty() {
                this.parser.expect("another")?;
            }
            this.expression(&Sort::Truth).map(|condition| conditions.push(condition))
        })?;
        if self.description.claims.iter().any(|claim| claim.name.value == name.value) {
            return Err(duplicate(&name));
        } else if conditions.is_empty() {
            return Err(wrong(name.span, "this has no condition", "write it like `{ inside  another inside }`"));
        }
        self.description.claims.push(Never { name, choices, conditions });
        Ok(())
    }

    fn assignments(&mut self, may_set_shared: bool) -> Parsed<Vec<(Place, Term)>> {
        let written = self.parser.separated(|parser| parser.spanned(Parser::expression))?;
        let assignment = |Spanned { value, span }: &Spanned<Expr>| {
            let Expr::Assign(None, place, value) = value else {
                return Err(wrong(*span, "this is no assignment", "write it like `x = 1`"));
            };
            match Place::resolve(place, &self.names, *span)? {
                (_, _, Owner::Rule) => Err(wrong(*span, "a `for` cannot be assigned", "assign a variable")),
                (_, _, Owner::Shared) if !may_set_shared => {
                    Err(wrong(*span, "the others can only set their own variables", "set it after `do`"))
                }
                (place, sort, _) => Ok((place, Term::of_sort(value, &sort, &self.names, *span)?)),
            }
        };
        written.iter().map(assignment).collect()
    }

    fn expression(&mut self, sort: &Sort) -> Parsed<Term> {
        let Spanned { value, span } = self.parser.spanned(Parser::expression)?;
        Term::of_sort(&value, sort, &self.names, span)
    }

    fn number(&mut self) -> Parsed<i64> {
        let span = self.parser.span();
        let value = self.expression(&Sort::Number)?.value(&[]).ok().filter(|value| i32::try_from(*value).is_ok());
        value.ok_or_else(|| wrong(span, "this is no constant", "use numbers and `const`s"))
    }
}

fn duplicate(name: &Spanned<Name>) -> Diagnostic {
    Diagnostic::error(Code::Duplicate, name.span, format!("there already is a `{}`", name.value), "rename one")
}

fn wrong(span: Span, message: &str, hint: &str) -> Diagnostic {
    Diagnostic::error(Code::WrongKind, span, message, hint)
}
