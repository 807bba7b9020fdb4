//! Durations from CSV files, as they are really saved.

use utran::{Check, Error, Loader, Spec, Target};

use crate::common;

const CLEAN: &str = "run,time\n1,0.5\n2,1.25\n3,1.25\n4,1500\n";

fn load(duration: &str, file: impl AsRef<[u8]>) -> Result<Spec, Error> {
    let (file, text) =
        (file.as_ref().to_vec(), format!("transaction T {{ deadline 1.25ms begin compute takes {duration} commit }}"));
    let files =
        move |path: &str| if path == "t.csv" { Ok(file.clone()) } else { Err(std::io::ErrorKind::NotFound.into()) };
    Loader::new("spec").files(files).load(text)
}

fn listing(file: &str) -> String {
    let spec = load(r#"measured("t.csv", time, ms)"#, file).unwrap_or_else(|error| panic!("{file:?}: {error}"));
    spec.compile(Target::Smc).unwrap().to_string()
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
    assert!(listing.contains("timer >= 512 * us") && listing.contains("timer <= 2346 * us"), "{listing}");
}

#[test]
fn a_file_as_a_spreadsheet_saves_it_is_the_same() {
    for file in [
        "\u{feff}time,run\r\n0.5,1\r\n1.25,2\r\n1.25,3\r\n1500,4",
        "sep=;\nrun;time\n1;0,5\n2;1,25\n3;1,250\n4;1500\n",
        "time\n0,5\n1,25\n1,25\n1500\n",
        "run\ttime\n1\t.5\n2\t1.25\n3\t125e-2\n4\t1.5E+03\n",
        "Bench of May,,\ntime,,\n,,\nrun, Time ,note\n1,0.5,\n\n2,\"1.25\",\"a, b\nc\"\n,,\n9,,skipped\n3,1.2500000000000002,\n4,1500,\n,,\n",
        "run,time,,\n1,0.5,,\n2,1.25,mean,9\n3,1.25,sum,9\n4,1500,,\n",
        "run,time\n1,0.5\n2,1.25\nrun,time\n3,1.25\n4,1500\n",
    ] {
        assert!(listing(file) == listing(CLEAN), "{file:?}");
    }
    assert!(listing(&CLEAN.replace("0.5", "0.6")) != listing(CLEAN));
}

#[test]
fn any_other_gets_its_cause() {
    let cases: [(&[u8], &str); 14] = [
        (b"run;time\n1;2\nSumme;2\nMin;2", "summary in line 3"),
        (b"run\ttime\n1\t980\n2\t1.250", "two ways"),
        (b"run,times\n1,2", "no column `time`"),
        (b"", "no column `time`"),
        (b"time,time\n1,2", "two columns"),
        (b"run,time\n1,\n", "no times"),
        (b"time\n1\n\n\nn/a\n", "`n/a` in line 5, which is no number"),
        (b"time\nNaN", "no number"),
        (b"time\n1\n-2", "line 3, which is negative"),
        (b"time\n980\n\"1,250\"", "two ways"),
        (b"run;time\n1;980\n2;1.250", "two ways"),
        (b"run,time\n1,2,5", "more cells than headings"),
        (b"task,time\na,2\nb,3\nTotal,5", "summary in line 4"),
        (b"\xff\xfet\0i\0", "UTF-8"),
    ];
    for (file, cause) in cases {
        let error = load(r#"measured("t.csv", time, ms)"#, file).unwrap_err();
        let first = &error.diagnostics()[0];
        assert!(first.code() == "measurements" && first.message().contains(cause), "{error}");
    }
    for (duration, cause) in [
        (r#"measured("t.csv", "time (us)", ms)"#, "says that the times are in `us`"),
        (r#"measured("t.csv", "Time [USEC]", ms)"#, "says that the times are in `us`"),
        (r#"measured("t.csv", "time (us)")"#, "no unit"),
        (r#"measured("u.csv", "time (us)", us)"#, "cannot read `u.csv`"),
    ] {
        let error = load(duration, "time (us)\n1").unwrap_err();
        assert!(error.diagnostics()[0].message().contains(cause), "{error}");
    }
}
