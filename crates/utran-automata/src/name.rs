//! The type of names, which the syntax, the model and its faults share.

pub type Name = smol_str::SmolStr;
