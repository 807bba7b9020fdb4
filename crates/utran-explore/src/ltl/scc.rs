//! Tarjan's algorithm for strongly connected components (SCCs), from "Depth-first search and linear graph algorithms"
//! (SIAM Journal on Computing, 1972).
//!
//! It has no recursion, and yields one SCC at a time of a graph that may be unfolded on the fly.

use std::ops::ControlFlow;

use crate::store::Id;

const UNSEEN: u32 = 0;
const FINISHED: u32 = u32::MAX;

#[derive(Default)]
pub struct Tarjan {
    /// For each vertex, this is its position on `stack`, counted from 1, unless it is unseen or finished.
    heights: Vec<u32>,
    stack: Vec<Id>,
    path: Vec<Visit>,
}

struct Visit {
    vertex: Id,
    edges_taken: usize,
    /// The low link, which is the lowest position on the stack that the vertex is known to reach.
    lowest: u32,
}

impl Tarjan {
    /// Starts a depth-first search at the root, unless that has been seen. All earlier components must have been taken.
    pub fn start_from(&mut self, root: Id) {
        if *self.height(root) == UNSEEN {
            self.enter(root);
        }
    }

    /// Returns the next SCC, if there is one. `successor` gives the target of a vertex's n-th edge. It is first asked
    /// for the edge 0, and may break off the search.
    pub fn next<B>(
        &mut self,
        mut successor: impl FnMut(Id, usize) -> ControlFlow<B, Option<Id>>,
    ) -> ControlFlow<B, Option<Vec<Id>>> {
        while let Some(visit) = self.path.last_mut() {
            let vertex = visit.vertex;
            let lowest = visit.lowest;
            visit.edges_taken += 1;
            let reached = match successor(vertex, visit.edges_taken - 1)? {
                Some(next) if *self.height(next) == UNSEEN => {
                    self.enter(next);
                    continue;
                }
                Some(next) => *self.height(next),
                None => {
                    self.path.pop();
                    if lowest == *self.height(vertex) {
                        let component = self.stack.split_off(lowest as usize - 1);
                        component.iter().for_each(|member| self.heights[*member as usize] = FINISHED);
                        return ControlFlow::Continue(Some(component));
                    }
                    lowest
                }
            };
            if let Some(visit) = self.path.last_mut() {
                visit.lowest = visit.lowest.min(reached);
            }
        }
        ControlFlow::Continue(None)
    }

    fn enter(&mut self, vertex: Id) {
        self.stack.push(vertex);
        let lowest = self.stack.len() as u32;
        *self.height(vertex) = lowest;
        self.path.push(Visit { vertex, edges_taken: 0, lowest });
    }

    fn height(&mut self, vertex: Id) -> &mut u32 {
        if self.heights.len() <= vertex as usize {
            self.heights.resize(vertex as usize + 1, UNSEEN);
        }
        &mut self.heights[vertex as usize]
    }
}
