//! What a network is made for.

/// What a network will be used for. That decides what it records, and whether it leaves things to chance or to choice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The network draws its times and branches at random, and records nothing. It can be exported.
    Simulation,
    /// The network has the runs of a simulation, and records each [`crate::Measure`]. It cannot be exported.
    Measurement,
    /// The network has the runs of a simulation, and records each measure and each [`crate::TraceEvent`].
    Trace,
    /// The network is simulated and traced, and a user sends messages into it.
    Interaction,
    /// The network leaves its times and branches to nondeterministic choice, and records nothing. It can be exported.
    Proof,
    /// The network has the choices of a proof, and records each measure and each trace event.
    Search,
    /// The network is that of a search, but keeps out of the gaps of histograms and of measured times. It is an
    /// under-approximation: it may lack runs of the design, and each run that it has is real.
    Counterexample,
}

impl Purpose {
    pub(crate) fn is_measured(self) -> bool {
        match self {
            Self::Simulation | Self::Proof => false,
            Self::Measurement | Self::Trace | Self::Interaction | Self::Search | Self::Counterexample => true,
        }
    }

    pub(crate) fn is_traced(self) -> bool {
        match self {
            Self::Simulation | Self::Measurement | Self::Proof => false,
            Self::Trace | Self::Interaction | Self::Search | Self::Counterexample => true,
        }
    }

    /// Returns whether the network draws at random. If it does not, what the design leaves to chance is a free choice.
    pub fn is_simulated(self) -> bool {
        match self {
            Self::Simulation | Self::Measurement | Self::Trace | Self::Interaction => true,
            Self::Proof | Self::Search | Self::Counterexample => false,
        }
    }
}
