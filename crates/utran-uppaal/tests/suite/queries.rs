//! Each form of query, and the files that hold them.

use utran_automata::model::Term;
use utran_automata::question::{Aim, Bound, Mitl, Observable, Query, Question};
use utran_source::{Code, Diagnostic, Sources};
use utran_uppaal::{Document, WrittenQuery};

use crate::sketch;

const MODEL: &str = "const int T = 5; typedef int[0, 2] id; int n; clock x; --
                     P(const id i) int v[2]; int twice(int k) { return 2 * k; } void bump() { n++; }\n a\n b --
                     Q = P(0); system P, Q;";

fn ask(formula: &str) -> Result<Query, Diagnostic> {
    let mut sources = Sources::default();
    let mut document = Document::read(&mut sources, "model.xml", sketch::xml(MODEL).as_bytes()).unwrap();
    document.resolve(&WrittenQuery::given(&mut sources, "query", formula)).map(Option::unwrap)
}

fn question(formula: &str) -> Question {
    match ask(formula) {
        Ok(Query::Statistical(question)) => question,
        other => panic!("{formula}: {other:?}"),
    }
}

fn at(process: usize, location: usize) -> Term {
    Term::At { process, location }
}

#[test]
fn each_form_says_what_to_observe_and_what_to_make_of_it() {
    let time = Bound::Time(5.0);
    let yes = Term::Int(1);
    let event = Observable::Eventually(time.clone(), at(3, 1));
    let always = Observable::Always(Bound::Steps(10), at(1, 0));
    let series = vec![("T <? 2".into(), Term::Real(2.0)), ("1.5".into(), Term::Real(1.5))];
    let plot = |filter| Observable::Trajectory { bound: time.clone(), series: series.clone(), filter };
    let cases = [
        ("Pr[<=T](<> Q.b) // why", vec![event.clone()], Aim::Estimate, None),
        ("Pr [ # <= 2 * T ; 7 ] ( [] P(1).a ) <= 0.25", vec![always.clone()], Aim::AtMost(0.25), Some(7)),
        ("Pr[<=5](<>Q.b)>=1", vec![event.clone()], Aim::AtLeast(1.0), None),
        ("Pr[<=5](<> Q.b) >= Pr[#<=10]([] P(1).a)", vec![event.clone(), always.clone()], Aim::Compare, None),
        ("Pr[<=5](<> Q.b) <= Pr[#<=10]([] P(1).a)", vec![always, event], Aim::Compare, None),
        ("Pr[<=5](true U Q.b)", vec![Observable::Until(time.clone(), yes.clone(), at(3, 1))], Aim::Estimate, None),
        ("E[<=5; 9](min: Q.twice(1) * 0 + 1)", vec![], Aim::Mean, Some(9)),
        ("simulate [<=5] { T  <? 2, 1.5 }", vec![plot(None)], Aim::Show { most: None }, Some(1)),
        ("simulate 8 [<=5] {T <? 2, 1.5} : 3 : 2", vec![plot(Some(yes.clone()))], Aim::Show { most: Some(3) }, Some(8)),
        ("simulate [<=5; 8] {T <? 2, 1.5} : true", vec![plot(Some(yes))], Aim::Show { most: None }, Some(8)),
    ];
    for (formula, observables, aim, runs) in cases {
        let question = question(formula);
        assert_eq!((question.aim, question.runs), (aim, runs), "{formula}");
        if aim == Aim::Mean {
            assert!(matches!(question.observables[..], [Observable::Minimum(Bound::Time(5.0), _)]));
        } else {
            assert_eq!(question.observables, observables, "{formula}");
        }
    }
}

#[test]
fn negations_are_pushed_into_the_conditions_of_mitl() {
    let not = |term: Term| Mitl::Literal(term, false);
    let inner = Mitl::Release([1.0, 5.0], [not(at(3, 0)), Mitl::Next(not(at(3, 1)).into(), true)].into());
    let outer = Mitl::Until([0.0, 9.0], [not(Term::Int(0)), Mitl::atom(at(0, 0)).and(inner)].into());
    let question = question("Pr !([][0,9] (P(0).a imply (Q.a U[1,T] (X Q.b)))) >= 0.5");
    assert_eq!((question.observables, question.aim), (vec![Observable::Mitl(outer)], Aim::AtLeast(0.5)));
}

