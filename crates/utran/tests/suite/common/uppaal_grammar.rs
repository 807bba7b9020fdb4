//! A recogniser of the language that UPPAAL's parser, UTAP, takes in the texts of a model.
//!
//! It shares nothing with our own reader, which is more lenient, nor with the printer. It may refuse what UTAP takes
//! and no export needs, but never the other way round.

use std::collections::HashSet;
use std::sync::LazyLock;

use roxmltree::{Document, Node, ParsingOptions};

type Checked = Result<(), String>;
type Rule = fn(&mut Reader) -> Checked;

/// These words cannot be names in a model or in a query, and neither can the built-in functions.
const KEYWORDS: &str = "
    IO Pmax Pr X after_update and assert assign before_update bool branchpoint broadcast chan clock commit const control
    control_t deadlock default do double dynamic else exists exit false for forall foreach gantt guard hybrid if imitate
    imply import init int loadStrategy location maxE maxPr meta minE minPr not numOf or priority probability process
    progress query return sat saveStrategy scalar select simulate spawn state strategy string struct sum sync system
    trans true typedef under urgent void while xor";
/// These are the built-in functions with one, two and three arguments.
const FUNCTIONS: [&str; 3] = [
    "abs acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs fint floor fpclassify ilogb
     isfinite isinf isnan isnormal isunordered lgamma ln log log10 log1p log2 logb random random_poisson round signbit
     sin sinh sqrt tan tanh tgamma trunc",
    "atan2 copysign fdim fmax fmin fmod hypot ldexp nextafter pow random_arcsine random_beta random_gamma random_normal
     random_weibull",
    "fma random_tri",
];
const INFIX: &str =
    "* / % + - ** << >> <? >? < <= >= > == != & ^ | && || and or imply = += -= *= /= %= &= |= ^= <<= >>=";
/// The longest symbols come first.
const SYMBOLS: &str = "A[] E<> --> <<= >>= [] <> ++ -- ** << >> <? >? <= >= == != && || += -= *= /= %= &= |= ^=
    . , ; : { } [ ] ( ) ? ' ! = + - * / % | & ^ < >";

static NO_NAMES: LazyLock<HashSet<&str>> =
    LazyLock::new(|| FUNCTIONS.into_iter().chain([KEYWORDS]).flat_map(str::split_whitespace).collect());

/// Says what is wrong with the first text that does not fit.
pub fn check(xml: &str) -> Checked {
    let options = ParsingOptions { allow_dtd: true, ..Default::default() };
    let document = Document::parse_with_options(xml, options).map_err(|error| error.to_string())?;
    let mut reader = Reader::default();
    for node in document.descendants().filter(Node::is_element) {
        let rule: Rule = match (node.tag_name().name(), node.attribute("kind")) {
            ("declaration", _) => Reader::declarations,
            ("parameter", _) => |reader| reader.list(Reader::parameter),
            ("name", _) => Reader::name,
            ("system", _) => Reader::system,
            ("formula", _) => Reader::query,
            ("label", Some("guard" | "invariant" | "exponentialrate" | "probability")) => Reader::expression,
            ("label", Some("assignment")) => |reader| reader.list(Reader::expression),
            ("label", Some("select")) => |reader| reader.list(Reader::binder),
            ("label", Some("synchronisation")) => Reader::synchronisation,
            ("label", kind) => return Err(format!("a label is of the kind {kind:?}")),
            _ => continue,
        };
        reader.read(node.text().unwrap_or_default(), rule)?;
    }
    Ok(())
}

fn is_among(words: &str, word: &str) -> bool {
    words.contains(word) && words.split_whitespace().any(|known| known == word)
}

fn tokens(text: &str) -> Result<Vec<String>, String> {
    let mut tokens = Vec::new();
    for line in text.lines() {
        let mut rest = line.split("//").next().unwrap_or_default().trim();
        while let Some(first) = rest.chars().next() {
            let is_number = first.is_ascii_digit();
            let goes_on = |&(at, next): &(usize, char)| {
                let is_exponent_sign = "+-".contains(next) && rest[..at].ends_with('e');
                next.is_ascii_alphanumeric() || next == '_' || is_number && (next == '.' || is_exponent_sign)
            };
            let symbols = if first.is_ascii_lowercase() { "" } else { SYMBOLS };
            let symbol = symbols.split_ascii_whitespace().find(|symbol| rest.starts_with(symbol));
            let length = symbol.map_or_else(|| rest.char_indices().take_while(goes_on).count(), str::len);
            if length == 0 {
                return Err(format!("`{first}` is no symbol, in `{line}`"));
            }
            tokens.push(rest[..length].to_owned());
            rest = rest[length..].trim_start();
        }
    }
    Ok(tokens)
}

