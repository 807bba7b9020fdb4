//! The interface to a cluster of worker machines, which the command and the Python package implement.

use std::io;

/// Worker machines that pass orders to [`Simulator::carry_out`](crate::Simulator::carry_out). If a worker is lost, the
/// cluster must have its orders carried out again.
pub trait Cluster {
    /// Returns how many orders the cluster can work on at once, at present.
    fn workers(&self) -> io::Result<usize>;

    /// Submits an order. `job` tells a worker how to make the simulator that carries it out.
    fn send(&self, job: &[u8], order: Vec<u8>) -> io::Result<()>;

    /// Returns the delivery of any order, or `None` if none comes within about a tenth of a second.
    fn receive(&self) -> io::Result<Option<Vec<u8>>>;

    /// Drops the orders that are under way, so that their deliveries are never received.
    fn forget(&self) -> io::Result<()>;
}
