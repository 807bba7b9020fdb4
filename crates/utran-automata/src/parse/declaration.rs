//! Parses types, variables, functions and their statements.

use super::{Kind, Parsed, Parser};
use crate::{Binder, Declaration, Declared, Expr, Function, Operator, Parameter, Statement, Type};

impl Parser<'_> {
    /// Reads one declaration, which may declare several variables.
    pub fn declaration(&mut self) -> Parsed<Vec<Declaration>> {
        let mut comment = self.comment();
        let mut prefixes =
            (0..).map(|nth| self.ahead(nth)).take_while(|word| matches!(*word, "typedef" | "meta" | "hybrid"));
        let is_auxiliary = prefixes.any(|word| word != "typedef");
        let declared = self.declared()?;
        Ok(declared
            .into_iter()
            .map(|declared| Declaration { comment: std::mem::take(&mut comment), is_auxiliary, ..declared.into() })
            .collect())
    }

    /// Reads `name : type`.
    pub fn binder(&mut self) -> Parsed<Binder> {
        let name = self.name()?;
        self.expect(":")?;
        Ok(Binder { name, ty: self.ty()? })
    }

    fn declared(&mut self) -> Parsed<Vec<Declared>> {
        let is_type = self.eat("typedef");
        let constant = self.eat("const");
        let ty = self.ty()?;
        if !is_type && self.ahead(1) == "(" {
            let name = self.name()?;
            let parameters = self.bracketed(Self::parameter)?;
            return Ok(vec![Declared::Function(Function { name, returns: ty, parameters, body: self.block()? })]);
        }
        let declared = self.separated(|parser| {
            let binder = parser.declarator(&ty)?;
            if is_type {
                return Ok(Declared::Type(binder));
            }
            let initial = if parser.eat("=") || parser.eat(":=") { Some(parser.initialiser()?) } else { None };
            Ok(Declared::Variable { binder, constant, initial })
        })?;
        self.expect(";")?;
        Ok(declared)
    }

    /// Reads a type. It skips `meta` and `hybrid`, which are no part of a type and which [`Self::declaration`] notes.
    fn ty(&mut self) -> Parsed<Type> {
        let mut urgent = false;
        let mut broadcast = false;
        while let word @ ("urgent" | "broadcast" | "meta" | "hybrid" | "const") = self.peek() {
            urgent |= word == "urgent";
            broadcast |= word == "broadcast";
            self.next += 1;
        }
        if urgent || broadcast || self.peek() == "chan" {
            return self.expect("chan").map(|()| Type::Channel { broadcast, urgent });
        } else if self.peek() == "string" && self.at_word(1) {
            return Err(self.unsupported("`string` is", "remove it: only imports and strategies use strings"));
        } else if let Some(range) = self.range()? {
            return Ok(Type::Int(Some(range.into())));
        }
        Ok(match self.take(Kind::Word, "a type")? {
            "void" => Type::Void,
            "bool" => Type::Bool,
            "double" => Type::Double,
            "clock" => Type::Clock,
            "int" => Type::Int(None),
            "struct" => Type::Struct(self.braced(Self::fields)?.concat()),
            name => Type::Named(name.into()),
        })
    }

    /// Reads `int[low, high]` or `scalar[count]` if that comes next, and returns its ends.
    fn range(&mut self) -> Parsed<Option<[Expr; 2]>> {
        if self.ahead(1) == "[" && self.eat("int") {
            return self.ends().map(Some);
        } else if !self.eat_all(&["scalar", "["]) {
            return Ok(None);
        }
        let count = self.expression()?;
        self.expect("]").map(|()| Some([Expr::Int(0), count.binary(Operator::Subtract, Expr::Int(1))]))
    }

    fn fields(&mut self) -> Parsed<Vec<Binder>> {
        let ty = self.ty()?;
        let fields = self.separated(|parser| parser.declarator(&ty))?;
        self.expect(";")?;
        Ok(fields)
    }

    /// Reads a name with its array sizes, such as `name[2][3]`.
    fn declarator(&mut self, element: &Type) -> Parsed<Binder> {
        self.nested(|parser| {
            let name = parser.name()?;
            let mut sizes = Vec::new();
            while parser.eat("[") {
                parser.deepen()?;
                sizes.push(match parser.range()? {
                    Some(range) => Expr::Range(range.into()),
                    None => parser.expression()?,
                });
                parser.expect("]")?;
            }
            Ok(Binder { name, ty: sizes.into_iter().rev().fold(element.clone(), Type::array) })
        })
    }

    fn initialiser(&mut self) -> Parsed<Expr> {
        if !self.eat("{") {
            return self.expression();
        }
        let elements = self.nested(|parser| parser.separated(Self::initialiser))?;
        self.expect("}")?;
        Ok(Expr::List(elements))
    }

    pub fn parameter(&mut self) -> Parsed<Parameter> {
        let constant = self.eat("const");
        let ty = self.ty()?;
        let by_reference = self.eat("&");
        Ok(Parameter { binder: self.declarator(&ty)?, constant, by_reference })
    }

    fn block(&mut self) -> Parsed<Vec<Statement>> {
        Ok(self.braced(Self::statements)?.concat())
    }

    fn body(&mut self) -> Parsed<Vec<Statement>> {
        if self.peek() == "{" { self.block() } else { self.nested(Self::statements) }
    }

    /// Reads one statement, which may declare several variables.
    fn statements(&mut self) -> Parsed<Vec<Statement>> {
        if self.at_declaration() {
            return Ok(self.declaration()?.into_iter().map(Statement::Declare).collect());
        }
        if self.eat(";") {
            return Ok(Vec::new());
        }
        self.statement().map(|statement| vec![statement])
    }

    fn at_declaration(&self) -> bool {
        let two_names = self.at_word(0) && self.at_word(1) && !matches!(self.ahead(1), "and" | "or" | "xor" | "imply");
        matches!(self.peek(), "int" | "struct" | "scalar")
            || two_names && !matches!(self.peek(), "return" | "do" | "not" | "assert" | "spawn")
    }

    fn statement(&mut self) -> Parsed<Statement> {
        if self.peek() == "{" {
            self.block().map(Statement::Block)
        } else if self.eat("if") {
            let condition = self.condition()?;
            let then = self.body()?;
            Ok(Statement::If { condition, then, otherwise: if self.eat("else") { self.body()? } else { Vec::new() } })
        } else if self.eat("while") {
            Ok(Statement::While { condition: self.condition()?, body: self.body()? })
        } else if self.eat("do") {
            let body = self.body()?;
            self.expect("while")?;
            let condition = self.condition()?;
            self.expect(";").map(|()| Statement::DoWhile { body, condition })
        } else if self.eat("for") {
            self.for_loop()
        } else if self.eat("return") {
            let value = if self.peek() == ";" { None } else { Some(self.expression()?) };
            self.expect(";").map(|()| Statement::Return(value))
        } else if self.eat("assert") {
            let claim = self.expression()?;
            self.expect(";").map(|()| Statement::Evaluate(vec![Expr::call("assert", [claim])]))
        } else if let word @ ("break" | "continue" | "switch") = self.peek() {
            Err(self.unsupported(&format!("`{word}` is"), "use `if` and `return`, as UPPAAL requires too"))
        } else {
            self.expressions_until(";").map(Statement::Evaluate)
        }
    }

    fn for_loop(&mut self) -> Parsed<Statement> {
        self.expect("(")?;
        if self.ahead(1) == ":" {
            let binder = self.binder()?;
            self.expect(")")?;
            return Ok(Statement::Each { binder, body: self.body()? });
        }
        let start = self.expressions_until(";")?;
        let condition = self.expression()?;
        self.expect(";")?;
        Ok(Statement::For { start, condition, step: self.expressions_until(")")?, body: self.body()? })
    }

    fn condition(&mut self) -> Parsed<Expr> {
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")").map(|()| condition)
    }

    fn expressions_until(&mut self, end: &str) -> Parsed<Vec<Expr>> {
        let exprs = if self.peek() == end { Vec::new() } else { self.separated(Self::expression)? };
        self.expect(end).map(|()| exprs)
    }
}
