//! The picture of each cause-effect chain: its way through the design, and what its times are made of.

use utran::bounds::{Bound, BoundKind, Term};
use utran::{Report, Spec};
use utran_templates::{PageBar, PageChain, PageLink};

use crate::bounds;
use crate::number::time;

pub fn pictures(spec: &Spec, report: &Report) -> Vec<PageChain> {
    let picture = |(name, path): (&str, Vec<(String, Option<&str>)>)| {
        let own = report.bounds().iter().filter(|bound| bounds::chain_of(bound) == Some(name));
        let links = path.into_iter().map(|(name, actor)| PageLink { name, detail: actor.map(|it| detail(it, report)) });
        PageChain { name: name.into(), links: links.collect(), bars: own.map(|bound| bar(bound, report)).collect() }
    };
    spec.chains().map(picture).collect()
}

fn detail(actor: &str, report: &Report) -> String {
    let response = report.bounds().iter().find(|bound| bound.kind == BoundKind::Response && bound.actor == actor);
    let longest = response.and_then(|bound| bound.time);
    longest.map(|longest| format!("done within {}", time(longest, report.is_in_seconds()))).unwrap_or_default()
}

/// Returns a bar that is as wide as the bound or its limit. Terms that are negative shorten all the others.
fn bar(bound: &Bound, report: &Report) -> PageBar {
    let (longest, limit) = (bound.time.unwrap_or_default(), bound.limit.unwrap_or_default());
    let percent = |time: f64| if time > 0.0 { (1e4 * time / longest.max(limit)).round() / 1e2 } else { 0.0 };
    let terms = || bound.terms.iter().zip(bounds::terms(bound, report)).filter(|(term, _)| term.time > 0.0);
    let scale = longest / terms().map(|(term, _)| term.time).sum::<f64>();
    let part = |(term, (time, words)): (&Term, _)| (percent(term.time * scale), format!("{time} {words}"));
    PageBar { claim: bounds::claim(bound, report), parts: terms().map(part).collect(), limit: percent(limit) }
}
