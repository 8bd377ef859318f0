//! The processes that share a lattice.

mod error;
mod group;
mod launcher;
mod places;
#[cfg_attr(feature = "mpi", path = "mpi.rs", allow(unsafe_code))]
#[cfg_attr(not(feature = "mpi"), path = "no_mpi.rs")]
mod transport;

use std::fmt::{self, Display};
use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use latsum_lattice::part::{Cut, Part};
use latsum_lattice::{Geometry, ShapeError};

pub use self::error::RankError;
use self::group::Group;
pub(crate) use self::group::{Collective, PAYLOAD};
pub(crate) use self::launcher::is_first_process;
use self::places::Places;
use crate::base::threads::{MAX_THREADS, cores};
use crate::error::{Error, Result};

pub(crate) static SINGLE: Ranks = Ranks::single();

/// The processes that share each lattice: MPI ranks, or this process alone.
///
/// A back end [with ranks](crate::Backend::with_ranks) holds one box of each field, and its calls are
/// collective. The results have the same bits as on one rank.
///
#[doc = include_str!("../../docs/ranks.md")]
#[derive(Clone, Default)]
pub struct Ranks {
    group: Option<Arc<Group>>,
    grid: Option<Arc<[usize]>>,
    places: Option<Arc<Places>>,
}

impl Ranks {
    /// This process alone, as a new back end has it.
    pub const fn single() -> Self {
        Self { group: None, grid: None, places: None }
    }

    /// All the processes that `mpirun`, `mpiexec` or `srun` has started, or else this one alone.
    ///
    /// This is collective. It initialises MPI if the program has not, and then finalises it with the
    /// last clone. MPI cannot be started again, so keep a clone on this thread until the end.
    ///
    /// Without the `mpi` feature, several processes are an error. With `LATSUM_MPI=off` in its
    /// environment, a process is always alone.
    pub fn world() -> Result<Self> {
        Ok(Self { group: Group::world()?, ..Self::single() })
    }

    /// Sets the ranks along each direction, x first. A fifth dimension is never cut, and is left out.
    ///
    /// It holds for every field of a back end, so a lattice of other dimensions is refused there.
    pub fn with_grid(self, grid: impl AsRef<[usize]>) -> Result<Self> {
        let (grid, ranks) = (grid.as_ref(), self.size());
        if grid.iter().fold(1, |all: usize, &along| all.saturating_mul(along)) != ranks {
            return Err(RankError::Grid { grid: grid.to_vec(), ranks }.into());
        }
        let places = self.places.filter(|places| places.grid.ends_with(grid));
        Ok(Self { grid: Some(grid.into()), places, ..self })
    }

    /// [`with_grid`](Self::with_grid), for a program that has given each rank its box already. The
    /// `coordinates` are those of this rank in the grid: Grid's `_processor_coor`. This is collective.
    pub fn with_place(
        self,
        grid: impl AsRef<[usize]>,
        coordinates: impl AsRef<[usize]>,
    ) -> Result<Self> {
        let (grid, coordinates) = (grid.as_ref(), coordinates.as_ref());
        self.agree_on("their grids", format_args!("{grid:?}"))?;
        let ranks = self.with_grid(grid)?;
        let all = ShapeError::check_length("coordinates of a rank", grid.len(), coordinates.len())
            .map(|()| {
                let mut all = vec![0; ranks.size() * grid.len()];
                all[ranks.rank() * grid.len()..][..grid.len()].copy_from_slice(coordinates);
                all
            });
        let all = ranks.unite("places", all.map_err(Error::from))?;
        Ok(Self { places: Some(Places::new(grid, &all, ranks.rank())?.into()), ..ranks })
    }

    /// The number of this rank, from 0.
    pub fn rank(&self) -> usize {
        self.group.as_ref().map_or(0, |group| group.seat.rank)
    }

    /// How many ranks there are.
    pub fn size(&self) -> usize {
        self.group.as_ref().map_or(1, |group| group.seat.size)
    }

