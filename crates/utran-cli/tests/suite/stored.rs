//! The files in `fixtures/stored` were written by release 0.1.0, and those in its folders in the forms that follow
//! it. None is ever written again, and each must still open.

use std::fs;
use std::path::Path;

use crate::common::{status_and_json, utran};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder with a copy of each stored file, since resuming from a file changes it.
struct Stored(TempDir);

impl Stored {
    fn new() -> Self {
        Self::copied_from("stored")
    }

    fn copied_from(fixtures: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(fixtures).read_dir().unwrap() {
            let entry = entry.unwrap();
            if entry.path().is_file() {
                fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
            }
        }
        Self(folder)
    }

    /// Runs the command with these arguments, in which `@` stands for the folder.
    fn run(&self, line: &str) -> (i32, Value) {
        let words = Vec::from_iter(line.split(' ').map(|word| word.replace('@', self.0.path().to_str().unwrap())));
        status_and_json(&utran(&Vec::from_iter(words.iter().map(String::as_str).chain(["--json"])), ""))
    }

    fn edit(&self, name: &str, change: impl FnOnce(Vec<u8>) -> Vec<u8>) {
        let path = self.0.path().join(name);
        fs::write(&path, change(fs::read(&path).unwrap())).unwrap();
    }

    fn names(&self) -> Vec<String> {
        self.0.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }
}

const CHECK: &str = "check @/coin.utran --patterns @ --runs 3000000";

#[test]
fn a_check_goes_on_to_the_result_that_it_would_have_had() {
    let stored = Stored::new();
    let resume = format!("{CHECK} --checkpoint @/coin.checkpoint");
    let kept = stored.run(&format!("{resume} --time-limit 0s")).1["results"][0]["runs"].as_u64().unwrap();
    assert!((1000..3_000_000).contains(&kept));

    stored.edit("coin.utran", |text| [b"// Comments and the layout do not count.\n  ", &text[..]].concat());
    stored.edit("coin.utran", |text| String::from_utf8(text).unwrap().replace(" { ", "{").into());
    assert_eq!(stored.run(&resume), stored.run(CHECK));
    stored.edit("coin.csv", |text| [&text[..], b"7\n"].concat());
    assert_eq!(stored.run(&resume).1["diagnostics"][0]["code"], "checkpoint");
}

#[test]
fn a_query_goes_on_to_the_result_that_it_would_have_had() {
    let stored = Stored::new();
    let query = "query @/lamp.xml Pr[<=100](<>Lamp.Off) E[<=100](max:Lamp.Off) --runs 1000000";
    let resume = format!("{query} --checkpoint @/lamp.checkpoint");
    let kept = stored.run(&format!("{resume} --time-limit 0s")).1["results"][0]["runs"].as_u64().unwrap();
    assert!((1000..1_000_000).contains(&kept));
    assert_eq!(stored.run(&resume), stored.run(query));
}

#[test]
fn the_runs_of_a_query_on_a_spec_are_made_anew_with_a_warning_and_the_earlier_ones_are_kept() {
    let stored = Stored::new();
    let read = |name: &str| fs::read(stored.0.path().join(name)).unwrap();
    let before = read("coin-query.checkpoint");
    let query = "query @/coin.utran --patterns @ deadline/Toss --runs 1000000";
    let (_, resumed) = stored.run(&format!("{query} --checkpoint @/coin-query.checkpoint"));
    assert_eq!(resumed["diagnostics"][0]["code"], "checkpoint");
    assert_eq!(resumed["results"], stored.run(query).1["results"]);
    assert_eq!(read("coin-query.checkpoint.earlier"), before);
}

#[test]
fn the_graph_of_a_net_opens_as_it_is() {
    let stored = Stored::new();
    let before = stored.names().len();
    let (status, found) = stored.run("explore @/ring.pn --disk @");
    assert_eq!((status, json!([found["states"], found["arcs"]])), (0, json!([4, 4])));
    assert_eq!(stored.names().len(), before, "the search has started again, in a new file");
}

#[test]
fn the_states_of_an_uppaal_model_are_rebuilt_once_with_a_warning_and_the_earlier_ones_are_kept() {
    let stored = Stored::new();
    let read = |name: &String| fs::read(stored.0.path().join(name)).unwrap();
    let before = stored.names();
    let contents = Vec::from_iter(before.iter().map(read));
    for is_first in [true, false] {
        let (status, found) = stored.run("explore @/lamp.xml --disk @");
        assert_eq!((status, json!([found["states"], found["arcs"]])), (0, json!([2, 1])));
        assert_eq!(found.to_string().contains("begun anew"), is_first, "{found}");
        assert_eq!(stored.names().len(), before.len() + 1);
    }
    assert!(before.iter().map(read).eq(contents));
}

