//! Random designs over the whole language whose load is low enough for most of their times to have a bound.
//!
//! Each design has only a few of the features, which is swarm testing (Groce et al., 2012). With all of them at once,
//! every bound would be so loose that a missing term would not show.

use fastrand::Rng;

use super::random::{LOCKING, OTHERS};

/// The default of the constants that are only limits for observers, and so do not change what happens.
pub const NO_LIMIT: u32 = 1_000;

const FIRST_RELEASES: &[&str] = &["", "offset 1", "offset 2", "offset 3", "offset 5", "offset 8", "offset ‹0..4›"];
const DELAYS: &[&str] = &["1", "‹0..3›", "‹0..6›", "‹2..5›"];
/// The aborts of the first two are counted by the most rules.
const ABORTING: &[&str] = &[
    "optimistic",
    "two_phase_locking_hp",
    "optimistic",
    "two_phase_locking_hp",
    "serializable_snapshot",
    "snapshot",
    "wound_wait",
    "wait_die",
];

pub struct TaskSet {
    /// The design, with each range of times between `‹` and `›`.
    pub(super) template: String,
    /// Whether a search of it may well end soon.
    pub is_small: bool,
}

/// Which features a design may have.
struct Generator {
    rng: Rng,
    features: u32,
    is_pinned: bool,
    /// Whether all meet on one item, with deadlines that are far apart, and mostly compensate.
    is_about_aborts: bool,
}

#[derive(Clone, Copy)]
enum Feature {
    Locks,
    MoreLocks,
    Rows,
    Delays,
    Devices,
    Jitter,
    Sporadic,
    Offsets,
    Chains,
    Copies,
    Workers,
    Sequences,
    Choices,
    Aborts,
    Recoveries,
    FirmDeadlines,
    Modes,
    Ages,
    EmptySteps,
    Unbounded,
    /// Each timer fires once and early, which makes for tight bounds and quick searches.
    OneJob,
}

impl TaskSet {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let density = rng.u8(1..5);
        let features = (0..u32::BITS).fold(0, |features, bit| features | u32::from(rng.u8(..10) < density) << bit);
        let features = features
            | 1 << [Feature::Locks, Feature::Locks, Feature::Delays, Feature::Jitter, Feature::Chains][rng.usize(..5)]
                as u32;
        let features = features | u32::from(rng.u8(..4) == 0) << Feature::OneJob as u32;
        // A lost term for suspension shows only where nothing else makes the bounds loose.
        let is_plain = rng.u8(..8) == 0;
        let features = if is_plain { 1 << Feature::Delays as u32 } else { features };
        let mut generator =
            Generator { is_pinned: !is_plain && rng.u8(..6) == 0, is_about_aborts: false, rng, features };
        let actors = generator.one_of(&[2, 2, 3, 3, 3, 4, 5]);
        let template = generator.any_database(is_plain);
        Self::of(generator, template, actors)
    }

    /// Draws a design that is mostly about aborts, and what follows them.
    pub fn with_aborts(seed: u64) -> Self {
        use Feature::{Ages, Delays, Jitter, Locks, Offsets, OneJob, Recoveries, Sequences};
        let mut rng = Rng::with_seed(seed);
        let odds = [(Locks, 8), (Recoveries, 6), (Delays, 4), (OneJob, 4), (Offsets, 2), (Jitter, 1), (Ages, 1)];
        let chosen = odds.into_iter().chain([(Sequences, 1)]).filter(|(_, eighths)| rng.u8(..8) < *eighths);
        let features = chosen.fold(0, |features, (feature, _)| features | 1 << feature as u32);
        let mut generator = Generator { is_pinned: false, is_about_aborts: true, rng, features };
        let actors = generator.one_of(&[3, 3, 4]);
        let protocol = generator.one_of(ABORTING);
        let scheduling = generator.one_of(&["fixed_priority", "edf"]);
        let template = generator.database(protocol, scheduling, "1");
        Self::of(generator, template, actors)
    }

    fn of(mut generator: Generator, mut template: String, actors: usize) -> Self {
        (0..actors).for_each(|actor| template += &generator.actor(actor, actors));
        Self { template, is_small: actors <= 3 || generator.has(Feature::OneJob) }
    }

    pub fn text(&self) -> String {
        self.template.replace(['‹', '›'], "")
    }

    /// Returns the design in which each time is at one of its ends, and each offset is a whole number.
    pub fn at_its_ends(&self) -> String {
        let mut parts = self.template.split('‹');
        let start = parts.next().unwrap().to_owned();
        parts.fold(start, |text, part| {
            let (range, rest) = part.split_once('›').unwrap();
            let (low, high) = range.split_once("..").unwrap();
            let [low, high] = [low, high].map(|end| end.parse::<u32>().unwrap());
            let between = (low + 1..high).filter(|_| text.ends_with("offset ")).map(|time| (1, time));
            let bins = [(2, low), (3, high)].into_iter().chain(between);
            let bins = Vec::from_iter(bins.map(|(weight, time)| format!("{weight} => {time}..{time}")));
            format!("{text}histogram({}){rest}", bins.join(", "))
        })
    }
}

