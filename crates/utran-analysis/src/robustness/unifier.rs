//! Classes of variables that must be equal, each with the values that are left to it.

use std::ops::RangeInclusive;

use utran_graph::Subscript;

use super::program::{Op, Program};

#[derive(Clone, Default)]
pub struct Unifier {
    /// Each variable leads to an earlier one of its class, or to itself if it is the first.
    parents: Vec<usize>,
    values: Vec<[i64; 2]>,
}

/// An index as far as it is known: a number, or the first variable of a class.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    Fixed(i64),
    Class(usize),
}

impl Unifier {
    pub fn len(&self) -> usize {
        self.parents.len()
    }

    /// Adds a variable, and returns its number.
    pub fn add(&mut self, values: &RangeInclusive<i64>) -> usize {
        self.parents.push(self.len());
        self.values.push([*values.start(), *values.end()]);
        self.len() - 1
    }

    /// Adds the variables of one job, and returns the number of its first.
    pub fn add_job(&mut self, program: &Program) -> usize {
        let first = self.len();
        program.variables.values().for_each(|values| _ = self.add(values));
        first
    }

    /// Returns the variables of one row of an operation, in a job whose variables start at `first`. For each range of a
    /// scan it adds one.
    pub fn row_of(&mut self, op: &Op, first: usize) -> Vec<usize> {
        let index = |(variable, subscript): (&Option<usize>, &Subscript)| match variable {
            Some(variable) => first + variable,
            None => self.add(&subscript.values()),
        };
        op.key.iter().zip(&op.operation.access.key).map(index).collect()
    }

    pub fn class(&self, mut variable: usize) -> usize {
        while self.parents[variable] != variable {
            variable = self.parents[variable];
        }
        variable
    }

    pub fn values(&self, variable: usize) -> RangeInclusive<i64> {
        let [low, high] = self.values[self.class(variable)];
        low..=high
    }

    pub fn term(&self, variable: usize) -> Term {
        let class = self.class(variable);
        let [low, high] = self.values[class];
        if low == high { Term::Fixed(low) } else { Term::Class(class) }
    }

    /// Returns a variable that stands for the term.
    pub fn variable(&mut self, term: Term) -> usize {
        match term {
            Term::Fixed(value) => self.add(&(value..=value)),
            Term::Class(class) => class,
        }
    }

    /// Makes two variables equal, and returns whether they can be.
    pub fn unify(&mut self, one: usize, other: usize) -> bool {
        let (one, other) = (self.class(one), self.class(other));
        let ([low, high], [other_low, other_high]) = (self.values[one], self.values[other]);
        self.parents[one.max(other)] = one.min(other);
        self.values[one.min(other)] = [low.max(other_low), high.min(other_high)];
        low.max(other_low) <= high.min(other_high)
    }

    /// Gives a variable a term that it has had in a unifier with the same variables, without adding one.
    pub fn assume(&mut self, variable: usize, term: Term) {
        match term {
            Term::Fixed(value) => self.values[variable] = [value; 2],
            Term::Class(class) => _ = self.unify(variable, class),
        }
    }

    pub fn unify_rows(&mut self, one: &[usize], other: &[usize]) -> bool {
        one.iter().zip(other).all(|(one, other)| self.unify(*one, *other))
    }

    /// Returns whether the two terms can be equal.
    pub fn may_equal(&self, one: Term, other: Term) -> bool {
        let ends = |term| match term {
            Term::Fixed(value) => [value; 2],
            Term::Class(class) => self.values[class],
        };
        let ([low, high], [other_low, other_high]) = (ends(one), ends(other));
        low <= other_high && other_low <= high
    }
}
