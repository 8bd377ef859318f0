//! What a back end provides: memory, and a few skeletons that operations are handed to.

use std::fmt;
use std::ops::Range;

use crate::exact::{self, Window};
use crate::host_memory::HostBuffer;
use crate::site_function::SiteFunction;
use crate::{ExactSum, Layout, Precision, Real, Result};

/// Where fields live and are reduced: [`Cpu`](crate::Cpu) or [`Cuda`](crate::Cuda).
///
/// A back end is a cheap handle, and can be shared between threads. Only latsum implements this.
#[expect(private_bounds, reason = "this seals the trait and hides the skeletons")]
pub trait Backend: Engine + Clone + fmt::Debug + Send + Sync + 'static {
    /// `"cpu"` or `"cuda"`.
    fn name(&self) -> &'static str;
}

/// Takes the sums of a reduction, in order.
pub(crate) trait Sink {
    /// The precision that the sums are wanted in, or `None` if they are wanted unrounded.
    fn rounding(&self) -> Option<Precision>;

    fn take(&mut self, sum: Window<'_>);

    /// Takes a sum that the back end has rounded as `rounding` asks.
    fn take_bits(&mut self, bits: u64);
}

impl<T: Real> Sink for Vec<T> {
    fn rounding(&self) -> Option<Precision> {
        Some(T::PRECISION)
    }

    fn take(&mut self, sum: Window<'_>) {
        self.push(sum.round());
    }

    fn take_bits(&mut self, bits: u64) {
        self.push(exact::from_bits(bits));
    }
}

impl Sink for Vec<ExactSum> {
    fn rounding(&self) -> Option<Precision> {
        None
    }

    fn take(&mut self, sum: Window<'_>) {
        self.push(ExactSum::new());
        self.last_mut().expect("just pushed").add_window(sum);
    }

    fn take_bits(&mut self, _: u64) {
        unreachable!("no rounding was asked for");
    }
}

pub(crate) trait Engine {
    /// Bytes in the back end's memory, aligned for any vector.
    type Buffer: Send + Sync;

    /// The most components that [`sum`](Self::sum) takes at once.
    const COMPONENTS_PER_PASS: usize;

    fn preferred_lanes(&self) -> usize;

    /// Runs host work, such as packing, on the threads that go with this back end.
    fn on_host<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R;

    fn zeroed(&self, bytes: usize) -> Result<Self::Buffer>;

    fn upload(&self, host: HostBuffer) -> Result<Self::Buffer>;

    /// Shows some bytes of a buffer in host memory.
    fn inspect<R>(
        &self,
        buffer: &Self::Buffer,
        bytes: Range<usize>,
        look: impl FnOnce(&[u8]) -> R,
    ) -> Result<R>;

    fn overwrite(&self, buffer: &mut Self::Buffer, offset: usize, bytes: &[u8]) -> Result<()>;

    /// Sums some components of a field that is not empty.
    fn sum(
        &self,
        layout: &Layout,
        field: Operand<&Self::Buffer>,
        components: Range<usize>,
        sink: &mut dyn Sink,
    ) -> Result<()>;

    /// Applies `F` to every site. Its terms are f64, so its sums cannot be had as f32.
    fn for_each_site<F: SiteFunction>(
        &self,
        call: SiteCall<'_, Self::Buffer>,
        sink: &mut dyn Sink,
    ) -> Result<()>;

    /// Applies a function that has no sums.
    fn map<F: SiteFunction>(&self, call: SiteCall<'_, Self::Buffer>) -> Result<()> {
        const { assert!(F::SUMS == 0) };
        if call.outputs.iter().all(|field| field.reals == 0) {
            return Ok(());
        }
        self.for_each_site::<F>(call, &mut Vec::<f64>::new())
    }
}

/// A field's memory: `[outer site][component][lane]`, with zeros in the padding.
#[derive(Clone, Copy)]
pub(crate) struct Operand<Buffer> {
    pub(crate) buffer: Buffer,
    pub(crate) precision: Precision,
    pub(crate) reals: usize,
}

impl<Buffer> Operand<Buffer> {
    pub(crate) fn site_bytes(&self) -> usize {
        self.reals * self.precision.bytes()
    }

    pub(crate) fn as_ref(&self) -> Operand<&Buffer> {
        Operand { buffer: &self.buffer, precision: self.precision, reals: self.reals }
    }

    pub(crate) fn map<Other>(self, convert: impl FnOnce(Buffer) -> Other) -> Operand<Other> {
        Operand { buffer: convert(self.buffer), precision: self.precision, reals: self.reals }
    }
}

/// What a site function works on. All the fields are in the one layout.
pub(crate) struct SiteCall<'a, Buffer> {
    pub(crate) layout: &'a Layout,
    pub(crate) inputs: Vec<Operand<&'a Buffer>>,
    pub(crate) outputs: Vec<Operand<&'a mut Buffer>>,
    pub(crate) arguments: &'a [u64],
}

impl<Buffer> SiteCall<'_, Buffer> {
    /// The skeletons index through raw pointers, and rely on this for their bounds.
    pub(crate) fn check_sizes(&self, bytes: impl Fn(&Buffer) -> usize) {
        let slots = self.layout.outer_sites() * self.layout.lanes();
        assert!(self.inputs.iter().all(|field| bytes(field.buffer) == slots * field.site_bytes()));
        assert!(self.outputs.iter().all(|field| bytes(field.buffer) == slots * field.site_bytes()));
    }
}