    /// The number of this rank among those on its node.
    pub fn node_rank(&self) -> usize {
        self.group.as_ref().map_or(0, |group| group.seat.node_rank)
    }

    /// The coordinates that this rank has of a lattice, along each direction.
    pub fn box_of(&self, lattice: &Geometry) -> Result<Vec<Range<usize>>> {
        Ok(self.part_of(lattice)?.ranges())
    }

    /// This rank's share of the cores that it may run on: at least one.
    pub fn cores(&self) -> usize {
        let sharers = self.group.as_ref().map_or(1, |group| group.seat.core_sharers);
        (cores() / sharers).clamp(1, MAX_THREADS)
    }

    /// Makes a step of your own fail on all ranks if it has failed on any. Those that did not fail
    /// get [`RankError::Failed`], with the message of the first that did.
    ///
    /// ```
    /// # use latsum::{io::Reader, *};
    /// # let ranks = Ranks::world()?;
    /// assert!(ranks.agree(Reader::open("no such file")).is_err());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn agree<T, E: From<Error> + Display>(&self, outcome: Result<T, E>) -> Result<T, E> {
        self.begin_collective("agree", outcome, &mut []).map(|(value, _)| value)
    }

    /// Checks that all ranks have a value that prints alike, such as a parameter of the job. If not,
    /// each gets [`RankError::Differ`], whose message has `what` and two of the values.
    ///
    /// ```
    /// # let (ranks, beta) = (latsum::Ranks::world()?, 6.0);
    /// ranks.agree_on("their couplings", beta)?;
    /// # Ok::<(), latsum::Error>(())
    /// ```
    pub fn agree_on(&self, what: &str, value: impl Display) -> Result<()> {
        if self.group.is_none() {
            return Ok(());
        }
        let text = value.to_string();
        self.check_alike(what, &text, &text)
    }

    /// The same for any key. The message has the `labels` of two ranks whose keys differ.
    pub(crate) fn check_alike(&self, what: &str, key: impl Hash, label: &str) -> Result<()> {
        let Some((first, rank, other)) = self.find_difference(what, key, label)? else {
            return Ok(());
        };
        Err(RankError::Differ { what: what.into(), first, rank, other }.into())
    }

    pub(crate) fn are_alike(&self, what: &str, key: impl Hash) -> Result<bool> {
        Ok(self.find_difference(what, key, "")?.is_none())
    }

    /// The label of rank 0, and the first rank with another key, with its label.
    fn find_difference(
        &self,
        what: &str,
        key: impl Hash,
        label: &str,
    ) -> Result<Option<(String, usize, String)>> {
        let Some(group) = &self.group else { return Ok(None) };
        let own = i64::from(group::digest(key));
        let mut first = [if self.rank() == 0 { own } else { 0 }];
        let ((), _collective) =
            self.begin_collective(("alike", what), Ok::<_, Error>(()), &mut first)?;
        Ok(group.first_text((own != first[0]).then_some(label)).map(|(rank, other)| {
            (group.first_text(Some(label)).unwrap_or_default().1, rank, other)
        }))
    }

    /// Gives each rank the texts of all.
    #[doc(hidden)]
    pub fn gather(&self, text: &str) -> Result<Vec<String>> {
        let mut lengths = vec![0; self.size()];
        lengths[self.rank()] = text.len();
        let lengths = self.unite("lengths", Ok(lengths))?;
        let mut bytes = vec![0; lengths.iter().sum()];
        bytes[lengths[..self.rank()].iter().sum()..][..text.len()].copy_from_slice(text.as_bytes());
        let mut bytes = self.unite("texts", Ok(bytes))?.into_iter();
        let next = |len| String::from_utf8_lossy(&Vec::from_iter(bytes.by_ref().take(len))).into();
        Ok(lengths.into_iter().map(next).collect())
    }

    /// Whether MPI takes pointers to the device memory of HIP, or else of CUDA.
    pub(crate) fn takes_device_memory(&self, is_hip: bool) -> bool {
        self.group
            .as_ref()
            .is_some_and(|group| if is_hip { group.seat.takes_hip } else { group.seat.takes_cuda })
    }

    /// These ranks, or none of the others for a call that is local.
    pub(crate) fn participants(&self, is_local: bool) -> &Self {
        if is_local { &SINGLE } else { self }
    }

    pub(crate) fn part_of(&self, lattice: &Geometry) -> Result<Part, ShapeError> {
        self.part_cut_as(lattice, None)
    }

    /// A cut counts only if it is that of a coarse lattice, and these ranks could have made it.
    pub(crate) fn part_cut_as(
        &self,
        lattice: &Geometry,
        cut: Option<&Cut>,
    ) -> Result<Part, ShapeError> {
        let places = self.places.as_deref();
        let (grid, own) = (
            self.grid.as_deref().or_else(|| places?.grid_for(lattice)),
            places.map_or(self.rank(), |places| places.own),
        );
        let fits = |cut: &&Cut| {
            cut.is_coarse
                && cut.grid.iter().product::<usize>() == self.size()
                && grid.is_none_or(|grid| grid == cut.grid)
        };
        match cut.filter(fits) {
            Some(cut) => Part::with_cut(lattice, cut, own),
            None => Part::new(lattice, self.size(), grid, own),
        }
    }

    /// The rank that holds the box with this number.
    pub(crate) fn holder(&self, number: usize) -> usize {
        self.places.as_ref().map_or(number, |places| places.holders[number])
    }

    /// Memory that Grid has laid out is that of Grid's box, which latsum's own numbering would
    /// misplace if two directions are cut.
    pub(crate) fn check_placed(&self, part: &Part) -> Result<()> {
        let grid = &part.grid()[..part.lattice().extents().len()];
        if self.places.is_none() && grid.iter().filter(|&&ranks| ranks > 1).count() > 1 {
            return Err(RankError::Unplaced { grid: grid.into() }.into());
        }
        Ok(())
    }

    /// Starts a collective step, and adds a few words over the ranks. All ranks go on, or none.
    ///
    /// `purpose` must tell all that the rest of the collective depends on.
    pub(crate) fn begin_collective<T, E: From<Error> + Display>(
        &self,
        purpose: impl Hash,
        outcome: Result<T, E>,
        words: &mut [i64],
    ) -> Result<(T, Collective<'_>), E> {
        let Some(group) = &self.group else { return Ok((outcome?, Collective::ALONE)) };
        let cause = outcome.as_ref().err().map(|error| format!("{error:#}"));
        let collective = group.begin_collective(group::digest(purpose), cause, words);
        Ok((outcome?, collective.map_err(Error::from)?))
    }

    /// For a step with no roll call, which the next one has to tell of if it fails.
    pub(crate) fn record_failure<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome
            .inspect_err(|error| self.group.iter().for_each(|group| group.note(error.to_string())))
    }

    /// Gives each rank the bytes that any has set. The others must have zeros there.
    pub(crate) fn unite<T: bytemuck::Pod>(
        &self,
        purpose: impl Hash,
        outcome: Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let len = outcome.as_ref().map_or(0, |items| size_of_val(&items[..]));
        let (mut items, collective) =
            self.begin_collective(("unite", purpose, len), outcome, &mut [])?;
        collective.unite(bytemuck::cast_slice_mut(&mut items));
        Ok(items)
    }

    pub(crate) fn check_same(&self, other: &Self) -> Result<()> {
        if self == other { Ok(()) } else { Err(RankError::Mixed.into()) }
    }
}

/// Whether they are clones, with the same grid and places. All single processes are equal.
impl PartialEq for Ranks {
    fn eq(&self, other: &Self) -> bool {
        match (&self.group, &other.group) {
            (Some(own), Some(others)) => {
                Arc::ptr_eq(own, others) && self.grid == other.grid && self.places == other.places
            }
            (own, others) => own.is_none() && others.is_none(),
        }
    }
}

impl Eq for Ranks {}

impl fmt::Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Ranks");
        fields.field("rank", &self.rank()).field("size", &self.size());
        fields.field("grid", &self.grid).finish()
    }
}
