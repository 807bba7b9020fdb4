//! Seeded property tests of the search against simulation, on random designs.

use proptest::prelude::*;
use utran::proof::Accuracy;
use utran::{Check, Method, Spec};

use crate::common::random::{config, small_specs};

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn nothing_that_is_proved_happens_in_a_run(text in small_specs()) {
        let spec = Spec::parse(&text).unwrap();
        let searched = spec.check(Check::new().method(Method::Exhaustive).memory_limit(50_000_000)).unwrap();
        let simulated = spec.check(Check::new().runs(300)).unwrap();
        for seen in simulated.outcomes().iter().filter(|outcome| outcome.count() > 0) {
            prop_assert_ne!(searched.outcome(seen.id()).unwrap().is_possible(), Some(false), "{}", seen.id());
        }
        for worst in searched.proof().unwrap().worst_responses.iter().filter(|it| it.accuracy != Accuracy::MoreThan) {
            let margins = simulated.margins().actors.iter().find(|it| it.name == worst.actor).unwrap();
            prop_assert!(margins.response.iter().all(|response| response.max <= worst.time), "{:?}", worst);
        }
    }
}
