//! The fingerprint of a search, which names its file of states and is checked when that file is opened.
//!
//! It covers the model, the options of the search, and the results of the static analyses, since those decide how a state
//! is packed, extrapolated and expanded. So a change to an analysis makes just those searches begin anew that it affects.
//! What only the code decides is covered by [`STATE_LAYOUT`].

use utran_automata::{Fingerprint, Fingerprinted};
use utran_explore::ltl::Tableau;

use crate::analysis::{Bearing, Live, Liveness};
use crate::brief::{Brief, Goal, Quantity, Reductions, Runs};
use crate::constraint::Constraint;
use crate::network::Network;
use crate::space::Space;
use crate::zone::Ceiling;

/// Raise this number with any change to what a stored state means: the bytes of a key, the encoding of a zone, the
/// numbering of steps or watches, the successors of a state, or what is observed in it.
const STATE_LAYOUT: u32 = 2;

impl Space {
    /// Returns the fingerprint of a search of this space, or of its product with the tableau if there is one.
    pub fn fingerprint(&self, tableau: Option<&Tableau>) -> String {
        Fingerprint::default().with("zones").with(&STATE_LAYOUT).with(self).with(&tableau.cloned()).finish()
    }
}

impl Fingerprinted for Space {
    fn feed(&self, hash: &mut Fingerprint) {
        let Self {
            network,
            brief,
            cells,
            liveness,
            layout,
            differences,
            rhythmic,
            bearings,
            with_asides,
            caps,
            tick,
            asks_for_deadlock,
            is_lazy,
            // These two are the terms of the options in another form.
            premises: _,
            propositions: _,
            // The initial state follows from the rest.
            start: _,
            bytes: _,
        } = self;
        hash.with(network).with(brief).with(cells).with(liveness).with(layout).with(differences).with(rhythmic);
        hash.with(bearings).with(with_asides).with(&Vec::from_iter(caps.clone())).with(tick);
        hash.with(asks_for_deadlock).with(is_lazy);
    }
}

/// The fields that are left out are the model's terms in another form, and indices into the model.
impl Fingerprinted for Network {
    fn feed(&self, hash: &mut Fingerprint) {
        let Self {
            model,
            room_for_steps,
            guards: _,
            invariants: _,
            listeners: _,
            has_urgent_channels: _,
            with_invariants: _,
            with_stopwatches: _,
            with_selects: _,
        } = self;
        hash.with(model).with(room_for_steps);
    }
}

impl Fingerprinted for Brief {
    fn feed(&self, hash: &mut Fingerprint) {
        let Self { gauges, measured, cap, needs_progress, runs, reductions } = self;
        hash.with(gauges).with(measured).with(cap).with(needs_progress).with(runs).with(reductions);
    }
}

impl Fingerprinted for Goal {
    fn feed(&self, hash: &mut Fingerprint) {
        let Self { when, reads } = self;
        hash.with(when);
        match reads {
            Quantity::Nothing => hash.with("nothing"),
            Quantity::Most(term) => hash.with("most").with(term),
            Quantity::Least(term) => hash.with("least").with(term),
        };
    }
}

impl Fingerprinted for Runs {
    fn feed(&self, hash: &mut Fingerprint) {
        let Self { propositions, classes, weak, has_ticks, is_exacting } = self;
        hash.with(propositions).with(classes).with(weak).with(has_ticks).with(is_exacting);
    }
}

/// The two that are left out choose which searches are run, and change none of them.
impl Fingerprinted for Reductions {
    fn feed(&self, hash: &mut Fingerprint) {
        let Self { slicing, local_ceilings, fusion, parts: _, hulls_after: _ } = self;
        hash.with(slicing).with(local_ceilings).with(fusion);
    }
}

impl Fingerprinted for Liveness {
    fn feed(&self, hash: &mut Fingerprint) {
        let Self { mortal, at, always } = self;
        hash.with(mortal).with(at).with(always);
    }
}

impl Fingerprinted for Live {
    fn feed(&self, hash: &mut Fingerprint) {
        let Self { variables, clocks } = self;
        hash.with(variables).with(clocks);
    }
}

impl Fingerprinted for Ceiling {
    fn feed(&self, hash: &mut Fingerprint) {
        let Self { clock, lower, upper, is_pinned } = self;
        hash.with(clock).with(lower).with(upper).with(is_pinned);
    }
}

impl Fingerprinted for Constraint {
    fn feed(&self, hash: &mut Fingerprint) {
        let Self { plus, minus, bound } = self;
        hash.with(plus).with(minus).with(bound);
    }
}

impl Fingerprinted for Bearing {
    fn feed(&self, hash: &mut Fingerprint) {
        let Self { on_invariants, on_questions, is_aside } = self;
        hash.with(on_invariants).with(on_questions).with(is_aside);
    }
}