#[derive(Default)]
struct Reader {
    tokens: Vec<String>,
    next: usize,
    /// The names of types are tokens of another kind than other names.
    types: Vec<String>,
}

impl Reader {
    fn read(&mut self, text: &str, rule: Rule) -> Checked {
        self.tokens = tokens(text)?;
        self.next = 0;
        rule(self)?;
        self.require(self.peek().is_empty(), "the end")
    }

    fn ahead(&self, distance: usize) -> &str {
        self.tokens.get(self.next + distance).map_or("", String::as_str)
    }

    fn peek(&self) -> &str {
        self.ahead(0)
    }

    /// Passes the next token if it is one of these.
    fn eat(&mut self, tokens: &str) -> bool {
        let is_found = is_among(tokens, self.peek());
        self.next += usize::from(is_found);
        is_found
    }

    fn require(&self, is_met: bool, what: &str) -> Checked {
        let before = || self.tokens[self.next.saturating_sub(12)..self.next].join(" ");
        is_met.then_some(()).ok_or_else(|| format!("expected {what}, found `{}` after `{}`", self.peek(), before()))
    }

    /// Passes all of these tokens, in their order.
    fn expect(&mut self, tokens: &str) -> Checked {
        tokens.split(' ').try_for_each(|token| {
            let is_found = self.eat(token);
            self.require(is_found, &format!("`{token}`"))
        })
    }

    fn then(&mut self, rule: Rule, end: &str) -> Checked {
        rule(self)?;
        self.expect(end)
    }

    fn list(&mut self, element: Rule) -> Checked {
        element(self)?;
        while self.eat(",") {
            element(self)?;
        }
        Ok(())
    }

    fn at_type_name(&self) -> bool {
        self.types.iter().any(|name| name == self.peek())
    }

    fn at_type(&self) -> bool {
        self.at_type_name() || is_among("const urgent broadcast struct bool double int chan clock void", self.peek())
    }

    fn name(&mut self) -> Checked {
        let word = self.peek();
        let is_word = word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
        let is_kept = NO_NAMES.contains(word) || word.ends_with([']', '>']);
        self.require(is_word && !is_kept && !self.at_type_name(), "a name")?;
        self.next += 1;
        Ok(())
    }

    fn system(&mut self) -> Checked {
        while !self.eat("system") {
            self.then(Self::name, "=")?;
            self.then(Self::name, "(")?;
            if !self.eat(")") {
                self.then(|reader| reader.list(Self::expression), ")")?;
            }
            self.expect(";")?;
        }
        self.then(|reader| reader.list(Self::name), ";")
    }

    fn query(&mut self) -> Checked {
        if self.eat("Pr") {
            self.expect("[ <=")?;
            self.then(Self::number, "] (")?;
            let is_path = self.eat("<> []");
            self.require(is_path, "`<>` or `[]`")?;
            return self.then(Self::expression, ")");
        }
        if !self.eat("A[] E<>") {
            self.then(Self::expression, "-->")?;
        }
        self.expression()
    }

    fn synchronisation(&mut self) -> Checked {
        self.operand()?;
        let has_direction = self.eat("! ?");
        self.require(has_direction, "`!` or `?`")
    }

    fn declarations(&mut self) -> Checked {
        while !self.peek().is_empty() {
            self.declaration(true)?;
        }
        Ok(())
    }

    fn declaration(&mut self, may_be_function: bool) -> Checked {
        if self.eat("typedef") {
            self.ty()?;
            let name = self.peek().to_owned();
            self.require(!is_among("A E R U W", &name), "the name of a type")?;
            // Each template may have its own type of this name.
            self.types.retain(|known| *known != name);
            self.then(Self::declarator, ";")?;
            self.types.push(name);
            return Ok(());
        }
        self.ty()?;
        if may_be_function && self.ahead(1) == "(" {
            self.then(Self::name, "(")?;
            if !self.eat(")") {
                self.then(|reader| reader.list(Self::parameter), ")")?;
            }
            return self.block();
        }
        self.declarator()?;
        if self.eat("=") {
            self.initialiser()?;
        }
        self.expect(";")
    }

    fn parameter(&mut self) -> Checked {
        self.ty()?;
        self.eat("&");
        self.declarator()
    }

