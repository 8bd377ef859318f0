//! Whole fields to and from host memory, and through it to other layouts and back ends.

use latsum_lattice::{FixedSite, Lanes, Real, ShapeError, Site};

use super::{Field, Lattice, Shape};
use crate::backend::Backend;
use crate::base::{Stack, host_memory, parallel};
use crate::error::Result;
use crate::work::Packing;

/// Less than this is not worth a task of its own.
const REALS_PER_TASK: usize = 1 << 14;

impl<S: Site, B: Backend> Field<S, B> {
    /// A field with `site(coordinates)` on each site. The closure runs on the host, in parallel.
    ///
    /// ```
    /// # use latsum::*;
    /// let time = Field::from_fn(&Cpu::new(), &Geometry::new([2, 4])?, |x| x[1] as f64)?;
    /// assert_eq!(time.sum_d()?, 12.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_fn(
        backend: &B,
        shape: impl Into<Shape>,
        site: impl Fn(&[usize]) -> S + Sync,
    ) -> Result<Self> {
        Self::packed_on_host(backend, shape.into(), |packing, packed| {
            let geometry = packing.layout.part().lattice();
            pack(packing, packed, &|index, lane| {
                let coordinates = &geometry.split_index(index)[..geometry.extents().len()];
                Stack::for_object::<S>().run(|| lane.set(&site(coordinates)))?.map_err(Into::into)
            })
        })
    }

    /// A field from its sites, with x running fastest. `Vec` sites give their own length.
    ///
    /// Here and in the next three, each rank has all the sites, so they are for small lattices.
    pub fn from_sites(backend: &B, shape: impl Into<Shape>, sites: &[S]) -> Result<Self> {
        let site_len = sites.first().map_or(0, |site| site.elements().len());
        Self::packed_on_host(backend, shape.into().or_site_len(site_len), |packing, packed| {
            let volume = packing.layout.part().lattice().volume();
            ShapeError::check_length("sites", volume, sites.len())?;
            pack(packing, packed, &|index, lane| Ok(lane.set(&sites[index])?))
        })
    }

    /// A field from site-major reals: the reals of site 0, then those of site 1, and so on.
    pub fn from_reals(backend: &B, shape: impl Into<Shape>, reals: &[S::Real]) -> Result<Self> {
        Self::packed_on_host(backend, shape.into(), |packing, packed| {
            let expected = packing.layout.part().lattice().volume().saturating_mul(packing.reals);
            ShapeError::check_length("reals", expected, reals.len())?;
            pack(packing, packed, &|index, lane| {
                lane.set_reals(reals[index * packing.reals..].iter().copied());
                Ok(())
            })
        })
    }

    /// The sites, with x running fastest.
    pub fn to_sites(&self) -> Result<Vec<S>> {
        let (volume, len) = (self.geometry().volume(), self.packing.reals);
        let (heap_bytes, stack) = (host_memory::heap_bytes::<S>(len), Stack::for_object::<S>());
        // As a constant, it keeps a large object out of this function's frame.
        if const { Stack::for_object::<S>().is_small() } && self.layout().part().is_whole() {
            let mut sites = host_memory::reserve_rows(volume, heap_bytes)?;
            let blank = std::iter::repeat_n(S::Real::default(), if S::FIXED { len } else { 0 });
            sites.resize(volume, S::from_reals(blank));
            let per_task = sites_per_task(&self.packing);
            self.with_reader(|reader| {
                parallel::for_each(sites.chunks_mut(per_task).enumerate(), |(task, sites)| {
                    for (index, site) in (task * per_task..).zip(sites) {
                        *site = S::from_reals(reader.site(index));
                    }
                });
            })?;
            return Ok(sites);
        }
        let reals = self.to_reals()?;
        let sites = (0..volume).map(|k| S::from_reals(reals[k * len..][..len].iter().copied()));
        let sites = stack.run(|| host_memory::collect_rows(heap_bytes, sites));
        self.backend.ranks().agree(sites.flatten())
    }

    /// The site-major reals, as [`from_reals`](Self::from_reals) takes them.
    pub fn to_reals(&self) -> Result<Vec<S::Real>> {
        if self.layout().part().is_whole() {
            return self.box_reals();
        }
        let (len, indices) = (self.packing.reals, self.layout().part().indices());
        let spread = |own: Vec<S::Real>| {
            let all = self.geometry().volume().saturating_mul(len);
            let mut all = host_memory::filled(S::Real::default(), all)?;
            for (index, site) in own.chunks_exact(len.max(1)).enumerate() {
                all[indices.map(index) * len..][..len].copy_from_slice(site);
            }
            Ok(all)
        };
        self.backend.ranks().unite(self.geometry(), self.box_reals().and_then(spread))
    }

    fn box_reals(&self) -> Result<Vec<S::Real>> {
        let len = self.layout().geometry().volume() * self.packing.reals;
        let mut reals = host_memory::filled(S::Real::default(), len)?;
        self.with_reader(|reader| reader.copy_to(&mut reals))?;
        Ok(reals)
    }

    /// A copy on another back end, in the lanes that suit it. It goes through host memory.
    ///
    /// If that has other ranks or another grid, each rank holds the whole field on the way.
    pub fn to<Other: Backend>(&self, backend: &Other) -> Result<Field<S, Other>> {
        if backend.ranks() != self.backend.ranks() {
            let shape = self.shape().with_lanes(Lanes::Auto);
            return Field::from_reals(backend, shape, &backend.ranks().agree(self.to_reals())?);
        }
        self.repacked(backend, Lanes::Auto)
    }

    /// A copy in other lanes. It goes through host memory.
    pub fn to_lanes(&self, lanes: Lanes) -> Result<Self> {
        self.repacked(&self.backend, lanes)
    }

    fn repacked<Other: Backend>(&self, backend: &Other, lanes: Lanes) -> Result<Field<S, Other>> {
        let outcome = self.with_reader(|reader| {
            Field::<S, _>::pack_box(backend, self.shape().with_lanes(lanes), |packing, packed| {
                reader.repack(packing, packed)
            })
        });
        Field::agreed(backend, outcome.flatten())
    }

    fn with_reader<R: Send>(
        &self,
        read: impl FnOnce(PackedSites<S::Real>) -> R + Send,
    ) -> Result<R> {
        let packing = &*self.packing;
        self.backend.inspect(&self.buffer, 0..packing.bytes::<S::Real>(), |bytes| {
            let (slots, packed) = (packing.layout.slots(), bytemuck::cast_slice(bytes));
            self.backend.on_host(|| Ok(read(PackedSites { packing, slots, packed })))
        })?
    }
}