impl Generator {
    fn has(&self, feature: Feature) -> bool {
        self.features >> feature as u32 & 1 == 1
    }

    /// Returns whether to use a feature at one place.
    fn uses(&mut self, feature: Feature) -> bool {
        self.has(feature) && self.rng.bool()
    }

    fn one_of<T: Copy>(&mut self, values: &[T]) -> T {
        values[self.rng.usize(..values.len())]
    }

    fn maybe(&mut self, feature: Feature, values: &[&str]) -> String {
        if self.uses(feature) { self.one_of(values).into() } else { String::new() }
    }

    fn has_data(&self) -> bool {
        self.has(Feature::Locks) || self.has(Feature::MoreLocks) || self.has(Feature::Ages)
    }

    fn any_database(&mut self, is_plain: bool) -> String {
        let protocol = self.one_of(&[LOCKING, &LOCKING[..5], OTHERS].concat());
        let scheduling = match is_plain || protocol.ends_with("ceiling") {
            true => "fixed_priority",
            false => self.one_of(&[&["fixed_priority"; 5][..], &["edf", "edf", "fifo", "round_robin"]].concat()),
        };
        let cpus = if self.is_pinned {
            "2"
        } else if is_plain {
            "1"
        } else {
            self.one_of(&["1", "1", "1", "1", "1", "2", "3", "unlimited"])
        };
        self.database(protocol, scheduling, cpus)
    }

