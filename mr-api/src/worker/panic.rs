//! Turns a panic in a job's code into an error that says where it happened.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::Result;

thread_local! {
    static LAST_PANIC: Cell<Option<String>> = const { Cell::new(None) };
}

/// Only the hook is told a panic's place in the source.
pub(super) fn remember_messages() {
    static HOOKED: Once = Once::new();
    HOOKED.call_once(add_hook);
}

fn add_hook() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
        LAST_PANIC.set(Some(format!("panicked{place}: {}", panic.payload_as_str().unwrap_or("no message"))));
        print(panic);
    }));
}

/// State that a panic left broken is never used: the worker of a failed attempt gets no other.
#[inline(always)]
pub(crate) fn catch_panic<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| {
        Err(LAST_PANIC.take().unwrap_or_else(|| "panicked; see the task's log".into()).into())
    })
}
