//! UPPAAL models, with their queries.

#![no_main]

use utran_fuzz::told;
use utran_smc::{Check, Method, Model, Queries};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(model) = told(Model::from_xml("fuzz", bytes)) {
        // This method answers no query, so they are only read.
        told(model.query(&Queries::new(), Check::new().method(Method::Parameterized)));
    }
});
