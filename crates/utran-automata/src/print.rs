//! Writes trees as text that every version of UPPAAL reads the same way.
//!
//! Our parser takes more of C than UPPAAL's does, so some statements are written as others that mean the same.

use std::fmt::{self, Display, Formatter};

use crate::{
    Automaton, Binder, Declaration, Declared, Direction, Expr, LocationKind, Operator, Parameter, Quantifier, Stage,
    Statement, Sync, Temporal, Type,
};

/// Displays the elements of a slice with commas between them.
pub struct Listed<'a, T>(pub &'a [T]);

impl<T: Display> Display for Listed<'_, T> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(n, element)| write!(f, "{}{element}", if n > 0 { ", " } else { "" }))
    }
}

const CONDITIONAL: u8 = 2;
const PREFIX: u8 = 14;
const ATOM: u8 = 15;

impl Expr {
    fn precedence(&self) -> u8 {
        match self {
            Self::Quantified(..) => 0,
            // The word operators have moved between versions of UPPAAL, so `imply` is bracketed wherever it matters.
            Self::Assign(..) | Self::Binary(Operator::Imply, ..) => 1,
            Self::Conditional(_) => CONDITIONAL,
            Self::Binary(op, ..) => op.precedence(),
            Self::Not(_) | Self::Negate(_) | Self::Int(..0) => PREFIX,
            Self::Real(value) if value.is_sign_negative() => PREFIX,
            Self::Int(_) | Self::Real(_) | Self::Bool(_) | Self::Name(_) | Self::Index(..) | Self::Field(..) => ATOM,
            Self::Call(..) | Self::Method(..) | Self::Postfix(..) | Self::List(_) | Self::Range(_) => ATOM,
            Self::Rate(_) | Self::Power(_) | Self::Temporal(..) => ATOM,
        }
    }

    /// Displays the expression, in brackets if it binds less tightly than `precedence`.
    fn operand(&self, precedence: u8) -> impl Display {
        fmt::from_fn(move |f| if self.precedence() < precedence { write!(f, "({self})") } else { self.fmt(f) })
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Int(value) => value.fmt(f),
            Self::Real(value) => write!(f, "{value:?}"),
            Self::Bool(value) => value.fmt(f),
            Self::Name(name) => name.fmt(f),
            Self::Index(array, index) => write!(f, "{}[{index}]", array.operand(ATOM)),
            Self::Field(record, name) => write!(f, "{}.{name}", record.operand(ATOM)),
            Self::Call(name, arguments) => write!(f, "{name}({})", Listed(arguments)),
            Self::Method(process, name, arguments) => write!(f, "{process}.{name}({})", Listed(arguments)),
            Self::Power(pair) => write!(f, "({} ** {})", pair[0].operand(ATOM), pair[1].operand(ATOM)),
            Self::Not(operand) => write!(f, "!{}", operand.operand(ATOM)),
            Self::Negate(operand) => write!(f, "-{}", operand.operand(ATOM)),
            Self::Binary(op, left, right) => {
                let precedence = op.precedence();
                write!(f, "{} {} {}", left.operand(precedence), op.symbol(), right.operand(precedence + 1))
            }
            Self::Conditional(parts) => {
                let [condition, then, otherwise] = parts.each_ref().map(|part| part.operand(CONDITIONAL + 1));
                write!(f, "{condition} ? {then} : {otherwise}")
            }
            Self::Assign(op, target, value) => {
                write!(
                    f,
                    "{} {}= {}",
                    target.operand(ATOM),
                    op.map_or("", Operator::symbol),
                    value.operand(CONDITIONAL)
                )
            }
            Self::Postfix(op, target) => write!(f, "{}{1}{1}", target.operand(ATOM), op.symbol()),
            Self::Quantified(quantifier, binder, body) => {
                let word = match quantifier {
                    Quantifier::Forall => "forall",
                    Quantifier::Exists => "exists",
                    Quantifier::Sum => "sum",
                };
                write!(f, "{word} ({binder}) {}", body.operand(ATOM))
            }
            Self::List(elements) => write!(f, "{{{}}}", Listed(elements)),
            Self::Range(ends) => write!(f, "int[{}]", Listed(&**ends)),
            Self::Rate(clock) => write!(f, "{}'", clock.operand(ATOM)),
            Self::Temporal(op, parts) => match &parts[..] {
                [from, to, left, right] => {
                    write!(f, "({left} {}[{from}, {to}] {right})", if *op == Temporal::Until { "U" } else { "R" })
                }
                operand => write!(f, "(X {})", Listed(operand)),
            },
        }
    }
}

