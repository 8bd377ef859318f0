//! What a file's header says, in the same terms for every format.

use super::Format;
use super::checksum::Stated;
use super::entries::Entries;
use super::gauge::SITE_REALS;
use super::payload::Payload;
use crate::Geometry;

#[derive(Debug)]
pub(super) struct Contents {
    pub(super) format: Format,
    pub(super) geometry: Geometry,
    /// On a site of the field. The file may store fewer.
    pub(super) reals: usize,
    pub(super) is_complex: bool,
    /// Whether a site holds four 3 × 3 links.
    pub(super) is_gauge: bool,
    pub(super) payload: Payload,
    pub(super) arrangement: Arrangement,
    pub(super) checksum: Option<Stated>,
    pub(super) plaquette: Option<f64>,
    pub(super) link_trace: Option<f64>,
    /// The lines of a text header.
    pub(super) entries: Entries,
}

/// The order of the reals in a file.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Arrangement {
    /// Site after site, with x running fastest.
    Sites,
    /// The same, without the last row of each link.
    TwoRows,
    /// The eight links of each odd site.
    OpenQcd,
    /// An array in Fortran order, with the shape of its site object.
    Transposed(Vec<usize>),
}

impl Contents {
    /// Whole links in site order, with nothing to check them against.
    pub(super) fn gauge(format: Format, geometry: Geometry, payload: Payload) -> Self {
        Self {
            format,
            geometry,
            reals: SITE_REALS,
            is_complex: true,
            is_gauge: true,
            payload,
            arrangement: Arrangement::Sites,
            checksum: None,
            plaquette: None,
            link_trace: None,
            entries: Entries::default(),
        }
    }
}
