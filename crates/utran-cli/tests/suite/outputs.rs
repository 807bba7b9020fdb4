//! What the command may write to, and what it must leave alone.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

const FILES: [(&str, &str); 13] = [
    ("design", r#"transaction T { deadline 3  begin  compute takes measured("times.txt", t)  commit }"#),
    ("times.txt", "t\n1\n2\n"),
    ("other.utran", "transaction {"),
    ("other.txt", "data x"),
    ("other.csv", "t\n1\n"),
    ("hooks.pattern", "pattern after_commit() {}"),
    ("drawn.xml", r#"<?xml version="1.0"?><xmi:XMI xmlns:xmi="http://www.omg.org/spec/XMI/20131001"/>"#),
    ("net.xml", "<!-- A net. --><pnml/>"),
    ("lamp.xml", include_str!("../../../../fixtures/stored/lamp.xml")),
    ("queries.txt", "Pr[<=1](<> Lamp.Off)"),
    ("net.pn", "#include \"places.dot\"\n#include \"places.pnml\"\n"),
    ("places.dot", "place p bool: true;"),
    ("places.pnml", "place q bool: true;"),
];

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        FILES.iter().for_each(|(name, text)| fs::write(folder.path(name), text).unwrap());
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_utran"));
        command.args(line.split(' ')).current_dir(self.0.path());
        command
    }

    /// Asserts that the output whose name ends the command line is refused for this cause, and stays as it is.
    #[track_caller]
    fn assert_refuses(&self, line: &str, cause: &str) {
        let output = self.path(line.rsplit(' ').next().unwrap());
        let before = fs::read(&output).ok();
        let outcome = self.command(line).output().unwrap();
        let message = String::from_utf8(outcome.stderr).unwrap();
        assert!(outcome.status.code() == Some(2) && message.contains(cause), "{line}: {message}");
        assert_eq!(fs::read(&output).ok(), before, "{line}");
    }

    #[track_caller]
    fn assert_allows(&self, line: &str) {
        let outcome = self.command(line).output().unwrap();
        assert!(outcome.status.success(), "{line}: {}", String::from_utf8_lossy(&outcome.stderr));
    }
}

const REPORTS: [&str; 5] = [
    "check design --runs 9 --report",
    "check design --runs 9 --junit",
    "check design --runs 9 --checkpoint",
    "sweep design --vary cpus=1,2 --runs 9 --report",
    "query design deadline/T --runs 9 --report",
];
const COMPILE: &str = "compile design -o";

#[test]
fn no_output_replaces_a_file_that_the_command_reads() {
    let folder = Folder::new();
    fs::hard_link(folder.path("times.txt"), folder.path("twin")).unwrap();
    for command in REPORTS.into_iter().chain([COMPILE]) {
        for input in ["design", "times.txt", "twin"] {
            folder.assert_refuses(&format!("{command} {input}"), "reads it");
        }
    }
    folder.assert_refuses("query lamp.xml --queries queries.txt --report queries.txt", "reads it");
    folder.assert_refuses("explore net.pn --graph places.dot", "reads it");
    folder.assert_refuses("convert net.pn -o places.pnml", "reads it");
    folder.assert_allows("explore net.pn --graph graph.dot");
    folder.assert_allows("convert net.pn -o unfolded.pnml");
}

#[test]
fn no_output_replaces_the_standard_input() {
    let folder = Folder::new();
    let convert = |output| {
        let input = File::open(folder.path("first.utran")).unwrap();
        folder.command(&format!("convert - -o {output}")).stdin(input).output().unwrap().status.code()
    };
    folder.assert_allows("new first.utran");
    assert_eq!([convert("first.utran"), convert("second.utran")], [Some(2), Some(0)]);
}

#[test]
fn no_output_replaces_an_input_of_another_kind() {
    let folder = Folder::new();
    for command in REPORTS.into_iter().chain([COMPILE]) {
        for (file, cause) in [
            ("other.utran", "the name of a spec"),
            ("absent.utran", "the name of a spec"),
            ("other.txt", "holds a spec"),
            ("other.csv", "measured times"),
            ("hooks.pattern", "a pattern file"),
            ("drawn.xml", "holds a UML model"),
            ("net.xml", "holds a Petri net"),
        ] {
            folder.assert_refuses(&format!("{command} {file}"), cause);
        }
    }
    folder.assert_refuses("check design --junit lamp.xml", "holds an UPPAAL model");
    folder.assert_allows("check design --runs 9 --checkpoint progress");
    folder.assert_refuses("compile design -o progress", "holds a checkpoint");
    folder.assert_refuses("convert design -o utran.profile.uml", "the profile");
}

