//! The exported XML, read back as anyone's model, must give the answers that are known.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use utran::{Loader, Target};
use utran_smc::{Answers, Check, Model, Queries, Verdict};

const SIGMAS: f64 = 4.5;

/// A row has its cells by the titles of its table. What is empty is left out.
type Row<'a> = BTreeMap<&'a str, &'a str>;

pub fn run(tables: &[PathBuf], runs: u64) -> Result<()> {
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
            let answers = answers(table, design, &rows, target, runs);
            for row in &rows {
                let wrong = match &answers {
                    Ok(answers) => compare(answers, row).err().map(|error| error.to_string()),
                    Err(error) => Some(error.to_string()),
                };
                *(if wrong.is_some() { &mut failed } else { &mut passed }) += 1;
                wrong.inspect(|wrong| println!("{} {}: {wrong}", design.join(" "), row["id"]));
            }
        }
    }
    println!("{passed} passed, {failed} failed");
    ensure!(passed > 0 && failed == 0, "the XML does not give the answers");
    Ok(())
}

fn answers(table: &Path, [file, set, horizon]: [&str; 3], rows: &[Row], target: Target, runs: u64) -> Result<Answers> {
    let path = table.with_file_name(file);
    let bytes = fs::read(&path)?;
    let loader = Loader::new(file).files(move |other| fs::read(path.with_file_name(other)));
    let constants = set.split_whitespace().filter_map(|pair| pair.split_once('='));
    let loader = constants.fold(loader, |loader, (name, value)| loader.set(name, value));
    let loader = if horizon.is_empty() { loader } else { loader.horizon(horizon) };
    let model = Model::from_xml(file, loader.load(bytes)?.compile(target)?.to_uppaal_xml()?)?;
    let queries = rows.iter().fold(Queries::new(), |queries, row| queries.text(row["id"]));
    Ok(model.query(&queries, Check::new().runs(runs))?)
}

/// A probability with `runs` is an estimate too, and brings its own variance.
fn compare(answers: &Answers, row: &Row) -> Result<()> {
    let answer = answers.answer(row["id"]).context("no query has this comment")?;
    if !row.contains_key("probability") {
        // The query asks whether the bad event can happen.
        let wanted = if row["verdict"].starts_with("holds") { Verdict::Violated } else { Verdict::Holds };
        ensure!(answer.verdict() == Some(wanted), "{:?}, not {wanted:?}: {:?}", answer.verdict(), answer.remark());
        return Ok(());
    }
    let seen = answer.value().with_context(|| answer.error().map(ToString::to_string).unwrap_or_default())?;
    let wanted = row["probability"].parse::<f64>()?;
    let runs = answer.runs() as f64;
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
