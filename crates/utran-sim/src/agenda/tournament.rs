//! Finds the earliest of many times. Unlike a heap it has no branch that depends on them, and so none to mispredict.

use std::hint::select_unpredictable;

/// Times are never negative, so their bits are in the same order as they are.
const NEVER: Contestant = Contestant { time: f64::INFINITY.to_bits(), label: 0 };

pub struct Tournament {
    /// A binary tree with its root at 1. Each node is the earlier of its children, and the second half are the seats.
    nodes: Vec<Contestant>,
    free_seats: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Contestant {
    time: u64,
    label: u64,
}

impl Tournament {
    pub fn new() -> Self {
        Self { nodes: vec![NEVER; 2], free_seats: vec![0] }
    }

    pub fn clear(&mut self) {
        self.nodes.fill(NEVER);
        self.free_seats.clear();
        self.free_seats.extend(0..self.nodes.len() as u32 / 2);
    }

    /// The earliest time, which is infinite if there is none, and its label.
    #[inline(always)]
    pub fn winner(&self) -> (f64, u64) {
        (f64::from_bits(self.nodes[1].time), self.nodes[1].label)
    }

    /// Returns the seat.
    #[inline(always)]
    pub fn enter(&mut self, time: f64, label: u64) -> u32 {
        let seat = self.free_seats.pop().unwrap_or_else(|| self.grow());
        self.replay(seat, Contestant { time: time.to_bits(), label });
        seat
    }

    #[inline(always)]
    pub fn withdraw(&mut self, seat: u32) {
        self.free_seats.push(seat);
        self.replay(seat, NEVER);
    }

    #[inline(always)]
    fn replay(&mut self, seat: u32, mut winner: Contestant) {
        let nodes = &mut self.nodes[..];
        let mut position = nodes.len() / 2 + seat as usize;
        while position > 1 {
            let pair = &mut nodes[position & !1..][..2];
            let rival = pair[!position & 1];
            pair[position & 1] = winner;
            let is_beaten = rival.time < winner.time;
            winner.time = select_unpredictable(is_beaten, rival.time, winner.time);
            winner.label = select_unpredictable(is_beaten, rival.label, winner.label);
            position /= 2;
        }
        nodes[1] = winner;
    }

    /// Doubles the seats, and returns one of the new ones.
    #[cold]
    fn grow(&mut self) -> u32 {
        let seats = self.nodes.len() / 2;
        let old = std::mem::replace(&mut self.nodes, vec![NEVER; 4 * seats]);
        (0..).zip(&old[seats..]).for_each(|(seat, contestant)| self.replay(seat, *contestant));
        self.free_seats.extend(seats as u32 + 1..2 * seats as u32);
        seats as u32
    }
}
