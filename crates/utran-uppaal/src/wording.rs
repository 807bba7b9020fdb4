//! Rewrites what a pattern may write and UPPAAL's parser refuses, such as a reserved word as a name.
//!
//! The printer sees to the form of statements. What is left needs a view of the whole network.

use foldhash::{HashMap, HashSet};
use utran_automata::{
    Binder, Declaration, Declared, Expr, Function, Name, Names, Network, Parameter, RESERVED_WORDS, Statement, Type,
    TypeError, Visit, Visitor,
};

/// These letters are operators in a query, but the grammar lets them name anything other than a type.
const LETTERS: [&str; 5] = ["A", "E", "R", "U", "W"];
const ASSERT: &str = "assert";

/// Rewrites the network so that UPPAAL's parser takes it, without changing its meaning.
pub fn adapt(network: &mut Network) -> Result<(), TypeError> {
    let mut names = Names::of(network);
    let vocabulary = Vocabulary::of(network);
    if let Some(number) = vocabulary.too_wide {
        return Err(TypeError::new("the network", format!("the number {number} does not fit in 32 bits"), None));
    }
    let mut renaming = Renaming::of(&vocabulary, &mut names);
    let wrapper = (vocabulary.asserts && !vocabulary.functions.contains(ASSERT)).then(|| names.fresh("asserted"));
    renaming.functions.extend(wrapper.clone().map(|name| (ASSERT.into(), name)));
    renaming.apply(network);
    network.declarations.splice(..0, wrapper.map(assertion));
    Ok(())
}

/// In UPPAAL `assert` is a statement, so it takes a function to have one in an update.
fn assertion(name: Name) -> Declaration {
    let binder = Binder { name: "claim".into(), ty: Type::Bool };
    let body = vec![Statement::Evaluate(vec![Expr::call(ASSERT, [Expr::Name(binder.name.clone())])])];
    let parameters = vec![Parameter { binder, constant: false, by_reference: false }];
    Declared::Function(Function { name, returns: Type::Void, parameters, body }).into()
}

/// What a network declares, in any scope, and what else it says that UPPAAL may refuse.
#[derive(Default)]
struct Vocabulary {
    /// This counts how often each name is declared, as anything.
    all: HashMap<Name, usize>,
    /// This counts how often each name is declared as a type.
    types: HashMap<Name, usize>,
    functions: HashSet<Name>,
    asserts: bool,
    too_wide: Option<i64>,
}

impl Vocabulary {
    fn of(network: &mut Network) -> Self {
        let mut vocabulary = Self::default();
        network.visit(&mut vocabulary);
        for automaton in &network.automata {
            vocabulary.add(&automaton.name);
            automaton.locations.iter().for_each(|location| vocabulary.add(&location.name));
        }
        vocabulary
    }

    fn add(&mut self, name: &Name) {
        *self.all.entry(name.clone()).or_default() += 1;
    }
}

impl Visitor for Vocabulary {
    fn declaration(&mut self, declaration: &mut Declaration) {
        match &declaration.declared {
            Declared::Type(binder) => *self.types.entry(binder.name.clone()).or_default() += 1,
            Declared::Function(function) => {
                self.add(&function.name);
                self.functions.insert(function.name.clone());
            }
            Declared::Variable { .. } => {}
        }
    }

    fn binder(&mut self, binder: &mut Binder) {
        self.add(&binder.name);
    }

    fn ty(&mut self, ty: &mut Type) {
        if let Type::Struct(fields) = ty {
            fields.iter().for_each(|field| self.add(&field.name));
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Call(name, _) => self.asserts |= name == ASSERT,
            Expr::Int(number) if i32::try_from(*number).is_err() => self.too_wide = Some(*number),
            _ => {}
        }
    }
}

/// New names for those that UPPAAL keeps for itself. Its lexer also tells types by their names, so a type gets a new
/// one if anything else has the same.
#[derive(Default)]
struct Renaming {
    types: HashMap<Name, Name>,
    /// A built-in function keeps its name, even if a variable has that too.
    functions: HashMap<Name, Name>,
    others: HashMap<Name, Name>,
}

impl Renaming {
    fn of(declared: &Vocabulary, names: &mut Names) -> Self {
        let reserved = HashSet::from_iter(RESERVED_WORDS.split_whitespace());
        let mut in_order = Vec::from_iter(&declared.all);
        in_order.sort_unstable();
        declared.all.keys().for_each(|name| names.name(&mut name.clone()));
        let mut renaming = Self::default();
        for (name, times) in in_order {
            let is_reserved = reserved.contains(name.as_str());
            if declared.types.get(name).is_some_and(|as_type| is_reserved || as_type < times) {
                renaming.types.insert(name.clone(), names.fresh(name));
            }
            if is_reserved && !LETTERS.contains(&name.as_str()) {
                let new = names.fresh(name);
                renaming.functions.extend(declared.functions.contains(name).then(|| (name.clone(), new.clone())));
                renaming.others.insert(name.clone(), new);
            }
        }
        renaming
    }

    fn apply(&mut self, network: &mut Network) {
        network.visit(self);
        for automaton in &mut network.automata {
            rename(&self.others, &mut automaton.name);
            automaton.locations.iter_mut().for_each(|location| rename(&self.others, &mut location.name));
        }
    }
}

impl Visitor for Renaming {
    fn declaration(&mut self, declaration: &mut Declaration) {
        match &mut declaration.declared {
            Declared::Type(binder) => rename(&self.types, &mut binder.name),
            Declared::Function(function) => rename(&self.functions, &mut function.name),
            Declared::Variable { .. } => {}
        }
    }

    fn binder(&mut self, binder: &mut Binder) {
        rename(&self.others, &mut binder.name);
    }

    fn ty(&mut self, ty: &mut Type) {
        match ty {
            Type::Named(name) => rename(&self.types, name),
            Type::Array(_, size) => {
                if let Expr::Name(name) = &mut **size {
                    rename(&self.types, name);
                }
            }
            Type::Struct(fields) => fields.iter_mut().for_each(|field| rename(&self.others, &mut field.name)),
            _ => {}
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Name(name) | Expr::Field(_, name) => rename(&self.others, name),
            Expr::Call(name, _) | Expr::Method(_, name, _) => rename(&self.functions, name),
            _ => {}
        }
    }
}

fn rename(new_names: &HashMap<Name, Name>, name: &mut Name) {
    if let Some(new) = new_names.get(name) {
        name.clone_from(new);
    }
}
