//! Small drawn models: the rules of the profile, flows, split files and damage.

use std::io;

use utran_source::public::Diagnostic;

use crate::common::Loaded;
use crate::drawing::{BEGIN, COMMIT, WRITE, activity, comment, damaged, edge, model, plain, timing};
use crate::loading::{load, load_with};

fn diagnostics(model: &str) -> Vec<Diagnostic> {
    load(model).map_or_else(|error| error.diagnostics().to_vec(), |spec| spec.warnings)
}

fn shown(models: &[String]) -> String {
    let each =
        models.iter().map(|model| Vec::from_iter(diagnostics(model).iter().map(Diagnostic::to_string)).join("\n"));
    each.inspect(|shown| assert_ne!(shown, "")).collect::<Vec<_>>().join("\n\n")
}

fn one_line(spec: &Loaded) -> String {
    spec.text().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn each_rule_of_the_profile_has_its_message() {
    let compensated = |mechanism: &str, steps: &[&str], more: &[[String; 2]]| {
        let recovery = comment(
            "T",
            &format!("AtomicitySpecification atomVariant='RelaxedAtomicity' arMech='{mechanism}Compensate' compID='2'"),
        );
        model(&[&[plain(), activity("C", "Compensation tid='2'", steps), recovery], more].concat())
    };
    let forbidding = |read: &str| {
        model(&[
            plain(),
            activity("P", "IsolationPhenomenon pid='1'", &[read]),
            comment("M", "IsolationSpecification disallowedPhenomena='1'"),
        ])
    };
    let in_sequence = |own: &str, first: &str| {
        let package = [
            "<packagedElement xmi:type='uml:Package' xmi:id='S' name='S'/>\n".into(),
            "<U:TransactionSequence base_Package='S' transactions='1'/>\n".into(),
        ];
        model(&[plain(), package, timing("S", own), timing("T", first)])
    };
    let sound = [
        compensated("Immediate", &[BEGIN, "min_delay='0' max_delay='0'", WRITE, COMMIT], &[]),
        compensated("Deferred", &[BEGIN, "min_delay='1'", WRITE, COMMIT], &[timing("C", "priority='3'")]),
        forbidding("WriteOP tid='1' did='1' execTime='0'"),
        in_sequence("period='9' relDeadline='9' priority='2'", "period='9' relDeadline='9' priority='0'"),
    ];
    sound.iter().for_each(|model| assert!(diagnostics(model).is_empty(), "{:?}", diagnostics(model)));
    let broken = [
        (1, model(&[activity("T", "Transaction", &[BEGIN, WRITE, BEGIN, COMMIT])])),
        (1, model(&[activity("T", "Transaction", &[BEGIN, COMMIT])])),
        (2, model(&[activity("T", "Transaction", &[WRITE, BEGIN, COMMIT])])),
        (2, model(&[activity("T", "Transaction", &[BEGIN, COMMIT, WRITE])])),
        (3, compensated("Immediate", &[BEGIN, "min_delay='1'", WRITE, COMMIT], &[])),
        (4, compensated("Immediate", &[BEGIN, WRITE, COMMIT], &[timing("C", "priority='3'")])),
        (5, compensated("Deferred", &[BEGIN, WRITE, COMMIT], &[timing("C", "relDeadline='3'")])),
        (6, compensated("Deferred", &[BEGIN, WRITE, COMMIT], &[comment("C", "AtomicitySpecification")])),
        (7, forbidding("WriteOP tid='1' did='1' execTime='2'")),
        (8, in_sequence("period='9'", "period='8'")),
        (8, in_sequence("priority='2'", "priority='1'")),
        (8, in_sequence("relDeadline='(9,ms)'", "relDeadline='(9001,us)'")),
        (9, model(&[plain(), timing("T", "period='5' relDeadline='6'")])),
    ];
    for (rule, model) in &broken {
        assert!(diagnostics(model)[0].message().starts_with(&format!("rule {rule}: ")), "{:?}", diagnostics(model));
    }
    insta::assert_snapshot!(shown(&broken.map(|(_, model)| model)));
}

#[test]
fn nothing_is_dropped_in_silence() {
    let with_nodes = |more: &str| model(&[plain()]).replace("</packagedElement>", &format!("{more}</packagedElement>"));
    let models = [
        model(&[plain(), timing("T", "relDeadlin='5'")]),
        model(&[plain(), timing("T", "rationale='see the manual'")]),
        model(&[plain(), timing("T", "relDeadline='(5,weeks)'")]),
        model(&[plain(), timing("T", "relDeadline='(best=2,worst=1)'")]),
        model(&[plain(), timing("T1", "relDeadline='5'")]),
        model(&[plain(), timing("gone", "relDeadline='5'")]),
        model(&[plain(), activity("P", "IsolationPhenomenon pid='1'", &["CommitOP tid='1'"])]),
        model(&[plain(), comment("T", "AtomicitySpecification arMech='DeferredCompensate' compID='7'")]),
        model(&[plain()]).replace("U:WriteOP", "U:WritOP"),
        model(&[plain()]).replace("<U:Transaction tid='1' base_Activity='T'/>", ""),
        with_nodes("<node xmi:type='uml:OpaqueAction' xmi:id='x' name='forgotten'/>"),
        with_nodes(&edge("x", "T0", "T2")),
        with_nodes(&edge("x", "T1", "T1")),
        with_nodes("<node xmi:type='uml:ActivityFinalNode' xmi:id='T1'/>"),
        model(&[plain()])
            .replace("U:", "BPMN:")
            .replace("xmlns:U='http:///schemas/UTRAN", "xmlns:BPMN='http:///schemas/BPMN")
            .replace("OP", "Task"),
    ];
    insta::assert_snapshot!(shown(&models));
    let first = &diagnostics(&models[0])[0];
    assert_eq!(
        (first.element(), first.xmi_id(), first.line(), first.column()),
        (Some("M::(Comment)"), Some("TTemp"), Some(10), None)
    );
}

#[test]
fn a_deadline_is_read_or_refused_however_it_is_put() {
    let sound = model(&[plain(), timing("T", "relDeadline='5'")]);
    let free = "<F:relDeadline xmlns:F='http://www.sparxsystems.com/profiles/thecustomprofile/1.0' base_Comment='TTemp' relDeadline='5#NOTES#x'/>";
    let with_free_tag = sound.replace("relDeadline='5' ", "").replace("</xmi:XMI>", &format!("{free}</xmi:XMI>"));
    let as_child = |child: &str| {
        sound.replace(
            "relDeadline='5' base_Comment='TTemp'/>",
            &format!("base_Comment='TTemp'>{child}</U:TemporalCorrectnessSpecification>"),
        )
    };
    for read in
        [&sound, &with_free_tag, &as_child("<relDeadline>5</relDeadline>"), &as_child("<relDeadline value='5'/>")]
    {
        assert!(load(read).unwrap().text().contains("deadline 5\n"), "{read}");
    }
    let refused = [
        sound.replace("base_Comment='TTemp'", ""),
        sound.replace("CorrectnessSpecification", "Spec"),
        sound.replace("relDeadline", "deadline"),
        model(&[plain()]).replace("tid='1'", "relDeadline='5'"),
        as_child("<relDeadline xmi:idref='T'/>"),
        with_free_tag.replace("<U:TemporalCorrectnessSpecification base_Comment='TTemp'/>", ""),
        with_free_tag.replace("base_Comment='TTemp' rel", "base_Comment='gone' rel"),
    ];
    refused.iter().for_each(|model| assert!(load(model).is_err(), "{model}"));
}

#[test]
fn a_sequence_takes_its_order_from_its_edges_or_else_from_its_list() {
    let text_of = |inside: &str, list: &str, more: &[[String; 2]]| {
        let [[a, of_a], [b, of_b]] = [("A", 1), ("B", 2)]
            .map(|(name, tid)| activity(name, &format!("Transaction tid='{tid}'"), &[BEGIN, WRITE, COMMIT]));
        let package =
            format!("<packagedElement xmi:type='uml:Package' xmi:id='S' name='S'>{a}{b}{inside}</packagedElement>");
        let sequence =
            [package, format!("{of_a}{of_b}<U:TransactionSequence base_Package='S' transactions='{list}'/>")];
        load(model(&[&[sequence], more].concat())).map(|spec| one_line(&spec))
    };
    let calls = "<node xmi:type='uml:CallBehaviorAction' xmi:id='x' behavior='A'/><node xmi:type='uml:CallBehaviorAction' xmi:id='y' behavior='B'/>";
    for (inside, list) in [("", "2,1"), (&edge("e", "B", "A"), ""), (&edge("e", "B", "A"), "2 1"), (calls, "2 1")] {
        assert!(text_of(inside, list, &[]).unwrap().contains("sequence S { run B run A }"), "{inside}");
    }
    assert!(text_of(&edge("e", "B", "A"), "1 2", &[]).is_err());
    let shared = text_of("", "2 1", &[timing("S", "pattern='periodic'"), timing("B", "period='9'")]);
    assert!(shared.unwrap().contains("sequence S { period 9 run B"));
}

#[test]
fn arrival_patterns_are_read() {
    let patterns = [
        ("pattern='periodic=(period=(value=5,unit=ms),phase=(0,ms))'", "{ period 5ms on"),
        ("pattern='(periodic=(period=(5,ms), phase=(1,ms)))' period='(5000,us)'", "{ offset 1ms period 5ms on"),
        ("pattern='sporadic(minInterarrival=(2,s),maxInterarrival=(3,s))'", "{ interarrival 2s..3s on"),
        ("pattern='sporadic' period='4'", "{ min_interarrival 4 on"),
        ("pattern='aperiodic(distribution=exp(10,ms))'", "{ interarrival exponential(10ms) on"),
    ];
    for (tags, expected) in patterns {
        let text = one_line(&load(model(&[plain(), timing("T", tags)])).unwrap());
        assert!(text.contains(expected), "{text}");
    }
    for wrong in
        ["pattern='aperiodic'", "pattern='periodic'", "pattern='burst(3)'", "pattern='periodic(period=5)' period='6'"]
    {
        assert!(load(model(&[plain(), timing("T", wrong)])).is_err(), "{wrong}");
    }
}

#[test]
fn branches_meet_again_only_where_all_of_them_do() {
    // The digits are writes of those items, `b`, `c` and `a` begin, commit and abort, and capitals are decisions.
    let steps_of = |edges: &str| {
        let mut ids: Vec<_> = edges.replace(' ', "").chars().collect();
        ids.sort_unstable();
        ids.dedup();
        let mut parts = [
            "<packagedElement xmi:type='uml:Activity' xmi:id='T' name='T'>".to_owned(),
            "<U:Transaction base_Activity='T'/>".into(),
        ];
        for id in ids {
            let stereotype = [('b', BEGIN), ('c', COMMIT), ('a', "AbortOP")]
                .into_iter()
                .find(|(letter, _)| *letter == id)
                .map(|(_, name)| name.to_owned());
            let stereotype = stereotype.or(id.is_ascii_digit().then(|| format!("WriteOP did='{id}'")));
            parts[0] += &format!(
                "<node xmi:type='uml:{}' xmi:id='{id}'/>",
                if stereotype.is_some() { "OpaqueAction" } else { "DecisionNode" }
            );
            parts[1].extend(stereotype.map(|stereotype| format!("<U:{stereotype} base_Action='{id}'/>")));
        }
        parts[0].extend(
            edges.split(' ').map(|pair| edge(pair, &pair[..1], &pair[1..])).chain(["</packagedElement>".into()]),
        );
        let text = one_line(&load(model(&[parts])).unwrap());
        text[text.find("begin").unwrap()..text.len() - 2].replace("write d", "").replace("1 => ", "")
    };
    assert_eq!(steps_of("bX X1 X2 13 23 3c"), "begin choose { { 1 } { 2 } } 3 commit");
    assert_eq!(steps_of("bX X1 X3 Xa 13 3c"), "begin choose { { 1 } {} { abort } } 3 commit");
    // The third branch passes the meeting of the first two by.
    assert_eq!(steps_of("bX X1 X2 X4 12 24 4c"), "begin choose { { 1 } {} { 4 commit } } 2 4 commit");
    // So does a branch of the inner decision, on its way to the meeting of the outer one.
    assert_eq!(steps_of("bX XY X4 Y1 Y2 Y4 12 24 4c"), "begin choose { { choose { { 1 2 } { 2 } {} } } {} } 4 commit");
}

#[test]
fn a_model_may_be_split_over_files() {
    let [activity, applied] = plain();
    let part = model(&[[activity.replace("name='T'>", "name='T'><!--here-->"), applied]]);
    let proxy = "<packagedElement xmi:type='uml:Activity' href='parts/the%20part.uml#T?M/T?'/>".to_owned();
    let mut note = timing("T", "relDeadline='5'");
    note[0] = note[0].replace(
        " annotatedElement='T'/>",
        "><annotatedElement href='./parts/../parts/the%20part.uml#T'/></ownedComment>",
    );
    let main = model(&[[proxy, String::new()], note]);
    let with_part = |part: String| {
        load_with(&main, &|path| {
            if path == "parts/the part.uml" { Ok(part.clone().into()) } else { Err(io::ErrorKind::NotFound.into()) }
        })
    };

    assert!(one_line(&with_part(part.clone()).unwrap()).contains("transaction T { deadline 5 on_abort nothing begin"));
    let error = with_part(part.replace("did='1'", "did='x'")).unwrap_err();
    assert_eq!(
        [error.diagnostics()[0].file(), error.diagnostics()[0].element()],
        [Some("parts/the part.uml"), Some("M::T::step 1")]
    );
    let circular = part.replace("<!--here-->", "<packagedElement href='../m.uml#M'/>");
    assert_eq!(with_part(circular).unwrap_err().diagnostics()[0].code(), "cycle");

    assert!(load(&main).unwrap_err().to_string().contains("`parts/the part.uml`, which cannot be read"));
    // A file that nothing in the design needs is only warned of.
    let unneeded = model(&[
        plain(),
        [
            "<packagedElement href='other.uml#P'/><packagedElement href='pathmap://UML_LIBRARIES/l.uml#_0'/>".into(),
            String::new(),
        ],
    ]);
    assert_eq!(Vec::from_iter(load(unneeded).unwrap().warnings.iter().map(Diagnostic::code)), ["reference"]);
}

#[test]
fn the_declared_encoding_is_used() {
    let text = model(&[activity("Stämpel", "Transaction", &[BEGIN, WRITE, COMMIT])]);
    let declared = |encoding| format!("<?xml version='1.0' encoding='{encoding}'?>{text}");
    let utf_16: Vec<_> = format!("\u{feff}{}", declared("UTF-16")).encode_utf16().flat_map(u16::to_be_bytes).collect();
    let latin: Vec<_> = declared("ISO-8859-1").chars().map(|char| char as u8).collect();
    for bytes in [
        utf_16,
        latin,
        format!("\u{feff}{}", declared("windows-1252")).into(),
        declared("UTF-16").into(),
        text.replace('\n', "\r\n").into(),
    ] {
        assert_eq!(load(bytes).unwrap().text(), load(&text).unwrap().text());
    }
}

#[test]
fn an_item_that_stands_alone_among_declared_ones_is_pointed_out() {
    let declared =
        ["<packagedElement xmi:type='uml:Class' xmi:id='x' name='x'/>\n", "<U:DataItem base_Class='x' did='1'/>\n"];
    let warnings = |steps: &[&str], is_declared: bool| {
        let transaction =
            activity("T", "Transaction tid='1'", &[&[BEGIN, "ReadOP did='1'"], steps, &[COMMIT]].concat());
        let parts = Vec::from_iter([transaction].into_iter().chain(is_declared.then(|| declared.map(String::from))));
        Vec::from_iter(diagnostics(&model(&parts)).iter().map(|it| it.message().to_owned()))
    };
    assert_eq!(warnings(&["WriteOP did='2'"], true), ["no «DataItem» has the `did` 2, and nothing reads that item"]);
    assert_eq!(warnings(&["ReadOP did='2'"], true), ["no «DataItem» has the `did` 2, and nothing writes that item"]);
    assert!(warnings(&[WRITE], true).is_empty());
    assert!(warnings(&["ReadOP did='2'", "WriteOP did='2'"], true).is_empty());
    assert!(warnings(&["WriteOP did='2'"], false).is_empty());
}

#[test]
fn text_for_state_machines_is_pointed_out_where_there_are_none() {
    let with = |body: &str| model(&[plain(), [format!("<ownedComment body='{body}'/>"), String::new()]]);
    assert_eq!(diagnostics(&with("utran: invariant i { false }"))[0].message(), "this comment is left out");
    assert!(diagnostics(&with("Note: it is slow.")).is_empty());
}

#[test]
fn a_damaged_file_gets_the_code_of_its_damage() {
    for (bytes, code) in damaged() {
        let error = load(bytes).unwrap_err();
        assert_eq!(error.diagnostics()[0].code(), code, "{error}");
    }
}
