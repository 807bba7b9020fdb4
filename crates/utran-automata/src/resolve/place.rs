//! Variables, elements and fields: where they lie, and how they are read and written.

use super::expression::Typed;
use super::shape::{Interval, Shape};
use super::{Resolved, Resolver, Symbol, ensure};
use crate::model::{Place, Storage, Term};
use crate::{Expr, Name, Operator};

#[derive(Clone)]
pub struct Located {
    /// Of the variable, for messages.
    pub name: Name,
    pub place: Place,
    pub shape: Shape,
    pub writable: bool,
}

impl Located {
    pub fn part(&self, offset: i64, shape: &Shape) -> Self {
        let place = Place { base: self.place.base + offset, ..self.place.clone() };
        Self { name: self.name.clone(), place, shape: shape.clone(), writable: self.writable }
    }

    /// What lies at the address that `pointer` holds.
    pub fn behind(&self, pointer: Place) -> Self {
        Self { place: Place { variable: None, base: 0, index: Some(Term::Load(pointer).into()) }, ..self.clone() }
    }
}

impl Resolver {
    pub(super) fn locate(&mut self, expr: &Expr) -> Resolved<Located> {
        if let Some((_, symbol)) = self.symbol(expr)? {
            let Symbol::Variable(variable) = symbol else { return Err(format!("`{expr}` is not a variable")) };
            return Ok(variable.clone());
        }
        match expr {
            Expr::Index(array, index) => {
                let array = self.locate(array)?;
                self.element(array, index)
            }
            Expr::Field(record, name) => {
                let record = self.locate(record)?;
                let position = match &record.shape {
                    Shape::Struct(fields) => fields.iter().position(|(field, _)| field == name),
                    _ => None,
                };
                let (offset, shape) = record.shape.parts()[position.ok_or(format!("there is no field `{name}`"))?];
                Ok(record.part(offset, shape))
            }
            _ => Err(format!("`{expr}` is not a variable")),
        }
    }

    /// What a name or, in a query, `Process.name` means, and in which process.
    pub(super) fn symbol(&self, expr: &Expr) -> Resolved<Option<(Option<usize>, &Symbol)>> {
        Ok(match expr {
            Expr::Name(name) => Some((None, self.lookup(name)?)),
            Expr::Field(owner, name)
                if self.in_query
                    && let Expr::Name(owner) = &**owner
                    && let Some((process, scope)) = self.processes.get(owner) =>
            {
                Some((Some(*process), scope.get(name).ok_or_else(|| format!("`{owner}` has no `{name}`"))?))
            }
            _ => None,
        })
    }

    /// The channel's declaration and its number.
    pub(super) fn channel(&mut self, expr: &Expr) -> Resolved<(usize, Term)> {
        let (mut root, mut indices) = (expr, Vec::new());
        while let Expr::Index(array, index) = root {
            indices.push(index);
            root = array;
        }
        let Some((_, Symbol::Channel(declaration, shape))) = self.symbol(root)? else {
            return Err(format!("`{expr}` is not a channel"));
        };
        let (declaration, channel) = (*declaration, &self.model.channels[*declaration]);
        let place = Place { variable: None, base: channel.numbers.start.into(), index: None };
        let all = Located { name: channel.name.clone(), place, shape: shape.clone(), writable: false };
        let Located { place, shape, .. } =
            indices.iter().rev().try_fold(all, |array, index| self.element(array, index))?;
        ensure(!shape.is_compound(), "an array of channels needs an index")?;
        let number = match place.index {
            None => Term::Int(place.base),
            Some(_) => Term::Address(place),
        };
        Ok((declaration, number))
    }

