//! Durations from CSV files, as they are really saved.

use utran_source::public::Error;

use crate::common::{Loaded, load_with, without_positions};

const CLEAN: &str = "run,time\n1,0.5\n2,1.25\n3,1.25\n4,1500\n";

fn load(duration: &str, file: impl AsRef<[u8]>) -> Result<Loaded, Error> {
    let files = |path: &str| {
        if path == "t.csv" { Ok(file.as_ref().to_vec()) } else { Err(std::io::ErrorKind::NotFound.into()) }
    };
    load_with(&format!("transaction T {{ deadline 1.25ms begin compute takes {duration} commit }}"), &files)
}

fn meaning(file: impl AsRef<[u8]>) -> String {
    without_positions(&load(r#"measured("t.csv", time, ms)"#, file).unwrap_or_else(|error| panic!("{error}")).graph)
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
        assert!(meaning(file) == meaning(CLEAN), "{file:?}");
    }
    assert!(meaning(b"Ger\xe4t;time\nA\xb5;0,5\nB;1,25\nC;1,25\nD;1500") == meaning(CLEAN));
    let utf_16 = Vec::from_iter(format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes));
    assert!(meaning(utf_16) == meaning(CLEAN));
    assert!(meaning(CLEAN.replace("0.5", "0.6")) != meaning(CLEAN));
}

#[test]
fn a_file_that_cannot_be_read_as_times_gets_its_cause() {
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
        assert_eq!(spec.warnings.iter().any(|it| it.message().contains("may be a total")), warns, "{rows}");
    }
}
