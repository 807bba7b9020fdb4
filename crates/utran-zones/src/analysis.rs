//! What can be told of a model before it is searched, to make its states few and small.

mod access;
mod bearing;
mod ceilings;
mod layout;
mod liveness;
mod parts;
mod ranges;

pub use self::access::{Access, Accesses};
pub use self::bearing::{Bearing, bearings};
pub use self::ceilings::{differences, each_comparison};
pub use self::layout::Layout;
pub use self::liveness::{Live, Liveness};
pub use self::parts::Parts;
pub use self::ranges::{Known, Ranges};
