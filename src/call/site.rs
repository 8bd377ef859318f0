//! Gathers what a site function works on, checks that it fits together, and starts the work.

use std::cell::{OnceCell, RefCell};
use std::hash::Hash;
use std::ops::Range;

use latsum_lattice::halo::Read;
use latsum_lattice::{Geometry, Lanes, Layout, Precision, ShapeError, Site};
use once_cell::race::OnceBox;

use super::checks::Checks;
use super::halos::exchange_halos;
use super::{Needs, Operation, Request, SiteProbe, Stored, StoredMut};
use crate::backend::{Backend, Deferred, SiteFunction};
use crate::base::{Stack, with_default_float_mode};
use crate::cpu::Step;
use crate::error::{Error, Result};
use crate::gpu::Recorder;
use crate::ranks::{Ranks, SINGLE};
use crate::work::{Arguments, Operand, Pending, PerField, SiteSignature, SiteWork, Totals};

/// Where a function runs that has no field.
fn one_site() -> &'static Layout {
    // A `LazyLock` would stay locked in a process that another thread forks meanwhile.
    static LAYOUT: OnceBox<Layout> = OnceBox::new();
    LAYOUT.get_or_init(|| {
        let layout = Geometry::new([1]).and_then(|site| Layout::new(&site, &Lanes::Count(1), 1));
        layout.expect("one site fits one lane").into()
    })
}

type Skeleton<'f, B> = dyn Fn(&B, SiteWork<'_, B>, Totals) -> Result<Pending<B>> + 'f;

/// A call in the making.
pub struct SiteCall<'a, B: Backend> {
    work: SiteWork<'a, B>,
    pub(crate) checks: Checks<'a, B>,
    /// Those of its fields.
    ranks: Option<&'a Ranks>,
    /// Whether only this rank's sites count.
    is_local: bool,
    /// What the function reads of each field, if that may be on other ranks.
    reads: Vec<Vec<Read>>,
    rounding: Option<Precision>,
    /// Tells the ranks' calls apart.
    name: &'static str,
    /// Whether the function names directions, which a dry run has to check.
    pub(crate) needs_probe: bool,
    /// Those take no memory, so there can be too many to visit.
    has_empty_sites: bool,
    needs: Needs,
}

impl<'a, B: Backend> SiteCall<'a, B> {
    pub(crate) fn new() -> Self {
        let work = SiteWork {
            layout: one_site(),
            fields: PerField::new(),
            stencils: Vec::new(),
            arguments: Arguments::default(),
            batches: 1,
            axis: None,
            largest_object: 0,
            is_local_operation: false,
        };
        Self {
            work,
            checks: Checks::new(None),
            ranks: None,
            is_local: false,
            reads: Vec::new(),
            rounding: Some(Precision::F64),
            name: "",
            needs_probe: false,
            has_empty_sites: false,
            needs: Needs::Places,
        }
    }

    pub(crate) fn reading<S: Site>(field: &'a impl Stored<S, B>) -> Self {
        let mut call = Self::new();
        call.read(field);
        call
    }

    pub(crate) fn writing<S: Site>(field: &'a mut impl StoredMut<S, B>) -> Self {
        let mut call = Self::new();
        call.write(field);
        call
    }

    /// Gives the field's number.
    pub(crate) fn read<S: Site>(&mut self, field: &'a impl Stored<S, B>) -> usize {
        self.is_local |= field.packing().is_local;
        self.add_field(field.parts().0, field.operand())
    }

    pub(crate) fn write<S: Site>(&mut self, field: &'a mut impl StoredMut<S, B>) -> usize {
        let (backend, operand) = field.operand_mut();
        self.add_field(backend, operand)
    }

    fn add_field(&mut self, backend: &'a B, operand: Operand<'a, B>) -> usize {
        self.checks.use_backend(backend);
        let shared = self.ranks.get_or_insert(backend.ranks()).check_same(backend.ranks());
        self.checks.require(shared);
        self.work.fields.push(operand);
        self.work.fields.len() - 1
    }

    /// Lets a field be on other sites than the visited ones.
    pub(crate) fn reach(&mut self, field: usize) {
        self.work.stencils.push(field);
        self.needs_probe = true;
    }

    /// Lets the visited sites, which lack a field's last direction, reach one slice of it.
    pub(crate) fn reach_slice(&mut self, field: usize, time: usize) {
        self.reach(field);
        self.work.fields[field].time = Some(time);
    }

    /// Gives the position of the first word.
    pub(crate) fn pass(&mut self, words: impl IntoIterator<Item = u64>) -> usize {
        self.work.arguments.pass(words)
    }

    pub(crate) fn pass_deferred<T>(&mut self, result: &'a Deferred<T, B>) -> usize {
        self.checks.pass_deferred(result, &mut self.work.arguments)
    }

    /// The same for some of its sums.
    pub(crate) fn pass_sums<T>(&mut self, result: &'a Deferred<T, B>, sums: Range<usize>) {
        self.checks.pass_sums(result, sums, &mut self.work.arguments);
    }

    pub(crate) fn extend_key(&mut self, key: impl Hash) {
        key.hash(&mut self.work.arguments.key);
    }

    pub(crate) fn in_batches(mut self, batches: usize) -> Self {
        self.work.batches = batches;
        self
    }

    pub(crate) fn by_slice(mut self, axis: usize) -> Self {
        self.work.axis = Some(axis);
        self
    }

    pub(crate) fn rounded_to(self, rounding: Option<Precision>) -> Self {
        Self { rounding, ..self }
    }

    /// Makes it one step of a larger call, which merges the ranks' results itself.
    pub(crate) fn local(self) -> Self {
        Self { is_local: true, ..self }
    }

