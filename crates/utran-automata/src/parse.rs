//! A recursive-descent parser of the declaration and expression language. Notations that embed the language drive the
//! same [`Parser`].

mod declaration;
mod expression;

use std::ops::Range;

use logos::Logos;
use utran_source::{Code, Diagnostic, SourceId, Span, Spanned};

use crate::Name;

/// The words that UPPAAL's model and query languages reserve, with white space between them.
pub const RESERVED_WORDS: &str = "
    A E IO Pmax Pr R U W X abs acos acosh after_update and asin asinh assert assign atan atan2 atanh before_update
    bool bounds branchpoint break broadcast case cbrt ceil chan clock commit const continue control control_t copysign
    cos cosh deadlock default do double dynamic else enum erf erfc exists exit exp exp2 expm1 fabs false fdim fint
    floor fma fmax fmin fmod for forall foreach fpclassify gantt guard hybrid hypot if ilogb imitate imply import inf
    init int int8_t int16_t int32_t invariant isfinite isinf isnan isnormal isunordered ldexp lgamma ln loadStrategy
    location log log10 log1p log2 logb max maxE maxPr meta min minE minPr nextafter not numOf or pow priority
    probability process progress query random random_arcsine random_beta random_gamma random_normal random_poisson
    random_tri random_weibull rate return round sat saveStrategy scalar select signbit simulate simulation sin sinh
    spawn sqrt state strategy string struct sum sup switch sync system tan tanh tgamma trans true trunc typedef
    uint8_t uint16_t under urgent void while xor
    DBL_MAX DBL_MIN FLT_MAX FLT_MIN INT8_MAX INT8_MIN INT16_MAX INT16_MIN INT32_MAX INT32_MIN UINT8_MAX UINT16_MAX
    M_1_PI M_2_PI M_2_SQRTPI M_E M_LN10 M_LN2 M_LOG10E M_LOG2E M_PI M_PI_2 M_PI_4 M_SQRT1_2 M_SQRT2";

/// The greatest depth of a tree. Every later pass recurses that deep, and must fit in the stack of any thread.
const MAX_DEPTH: usize = 250;

#[derive(Logos, Debug, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"\s+|\\[ \t]*[\r\n]")]
#[logos(skip(r"//[^\r\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
enum Kind {
    #[regex("[a-zA-Z_][a-zA-Z0-9_$#]*")]
    Word,
    #[regex("[0-9]+")]
    Int,
    #[regex(r"[0-9]+(\.[0-9]+([eE][+-]?[0-9]+)?|[eE][+-]?[0-9]+)")]
    Real,
    #[regex(r#""[^"\r\n]*""#)]
    Text,
    #[regex(r"[-+*/%&|^<>=!:]=?|[(){}\[\],;.?]|\*\*|\+\+|--|&&|\|\||<<=?|>>=?|<\?|>\?|->|-->")]
    Symbol,
    Stray,
    End,
}

type Parsed<T> = Result<T, Diagnostic>;

/// A cursor over the tokens of one text.
pub struct Parser<'a> {
    text: &'a str,
    /// The last token is always `End`.
    tokens: Vec<Token>,
    next: usize,
    depth: usize,
    /// The depth of the deepest leaf of the innermost tree that is being read.
    deepest: usize,
    /// Whether MITL's operators are read.
    is_temporal: bool,
    /// Whether temporal operators have windows, which those of LTL do not.
    has_windows: bool,
}

struct Token {
    kind: Kind,
    /// The token's position in the text that is parsed.
    bytes: Range<usize>,
    span: Span,
}

impl<'a> Parser<'a> {
    pub fn new(source: SourceId, text: &'a str) -> Self {
        Self::embedded(text, |bytes| Span::new(source, bytes))
    }

    /// Makes a parser for a text that is spelled otherwise in its source, as it is in XML. `locate` maps bytes of the
    /// text to their span in the source.
    pub fn embedded(text: &'a str, locate: impl Fn(Range<usize>) -> Span) -> Self {
        let lexed = Kind::lexer(text).spanned().map(|(kind, bytes)| (kind.unwrap_or(Kind::Stray), bytes));
        let end = text.trim_end().len();
        let tokens = lexed.chain([(Kind::End, end..end)]);
        let tokens = tokens.map(|(kind, bytes)| Token { kind, span: locate(bytes.clone()), bytes }).collect();
        Self { text, tokens, next: 0, depth: 0, deepest: 0, is_temporal: false, has_windows: true }
    }

