//! Gathers what a site function works on, checks that it fits together, and starts the work.

use std::any::TypeId;
use std::cell::{OnceCell, RefCell};
use std::hash::Hash;
use std::ops::Range;
use std::rc::Rc;

use latsum_lattice::blocks::Blocks;
use latsum_lattice::halo::Read;
use latsum_lattice::{Geometry, Lanes, Layout, Precision, ShapeError, Site};
use once_cell::race::OnceBox;

use super::checks::Checks;
use super::halos::exchange_halos;
use super::site_probe::Accesses;
use super::{Bins, Logged, Needs, Operation, Request, SiteProbe, Stored, StoredMut};
use crate::backend::{Backend, Deferred, ProductSkeleton, SiteFunction};
use crate::base::{Stack, with_default_float_mode};
use crate::cpu::Step;
use crate::error::{Error, Result};
use crate::gpu::Recorder;
use crate::logbook::{self, Detail, Entry};
use crate::ranks::{Ranks, SINGLE};
use crate::work::{
    Arguments, Operand, Pending, PerField, SiteSignature, SiteWork, Stray, Table, Totals, Zone,
};

/// Where a function runs that has no field.
fn one_site() -> &'static Layout {
    // A `LazyLock` would stay locked in a process that another thread forks meanwhile.
    static LAYOUT: OnceBox<Layout> = OnceBox::new();
    LAYOUT.get_or_init(|| {
        let layout = Geometry::new([1]).and_then(|site| Layout::new(&site, &Lanes::Count(1), 1));
        layout.expect("one site fits one lane").into()
    })
}

