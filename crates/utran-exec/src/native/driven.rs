//! The functions through which machine code asks a driver for its draws. Each returns NaN if there is no driver.
//!
//! The driver waits in a variable of the thread, so that no pointer to it lies in a memory that a program can write.

use std::cell::RefCell;

use crate::driver::Hook;

thread_local! {
    static HOOK: RefCell<Option<Box<Hook>>> = const { RefCell::new(None) };
}

/// Lets the machine code that `run` enters ask this hook.
#[inline]
pub fn lending<T>(hook: &mut Option<Box<Hook>>, run: impl FnOnce() -> T) -> T {
    HOOK.set(hook.take());
    let result = run();
    *hook = HOOK.take();
    result
}

fn ask(question: impl FnOnce(&mut Hook) -> f64) -> f64 {
    HOOK.with_borrow_mut(|hook| hook.as_deref_mut().map_or(f64::NAN, question))
}

pub extern "C" fn call(site: f64, count: f64, now: f64) -> f64 {
    ask(|hook| hook.call(site, count, now))
}

pub extern "C" fn wait(record: i64, now: f64) -> f64 {
    ask(|hook| hook.wait(record, now))
}

pub extern "C" fn edges(record: i64, location: i64, count: i64, now: f64) -> f64 {
    ask(|hook| hook.edges(record, location, count, now))
}
