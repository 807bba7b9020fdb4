//! Stops a check before it has finished.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

/// A flag that stops a check early.
///
/// Pass it to [`Check::cancel_with`](crate::Check::cancel_with), and call [`CancelToken::cancel`] from another thread
/// or from the progress callback. All clones of a token share the same flag.
#[derive(Debug, Clone, Default)]
pub struct CancelToken(Arc<AtomicBool>);

/// The timer that [`CancelToken::cancel_after`] starts. Dropping it stops the timer.
#[derive(Debug)]
#[must_use]
pub struct Alarm {
    _hangs_up: Sender<()>,
}

impl CancelToken {
    /// Returns a token that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks every check that has this token to stop soon. A token stays cancelled.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Cancels the token once this much time has passed, unless the returned alarm has been dropped by then.
    #[doc(hidden)]
    pub fn cancel_after(&self, time: Duration) -> Alarm {
        let (alarm, dropped) = mpsc::channel();
        if time.is_zero() {
            self.cancel();
        }
        let token = self.clone();
        std::thread::spawn(move || {
            if dropped.recv_timeout(time) == Err(RecvTimeoutError::Timeout) {
                token.cancel();
            }
        });
        Alarm { _hangs_up: alarm }
    }

    /// Returns whether the token has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    #[doc(hidden)]
    pub fn flag(&self) -> &AtomicBool {
        &self.0
    }
}
