//! Writes the command lines that replay a violation and that try its remedy.

use std::path::{Path, PathBuf};

use utran::Account;

/// Records how the command was called, so that another call can be written. The words are quoted for a shell already.
pub struct Invocation {
    /// This has the file, and the flags besides `--set` that say which design it is.
    pub input: String,
    /// This has each name that is set, with its flag.
    pub settings: Vec<(String, String)>,
    /// These flags say how the design was checked.
    pub effort: String,
}

impl Invocation {
    /// Records the arguments that say which design is meant, and leaves `effort` empty.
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

    /// Returns the advice of an explanation's remedy, and the command that tries it if there is one.
    pub(crate) fn remedy<'a>(&self, account: &'a Account) -> Option<(&'a str, Option<String>)> {
        let remedy = account.remedy.as_ref()?;
        let flags = String::from_iter(remedy.settings.iter().map(|(name, value)| format!(" --set {name}={value}")));
        let design = self.design_without(|name| remedy.settings.contains_key(name));
        Some((&remedy.advice, (!flags.is_empty()).then(|| format!("utran check {design}{}{flags}", self.effort))))
    }
}

/// Quotes a word for a shell where that is needed. `shlex` alone would quote a plain `N=5` too.
pub fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|char| char.is_alphanumeric() || "=%,._-/:".contains(char));
    if is_plain { word.into() } else { shlex::try_quote(word).unwrap_or_default().into() }
}

pub fn flags(name: &str, values: impl IntoIterator<Item = impl ToString>) -> String {
    values.into_iter().map(|value| format!(" --{name} {}", quoted(&value.to_string()))).collect()
}
