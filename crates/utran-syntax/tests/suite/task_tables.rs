//! Tables of tasks, as spreadsheets save them.

use utran_graph::keywords::{Keyword, RoutineAttribute};
use utran_source::public::Error;

use crate::common::{Loaded, graph_of, load_project, without_positions};

const TWO_TASKS: &str = "data speed  data rpm  data torque
    transaction Sense { period 10ms  priority 2  begin  compute takes 250us..1.5ms  write speed  write rpm  commit }
    transaction \"Fuel pump\" { period 20ms  begin  read speed  read rpm  compute takes 2ms  write torque  commit }";

fn load(spec: &str, csv: impl AsRef<[u8]>) -> Result<Loaded, Error> {
    load_project(&[("main", format!("tasks \"t.csv\"  {spec}").as_bytes()), ("t.csv", csv.as_ref())])
}

#[track_caller]
fn assert_means(spec: &str, csv: impl AsRef<[u8]>, text: &str) {
    let graph = load(spec, csv).unwrap_or_else(|error| panic!("{error}")).graph;
    assert_eq!(without_positions(&graph), without_positions(&graph_of(&format!("{text}  {spec}"))));
}

#[track_caller]
fn assert_refused(spec: &str, csv: impl AsRef<[u8]>, parts: &[&str]) {
    let shown =
        load(spec, csv).map(|_| ()).unwrap_err().diagnostics().iter().map(|it| it.to_string()).collect::<String>();
    assert!(parts.iter().all(|part| shown.contains(part)), "{shown}");
}

#[test]
fn a_table_means_the_same_however_it_is_saved() {
    let plain = "task,period (ms),priority,BCET [us],wcet_ms,reads,writes\n\
                 Sense,10,2,250,1.5,,speed rpm\nFuel pump,20,,,2,\"speed, rpm\",torque\n";
    let german = "\u{feff}sep=;\r\nEngine tasks;;;;;;\r\n;;;;;;\r\n\
                  Task;Period in ms;Priority;BCET (\u{b5}s);WCET;Reads;Writes\r\n\
                  Sense;10,00;2;250;1,5 ms;-;\"speed;rpm\"\r\n\
                  Fuel pump ;20;;n/a;2 msec;\"speed\nrpm\";torque\r\n;;;;;;\r\n";
    let units_below = "task\tperiod\tpriority\tbcet\twcet\treads\twrites\r\tms\t\t[s]\tms\t\t\r\
                       Sense\t10\t2\t2.5E-04\t1.5\t\tspeed,rpm\rFuel pump\t20\t\t\t2\tspeed rpm\ttorque";
    let units_beside = "task,period,priority,wcet,unit,reads,writes\n\
                        Sense,10,2,0.25..1.5,ms,,speed rpm\nFuel pump,20000,,2000,us,speed rpm,torque\n";
    for csv in [plain, german, units_below, units_beside] {
        assert_means("", csv, TWO_TASKS);
    }
    let utf_16 = Vec::from_iter(german.encode_utf16().flat_map(u16::to_le_bytes));
    assert_means("", utf_16, TWO_TASKS);
}

#[test]
fn what_could_be_misread_is_refused() {
    assert_refused("", "task;period;wcet\nA;1.000;0,5\n", &["two ways", "t.csv, row 2"]);
    assert_refused("", "task,period,wcet\nA,\"1,000\",5\n", &["two ways", "row 2, column `period`"]);
    assert_refused("", "task,wcet,reads\nA,1,x,y\n", &["more cells", "row 2"]);
    assert_refused("", "task,wcet,reads\nA,1,\"x\nB,1,y\n", &["a quote", "row 2"]);
    assert_refused("", "task,wcet,reads\nA,1,\"x\nB,1,\"y z\"\n", &["a quote", "row 2"]);
    assert_refused("", "task,period,wcet\nA,5,1\nB,5,2\nTotal,10,3\n", &["sum", "row 4"]);
    assert_refused("", "task,wcet,reads\nA,1,x* y\n", &["`x*` is no name of data"]);
    assert_refused("", b"task,wcet [\xb5s]\nA,1\n", &["not UTF-8", "row 1"]);
    assert_refused("", b"task,wcet\nK\xfchler,1\n", &["not UTF-8", "row 2, column `task`"]);
    assert_refused("", "task,wcet (cycles)\nA,1\n", &["no unit of time"]);
    assert_refused("", "task,wcet,priority (1 = high)\nA,1,1\n", &["no note"]);
    assert_refused("", "task,wcet,cpu,core\nA,1,1,1\n", &["the same column"]);
    assert_refused("const W = 1", "task,wcet (us)\nA,W\n", &["has no unit", "column `wcet (us)`"]);
    assert_refused("data a { columns b }", "task,wcet,reads\nA,1,a.b\n", &["may be a column"]);
}

