//! Expands a process into counters: a state for each valuation of the variables, and a rule for each way to fire one of
//! its rules.

use std::sync::Arc;

use indexmap::IndexSet;
use utran_automata::Name;
use utran_source::{Code, Diagnostic, Spanned};

use super::term::{Place, Sort, Term};
use super::{Description, Never, Owner, Part, Rule, Variable};
use crate::read::Parsed;
use crate::system::{self, Broadcast, Coding, Goal, System, Target, Transfer};
use crate::vector::{State, Vector};

/// The shared variables may have this many valuations, and so may those of a process.
const MAX_STATES: usize = 1 << 16;
const MAX_RULES: usize = 2_000_000;
/// All rules and claims together may be evaluated for this many combinations of values.
const MAX_CASES: usize = 200_000_000;
/// A pass over the states of a process costs this many cases, however few the states are.
const CASES_OF_A_VISIT: usize = 50;

/// The valuations of some variables, numbered with the last variable as the least significant digit.
struct Space<'a> {
    variables: Vec<(usize, &'a Variable)>,
    size: usize,
}

struct Expansion<'a> {
    description: &'a Description,
    shared: Space<'a>,
    local: Space<'a>,
    /// Every variable has its present value here.
    values: Vec<i64>,
    rules: Vec<system::Rule>,
    broadcasts: IndexSet<Broadcast>,
    cases_left: usize,
}

/// New values, by the positions of their variables.
type Changes = Vec<(usize, i64)>;

/// A result, or the reason why a rule or a claim cannot be evaluated.
type Evaluated<T> = Result<T, String>;

impl<'a> Space<'a> {
    fn new(description: &'a Description, is_in: impl Fn(usize, &Variable) -> bool) -> Self {
        let variables = Vec::from_iter(description.variables.iter().enumerate().filter(|(nth, it)| is_in(*nth, it)));
        Self { size: variables.iter().fold(1_usize, |size, (_, it)| size.saturating_mul(it.values.len())), variables }
    }

    /// Returns each variable, from the last, with its position and the position of its value.
    fn digits(&self, mut number: usize) -> impl Iterator<Item = (usize, &'a Variable, usize)> {
        self.variables.iter().rev().map(move |&(position, variable)| {
            let digit = number % variable.values.len();
            number /= variable.values.len();
            (position, variable, digit)
        })
    }

    fn load(&self, number: usize, values: &mut [i64]) {
        self.digits(number).for_each(|(position, variable, digit)| values[position] = variable.values[digit]);
    }

    /// Returns the number of the valuation that the changes make of `values`.
    fn number(&self, values: &[i64], changes: &[(usize, i64)]) -> Evaluated<usize> {
        self.variables.iter().try_fold(0, |number, (position, variable)| {
            let value = changes.iter().find(|(changed, _)| changed == position).map_or(values[*position], |it| it.1);
            let digit = match variable.sort {
                Sort::Symbol(_) => variable.values.iter().position(|it| *it == value),
                Sort::Truth | Sort::Number => {
                    usize::try_from(value - variable.values[0]).ok().filter(|digit| *digit < variable.values.len())
                }
            };
            digit
                .map(|digit| number * variable.values.len() + digit)
                .ok_or_else(|| format!("`{}` gets a value that it cannot have", variable.name))
        })
    }

    /// Returns the code of a valuation. Each variable has bits of its own, which keeps the BDDs small.
    fn code(&self, number: usize) -> u32 {
        let place = |(code, used): (u32, u32), (_, it, digit): (_, &Variable, usize)| {
            (code | (digit as u32) << used, used + it.values.len().next_power_of_two().ilog2())
        };
        self.digits(number).fold((0, 0), place).0
    }

    /// Returns a valuation as text, with the variables that `is_shown` picks by the positions of their values.
    fn describe(&self, number: usize, symbols: &IndexSet<Name>, is_shown: fn(usize) -> bool) -> String {
        let mut shown =
            Vec::from_iter(self.digits(number).filter(|it| is_shown(it.2)).map(|(_, it, digit)| match it.sort {
                Sort::Truth => format!("{}{}", if digit == 0 { "!" } else { "" }, it.name),
                Sort::Number => format!("{} = {}", it.name, it.values[digit]),
                Sort::Symbol(_) => format!("{} = {}", it.name, symbols[it.values[digit] as usize]),
            }));
        shown.reverse();
        shown.join(", ")
    }
}

