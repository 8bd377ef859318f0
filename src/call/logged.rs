//! What the log is told of a call: its operands, and its totals.

use latsum_lattice::{Precision, Site};

use super::{Stored, fingerprint};
use crate::backend::Backend;
use crate::base::fingerprint::counted_bits;
use crate::base::{Fingerprint, Kind, with_default_float_mode};
use crate::error::Result;
use crate::logbook::{Entry, Results};
use crate::work::{Access, BufferOperand, Operand, Pending, Totals};

/// The entry of a call, if it has one.
#[derive(Default)]
pub(crate) struct Logged(pub(super) Option<Box<Entry>>);

impl Logged {
    /// For a call on the ranks of this field. There is no entry if it counts only a box, as its results then
    /// depend on the split.
    pub(crate) fn of<S: Site, B: Backend>(
        operation: &str,
        has_results: bool,
        field: &impl Stored<S, B>,
    ) -> Self {
        let is_global = field.packing().is_global();
        Self(Entry::begin(operation, has_results, field.parts().0.ranks()).filter(|_| is_global))
    }

    /// Adds a field that the call reads. If that is only a box, the call has no entry after all.
    pub(crate) fn read<S: Site, B: Backend>(
        self,
        name: &str,
        field: &impl Stored<S, B>,
    ) -> Result<Self> {
        match self.0 {
            Some(_) if field.packing().is_global() => {
                self.read_operand(name, field.parts().0, &field.operand())
            }
            _ => Ok(Self(None)),
        }
    }

    pub(crate) fn read_list<S: Site, B: Backend>(
        self,
        name: &str,
        fields: &[impl Stored<S, B>],
    ) -> Result<Self> {
        let mut listed =
            fields[..if self.0.is_some() { fields.len() } else { 0 }].iter().enumerate();
        listed.try_fold(self, |logged, (k, field)| logged.read(&format!("{name}[{k}]"), field))
    }

    pub(super) fn read_operand<B: Backend>(
        mut self,
        name: &str,
        backend: &B,
        field: &Operand<'_, B>,
    ) -> Result<Self> {
        let Some(entry) = &mut self.0 else { return Ok(self) };
        for (k, member) in [&field.access].into_iter().chain(&field.others).enumerate() {
            let name = if field.is_listed { &format!("{name}[{k}]") } else { name };
            entry.read(name, || {
                fingerprint(backend, field.alone_in(Access::Read(member.memory())), false)
            })?;
        }
        Ok(self)
    }

    pub(super) fn read_buffer<B: Backend>(
        mut self,
        backend: &B,
        buffer: &BufferOperand<'_, B>,
    ) -> Result<Self> {
        let (memory, label) = (buffer.access.memory(), &buffer.label);
        let fingerprint = || of_buffer(backend, memory, buffer.kind, &label.extents);
        self.0.iter_mut().try_for_each(|entry| entry.read(label.name, fingerprint)).map(|()| self)
    }

    pub(crate) fn is_wanted(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn end(self, fill: impl FnOnce(&mut Results)) -> Result<()> {
        self.0.map_or(Ok(()), |entry| entry.end(fill))
    }

    /// For results that make a field.
    pub(crate) fn end_with_field(
        self,
        fingerprint: impl FnOnce() -> Result<Fingerprint>,
    ) -> Result<()> {
        let Some(entry) = self.0 else { return Ok(()) };
        let fingerprint = fingerprint()?;
        entry.end(|results| results.field(fingerprint))
    }

    pub(crate) fn end_with_totals(self, totals: &Totals) -> Result<()> {
        self.end(|results| {
            match totals.rounding() {
                Some(Precision::F32) => {
                    totals.rounded::<f32>().for_each(|sum| results.number(sum.into()))
                }
                Some(_) => totals.rounded().for_each(|sum| results.number(sum)),
                None => totals.exact.iter().for_each(|sum| results.exact(sum)),
            }
            totals.maxima.iter().for_each(|leader| results.located(leader.located()));
        })
    }

    /// It waits for the results, so that entries keep the order of their calls.
    #[inline]
    pub(crate) fn end_with_pending<B: Backend>(self, pending: Pending<B>) -> Result<Pending<B>> {
        if self.is_wanted() {
            self.end_with_totals(&pending.wait_for_copy()?)?;
        }
        Ok(pending)
    }
}

/// That of a field with one number on each site. An integer counts by the bits of its `i64`.
pub(super) fn of_buffer<B: Backend>(
    backend: &B,
    memory: &B::Bytes,
    kind: Kind,
    extents: &[usize],
) -> Result<Fingerprint> {
    let word = |element: &[u8]| match kind {
        Kind::F32 => counted_bits(f64::from(bytemuck::pod_read_unaligned::<f32>(element))),
        Kind::F64 => counted_bits(bytemuck::pod_read_unaligned::<f64>(element)),
        Kind::I32 => i64::from(bytemuck::pod_read_unaligned::<i32>(element)) as u64,
        Kind::I64 => bytemuck::pod_read_unaligned(element),
    };
    let terms = backend.inspect(memory, 0..B::bytes(memory), |bytes| {
        let elements = bytes.chunks_exact(kind.bytes()).enumerate();
        with_default_float_mode(|| {
            elements.map(|(k, element)| Fingerprint::of_word(word(element), k)).sum()
        })
    });
    Ok(Fingerprint::of_shape(extents, 1) + terms?)
}
