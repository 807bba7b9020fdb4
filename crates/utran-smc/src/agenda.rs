//! Which process is to act when. A process is in at most one list, and an idle one is in none.

/// Within an instant, lists are served in this order. The first ones are those of the stages.
pub type Rank = u8;

/// For a process that cannot act and lets no more time pass.
pub const STUCK: Rank = 3;
const FRONT: Rank = 4;
const HEAP: Rank = 5;
const NOWHERE: Rank = 6;

pub struct Agenda {
    /// The processes of the present instant, by rank, and a bit for each list that has any.
    present: [Vec<u32>; FRONT as usize],
    occupied: u8,
    /// Earlier than all in the heap. A short wait is often the next to end, and so never gets into that.
    front: Option<Appointment>,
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
            front: None,
            heap: Vec::new(),
            entries: vec![ABSENT; processes],
        }
    }

    pub fn clear(&mut self) {
        self.present.iter_mut().for_each(Vec::clear);
        self.heap.clear();
        self.entries.fill(ABSENT);
        (self.occupied, self.front) = (0, None);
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
        let for_the_heap = if self.next().is_none_or(|next| appointment.time < next.time) {
            self.entries[appointment.process as usize].list = FRONT;
            self.front.replace(appointment)
        } else {
            Some(appointment)
        };
        if let Some(appointment) = for_the_heap {
            self.heap.push(appointment);
            self.rise(self.heap.len() - 1, appointment);
        }
    }

    #[inline]
    pub fn remove(&mut self, process: u32) {
        let Entry { list: rank, position } = std::mem::replace(&mut self.entries[process as usize], ABSENT);
        match rank {
            NOWHERE => {}
            FRONT => self.front = None,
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

    /// The earliest appointment.
    #[inline]
    pub fn next(&self) -> Option<Appointment> {
        self.front.or_else(|| self.heap.first().copied())
    }

    /// Makes the appointments at `time` the present, of which nothing is left.
    pub fn advance(&mut self, time: f64) {
        while let Some(Appointment { process, rank, .. }) = self.next().filter(|next| next.time == time) {
            self.remove(process);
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
