//! All that a spec was made from. A checkpoint is tied to it, and the workers of a cluster make the spec again from it.

use std::collections::BTreeMap;

#[derive(Debug, Clone)]
#[cfg_attr(feature = "check", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(not(feature = "check"), allow(dead_code))]
pub struct Recipe {
    /// Without its layout and its comments.
    pub text: String,
    pub constants: BTreeMap<String, String>,
    pub horizon: Option<String>,
    /// By the names of their files, without folders.
    pub patterns: Vec<(String, Vec<u8>)>,
    /// Of measured times, by their paths.
    pub files: BTreeMap<String, Vec<u8>>,
}
