//! The language of Maria, from text to a [`Structure`](crate::net::Structure).

mod ast;
mod build;
mod lex;
mod parse;
mod scope;

use utran_source::Diagnostic;

pub use self::build::{Names, build, claim};
pub use self::lex::{Kind, Lexer, Token};
pub use self::parse::{components, formula};

pub type Parsed<T> = Result<T, Diagnostic>;
