//! An upward-closed set of vectors, as a trie of its generators, with a fast test for subsumption.

use crate::vector::State;

type Entry = (State, u32);

pub struct Trie(Vec<Node>);

#[derive(Default)]
struct Node {
    /// The children are in the order of their entries.
    children: Vec<(Entry, u32)>,
    is_member: bool,
}

impl Trie {
    pub fn new() -> Self {
        Self(vec![Node::default()])
    }

    pub fn bytes(&self) -> usize {
        self.0.len() * (size_of::<Node>() + 4 * size_of::<(Entry, u32)>())
    }

    pub fn insert(&mut self, vector: &[Entry]) {
        let mut node = 0;
        for entry in vector {
            let new = self.0.len() as u32;
            let children = &mut self.0[node].children;
            let position = children.binary_search_by_key(entry, |child| child.0).unwrap_or_else(|position| {
                children.insert(position, (*entry, new));
                position
            });
            node = children[position].1 as usize;
            self.0.resize_with(self.0.len().max(node + 1), Node::default);
        }
        self.0[node].is_member = true;
    }

    /// Returns whether the vector covers a member. `work` grows with the nodes that are visited.
    pub fn subsumes(&self, vector: &[Entry], work: &mut u64) -> bool {
        self.search(0, vector, true, work)
    }

    /// Returns whether the vector covers a member other than itself.
    pub fn strictly_subsumes(&self, vector: &[Entry], work: &mut u64) -> bool {
        self.search(0, vector, false, work)
    }

    /// Returns whether `rest` covers the remainder of a member below a node. `counts` says whether a member that uses
    /// up `rest` exactly counts.
    fn search(&self, node: u32, rest: &[Entry], counts: bool, work: &mut u64) -> bool {
        let Node { children, is_member } = &self.0[node as usize];
        if *is_member && (counts || !rest.is_empty()) {
            return true;
        }
        *work += 2;
        let mut position = 0;
        for &((state, count), child) in children {
            while rest.get(position).is_some_and(|entry| entry.0 < state) {
                position += 1;
            }
            let Some(&(next, most)) = rest.get(position) else { break };
            if next == state
                && count <= most
                && self.search(child, &rest[position + 1..], counts || position > 0 || count < most, work)
            {
                return true;
            }
        }
        false
    }
}
