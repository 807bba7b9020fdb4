//! How durations from CSV files are drawn in runs and covered by proofs.

use utran::{Check, Error, Loader, Method, Spec, Target, Verdict};

use crate::common;

const CLEAN: &str = "run,time\n1,0.5\n2,1.25\n3,1.25\n4,1500\n";

fn load(duration: &str, file: impl AsRef<[u8]>) -> Result<Spec, Error> {
    load_spec(&format!("transaction T {{ deadline 1.25ms begin compute takes {duration} commit }}"), file)
}

fn load_spec(text: &str, file: impl AsRef<[u8]>) -> Result<Spec, Error> {
    let file = file.as_ref().to_vec();
    let files =
        move |path: &str| if path == "t.csv" { Ok(file.clone()) } else { Err(std::io::ErrorKind::NotFound.into()) };
    Loader::new("spec").files(files).load(text)
}

#[test]
fn each_value_is_drawn_as_often_as_it_was_measured() {
    for (duration, late) in [
        (r#"measured("t.csv", time, ms)"#, 0.25),
        (r#"1ns + measured("t.csv", time, ms)"#, 0.75),
        (r#"measured("t.csv", time, ms) * 3"#, 1.0),
        (r#"measured("t.csv", time, us)"#, 0.25),
        (r#"measured("t.csv", time, ns)"#, 0.0),
    ] {
        let report = load(duration, CLEAN).unwrap().check(Check::new().runs(4000)).unwrap();
        assert!(common::agrees(report.outcome("deadline/T").unwrap().count(), 4000, late), "{duration}");
    }
}

#[test]
fn a_proof_covers_all_from_the_least_to_the_greatest() {
    let spec = load(r#"measured("t.csv", time, ms)"#, "time\n0.51234567\n2.3456789").unwrap();
    let listing = spec.compile(Target::Symbolic).unwrap().to_string();
    assert!(listing.contains("do_operation_min = us(512); const int do_operation_max = us(2346);"), "{listing}");
}

#[test]
fn every_digit_of_a_measurement_counts() {
    const LONGEST: &str = r#"transaction T { deadline $  begin  compute takes measured("t.csv", time)  commit }"#;
    // T misses its deadline if Early has been released before it, and so has taken the CPU.
    const SHORTEST: &str = r#"transaction Early { offset measured("t.csv", time)  begin  compute takes 9  commit }
        transaction T { offset $  deadline 1  priority 1  begin  compute takes 1  commit }"#;
    for (spec, times, met, missed) in [
        (LONGEST, "1 2 3.0000004", "3.0000004", "3.0000003"),
        (LONGEST, "1 2 3.0000004", "3.00001", "3"),
        (LONGEST, "1 2 2.9999996", "2.9999996", "2.9999995"),
        (LONGEST, "1 2 2.9999996", "2.9999997", "2.99999"),
        (LONGEST, "2000000 2000001 3000000.25", "3000000.25", "3000000"),
        (LONGEST, "0.1 0.11 0.30000000000000004", "0.3", "0.29999999"),
        (SHORTEST, "0.9999996 2 4", "0.9999996", "1"),
        (SHORTEST, "1.0000004 2 4", "1.0000004", "1.0000005"),
    ] {
        let outcome = |limit, check: Check| {
            let spec = load_spec(&spec.replace('$', limit), format!("time {times}").replace(' ', "\n")).unwrap();
            spec.check(check).unwrap().outcome("deadline/T").unwrap().clone()
        };
        let misses = |limit| outcome(limit, Check::new().runs(200)).count();
        assert!(misses(met) == 0 && misses(missed) > 0, "{times}: {met}, {missed}");
        let proved = |limit| outcome(limit, Check::new().method(Method::Exhaustive)).verdict();
        assert!(proved(met) != Some(Verdict::Violated) && proved(missed) != Some(Verdict::Holds), "{times}");
    }
}

#[test]
fn many_digits_do_not_shorten_the_longest_horizon() {
    let spec = r#"transaction T { period 1s  deadline 1ms  begin  compute takes measured("t.csv", time, ns) * 1.2  commit }
        check { horizon 100s }"#;
    let report = load_spec(spec, "time\n123456.789012345\n234567.890123456").unwrap().check(Check::new().runs(9));
    assert_eq!(report.unwrap().outcome("deadline/T").unwrap().count(), 0);
}
