//! What the fuzz targets share.

/// An error must be fit to show, and must blame the input.
pub fn told<T>(result: Result<T, utran::Error>) -> Option<T> {
    result.map_err(|error| assert!(!error.to_string().contains("a fault in utran"), "{error}")).ok()
}
