//! Durations from CSV files, as they are really saved.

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

fn listing(file: impl AsRef<[u8]>) -> String {
    let spec = load(r#"measured("t.csv", time, ms)"#, file).unwrap_or_else(|error| panic!("{error}"));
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
        "run,time\n,[ms]\n1,0.5\n2,1.25\n3,1.25\n4,1_500\n",
        "run,time\n1,0.5\n2,1.25\nrun,time\n3,1.25\n4,1500\n",
    ] {
        assert!(listing(file) == listing(CLEAN), "{file:?}");
    }
    assert!(listing(b"Ger\xe4t;time\nA\xb5;0,5\nB;1,25\nC;1,25\nD;1500") == listing(CLEAN));
    assert!(listing(common::utf_16(CLEAN)) == listing(CLEAN));
    assert!(listing(CLEAN.replace("0.5", "0.6")) != listing(CLEAN));
}

#[test]
fn any_other_gets_its_cause() {
    let cases: [(&[u8], &str); 15] = [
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
        (b"t\0i\0m\0e\0", "UTF-8"),
        (b"time\n\xb5s\n1", "line 2, which is not UTF-8"),
    ];
    for (file, cause) in cases {
        let error = load(r#"measured("t.csv", time, ms)"#, file).unwrap_err();
        let first = &error.diagnostics()[0];
        assert!(first.code() == "measurements" && first.message().contains(cause), "{error}");
    }
    for (duration, cause) in [
        (r#"measured("t.csv", "time (us)", ms)"#, "says that the times are in `us`"),
        (r#"measured("t.csv", "time (us)")"#, "no unit"),
        (r#"measured("u.csv", "time (us)", us)"#, "cannot read `u.csv`"),
    ] {
        let error = load(duration, "time (us)\n1").unwrap_err();
        assert!(error.diagnostics()[0].message().contains(cause), "{error}");
    }
}

#[test]
fn a_heading_is_found_in_any_spelling_of_its_accents_but_not_in_another_encoding() {
    let duration = "measured(\"t.csv\", \"dur\u{e9}e\", ms)";
    assert!(load(duration, "dure\u{301}e\n1").is_ok());
    assert!(load(duration, b"dur\xe9e\n1").unwrap_err().to_string().contains("not UTF-8"));
}

#[test]
fn a_unit_in_the_file_must_be_that_of_the_spec() {
    let agrees = |heading: &str, below: &str, unit: &str| match load(
        &format!(r#"measured("t.csv", "{heading}", {unit})"#),
        format!("run,{heading}\n,{below}\n1,5"),
    ) {
        Ok(_) => true,
        Err(error) if error.diagnostics()[0].code() == "unit" => false,
        Err(error) => panic!("{error}"),
    };
    for (heading, below, unit) in [
        ("latencyMs", "", "ms"),
        ("RTTms", "", "ms"),
        ("ms", "", "ms"),
        ("timeInMillis", "", "ms"),
        ("Time [USEC]", "", "us"),
        ("Dauer\u{b5}s", "", "us"),
        ("latency_us_p99", "", "us"),
        ("time (s) at worst", "", "s"),
        ("seconds_taken", "", "s"),
        ("us/op", "", "us"),
        ("us_per_call", "", "us"),
        ("s/op", "", "s"),
        ("time_s", "", "s"),
        ("time (min)", "", "min"),
        ("latency_ms (min)", "", "ms"),
        ("LATENCY_MS_P99", "", "ms"),
        ("latency_ms_1h", "", "ms"),
        ("latency_ms_1s", "", "ms"),
        ("latency_us_10ns", "", "us"),
        ("ns per 1000 rows (us)", "", "us"),
        ("time", "us", "us"),
        ("time", "(\u{3bc}s)", "us"),
        ("time", "in minutes", "min"),
    ] {
        assert!(agrees(heading, below, unit) && !agrees(heading, below, "ns"), "{heading} {below}");
    }
    for heading in ["items", "CPUs", "VMs", "bus", "latency_min", "second_run", "US east", "Worker's time"] {
        assert!(agrees(heading, "", "ns"), "{heading}");
    }
    for heading in ["Task H", "C_H", "H", "stageS", "load_1h", "US", "rtt_us_east", "MS SQL"] {
        assert!(agrees(heading, "", "ns"), "{heading}");
    }
}

#[test]
fn a_column_of_units_must_have_that_of_the_spec_in_each_row() {
    for (units, first, second, agrees) in [
        ("time_unit", "ms", "ms", true),
        ("time_unit", "ms", "s", false),
        ("Unit", "ms/op", "ms/op", true),
        ("Unit", "us/op", "us/op", false),
        ("timeout_unit", "s", "s", true),
    ] {
        let file = format!("name,real_time,{units}\na,60,{first}\nb,70,{second}");
        let refusal = load(r#"measured("t.csv", real_time, ms)"#, &file).err();
        assert_eq!(refusal.map(|error| error.diagnostics()[0].code() == "unit"), (!agrees).then_some(true), "{file}");
    }
}

#[test]
fn a_total_is_known_by_its_value() {
    // `$` is a total in the first place, and another measurement in the second.
    for (rows, total, other) in [
        ("name,time alpha,100 beta,200 gamma,150 ,$", "450", "460"),
        ("name,time alpha,100 beta,200 ,$", "300", "310"),
        ("name,time alpha,100 beta,200 gamma,150 Yhteens\u{e4},$", "450", "460"),
        ("name,time Kaikki,$ alpha,100 beta,200 gamma,150", "450", "460"),
        ("name,time a,100 b,200 c,120 Kaikki,$ Keskiarvo,140", "420", "430"),
        ("name,time a,100 b,200 c,120 Keskiarvo,140 Kaikki,$", "420", "430"),
        ("name,time a,100 b,200 ,$ c,150 d,170", "300", "310"),
        ("name,time sort,100 scan,200 sum,$", "300", "30"),
        ("name,time read,30 write,25 Total_time,$", "55", "65"),
        ("time,name 30,read 25,write $,Total", "55", "65"),
        ("name,time read,20 write,20 scan,20 All,$", "60", "70"),
        ("name,time read,20 write,25 scan,31 Overall,$", "77", "87"),
        ("name,time read,20 write,25 scan,30 Kaikki,$ Max,30", "75", "85"),
        ("time 20 25 30 31 $ 4", "106", "116"),
        ("name,time read,20 write,25 scan,30 Group_A,$ read,21", "75", "85"),
        ("name,time read,20 write,25 scan,30 A,$ read,21 write,22 scan,23 B,66", "75", "85"),
        ("time 100 200 150 $", "450", "460"),
        ("time 33.33 66.67 12.35 $", "112.34", "113"),
        ("time,name 100,a 200,b $,", "300", "310"),
        ("id,time a3f1,100 7bc2,200 4e10,150 d901,$", "450", "460"),
        ("wait,time 10,100 20,200 5,150 35,$", "450", "460"),
    ] {
        let with = |value| load(r#"measured("t.csv", time, us)"#, rows.replace(' ', "\n").replace('$', value));
        assert!(with(total).expect_err(rows).to_string().contains("summary"), "{rows}");
        assert!(with(other).is_ok(), "{rows}");
    }
}

#[test]
fn times_that_add_up_by_chance_are_measurements() {
    for rows in [
        "time 1 2 3",
        "time 3 2 1",
        "time 100 100 200",
        "time 100 100 100 300",
        "time 0 0 5 5",
        "time 1 2 3 6 4 5",
        "name,time a,100 b,100 c,200",
        "run,time 1,1 2,2 3,3 4,6",
        "run,time 0,1 1,2 2,3 3,6",
        "run,time run1,1 run2,2 run3,3 run4,6",
        "time,note 2,cold 2,warm 4, 3, 3,",
        "note,time cold,2 warm,2 ,4 ,3 ,3",
        "run,time,note 1,100,cold 2,200,warm 3,300,",
    ] {
        assert!(load(r#"measured("t.csv", time, us)"#, rows.replace(' ', "\n")).is_ok(), "{rows}");
    }
}

#[test]
fn a_largest_time_that_may_be_a_total_is_read_with_a_warning() {
    for (rows, warns) in [
        ("name,time a,20 b,20 c,20 Kaikki,60", true),
        ("name,time a,20 b,20 c,20 Kaikki,61", false),
        ("time 1 2 3", true),
        ("time 1 2 3 4", false),
        ("run,time 1,1 2,2 3,3", false),
    ] {
        let spec = load(r#"measured("t.csv", time, us)"#, rows.replace(' ', "\n")).unwrap();
        assert_eq!(spec.warnings().iter().any(|it| it.message().contains("may be a total")), warns, "{rows}");
    }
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