    fn element(&mut self, array: Located, index: &Expr) -> Resolved<Located> {
        let Shape::Array(shape, indices) = &array.shape else {
            return Err(format!("`{}` is not an array", array.name));
        };
        let (stride, index) = (shape.words(), self.integer(index)?);
        let mut element = array.part(0, shape);
        match index.within(*indices, || format!("an index of `{}`", array.name)) {
            Term::Int(index) => element.place.base += (index - indices.low) * stride,
            index => {
                let arithmetic = |op, a, b| Term::Integer(op, [a, b].into());
                let first = Term::Int(indices.low);
                let index = if indices.low == 0 { index } else { arithmetic(Operator::Subtract, index, first) };
                let offset = if stride == 1 { index } else { arithmetic(Operator::Multiply, index, Term::Int(stride)) };
                let outer = element.place.index.take();
                let total = outer.into_iter().fold(offset, |inner, outer| arithmetic(Operator::Add, *outer, inner));
                element.place.index = Some(total.into());
            }
        }
        Ok(element)
    }

    pub(super) fn load(&self, Located { name, place, shape, .. }: Located) -> Resolved<Typed> {
        let is_constant = place.variable.is_some_and(|n| self.model.variables[n].storage == Storage::Constant);
        let known = place.slot().filter(|_| is_constant).map(|slot| self.model.memory[slot as usize]);
        Ok(match (shape, known) {
            (Shape::Bool | Shape::Int(_), Some(word)) => Typed::int(word),
            (Shape::Real, Some(word)) => Typed::real(Term::Real(f64::from_bits(word as u64))),
            (Shape::Bool, None) => Typed::truth(Term::Load(place)),
            (Shape::Int(range), None) => Typed::integer(Term::Load(place), range),
            (Shape::Real, None) => Typed::real(Term::Load(place)),
            (Shape::Clock, _) => Typed::real(Term::Clock(place)),
            _ => return Err(format!("`{name}` is not a single value")),
        })
    }

    pub(super) fn assign(&mut self, target: Located, value: &Expr) -> Resolved<Typed> {
        if !target.shape.is_compound() {
            return store(target, self.value(value)?);
        }
        if let Expr::List(values) = value {
            let parts = target.shape.parts();
            ensure(parts.len() == values.len(), "the initialiser has the wrong length")?;
            let parts = parts.into_iter().map(|(offset, shape)| target.part(offset, shape));
            let stores = parts.zip(values).map(|(part, value)| Ok(self.assign(part, value)?.term));
            return Ok(Typed::nothing(Term::Sequence(stores.collect::<Resolved<_>>()?)));
        }
        let source = self.locate(value)?;
        ensure(source.shape == target.shape, "the two sides have different types")?;
        ensure(!source.shape.has(&|part| *part == Shape::Clock), "clocks cannot be copied")?;
        Ok(Typed::nothing(Term::Copy { to: target.place, from: source.place, words: source.shape.words() as u32 }))
    }

    /// `target op= operand`
    pub(super) fn update(&mut self, target: Located, op: Operator, operand: &Expr) -> Resolved<Typed> {
        let mut has_effect = |term: &Term| matches!(term, Term::Store(..) | Term::Call(..) | Term::Math(..));
        if target.place.index.as_ref().is_some_and(|index| index.contains(&mut has_effect)) {
            // The index must be evaluated only once.
            let pointer = self.allocate(&target.name, &Shape::Int(Interval::WIDEST), Storage::Scratch)?.place;
            let mut once = target.behind(pointer.clone());
            once.place.variable = target.place.variable;
            let Typed { term, kind } = self.update(once, op, operand)?;
            let remember = Term::Store(pointer, Term::Address(target.place).into());
            return Ok(Typed { term: Term::Sequence(vec![remember, term]), kind });
        }
        let value = self.load(target.clone())?.binary(op, self.value(operand)?)?;
        store(target, value)
    }
}

fn store(target: Located, value: Typed) -> Resolved<Typed> {
    let value = value.convert(&target.shape, || format!("`{}`", target.name))?;
    Ok(match target.shape {
        Shape::Clock => Typed::nothing(Term::SetClock(target.place, value.term.into())),
        _ => Typed { term: Term::Store(target.place, value.term.into()), kind: value.kind },
    })
}
