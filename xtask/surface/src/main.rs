//! Lists the API of `utran` and `utran-smc` by the paths that users write, and compares that with `api.txt`.
//!
//! Rustdoc's JSON names a type by where it is defined, which may be a private module of an internal crate. Each such
//! path is replaced by the one under which a stable crate exports the type, so moving a definition changes no line.

mod listing;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Error, Result, ensure};
use serde_json::Value;

const STABLE: [&str; 2] = ["utran", "utran-smc"];
/// These define types that the stable crates export. A crate that is missing here shows as an error.
const DEFINING: [&str; 4] = ["utran-explain", "utran-methods", "utran-sim", "utran-source"];
/// Lines with these words follow from private fields, and are no promise.
const INCIDENTAL: [&str; 6] = ["Freeze", "UnsafeUnpin", "UnwindSafe", "StructuralPartialEq", "impl !", "> !"];

/// An item under one of its public paths.
struct Export {
    path: String,
    /// The path of its definition, which is the same for all its exports.
    definition: String,
}

fn main() -> Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let documented = document(folder)?;
    let exports = documented.iter().map(|json| exports_of(json)).collect::<Result<Vec<_>>>()?;
    let stable = Vec::from_iter(exports[..STABLE.len()].iter().flatten());
    let users_paths = users_paths(&stable, exports.iter().flatten());

    let aliases = stable.iter().filter(|export| users_paths[&export.definition] != export.path);
    let mut lines =
        BTreeSet::from_iter(aliases.map(|it| format!("pub use {} = {}", it.path, users_paths[&it.definition])));
    let mut defined = BTreeSet::new();
    for json in &documented {
        let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?;
        for line in api.items().map(ToString::to_string) {
            let is_incidental = line.starts_with("pub use ") || INCIDENTAL.iter().any(|word| line.contains(word));
            if !is_incidental && let Some(line) = as_users_write(&line, &users_paths)? {
                defined.extend(paths_in(&line).next().map(String::from));
                lines.insert(line);
            }
        }
    }
    for path in users_paths.values() {
        ensure!(defined.contains(path), "`{path}` is exported from a crate that is not in DEFINING");
    }
    listing::guard(&folder.join("api.txt"), &lines).map_err(Error::msg)
}

/// Has rustdoc describe the crates as JSON, and returns the files, with those of the stable crates first.
fn document(folder: &Path) -> Result<Vec<PathBuf>> {
    let root = folder.join("../..");
    let packages = || STABLE.iter().chain(&DEFINING);
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["doc", "--quiet", "--locked", "--no-deps"]).args(packages().flat_map(|name| ["--package", name]));
    ensure!(cargo.env("RUSTDOC", folder.join("rustdoc-json")).current_dir(&root).status()?.success(), "rustdoc failed");
    let target = std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into());
    Ok(packages().map(|name| root.join(&target).join(format!("doc/{}.json", name.replace('-', "_")))).collect())
}

/// Lists what the public modules of a crate define or import.
fn exports_of(json: &Path) -> Result<Vec<Export>> {
    let docs: Value = serde_json::from_slice(&fs::read(json)?)?;
    let item = |id: &Value| &docs["index"][id.to_string()];
    let root = item(&docs["root"]);
    let mut modules = vec![(root["name"].as_str().context("a crate has a name")?.to_owned(), root)];
    let mut exports = Vec::new();
    while let Some((prefix, module)) = modules.pop() {
        for id in module["inner"]["module"]["items"].as_array().into_iter().flatten() {
            let import = &item(id)["inner"]["use"];
            let (name, id) = if import.is_null() { (&item(id)["name"], id) } else { (&import["name"], &import["id"]) };
            let Some(name) = name.as_str() else { continue };
            let path = format!("{prefix}::{name}");
            if item(id)["inner"]["module"].is_object() {
                modules.push((path, item(id)));
            } else if let Some(segments) = docs["paths"][id.to_string()]["path"].as_array() {
                exports.push(Export {
                    path,
                    definition: Vec::from_iter(segments.iter().filter_map(Value::as_str)).join("::"),
                });
            }
        }
    }
    Ok(exports)
}

/// Maps each path by which rustdoc may name a stable item to the shortest path that a user can write for it.
fn users_paths<'a>(stable: &[&Export], all: impl Iterator<Item = &'a Export>) -> BTreeMap<String, String> {
    let mut paths = BTreeMap::new();
    for export in all {
        let alike = stable.iter().filter(|it| it.definition == export.definition).map(|it| &it.path);
        if let Some(shortest) = alike.min_by_key(|path| (path.len(), *path)) {
            paths.insert(export.path.clone(), shortest.clone());
            paths.insert(export.definition.clone(), shortest.clone());
        }
    }
    paths
}

/// Rewrites a line with the paths that users write, or returns nothing if it is about no stable item. It is an error
/// if a stable item mentions an internal one.
fn as_users_write(line: &str, users_paths: &BTreeMap<String, String>) -> Result<Option<String>> {
    let renamed = |path: &str| {
        let ends = path.match_indices("::").map(|(end, _)| end).chain([path.len()]);
        ends.filter_map(|end| Some(users_paths.get(&path[..end])?.clone() + &path[end..])).last()
    };
    if paths_in(line).next().and_then(renamed).is_none() {
        return Ok(None);
    }
    let mut rewritten = String::new();
    let mut rest = line;
    for path in paths_in(line) {
        let (before, after) = rest.split_once(path).context("the path is in the line")?;
        rewritten += before;
        rewritten += &renamed(path).with_context(|| format!("`{path}` is internal, and leaks in `{line}`"))?;
        rest = after;
    }
    Ok(Some(rewritten + rest))
}

/// Lists the paths into utran's crates that a line has. The first is that of the item which the line is about.
fn paths_in(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split(|char: char| !char.is_alphanumeric() && char != '_' && char != ':');
    words.map(|word| word.trim_end_matches(':')).filter(|word| word.starts_with("utran") && word.contains("::"))
}
