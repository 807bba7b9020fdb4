//! How fast AutoQuarry is compiled and simulated, the order server simulated, and a large UML model read.

use std::fs;
use std::time::Instant;

use anyhow::Result;
use utran::{Check, Loader, Report, Spec, Target};

const ROUNDS: usize = 7;
const RUNS: u64 = 10_000;

pub fn run() -> Result<()> {
    let text = fs::read_to_string(crate::root().join("fixtures/autoquarry.utran"))?;
    let quarry = Spec::parse(&text)?;
    let ten_sites = Spec::parse(&sites(&text, 10))?;
    let observed = Spec::parse(&format!("{text} database {{ isolation serializable }}"))?;
    // Each round measures everything, so that a slow spell of the machine cancels out of the ratios.
    let round = |_| -> Result<[f64; 5]> {
        let start = Instant::now();
        Spec::parse(&text)?.compile(Target::Smc)?.to_uppaal_xml()?;
        let compile = start.elapsed().as_secs_f64();
        Ok([
            compile,
            seconds_a_run(&quarry, RUNS, 1)?,
            seconds_a_run(&quarry, 2 * RUNS, 2)?,
            seconds_a_run(&ten_sites, RUNS / 10, 1)?,
            seconds_a_run(&observed, RUNS, 1)?,
        ])
    };
    let rounds = (0..ROUNDS).map(round).collect::<Result<Vec<_>>>()?;
    let median = |figure| median(&rounds, figure);
    println!("text to XML                  {:.0} ms", median(|times| times[0] * 1e3));
    println!("runs a second, one thread    {:.0}", median(|times| 1.0 / times[1]));
    println!("speed-up on two threads      {:.2}", median(|times| times[1] / times[2]));
    println!("cost of a run of ten sites   {:.1} runs of one", median(|times| times[3] / times[1]));
    println!("cost of `serializable`       {:.2} runs without", median(|times| times[4] / times[1]));
    let (commits, more_rows) = order_server()?;
    println!("commits a second, one thread {commits:.0}");
    println!("cost with ten times the rows {more_rows:.2} commits");
    for megabytes in [5, 50] {
        println!("{megabytes:2} MB of UML to a spec       {:.0} ms", seconds_to_read(&quarry, megabytes)? * 1e3);
    }
    Ok(())
}

/// Measures the order server's commits a second, and what one costs with ten times the rows.
fn order_server() -> Result<(f64, f64)> {
    const RUNS: u64 = 80;
    // Margins count no commit of the warm-up.
    let text = fs::read_to_string(crate::root().join("fixtures/orders.utran"))?.replace("warmup 500ms", "");
    let rate = |rows: &str| -> Result<f64> {
        let (report, seconds) = timed(&Loader::new("orders").set("ROWS", rows).load(&text)?, RUNS, 1)?;
        Ok(report.margins().actors[0].commits as f64 / RUNS as f64 / seconds)
    };
    let rounds = (0..ROUNDS).map(|_| Ok([rate("10000")?, rate("100000")?])).collect::<Result<Vec<_>>>()?;
    Ok((median(&rounds, |rates| rates[0]), median(&rounds, |rates| rates[0] / rates[1])))
}

fn median<T>(rounds: &[T], figure: fn(&T) -> f64) -> f64 {
    let mut figures: Vec<_> = rounds.iter().map(figure).collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

/// Returns the design as a UML model, made up to size with diagrams.
fn seconds_to_read(spec: &Spec, megabytes: usize) -> Result<f64> {
    let shape = "<mdElement elementClass='Action' xmi:id='_17_0_5_1500003920136'>\n<geometry>583, 313, 90, 30</geometry>\n</mdElement>\n";
    let diagrams =
        format!("<xmi:Extension>{}</xmi:Extension></xmi:XMI>", shape.repeat(megabytes * 1_000_000 / shape.len()));
    let model = spec.to_uml()?.replace("</xmi:XMI>", &diagrams);
    let round = |_| {
        let start = Instant::now();
        Spec::parse(&model).map(|_| start.elapsed())
    };
    let mut rounds = (0..ROUNDS).map(round).collect::<Result<Vec<_>, _>>()?;
    rounds.sort();
    Ok(rounds[ROUNDS / 2].as_secs_f64())
}

fn seconds_a_run(spec: &Spec, runs: u64, threads: usize) -> Result<f64> {
    Ok(timed(spec, runs, threads)?.1)
}

/// Returns the seconds that a run takes in the second half of a job, by when its machine code has been made.
fn timed(spec: &Spec, runs: u64, threads: usize) -> Result<(Report, f64)> {
    let mut halfway = None;
    let mut seconds = 0.0;
    let report = spec.check(Check::new().runs(runs).threads(threads).on_progress(|progress| {
        if progress.done() >= runs / 2 {
            let (start, done) = halfway.get_or_insert((Instant::now(), progress.done()));
            seconds = start.elapsed().as_secs_f64() / (progress.done() - *done) as f64;
        }
    }))?;
    Ok((report, seconds))
}

/// Writes a spec of several quarries, each with its own map and vehicles, in one database with one CPU.
fn sites(text: &str, count: usize) -> String {
    let start = text.find("data cell").unwrap_or(0);
    let end = text.find("check {").unwrap_or(text.len());
    let site = |number: usize| {
        let words = text[start..end].split_inclusive(|char: char| !char.is_alphanumeric() && char != '_');
        let renamed = words.map(|word| {
            let is_declared_here =
                word.starts_with("cell") || word.starts_with(char::is_uppercase) && !word.starts_with("LOADER");
            if is_declared_here { format!("Site{number}_{word}") } else { word.into() }
        });
        renamed.collect::<String>()
    };
    format!("{}{}{}", &text[..start], (1..=count).map(site).collect::<String>(), &text[end..])
}