    /// Returns the position of each token in a text, leaving out spaces and comments.
    pub fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
        Kind::lexer(text).spanned().map(|(_, bytes)| bytes)
    }

    /// Returns the position of each name and keyword in a text.
    pub fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
        Kind::lexer(text).spanned().filter(|(kind, _)| *kind == Ok(Kind::Word)).map(|(_, bytes)| bytes)
    }

    pub fn at_end(&self) -> bool {
        self.kind() == Kind::End
    }

    /// Returns the span of the next token.
    pub fn span(&self) -> Span {
        self.tokens[self.next].span
    }

    /// Returns the span from `start` to the end of the last token that was read.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.next.saturating_sub(1)].span)
    }

    /// Calls `parse`, and backtracks to where it started if that finds nothing.
    pub fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<Option<T>>) -> Parsed<Option<T>> {
        let start = self.next;
        parse(self).inspect(|found| self.next = if found.is_some() { self.next } else { start })
    }

    /// Returns the text of the next token.
    pub fn peek(&self) -> &'a str {
        self.ahead(0)
    }

    /// Returns the text of the token that comes `distance` after the next.
    pub fn ahead(&self, distance: usize) -> &'a str {
        self.tokens.get(self.next + distance).map_or("", |token| &self.text[token.bytes.clone()])
    }

    /// Reads these tokens if all of them come next, and returns whether they did.
    pub fn eat_all(&mut self, tokens: &[&str]) -> bool {
        let found = tokens.iter().enumerate().all(|(distance, token)| self.ahead(distance) == *token);
        self.next += if found { tokens.len() } else { 0 };
        found
    }

    /// Returns what `parse` finds, together with its span.
    pub fn spanned<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Spanned<T>> {
        let start = self.span();
        parse(self).map(|value| Spanned { value, span: self.since(start) })
    }

    /// Reads this token if it comes next, and returns whether it did.
    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        self.next += usize::from(found);
        found
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn name(&mut self) -> Parsed<Name> {
        self.take(Kind::Word, "a name").map(Name::from)
    }

    /// Reads a quoted text, and returns what stands between the quotes.
    pub fn quoted(&mut self) -> Parsed<&'a str> {
        self.take(Kind::Text, "quoted text").map(|text| text.trim_matches('"'))
    }

    /// Reads one or more elements with commas between them.
    pub fn separated<T>(&mut self, mut element: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut elements = vec![element(self)?];
        while self.eat(",") {
            elements.push(element(self)?);
        }
        Ok(elements)
    }

    /// Reads any number of elements in round brackets, with commas between them.
    pub fn bracketed<T>(&mut self, element: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        let elements = if self.peek() == ")" { Vec::new() } else { self.separated(element)? };
        self.expect(")")?;
        Ok(elements)
    }

    /// Reads any number of elements in curly brackets.
    pub fn braced<T>(&mut self, mut element: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("{")?;
        let mut elements = Vec::new();
        while !self.eat("}") {
            elements.push(self.nested(&mut element)?);
        }
        Ok(elements)
    }

    /// Returns the error that `what` was expected at the next token.
    pub fn expected(&self, what: &str) -> Diagnostic {
        let found = if self.at_end() { "the end".into() } else { format!("`{}`", self.peek()) };
        Diagnostic::error(Code::Syntax, self.span(), format!("expected {what}, found {found}"), format!("write {what}"))
    }

    /// Returns the error that the next token starts something which UPPAAL has and utran has not.
    pub fn unsupported(&self, what: &str, hint: &str) -> Diagnostic {
        Diagnostic::error(Code::Unsupported, self.span(), format!("{what} not supported"), hint)
    }

    fn kind(&self) -> Kind {
        self.tokens[self.next].kind
    }

    fn at_word(&self, distance: usize) -> bool {
        self.tokens.get(self.next + distance).is_some_and(|token| token.kind == Kind::Word)
    }

    fn take(&mut self, kind: Kind, what: &str) -> Parsed<&'a str> {
        if self.kind() != kind {
            return Err(self.expected(what));
        }
        let text = self.peek();
        self.next += 1;
        Ok(text)
    }

    /// Calls `parse` one level deeper in the tree, and fails if that is too deep.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.subtree(|parser| parser.deepen().and_then(|()| parse(parser)))
    }

    fn subtree<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        let deepest = std::mem::replace(&mut self.deepest, self.depth);
        let parsed = parse(self);
        self.depth = depth;
        self.deepest = deepest.max(self.deepest);
        parsed
    }

    /// Puts a node above all that has been read of the innermost tree.
    fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        self.deepest += 1;
        if self.deepest > MAX_DEPTH {
            let message = format!("this is nested more than {MAX_DEPTH} deep");
            return Err(Diagnostic::error(Code::Limit, self.span(), message, "move a part of it into a function"));
        }
        Ok(())
    }

    /// Returns the `//` lines that stand between the last token's line and the next token.
    pub fn comment(&self) -> Vec<String> {
        let start = self.next.checked_sub(1).map_or(0, |last| self.tokens[last].bytes.end);
        let lines =
            self.text[start..self.tokens[self.next].bytes.start.max(start)].lines().skip(usize::from(self.next > 0));
        lines.filter_map(|line| line.trim().strip_prefix("//")).map(|line| line.trim().to_owned()).collect()
    }
}
