//! Fetches the sites of other ranks that a site function reads, through host memory.

use latsum_lattice::halo::{Halo, Piece, Read, Trade};

use super::Ranks;
use crate::backend::{Engine, Operand};
use crate::{Precision, Result, host_memory};

/// A field's ghosts, laid out as the field is. Only what is read has been set.
pub(crate) struct Ghosts<B: Engine> {
    /// It takes the coordinates of the visited sites.
    pub(crate) halo: Halo,
    pub(crate) buffer: B::Buffer,
}

/// Some components of some sites in packed memory. In a message they go site after site.
pub(crate) struct Selection {
    /// Where the first of each site lies, in reals.
    pub(crate) offsets: Vec<usize>,
    /// They lie `lanes` apart.
    pub(crate) components: usize,
    pub(crate) lanes: usize,
    pub(crate) precision: Precision,
}

struct Message {
    field: usize,
    rank: usize,
    selection: Selection,
    /// Whole words, so that it is aligned for any real.
    words: Vec<u64>,
}

impl Message {
    /// `first_slot` is where the memory starts that the piece is in.
    fn new<B: Engine>(
        (field, operand): (usize, &Operand<'_, B>),
        Piece { rank, slots, components }: Piece,
        first_slot: usize,
    ) -> Result<Self> {
        let (lanes, precision) = (operand.layout.lanes(), operand.precision);
        let offset = |slot| operand.layout.offset(slot - first_slot, operand.reals);
        let offsets =
            slots.into_iter().map(|slot| offset(slot) + components.start * lanes).collect();
        let selection = Selection { offsets, components: components.len(), lanes, precision };
        let words = host_memory::filled(0, selection.bytes().div_ceil(size_of::<u64>()))?;
        Ok(Self { field, rank, selection, words })
    }

    fn bytes(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.selection.bytes()]
    }
}

impl Selection {
    pub(crate) fn bytes(&self) -> usize {
        self.offsets.len() * self.components * self.precision.bytes()
    }

    /// Checks that it has some reals, and all of them in memory of this size.
    pub(crate) fn assert_within(&self, bytes: usize) {
        let last = self.offsets.iter().max().expect("it has sites");
        assert!((last + (self.components - 1) * self.lanes) * self.precision.bytes() < bytes);
    }
}

/// What has come from other ranks, and is not yet in the ghosts.
#[derive(Default)]
pub(crate) struct Arrivals(Vec<Message>);

/// Gives ghosts to the fields that need some. `reads` has those of each field, and `fifth_dimension`
/// is that of the visited sites. It is collective if any read may leave the box.
pub(crate) fn exchange_halos<B: Engine>(
    backend: &B,
    ranks: &Ranks,
    fields: &mut [Operand<'_, B>],
    reads: &[Vec<Read>],
    fifth_dimension: Option<usize>,
) -> Result<Arrivals> {
    let halo = |(field, reads): (&Operand<'_, B>, &Vec<Read>)| Halo::new(field.layout, reads);
    let halos: Vec<_> = fields.iter().zip(reads).map(halo).collect();
    if halos.iter().all(Option::is_none) {
        return Ok(Arrivals::default());
    }
    let (mut sent, mut received) = (Vec::new(), Vec::new());
    let packed = fields.iter_mut().zip(halos).enumerate().try_for_each(|(k, (field, halo))| {
        let Some(mut halo) = halo else { return Ok(()) };
        let trade = Trade::new(field.layout, &halo, &reads[k], host_memory::reserve)?;
        let has_reals = |piece: &Piece| !piece.slots.is_empty() && !piece.components.is_empty();
        for piece in trade.sent.into_iter().filter(has_reals) {
            let mut message = Message::new((k, field), piece, 0)?;
            let Message { selection, words, .. } = &mut message;
            backend.gather(field.access.memory(), selection, bytemuck::cast_slice_mut(words))?;
            sent.push(message);
        }
        for piece in trade.received.into_iter().filter(has_reals) {
            received.push(Message::new((k, field), piece, halo.slots.start)?);
        }
        let buffer = backend.zeroed(halo.slots.len() * field.site_bytes())?;
        if let Some(extent) = fifth_dimension.filter(|_| field.layout.geometry().x_direction() == 0)
        {
            halo = halo.with_fifth_dimension(extent);
        }
        field.ghosts = Some(Box::new(Ghosts { halo, buffer }));
        Ok::<_, crate::Error>(())
    });
    let shapes = fields.iter().map(|field| {
        (field.layout.part().lattice(), field.layout.part().grid(), field.precision.bytes())
    });
    let ((), meeting) =
        ranks.meet(("halos", shapes.collect::<Vec<_>>(), reads), packed, &mut [])?;
    meeting.exchange(
        sent.iter_mut().map(|message| (message.rank, &*message.bytes())).collect(),
        received.iter_mut().map(|message| (message.rank, message.bytes())).collect(),
    );
    Ok(Arrivals(received))
}

impl Arrivals {
    pub(crate) fn unpack<B: Engine>(
        self,
        backend: &B,
        fields: &mut [Operand<'_, B>],
    ) -> Result<()> {
        self.0.into_iter().try_for_each(|Message { field, selection, words, .. }| {
            let ghosts = fields[field].ghosts.as_mut().expect("it asked for the message");
            backend.scatter(&mut ghosts.buffer, &selection, bytemuck::cast_slice(&words))
        })
    }
}
