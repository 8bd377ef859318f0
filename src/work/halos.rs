//! What a back end holds for stencils across ranks.

use std::sync::{Arc, Mutex};

use latsum_lattice::halo::{Halo, Read};
use latsum_lattice::{Layout, Precision};

use super::Memory;
use crate::error::Result;

/// A field's ghosts, laid out as the field is. Only what is read has been set.
pub(crate) struct Ghosts<B: Memory> {
    /// It takes the coordinates of the visited sites.
    pub(crate) halo: Halo,
    pub(crate) buffer: B::Scratch,
}

/// Which of the sites a call visits. `kernels/sites/site.cuh` has the same numbers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Zone {
    All,
    /// Those that read no ghost.
    Interior,
    /// The others.
    Rim,
}

/// Some components of some sites in packed memory. In a message they go site after site.
pub(crate) struct Selection<B: Memory> {
    /// A `usize` for each site: where its first component lies, in reals.
    pub(crate) offsets: B::Buffer,
    /// They lie `lanes` apart.
    pub(crate) components: usize,
    pub(crate) lanes: usize,
    pub(crate) precision: Precision,
    /// The real past the last that it reaches.
    end: usize,
}

impl<B: Memory> Selection<B> {
    /// It must have some reals.
    pub(crate) fn new(
        backend: &B,
        offsets: &[usize],
        [components, lanes]: [usize; 2],
        precision: Precision,
    ) -> Result<Self> {
        let end = offsets.iter().max().expect("it has sites") + (components - 1) * lanes + 1;
        Ok(Self {
            offsets: backend.buffer_of(bytemuck::cast_slice(offsets))?,
            components,
            lanes,
            precision,
            end,
        })
    }

    pub(crate) fn reals(&self) -> usize {
        B::bytes(&self.offsets) / size_of::<usize>() * self.components
    }

    pub(crate) fn bytes(&self) -> usize {
        self.reals() * self.precision.bytes()
    }

    pub(crate) fn assert_within(&self, memory: &B::Bytes) {
        assert!(self.end * self.precision.bytes() <= B::bytes(memory));
    }
}

/// How the ghosts of one field are filled.
pub(crate) struct Route<B: Memory> {
    /// All that it depends on: the field's layout, precision and reals, and what is read of it.
    pub(crate) key: (Layout, Precision, usize, Vec<Read>),
    /// From the field, each with the number of the box that it goes to.
    pub(crate) sent: Vec<(usize, Selection<B>)>,
    /// To the ghosts.
    pub(crate) received: Vec<(usize, Selection<B>)>,
}

/// What the clones of a back end keep from one stencil for the next.
pub(crate) struct Depot<B: Memory> {
    /// The last one that was used comes first.
    pub(crate) routes: Vec<Arc<Route<B>>>,
    /// For what is sent, and for what is received.
    pub(crate) parcels: [Option<B::Parcel>; 2],
}

/// A back end without other ranks has none.
pub(crate) type SharedDepot<B> = Option<Arc<Mutex<Depot<B>>>>;

impl<B: Memory> Depot<B> {
    pub(crate) fn for_ranks(ranks: usize) -> SharedDepot<B> {
        (ranks > 1).then(|| Mutex::new(Self { routes: Vec::new(), parcels: [None, None] }).into())
    }
}
