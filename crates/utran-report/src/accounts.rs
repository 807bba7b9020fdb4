//! Accounts of violations as text, with the commands that replay them and that try their remedies.

use std::path::{Path, PathBuf};

use anstyle::Style;
use utran::account::Step;
use utran::{Account, Timeline};

use crate::Diagram;
use crate::columns::BOLD;
use crate::number::instant;

/// Of a diagram in a terminal.
const MAX_ROWS: usize = 80;

/// How the command was called, so that another call can be written. The words are quoted for a shell already.
pub struct Invocation {
    /// The file, and the flags besides `--set` that say which design it is.
    pub input: String,
    /// Each name that is set, with its flag.
    pub settings: Vec<(String, String)>,
    /// The flags that say how it was checked.
    pub effort: String,
}

impl Invocation {
    /// With no flags for the effort.
    pub fn of(file: &Path, patterns: &[PathBuf], settings: &[(String, String)], horizon: Option<&str>) -> Self {
        let folders = patterns.iter().map(|folder| folder.display());
        let settings = settings.iter().map(|(name, value)| (name.clone(), flags("set", [format!("{name}={value}")])));
        Self {
            input: [quoted(&file.display().to_string()), flags("patterns", folders), flags("horizon", horizon)]
                .concat(),
            settings: settings.collect(),
            effort: String::new(),
        }
    }

    pub fn design(&self) -> String {
        self.design_without(|_| false)
    }

    fn design_without(&self, is_replaced: impl Fn(&str) -> bool) -> String {
        let kept = self.settings.iter().filter(|(name, _)| !is_replaced(name));
        kept.fold(self.input.clone(), |words, (_, flag)| words + flag)
    }

    pub(crate) fn replay(&self, Account { timeline, copies, window: [from, to], .. }: &Account) -> String {
        let which = match &timeline.counterexample {
            Some(id) => format!("--counterexample {}", quoted(id)),
            None => format!("--seed {} --run {}", timeline.seed, timeline.run),
        };
        let is_whole = !timeline.is_timed && timeline.counterexample.is_some();
        let window = if is_whole { String::new() } else { format!(" --from {from} --to {to}") };
        let copies = flags("copies", copies.iter().map(|(actor, count)| format!("{actor}={count}")));
        format!("utran simulate {}{copies} {which}{window}", self.design())
    }

    /// The advice, and the command if there is one.
    pub(crate) fn remedy<'a>(&self, account: &'a Account) -> Option<(&'a str, Option<String>)> {
        let remedy = account.remedy.as_ref()?;
        let flags = String::from_iter(remedy.settings.iter().map(|(name, value)| format!(" --set {name}={value}")));
        let design = self.design_without(|name| remedy.settings.contains_key(name));
        Some((&remedy.advice, (!flags.is_empty()).then(|| format!("utran check {design}{}{flags}", self.effort))))
    }
}

/// With ANSI styles. Those that tell the same story, as the anomalies of one cycle do, are told once.
pub fn accounts(accounts: &[Account], in_seconds: bool, invocation: &Invocation) -> String {
    let alike = accounts.chunk_by(|a, b| (&a.summary, &a.steps) == (&b.summary, &b.steps));
    let told = alike.map(|alike| {
        let ids = Vec::from_iter(alike.iter().map(|account| account.property.as_str())).join(", ");
        format!(
            "{BOLD}{ids}{BOLD:#}: {}\n{}\n",
            alike[0].summary,
            body(&alike[0], in_seconds, invocation, Style::new().dimmed())
        )
    });
    told.collect()
}

pub(crate) fn times(account: &Account, in_seconds: bool) -> Vec<String> {
    let Timeline { from, to, .. } = account.timeline;
    let width = to - from;
    account
        .steps
        .iter()
        .map(|step| {
            step.time
                .filter(|_| account.timeline.is_timed)
                .map(|time| instant(time, width, in_seconds))
                .unwrap_or_default()
        })
        .collect()
}

pub(crate) fn body(account: &Account, in_seconds: bool, invocation: &Invocation, faint: Style) -> String {
    let times = times(account, in_seconds);
    let width = times.iter().map(String::len).max().unwrap_or(0);
    let steps = account.steps.iter().zip(times).map(|(Step { text, line, .. }, time)| {
        let at = if time.is_empty() { "  " } else { "at" };
        let line = line.map(|line| format!("  {faint}(line {line}){faint:#}"));
        let when = if account.timeline.is_timed { format!("{at} {time:>width$}  ") } else { String::new() };
        format!("  {when}{text}{}\n", line.unwrap_or_default())
    });
    let remedy = invocation.remedy(account).map(|(advice, command)| {
        format!("  try: {advice}{}\n", command.map(|command| format!(": {command}")).unwrap_or_default())
    });
    let diagram = Diagram::of_controllers(&account.timeline, in_seconds).map(|diagram| {
        let lines = String::from_iter(diagram.shortened(MAX_ROWS).text().lines().map(|line| format!("    {line}\n")));
        format!("\n{lines}\n")
    });
    steps.chain(diagram).chain(remedy).chain([format!("  replay: {}\n", invocation.replay(account))]).collect()
}

/// The library would quote a plain `N=5` too.
pub fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|char| char.is_alphanumeric() || "=%,._-/:".contains(char));
    if is_plain { word.into() } else { shlex::try_quote(word).unwrap_or_default().into() }
}

pub fn flags(name: &str, values: impl IntoIterator<Item = impl ToString>) -> String {
    values.into_iter().map(|value| format!(" --{name} {}", quoted(&value.to_string()))).collect()
}