#[test]
fn what_is_missing_is_named() {
    assert_refused("", "name,wcet\nA,1\n", &["`t.csv` has no column `task`"]);
    assert_refused("", "", &["has no column `task`"]);
    assert_refused("", "task,period\nA,1\n", &["no column `wcet`"]);
    assert_refused("", "task,wcet\n,\n", &["no tasks"]);
    assert_refused("", "task,wcet\nA,\n", &["no `wcet`", "row 2"]);
    assert_refused("", "task,wcet\nA,1\n,2\n", &["no `task`", "row 3"]);
    assert_refused("", "task,runnable,wcet\nA,a,1\n,,2\n", &["no `runnable`", "row 3"]);
    assert_refused("", "task,wcet,for\nA,1,1 of 2 jobs\n", &["no `deadline`"]);
}

#[test]
fn a_later_error_names_the_row_as_the_spreadsheet_numbers_it() {
    for end in ["\n", "\r\n", "\r"] {
        let csv = "Title||task,wcet,reads,Period|A,1,\"x\ny\",5||,,,|B,1,,PERIDO|".replace('|', end);
        assert_refused("const PERIOD = 5", &csv, &["--> t.csv, row 7, column `Period`", "did you mean `PERIOD`"]);
        let found = load("", &csv).unwrap_err().diagnostics()[0].clone();
        assert_eq!((found.file(), found.line(), found.column(), found.element()), (Some("t.csv"), Some(7), None, None));
    }
    assert_refused("", "task,bcet,wcet\nA,2,1\n", &["row 2, column `bcet`"]);
}

#[test]
fn each_kind_of_attribute_has_its_column() {
    let spec = "const N = 4ms  modes up, \"shut down\"  database { cpus 2 }";
    let csv = "task,wcet,for,period,Deadline,core,On deadline,in,after,read only,on_abort,jitter (ms)\n\
               A,exponential(N),8 of 10 jobs,2 * N,N,1,Abort,up,,x,rollback then retry 2,0..1\n\
               B,1ms,,,,2,,,A,FALSE,,\n";
    let text = "transaction A { period 8ms  deadline 4ms for 8 of 10 jobs  cpu 1  on_deadline abort  in up  read_only
            on_abort rollback then retry 2  jitter 0ms..1ms  begin  compute takes exponential(4ms)  commit }
        transaction B { cpu 2  after A commits  begin  compute takes 1ms  commit }";
    assert_means(spec, csv, text);
    assert_refused(spec, csv.replace(",x,", ",maybe,"), &["neither yes nor no", "column `read only`"]);
    for attribute in RoutineAttribute::ALL {
        assert!(load("", format!("task,wcet,{}\nA,1,\n", attribute.word())).unwrap().warnings.is_empty());
    }
}