    /// Makes it an error for another rank to take part with a call of another name.
    pub(crate) fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    /// Notes that the function holds whole sites, arguments and terms, and not a number at a time.
    pub(crate) fn hold_whole_objects(&mut self, terms: usize) {
        let SiteWork { fields, arguments, largest_object, .. } = &mut self.work;
        let sites = fields.iter().map(|field| field.reals);
        *largest_object = sites.fold(terms.max(arguments.words.len()), usize::max);
    }

    /// Makes the dry run.
    pub(crate) fn probe(&mut self, function: &dyn Fn(SiteProbe<'_>)) -> Result<()> {
        let ((_, sites), fault) = (self.check()?, OnceCell::new());
        let SiteWork { layout, fields, .. } = &self.work;
        let noted = if layout.part().is_whole() { 0 } else { fields.len() };
        let reads = RefCell::new(vec![Vec::new(); noted]);
        let geometry_of = &|field: usize| fields[field].layout.part().lattice();
        let dry_run = || function(SiteProbe { sites, geometry_of, fault: &fault, reads: &reads });
        let stack = Stack::for_body(self.work.largest_object);
        self.record_failure(
            stack.and_then(|stack| stack.run(|| with_default_float_mode(dry_run))),
        )?;
        self.reads = reads.into_inner();
        // The halos are laid out for these reads, and a kernel with others would leave them.
        self.reads.hash(&mut self.work.arguments.key);
        Ok(fault.into_inner().map_or(Ok(()), Err)?)
    }

    pub(crate) fn merging_ranks(&self) -> &'a Ranks {
        self.ranks.unwrap_or(&SINGLE).participants(self.is_local)
    }

    fn record_failure<T>(&self, outcome: Result<T>) -> Result<T> {
        self.merging_ranks().record_failure(outcome)
    }

    pub(crate) fn check(&mut self) -> Result<(&'a B, &'a Geometry)> {
        let outcome = self.settle_sites();
        self.record_failure(outcome)
    }

    /// The visited sites are those of the fields that are not stencils.
    fn settle_sites(&mut self) -> Result<(&'a B, &'a Geometry)> {
        self.checks.outcome()?;
        let SiteWork { layout, fields, stencils, axis, .. } = &mut self.work;
        let rank = |&k: &usize| (stencils.contains(&k), !fields[k].access.is_written());
        if let Some(first) = (0..fields.len()).min_by_key(rank) {
            *layout = fields[first].layout;
        }
        let sites = layout.part().lattice();
        for (k, field) in fields.iter().enumerate() {
            let own = field.layout.part().lattice();
            let fits = match (stencils.contains(&k), field.access.is_written()) {
                (false, _) => own == sites,
                _ if field.time.is_some() => {
                    own.extents().split_last().is_some_and(|(_, space)| space == sites.extents())
                }
                (true, false) => sites.can_reach(own),
                (true, true) => own == sites || *own == sites.whole(),
            };
            if !fits {
                return Err(ShapeError::mismatch(sites, own).into());
            }
            layout.part().check_box_of(field.layout.part())?;
        }
        axis.map(|axis| sites.extent(axis)).transpose()?;
        Ok((self.checks.backend.ok_or(Error::NoBackend)?, sites))
    }

    pub(crate) fn start_function(
        self,
        function: SiteFunction<impl Fn(&Step<'_>) + Sync, impl Fn(Recorder<'_>)>,
    ) -> Result<Pending<B>> {
        self.launch(function.signature, &|backend, work, totals| {
            backend.for_each_site(&function, work, totals)
        })
    }

    /// All that need not be compiled for each function.
    fn launch(
        mut self,
        signature: SiteSignature,
        skeleton: &Skeleton<'_, B>,
    ) -> Result<Pending<B>> {
        let (backend, sites) = self.check()?;
        let request = self.request(signature);
        if sites.volume() == 0 || self.work.batches == 0 || self.has_empty_sites {
            return request.zeros().map(Pending::from);
        }
        let fifth_dimension = (sites.x_direction() > 0).then(|| sites.extents()[0]);
        let mut work = self.work;
        let line = self.needs.simplify(backend, &mut work, signature.streams > 0);
        let arrivals =
            exchange_halos(backend, request.ranks, &mut work.fields, &self.reads, fifth_dimension)?;
        request.fulfil(|totals| {
            arrivals.map_or(Ok(()), |messages| messages.unpack(backend, &mut work.fields))?;
            match &line {
                Some(line) => skeleton(backend, line.regroup(work), totals),
                None => skeleton(backend, work, totals),
            }
        })
    }

    fn request(&self, SiteSignature { sums, maxima, .. }: SiteSignature) -> Request<'a> {
        let SiteWork { layout, axis, batches, .. } = self.work;
        Request {
            ranks: self.ranks.unwrap_or(&SINGLE),
            part: layout.part(),
            is_local: self.is_local,
            axis,
            rounding: self.rounding,
            name: self.name,
            sums: batches.saturating_mul(sums),
            maxima: batches.saturating_mul(maxima),
        }
    }

    /// Starts an operation on fields whose sites are all of one size.
    pub(crate) fn start<O: Operation>(mut self) -> Result<Pending<B>> {
        (self.work.is_local_operation, self.needs) = (O::IS_LOCAL, O::NEEDS);
        self.check_site_lengths()?;
        self.start_function(O::function())
    }

    fn check_site_lengths(&mut self) -> Result<()> {
        self.check()?;
        let Operand { reals, unit_reals, .. } = self.work.fields[0];
        for field in &self.work.fields {
            ShapeError::check_length("reals a site", reals, field.reals)?;
        }
        (self.work.largest_object, self.has_empty_sites) = (unit_reals, reals == 0);
        Ok(())
    }
}
