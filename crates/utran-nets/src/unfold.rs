//! Unfolds a high-level net into a place/transition net, with a place for each value of a place and a transition for
//! each binding.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use foldhash::HashMap;
use quick_xml::escape::escape;
use utran_source::Code;
use utran_source::public::{Diagnostic, Error};

use crate::Net;
use crate::expr::{Expr, Var};
use crate::net::{Flow, Step, Structure, Transition};

/// An unfolding has at most this many transitions and arcs.
const MAX_ELEMENTS: usize = 2_000_000;
/// Unfolding takes at most this many steps of binding search.
const MAX_ITERATIONS: usize = 20_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pruning {
    /// Every binding that passes its gates is kept.
    None,
    /// Only the bindings are kept that could fire if no token were ever taken away. That over-approximates the
    /// coverable marking.
    Coverable,
}

pub struct Unfolding {
    pub pnml: String,
    /// These warnings say what the unfolding leaves out.
    pub warnings: Vec<Diagnostic>,
}

/// Maps a place and a token to a count.
type Arcs = BTreeMap<(usize, i64), i64>;

struct Instance {
    name: String,
    inputs: Arcs,
    outputs: Arcs,
}

struct Unfolder<'a> {
    net: &'a Structure,
    /// With pruning, this holds the tokens that each place could ever have.
    coverable: Option<Vec<BTreeSet<i64>>>,
    values: HashMap<Var, i64>,
    instances: Vec<Instance>,
    /// This is the first transition of which a binding has had a fault.
    faulty: Option<&'a Transition>,
    iterations_left: usize,
    elements_left: usize,
}

struct TooLarge;

impl Net {
    pub fn unfold(&self, pruning: Pruning) -> Result<Unfolding, Error> {
        let net = &self.structure;
        let refuse = |code, span, message: &str, hint| {
            Error::new(vec![utran_source::Diagnostic::error(code, span, message, hint)], &self.sources)
        };
        if let Some(transition) = net.transitions.iter().find(|transition| transition.priority != 0) {
            return Err(refuse(
                Code::Unsupported,
                Some(transition.span),
                "a place/transition net has no priorities",
                "remove this one",
            ));
        }
        let hint = if pruning == Pruning::None {
            "try `--coverable`, or make the types smaller"
        } else {
            "make the types smaller"
        };
        let unfolder = Unfolder::run(net, pruning)
            .map_err(|TooLarge| refuse(Code::Limit, None, "the unfolded net is too large", hint))?;
        let warnings = unfolder.faulty.map(|transition| {
            let message = "some bindings of this have a fault, and are left out";
            utran_source::Diagnostic::warning(
                Code::Approximate,
                transition.span,
                message,
                "`utran explore` shows whether one can occur",
            )
        });
        Ok(Unfolding { pnml: unfolder.pnml(), warnings: Diagnostic::all(Vec::from_iter(warnings), &self.sources) })
    }
}

impl<'a> Unfolder<'a> {
    fn run(net: &'a Structure, pruning: Pruning) -> Result<Self, TooLarge> {
        let initial = net.places.iter().map(|place| place.initial.iter().map(|(token, _)| *token).collect());
        let coverable = match pruning {
            Pruning::None => None,
            Pruning::Coverable => Some(initial.collect()),
        };
        let mut this = Self {
            net,
            coverable,
            values: HashMap::default(),
            instances: Vec::new(),
            faulty: None,
            iterations_left: MAX_ITERATIONS,
            elements_left: 0,
        };
        loop {
            let known = |this: &Self| this.coverable.iter().flatten().map(BTreeSet::len).sum::<usize>();
            let before = known(&this);
            this.instances = Vec::new();
            this.elements_left = MAX_ELEMENTS;
            net.transitions.iter().try_for_each(|transition| this.follow(transition, &transition.plan, false))?;
            if known(&this) == before {
                return Ok(this);
            }
        }
    }

    /// Returns the value of an expression under the present binding, or `None` if it fails.
    fn evaluate(&self, expr: &Expr) -> Option<i64> {
        expr.substitute(&|var| self.values.get(&var).map(|value| Expr::from(*value))).known()
    }

    fn flow(&self, Flow { place, count, token }: &Flow) -> Option<((usize, i64), i64)> {
        let count = self.evaluate(count)?;
        Some(((*place, if count == 0 { 0 } else { self.evaluate(token)? }), count))
    }