impl Description {
    pub fn expand(&self) -> Parsed<(System, Vec<Goal>)> {
        let [shared, local] = [Owner::Shared, Owner::Process].map(|owner| Space::new(self, |_, it| it.owner == owner));
        if shared.size.max(local.size) > MAX_STATES {
            let message =
                format!("the shared variables, or those of a process, have more than {MAX_STATES} values together");
            return Err(Diagnostic::error(Code::Limit, None, message, "give them fewer"));
        }
        let mut system = System::default();
        let mut codes = Vec::new();
        for (space, kind, most) in [(&shared, "shared", Some(1)), (&local, "process", None)] {
            for number in 0..space.size {
                let name = format!("{kind} {{{}}}", space.describe(number, &self.symbols, |digit| digit > 0));
                system.add_state(name, (number == 0).into(), if number == 0 { most } else { Some(0) });
                codes.push(space.code(number));
            }
        }
        system.candidate_invariants = vec![Vector::of(0..shared.size as State)];
        system.coding = Some(Coding { shared: shared.size as State, codes });

        let values = vec![0; self.variables.len()];
        let rules = Vec::new();
        let broadcasts = IndexSet::new();
        let mut expansion =
            Expansion { description: self, shared, local, values, rules, broadcasts, cases_left: MAX_CASES };
        self.rules.iter().try_for_each(|rule| expansion.rule(rule))?;
        let goals = self.claims.iter().map(|claim| expansion.goal(claim)).collect::<Parsed<_>>()?;
        Ok((System { rules: expansion.rules, broadcasts: expansion.broadcasts.into_iter().collect(), ..system }, goals))
    }
}

