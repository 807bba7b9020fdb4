//! Random small designs that each use a few of the things that a platform adds. Their names are those of `task_sets`.

use fastrand::Rng;

use super::task_sets::{NO_LIMIT, TaskSet};

#[derive(Clone, Copy, PartialEq)]
enum Feature {
    Sporadic,
    AnyPhase,
    Thresholds,
    Partitions,
    Budgets,
    Ranking,
    Activations,
    Switches,
    LockCosts,
    LockRules,
    Spinning,
    Lingering,
    OnDemand,
    Confirmations,
    Chains,
    LogicalTime,
    Delays,
    Aborts,
    /// Everything keeps to what the analysis of all schedules can follow, and much happens at once.
    Timetable,
    Jitter,
    Choices,
}

use Feature::*;

/// Each design has one of these sets of features, and then perhaps a few more.
const THEMES: &[&[Feature]] = &[
    &[Sporadic],
    &[Thresholds],
    &[Partitions],
    &[Budgets],
    &[Activations],
    &[Switches],
    &[LockRules],
    &[LockRules, Delays],
    &[LockRules, Spinning],
    &[LockRules, Lingering],
    &[LockRules, Lingering, Delays],
    &[OnDemand],
    &[Confirmations],
    &[Chains],
    &[Chains, AnyPhase],
    &[Chains, Activations],
    &[Chains, LogicalTime],
    &[Delays],
];
const EXTRAS: &[Feature] = &[
    Sporadic, AnyPhase, Thresholds, Partitions, Budgets, Ranking, Switches, LockCosts, LockRules, Chains, Delays,
    Aborts,
];

struct Generator {
    rng: Rng,
    features: Vec<Feature>,
    /// For each actor, whether the one before it activates it.
    is_activated: Vec<bool>,
    cpus: u8,
}

impl TaskSet {
    pub fn on_a_platform(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self::with_features(THEMES[rng.usize(..THEMES.len())], EXTRAS, 9, rng)
    }

    pub fn on_a_timetable(seed: u64) -> Self {
        let extras = [LockRules, LockRules, Lingering, Delays, Jitter, Choices];
        Self::with_features(&[Timetable], &extras, 2, Rng::with_seed(seed))
    }

    /// Draws designs until the features of one go together. Each extra comes in one of so many.
    fn with_features(theme: &[Feature], extras: &[Feature], rarity: u8, mut rng: Rng) -> Self {
        let mut designs = std::iter::repeat_with(|| {
            let features = Vec::from_iter(extras.iter().filter(|_| rng.u8(..rarity) == 0).chain(theme).copied());
            let has_activations = features.contains(&Activations);
            let is_activated = (0..rng.usize(2..5)).map(|n| n > 0 && has_activations && rng.u8(..3) > 0).collect();
            let cpus = if features.contains(&Spinning) || theme != [Timetable] && rng.u8(..6) == 0 { 2 } else { 1 };
            Self { template: Generator { rng: rng.fork(), features, is_activated, cpus }.design(), is_small: true }
        });
        designs.by_ref().take(100).find(|design| utran::Spec::parse(&design.text()).is_ok()).unwrap()
    }
}

impl Generator {
    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    fn one_of<T: Copy>(&mut self, values: &[T]) -> T {
        values[self.rng.usize(..values.len())]
    }

