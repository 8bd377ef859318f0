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
    counts: Counts,
}

/// How often some code does what its compilation is tuned by.
#[derive(Clone, Copy, Default)]
pub(in crate::gpu) struct Counts {
    pub(super) loads: usize,
    /// Loads and stores of a site or a room that is held in registers.
    pub(super) staged: usize,
    pub(super) rooms: usize,
    /// Those whose length is known only at run time, in the body of a `range_fn!`.
    pub(in crate::gpu) loops: usize,
}

/// What some recorded work has written.
#[derive(derive_more::Display)]
#[display("{text}")]
pub(in crate::gpu) struct Code {
    text: String,
    pub(in crate::gpu) counts: Counts,
}

impl Code {
    pub(in crate::gpu) fn lines(&self) -> usize {
        self.text.lines().count()
    }
}

/// A variable in the text.
#[derive(Clone, Copy, derive_more::Display)]
#[display("v{_0}")]
pub(super) struct Variable(u32);

/// The text that `body` writes, on a fresh tape.
pub(super) fn fresh(body: impl FnOnce()) -> Code {
    TAPE.take();
    nested(body)
}

/// Takes what `body` writes off the tape. Its variables keep names of their own.
pub(super) fn nested(body: impl FnOnce()) -> Code {
    let (start, before) = TAPE.with_borrow(|tape| (tape.text.len(), tape.counts));
    body();
    TAPE.with_borrow_mut(|tape| {
        let Counts { loads, staged, rooms, loops } = tape.counts;
        let counts = Counts {
            loads: loads - before.loads,
            staged: staged - before.staged,
            rooms: rooms - before.rooms,
            loops: loops - before.loops,
        };
        Code { text: tape.text.split_off(start), counts }
    })
}

pub(super) fn count(add: impl FnOnce(&mut Counts)) {
    TAPE.with_borrow_mut(|tape| add(&mut tape.counts));
}

pub(super) fn write(line: fmt::Arguments<'_>) {
    TAPE.with_borrow_mut(|tape| writeln!(tape.text, "{line}")).expect("a String takes any text");
}

pub(super) fn new_variable() -> Variable {
    TAPE.with_borrow_mut(|tape| {
        tape.variables += 1;
        Variable(tape.variables)
    })
}

pub(super) fn declare(c_type: &str, value: fmt::Arguments<'_>) -> Variable {
    let variable = new_variable();
    write(format_args!("[[maybe_unused]] {c_type} {variable} = {value};"));
    variable
}
