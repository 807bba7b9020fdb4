//! Which process is to act when. A process is in at most one list, and an idle one is in none.

/// Within an instant, lists are served in this order.
pub type Rank = u8;

pub const COMMITTED: Rank = 0;
/// The first of one for each stage.
pub const DUE: Rank = 1;
/// For a process that cannot act and lets no more time pass.
pub const STUCK: Rank = 4;
const FUTURE: Rank = 5;
const NOWHERE: Rank = 6;

pub struct Agenda {
    /// The processes of the present instant, by rank.
    present: [Vec<u32>; FUTURE as usize],
    /// A binary heap, with the earliest first.
    future: Vec<Appointment>,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Appointment {
    time: f64,
    process: u32,
    rank: Rank,
}

#[derive(Clone, Copy)]
struct Entry {
    list: Rank,
    position: u32,
}

const ABSENT: Entry = Entry { list: NOWHERE, position: 0 };

impl Agenda {
    pub fn new(processes: usize) -> Self {
        Self { present: Default::default(), future: Vec::new(), entries: vec![ABSENT; processes] }
    }

    pub fn clear(&mut self) {
        self.present.iter_mut().for_each(Vec::clear);
        self.future.clear();
        self.entries.fill(ABSENT);
    }

    #[inline]
    pub fn present(&self, rank: Rank) -> &[u32] {
        &self.present[usize::from(rank)]
    }

    #[inline]
    pub fn contains(&self, process: u32) -> bool {
        self.entries[process as usize].list != NOWHERE
    }

    #[inline]
    pub fn add_now(&mut self, process: u32, rank: Rank) {
        let list = &mut self.present[usize::from(rank)];
        self.entries[process as usize] = Entry { list: rank, position: list.len() as u32 };
        list.push(process);
    }

    #[inline]
    pub fn add_later(&mut self, process: u32, rank: Rank, time: f64) {
        let appointment = Appointment { time, process, rank };
        self.future.push(appointment);
        self.rise(self.future.len() - 1, appointment);
    }

    #[inline]
    pub fn remove(&mut self, process: u32) {
        let Entry { list, position } = std::mem::replace(&mut self.entries[process as usize], ABSENT);
        if let Some(list) = self.present.get_mut(usize::from(list)) {
            if let Some(last) = list.pop().filter(|&last| last != process) {
                list[position as usize] = last;
                self.entries[last as usize].position = position;
            }
        } else if list == FUTURE {
            self.remove_appointment(position as usize);
        }
    }

    /// Swaps two processes of one list.
    pub fn swap(&mut self, rank: Rank, a: usize, b: usize) {
        let list = &mut self.present[usize::from(rank)];
        list.swap(a, b);
        [a, b].into_iter().for_each(|position| self.entries[list[position] as usize].position = position as u32);
    }

    /// The process with the earliest appointment, and its time.
    #[inline]
    pub fn next(&self) -> Option<(u32, f64)> {
        self.future.first().map(|first| (first.process, first.time))
    }

    /// Makes the appointments at `time`, which is that of the earliest, the present.
    #[inline]
    pub fn advance(&mut self, time: f64) {
        while let Some(&Appointment { process, rank, .. }) = self.future.first().filter(|first| first.time == time) {
            self.remove_appointment(0);
            self.add_now(process, rank);
        }
    }

    /// The hole sinks to a leaf and the last entry rises from there, which takes half the usual comparisons.
    fn remove_appointment(&mut self, mut hole: usize) {
        let Some(last) = self.future.pop().filter(|_| hole < self.future.len()) else { return };
        while let Some(&[left, right]) = self.future.get(2 * hole + 1..2 * hole + 3) {
            let child = 2 * hole + 1 + usize::from(right.time < left.time);
            self.put(hole, self.future[child]);
            hole = child;
        }
        if let Some(&only_child) = self.future.get(2 * hole + 1) {
            self.put(hole, only_child);
            hole = 2 * hole + 1;
        }
        self.rise(hole, last);
    }

    #[inline]
    fn rise(&mut self, mut hole: usize, appointment: Appointment) {
        while hole > 0 && appointment.time < self.future[(hole - 1) / 2].time {
            self.put(hole, self.future[(hole - 1) / 2]);
            hole = (hole - 1) / 2;
        }
        self.put(hole, appointment);
    }

    #[inline]
    fn put(&mut self, position: usize, appointment: Appointment) {
        self.future[position] = appointment;
        self.entries[appointment.process as usize] = Entry { list: FUTURE, position: position as u32 };
    }
}
