//! Commented specs to start from.

/// A small design of one kind, in which everything holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Starter {
    /// A sensor and a control loop show deadlines and freshness.
    Control,
    /// Random arrivals at a pool of workers show isolation, retries and a tolerant deadline.
    Server,
    /// A sequence of transactions shows a compensation and a limit on recovery.
    Workflow,
}

impl Starter {
    /// Returns the design as `.utran` text, with comments.
    pub fn text(self) -> &'static str {
        match self {
            Self::Control => utran_templates::CONTROL_STARTER,
            Self::Server => utran_templates::SERVER_STARTER,
            Self::Workflow => utran_templates::WORKFLOW_STARTER,
        }
    }
}
