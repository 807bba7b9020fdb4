//! Who acts next, and when.
//!
//! UPPAAL SMC lets every process draw a new delay after every step. Uniform and exponential delays stay so when they
//! are known not to have ended yet, so keeping a drawn delay until something that it depends on changes gives runs
//! the same distribution, and a step costs the same however many processes are waiting.

use utran_automata::LocationKind;
use utran_exec::Wait;

use super::{Outcome, Run, Stop};
use crate::Problem;
use crate::agenda::{Appointment, Rank, STUCK};

impl Run<'_> {
    /// Lets the next process act, and those after it that have no rival, up to the step `pause_at`. Says whether there was
    /// one before the horizon.
    #[inline(always)]
    pub(super) fn take_turn(&mut self, horizon: f64, pause_at: u64) -> Outcome<bool> {
        // A guest is a rival of any committed process.
        let pause_at = if self.simulator.program.guests.is_empty() { pause_at } else { 0 };
        if self.machine.committed() > 0 {
            self.committed_turn(pause_at)?;
        } else {
            self.draw_delays()?;
            let Some(process) = self.next_due(horizon)? else { return Ok(false) };
            let before = self.steps();
            match self.machine.act(process, pause_at)? {
                None => {}
                Some(_) if self.steps() == before => return Ok(self.pass_over(process)),
                Some(committed) => return Err(Stop::of(committed, Problem::TimeLock)),
            }
        }
        while let Some(process) = self.blocked.pop() {
            if self.machine.kind_of_location(process) == LocationKind::Urgent {
                self.machine.redraw(process);
            }
        }
        Ok(true)
    }

    #[inline(always)]
    pub(super) fn draw_delays(&mut self) -> Outcome {
        let (now, agenda) = (self.machine.now(), &mut self.agenda);
        Ok(self.machine.report_waits(|process, wait| {
            agenda.remove(process);
            let (rank, time) = match wait {
                Wait::Idle => return,
                Wait::Due(stage, time) => (stage as Rank, time),
                Wait::Stuck(time) => (STUCK, time),
            };
            if time == now {
                agenda.add_now(process, rank);
            } else if time < f64::INFINITY {
                agenda.add_later(Appointment { time, process, rank });
            }
        })?)
    }

    /// Lets time pass until a process is due, and takes that off the agenda, unless the horizon comes first.
    #[inline(always)]
    fn next_due(&mut self, horizon: f64) -> Outcome<Option<u32>> {
        loop {
            let unfinished = match (self.agenda.present(), self.agenda.next()) {
                (Some((STUCK, stuck)), _) if self.now() < self.simulator.horizon.time => {
                    return Err(Stop::of(stuck[0], Problem::TimeLock));
                }
                (Some((STUCK, _)), next) => next,
                (Some((_, due)), _) => {
                    let process = due[self.key.below(due.len(), &mut self.timed_ties)];
                    self.agenda.remove(process);
                    return Ok(Some(process));
                }
                (None, Some(Appointment { time, process, rank })) if time <= horizon => {
                    self.machine.set_now(time);
                    self.agenda.remove(process);
                    if rank != STUCK && self.agenda.next().is_none_or(|next| next.time > time) {
                        return Ok(Some(process));
                    }
                    self.agenda.add_now(process, rank);
                    self.agenda.advance(time);
                    continue;
                }
                (None, next) => next,
            };
            return match unfinished.filter(|_| self.simulator.horizon.must_be_quiet) {
                Some(next) => Err(Stop::of(next.process, Problem::Unfinished)),
                None => Ok(None),
            };
        }
    }

    /// For a winner that has no enabled edge. The run goes on.
    #[cold]
    fn pass_over(&mut self, process: u32) -> bool {
        if self.machine.kind_of_location(process) == LocationKind::Urgent {
            self.agenda.add_now(process, STUCK);
            self.blocked.push(process);
        } else {
            // Its delay has ended between the windows of two guards.
            self.machine.redraw(process);
        }
        self.idle_wins += 1;
        true
    }

    /// Each process that can act is as likely as the next. One that is not committed can, if one that is receives from it.
    #[inline(never)]
    fn committed_turn(&mut self, pause_at: u64) -> Outcome {
        let (mut untried, before, mut stuck) = (self.machine.committed(), self.steps(), 0);
        let mut guests = std::mem::take(&mut self.untried_guests);
        guests.clone_from(&self.simulator.program.guests);
        while untried + guests.len() > 0 {
            let drawn = self.key.below(untried + guests.len(), &mut self.committed_ties);
            let has_acted = if drawn >= untried {
                self.machine.act_as_guest(guests.swap_remove(drawn - untried))?
            } else {
                stuck = self.machine.take_committed(drawn, untried);
                untried -= 1;
                match self.machine.act(stuck, pause_at)? {
                    None => true,
                    Some(later) if self.steps() > before => return Err(Stop::of(later, Problem::TimeLock)),
                    Some(_) => {
                        self.machine.put_committed(stuck);
                        false
                    }
                }
            };
            if has_acted {
                self.untried_guests = guests;
                return Ok(());
            }
        }
        Err(Stop::of(stuck, Problem::TimeLock))
    }
}
