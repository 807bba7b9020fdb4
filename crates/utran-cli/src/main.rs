//! The `utran` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(utran_cli::run(&Vec::from_iter(std::env::args_os()), None) as u8)
}
