//! Stepping through a net, and browsing its states.

use utran::Error;
use utran_nets::{Graph, StoreError, Walk};
use utran_report::nets as report;
use utran_source::Code;

use crate::interact::{converse, no_command};
use crate::{Status, print};

const STEPPING: &str = "\
N                    fire the binding with this number
step [COUNT]         fire one by chance, or so many; an empty line fires one
state                show the tokens, and what can fire
undo                 take back the last firing
quit
";

const BROWSING: &str = "\
N, or @N             go to the state with this number, and show it with its successors
from                 list the arcs that lead here
run                  show a shortest run that leads here
back                 return to the state before
quit
";

pub fn step(mut walk: Walk, mut seed: u64) -> Result<Status, Error> {
    let state = |walk: &mut Walk| report::choice(&walk.tokens(), &walk.options());
    print(state(&mut walk))?;
    converse(|line| {
        let fired = match Vec::from_iter(line.split_whitespace())[..] {
            ["help"] => return Ok(STEPPING.into()),
            ["undo"] if !walk.back() => return Ok("There is nothing to take back.\n".into()),
            ["undo" | "state"] => Vec::new(),
            [] | ["step"] | ["step", _] => {
                let count = line.split_whitespace().nth(1).map_or(Ok(1), str::parse).map_err(|_| no_command(line))?;
                seed = seed.wrapping_add(1);
                walk.random_walk(count, seed).0.steps
            }
            [number] if let Ok(number) = number.parse::<usize>() => match walk.fire(number.wrapping_sub(1)) {
                Ok(Some(firing)) => vec![firing],
                _ => {
                    return Err(Error::plain(
                        Code::Usage,
                        format!("there is no binding {number}"),
                        "`state` lists them",
                    ));
                }
            },
            _ => return Err(no_command(line)),
        };
        Ok(String::from_iter(fired.iter().map(|firing| format!("fired {firing}\n"))) + &state(&mut walk))
    })
}

pub fn browse(mut graph: Graph) -> Result<Status, Error> {
    let show = |graph: &mut Graph, state| Ok(report::state(state, &graph.tokens(state)?, &graph.successors(state)?));
    let damaged = |error: StoreError| {
        Error::plain(Code::File, format!("the states cannot be read: {error}"), "name another folder")
    };
    let mut here = 0;
    let mut earlier = Vec::new();
    print(format!("\n{}", show(&mut graph, here).map_err(damaged)?))?;
    converse(|line| {
        match (line, line.trim_start_matches('@').parse()) {
            ("help", _) => return Ok(BROWSING.into()),
            ("from", _) => return graph.predecessors(here).map(|arcs| report::arrivals(&arcs)).map_err(damaged),
            ("run", _) => return graph.run_to(here).map(|trace| report::trace(&trace)).map_err(damaged),
            ("back", _) => here = earlier.pop().unwrap_or(here),
            ("", _) => {}
            (_, Ok(state)) if state < graph.states() => earlier.push(std::mem::replace(&mut here, state)),
            (_, Ok(_)) => {
                return Err(Error::plain(
                    Code::Usage,
                    format!("the last state is @{}", graph.states() - 1),
                    "name another",
                ));
            }
            _ => return Err(no_command(line)),
        }
        show(&mut graph, here).map_err(damaged)
    })
}
