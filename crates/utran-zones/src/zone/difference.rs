//! Sets that are not convex, as lists of those that are.

use super::Zone;
use crate::constraint::{Case, Cases, Constraint};

impl Zone {
    /// Into pieces that lie on one side of each constraint, each with those sides.
    pub fn split(&self, constraints: &[Constraint]) -> Vec<(Self, Case)> {
        let mut pieces = vec![(self.clone(), Case::new())];
        for &constraint in constraints {
            for position in 0..pieces.len() {
                let (zone, sides) = &mut pieces[position];
                let other = (zone.allows(constraint) && zone.allows(constraint.negated()))
                    .then(|| (zone.clone(), sides.clone()));
                let side = if zone.allows(constraint) { constraint } else { constraint.negated() };
                sides.extend(zone.keep(&[side]).then_some(side));
                pieces.extend(other.and_then(|(zone, sides)| narrowed(zone, sides, side.negated())));
            }
        }
        pieces
    }
}

/// Where `whole` holds and none of the `holes` does. Each case adds to `whole`, and is possible.
pub fn subtract(whole: &[Constraint], holes: &[Case]) -> Cases {
    let all = whole.iter().chain(holes.iter().flatten());
    let mut zone = Zone::unbounded(all.flat_map(|constraint| [constraint.plus, constraint.minus]));
    let mut pieces = Vec::from_iter(zone.keep(whole).then(|| (zone, whole.to_vec())));
    for hole in holes {
        pieces = pieces.into_iter().flat_map(|(zone, case)| cut(zone, case, hole)).collect();
    }
    pieces.into_iter().map(|(_, case)| case).collect()
}

fn cut(mut zone: Zone, mut case: Case, hole: &[Constraint]) -> Vec<(Zone, Case)> {
    if !hole.iter().all(|side| zone.allows(*side)) || hole.len() > 1 && !zone.clone().keep(hole) {
        return vec![(zone, case)];
    }
    let mut pieces = Vec::new();
    for &side in hole {
        if zone.allows(side.negated()) {
            pieces.extend(narrowed(zone.clone(), case.clone(), side.negated()));
            case.extend(zone.keep(&[side]).then_some(side));
        }
    }
    pieces
}

fn narrowed(mut zone: Zone, mut case: Case, side: Constraint) -> Option<(Zone, Case)> {
    case.push(side);
    zone.keep(&[side]).then_some((zone, case))
}
