//! A network as text for snapshot tests. It has no coordinates and no numbers of lines, so that a small change to a
//! design changes little of it.

use std::fmt::{self, Display};

use utran_automata::{Declaration, Formula, Listed, Network, Query};

use crate::folding::{Folded, Template, comment, fold};

/// Displays the declarations, the templates, the processes and the queries of a network.
pub fn listing(mut network: Network) -> impl Display {
    let Folded { templates, processes } = fold(&mut network);
    fmt::from_fn(move |f| {
        write!(f, "{}\n{}", comment(&network.comment), Declaration::listing(&network.declarations))?;
        for Template { parameters, automaton } in &templates {
            write!(f, "\n{}automaton {}", comment(&automaton.family.comment), automaton.name)?;
            match &parameters[..] {
                [] => writeln!(f, " {{\n{automaton}}}"),
                parameters => writeln!(f, "({}) {{\n{automaton}}}", Listed(parameters)),
            }?;
        }
        writeln!(f)?;
        for process in &processes {
            writeln!(f, "process {}", process.declaration().unwrap_or_else(|| format!("{};", process.name)))?;
        }
        writeln!(f)?;
        network.queries.iter().try_for_each(|Query { formula, comment }| match formula {
            Formula::Eventually(goal) => writeln!(f, "query {comment:?} eventually {goal}"),
            Formula::Always(claim) => writeln!(f, "query {comment:?} always {claim}"),
            Formula::LeadsTo(cause, effect) => writeln!(f, "query {comment:?} {cause} --> {effect}"),
        })
    })
}
