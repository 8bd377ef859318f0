//! Fetches the sites of other ranks that a site function reads.

use std::sync::{Arc, Mutex};

use latsum_lattice::ShapeError;
use latsum_lattice::halo::{Halo, Piece, Read, Trade};

use crate::base::{Message, host_memory, unpoisoned};
use crate::error::Result;
use crate::ranks::Ranks;
use crate::work::{Depot, Ghosts, Memory, Operand, Route, Selection, SiteWork};

/// A flow or a multigrid solver has a few dozen.
const MOST_KEPT_ROUTES: usize = 64;

/// The messages of one call.
pub(super) struct Shipment<'a, B: Memory> {
    depot: &'a Mutex<Depot<B>>,
    /// Each with the number of its field.
    routes: Vec<(usize, Arc<Route<B>>)>,
    /// What is sent and what is received, each message after the other.
    parcels: [Option<B::Parcel>; 2],
}

const SENT: usize = 0;
const RECEIVED: usize = 1;

/// Gives ghosts to the fields that need some, and gives what has arrived for those. It is collective
/// if any read may leave the box, and then calls `meanwhile` while the messages travel.
///
/// `reads` has those of each field.
pub(super) fn exchange_halos<'a, B: Memory>(
    (backend, ranks): (&'a B, &Ranks),
    work: &mut SiteWork<'_, B>,
    reads: &[Vec<Read>],
    meanwhile: &mut dyn FnMut(&mut SiteWork<'_, B>),
) -> Result<Option<Shipment<'a, B>>> {
    let halo = |(field, reads): (&Operand<'_, B>, &Vec<Read>)| Halo::new(field.layout, reads);
    let halos: Vec<_> = work.fields.iter().zip(reads).map(halo).collect();
    if halos.iter().all(Option::is_none) {
        return Ok(None);
    }
    let shapes = work.fields.iter().map(|field| {
        (field.layout.part().lattice(), field.layout.part().grid(), field.precision.bytes())
    });
    let purpose = ("halos", shapes.collect::<Vec<_>>(), reads);
    let mut shipment = None;
    let messages = Shipment::pack(backend, work, halos, reads)
        .and_then(|packed| shipment.insert(packed).hand_over(backend, ranks));
    let ([sent, received], collective) = ranks.begin_collective(purpose, messages, &mut [])?;
    collective.exchange(&sent, &received, &mut || meanwhile(work));
    Ok(shipment)
}

impl<'a, B: Memory> Shipment<'a, B> {
    fn pack(
        backend: &'a B,
        work: &mut SiteWork<'_, B>,
        halos: Vec<Option<Halo>>,
        reads: &[Vec<Read>],
    ) -> Result<Self> {
        let (sites, mut routes) = (work.layout.geometry(), Vec::new());
        let depot = || &**backend.depot().as_ref().expect("only ranks cut a lattice");
        for (k, (field, halo)) in work.fields.iter_mut().zip(halos).enumerate() {
            let Some(mut halo) = halo else { continue };
            field.layout.part().check_not_given("a stencil")?;
            if !field.placement.is_packed() {
                return Err(ShapeError::halo_order(field.placement.order).into());
            }
            routes.push((k, route(backend, depot(), field, &halo, &reads[k])?));
            let buffer = backend.scratch(halo.slots.len() * field.site_bytes())?;
            if sites.x_direction() > field.layout.geometry().x_direction() {
                halo = halo.with_fifth_dimension(sites.extents()[0]);
            }
            field.ghosts = Some(Box::new(Ghosts { halo, buffer }));
        }
        let parcels = std::mem::take(&mut unpoisoned(depot().lock()).parcels);
        let mut shipment = Self { depot: depot(), routes, parcels };
        let Self { routes, parcels, .. } = &mut shipment;
        for (way, parcel) in parcels.iter_mut().enumerate() {
            let bytes = messages(routes, way).map(|(.., selection, _)| room(selection)).sum();
            parcel.take_if(|parcel| B::bytes(parcel) < bytes);
            if parcel.is_none() {
                *parcel = Some(backend.parcel(bytes)?);
            }
        }
        let parcel = parcels[SENT].as_deref_mut().expect("it has both parcels");
        for (field, _, selection, start) in messages(routes, SENT) {
            backend.gather(work.fields[field].access.memory(), selection, (parcel, start))?;
        }
        Ok(shipment)
    }

    fn hand_over(&mut self, backend: &B, ranks: &Ranks) -> Result<[Vec<Message<'_>>; 2]> {
        let mut all = [Vec::new(), Vec::new()];
        for (way, parcel) in self.parcels.iter_mut().flatten().enumerate() {
            let mut rest = backend.hand_over(parcel)?;
            for (_, rank, selection, _) in messages(&self.routes, way) {
                all[way].push(rest.split_off(ranks.holder(rank), room(selection)));
            }
        }
        Ok(all)
    }

    /// Puts what has arrived in the ghosts.
    pub(super) fn unpack(self, backend: &B, fields: &mut [Operand<'_, B>]) -> Result<()> {
        let parcel = self.parcels[RECEIVED].as_deref().expect("it has both parcels");
        messages(&self.routes, RECEIVED).try_for_each(|(field, _, selection, start)| {
            let ghosts = fields[field].ghosts.as_mut().expect("it asked for the message");
            backend.scatter(&mut ghosts.buffer, selection, (parcel, start))
        })
    }
}

impl<B: Memory> Drop for Shipment<'_, B> {
    fn drop(&mut self) {
        std::mem::swap(&mut unpoisoned(self.depot.lock()).parcels, &mut self.parcels);
    }
}

/// Those that go one way: for each its field, the other box, its sites, and where it starts in the parcel.
fn messages<B: Memory>(
    routes: &[(usize, Arc<Route<B>>)],
    way: usize,
) -> impl Iterator<Item = (usize, usize, &Selection<B>, usize)> {
    let all = routes.iter().flat_map(move |(field, route)| {
        [&route.sent, &route.received][way].iter().map(move |message| (*field, message))
    });
    all.scan(0, |end, (field, (rank, selection))| {
        Some((field, *rank, selection, std::mem::replace(end, *end + room(selection))))
    })
}

/// The next message must be aligned for any real.
fn room<B: Memory>(selection: &Selection<B>) -> usize {
    selection.bytes().next_multiple_of(size_of::<f64>())
}

fn route<B: Memory>(
    backend: &B,
    depot: &Mutex<Depot<B>>,
    &Operand { layout, precision, reals, .. }: &Operand<'_, B>,
    halo: &Halo,
    reads: &[Read],
) -> Result<Arc<Route<B>>> {
    let (key, routes) =
        ((layout.clone(), precision, reals, reads.to_vec()), &mut unpoisoned(depot.lock()).routes);
    if let Some(known) = routes.iter().position(|route| route.key == key) {
        routes[..=known].rotate_right(1);
        return Ok(routes[0].clone());
    }
    // `first_slot` is where the memory starts that the pieces are in.
    let selections = |pieces: Vec<Piece>, first_slot| {
        let pieces =
            pieces.into_iter().filter(|piece| piece.slots.len() * piece.components.len() > 0);
        let select = |Piece { rank, mut slots, components }| {
            for slot in &mut slots {
                *slot =
                    layout.offset(*slot - first_slot, reals) + components.start * layout.lanes();
            }
            Ok((
                rank,
                Selection::new(backend, &slots, [components.len(), layout.lanes()], precision)?,
            ))
        };
        pieces.map(select).collect::<Result<_>>()
    };
    let Trade { sent, received } = Trade::new(layout, halo, reads, host_memory::reserve)?;
    let route = Route {
        key,
        sent: selections(sent, 0)?,
        received: selections(received, halo.slots.start)?,
    };
    routes.truncate(MOST_KEPT_ROUTES - 1);
    routes.insert(0, route.into());
    Ok(routes[0].clone())
}
