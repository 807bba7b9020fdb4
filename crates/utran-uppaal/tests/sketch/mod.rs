//! Writes UPPAAL XML from a few lines.

/// The parts of `text` are divided by `--`: the global declarations, each template, and the system declarations.
///
/// A template's first line is `Name(parameters) declarations`. Each further line is a location, `name [kind]`, or an
/// edge, `source -> target`, with labels after it as `@kind text`. It starts in `start`, or else in the first location.
pub fn xml(text: &str) -> String {
    let text = text.replace(" -> ", " to ").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let parts: Vec<_> = text.split(" -- ").flat_map(|part| part.split(" --\n")).collect();
    let [global, templates @ .., system] = &parts[..] else { panic!("a part is missing") };
    let templates: String = templates.iter().map(|lines| template(lines)).collect();
    format!("<nta>\n<declaration>{global}</declaration>\n{templates}<system>{system}</system>\n</nta>")
}

fn template(text: &str) -> String {
    let mut lines = text.trim().lines().map(str::trim);
    let (name, rest) = lines.next().unwrap().split_once('(').unwrap();
    let (parameters, declarations) = rest.split_once(')').unwrap();
    let mut body = String::new();
    let mut initial = None;
    for line in lines {
        let mut parts = line.split(" @");
        let head: Vec<_> = parts.next().unwrap().split(' ').collect();
        let labels: String = parts.map(label).collect();
        body += &match head[..] {
            [from, "to", to] => {
                format!("<transition><source ref='{from}'/><target ref='{to}'/>{labels}</transition>\n")
            }
            [id, "branchpoint"] => format!("<branchpoint id='{id}'/>\n"),
            [id, ..] => {
                initial = initial.filter(|_| id != "start").or(Some(id));
                let kind = head.get(1).map(|kind| format!("<{kind}/>")).unwrap_or_default();
                format!("<location id='{id}'><name>{id}</name>{labels}{kind}</location>\n")
            }
            [] => unreachable!(),
        };
    }
    format!(
        "<template><name>{name}</name><parameter>{parameters}</parameter><declaration>{declarations}</declaration>\n\
         {body}<init ref='{}'/></template>\n",
        initial.unwrap()
    )
}

fn label(text: &str) -> String {
    let (kind, text) = text.split_once(' ').unwrap();
    let kind = match kind {
        "while" => "invariant",
        "rate" => "exponentialrate",
        "when" => "guard",
        "sync" => "synchronisation",
        "do" => "assignment",
        "weight" => "probability",
        other => other,
    };
    format!("<label kind='{kind}'>{text}</label>")
}