type Skeleton<'f, B> =
    dyn Fn(&B, &mut SiteWork<'_, B>, Option<Table<'_, B>>, Totals) -> Result<Pending<B>> + 'f;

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
    /// Tells the ranks' calls apart, and is what a log calls it.
    name: &'static str,
    /// What a log calls each field. One that is not read has none, as it may hold anything.
    labels: PerField<&'static str>,
    /// Whether the function names directions, which a dry run has to check.
    pub(crate) needs_probe: bool,
    /// Those take no memory, so there can be too many to visit.
    has_empty_sites: bool,
    needs: Needs,
    /// How many of the first fields have sites of one size, in an operation of latsum's own.
    like_fields: usize,
    /// Where the sums go, if not to the call's totals.
    bins: Option<Rc<RefCell<Bins<B>>>>,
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
            zone: Zone::All,
            blocks: None,
            kept: 0,
            in_rooms: 0,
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
            name: "site_fn",
            labels: PerField::new(),
            needs_probe: false,
            has_empty_sites: false,
            needs: Needs::Places,
            like_fields: usize::MAX,
            bins: None,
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

    fn use_backend(&mut self, backend: &'a B) {
        self.checks.use_backend(backend);
        let shared = self.ranks.get_or_insert(backend.ranks()).check_same(backend.ranks());
        self.checks.require(shared);
    }

    pub(crate) fn add_field(&mut self, backend: &'a B, operand: Operand<'a, B>) -> usize {
        self.use_backend(backend);
        self.work.fields.push(operand);
        self.work.fields.len() - 1
    }

    /// Adds a list of fields, which counts as one. It must not be empty.
    pub(crate) fn read_list<S: Site, L: Stored<S, B> + 'a>(
        &mut self,
        fields: impl IntoIterator<Item = &'a L>,
    ) {
        let mut is_local = false;
        let fields = fields.into_iter().inspect(|field| is_local |= field.packing().is_local);
        self.add_list(&mut fields.map(|field| (field.parts().0, field.operand())));
        self.is_local |= is_local;
    }

    pub(crate) fn write_list<S: Site>(&mut self, fields: &'a mut [impl StoredMut<S, B>]) {
        self.add_list(&mut fields.iter_mut().map(StoredMut::operand_mut));
    }

    fn add_list(&mut self, fields: &mut dyn Iterator<Item = (&'a B, Operand<'a, B>)>) {
        let (backend, mut first) = fields.next().expect("a list has fields");
        for (backend, field) in fields {
            self.use_backend(backend);
            self.checks.require(first.append(field).map_err(Into::into));
        }
        self.add_field(backend, Operand { is_listed: true, ..first });
    }

    /// Lets the fields that follow have sites of another size than the first.
    pub(crate) fn end_like_fields(&mut self) {
        self.like_fields = self.work.fields.len();
    }

    /// Adds a site-major field that has a site for each block.
    pub(crate) fn read_coarse<S: Site>(&mut self, field: &'a impl Stored<S, B>, blocks: Blocks) {
        self.end_like_fields();
        let number =
            self.add_field(field.parts().0, Operand { is_coarse: true, ..field.operand() });
        self.work.stencils.push(number);
        self.work.blocks = Some(blocks);
    }

    /// Lets a field be on other sites than the visited ones.
    pub(crate) fn reach(&mut self, field: usize) {
        self.work.stencils.push(field);
        self.needs_probe = true;
    }

    /// Adds a field that is read at other sites.
    pub(crate) fn read_near<S: Site>(&mut self, field: &'a impl Stored<S, B>) -> usize {
        let number = self.read(field);
        self.reach(number);
        number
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

    /// Lets `start` start the call, whose sums then go to the bins and not to its totals.
    pub(crate) fn start_in_bins(
        self,
        bins: Bins<B>,
        start: impl FnOnce(Self) -> Result<Pending<B>>,
    ) -> Result<Bins<B>> {
        let bins = Rc::new(RefCell::new(bins));
        start(Self { bins: Some(bins.clone()), ..self })?;
        Ok(Rc::into_inner(bins).expect("the call has ended").into_inner())
    }

    /// Makes room for the function to set this many numbers aside.
    pub(crate) fn keeping(mut self, numbers: usize) -> Self {
        self.work.kept = numbers;
        self
    }

    /// The first field that the call visits, once it has been checked.
    pub(crate) fn layout(&self) -> &'a Layout {
        self.work.layout
    }

    pub(crate) fn rounded_to(self, rounding: Option<Precision>) -> Self {
        Self { rounding, ..self }
    }

    /// Makes it one step of a larger call, which merges the ranks' results itself.
    pub(crate) fn local(self) -> Self {
        Self { is_local: true, ..self }
    }

    /// Names the operation, and its fields in the order in which they are added.
    pub(crate) fn named(mut self, name: &'static str, labels: &[&'static str]) -> Self {
        self.labels.extend_from_slice(labels);
        Self { name, ..self }
    }

    /// Names the last field, unless that has its name.
    pub(crate) fn label(&mut self, label: &'static str) {
        self.labels.resize(self.work.fields.len(), label);
    }

    /// Begins the call's entry in the log, once it has been checked.
    pub(crate) fn logged(&self, backend: &B, has_results: bool) -> Result<Logged> {
        let is_global = !self.is_local && !self.work.layout.part().is_given();
        let entry =
            Entry::begin(self.name, has_results, self.merging_ranks()).filter(|_| is_global);
        let labelled = if entry.is_some() { &self.labels[..] } else { &[] };
        let mut read =
            labelled.iter().zip(&self.work.fields).filter(|(label, _)| !label.is_empty());
        read.try_fold(Logged(entry), |logged, (label, field)| {
            logged.read_operand(label, backend, field)
        })
    }

    /// Notes that the function holds whole sites, arguments and terms, and not a number at a time.
    pub(crate) fn hold_whole_objects(&mut self, terms: usize) {
        let SiteWork { fields, arguments, largest_object, .. } = &mut self.work;
        let sites = fields.iter().map(|field| field.reals);
        *largest_object = sites.fold(terms.max(arguments.words.len()), usize::max);
    }

    /// Makes the dry run, if anything needs it.
    pub(crate) fn probe(&mut self, function: &dyn Fn(SiteProbe<'_>)) -> Result<()> {
        let accesses = (logbook::detail() == Some(Detail::Operands)).then(Accesses::default);
        if !self.needs_probe && accesses.is_none() {
            return Ok(());
        }
        let ((_, sites), fault) = (self.check()?, OnceCell::new());
        let SiteWork { layout, fields, arguments, .. } = &self.work;
        let noted = if layout.part().is_whole() { 0 } else { fields.len() };
        let reads = RefCell::new(vec![Vec::new(); noted]);
        let geometry_of = &|field: usize| fields[field].layout.part().lattice();
        let probe = SiteProbe {
            sites,
            geometry_of,
            reals_of: &|field| fields[field].reals,
            arguments: &arguments.words,
            fault: &fault,
            reads: &reads,
            accesses: accesses.as_ref(),
        };
        let dry_run = || function(probe);
        let stack = Stack::for_body(self.work.largest_object);
        self.record_failure(
            stack.and_then(|stack| stack.run(|| with_default_float_mode(dry_run))),
        )?;
        for (field, label) in self.labels.iter_mut().enumerate() {
            if accesses.as_ref().is_some_and(|accesses| !accesses.is_read(field)) {
                *label = "";
            }
        }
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
        for (k, field) in fields.iter().enumerate().filter(|(_, field)| !field.is_coarse) {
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
        self.launch(function.signature, &|backend, work, table, totals| {
            backend.for_each_site(&function, work, table, totals)
        })
    }

    /// All that need not be compiled for each function.
    fn launch(
        mut self,
        signature: SiteSignature,
        skeleton: &Skeleton<'_, B>,
    ) -> Result<Pending<B>> {
        let (backend, sites) = self.check()?;
        let logged = self.logged(backend, signature.sums + signature.maxima > 0)?;
        logged.end_with_pending(self.launch_checked((backend, sites), signature, skeleton)?)
    }

    #[inline]
    fn launch_checked(
        self,
        (backend, sites): (&'a B, &'a Geometry),
        signature: SiteSignature,
        skeleton: &Skeleton<'_, B>,
    ) -> Result<Pending<B>> {
        let request = self.request(signature);
        let is_empty = sites.volume() == 0 || self.work.batches == 0 || self.has_empty_sites;
        if is_empty && self.bins.is_none() {
            return request.zeros().map(Pending::from);
        }
        let mut work = self.work;
        let needs = if self.bins.is_some() { Needs::Places } else { self.needs };
        let line = needs.simplify(backend, &mut work, signature.streams > 0);
        let reads = if is_empty { &[][..] } else { &self.reads };
        let (overlaps, mut interior) =
            (B::KNOWS_ZONES && self.bins.is_none() && request.takes_parts(), None);
        let mut arrivals =
            exchange_halos((backend, request.ranks), &mut work, reads, &mut |work| {
                let mut ghosts = work.fields.iter().filter_map(|field| field.ghosts.as_ref());
                if overlaps && ghosts.all(|ghosts| ghosts.halo.has_interior()) {
                    work.zone = Zone::Interior;
                    interior = Some(
                        request.of_box().and_then(|totals| skeleton(backend, work, None, totals)),
                    );
                    work.zone = Zone::Rim;
                }
            })?;
        let mut unpack = |work: &mut SiteWork<'_, B>| {
            arrivals.take().map_or(Ok(()), |shipment| shipment.unpack(backend, &mut work.fields))
        };
        let Some(bins) = self.bins else {
            return request.fulfil(|totals| {
                let interior = interior.transpose()?;
                unpack(&mut work)?;
                let rest = match &line {
                    Some(line) => skeleton(backend, &mut line.regroup(work), None, totals),
                    None => skeleton(backend, &mut work, None, totals),
                };
                let Some(interior) = interior else { return rest };
                Ok(rest?.wait()?.absorb(&interior.wait()?).into())
            });
        };
        let run = &mut |table: Table<'_, B>, totals| {
            if work.fields.iter().any(|field| field.access.is_written()) {
                return Err(Error::BinnedWrite);
            }
            if is_empty {
                return Ok(totals);
            }
            unpack(&mut work)?;
            skeleton(backend, &mut work, Some(table), totals)?.wait()
        };
        let describe = |Stray { place, index }| {
            let site = sites.whole().coordinates(place as usize - 1).unwrap_or_default();
            (site.into_iter().map(|x| x as i64).collect(), f64::from_bits(index).to_string())
        };
        let mut bins = bins.borrow_mut();
        let purpose = (
            request.name,
            sites,
            request.part.grid(),
            bins.blocks.map(|blocks| blocks.strides.map(|stride| stride > 0)),
        );
        bins.fill(
            (backend, request.ranks.participants(request.is_local)),
            purpose,
            &describe,
            run,
        )?;
        Totals::new(None, 0, 0).map(Pending::from)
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

    /// Starts an operation that has one batch, may read neighbours, and holds at most so many numbers in rooms.
    pub(crate) fn start_stencil<O: Operation>(mut self, in_rooms: usize) -> Result<Pending<B>> {
        // Its directions are sound, so only halos call for a dry run.
        self.needs_probe = self.work.fields.iter().any(|field| !field.layout.part().is_whole());
        self.work.in_rooms = in_rooms;
        self.probe(&|site| O::apply::<f64, _>(site))?;
        self.start_function(O::function())
    }

    /// Starts a back end's own block product, with tiles of this shape.
    pub(crate) fn start_product(
        mut self,
        tile: [usize; 2],
        skeleton: ProductSkeleton<B>,
    ) -> Result<Pending<B>> {
        let signature = SiteSignature {
            identity: TypeId::of::<()>(),
            sums: 2 * tile[0] * tile[1],
            streams: 0,
            maxima: 0,
        };
        self.check_site_lengths()?;
        self.launch(signature, &|backend, work, _, totals| {
            skeleton(backend, tile, work, totals.into())
        })
    }

    fn check_site_lengths(&mut self) -> Result<()> {
        self.check()?;
        let Operand { reals, unit_reals, .. } = self.work.fields[0];
        for field in self.work.fields.iter().take(self.like_fields) {
            ShapeError::check_length("reals a site", reals, field.reals)?;
        }
        (self.work.largest_object, self.has_empty_sites) = (unit_reals, reals == 0);
        Ok(())
    }
}
