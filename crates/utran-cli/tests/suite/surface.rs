//! The flags that scripts may rely on. `cargo run --package surface` does the same for the libraries.

#[path = "../../../../xtask/surface/src/listing.rs"]
mod listing;

use std::collections::BTreeSet;
use std::path::Path;

use self::listing::{changes, guard};

#[test]
fn comparing_listings_distinguishes_a_loss_from_a_gain() {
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
    let listing = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/flags.txt");
    guard(&listing, &lines).unwrap_or_else(|changes| panic!("{changes}"));
}

#[test]
fn the_command_offers_each_method_of_the_library() {
    let grammar = utran_cli::grammar();
    let method = grammar.find_subcommand("check").unwrap().get_arguments().find(|it| it.get_id() == "method").unwrap();
    let offered = method.get_possible_values();
    assert_eq!(Vec::from_iter(offered.iter().map(|it| it.get_name())), utran::Method::ALL.map(|(word, _)| word));
}
