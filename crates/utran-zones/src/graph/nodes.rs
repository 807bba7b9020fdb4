//! The nodes that the threads of a search remember.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::node::Node;

const SHELVES: usize = 256;

pub struct Nodes {
    shelves: Vec<Mutex<Shelf>>,
    room: usize,
    /// Of all shelves together.
    bytes: AtomicUsize,
}

#[derive(Default)]
struct Shelf {
    nodes: HashMap<Box<[u8]>, Arc<Node>>,
    bytes: usize,
}

impl Nodes {
    /// In up to this many bytes.
    pub fn new(room: usize) -> Self {
        Self { shelves: (0..SHELVES).map(|_| Mutex::default()).collect(), room, bytes: AtomicUsize::new(0) }
    }

    /// If the one that is remembered will not do, then `make` is given that one.
    pub fn get(
        &self,
        key: &[u8],
        will_do: impl Fn(&Node) -> bool,
        make: impl FnOnce(Option<&Node>) -> Node,
    ) -> Arc<Node> {
        let shelf = &self.shelves[FixedState::default().hash_one(key) as usize % SHELVES];
        let lock = || shelf.lock().unwrap_or_else(PoisonError::into_inner);
        let known = lock().nodes.get(key).cloned();
        let (node, mut shelf) = match known {
            Some(node) if will_do(&node) => return node,
            known => (Arc::new(make(known.as_deref())), lock()),
        };
        let before = shelf.bytes;
        let bytes = node.bytes() + key.len();
        if shelf.bytes > self.room / SHELVES {
            *shelf = Shelf::default();
        }
        // One node may be larger than a shelf, but not every shelf can have such a one.
        if self.bytes.load(Relaxed) + bytes <= self.room {
            let replaced = shelf.nodes.insert(key.into(), node.clone());
            shelf.bytes = (shelf.bytes + bytes).saturating_sub(replaced.map_or(0, |node| node.bytes() + key.len()));
        }
        self.bytes.fetch_add(shelf.bytes.wrapping_sub(before), Relaxed);
        node
    }
}
