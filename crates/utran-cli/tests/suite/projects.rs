//! The command on a design of several files.

use std::fs;
use std::process::{Command, Output};

use tempfile::TempDir;

use crate::common::status_and_json;

const FILES: [(&str, &str); 4] = [
    ("main.utran", "include   \"parts/pump.utran\"\ntasks \"tasks.csv\"\ncheck { horizon 100ms }\n"),
    (
        "parts/pump.utran",
        "const WORK   = 6ms\ntransaction Pump {\n  period 20ms  priority 2\n  begin\n  \
         compute takes measured(\"times.csv\", t, ms)\n  commit\n}\n",
    ),
    ("parts/times.csv", "t\n1\n2\n"),
    ("tasks.csv", "Task;Period (ms);Deadline (ms);WCET\r\n\r\nLog;20;5,5;WORK\r\n"),
];

struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("parts")).unwrap();
        FILES.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    fn run(&self, arguments: &str) -> Output {
        Command::new(env!("CARGO_BIN_EXE_utran")).args(arguments.split(' ')).current_dir(&self.0).output().unwrap()
    }

    fn status(&self, arguments: &str) -> i32 {
        self.run(arguments).status.code().unwrap()
    }

    /// Returns all that the command prints.
    fn text(&self, arguments: &str) -> String {
        let Output { stdout, stderr, .. } = self.run(arguments);
        String::from_utf8([stdout, stderr].concat()).unwrap()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

#[test]
fn a_step_in_another_file_names_that_file() {
    let project = Project::new();
    assert_eq!(project.status("check main.utran --set WORK=1ms"), 0);
    assert_eq!(project.status("check main.utran --report report.html"), 1);
    let page = project.read("report.html");
    assert!(page.contains(r#"<li id="tasks.csv:3">Log | 20 | 5,5 | WORK</li>"#));

    let timeline = project.text("simulate main.utran");
    assert!(timeline.contains("parts/pump.utran:") && timeline.contains("tasks.csv:3"), "{timeline}");
    let (_, json) = status_and_json(&project.run("simulate main.utran --json"));
    let events = json["timeline"]["events"].as_array().unwrap();
    assert!(events.iter().any(|event| event["file"] == "tasks.csv" && event["line"] == 3), "{json}");
}

#[test]
fn a_project_is_converted_to_one_model() {
    let project = Project::new();
    assert_eq!(project.status("convert main.utran -o whole.uml"), 0);
    ["tasks.csv", "parts/pump.utran"].iter().for_each(|name| fs::remove_file(project.0.path().join(name)).unwrap());
    assert_eq!(project.status("check whole.uml --set WORK=1ms"), 0);
    assert_eq!(project.status("check whole.uml"), 1);
}

#[test]
fn a_checkpoint_is_of_the_included_files_too() {
    let project = Project::new();
    let check = "check main.utran --set WORK=1ms --method statistical --runs 20 --seed 1 --checkpoint runs.checkpoint";
    project.run(check);
    assert!(!project.text(check).contains("another model"));
    fs::write(project.0.path().join("tasks.csv"), FILES[3].1.replace("5,5", "6,5")).unwrap();
    assert!(project.text(check).contains("another model"));
}

#[test]
fn no_command_changes_an_included_file() {
    let project = Project::new();
    assert!(project.text("convert main.utran -o parts/pump.utran").contains("this command reads it"));
    assert!(project.text("tune main.utran --priorities").contains("`Pump` is in `parts/pump.utran`"));
    assert_eq!(project.status("fmt main.utran"), 0);
    assert_ne!(project.read("main.utran"), FILES[0].1);
    assert_eq!(project.read("parts/pump.utran"), FILES[1].1);
}