    fn database(&mut self, protocol: &str, scheduling: &str, cpus: &str) -> String {
        let preemption = self.one_of(&["between_operations", "full"]);
        let on_deadlock = self.one_of(&["abort", "abort", "wait"]);
        let undo = self.one_of(&["0", "1", "‹0..2›"]);
        let ages = match self.has(Feature::Ages) {
            true => "data x { valid_for X_AGE }  data y { from x  valid_for Y_AGE }  consistent x, y within SKEW",
            false => "data x  data y",
        };
        format!(
            "database {{ concurrency {protocol}  cpus {cpus}  scheduling {scheduling}  preemption {preemption}
  on_deadlock {on_deadlock}  undo takes {undo} }}
const X_AGE = {NO_LIMIT}  const Y_AGE = {NO_LIMIT}  const SKEW = {NO_LIMIT}
{ages}  data r[1..2]  device disk  modes even, odd
check {{ horizon 400 }}\n"
        )
    }

    fn actor(&mut self, n: usize, actors: usize) -> String {
        let period =
            self.one_of(&[3, 4, 5, 6, 8, 10, 12, 15, 20]) * self.one_of(&[actors, actors, actors + 1, 2 * actors]);
        let offset = match self.rng.u8(..3) {
            _ if !self.has(Feature::Offsets) => format!("offset ‹0..{period}›"),
            0 => "offset 0".into(),
            _ => format!("offset {}", self.rng.usize(..period)),
        };
        let releases = match self.rng.u8(..4) {
            _ if n > 0 && self.uses(Feature::Chains) => format!("after S{} commits", self.rng.usize(..n)),
            _ if self.has(Feature::OneJob) => self.one_of(FIRST_RELEASES).into(),
            _ if !self.uses(Feature::Sporadic) => format!("period {period}  {offset}"),
            0 => offset,
            1 => format!("interarrival {period} + exponential(2)  {offset}"),
            2 if self.has(Feature::Unbounded) => format!("interarrival exponential({})", 2 * period),
            _ => format!("interarrival ‹{period}..{}›  {offset}", period + 3),
        };
        let deadline = match self.rng.u8(..5) {
            _ if self.is_about_aborts => format!("deadline {}", self.one_of(&[2, 8, 30, 120])),
            0 => String::new(),
            _ => {
                let tolerance = self.one_of(&["", "", "", "for 2 of 3 jobs"]);
                let firm = self.maybe(Feature::FirmDeadlines, &["on_deadline abort", "on_deadline abort_early"]);
                format!("deadline {} {tolerance} {firm}", self.rng.usize(period / 3..period * 3 / 2))
            }
        };
        let long_jitter = format!("jitter ‹0..{}›", period + 2);
        let attributes = [
            releases,
            deadline,
            format!("priority {}", self.rng.usize(..actors + 1)),
            self.maybe(Feature::Jitter, &["jitter ‹0..2›", "jitter ‹1..4›", "jitter ‹0..6›", &long_jitter]),
            self.maybe(Feature::Copies, &["copies 2", ""]),
            self.maybe(Feature::Workers, &["workers 2", "queue 0", "queue 3", "workers 2  queue 0"]),
            self.maybe(Feature::Modes, &["in even", "in odd"]),
            if self.is_pinned { format!("cpu {}", self.rng.u8(1..3)) } else { String::new() },
        ];
        let attributes = attributes.join("  ");
        let is_once = !["period", "interarrival", "after"].iter().any(|word| attributes.contains(word));
        let attributes = match is_once {
            true => ["workers 2", "queue 0", "queue 3"].iter().fold(attributes, |all, it| all.replace(it, "")),
            false => attributes,
        };
        let runs = if self.uses(Feature::Sequences) { self.rng.usize(2..4) } else { 1 };
        let mut text = format!("const RECOVERY{n} = {NO_LIMIT}  const MEMBER{n} = {NO_LIMIT}\n");
        let mut items = String::new();
        for run in 0..runs {
            text += &self.transaction(n, run, runs > 1);
            let pause =
                if runs > 1 { self.maybe(Feature::Delays, &["delay 2", "delay ‹0..3›"]) } else { String::new() };
            items += &format!("run T{n}_{run}  {pause}  ");
        }
        format!("{text}sequence S{n} {{ {attributes}  recover_within RECOVERY{n}  {items}}}\n")
    }

    fn transaction(&mut self, n: usize, run: usize, is_one_of_several: bool) -> String {
        let compensate = format!("compensate C{n}_{run}");
        let deferred = format!("{compensate} deferred");
        let retries = ["rollback then retry", "rollback then retry 1", "rollback then retry after ‹1..3›"];
        let recovery = match self.has(Feature::Recoveries) {
            true if self.is_about_aborts && self.rng.bool() => self.one_of(&[&*compensate, &deferred]),
            true => self.one_of(&[&retries[..], &["rollback", "nothing", &compensate, &deferred]].concat()),
            false => self.one_of(&[&retries[..], &["rollback"]].concat()),
        };
        let own_priority = is_one_of_several && self.rng.bool();
        let priority = if own_priority { format!("priority {}", self.rng.u8(..5)) } else { String::new() };
        let deadline = if is_one_of_several && run == 1 { format!("deadline MEMBER{n}") } else { String::new() };
        let locks = self.one_of(&["long", "long", "long", "short", "none"]);
        let begin = self.maybe(Feature::EmptySteps, &["takes 0", "takes 1", ""]);
        let length = self.rng.usize(1..if is_one_of_several { 3 } else { 4 });
        let steps = self.steps(length);
        let commit = match self.uses(Feature::Devices) {
            true => self.one_of(&["commit takes 1 waits ‹1..2› on disk", "commit waits 2"]),
            false if self.uses(Feature::EmptySteps) => "commit takes 0",
            false => self.one_of(&["commit", "commit", "commit", "commit takes 1"]),
        };
        // A retry without a limit must take time.
        let takes = if recovery == retries[0] { "takes 1" } else { self.one_of(&["", "takes 1"]) };
        let end = match self.uses(Feature::Aborts) {
            true => format!("choose {{ 2 => {{ {commit} }} 1 => {{ abort {} }} }}", takes),
            false => commit.into(),
        };
        let mut text = format!(
            "transaction T{n}_{run} {{ on_abort {recovery}  read_locks {locks}  {priority}  {deadline}
  begin {begin}  {steps}  {end} }}\n"
        );
        if recovery.starts_with("compensate") {
            let priority = if recovery == deferred && self.rng.bool() { "priority 3" } else { "" };
            text += &format!("compensation C{n}_{run} {{ {priority}  begin  {}  commit }}\n", self.steps(1));
        }
        text
    }

    fn steps(&mut self, count: usize) -> String {
        Vec::from_iter((0..count).map(|_| self.step())).join("  ")
    }

    fn step(&mut self) -> String {
        let takes = match () {
            () if self.uses(Feature::EmptySteps) && self.rng.bool() => "0",
            () if self.uses(Feature::Unbounded) && self.rng.u8(..6) == 0 => "exponential(1)",
            () => self.one_of(&["1", "1", "2", "3", "‹0..1›", "‹1..2›", "‹1..4›"]),
        };
        let verb = self.one_of(&["read", "write"]);
        let waits = self.maybe(Feature::Devices, &["", "waits 1", "waits ‹0..2› on disk"]);
        let operation = match () {
            () if !self.has_data() || self.rng.u8(..5) == 0 => format!("compute takes {takes}"),
            () if self.is_about_aborts && self.rng.u8(..8) > 0 => format!("{verb} x takes {takes}"),
            () if self.uses(Feature::Rows) => {
                format!("{verb} {} takes {takes} {waits}", self.one_of(&["r[any]", "r[1]", "r[2]"]))
            }
            () => format!("{verb} {} takes {takes} {waits}", self.one_of(&["x", "x", "y"])),
        };
        match self.rng.u8(..6) {
            0 if self.has(Feature::Delays) => format!("{operation}  delay {}", self.one_of(DELAYS)),
            1 | 5 if self.has(Feature::Delays) => format!("delay {}  {operation}", self.one_of(DELAYS)),
            2 if self.has(Feature::Choices) => {
                format!("choose {{ 1 => {{ {operation} }} 1 => {{ {} }} }}", self.step())
            }
            3 if self.has(Feature::Modes) => format!("{operation}  enter {}", self.one_of(&["even", "odd"])),
            4 if self.has(Feature::Rows) && self.has_data() => {
                let row = format!("i{}", self.rng.u32(..));
                format!("pick {row} in 1..2  read r[{row}] takes 1  write r[{row}] takes {takes}")
            }
            _ => operation,
        }
    }
}
