//! Which process is to act when. A process is in at most one list, and an idle one is in none.

/// Within an instant, lists are served in this order. The first ones are those of the stages.
pub type Rank = u8;

/// For a process that cannot act and lets no more time pass.
pub const STUCK: Rank = utran_exec::Wait::STUCK;
const NEAR: Rank = STUCK + 1;
const HEAP: Rank = STUCK + 2;
const NOWHERE: Rank = STUCK + 3;

/// A wait joins the near ones if fewer than this many of them end before it, and there is room.
const MAX_EARLIER: usize = 12;
const MAX_NEAR: usize = 48;

pub struct Agenda {
    /// The processes of the present instant, by rank, and a bit for each list that has any.
    present: [Vec<u32>; NEAR as usize],
    occupied: u8,
    /// Sorted, with the earliest last. Most waits are short, and in a heap would each go all the way up and down again.
    near: Vec<Appointment>,
    /// Binary, with the earliest first.
    heap: Vec<Appointment>,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
pub struct Appointment {
    pub time: f64,
    pub process: u32,
    pub rank: Rank,
}

#[derive(Clone, Copy)]
struct Entry {
    list: Rank,
    position: u32,
}

const ABSENT: Entry = Entry { list: NOWHERE, position: 0 };

impl Agenda {
    pub fn new(processes: usize) -> Self {
        Self {
            present: Default::default(),
            occupied: 0,
            near: Vec::new(),
            heap: Vec::new(),
            entries: vec![ABSENT; processes],
        }
    }

    pub fn clear(&mut self) {
        self.present.iter_mut().for_each(Vec::clear);
        self.heap.clear();
        self.entries.fill(ABSENT);
        self.near.clear();
        self.occupied = 0;
    }

    /// The first list of the present instant that has any processes.
    #[inline]
    pub fn present(&self) -> Option<(Rank, &[u32])> {
        let rank = self.occupied.trailing_zeros();
        self.present.get(rank as usize).map(|list| (rank as Rank, &list[..]))
    }

    #[inline]
    pub fn add_now(&mut self, process: u32, rank: Rank) {
        let list = &mut self.present[usize::from(rank)];
        self.entries[process as usize] = Entry { list: rank, position: list.len() as u32 };
        self.occupied |= 1 << rank;
        list.push(process);
    }

    #[inline]
    pub fn add_later(&mut self, appointment: Appointment) {
        let mut hole = self.near.len();
        let is_far = |position: usize| self.near[position].time < appointment.time;
        if hole == MAX_NEAR || hole.checked_sub(MAX_EARLIER).is_some_and(is_far) {
            self.heap.push(appointment);
            return self.rise(self.heap.len() - 1, appointment);
        }
        self.entries[appointment.process as usize].list = NEAR;
        self.near.push(appointment);
        let near = &mut self.near[..=hole];
        while hole > 0 && near[hole - 1].time < appointment.time {
            near[hole] = near[hole - 1];
            hole -= 1;
        }
        near[hole] = appointment;
    }

    #[inline]
    pub fn remove(&mut self, process: u32) {
        if self.entries[process as usize].list != NOWHERE {
            self.remove_listed(process);
        }
    }

    fn remove_listed(&mut self, process: u32) {
        let Entry { list: rank, position } = std::mem::replace(&mut self.entries[process as usize], ABSENT);
        match rank {
            NOWHERE => {}
            NEAR => self.remove_from_near(process),
            HEAP => self.remove_from_heap(position as usize),
            _ => {
                let list = &mut self.present[usize::from(rank)];
                list.swap_remove(position as usize);
                match list.get(position as usize) {
                    Some(&last) => self.entries[last as usize].position = position,
                    None if list.is_empty() => self.occupied &= !(1 << rank),
                    None => {}
                }
            }
        }
    }

    fn remove_from_near(&mut self, process: u32) {
        if let Some(position) = self.near.iter().rposition(|near| near.process == process) {
            self.near.remove(position);
        }
    }

    /// The time of the earliest appointment, which is infinite if there is none.
    #[inline]
    pub fn next_time(&self) -> f64 {
        let [near, far] = self.first_times();
        if near < far { near } else { far }
    }

    #[inline]
    fn first_times(&self) -> [f64; 2] {
        [self.near.last(), self.heap.first()].map(|first| first.map_or(f64::INFINITY, |first| first.time))
    }

    /// Takes the earliest appointment off, unless it is after `limit`.
    #[inline(always)]
    pub fn take_next(&mut self, limit: f64) -> Option<Appointment> {
        let [near, far] = self.first_times();
        let next = if near <= far {
            self.near.pop_if(|next| next.time <= limit)?
        } else {
            let next = *self.heap.first().filter(|next| next.time <= limit)?;
            self.remove_from_heap(0);
            next
        };
        self.entries[next.process as usize].list = NOWHERE;
        Some(next)
    }

    /// Makes the appointments at `time` the present, of which nothing is left.
    pub fn advance(&mut self, time: f64) {
        while let Some(Appointment { process, rank, .. }) = self.take_next(time) {
            self.add_now(process, rank);
        }
        // So that a tie's outcome does not depend on what else has been in the heap.
        for list in &mut self.present {
            list.sort_unstable();
            (0..).zip(list).for_each(|(position, process)| self.entries[*process as usize].position = position);
        }
    }

    /// The hole sinks to a leaf and the last entry rises from there, which takes half the usual comparisons.
    fn remove_from_heap(&mut self, mut hole: usize) {
        let Some(last) = self.heap.pop().filter(|_| hole < self.heap.len()) else { return };
        while let Some(&[left, right]) = self.heap.get(2 * hole + 1..2 * hole + 3) {
            let child = 2 * hole + 1 + usize::from(right.time < left.time);
            self.put(hole, self.heap[child]);
            hole = child;
        }
        if let Some(&only_child) = self.heap.get(2 * hole + 1) {
            self.put(hole, only_child);
            hole = 2 * hole + 1;
        }
        self.rise(hole, last);
    }

    #[inline]
    fn rise(&mut self, mut hole: usize, appointment: Appointment) {
        while hole > 0 && appointment.time < self.heap[(hole - 1) / 2].time {
            self.put(hole, self.heap[(hole - 1) / 2]);
            hole = (hole - 1) / 2;
        }
        self.put(hole, appointment);
    }

    #[inline]
    fn put(&mut self, position: usize, appointment: Appointment) {
        self.heap[position] = appointment;
        self.entries[appointment.process as usize] = Entry { list: HEAP, position: position as u32 };
    }
}
