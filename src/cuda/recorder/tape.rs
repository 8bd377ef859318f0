//! The CUDA text that a recording builds up.
//!
//! It is thread-local because numbers are `Copy`, and `Number::constant` has no tape to hand.

use std::cell::RefCell;
use std::fmt::{self, Write};

thread_local! {
    static TAPE: RefCell<Tape> = RefCell::default();
}

#[derive(Default)]
struct Tape {
    text: String,
    variables: u32,
}

/// A variable in the text.
#[derive(Clone, Copy)]
pub(super) struct Variable(u32);

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

/// The text that `body` writes, on a fresh tape.
pub(super) fn fresh(body: impl FnOnce()) -> String {
    TAPE.take();
    nested(body)
}

/// Takes what `body` writes off the tape. Its variables keep names of their own.
pub(super) fn nested(body: impl FnOnce()) -> String {
    let start = len();
    body();
    split_off(start)
}

fn len() -> usize {
    TAPE.with_borrow(|tape| tape.text.len())
}

fn split_off(start: usize) -> String {
    TAPE.with_borrow_mut(|tape| tape.text.split_off(start))
}

pub(super) fn write(line: fmt::Arguments<'_>) {
    TAPE.with_borrow_mut(|tape| writeln!(tape.text, "{line}")).expect("a String takes any text");
}

pub(super) fn declare(c_type: &str, value: fmt::Arguments<'_>) -> Variable {
    let variable = TAPE.with_borrow_mut(|tape| {
        tape.variables += 1;
        Variable(tape.variables)
    });
    write(format_args!("[[maybe_unused]] {c_type} {variable} = {value};"));
    variable
}