impl Display for Binder {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} : {}", self.name, self.ty)
    }
}

impl Binder {
    /// Displays `type name[size]`, with `mark` before the name.
    fn declarator(&self, mark: &str) -> impl Display {
        fmt::from_fn(move |f| {
            let (element, sizes) = self.ty.dimensions();
            write!(f, "{element} {mark}{}", self.name)?;
            sizes.iter().try_for_each(|size| write!(f, "[{size}]"))
        })
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Bool => f.write_str("bool"),
            Self::Int(None) => f.write_str("int"),
            Self::Int(Some(range)) => write!(f, "int[{}]", Listed(&**range)),
            Self::Double => f.write_str("double"),
            Self::Clock => f.write_str("clock"),
            Self::Channel { broadcast, urgent } => {
                write!(f, "{}{}chan", if *urgent { "urgent " } else { "" }, if *broadcast { "broadcast " } else { "" })
            }
            Self::Named(name) => name.fmt(f),
            Self::Struct(fields) => {
                f.write_str("struct {")?;
                fields.iter().try_for_each(|field| write!(f, " {};", field.declarator("")))?;
                f.write_str(" }")
            }
            Self::Array(element, size) => write!(f, "{element}[{size}]"),
        }
    }
}

fn const_word(constant: bool) -> &'static str {
    if constant { "const " } else { "" }
}

impl Display for Parameter {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}{}", const_word(self.constant), self.binder.declarator(if self.by_reference { "&" } else { "" }))
    }
}

impl Display for Declaration {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.comment.iter().try_for_each(|line| writeln!(f, "// {line}"))?;
        match &self.declared {
            Declared::Type(binder) => write!(f, "typedef {};", binder.declarator("")),
            Declared::Variable { binder, constant, initial } => {
                write!(f, "{}{}", const_word(*constant), binder.declarator(""))?;
                initial.iter().try_for_each(|initial| write!(f, " = {initial}"))?;
                f.write_str(";")
            }
            Declared::Function(function) => {
                let parameters = Listed(&function.parameters);
                write!(f, "{} {}({parameters}) {}", function.returns, function.name, block(&function.body))
            }
        }
    }
}

impl Declaration {
    /// Displays declarations one to a line, with an empty line before each function and each comment. The ends of a
    /// range, as in `delay_min` and `delay_max`, share their line.
    pub fn listing(declarations: &[Self]) -> impl Display {
        fmt::from_fn(move |f| {
            let is_function = |declaration: &Self| matches!(declaration.declared, Declared::Function(_));
            let mut numbered = declarations.iter().enumerate().peekable();
            while let Some((n, declaration)) = numbered.next() {
                let stands_apart = is_function(declaration) || !declaration.comment.is_empty();
                if n > 0 && (stands_apart || is_function(&declarations[n - 1])) {
                    writeln!(f)?;
                }
                match numbered.next_if(|(_, next)| declaration.is_ended_by(next)) {
                    Some((_, max)) => writeln!(f, "{declaration} {max}"),
                    None => writeln!(f, "{declaration}"),
                }?;
            }
            Ok(())
        })
    }

    fn is_ended_by(&self, next: &Self) -> bool {
        let range = self.name().strip_suffix("_min").filter(|_| next.comment.is_empty());
        range.is_some_and(|range| next.name().strip_suffix("_max") == Some(range))
    }
}

fn indented(text: impl Display) -> impl Display {
    fmt::from_fn(move |f| {
        let indent = |line: &str| if line.is_empty() { "" } else { "  " };
        text.to_string().lines().try_for_each(|line| writeln!(f, "{}{line}", indent(line)))
    })
}

/// Prints a block. UPPAAL takes declarations only at the start of one, so a later declaration opens a block of its own.
fn block(statements: &[Statement]) -> String {
    let is_late = |pair: &[Statement]| !is_declaration(&pair[0]) && is_declaration(&pair[1]);
    let (own, rest) = statements.split_at(statements.windows(2).position(is_late).map_or(statements.len(), |n| n + 1));
    let nested = (!rest.is_empty()).then(|| block(rest));
    let lines = own.iter().map(Statement::to_string).chain(nested);
    format!("{{\n{}}}", String::from_iter(lines.map(|lines| indented(lines).to_string())))
}

