//! Parses the global, local and system declarations.

use utran_automata::{Declaration, Expr, Instance, Item, Member, Parser};
use utran_source::{Code, Diagnostic, SourceId, Spanned};

use super::Parsed;

/// What UPPAAL declares before every model.
const PREDEFINED: &str = "
    const int INT8_MIN = -128, INT8_MAX = 127, UINT8_MAX = 255;
    const int INT16_MIN = -32768, INT16_MAX = 32767, UINT16_MAX = 65535;
    const int INT32_MIN = -2147483648, INT32_MAX = 2147483647;
    typedef int[INT8_MIN, INT8_MAX] int8_t;
    typedef int[0, UINT8_MAX] uint8_t;
    typedef int[INT16_MIN, INT16_MAX] int16_t;
    typedef int[0, UINT16_MAX] uint16_t;
    typedef int[INT32_MIN, INT32_MAX] int32_t;
    const double FLT_MIN = 1.1754943508222875e-38, FLT_MAX = 3.4028234663852886e38;
    const double DBL_MIN = 2.2250738585072014e-308, DBL_MAX = 1.7976931348623157e308;
    const double M_PI = 3.141592653589793, M_PI_2 = M_PI / 2, M_PI_4 = M_PI / 4;
    const double M_1_PI = 0.3183098861837907, M_2_PI = 2 * M_1_PI, M_2_SQRTPI = 1.1283791670955126;
    const double M_E = 2.718281828459045, M_LOG2E = 1.4426950408889634, M_LOG10E = 0.4342944819032518;
    const double M_LN2 = 0.6931471805599453, M_LN10 = 2.302585092994046;
    const double M_SQRT2 = 1.4142135623730951, M_SQRT1_2 = M_SQRT2 / 2;";

pub fn predefined(source: SourceId) -> Parsed<Vec<Declaration>> {
    local(&mut Parser::new(source, PREDEFINED))
}

/// Parses the declarations of a template.
pub fn local(parser: &mut Parser) -> Parsed<Vec<Declaration>> {
    let mut all = Vec::new();
    while !parser.at_end() {
        all.extend(declaration(parser)?);
    }
    Ok(all)
}

/// Parses items up to the end of the text, or up to the `system` line.
pub fn items(parser: &mut Parser) -> Parsed<Vec<Item>> {
    let mut items = Vec::new();
    while !parser.at_end() && parser.peek() != "system" {
        if parser.peek() == "chan" && parser.ahead(1) == "priority" {
            items.push(Item::Priorities(parser.spanned(priorities)?));
        } else if matches!(parser.ahead(1), "=" | ":=" | "(") {
            items.push(Item::Instance(instance(parser)?));
        } else {
            items.extend(declaration(parser)?.into_iter().map(Item::Declaration));
        }
    }
    Ok(items)
}

pub fn system(parser: &mut Parser) -> Parsed<(Vec<Item>, Vec<Member>)> {
    let items = items(parser)?;
    if !parser.eat("system") {
        let hint = "end the system declarations with the processes, as in `system P, Q;`";
        return Err(Diagnostic::error(Code::Syntax, parser.span(), "the model has no `system` line", hint));
    }
    let levels = (0..).zip(levels(parser, |parser| parser.spanned(Parser::name))?);
    let members = levels.flat_map(|(priority, names)| {
        names.into_iter().map(move |Spanned { value, span }| Member { name: value, priority, written: span })
    });
    let members = members.collect();
    // These guide a proof and draw a chart. Neither changes what the model does.
    while parser.eat_all(&["progress", "{"]) || parser.eat_all(&["gantt", "{"]) {
        while !parser.at_end() && parser.peek() != "}" {
            parser.eat(parser.peek());
        }
        parser.expect("}")?;
    }
    Ok((items, members))
}

fn declaration(parser: &mut Parser) -> Parsed<Vec<Declaration>> {
    let hint = match (parser.peek(), parser.ahead(1)) {
        (";", _) => return parser.expect(";").map(|()| Vec::new()),
        ("dynamic", _) => Some("put every process on the `system` line"),
        ("import", _) => Some("write the function in the model"),
        ("process", _) if parser.ahead(2) == "(" => Some("draw it as a template"),
        ("before_update" | "after_update", "{") => Some("call a function in each update"),
        _ => None,
    };
    if let Some(hint) = hint {
        return Err(parser.unsupported(&format!("`{}` is", parser.peek()), hint));
    }
    let Spanned { value, span } = parser.spanned(Parser::declaration)?;
    Ok(value.into_iter().map(|declaration| Declaration { written: Some(span), ..declaration }).collect())
}

fn instance(parser: &mut Parser) -> Parsed<Instance> {
    let start = parser.span();
    let name = parser.name()?;
    let has_parameters = parser.peek() == "(";
    let parameters = if has_parameters { parser.bracketed(|it| it.spanned(Parser::parameter))? } else { Vec::new() };
    if !parser.eat(":=") {
        parser.expect("=")?;
    }
    let of = parser.name()?;
    let arguments = parser.bracketed(Parser::expression)?;
    parser.expect(";")?;
    Ok(Instance { name, parameters, of, arguments, written: parser.since(start) })
}

fn priorities(parser: &mut Parser) -> Parsed<Vec<Vec<Option<Expr>>>> {
    parser.eat_all(&["chan", "priority"]);
    levels(parser, |parser| if parser.eat("default") { Ok(None) } else { parser.place().map(Some) })
}

/// Parses a list of priorities, such as `a, b < c;`.
fn levels<T>(parser: &mut Parser, element: impl Fn(&mut Parser) -> Parsed<T>) -> Parsed<Vec<Vec<T>>> {
    let mut levels = vec![parser.separated(|parser| element(parser))?];
    while parser.eat("<") {
        levels.push(parser.separated(|parser| element(parser))?);
    }
    parser.expect(";").map(|()| levels)
}