/// Finds sites in a packed field on the host.
struct PackedSites<'a, T> {
    packing: &'a Packing,
    slots: latsum_lattice::strides::Strides,
    packed: &'a [T],
}

impl<T: Real> PackedSites<'_, T> {
    fn site(&self, index: usize) -> impl ExactSizeIterator<Item = T> {
        let Packing { layout, reals, .. } = self.packing;
        let first = layout.offset(self.slots.map(index), *reals);
        (0..*reals).map(move |component| self.packed[first + component * layout.lanes()])
    }

    fn copy_to(&self, site_major: &mut [T]) {
        let (reals, per_task) = (self.packing.reals.max(1), sites_per_task(self.packing));
        parallel::for_each(site_major.chunks_mut(per_task * reals).enumerate(), |(task, sites)| {
            for (index, site) in (task * per_task..).zip(sites.chunks_exact_mut(reals)) {
                site.iter_mut().zip(self.site(index)).for_each(|(real, value)| *real = value);
            }
        });
    }

    /// Packs the same sites in other lanes.
    fn repack(&self, packing: &Packing, packed: &mut [T]) -> Result<()> {
        pack_own(packing, packed, &|index, lane| {
            lane.set_reals(self.site(index));
            Ok(())
        })
    }
}

/// One site's places in an outer site.
pub(super) struct LaneWriter<'a, T> {
    pub(super) packing: &'a Packing,
    pub(super) row: &'a mut [T],
    pub(super) lane: usize,
}

impl<T: Real> LaneWriter<'_, T> {
    fn set_reals(self, reals: impl Iterator<Item = T>) {
        let components = self.row.chunks_exact_mut(self.packing.layout.lanes());
        components.zip(reals).for_each(|(component, real)| component[self.lane] = real);
    }

    pub(super) fn set<S: Site<Real = T>>(self, site: &S) -> Result<(), ShapeError> {
        ShapeError::check_length("elements a site", self.packing.site_len, site.elements().len())?;
        let mut place = self.lane;
        for element in site.elements() {
            element.for_each(&mut |real| {
                self.row[place] = real;
                place += self.packing.layout.lanes();
            });
        }
        Ok(())
    }
}

type Write<'a, T> = dyn Fn(usize, LaneWriter<'_, T>) -> Result<()> + Sync + 'a;

/// Calls `write` for each site of this rank, with its index on the lattice and its places.
fn pack<T: Real>(packing: &Packing, packed: &mut [T], write: &Write<'_, T>) -> Result<()> {
    let indices = packing.layout.part().indices();
    pack_own(packing, packed, &|index, lane| write(indices.map(index), lane))
}

/// The same with the index in the rank's box.
fn pack_own<T: Real>(packing: &Packing, packed: &mut [T], write: &Write<'_, T>) -> Result<()> {
    let (lanes, volume) = (packing.layout.lanes(), packing.layout.geometry().volume());
    let sites = packing.layout.sites();
    // A lane is the same distance from lane 0 in every outer site.
    let lane_offsets: Vec<_> = (0..lanes).map(|lane| sites.map(lane)).collect();
    let (row_len, per_task) = (packing.row_len().max(1), sites_per_task(packing).div_ceil(lanes));
    parallel::try_for_each(packed.chunks_mut(per_task * row_len).enumerate(), |(task, rows)| {
        for (outer, row) in (task * per_task..).zip(rows.chunks_exact_mut(row_len)) {
            let first = sites.map(outer * lanes);
            for (lane, offset) in lane_offsets.iter().enumerate().take(volume - outer * lanes) {
                write(first + offset, LaneWriter { packing, row, lane })?;
            }
        }
        Ok(())
    })
}

fn sites_per_task(packing: &Packing) -> usize {
    REALS_PER_TASK.div_ceil(packing.reals.max(1))
}
