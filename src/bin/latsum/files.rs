//! Goes through many files, of which some may be bad.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use latsum::io::{Reader, path_text};
use latsum::{RankError, Ranks};

use crate::output::{printable, report, warn_of};

pub(crate) struct Files<'a> {
    paths: &'a [PathBuf],
    ranks: &'a Ranks,
    bar: ProgressBar,
    /// How far the bar moves for each file.
    ticks: u64,
    failures: usize,
}

impl<'a> Files<'a> {
    pub(crate) fn new(paths: &'a [PathBuf], ranks: &'a Ranks, ticks: u64) -> Result<Self> {
        let style = ProgressStyle::with_template("{bar:30} {prefix}, {eta} left  {wide_msg}")?;
        let all = ticks.saturating_mul(paths.len() as u64);
        let bar = if ranks.rank() == 0 { ProgressBar::new(all) } else { ProgressBar::hidden() };
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        Ok(Self { paths, ranks, bar, ticks, failures: 0 })
    }

    /// `work` may tick the bar. Rank 0 alone gets to `take` what it gives, and tells whether to go on.
    pub(crate) fn for_each<T>(
        &mut self,
        open: impl Fn(&Path) -> Result<Reader>,
        work: impl Fn(&Path, &Reader, &ProgressBar) -> Result<T>,
        mut take: impl FnMut(T) -> bool,
    ) -> Result<()> {
        let (Self { paths, ranks, bar, ticks, failures }, mut goes_on) = (self, true);
        for (done, path) in (0..).zip(*paths) {
            bar.set_position(done * *ticks);
            bar.set_prefix(format!("{done}/{}", paths.len()));
            bar.set_message(printable(path_text(path)));
            match ranks.agree(open(path)).and_then(|reader| Ok((work(path, &reader, bar)?, reader)))
            {
                Err(error) if paths.len() == 1 || ends_the_job(&error) => return Err(error),
                outcome if ranks.rank() != 0 => *failures += usize::from(outcome.is_err()),
                Ok((found, reader)) => bar.suspend(|| {
                    warn_of(&reader);
                    goes_on = take(found);
                }),
                Err(error) => {
                    bar.suspend(|| report(&error));
                    *failures += 1;
                }
            }
            // The other ranks would not know that rank 0 has stopped.
            if !goes_on && ranks.size() == 1 {
                break;
            }
        }
        bar.finish_and_clear();
        Ok(())
    }

    /// `done` is what could not be done with the bad ones.
    pub(crate) fn check(self, done: &str) -> Result<()> {
        ensure!(
            self.failures == 0,
            "{} of {} files could not be {done}",
            self.failures,
            self.paths.len()
        );
        Ok(())
    }
}

/// Whether no later file could be done either.
fn ends_the_job(error: &anyhow::Error) -> bool {
    match error.downcast_ref() {
        Some(latsum::Error::Ranks(cause)) => !matches!(cause, RankError::Failed { .. }),
        _ => false,
    }
}