impl Expansion<'_> {
    /// Calls `visit` for each valuation of the choices and of the shared variables. It gets a label that names the
    /// choices' values.
    fn for_each(
        &mut self,
        (name, choices): (&Spanned<Name>, &[usize]),
        processes: usize,
        mut visit: impl FnMut(&mut Self, &Arc<str>, State) -> Evaluated<()>,
    ) -> Parsed<()> {
        let description = self.description;
        let choices = Space::new(self.description, |nth, _| choices.contains(&nth));
        let cases = [choices.size, self.shared.size, self.local.size + CASES_OF_A_VISIT]
            .into_iter()
            .fold(processes, usize::saturating_mul);
        let too_large =
            || Diagnostic::error(Code::Limit, name.span, "this has too many cases", "give the variables fewer values");
        self.cases_left = self.cases_left.checked_sub(cases).ok_or_else(too_large)?;
        for choice in 0..choices.size {
            choices.load(choice, &mut self.values);
            let label = match choices.describe(choice, &description.symbols, |_| true) {
                values if values.is_empty() => name.value.as_str().into(),
                values => format!("{} ({values})", name.value).into(),
            };
            for shared in 0..self.shared.size {
                self.shared.load(shared, &mut self.values);
                let hint =
                    "every value of the variables counts, even one that is never reached; rule it out with `when`";
                visit(self, &label, shared as State).map_err(|why| {
                    Diagnostic::error(Code::BadValue, name.span, format!("in `{label}`, {why}"), hint)
                })?;
            }
        }
        Ok(())
    }

    fn rule(&mut self, Rule { name, choices, parts, blockers, of_others }: &Rule) -> Parsed<()> {
        self.for_each((name, choices), parts.len() + 1, |this, label, shared| {
            let mut ways = vec![(Vector::of([shared]), Vector::default(), Vec::new())];
            for part in parts {
                let moves = this.moves(part)?;
                if ways.len() * moves.len() + this.rules.len() > MAX_RULES {
                    return Err(format!("the rules come to more than {MAX_RULES} cases"));
                }
                let with = |(needs, gives, changes): &(Vector, Vector, Vec<_>),
                            (from, to, more): &(State, State, Vec<_>)| {
                    (needs.plus(&Vector::of([*from])), gives.plus(&Vector::of([*to])), [&changes[..], more].concat())
                };
                ways = ways.iter().flat_map(|way| moves.iter().map(|it| with(way, it))).collect();
            }
            let has_broadcast = !ways.is_empty() && blockers.len() + of_others.len() > 0;
            let broadcast = has_broadcast.then(|| this.broadcast(blockers, of_others)).transpose()?.flatten();
            for (needs, mut gives, changes) in ways {
                this.ensure_no_clash(&changes)?;
                gives.add(this.shared.number(&this.values, &changes)? as State, 1);
                if needs != gives || broadcast.is_some() {
                    this.rules.push(system::Rule { name: label.clone(), needs, gives, broadcast });
                }
            }
            Ok(())
        })
    }

    /// Returns the moves of one process, each as its start, its end and what it assigns to shared variables.
    fn moves(&mut self, Part { conditions, assignments }: &Part) -> Evaluated<Vec<(State, State, Changes)>> {
        let starts =
            self.states_with(|values| conditions.iter().try_fold(true, |all, it| Ok(all && it.value(values)? != 0)))?;
        starts
            .into_iter()
            .map(|start| self.step(start, assignments).map(|(end, changes)| (start, end, changes)))
            .collect()
    }

    fn broadcast(&mut self, blockers: &[Term], assignments: &[(Place, Term)]) -> Evaluated<Option<usize>> {
        let blocking =
            self.states_with(|values| blockers.iter().try_fold(false, |any, it| Ok(any || it.value(values)? != 0)))?;
        let states = (self.shared.size..self.shared.size + self.local.size).map(|state| state as State);
        let transfer = |state| match blocking.binary_search(&state) {
            Ok(_) => Ok((state, Transfer::Blocks)),
            Err(_) => self.step(state, assignments).map(|(end, _)| (state, Transfer::Becomes(vec![end]))),
        };
        let broadcast = Broadcast::new(states.map(transfer).collect::<Evaluated<Vec<_>>>()?);
        Ok((!broadcast.is_silent()).then(|| self.broadcasts.insert_full(broadcast).0))
    }

    fn step(&mut self, start: State, assignments: &[(Place, Term)]) -> Evaluated<(State, Changes)> {
        self.local.load(start as usize - self.shared.size, &mut self.values);
        let change = |(place, value): &(Place, Term)| Ok((place.position(&self.values)?, value.value(&self.values)?));
        let mut changes = assignments.iter().map(change).collect::<Evaluated<Changes>>()?;
        self.ensure_no_clash(&changes)?;
        let end = self.shared.size + self.local.number(&self.values, &changes)?;
        changes.retain(|(position, _)| self.description.variables[*position].owner == Owner::Shared);
        Ok((end as State, changes))
    }

    fn ensure_no_clash(&self, changes: &[(usize, i64)]) -> Evaluated<()> {
        let clash = changes.iter().find(|ours| changes.iter().any(|theirs| ours.0 == theirs.0 && ours.1 != theirs.1));
        clash.map_or(Ok(()), |(position, _)| {
            Err(format!("`{}` gets two values at once", self.description.variables[*position].name))
        })
    }

    fn states_with(&mut self, holds: impl Fn(&[i64]) -> Evaluated<bool>) -> Evaluated<Vec<State>> {
        let mut states = Vec::new();
        for number in 0..self.local.size {
            self.local.load(number, &mut self.values);
            states.extend(holds(&self.values)?.then_some((self.shared.size + number) as State));
        }
        Ok(states)
    }

    fn goal(&mut self, Never { name, choices, conditions }: &Never) -> Parsed<Goal> {
        let mut targets = Vec::new();
        let mut sets = IndexSet::<Arc<[State]>>::new();
        self.for_each((name, choices), conditions.len(), |this, _, shared| {
            let mut set = |condition: &Term| {
                let (position, _) =
                    sets.insert_full(this.states_with(|values| Ok(condition.value(values)? != 0))?.into());
                Ok(sets[position].clone())
            };
            let choices = conditions.iter().map(&mut set).collect::<Evaluated<Vec<_>>>()?;
            if choices.iter().all(|choice| !choice.is_empty()) {
                targets.push(Target { least: Vector::of([shared]), choices, most: Vec::new() });
            }
            Ok(())
        })?;
        Ok(Goal { name: format!("never/{}", name.value), targets })
    }
}
