//! Resolves variables, elements and fields to their places, and makes the terms that read and write them.

use super::shape::Shape;
use super::typed::Typed;
use super::{Resolved, Resolver, Symbol, ensure};
use crate::model::{Place, Storage, Subject, Term};
use crate::{Expr, Interval, Name, Operator};

/// An lvalue, which is a place together with its type.
#[derive(Clone)]
pub struct Located {
    /// The name of the variable, for messages.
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

    /// Returns each scalar that the value is made of.
    pub fn scalars(&self) -> Vec<Self> {
        if !self.shape.is_compound() {
            return vec![self.clone()];
        }
        self.shape.parts().into_iter().flat_map(|(offset, shape)| self.part(offset, shape).scalars()).collect()
    }

    /// Returns a value of the same type at the address that `pointer` holds.
    pub fn behind(&self, pointer: Place) -> Self {
        Self { place: Place { variable: None, base: 0, index: Some(Term::Load(pointer).into()) }, ..self.clone() }
    }
}

impl Resolver {
    pub(super) fn locate(&mut self, expr: &Expr) -> Resolved<Located> {
        if let Some((_, symbol)) = self.symbol(expr)? {
            let Symbol::Variable(variable) = symbol else { return Err(format!("`{expr}` is not a variable").into()) };
            return Ok(variable);
        }
        match expr {
            Expr::Index(array, index) => {
                let array = self.locate(array)?;
                self.element(array, index)
            }
            Expr::Field(record, name) => {
                let record = self.locate(record)?;
                let (offset, shape) = record.shape.field(name).ok_or_else(|| format!("there is no field `{name}`"))?;
                Ok(record.part(offset, shape))
            }
            Expr::Call(..) | Expr::Method(..) | Expr::Conditional(_) if self.is_compound(expr) => {
                self.locate_result(expr)
            }
            _ => Err(format!("`{expr}` is not a variable").into()),
        }
    }

    /// Returns the symbol of a name. For `Process.name` in a query, it also returns the position of the process.
    pub(super) fn symbol(&mut self, expr: &Expr) -> Resolved<Option<(Option<usize>, Symbol)>> {
        Ok(match expr {
            Expr::Name(name) => Some((None, self.lookup(name)?.clone())),
            Expr::Field(owner, name) => self.member(owner, name)?.map(|(process, symbol)| (Some(process), symbol)),
            _ => None,
        })
    }

    /// Returns the declaration of a channel or of an array of them, and its first number as a place.
    pub(super) fn locate_channels(&mut self, expr: &Expr) -> Resolved<(usize, Located)> {
        if let Expr::Index(array, index) = expr {
            let (declaration, array) = self.locate_channels(array)?;
            return Ok((declaration, self.element(array, index)?));
        }
        match self.symbol(expr)? {
            Some((_, Symbol::Channel(declaration, channels))) => Ok((declaration, channels)),
            _ => Err(format!("`{expr}` is not a channel").into()),
        }
    }

    /// Returns the declaration of a single channel, and a term for its number.
    pub(super) fn channel(&mut self, expr: &Expr) -> Resolved<(usize, Term)> {
        let (declaration, Located { place, shape, .. }) = self.locate_channels(expr)?;
        ensure(!shape.is_compound(), "an array of channels needs an index")?;
        let number = match place.index {
            None => Term::Int(place.base),
            Some(_) => Term::Address(place),
        };
        Ok((declaration, number))
    }

    fn element(&mut self, array: Located, index: &Expr) -> Resolved<Located> {
        let Shape::Array(shape, indices) = &array.shape else {
            return Err(format!("`{}` is not an array", array.name).into());
        };
        let stride = shape.words();
        let index = self.integer(index)?;
        let mut element = array.part(0, shape);
        match index.checked(*indices, || Subject::Index(array.name.clone())) {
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
        let is_constant = self.storage_of(&place) == Some(Storage::Constant);
        let known = place.slot().filter(|_| is_constant).map(|slot| self.model.memory[slot as usize]);
        Ok(match (shape, known) {
            (shape @ (Shape::Bool | Shape::Int(_) | Shape::Real), Some(word)) => Typed::of_word(word, &shape),
            (Shape::Bool, None) => Typed::truth(Term::Load(place)),
            (Shape::Int(range), None) => Typed::integer(Term::Load(place), range),
            (Shape::Real, None) => Typed::real(Term::Load(place)),
            (Shape::Clock { .. }, _) => Typed::real(Term::Clock(place)),
            _ => return Err(format!("`{name}` is not a single value").into()),
        })
    }

    pub(super) fn assign(&mut self, target: Located, value: &Expr) -> Resolved<Typed> {
        if target.shape.is_compound() {
            return self.assign_whole(target, value).map(Typed::nothing);
        }
        store(target, self.value(value)?)
    }

    /// Resolves the compound assignment `target op= operand`.
    pub(super) fn update(&mut self, target: Located, op: Operator, operand: &Expr) -> Resolved<Typed> {
        let (mut steps, target) = self.pinned(target)?;
        let value = self.load(target.clone())?.binary(op, self.value(operand)?)?;
        let Typed { term, kind } = store(target, value)?;
        if steps.is_empty() {
            return Ok(Typed { term, kind });
        }
        steps.push(term);
        Ok(Typed { term: Term::Sequence(steps), kind })
    }

    /// Makes a place fit to be used more than once. If its index has side effects, this returns a step that evaluates
    /// the address once, and a place that uses that address.
    pub(super) fn pinned(&mut self, located: Located) -> Resolved<(Vec<Term>, Located)> {
        if !located.place.index.as_ref().is_some_and(|index| index.contains(&mut is_unrepeatable)) {
            return Ok((Vec::new(), located));
        }
        let pointer = self.allocate(&located.name, &Shape::Int(Interval::WIDEST), Storage::Scratch)?.place;
        let mut once = located.behind(pointer.clone());
        once.place.variable = located.place.variable;
        Ok((vec![Term::Store(pointer, Term::Address(located.place).into())], once))
    }
}

pub fn store(target: Located, value: Typed) -> Resolved<Typed> {
    let value = value.convert(&target.shape, || Subject::Variable(target.name.clone()))?;
    Ok(match target.shape {
        Shape::Clock { .. } => Typed::nothing(Term::SetClock(target.place, value.term.into())),
        _ => Typed { term: Term::Store(target.place, value.term.into()), kind: value.kind },
    })
}

/// Returns whether the term itself must not be evaluated twice, since it may have a side effect or be costly.
fn is_unrepeatable(term: &Term) -> bool {
    match term {
        Term::Store(..) | Term::Copy { .. } | Term::Call(..) | Term::Math(..) => true,
        Term::Int(_) | Term::Real(_) | Term::Load(_) | Term::Address(_) | Term::Clock(_) | Term::At { .. } => false,
        Term::Within { .. } | Term::ToReal(_) | Term::Truncate(_) | Term::Integer(..) | Term::CompareReals(..) => false,
        Term::Bound { .. } | Term::Not(_) | Term::And(_) | Term::Or(_) | Term::Conditional(_) => false,
        Term::Quantified(..) | Term::SetClock(..) | Term::Record(_) | Term::Sequence(_) => false,
    }
}