    fn with<'a>(&mut self, feature: Feature, values: &[&'a str]) -> &'a str {
        if self.has(feature) { self.one_of(values) } else { "" }
    }

    fn design(&mut self) -> String {
        let protocols = ["none", "none", "two_phase_locking", "priority_inheritance", "immediate_ceiling", "snapshot"];
        let protocol = if self.has(LockRules) { "mixed_locking" } else { self.one_of(&protocols) };
        let settings = [
            self.with(Ranking, &["scheduling rate_monotonic", "scheduling deadline_monotonic"]),
            self.with(Partitions, &["major_frame 12"]),
            self.with(Switches, &["context_switch takes 0.5", "context_switch takes 1"]),
            self.with(LockCosts, &["lock takes 1"]),
            self.with(Lingering, &["rescheduling on_wakeup"]),
            self.one_of(&["preemption full", "preemption full", ""]),
        ];
        let mut text = format!("database {{ concurrency {protocol}  cpus {}  {} }}\n", self.cpus, settings.join("  "));
        text += self.with(
            Partitions,
            &[
                "partition P0 { windows 0..6 }  partition P1 { windows 6..12 }\n",
                "partition P0 { windows 0..3, 8..12 }  partition P1 { windows 3..7 }\n",
            ],
        );
        let rules = ["locking inheritance", "locking ceiling", "ceiling 4", "ceiling 2"];
        let first = if self.has(Spinning) { "locking spin" } else { self.with(LockRules, &rules) };
        text += &format!("data a {{ {first} }}  data b {{ {} }}\n", self.with(LockRules, &rules));
        for limit in ["X_AGE", "Y_AGE", "CHAIN_AGE", "CHAIN_REACTION", "CHAIN_DEADLINE"] {
            text += &format!("const {limit} = {NO_LIMIT}  ");
        }
        text += "data x { valid_for X_AGE }  check { horizon 200 }\n";
        if self.has(OnDemand) {
            let limit = self.one_of(&[8, 20, 40]);
            text += &format!("data y {{ from x  valid_for {limit}  on_demand Refresh }}\n");
            text += "transaction Refresh { begin  read x takes 1  write y takes ‹1..2›  commit }\n";
        }
        (0..self.is_activated.len()).for_each(|n| text += &self.actor(n));
        text + &self.chains()
    }

    fn chains(&self) -> String {
        let mut text = String::new();
        if let Some(first) = self.is_activated.iter().position(|it| *it) {
            let count = self.is_activated[first..].iter().take_while(|it| **it).count();
            let path = Vec::from_iter((first - 1..first + count).map(|n| format!("S{n}")));
            text += &format!("chain Flow {{ {}  deadline CHAIN_DEADLINE }}\n", path.join(" -> "));
        }
        if self.has(Chains) {
            let link =
                |n: usize| if self.is_activated[n] { format!(" -> S{n}") } else { format!(" -> c[{n}] -> S{n}") };
            let path = String::from_iter((1..self.is_activated.len()).map(link));
            let start = if self.is_activated.len() == 2 { "c[0] -> " } else { "" };
            let end = if self.is_activated.len() == 3 { " -> c[3]" } else { "" };
            text += &format!(
                "data c[0..4]  chain Data {{ {start}S0{path}{end}  max_age CHAIN_AGE  max_reaction CHAIN_REACTION }}\n"
            );
        }
        text
    }

    fn actor(&mut self, n: usize) -> String {
        let period =
            self.one_of(&[12, 24, 24, 36, 48]) * if self.has(Partitions) || self.has(Switches) { 2 } else { 1 };
        let offset = self.one_of(&[0, 0, 0, 1, 2, 3, 5, 8, period + 5]);
        let is_logical = self.has(LogicalTime) && self.rng.u8(..4) > 0;
        let logical = self.one_of(&[period, period, period * 2 / 3]);
        let releases = match self.rng.bool() {
            _ if self.is_activated[n] => String::new(),
            _ if is_logical => format!("period {period}  offset {offset}  logical_execution_time {logical}"),
            true if self.has(Sporadic) => format!("min_interarrival {period}"),
            _ if self.has(AnyPhase) => format!("period {period}  offset ‹0..{period}›"),
            _ => format!("period {period}  offset {offset}"),
        };
        let budget = match self.rng.u8(..3) {
            _ if !self.has(Budgets) => String::new(),
            0 => format!("budget BUDGET{n}  on_overrun continue"),
            _ => format!("budget {}  on_overrun {}", self.rng.u8(1..6), self.one_of(&["abort", "abort", "continue"])),
        };
        let kind =
            self.with(Thresholds, &["", "interrupt", "preemption full", "preemption cooperative", "preemption none"]);
        let is_interrupt = kind == "interrupt";
        let attributes = [
            releases,
            budget,
            kind.into(),
            self.with(Jitter, &["", "", "jitter ‹0..2›", "jitter 1"]).into(),
            format!("priority {}", self.rng.u8(..5) + 5 * u8::from(is_interrupt)),
            // A deadline in doubt has the schedules followed.
            if is_logical || self.rng.u8(..5) == 0 {
                String::new()
            } else {
                format!("deadline {}", self.rng.u8(2..20))
            },
            if is_interrupt { "" } else { self.with(Partitions, &["partition P0", "partition P1"]) }.into(),
            if self.cpus > 1 { format!("cpu {}", self.rng.u8(1..3)) } else { String::new() },
            self.with(LockRules, &["", "", "", "locking inheritance", "ceiling 4"]).into(),
        ];
        let mut parts = Vec::from_iter((0..self.rng.u8(1..4)).map(|_| self.step()));
        let duties = self.duties(n);
        for duty in duties {
            parts.insert(self.rng.usize(..=parts.len()), duty);
        }
        let cut = self.rng.usize(1..=parts.len());
        let mut text = format!("const BUDGET{n} = {NO_LIMIT}  const RECOVERY{n} = {NO_LIMIT}\n");
        let mut runs = String::new();
        for (run, steps) in [&parts[..cut], &parts[cut..]].into_iter().enumerate().filter(|it| !it.1.is_empty()) {
            let end = self.with(Aborts, &["", "choose { 3 => {} 1 => { abort } }"]);
            text += &format!("transaction T{n}_{run} {{ begin  {}  {end}  commit }}\n", steps.join("  "));
            runs += &format!("  run T{n}_{run}");
        }
        format!("{text}sequence S{n} {{ {}  recover_within RECOVERY{n}{runs} }}\n", attributes.join("  "))
    }

    /// Lists the steps that the actor must have somewhere.
    fn duties(&mut self, n: usize) -> Vec<String> {
        let activates = self.is_activated.get(n + 1) == Some(&true);
        let is_dated = self.has(OnDemand) || self.has(Confirmations);
        let mut takes = || self.rng.u8(..2);
        let [read, write] = [format!("read c[{n}] takes {}", takes()), format!("write c[{}] takes {}", n + 1, takes())];
        let sensing = match self.has(Confirmations) {
            true => self.one_of(&["confirm x", "choose { 1 => { write x takes 1 } 1 => { confirm x } }"]),
            false => "write x takes 1",
        };
        let reads = self.has(Chains) && !self.is_activated[n] && (n > 0 || self.is_activated.len() == 2);
        let duties = [
            (reads && self.rng.u8(..3) == 0, read.clone()),
            (activates, format!("activate S{}", n + 1)),
            (reads, read),
            (self.has(Chains) && !activates, write),
            (is_dated && n == 0, sensing.into()),
            (
                is_dated && (n > 0 || self.rng.bool()),
                format!("read {} takes 1", if self.has(OnDemand) { "y" } else { "x" }),
            ),
        ];
        duties.into_iter().filter(|(is_wanted, _)| *is_wanted).map(|(_, step)| step).collect()
    }

    fn step(&mut self) -> String {
        let takes = self.one_of(&["0", "0", "1", "1", "2", "3", "‹0..1›", "‹1..2›", "‹1..3›"]);
        let work = match self.has(LockRules) || self.has(LockCosts) || self.rng.u8(..4) == 0 {
            true if self.has(Timetable) && !self.has(LockRules) => "compute",
            true if self.has(Timetable) => self.one_of(&["write a", "write a", "write b", "compute"]),
            true => self.one_of(&["write a", "write a", "write b", "write b", "read a", "compute"]),
            false => "compute",
        };
        let waits = if work == "compute" || self.has(Spinning) { "" } else { self.with(Delays, &["", "", "waits 2"]) };
        let step = format!("{work} takes {takes} {waits}  {}", self.with(Delays, &["", "", "delay 1", "delay ‹0..3›"]));
        match self.has(Choices) && self.rng.u8(..4) == 0 {
            true => format!("choose {{ 1 => {{ {step} }} 1 => {{ {} }} }}", self.step()),
            false => step,
        }
    }
}
