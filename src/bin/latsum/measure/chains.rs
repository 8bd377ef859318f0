//! Sorts files into ensembles and chains, in a way that does not depend on how they were listed.
//!
//! Errors allow for autocorrelation only if each chain is in its own order. `docs/command.md` has
//! the rules.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::origin::Ensemble;
use super::row::{Row, observables};

pub(super) type Chain<'a> = Vec<&'a Row>;

/// The files of one ensemble.
pub(super) struct Sorted<'a> {
    pub(super) ensemble: &'a Ensemble,
    /// The files that count. No chain is empty.
    pub(super) replicas: Vec<Chain<'a>>,
    pub(super) repeated: usize,
    pub(super) in_warm_up: usize,
    pub(super) skipped: usize,
    /// Whether some chain has no numbers to tell its order.
    pub(super) is_alphabetical: bool,
}

/// `skip` files are left out at the start of each chain, after any warm-up.
pub(super) fn sort(rows: &[Row], skip: usize) -> Vec<Sorted<'_>> {
    let mut rows: Vec<_> = rows.iter().collect();
    // Of two names for one file the first is kept, so links come last.
    let key =
        |row: &'_ &Row| (row.origin.ensemble.clone(), row.origin.is_link, row.origin.path.clone());
    rows.sort_by(|a, b| key(a).partial_cmp(&key(b)).unwrap_or(Ordering::Equal));
    let ensembles = rows.chunk_by(|a, b| a.origin.ensemble == b.origin.ensemble);
    ensembles.map(|files| Sorted::new(files, skip)).collect()
}

impl<'a> Sorted<'a> {
    fn new(files: &[&'a Row], skip: usize) -> Self {
        let mut seen = HashSet::new();
        let distinct = files.iter().copied().filter(|row| seen.insert(row.origin.identity));
        let seeded = grouped(distinct, |row| row.origin.seed.clone());
        let chains: Vec<_> = seeded.flat_map(chains_of).collect();

        let count = |chains: &[Chain<'_>]| chains.iter().map(Vec::len).sum::<usize>();
        let is_alphabetical =
            chains.iter().any(|chain| chain.len() > 1 && Counter::of(chain).is_none());
        let (all, mut replicas) = (count(&chains), chains);
        replicas.iter_mut().for_each(|chain| chain.retain(|row| !row.origin.is_warm_up));
        let warm = count(&replicas);
        replicas.iter_mut().for_each(|chain| _ = chain.drain(..skip.min(chain.len())));
        replicas.retain(|chain| !chain.is_empty());
        Self {
            ensemble: &files[0].origin.ensemble,
            repeated: files.len() - all,
            in_warm_up: all - warm,
            skipped: warm - count(&replicas),
            replicas,
            is_alphabetical,
        }
    }

    pub(super) fn files(&self) -> usize {
        self.replicas.iter().map(Vec::len).sum()
    }

    /// Something of each file, chain by chain.
    pub(super) fn series<T>(&self, value: impl Fn(&Row) -> T) -> Vec<Vec<T>> {
        self.replicas.iter().map(|chain| chain.iter().map(|row| value(row)).collect()).collect()
    }
}

/// The number of each file's trajectory, if the headers or the names tell it.
pub(super) fn trajectories(chain: &[&Row]) -> Option<Vec<u128>> {
    let counters = [Some(Counter::Trajectory), Counter::place_in_paths(chain).map(Counter::InPath)];
    let numbers =
        |counter: Counter| chain.iter().map(|row| counter.read(row)).collect::<Option<Vec<_>>>();
    counters
        .into_iter()
        .flatten()
        .filter_map(numbers)
        .find(|numbers| numbers.is_sorted_by(|a, b| a < b))
}

/// Files that have the same number and differ are from different runs, which their paths tell apart.
fn chains_of<'a>(mut files: Chain<'a>) -> Vec<Chain<'a>> {
    let counter = Counter::of(&files);
    let number = |row: &Row| counter?.read(row);
    // A rejected trajectory repeats the links, but under a number of its own.
    let mut seen = HashSet::new();
    files.retain(|row| {
        let values = observables(false).iter().map(|column| (column.value)(row).to_bits());
        seen.insert((number(row), values.collect::<Vec<_>>()))
    });

    if counter.is_none_or(|counter| counter.distinct_values(&files) == files.len()) {
        files.sort_by_key(|row| number(row));
        return vec![files];
    }
    let place = Counter::place_in_paths(&files);
    let in_order = |mut run: Chain<'a>| {
        let trajectory = Counter::Trajectory;
        let by_header = trajectory.distinct_values(&run) == run.len();
        let counter = if by_header { Some(trajectory) } else { place.map(Counter::InPath) };
        run.sort_by_key(|row| counter?.read(row));
        run
    };
    grouped(files.into_iter(), |row| row.origin.path_without(place)).map(in_order).collect()
}

/// Where the number is that counts the files of a chain.
#[derive(Clone, Copy)]
enum Counter {
    Trajectory,
    /// Among the numbers in the path, from its end.
    InPath(usize),
}

impl Counter {
    /// Many codes write one trajectory number into every header.
    fn of(files: &[&Row]) -> Option<Self> {
        let all_have_one = files.iter().all(|row| row.origin.trajectory.is_some());
        if all_have_one && Self::Trajectory.distinct_values(files) > 1 {
            return Some(Self::Trajectory);
        }
        Self::place_in_paths(files).map(Self::InPath)
    }

    /// The number that takes the most values. One in the file's name beats one in its folder's.
    fn place_in_paths(files: &[&Row]) -> Option<usize> {
        let counts = files.iter().map(|row| row.origin.number_counts());
        let (all, in_name) = counts.reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)))?;
        let places = (0..all).map(|place| (place, Self::InPath(place).distinct_values(files)));
        let varying = places.filter(|&(_, values)| values > 1);
        Some(varying.max_by_key(|&(place, values)| (place < in_name, values, Reverse(place)))?.0)
    }

    fn read(self, row: &Row) -> Option<u128> {
        match self {
            Self::Trajectory => row.origin.trajectory,
            Self::InPath(place) => row.origin.number(place),
        }
    }

    fn distinct_values(self, files: &[&Row]) -> usize {
        files.iter().map(|row| self.read(row)).collect::<BTreeSet<_>>().len()
    }
}

/// Each group keeps the order of its files.
fn grouped<'a, K: Ord>(
    files: impl Iterator<Item = &'a Row>,
    key: impl Fn(&Row) -> K,
) -> impl Iterator<Item = Chain<'a>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    files.for_each(|row| groups.entry(key(row)).or_default().push(row));
    groups.into_values()
}
