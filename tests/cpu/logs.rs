//! Recording and replay. A process has one log, so each test is alone.

use std::fs;
use std::path::{Path, PathBuf};

use latsum::logbook::{self, Detail, LogError};
use latsum::{
    Cpu, Error, Field, Geometry, Lanes, Lattice, LatticeMut, Neighbours, Result, site_fn,
};

use crate::suite::logged::record_and_replay;
use crate::support::alone::{alone, forked};

fn with_path(test: impl FnOnce(PathBuf) -> Result<()>) {
    alone(|| test(tempfile::tempdir().unwrap().path().join("log")).unwrap());
}

#[track_caller]
fn assert_error<T>(outcome: Result<T>, cause: &str) {
    let message = outcome.err().expect(cause).to_string();
    assert!(message.contains(cause), "{message}");
}

/// Takes the norm of each number.
fn norms(numbers: &[f64]) -> Result<()> {
    let norm = |&x| Field::from_sites(&Cpu::new(), Geometry::new([1])?, &[x])?.norm2().map(drop);
    numbers.iter().try_for_each(norm)
}

fn recorded(path: &Path, detail: Detail, numbers: &[f64]) -> Result<String> {
    logbook::record(path, detail)?;
    norms(numbers).and(logbook::finish())?;
    Ok(fs::read_to_string(path).unwrap())
}

fn replayed(path: &Path, numbers: &[f64]) -> Result<()> {
    logbook::replay(path)?;
    norms(numbers).and(logbook::finish())
}

#[test]
fn a_log_is_the_same_in_any_tier_and_lanes() {
    with_path(|path| {
        let mut cases = crate::backends().into_iter().zip([1, 4, 16]);
        cases.try_for_each(|(cpu, lanes)| {
            record_and_replay(&cpu, Lanes::Count(lanes), &path.with_extension(lanes.to_string()))
        })
    });
}

/// Conjugate gradients, which flip the last bit of one site of a field at the start of an iteration.
fn solve(flipped: Option<(usize, usize)>) -> Result<()> {
    let b = Field::<f64, _>::gaussian(&Cpu::new(), Geometry::new([16, 16])?, 1)?;
    let mut fields = [b.zeros_like()?, b.to_field()?, b.to_field()?, b.zeros_like()?];
    let mut rr = b.norm2()?;
    for iteration in 0..20 {
        logbook::step(format_args!("iteration {iteration}"));
        if let Some((_, field)) = flipped.filter(|&(when, _)| when == iteration) {
            let old = fields[field].peek([3, 5])?;
            fields[field].poke([3, 5], &f64::from_bits(old.to_bits() ^ 1))?;
        }
        let [x, r, p, q] = &mut fields;
        site_fn!(
            [q, p = Neighbours(&*p)],
            q.set(2.1 * p.get() - p.shift(0, 1).get() - p.shift(0, -1).get())
        )
        .run()?;
        let alpha = rr / p.inner_product_re(q)?;
        x.axpy(alpha, p)?;
        let next = r.axpy_norm2(-alpha, q)?;
        p.axpby(1.0, r, next / std::mem::replace(&mut rr, next))?;
    }
    Ok(())
}

#[test]
fn a_flipped_bit_is_named_at_the_first_call_that_reads_it() {
    with_path(|path| {
        logbook::record(&path, Detail::Operands)?;
        solve(None).and(logbook::finish())?;
        // Three calls come before the first iteration, which has five.
        for (field, call, operation, operand) in
            [(0, 56, "axpby", "y"), (1, 57, "axpby_norm2", "y"), (2, 54, "site_fn", "p")]
        {
            logbook::replay(&path)?;
            let Err(Error::Log { cause: LogError::Differs(found), .. }) = solve(Some((10, field)))
            else {
                panic!("the flip in field {field} was missed");
            };
            assert_eq!(
                (found.call, &*found.operation, found.step.as_deref()),
                (call, operation, Some("iteration 10"))
            );
            assert_eq!(found.operands, [operand]);
            assert_error(logbook::finish(), &found.to_string());
        }
        // What q holds before it is set does not matter.
        logbook::replay(&path)?;
        solve(Some((10, 3))).and(logbook::finish())
    });
}

