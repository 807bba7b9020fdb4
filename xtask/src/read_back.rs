//! The exported XML, read back as anyone's model, must give the answers that are known.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use utran::{Loader, Target};
use utran_smc::{Check, Model, Queries, Verdict};

const SIGMAS: f64 = 4.5;

/// A row has its cells by the titles of its table. What is empty is left out.
type Row<'a> = BTreeMap<&'a str, &'a str>;

/// What a checker says of the bad event of a property.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Answer {
    /// This share of the runs has it.
    Share(f64),
    Reached,
    NotReached,
    /// An over-approximation reaches it, which contradicts no verdict.
    MaybeReached,
}

/// Holds a checker to the tables, or to the fixtures' own if there are none. It is given the XML of each design, the
/// comments of some stored queries, and the number of runs.
pub fn run(tables: &[PathBuf], runs: u64, ask: impl Fn(&str, &[&str], u64) -> Result<Vec<Answer>>) -> Result<()> {
    let own = ["answers.tsv", "proofs.tsv"].map(|table| crate::root().join("fixtures").join(table));
    let tables = if tables.is_empty() { &own } else { tables };
    let mut inconclusive = 0;
    let mut passed = 0;
    let mut failed = 0;
    for table in tables {
        let text = fs::read_to_string(table).with_context(|| format!("cannot read `{}`", table.display()))?;
        let mut lines = text.lines().map(|line| line.split('\t'));
        let titles = lines.next().context("a table has no titles")?;
        let rows = lines.map(|cells| Row::from_iter(titles.clone().zip(cells).filter(|(_, cell)| !cell.is_empty())));
        let mut designs = BTreeMap::<_, Vec<_>>::new();
        let target = if titles.clone().any(|title| title == "probability") { Target::Smc } else { Target::Symbolic };
        // Only simulation can decide the rest.
        let is_decided = |row: &Row| row.get("verdict").is_some_and(|verdict| *verdict != "undecided");
        for row in
            rows.filter(|row| if target == Target::Smc { row.contains_key("probability") } else { is_decided(row) })
        {
            let design = ["file", "set", "horizon"].map(|title| row.get(title).copied().unwrap_or_default());
            designs.entry(design).or_default().push(row);
        }
        for (design, rows) in designs {
            let ids = Vec::from_iter(rows.iter().map(|row| row["id"]));
            let answers = export(table, design, target).and_then(|xml| ask(&xml, &ids, runs));
            for (n, row) in rows.iter().enumerate() {
                let wrong = match &answers {
                    Ok(answers) if answers[n] == Answer::MaybeReached => {
                        inconclusive += 1;
                        continue;
                    }
                    Ok(answers) => compare(answers[n], row, runs as f64).err().map(|error| error.to_string()),
                    Err(error) => Some(error.to_string()),
                };
                *(if wrong.is_some() { &mut failed } else { &mut passed }) += 1;
                wrong.inspect(|wrong| println!("{} {}: {wrong}", design.join(" "), row["id"]));
            }
        }
    }
    println!("{passed} passed, {failed} failed, {inconclusive} inconclusive");
    ensure!(passed > 0 && failed == 0, "the XML does not give the answers");
    Ok(())
}

fn export(table: &Path, [file, set, horizon]: [&str; 3], target: Target) -> Result<String> {
    let path = table.with_file_name(file);
    let bytes = fs::read(&path)?;
    let loader = Loader::new(file).files(move |other| fs::read(path.with_file_name(other)));
    let constants = set.split_whitespace().filter_map(|pair| pair.split_once('='));
    let loader = constants.fold(loader, |loader, (name, value)| loader.set(name, value));
    let loader = if horizon.is_empty() { loader } else { loader.horizon(horizon) };
    Ok(loader.load(bytes)?.compile(target)?.to_uppaal_xml()?)
}

/// Answers the stored queries with utran's own engines, which read the XML as they would anyone's.
pub fn ask_utran(xml: &str, ids: &[&str], runs: u64) -> Result<Vec<Answer>> {
    let queries = ids.iter().fold(Queries::new(), |queries, id| queries.text(*id));
    let answers = Model::from_xml("export", xml)?.query(&queries, Check::new().runs(runs))?;
    let read = |id: &&str| {
        let answer = answers.answer(id).context("no query has this comment")?;
        Ok(match (answer.count(), answer.verdict()) {
            (Some(count), _) => Answer::Share(count as f64 / answer.runs() as f64),
            (None, Some(Verdict::Holds)) => Answer::Reached,
            (None, Some(Verdict::Violated)) => Answer::NotReached,
            (None, _) => bail!("{id} is not answered: {:?}, {:?}", answer.remark(), answer.error()),
        })
    };
    ids.iter().map(read).collect()
}

/// A probability with `runs` is an estimate too, and brings its own variance.
fn compare(answer: Answer, row: &Row, runs: f64) -> Result<()> {
    let seen = match answer {
        Answer::Share(seen) => seen,
        Answer::Reached | Answer::NotReached | Answer::MaybeReached => {
            let wanted = if row["verdict"].starts_with("holds") { Answer::NotReached } else { Answer::Reached };
            ensure!(answer == wanted, "{answer:?}, not {wanted:?}");
            return Ok(());
        }
    };
    let wanted = row["probability"].parse::<f64>()?;
    let variance = match row.get("runs").map(|other| other.parse::<f64>()).transpose()? {
        Some(other) => {
            let pooled = (seen * runs + wanted * other) / (runs + other);
            pooled * (1.0 - pooled) * (runs.recip() + other.recip())
        }
        None => wanted * (1.0 - wanted) / runs,
    };
    ensure!((seen - wanted).abs() <= SIGMAS * variance.sqrt(), "{seen:.5}, not {wanted}");
    Ok(())
}
