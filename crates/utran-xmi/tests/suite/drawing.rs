//! Builds small XMI models. The tests of `utran` include this too.

pub const BEGIN: &str = "BeginOP";
pub const WRITE: &str = "WriteOP did='1'";
pub const COMMIT: &str = "CommitOP";

/// An activity whose steps follow each other. Each is a stereotype with tags, and `min_delay=…` delays the edge to the
/// next.
pub fn activity(name: &str, stereotype: &str, steps: &[&str]) -> [String; 2] {
    let mut nodes = String::new();
    let mut applied = format!("<U:{stereotype} base_Activity='{name}'/>\n");
    let mut count = 0;
    for step in steps {
        if step.starts_with("min_delay") {
            applied += &format!("<U:DelayedNext {step} base_ActivityEdge='{name}e{count}'/>\n");
            continue;
        }
        nodes += &format!("<node xmi:type='uml:OpaqueAction' xmi:id='{name}{count}' name='step {count}'/>\n");
        applied += &format!("<U:{step} base_Action='{name}{count}'/>\n");
        if count > 0 {
            nodes += &edge(&format!("{name}e{count}"), &format!("{name}{}", count - 1), &format!("{name}{count}"));
        }
        count += 1;
    }
    [
        format!("<packagedElement xmi:type='uml:Activity' xmi:id='{name}' name='{name}'>\n{nodes}</packagedElement>\n"),
        applied,
    ]
}

pub fn edge(id: &str, source: &str, target: &str) -> String {
    format!("<edge xmi:type='uml:ControlFlow' xmi:id='{id}' source='{source}' target='{target}'/>\n")
}

pub fn comment(subject: &str, stereotype: &str) -> [String; 2] {
    let id = format!("{subject}{}", &stereotype[..4]);
    [
        format!("<ownedComment xmi:id='{id}' annotatedElement='{subject}'/>\n"),
        format!("<U:{stereotype} base_Comment='{id}'/>\n"),
    ]
}

pub fn timing(subject: &str, tags: &str) -> [String; 2] {
    comment(subject, &format!("TemporalCorrectnessSpecification {tags}"))
}

pub fn plain() -> [String; 2] {
    activity("T", "Transaction tid='1'", &[BEGIN, WRITE, COMMIT])
}

pub fn model(parts: &[[String; 2]]) -> String {
    let [elements, applied] = [0, 1].map(|half| parts.iter().map(|part| part[half].as_str()).collect::<String>());
    format!(
        "<xmi:XMI xmlns:xmi='http://www.omg.org/spec/XMI/20131001' xmlns:uml='http://www.eclipse.org/uml2/5.0.0/UML' xmlns:U='http:///schemas/UTRAN/x/1'>
<uml:Model xmi:id='M' name='M'>\n{elements}</uml:Model>\n{applied}</xmi:XMI>"
    )
}

/// Returns files that cannot be read as UML, each with the code of its error.
pub fn damaged() -> [(Vec<u8>, &'static str); 9] {
    let text = model(&[plain()]);
    let laughs = "<!DOCTYPE x [<!ENTITY a 'ha'><!ENTITY b '&a;&a;'><!ENTITY c SYSTEM 'secret.txt'>]>";
    [
        (text[..text.len() / 2].into(), "syntax"),
        (text.replace("</xmi:XMI>", "").into(), "syntax"),
        (text.replace("</uml:Model>", "</uml:Modle>").into(), "syntax"),
        (text.replace("step 1", "stép").chars().map(|char| char as u8).collect(), "encoding"),
        (format!("{laughs}{}", text.replace("step 1", "&b;")).into(), "syntax"),
        (format!("{laughs}{}", text.replace("</uml:Model>", "&c;</uml:Model>")).into(), "unsupported"),
        (format!("<?xml version='1.0' encoding='klingon'?>{text}").into(), "encoding"),
        ("<a>".repeat(100_000).into(), "limit"),
        ("<html><body/></html>".into(), "wrong-kind"),
    ]
}