#[test]
fn a_cell_stays_one_value() {
    for cell in ["5 priority 9", "5; priority 9", "\"5\npriority 9\"", "5 } transaction B {", "5 // 2", "(5", "5 +"] {
        assert_refused("", format!("task,wcet,period\nA,1,{cell}\n"), &["row 2, column `period`"]);
        assert_refused("", format!("task,wcet\nA,{cell}\n"), &["row 2, column `wcet`"]);
    }
    assert_refused("", "task,wcet,on_abort\nA,1,rollback priority 9\n", &["the end of the cell"]);
    assert_refused("data x[1..2]", "task,wcet,reads\nA,1,x[1]commit\n", &["the end of the cell"]);
    let text = r#"data "commit"  data "a.b"
        transaction "A\" { }" { begin  read "commit"  read "a.b"  compute takes 1  commit }"#;
    assert_means("", "task,wcet,reads\n\"A\"\" {\n}\",1,commit a.b\n", text);
}

#[test]
fn unknown_columns_are_listed_unless_one_is_a_near_miss() {
    let warnings = load("", "task,Owner,wcet,ACET,,\nA,me,1,D,?,\n").unwrap().warnings;
    let messages = Vec::from_iter(warnings.iter().map(|warning| warning.message()));
    assert_eq!(messages, ["these columns are ignored: `Owner`, `ACET`, column 5, which has no heading"]);
    assert_refused("", "task,wcet,Dealine (ms)\nA,1,1\n", &["did you mean `deadline`?", "row 1"]);
}

#[test]
fn the_runnables_of_a_task_make_a_sequence() {
    let csv = "task,runnable,period (ms),read_locks,wcet (ms),writes\n\
               A,a,10,short,1,x\n,b,,,2,\nB,B,20,,3,\nA,a,10.0ms,short,1,x\n";
    let text = "data x  sequence A { period 10ms  run a  run b  run a }
        transaction a { read_locks short  begin  compute takes 1ms  write x  commit }
        transaction b { read_locks short  begin  compute takes 2ms  commit }
        transaction B { period 20ms  begin  compute takes 3ms  commit }";
    assert_means("", csv, text);
    assert_refused("", csv.replace("10.0ms", "11"), &["`period 10ms` in row 2, and `period 11ms` in row 5"]);
    assert_refused("", csv.replace("A,a,10,", "A,a,,"), &["no `period` in row 2", "in row 5"]);
    assert_refused("", csv.replace("ms,short,1", "ms,short,2"), &["not the same in row 2 and in row 5"]);
    assert_refused("", csv.replace(",b,", ",B,"), &["a runnable in row 3, and a task in row 4"]);
    assert_refused("", "task,wcet\nA,1\nA,1\n", &["in row 2 and in row 3"]);
}

#[test]
fn data_is_declared_unless_a_file_does_so() {
    let spec = "data x { valid_for 5 }  data row[1..3]";
    let text = "transaction A { begin  read x  read row[2]  compute takes 1  write x  commit }";
    assert_means(spec, "task,wcet,reads,writes\nA,1,x row[2],x\n", text);
    assert_refused("", "task,wcet,reads\nA,1,row[2]\n", &["unknown data item `row`", "column `reads`"]);
    let both = r#"tasks "a.csv"  tasks "b.csv"  tasks "./a.csv"  transaction C { begin  read x  commit }"#;
    let files = [("main", both), ("a.csv", "task,wcet,writes\nA,1,x"), ("b.csv", "task,wcet,reads\nB,1,x")];
    assert_eq!(load_project(&files).unwrap().graph.data.len(), 1);
}

#[test]
fn the_table_of_an_engine_controller_fits_the_limits() {
    let table = |reads: usize| {
        let row = |nth: usize| {
            let labels =
                |from, count| String::from_iter((0..count).map(|it| format!("label{} ", (from + it) % 10_000)));
            format!("T{},R{nth},100,0.5,1.5,{},{}\n", nth / 60, labels(nth * 31, reads), labels(nth * 8, 8))
        };
        "task,runnable,period (ms),bcet (us),wcet (us),reads,writes\n".to_owned()
            + &String::from_iter((0..1_250).map(row))
    };
    let graph = load("", table(5)).unwrap().graph;
    assert_eq!((graph.actors.len(), graph.data.len()), (21, 10_000));
    assert_refused("", table(15), &["more than 30000 steps"]);
}
