//! Expressions, by UPPAAL's precedence.

use utran_source::{Code, Diagnostic};

use super::{Kind, Parsed, Parser};
use crate::{Expr, Operator, Quantifier};

impl Parser<'_> {
    pub fn expression(&mut self) -> Parsed<Expr> {
        self.nested(|parser| {
            let target = parser.conditional()?;
            let token = parser.peek();
            let op = match token.strip_suffix('=') {
                Some("" | ":") => None,
                Some(symbol) if let Some(op) = operator(symbol) => Some(op),
                _ => return Ok(target),
            };
            parser.next += 1;
            Ok(Expr::Assign(op, target.into(), parser.expression()?.into()))
        })
    }

    /// A name with its indices and fields. It stops before the `!` or `?` of a synchronisation.
    pub fn place(&mut self) -> Parsed<Expr> {
        self.nested(Self::postfix)
    }

    fn conditional(&mut self) -> Parsed<Expr> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.expression()?;
        self.expect(":")?;
        Ok(Expr::Conditional([condition, then, self.nested(Self::conditional)?].into()))
    }

    fn binary(&mut self, weakest: u8) -> Parsed<Expr> {
        self.nested(|parser| {
            let mut left = parser.prefix()?;
            while let Some(op) = operator(parser.peek()).filter(|op| op.precedence() >= weakest) {
                parser.next += 1;
                parser.deepen()?;
                left = Expr::Binary(op, left.into(), parser.binary(op.precedence() + 1)?.into());
            }
            Ok(left)
        })
    }

    fn prefix(&mut self) -> Parsed<Expr> {
        let token = self.peek();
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
            _ => return self.place(),
        };
        self.next += 1;
        self.nested(Self::prefix).map(apply)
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
                expr.field(self.name()?)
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
        let (kind, span) = (self.kind(), self.span());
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

fn operator(token: &str) -> Option<Operator> {
    match token {
        "and" => Some(Operator::And),
        "or" => Some(Operator::Or),
        _ => Operator::TABLE.iter().find(|(_, symbol, _)| *symbol == token).map(|(op, ..)| *op),
    }
}
