//! Fetches the sites of other ranks that a site function reads, through host memory.

use latsum_lattice::ShapeError;
use latsum_lattice::halo::{Halo, Piece, Read, Trade};

use crate::base::host_memory::{self, Scratch};
use crate::error::Result;
use crate::ranks::Ranks;
use crate::work::{Ghosts, Memory, Operand, Selection};

struct Message {
    field: usize,
    rank: usize,
    selection: Selection,
}

impl Message {
    /// `first_slot` is where the memory starts that the piece is in. A piece may have no reals.
    fn new<B: Memory>(
        (field, operand): (usize, &Operand<'_, B>),
        Piece { rank, mut slots, components }: Piece,
        first_slot: usize,
    ) -> Option<Self> {
        let (lanes, precision) = (operand.layout.lanes(), operand.precision);
        for slot in &mut slots {
            *slot =
                operand.layout.offset(*slot - first_slot, operand.reals) + components.start * lanes;
        }
        let selection =
            Selection { offsets: slots, components: components.len(), lanes, precision };
        (selection.bytes() > 0).then_some(Self { field, rank, selection })
    }

    /// The next must be aligned for any real.
    fn room(&self) -> usize {
        self.selection.bytes().next_multiple_of(size_of::<f64>())
    }
}

/// Messages, with their bytes one after the other.
pub(crate) struct Messages(Vec<Message>, Scratch);

impl Messages {
    fn new(messages: Vec<Message>) -> Result<Self> {
        Scratch::new(messages.iter().map(Message::room).sum()).map(|bytes| Self(messages, bytes))
    }

    fn messages(&mut self) -> impl Iterator<Item = (&Message, &mut [u8])> {
        let mut rest = &mut self.1[..];
        self.0.iter().map(move |message| {
            let room = rest.split_off_mut(..message.room()).expect("each has its room");
            (message, &mut room[..message.selection.bytes()])
        })
    }

    /// Puts what has arrived in the ghosts.
    pub(crate) fn unpack<B: Memory>(
        mut self,
        backend: &B,
        fields: &mut [Operand<'_, B>],
    ) -> Result<()> {
        self.messages().try_for_each(|(message, bytes)| {
            let ghosts = fields[message.field].ghosts.as_mut().expect("it asked for the message");
            backend.scatter(&mut ghosts.buffer, &message.selection, bytes)
        })
    }
}

/// Gives ghosts to the fields that need some, and gives what has arrived for those. It is collective
/// if any read may leave the box.
///
/// `reads` has those of each field, and `fifth_dimension` is that of the visited sites.
pub(crate) fn exchange_halos<B: Memory>(
    backend: &B,
    ranks: &Ranks,
    fields: &mut [Operand<'_, B>],
    reads: &[Vec<Read>],
    fifth_dimension: Option<usize>,
) -> Result<Option<Messages>> {
    let halo = |(field, reads): (&Operand<'_, B>, &Vec<Read>)| Halo::new(field.layout, reads);
    let halos: Vec<_> = fields.iter().zip(reads).map(halo).collect();
    if halos.iter().all(Option::is_none) {
        return Ok(None);
    }
    let packed = pack(backend, fields, halos, reads, fifth_dimension);
    let shapes = fields.iter().map(|field| {
        (field.layout.part().lattice(), field.layout.part().grid(), field.precision.bytes())
    });
    let purpose = ("halos", shapes.collect::<Vec<_>>(), reads);
    let ([mut sent, mut received], collective) =
        ranks.begin_collective(purpose, packed, &mut [])?;
    collective.exchange(
        sent.messages().map(|(message, bytes)| (ranks.holder(message.rank), &*bytes)).collect(),
        received.messages().map(|(message, bytes)| (ranks.holder(message.rank), bytes)).collect(),
    );
    Ok(Some(received))
}

/// What is to be sent, and room for what will arrive.
fn pack<B: Memory>(
    backend: &B,
    fields: &mut [Operand<'_, B>],
    halos: Vec<Option<Halo>>,
    reads: &[Vec<Read>],
    fifth_dimension: Option<usize>,
) -> Result<[Messages; 2]> {
    let (mut sent, mut received) = (Vec::new(), Vec::new());
    for (k, (field, halo)) in fields.iter_mut().zip(halos).enumerate() {
        let Some(mut halo) = halo else { continue };
        field.layout.part().check_not_given("a stencil")?;
        if !field.placement.is_packed() {
            return Err(ShapeError::halo_order(field.placement.order).into());
        }
        let trade = Trade::new(field.layout, &halo, &reads[k], host_memory::reserve)?;
        let message = |piece, first_slot| Message::new((k, field), piece, first_slot);
        sent.extend(trade.sent.into_iter().filter_map(|piece| message(piece, 0)));
        received.extend(
            trade.received.into_iter().filter_map(|piece| message(piece, halo.slots.start)),
        );

        let buffer = backend.scratch(halo.slots.len() * field.site_bytes())?;
        if let Some(extent) = fifth_dimension.filter(|_| field.layout.geometry().x_direction() == 0)
        {
            halo = halo.with_fifth_dimension(extent);
        }
        field.ghosts = Some(Box::new(Ghosts { halo, buffer }));
    }
    let mut sent = Messages::new(sent)?;
    for (Message { field, selection, .. }, bytes) in sent.messages() {
        backend.gather(fields[*field].access.memory(), selection, bytes)?;
    }
    Ok([sent, Messages::new(received)?])
}
