//! Parses expressions by precedence climbing, with UPPAAL's precedences.

use utran_source::{Code, Diagnostic};

use super::{Kind, Parsed, Parser};
use crate::syntax::join;
use crate::{Direction, Expr, Operator, Quantifier, Sync, Temporal};

/// The precedence of `**`.
const POWER: u8 = 14;

impl Parser<'_> {
    pub fn expression(&mut self) -> Parsed<Expr> {
        self.nested(|parser| {
            let target = parser.conditional()?;
            let token = parser.peek();
            if parser.is_temporal && matches!(token, "U" | "R") {
                parser.next += 1;
                return parser.windowed(if token == "U" { Temporal::Until } else { Temporal::Release }, target);
            }
            let op = match token.strip_suffix('=') {
                Some("" | ":") => None,
                Some(symbol) if let Some(op) = operator(symbol) => Some(op),
                _ => return Ok(target),
            };
            parser.next += 1;
            Ok(Expr::Assign(op, target.into(), parser.expression()?.into()))
        })
    }

    /// Reads an expression in which the operators of MITL may stand. It ends before a comparison that is outside all
    /// brackets and operators, since that one is about the formula's probability.
    pub fn temporal(&mut self) -> Parsed<Expr> {
        self.is_temporal = true;
        let start = self.next;
        let formula = self.nested(Self::prefix).and_then(|first| {
            if self.at_end() || matches!(self.peek(), "<=" | ">=" | "<" | ">") {
                return Ok(first);
            }
            self.next = start;
            self.expression()
        });
        self.is_temporal = false;
        formula
    }

    /// Reads an expression in which the operators of LTL may stand. Each of them gets the window `[0, 0]`.
    pub fn linear(&mut self) -> Parsed<Expr> {
        self.is_temporal = true;
        self.has_windows = false;
        let formula = self.expression();
        self.is_temporal = false;
        self.has_windows = true;
        formula
    }

    /// Reads a name with its indices and fields.
    pub fn place(&mut self) -> Parsed<Expr> {
        self.subtree(Self::postfix)
    }

    /// Reads a synchronisation, which is `c!` or `c?`.
    pub fn sync(&mut self) -> Parsed<Sync> {
        let channel = self.place()?;
        let direction = if self.eat("!") { Direction::Send } else { self.expect("?").map(|()| Direction::Receive)? };
        Ok(Sync { channel, direction })
    }

    fn conditional(&mut self) -> Parsed<Expr> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.expression()?;
        self.expect(":")?;
        Ok(Expr::Conditional([condition, then, self.expression()?].into()))
    }

    fn binary(&mut self, weakest: u8) -> Parsed<Expr> {
        self.subtree(|parser| {
            let mut left = parser.prefix()?;
            while precedence(parser.peek()).is_some_and(|precedence| precedence >= weakest) {
                parser.deepen()?;
                left = parser.infix(left)?;
            }
            Ok(left)
        })
    }

    /// Reads the binary operator that comes next, and its right operand.
    fn infix(&mut self, left: Expr) -> Parsed<Expr> {
        let token = self.peek();
        let tighter = precedence(token).unwrap_or(POWER) + 1;
        let operand = |parser: &mut Self| {
            parser.next += 1;
            parser.binary(tighter)
        };
        let pair = |op, left: Expr, right: Expr| Expr::Binary(op, left.into(), right.into());
        Ok(match operator(token) {
            // Generated models have very long chains of these.
            Some(op @ (Operator::And | Operator::Or | Operator::Add)) => {
                let mut chain = vec![left];
                while operator(self.peek()) == Some(op) {
                    chain.push(operand(self)?);
                    if (3..=32).contains(&chain.len()) {
                        self.deepen()?;
                    }
                }
                join(chain, &|left, right| pair(op, left, right)).unwrap_or(Expr::Int(0))
            }
            Some(op) => pair(op, left, operand(self)?),
            None if token == "xor" => {
                pair(Operator::NotEqual, Expr::Not(left.into()), Expr::Not(operand(self)?.into()))
            }
            None => Expr::Power([left, operand(self)?].into()),
        })
    }

    fn prefix(&mut self) -> Parsed<Expr> {
        let token = self.peek();
        if self.eat_all(&["-", "2147483648"]) {
            return Ok(Expr::Int(i32::MIN.into()));
        } else if self.is_temporal && self.eat_all(&["<", ">"]) {
            return self.windowed(Temporal::Until, Expr::Bool(true));
        } else if self.is_temporal && self.eat_all(&["[", "]"]) {
            return self.windowed(Temporal::Release, Expr::Bool(false));
        } else if self.is_temporal && self.eat("X") {
            return Ok(Expr::Temporal(Temporal::Next, vec![self.expression()?]));
        }
        let apply: fn(Expr) -> Expr = match token {
            "!" | "not" => |operand| Expr::Not(operand.into()),
            "-" => |operand| match operand {
                Expr::Int(value) => Expr::Int(-value),
                operand => Expr::Negate(operand.into()),
            },
            "+" => |operand| operand,
            "++" => |target| Expr::Assign(Some(Operator::Add), target.into(), Expr::Int(1).into()),
            "--" => |target| Expr::Assign(Some(Operator::Subtract), target.into(), Expr::Int(1).into()),
            "forall" => return self.quantified(Quantifier::Forall),
            "exists" => return self.quantified(Quantifier::Exists),
            "sum" => return self.quantified(Quantifier::Sum),
            "spawn" | "numOf" | "foreach" if self.at_word(1) || self.ahead(1) == "(" => {
                return Err(self.unsupported(&format!("`{token}` is"), "put every process on the `system` line"));
            }
            _ => return self.place(),
        };
        self.next += 1;
        self.nested(Self::prefix).map(apply)
    }

    /// Reads the window and the right operand of a temporal operator: `[from, to] right`.
    fn windowed(&mut self, op: Temporal, left: Expr) -> Parsed<Expr> {
        let [from, to] = if self.has_windows { self.ends()? } else { [Expr::Int(0), Expr::Int(0)] };
        let start = self.next;
        let right = self.expression()?;
        self.ensure_unambiguous(start)?;
        Ok(Expr::Temporal(op, vec![from, to, left, right]))
    }

    /// Refuses a formula such as `<>[0,1] p && <>[0,2] q`. An operand reaches as far as it can, but there it does not
    /// look as if it did.
    fn ensure_unambiguous(&self, operand: usize) -> Parsed<()> {
        let tokens = &self.tokens[operand..self.next];
        let mut depth = 0;
        for three in tokens.windows(3) {
            match [0, 1, 2].map(|nth| &self.text[three[nth].bytes.clone()]) {
                ["(", ..] => depth += 1,
                [")", ..] => depth -= 1,
                [joint @ ("&&" | "||" | "and" | "or" | "imply"), "<", ">"]
                | [joint @ ("&&" | "||" | "and" | "or" | "imply"), "[", "]"]
                    if depth == 0 =>
                {
                    let message = format!("it is not clear whether this `{joint}` is within the operator before it");
                    return Err(Diagnostic::error(Code::Syntax, three[0].span, message, "add brackets"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Reads `[low, high]`.
    pub(super) fn ends(&mut self) -> Parsed<[Expr; 2]> {
        self.expect("[")?;
        let low = self.expression()?;
        self.expect(",")?;
        let high = self.expression()?;
        self.expect("]").map(|()| [low, high])
    }

    fn quantified(&mut self, quantifier: Quantifier) -> Parsed<Expr> {
        self.next += 1;
        self.expect("(")?;
        let binder = self.binder()?;
        self.expect(")")?;
        Ok(Expr::Quantified(quantifier, binder.into(), self.expression()?.into()))
    }

    fn postfix(&mut self) -> Parsed<Expr> {
        let mut expr = self.primary()?;
        loop {
            expr = if self.eat("[") {
                let index = self.expression()?;
                self.expect("]")?;
                expr.at(index)
            } else if self.eat(".") {
                match self.name()? {
                    name if self.peek() == "(" => Expr::Method(expr.into(), name, self.bracketed(Self::expression)?),
                    name => expr.field(name),
                }
            } else if self.eat("'") {
                Expr::Rate(expr.into())
            } else if self.eat("++") {
                Expr::Postfix(Operator::Add, expr.into())
            } else if self.eat("--") {
                Expr::Postfix(Operator::Subtract, expr.into())
            } else {
                return Ok(expr);
            };
            self.deepen()?;
        }
    }

    fn primary(&mut self) -> Parsed<Expr> {
        let kind = self.kind();
        let span = self.span();
        let too_large = || Diagnostic::error(Code::Limit, span, "this number is too large", "integers have 32 bits");
        if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")")?;
            return Ok(inner);
        }
        match kind {
            Kind::Int => self.take(kind, "")?.parse::<i32>().map(|n| Expr::Int(n.into())).map_err(|_| too_large()),
            Kind::Real => {
                let value = self.take(kind, "")?.parse().ok();
                value.filter(|value: &f64| value.is_finite()).map(Expr::Real).ok_or_else(too_large)
            }
            Kind::Word => Ok(match self.name()? {
                name if name == "true" || name == "false" => Expr::Bool(name == "true"),
                name if self.peek() == "(" => Expr::Call(name, self.bracketed(Self::expression)?),
                name => Expr::Name(name),
            }),
            Kind::Text | Kind::Symbol | Kind::Stray | Kind::End => Err(self.expected("an expression")),
        }
    }
}

fn precedence(token: &str) -> Option<u8> {
    match token {
        "**" => Some(POWER),
        "xor" => Some(Operator::Or.precedence()),
        _ => operator(token).map(Operator::precedence),
    }
}

fn operator(token: &str) -> Option<Operator> {
    match token {
        "and" => Some(Operator::And),
        "or" => Some(Operator::Or),
        _ => Operator::TABLE.iter().find(|(_, symbol, _)| *symbol == token).map(|(op, ..)| *op),
    }
}