/// Each model has a stored search for single states, and one for a formula of LTL. A change to a tag of the
/// fingerprint, to an analysis that shapes the states, or to the number of their layout makes a new file, and so fails
/// here.
#[test]
fn fingerprinted_searches_are_resumed() {
    let stored = Stored::copied_from("stored/fingerprinted");
    let before = stored.names().len();
    for query in ["query @/gate.xml --queries @/gate.q", "query @/ring.pn --queries @/ring.txt"] {
        let resumed = stored.run(&format!("{query} --disk @"));
        assert_eq!(resumed.0, 0);
        assert_eq!(resumed, stored.run(query));
        assert_eq!(stored.names().len(), before, "a search has started again, in a new file");
    }
}

#[test]
fn kept_runs_still_show_their_violations() {
    let stored = Stored::copied_from("stored/worst-case");
    let (status, found) = stored.run("replay @/plant.utran @");
    let replays = found["replays"].as_array().unwrap().iter();
    let outcome = |it: &Value| json!([it["misfits"], it["accounts"][0]["property"], it["accounts"][0]["time"]]);
    let expected = [json!([[], "deadline/Audit", 0.0679]), json!([[], "invariant/gentle", 0.0])];
    assert_eq!((status, Vec::from_iter(replays.map(outcome))), (1, expected.into()));
}

#[test]
fn damaged_states_are_refused() {
    let stored = Stored::new();
    for name in stored.names().iter().filter(|name| name.ends_with(".states")) {
        stored.edit(name, |mut bytes| {
            let places = Vec::from_iter((0..bytes.len()).filter(|at| bytes[*at..].starts_with(b"records")));
            places.into_iter().for_each(|at| bytes[at] ^= 1);
            bytes
        });
    }
    assert_eq!(stored.run("explore @/ring.pn --disk @").0, 2);
}

#[test]
fn states_that_are_too_damaged_to_open_are_refused() {
    // The damaged byte is in the length of a name, among the database's own tables.
    let stored = Stored::new();
    stored.edit("30869191226ca09b.states", |mut bytes| {
        bytes[20_659] ^= 4;
        bytes
    });
    let (status, refusal) = stored.run("explore @/ring.pn --disk @");
    assert!(status == 2 && refusal["diagnostics"][0]["message"].as_str().unwrap().contains("damaged"));
}

#[test]
fn a_model_with_the_profile_means_what_its_text_does() {
    let stored = Stored::new();
    let [drawn, written] =
        ["uml", "utran"].map(|kind| stored.run(&format!("check @/coin.{kind} --patterns @ --runs 500")));
    assert_eq!((drawn.0, &drawn.1["results"]), (1, &written.1["results"]));
}

#[test]
fn runs_of_a_corrected_protocol_are_made_anew_and_the_earlier_ones_are_kept() {
    let stored = Stored::new();
    let check = "check @/ceiling.utran --runs 50";
    let earlier = fs::read(stored.0.path().join("ceiling.checkpoint")).unwrap();
    let (_, rebuilt) = stored.run(&format!("{check} --checkpoint @/ceiling.checkpoint"));
    assert_eq!(rebuilt["results"], stored.run(check).1["results"]);
    assert_eq!(rebuilt["diagnostics"][0]["code"], "checkpoint");
    assert_eq!(fs::read(stored.0.path().join("ceiling.checkpoint.earlier")).unwrap(), earlier);
    assert_eq!(stored.run(&format!("{check} --checkpoint @/ceiling.checkpoint")), stored.run(check));
}

#[test]
fn a_search_that_may_have_overlooked_stopped_time_begins_anew_and_deletes_nothing() {
    let stored = Stored::new();
    let before = stored.names();
    assert_eq!(stored.run("check @/time-stops.utran --method exhaustive --disk @").0, 2);
    let (_, report) = stored.run("check @/ceiling.utran --method exhaustive --disk @");
    assert!(report["diagnostics"][0]["message"].as_str().unwrap().contains("begun anew"));
    assert!(before.iter().all(|name| stored.names().contains(name)));
}