#[test]
fn each_bad_query_is_refused_and_its_twin_is_read() {
    let cases = [
        ("Pr[<=5](<> P(3).a)", Code::Model, "Pr[<=5](<> exists (i : id) i < 2 && P(i + 1).a)"),
        ("Pr[<=5](<> P(n).a)", Code::Model, "Pr[<=5](<> P(T - 4).v[n] > 0)"),
        ("Pr[<=5](<> P.a)", Code::Model, "Pr[<=5](<> P(0).v == Q.v)"),
        ("Pr[<=5](<> Q.c)", Code::UnknownName, "Pr[<=5](<> Q.i == 0)"),
        ("Pr[<=5](<> R.a)", Code::UnknownName, "Pr[<=5](<> Q.a)"),
        ("Pr[<=5](<> Q.bump())", Code::Model, "Pr[<=5](<> P(2).twice(n))"),
        ("Pr[<=n](<> Q.a)", Code::Model, "Pr[x<=T](<> Q.a)"),
        ("Pr[<=-1](<> Q.a)", Code::BadValue, "Pr[<=0](<> Q.a)"),
        ("Pr[<=1; 0](<> Q.a)", Code::BadValue, "Pr[<=1; 1](<> Q.a)"),
        ("Pr[<=1](<> Q.a) >= 1.5", Code::BadValue, "Pr[<=1](<> Q.a) >= 0.5"),
        ("Pr[<=1](<> Q.a) > 0.5", Code::Syntax, "Pr(<>[0,1] Q.a) >= 0.5"),
        ("Pr[<=1](Q.a)", Code::Syntax, "Pr[<=1](Q.a U Q.b)"),
        ("Pr(<>[2,1] Q.a)", Code::BadValue, "Pr(<>[1,1] Q.a) && (X Q.a)"),
        ("Pr(Q.a)", Code::Syntax, "Pr(Q.a R[0,1] Q.b)"),
        ("E<> Q.c", Code::UnknownName, "E<> Q.b && deadlock"),
        ("Q.a --> ", Code::Syntax, "Q.a --> Q.b with weak fairness for Q, P(1)"),
        ("[] <> Q.a with fairness", Code::Syntax, "[] <> Q.a with strong fairness"),
        ("sup{Q.a} x", Code::Syntax, "sup{Q.a}: x, n"),
        ("some words", Code::Syntax, "E[<=1](max: sum (i : id) P(i).a)"),
    ];
    for (bad, code, twin) in cases {
        assert_eq!(ask(bad).map_err(|error| error.code), Err(code), "{bad}");
        assert_eq!(ask(twin).err(), None, "{twin}");
    }
}

#[test]
fn other_kinds_of_query_are_refused_by_name() {
    let cases = [
        ("control: A<> Q.b", "`control`"),
        ("strategy S = minE(x) [<=9] : <> Q.b", "`strategy`"),
        ("Pr[<=9](<> Q.b) under S >= Pr[<=9](<> Q.b)", "`under`"),
        ("sat: Chart", "`sat`"),
    ];
    for (formula, name) in cases {
        let error = ask(formula).unwrap_err();
        assert!(error.code == Code::Unsupported && error.message.contains(name), "{formula}: {error:?}");
    }
}

#[test]
fn stored_queries_keep_their_comments_and_options_and_fail_alone() {
    let formulas =
        ["", "// later", "=== Safety ===", "Is it safe?", "Q.a", "Pr[&lt;=1](&lt;&gt; m)", "E[&lt;=1](max:\n x)"];
    let option = |value| format!("<option key='--discretization' value='{value}'/>");
    let query = |formula| format!("<query><formula>{formula}</formula><comment> Why. </comment>{}</query>", option(2));
    let queries = format!("<queries>{}{}</queries></nta>", option(1), formulas.map(query).concat());
    let xml = sketch::xml(MODEL).replace("</nta>", &queries);
    let mut document = Document::read(&mut Sources::default(), "model.xml", xml.as_bytes()).unwrap();
    let queries = document.queries.clone();
    let outcomes = queries.iter().map(|query| document.resolve(query).map(|found| found.is_some()).ok());
    let none = Some(false);
    let bad = None;
    assert_eq!(outcomes.collect::<Vec<_>>(), [none, none, none, none, bad, bad, Some(true)]);
    assert_eq!((queries[6].text().as_str(), queries[6].comment.as_str()), ("E[<=1](max: x)", "Why."));
    assert_eq!((document.options.discretisation(), queries[6].options.discretisation()), (Some(1.0), Some(2.0)));
}

#[test]
fn a_file_has_one_query_to_a_line() {
    let file = "//Generated\n\n/*\nFirst,\nof two.\n*/\nPr[<=1] \\\n (<> /* a\nb */ Q.a) // not this\n\n\
                E<> Q.b\n// Last.\nA[] n";
    for file in [file.into(), file.replace('\n', "\r\n")] {
        let mut sources = Sources::default();
        let queries = WrittenQuery::read_file(&mut sources, "all.q", file.as_bytes()).unwrap();
        let found =
            queries.iter().map(|it| format!("{} {}: {}", sources.position(it.span()).line, it.comment, it.text()));
        let expected = ["7 First,\nof two.: Pr[<=1] (<> Q.a)", "11 : E<> Q.b", "13 Last.: A[] n"];
        assert_eq!(found.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_line_that_goes_on_with_a_query_is_no_heading() {
    let asked = |file: &str| {
        let queries = WrittenQuery::read_file(&mut Sources::default(), "all.q", file.as_bytes()).unwrap();
        Vec::from_iter(queries.iter().filter(|query| query.asks_something()).map(WrittenQuery::text))
    };
    for (first, second) in [
        ("A[] not deadlock", "and false"),
        ("A[] n", "== 3"),
        ("A[] n < 9", "- 1"),
        ("ready", "--> done"),
        ("A[] ready or", "done"),
        ("A[] (ready", "or done)"),
        ("E<>", "done"),
        ("A[] forall (i : id_t)", "  ok(i)"),
        ("Pr[<=1](<> Q.a)", ">= 0.5"),
    ] {
        assert_eq!(asked(&format!("{first}\r\n{second}\r\nE<> n")), [&format!("{first} {}", second.trim()), "E<> n"]);
    }
    for heading in ["== Safety ==", "--- Safety", "-- Safety", "## Safety", "** Safety **", "Is it safe?", "Next:"] {
        assert_eq!(asked(&format!("A[] n\n{heading}\nQ.a --> Q.b")), ["A[] n", "Q.a --> Q.b"], "{heading}");
    }
    assert_eq!(asked("A[] (n\nE<> n\n-n > 0 --> Q.b"), ["A[] (n", "E<> n", "-n > 0 --> Q.b"]);
}
