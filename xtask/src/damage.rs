//! Specs, UML models and UPPAAL models with a few words lost, repeated or replaced.

use std::panic::catch_unwind;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use utran::{CancelToken, Check, Error, Loader, Spec, Target};
use utran_smc::{Model, Queries};

const ODD_WORDS: &[&str] =
    &["0", "-1", "999999999", "0.000000001", "1ns", "1000h", "..", "(", "{", "}", "\"", "any", "/", "%", "é"];
/// A run may be long with good reason, so it is cut short.
const PATIENCE: Duration = Duration::from_millis(200);

pub fn run(cases: u64, seed: u64) -> Result<()> {
    let fixtures = crate::fixtures()?;
    let code = fixtures.iter().map(|(_, text)| text.lines().filter(|line| !line.starts_with("//")));
    let specs: Vec<Vec<&str>> = code.map(|lines| lines.flat_map(str::split_whitespace).collect()).collect();
    damage("specs", &specs, cases, seed, try_as_design)?;
    let mut models = Vec::new();
    for entry in crate::root().join("fixtures/xmi").read_dir()? {
        models.extend(Some(std::fs::read(entry?.path())?).filter(|bytes| bytes.starts_with(b"<")));
    }
    models.sort();
    let convertible = fixtures.iter().filter(|(_, text)| text.len() < 2000);
    let written = convertible.map(|(_, text)| Spec::parse(text)?.to_uml());
    let models: Vec<_> = models
        .iter()
        .map(|bytes| Ok(String::from_utf8_lossy(bytes).into()))
        .chain(written)
        .collect::<Result<_, _>>()?;
    damage("UML models", &words(&models), cases / 4, seed, try_as_design)?;
    let exported = fixtures.iter().filter(|(_, text)| text.len() < 500);
    let exported = exported.map(|(_, text)| Spec::parse(text)?.compile(Target::Smc)?.to_uppaal_xml());
    damage("exports", &words(&exported.collect::<Result<Vec<_>, _>>()?), cases / 20, seed, try_as_automata)?;
    let written = [
        include_str!("../../fixtures/pump.xml"),
        include_str!("../../fixtures/counter.xml"),
        include_str!("../../fixtures/heater.xml"),
    ];
    // So that the words between tags can be damaged without the tags.
    let written = written.map(|xml| xml.replace('>', "> ").replace('<', " <"));
    damage("UPPAAL models", &words(&written), cases, seed, try_as_automata)
}

/// Splits a text into the pieces to damage. They keep the line ends, without which a comment would swallow the code
/// after it.
fn words(texts: &[String]) -> Vec<Vec<&str>> {
    let is_word = |word: &&str| *word != " ";
    texts.iter().map(|text| text.split_inclusive([' ', '\n']).filter(is_word).collect()).collect()
}

fn damage(what: &str, specs: &[Vec<&str>], cases: u64, seed: u64, read: fn(&str) -> Result<(), Error>) -> Result<()> {
    let vocabulary = specs.concat();
    let mut random = SplitMix64::seed_from_u64(seed);
    let mut checked = 0;
    let mut below = |count: usize| (random.next_u64() % count as u64) as usize;
    for _ in 0..cases {
        let mut words = specs[below(specs.len())].clone();
        for _ in 0..=below(3) {
            let at = below(words.len());
            let other = below(words.len());
            match below(5) {
                0 => words[at] = "",
                1 => words.insert(at, words[other]),
                2 => words.swap(at, other),
                3 => words[at] = vocabulary[below(vocabulary.len())],
                _ => words[at] = ODD_WORDS[below(ODD_WORDS.len())],
            }
        }
        let text = words.join(" ");
        match catch_unwind(|| read(&text).map_err(|error| error.to_string())) {
            Ok(Ok(())) => checked += 1,
            Ok(Err(message)) if !message.contains("a fault in utran") => {}
            failure => bail!("{failure:?}\non this spec:\n{text}"),
        }
    }
    println!("{checked} of {cases} damaged {what} were still valid, and the others got diagnostics");
    ensure!(checked > 0, "none has got as far as a check");
    Ok(())
}

/// Makes two runs, unless they take long.
fn brief_check() -> Check<'static> {
    let cancel = CancelToken::new();
    let start = Instant::now();
    Check::new().runs(2).threads(1).cancel_with(&cancel).on_progress(move |_| {
        if start.elapsed() > PATIENCE {
            cancel.cancel();
        }
    })
}

fn try_as_automata(text: &str) -> Result<(), Error> {
    Model::from_xml("damaged", text)?.query(&Queries::new(), brief_check()).map(drop)
}

/// Whatever is wrong with a design must be found before there is a model of it.
fn try_as_design(text: &str) -> Result<(), Error> {
    try_everything(text).inspect_err(|error| assert!(!error.to_string().contains("error[model]"), "{error}"))
}

fn try_everything(text: &str) -> Result<(), Error> {
    Loader::new("damaged").inspect(text)?;
    let spec = crate::loader("damaged").load(text)?;
    if let Ok(tidy) = Loader::new("damaged").format(text) {
        assert_eq!(Loader::new("tidy").format(&tidy).ok(), Some(tidy));
    }
    spec.explain(&spec.check(brief_check())?)?;
    // Some specs cannot be converted, but what is converted must load.
    let converted = spec.to_uml()?;
    assert_eq!(crate::loader("converted").load(converted).err().map(|error| error.to_string()), None);
    [Target::Smc, Target::Symbolic].into_iter().try_for_each(|target| spec.compile(target)?.to_uppaal_xml().map(drop))
}
