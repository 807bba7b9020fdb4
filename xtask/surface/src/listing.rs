//! A file that lists what programs may rely on. With `SURFACE=grow` it gains what is new, and nothing ever leaves it.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

/// Returns the lines that have gone, and those that are new.
pub fn changes<'a>(listed: &'a str, present: &'a BTreeSet<String>) -> [Vec<&'a str>; 2] {
    let listed = BTreeSet::from_iter(listed.lines());
    let present = BTreeSet::from_iter(present.iter().map(String::as_str));
    [listed.difference(&present).copied().collect(), present.difference(&listed).copied().collect()]
}

/// Fails unless the file lists just the lines that are present.
pub fn guard(path: &Path, present: &BTreeSet<String>) -> Result<(), String> {
    let listed = fs::read_to_string(path).map_err(|error| error.to_string())?;
    let [gone, new] = changes(&listed, present);
    if !gone.is_empty() {
        Err(format!("programs rely on these:\n{}", gone.join("\n")))
    } else if env::var("SURFACE").is_ok_and(|wish| wish == "grow") {
        let text = String::from_iter(present.iter().map(|line| format!("{line}\n")));
        fs::write(path, text).map_err(|error| error.to_string())
    } else if !new.is_empty() {
        Err(format!("if these are to stay for ever, run this with SURFACE=grow:\n{}", new.join("\n")))
    } else {
        Ok(())
    }
}
