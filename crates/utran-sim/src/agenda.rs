//! Which process is to act when. A process is in at most one list, and an idle one is in none.

mod tournament;

use self::tournament::Tournament;

/// Within an instant, lists are served in this order. The first ones are those of the stages.
pub type Rank = u8;

/// For a process that cannot act and lets no more time pass.
pub const STUCK: Rank = utran_exec::Wait::STUCK;
const LATER: Rank = STUCK + 1;
const NOWHERE: Rank = STUCK + 2;

pub struct Agenda {
    /// The processes of the present instant, by rank, and a bit for each list that has any.
    present: [Vec<u32>; LATER as usize],
    occupied: u8,
    later: Tournament,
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
        Self { present: Default::default(), occupied: 0, later: Tournament::new(), entries: vec![ABSENT; processes] }
    }

    pub fn clear(&mut self) {
        self.present.iter_mut().for_each(Vec::clear);
        self.later.clear();
        self.entries.fill(ABSENT);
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
    pub fn add_later(&mut self, Appointment { time, process, rank }: Appointment) {
        let position = self.later.enter(time, u64::from(rank) << u32::BITS | u64::from(process));
        self.entries[process as usize] = Entry { list: LATER, position };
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
            LATER => self.later.withdraw(position),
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

    /// The time of the earliest appointment, which is infinite if there is none.
    #[inline]
    pub fn next_time(&self) -> f64 {
        self.later.winner().0
    }

    /// Takes the earliest appointment off, unless it is after `limit`.
    #[inline(always)]
    pub fn take_next(&mut self, limit: f64) -> Option<Appointment> {
        let (time, label) = self.later.winner();
        (time <= limit && time < f64::INFINITY).then(|| {
            let process = label as u32;
            let rank = (label >> u32::BITS) as Rank;
            self.later.withdraw(std::mem::replace(&mut self.entries[process as usize], ABSENT).position);
            Appointment { time, process, rank }
        })
    }

    /// Makes the appointments at `time` the present, of which nothing is left.
    pub fn advance(&mut self, time: f64) {
        while let Some(Appointment { process, rank, .. }) = self.take_next(time) {
            self.add_now(process, rank);
        }
        // So that a tie's outcome does not depend on who has had which seat.
        for list in &mut self.present {
            list.sort_unstable();
            (0..).zip(list).for_each(|(position, process)| self.entries[*process as usize].position = position);
        }
    }
}