fn is_declaration(statement: &Statement) -> bool {
    matches!(statement, Statement::Declare(_))
}

/// Displays a `for` loop as a `while` loop, since UPPAAL takes no empty clause in a `for`.
fn for_as_while(start: &[Expr], condition: &Expr, step: &[Expr], body: &[Statement]) -> impl Display {
    // What the body declares must not hide what the step names.
    let body = if body.iter().any(is_declaration) { vec![Statement::Block(body.into())] } else { body.into() };
    let body = [body, vec![Statement::Evaluate(step.into())]].concat();
    fmt::from_fn(move |f| {
        start.iter().try_for_each(|expr| writeln!(f, "{expr};"))?;
        write!(f, "while ({condition}) {}", block(&body))
    })
}

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Declare(declaration) => declaration.fmt(f),
            // UPPAAL has no comma statement.
            Self::Evaluate(exprs) => Vec::from_iter(exprs.iter().map(|expr| format!("{expr};"))).join("\n").fmt(f),
            Self::Block(body) => block(body).fmt(f),
            Self::If { condition, then, otherwise } => {
                write!(f, "if ({condition}) {}", block(then))?;
                match otherwise.as_slice() {
                    [] => Ok(()),
                    [chained @ Self::If { .. }] => write!(f, " else {chained}"),
                    otherwise => write!(f, " else {}", block(otherwise)),
                }
            }
            Self::While { condition, body } => write!(f, "while ({condition}) {}", block(body)),
            Self::DoWhile { body, condition } => write!(f, "do {} while ({condition});", block(body)),
            Self::For { start, condition, step, body } if start.is_empty() || step.is_empty() => {
                for_as_while(start, condition, step, body).fmt(f)
            }
            Self::For { start, condition, step, body } => {
                write!(f, "for ({}; {condition}; {}) {}", Listed(start), Listed(step), block(body))
            }
            Self::Each { binder, body } => write!(f, "for ({binder}) {}", block(body)),
            Self::Return(None) => f.write_str("return;"),
            Self::Return(Some(value)) => write!(f, "return {value};"),
        }
    }
}

impl Display for Sync {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}{}", self.channel, if self.direction == Direction::Send { "!" } else { "?" })
    }
}

/// Displays the declarations, and then each location with the edges that leave it, one to a line. That is all that the
/// automaton does, and nothing of what it is called or where it came from.
impl Display for Automaton {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        indented(Declaration::listing(&self.declarations)).fmt(f)?;
        let mut leaving = vec![Vec::new(); self.locations.len()];
        self.edges.iter().for_each(|edge| leaving[edge.source].push(edge));
        for (location, edges) in self.locations.iter().zip(leaving) {
            let kind = match location.kind {
                LocationKind::Normal => "",
                LocationKind::Urgent => " urgent",
                LocationKind::Committed => " committed",
                LocationKind::Branchpoint => " branchpoint",
            };
            let stage = match location.stage {
                Stage::First => "",
                Stage::Later => " later",
                Stage::Last => " last",
            };
            let invariant = location.invariant.as_slice();
            let rate = location.rate.as_slice();
            write!(
                f,
                "  location {}{kind}{stage}{}{}{}",
                location.name,
                clause("while", invariant),
                clause("rate", rate),
                clause("stops", location.stopped.as_slice())
            )?;
            let lead = if location.kind == LocationKind::Committed && edges.len() == 1 { " " } else { "\n    " };
            for edge in edges {
                write!(f, "{lead}-> {}{}", self.locations[edge.target].name, clause("select", &edge.selects))?;
                write!(f, "{}{}", clause("weight", edge.weight.as_slice()), clause("when", edge.guard.as_slice()))?;
                write!(f, "{}{}", clause("sync", edge.sync.as_slice()), clause("do", &edge.updates))?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

fn clause<T: Display>(word: &str, parts: &[T]) -> impl Display {
    fmt::from_fn(move |f| if parts.is_empty() { Ok(()) } else { write!(f, " {word} {}", Listed(parts)) })
}
