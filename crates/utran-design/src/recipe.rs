//! The inputs that a design was loaded from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// All that a design was made from. The workers of a cluster load the design again from it.
///
/// A checkpoint holds a hash of its serialised form, so the order and the types of its fields are a stored format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Recipe {
    /// The spec's text, without its layout and its comments.
    pub text: String,
    /// The values that the loader has set, by the names of their constants.
    pub constants: BTreeMap<String, String>,
    /// The horizon that the loader has set.
    pub horizon: Option<String>,
    /// The user's pattern files, each with its name without the folder and the extension.
    pub patterns: Vec<(String, Vec<u8>)>,
    /// The included files, the tables of tasks and the files of measured times, by their paths from the spec's folder.
    pub files: BTreeMap<String, Vec<u8>>,
}