    fn follow(&mut self, transition: &'a Transition, mut plan: &[Step], mut has_failed: bool) -> Result<(), TooLarge> {
        while let [step, rest @ ..] = plan {
            self.iterations_left = self.iterations_left.checked_sub(1).ok_or(TooLarge)?;
            let passes = match step {
                Step::Require(gate) => self.evaluate(gate).map(|truth| truth != 0),
                Step::Define(var, value) => {
                    let Some(value) = self.evaluate(value) else { return self.finish(transition, true) };
                    self.values.insert(*var, value);
                    Some(true)
                }
                Step::Take(flow) => self.flow(flow).map(|((place, token), count)| {
                    count == 0 || self.coverable.as_ref().is_none_or(|coverable| coverable[place].contains(&token))
                }),
                Step::Try(var, values) => return self.try_each(transition, rest, has_failed, *var, 0..*values),
                Step::Match { place, token, .. } => {
                    return match self.coverable.as_ref().map(|coverable| coverable[*place].clone()) {
                        Some(tokens) => self.try_each(transition, rest, has_failed, *token, tokens),
                        None => {
                            self.try_each(transition, rest, has_failed, *token, 0..self.net.places[*place].ty.count())
                        }
                    };
                }
            };
            match passes {
                Some(true) => {}
                Some(false) => return Ok(()),
                None => has_failed = true,
            }
            plan = rest;
        }
        self.finish(transition, has_failed)
    }

    fn try_each(
        &mut self,
        transition: &'a Transition,
        rest: &[Step],
        has_failed: bool,
        var: Var,
        values: impl IntoIterator<Item = i64>,
    ) -> Result<(), TooLarge> {
        let values = values.into_iter();
        self.iterations_left = self.iterations_left.checked_sub(values.size_hint().0).ok_or(TooLarge)?;
        values.into_iter().try_for_each(|value| {
            self.values.insert(var, value);
            self.follow(transition, rest, has_failed)
        })
    }

    fn finish(&mut self, transition: &'a Transition, has_failed: bool) -> Result<(), TooLarge> {
        let arcs = |flows: &[Flow]| {
            let mut arcs = Arcs::new();
            flows
                .iter()
                .try_for_each(|flow| self.flow(flow).map(|(end, count)| *arcs.entry(end).or_default() += count))?;
            arcs.retain(|_, count| *count > 0);
            Some(arcs)
        };
        let Some((inputs, outputs)) =
            (!has_failed).then(|| arcs(&transition.inputs).zip(arcs(&transition.outputs))).flatten()
        else {
            self.faulty.get_or_insert(transition);
            return Ok(());
        };
        self.elements_left = self.elements_left.checked_sub(1 + inputs.len() + outputs.len()).ok_or(TooLarge)?;
        if let Some(coverable) = &mut self.coverable {
            outputs.keys().for_each(|(place, token)| _ = coverable[*place].insert(*token));
        }
        let binding =
            transition.variables.iter().map(|it| format!("{} = {}", it.name, it.ty.show(self.values[&it.var])));
        self.instances.push(Instance {
            name: named(&transition.name, &Vec::from_iter(binding).join(", ")),
            inputs,
            outputs,
        });
        Ok(())
    }

    /// Returns the net as PNML, without the places that have neither tokens nor arcs.
    fn pnml(&self) -> String {
        let initial = self
            .net
            .places
            .iter()
            .enumerate()
            .flat_map(|(number, place)| place.initial.iter().map(move |&(token, count)| ((number, token), count)));
        let touched =
            self.instances.iter().flat_map(|it| it.inputs.keys().chain(it.outputs.keys())).map(|end| (*end, 0));
        let mut places = Arcs::new();
        places.extend(touched.chain(initial));

        let mut xml = String::from(concat!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<pnml xmlns=\"http://www.pnml.org/version-2009/grammar/pnml\">\n",
            "<net id=\"net\" type=\"http://www.pnml.org/version-2009/grammar/ptnet\">\n<page id=\"page\">\n"
        ));
        let label = |tag: &str, text: &str| {
            format!("<{tag}><text>{}</text></{tag}>", escape(text.replace(char::is_control, " ")))
        };
        let count =
            |tag, count: i64, usual| if count == usual { String::new() } else { label(tag, &count.to_string()) };
        for (&(number, token), &tokens) in &places {
            let place = &self.net.places[number];
            let name = named(&place.name, &if place.ty.count() == 1 { String::new() } else { place.ty.show(token) });
            _ = writeln!(
                xml,
                "<place id=\"p{number}-{token}\">{}{}</place>",
                label("name", &name),
                count("initialMarking", tokens, 0)
            );
        }
        for (number, Instance { name, inputs, outputs }) in self.instances.iter().enumerate() {
            _ = writeln!(xml, "<transition id=\"t{number}\">{}</transition>", label("name", name));
            for (arcs, is_input) in [(inputs, true), (outputs, false)] {
                for ((place, token), weight) in arcs {
                    let place = format!("p{place}-{token}");
                    let transition = format!("t{number}");
                    let (source, target) = if is_input { (place, transition) } else { (transition, place) };
                    let weight = count("inscription", *weight, 1);
                    _ = writeln!(
                        xml,
                        "<arc id=\"{source}.{target}\" source=\"{source}\" target=\"{target}\">{weight}</arc>"
                    );
                }
            }
        }
        xml + "</page>\n</net>\n</pnml>\n"
    }
}

fn named(name: &str, detail: &str) -> String {
    if detail.is_empty() { name.into() } else { format!("{name} ({detail})") }
}