    fn declarator(&mut self) -> Checked {
        self.name()?;
        while self.eat("[") {
            self.then(if self.at_type() { Self::ty } else { Self::expression }, "]")?;
        }
        Ok(())
    }

    fn initialiser(&mut self) -> Checked {
        if self.eat("{") { self.then(|reader| reader.list(Self::initialiser), "}") } else { self.expression() }
    }

    fn binder(&mut self) -> Checked {
        self.then(Self::name, ":")?;
        self.ty()
    }

    fn ty(&mut self) -> Checked {
        if self.eat("clock void") {
            return Ok(());
        }
        if !self.eat("const") {
            self.eat("urgent");
            self.eat("broadcast");
        }
        if self.eat("struct") {
            self.expect("{")?;
            loop {
                self.ty()?;
                self.then(Self::declarator, ";")?;
                if self.eat("}") {
                    return Ok(());
                }
            }
        }
        if self.eat("int") {
            if self.eat("[") {
                self.then(Self::expression, ",")?;
                self.then(Self::expression, "]")?;
            }
            return Ok(());
        }
        self.require(self.at_type_name() || is_among("bool double chan", self.peek()), "a type")?;
        self.next += 1;
        Ok(())
    }

    /// Passes a block, all of whose declarations come before its statements.
    fn block(&mut self) -> Checked {
        self.expect("{")?;
        while self.at_type() || self.peek() == "typedef" {
            self.declaration(false)?;
        }
        while !self.eat("}") {
            self.statement()?;
        }
        Ok(())
    }

    fn statement(&mut self) -> Checked {
        let expressions: Rule = |reader| reader.list(Self::expression);
        if self.peek() == "{" {
            self.block()
        } else if self.eat("if") {
            self.expect("(")?;
            self.then(expressions, ")")?;
            self.statement()?;
            if self.eat("else") { self.statement() } else { Ok(()) }
        } else if self.eat("while") {
            self.expect("(")?;
            self.then(expressions, ")")?;
            self.statement()
        } else if self.eat("do") {
            self.then(Self::statement, "while (")?;
            self.then(expressions, ") ;")
        } else if self.eat("for") {
            self.expect("(")?;
            if self.ahead(1) == ":" {
                self.then(Self::binder, ")")?;
            } else {
                [";", ";", ")"].into_iter().try_for_each(|end| self.then(expressions, end))?;
            }
            self.statement()
        } else if self.eat("return") {
            if self.eat(";") { Ok(()) } else { self.then(Self::expression, ";") }
        } else {
            self.eat("assert");
            self.then(Self::expression, ";")
        }
    }

    /// Passes an expression. Precedence decides what an expression means, but not whether it is one.
    fn expression(&mut self) -> Checked {
        self.operand()?;
        loop {
            if self.eat("?") {
                self.then(Self::expression, ":")?;
            } else if !self.eat(INFIX) {
                return Ok(());
            }
            self.operand()?;
        }
    }

    fn operand(&mut self) -> Checked {
        if (self.peek(), self.ahead(1)) == ("-", "2147483648") {
            return self.expect("- 2147483648");
        } else if self.eat("- + ! not ++ --") {
            return self.operand();
        } else if self.eat("forall exists sum") {
            self.expect("(")?;
            self.then(Self::binder, ")")?;
            return self.operand();
        }
        self.primary()?;
        loop {
            if self.eat("[") {
                self.then(Self::expression, "]")?;
            } else if self.eat(".") {
                self.name()?;
            } else if self.eat("(") {
                if !self.eat(")") {
                    self.then(|reader| reader.list(Self::expression), ")")?;
                }
            } else if !self.eat("++ -- '") {
                return Ok(());
            }
        }
    }

    fn primary(&mut self) -> Checked {
        if self.ahead(1) == "("
            && let Some(commas) = FUNCTIONS.iter().position(|names| is_among(names, self.peek()))
        {
            self.next += 1;
            self.expect("(")?;
            (0..commas).try_for_each(|_| self.then(Self::expression, ","))?;
            self.then(Self::expression, ")")
        } else if self.eat("(") {
            self.then(Self::expression, ")")
        } else if self.eat("true false") {
            Ok(())
        } else if self.peek().starts_with(|first: char| first.is_ascii_digit()) {
            self.number()
        } else {
            self.name()
        }
    }

    fn number(&mut self) -> Checked {
        let token = self.peek();
        let is_real = token.contains(['.', 'e']) && token.parse::<f64>().is_ok();
        self.require(is_real || token.parse::<i32>().is_ok(), "a real number, or a whole one of 32 bits")?;
        self.next += 1;
        Ok(())
    }
}
