//! So that a plain `cargo build` links on macOS too.

fn main() {
    pyo3_build_config::add_extension_module_link_args();
}