#[test]
fn a_run_that_differs_goes_on_or_stops_short_is_an_error() {
    with_path(|path| {
        recorded(&path, Detail::Results, &[1.0, 2.0, 3.0])?;
        replayed(&path, &[1.0, -2.0, 3.0])?;
        let cause = "call 2 (norm2) differs: the result is 2.5e1 in this run, and 4e0 in the log";
        assert_error(replayed(&path, &[1.0, 5.0, 3.0]), cause);
        assert_error(
            replayed(&path, &[1.0, 2.0, 3.0, 4.0]),
            "call 4 (norm2) differs: this run goes on, and the log has ended",
        );
        assert_error(
            replayed(&path, &[1.0, 2.0]),
            "call 3 (norm2) differs: this run has ended, and the log goes on",
        );

        logbook::replay(&path)?;
        assert_error(
            logbook::note("sum", &[1.0], &[]),
            "the operation is sum in this run, and norm2 in the log",
        );
        assert_error(norms(&[2.0]), "call 1 (sum)");
        assert_error(logbook::finish(), "call 1 (sum)");
        norms(&[2.0])
    });
}

#[test]
fn no_file_is_written_over() {
    with_path(|path| {
        let text = recorded(&path, Detail::Results, &[1.0])?;
        assert_error(logbook::record(&path, Detail::Results), "it exists already");
        assert_error(logbook::record(path.join("within"), Detail::Results), "Not a directory");
        logbook::replay(&path)?;
        assert_error(logbook::replay(&path), "is still open");
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
        norms(&[1.0]).and(logbook::finish())
    });
}

#[test]
fn a_log_that_is_cut_anywhere_holds_its_whole_entries() {
    with_path(|path| {
        let numbers = [1.0, 2.0, 3.0];
        let text = recorded(&path, Detail::Operands, &numbers)?;
        for len in text.find('\n').unwrap()..=text.len() {
            fs::write(&path, &text[..len]).unwrap();
            let whole = text[..text.len().min(len + 1)].matches('\n').count() - 1;
            replayed(&path, &numbers[..whole])?;
        }
        Ok(())
    });
}

#[test]
fn damage_names_its_line_and_an_editor_does_no_harm() {
    with_path(|path| {
        let numbers = [1.0, 2.0, 3.0];
        let text = recorded(&path, Detail::Operands, &numbers)?;
        let replay =
            |bytes: &[u8]| fs::write(&path, bytes).map(|()| replayed(&path, &numbers)).unwrap();
        replay(format!("\u{feff}{}\r\n", text.replace('\n', " \r\n\r\n")).as_bytes())?;
        for place in 0..text.len() - 1 {
            let mut bytes = text.clone().into_bytes();
            bytes[place] ^= 1 << (place % 5);
            assert_error(
                replay(&bytes),
                &format!("line {} ", 1 + text[..place].matches('\n').count()),
            );
        }
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        assert_error(
            replay([lines[0], lines[1], lines[3]].concat().as_bytes()),
            "line 3 has call 3, where 2 is due",
        );
        assert_error(
            replay(text.replace("log 1", "log 2").as_bytes()),
            "reads only logs of version 1",
        );
        let wide: Vec<_> =
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_error(replay(&wide), "UTF-16");
        assert_error(replay(b""), "not the heading of a latsum log");
        assert_error(logbook::replay(path.parent().unwrap()), "not a regular file");
        Ok(())
    });
}

#[test]
fn logs_of_either_detail_are_compared() {
    with_path(|path| {
        let [a, b, c, d] = ["a", "b", "c", "d"].map(|name| path.with_file_name(name));
        recorded(&a, Detail::Operands, &[1.0, 2.0])?;
        recorded(&b, Detail::Operands, &[1.0, -2.0])?;
        recorded(&c, Detail::Results, &[1.0, 2.0])?;
        recorded(&d, Detail::Results, &[1.0])?;
        assert_eq!((logbook::compare(&a, &a)?, logbook::compare(&b, &c)?), (None, None));
        assert_eq!(
            logbook::compare(&a, &b)?.map(|found| (found.call, found.operands)),
            Some((2, vec!["x".into()]))
        );
        assert!(
            logbook::compare(&d, &a)?
                .unwrap()
                .to_string()
                .ends_with("the first log has ended, and the second goes on")
        );
        Ok(())
    });
}

#[test]
fn threads_write_whole_entries_and_a_fork_writes_none() {
    with_path(|path| {
        logbook::record(&path, Detail::Results)?;
        forked(|| norms(&[7.0]).and(logbook::finish()).unwrap());
        let _pause = logbook::pause();
        norms(&[8.0])?;
        let run = |x| {
            std::thread::scope(|scope| {
                (0..4).for_each(|_| drop(scope.spawn(move || norms(&[x; 100]))))
            })
        };
        run(1.0);
        logbook::finish()?;
        logbook::replay(&path)?;
        run(1.0);
        assert_error(
            std::thread::spawn(|| norms(&[1.0])).join().unwrap(),
            "call 401 (norm2) differs: this run goes on, and the log has ended; several threads",
        );
        assert_error(logbook::finish(), "call 401");
        Ok(())
    });
}
