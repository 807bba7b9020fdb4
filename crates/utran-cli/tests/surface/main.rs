//! What programs may rely on. With `SURFACE=grow` the listings gain what is new; nothing ever leaves them.

#![cfg(test)]

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

/// What has gone, and what is new.
fn changes<'a>(listed: &'a str, present: &'a BTreeSet<String>) -> [Vec<&'a str>; 2] {
    let listed = BTreeSet::from_iter(listed.lines());
    let present = BTreeSet::from_iter(present.iter().map(|it| &**it));
    [listed.difference(&present).copied().collect(), present.difference(&listed).copied().collect()]
}

fn guard(listing: &str, present: &BTreeSet<String>) {
    let path = Path::new(CRATE).join("tests/surface").join(listing);
    let listed = fs::read_to_string(&path).unwrap();
    let [gone, new] = changes(&listed, present);
    assert!(gone.is_empty(), "programs rely on these:\n{}", gone.join("\n"));
    if env::var("SURFACE").is_ok_and(|wish| wish == "grow") {
        fs::write(path, String::from_iter(present.iter().map(|line| format!("{line}\n")))).unwrap();
    } else {
        assert!(new.is_empty(), "if these are to stay for ever, run this with SURFACE=grow:\n{}", new.join("\n"));
    }
}

#[test]
fn a_loss_is_told_from_a_gain() {
    assert_eq!(changes("kept\nlost", &["kept".into(), "new".into()].into()), [["lost"], ["new"]]);
}

#[test]
fn no_flag_is_lost() {
    let mut grammar = utran_cli::grammar();
    let mut lines = BTreeSet::new();
    grammar.build();
    for command in grammar.get_subcommands() {
        for argument in command.get_arguments() {
            let names = [
                argument.get_long().map(|long| format!("--{long}")),
                argument.get_short().map(|short| format!("-{short}")),
                argument.get_index().map(|position| format!("<argument {position}>")),
            ];
            for start in names.into_iter().flatten().map(|name| format!("utran {} {name}", command.get_name())) {
                lines
                    .extend(argument.get_possible_values().iter().map(|value| format!("{start} {}", value.get_name())));
                lines.insert(start);
            }
        }
    }
    guard("flags.txt", &lines);
}

#[test]
#[ignore = "it reads the JSON of Rust 1.95's rustdoc; `.ci/run` runs it"]
fn no_item_of_the_libraries_is_lost() {
    let root = Path::new(CRATE).join("../..");
    let mut cargo = Command::new(env!("CARGO"));
    let mut lines = BTreeSet::new();
    cargo.args("doc --quiet --locked --no-deps -p utran -p utran-smc -p utran-source".split(' '));
    assert!(cargo.env("RUSTDOC", root.join(".ci/rustdoc-json")).current_dir(&root).status().unwrap().success());
    for (name, stable) in [("utran", ""), ("utran_smc", ""), ("utran_source", "utran_source::public::")] {
        let json = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("../doc/{name}.json"));
        let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build().unwrap();
        let is_promised = |line: &String| {
            let is_incidental = ["Freeze", "UnsafeUnpin", "UnwindSafe", "StructuralPartialEq", "impl !", "> !"];
            line.contains(stable) && !is_incidental.iter().any(|it| line.contains(it))
        };
        lines.extend(api.items().map(ToString::to_string).filter(is_promised));
    }
    guard("api.txt", &lines);
}