#[test]
fn an_earlier_output_is_replaced() {
    let folder = Folder::new();
    let numbered = REPORTS.iter().chain([&COMPILE]).enumerate().map(|(nth, command)| format!("{command} {nth}.xml"));
    for line in numbered.chain(["convert design -o out.utran".into(), "convert design -o out.uml".into()]) {
        folder.assert_allows(&line);
        folder.assert_allows(&line);
    }
    folder.assert_refuses("check design --report both --junit ./both", "a file of its own");
}

#[test]
fn a_read_only_file_is_refused() {
    let folder = Folder::new();
    for name in ["kept.xml", "untidy.utran"] {
        fs::write(folder.path(name), if name.ends_with("xml") { "" } else { "data  x" }).unwrap();
        let mut permissions = folder.path(name).metadata().unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(folder.path(name), permissions).unwrap();
    }
    for command in REPORTS.into_iter().chain([COMPILE]) {
        folder.assert_refuses(&format!("{command} kept.xml"), "read-only");
    }
    folder.assert_refuses("fmt other.txt untidy.utran", "read-only");
    assert_eq!(fs::read_to_string(folder.path("other.txt")).unwrap(), "data x");
    folder.assert_allows("fmt other.txt");
}

#[cfg(unix)]
#[test]
fn an_output_that_is_a_symbolic_link_stands_for_its_target() {
    let folder = Folder::new();
    fs::write(folder.path("old.xml"), "old").unwrap();
    for (target, link) in [("times.txt", "read"), ("other.csv", "named"), ("old.xml", "harmless")] {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
    }
    folder.assert_refuses("compile design -o read", "reads it");
    folder.assert_refuses("compile design -o named", "measured times");
    folder.assert_allows("compile design -o harmless");
    assert!(fs::read_to_string(folder.path("old.xml")).unwrap().contains("<nta>"));
}

#[cfg(unix)]
#[test]
fn a_redirected_stream_is_added_to() {
    let folder = Folder::new();
    let run = |redirected: &str| {
        let script = format!("\"$0\" check design --runs 9 --junit {redirected}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_utran")]).current_dir(folder.0.path());
        shell.output().unwrap().status.code()
    };
    for redirected in ["/dev/stdout >> log", "/dev/stderr 2>> log", "/dev/fd/3 3>> log"] {
        fs::write(folder.path("log"), "earlier\n").unwrap();
        assert_eq!(run(redirected), Some(0));
        assert!(fs::read_to_string(folder.path("log")).unwrap().starts_with("earlier\n<?xml"), "{redirected}");
    }
    assert_eq!(run("/dev/stdout > log"), Some(0));
    let log = fs::read_to_string(folder.path("log")).unwrap();
    assert!(log.starts_with("<?xml") && log.split_once("</testsuites>").unwrap().1.contains("deadline/T"));
    assert_eq!(run("/dev/stdout >> times.txt"), Some(2));
}

#[cfg(unix)]
#[test]
fn an_output_that_is_a_dangling_link_stands_for_its_target() {
    let folder = Folder::new();
    for (target, link) in [("new.xml", "near"), ("near", "far"), ("absent.csv", "named"), ("loop", "loop")] {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
    }
    folder.assert_refuses("compile design -o named", "measured times");
    folder.assert_refuses("compile design -o loop", "a loop");
    folder.assert_refuses("check design --report far --junit new.xml", "a file of its own");
    folder.assert_allows("compile design -o far");
    let permissions = |name| folder.path(name).metadata().unwrap().permissions();
    assert!(folder.path("far").is_symlink() && folder.path("near").is_symlink());
    assert_eq!(permissions("new.xml"), permissions("design"));
}

#[cfg(unix)]
#[test]
fn outputs_may_share_a_device_but_not_a_file() {
    let folder = Folder::new();
    folder.assert_allows("check design --runs 9 --junit /dev/null --report /dev/null");
    folder.assert_refuses("check design --runs 9 --junit both --report both", "a file of its own");
}
