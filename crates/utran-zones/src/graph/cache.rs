//! The cache of nodes that the threads of a search share.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::node::Node;

const SHARDS: usize = 256;

pub struct NodeCache {
    shards: Vec<Mutex<Shard>>,
    room: usize,
    /// The bytes of all shards together.
    bytes: AtomicUsize,
}

#[derive(Default)]
struct Shard {
    nodes: HashMap<Box<[u8]>, Arc<Node>>,
    bytes: usize,
}

impl NodeCache {
    /// Makes a cache that takes up to this many bytes.
    pub fn new(room: usize) -> Self {
        Self { shards: (0..SHARDS).map(|_| Mutex::default()).collect(), room, bytes: AtomicUsize::new(0) }
    }

    /// Returns the cached node of the key if it will do, and otherwise a new one. `make` is given the cached node, if
    /// there is one.
    pub fn get(
        &self,
        key: &[u8],
        will_do: impl Fn(&Node) -> bool,
        make: impl FnOnce(Option<&Node>) -> Node,
    ) -> Arc<Node> {
        let shard = &self.shards[FixedState::default().hash_one(key) as usize % SHARDS];
        let lock = || shard.lock().unwrap_or_else(PoisonError::into_inner);
        let known = lock().nodes.get(key).cloned();
        let (node, mut shard) = match known {
            Some(node) if will_do(&node) => return node,
            known => (Arc::new(make(known.as_deref())), lock()),
        };
        let before = shard.bytes;
        let bytes = node.bytes() + key.len();
        if shard.bytes > self.room / SHARDS {
            *shard = Shard::default();
        }
        // One node may be larger than a shard, but not every shard can have such a one.
        if self.bytes.load(Relaxed) + bytes <= self.room {
            let replaced = shard.nodes.insert(key.into(), node.clone());
            shard.bytes = (shard.bytes + bytes).saturating_sub(replaced.map_or(0, |node| node.bytes() + key.len()));
        }
        self.bytes.fetch_add(shard.bytes.wrapping_sub(before), Relaxed);
        node
    }
}
