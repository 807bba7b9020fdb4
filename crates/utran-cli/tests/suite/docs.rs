//! The commands in the README and the manual print what those say. `TRYCMD=overwrite` brings them up to date.

#[test]
fn documented_commands_run_as_shown() {
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
    trycmd::TestCases::new().case("README.md").case("docs/**/*.md");
}
