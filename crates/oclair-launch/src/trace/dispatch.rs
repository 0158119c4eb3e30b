//! Dispatches events to users' observers: each of the interpreter's batch events becomes one for each
//! work-item.

use oclair_ir::{self as ir, AddressSpace, Collective};
use oclair_mir::ssa::{CollectiveOp, Object, TracePoint};
use oclair_observe::{Event, Kind, Space};

use super::{Observers, Operation};
use oclair_sim::NdRange;
use oclair_sim::diagnostics::Symboliser;
use oclair_sim::interpreter::code::{Action, CollectiveCode};
use oclair_sim::interpreter::machine::Machine;
use oclair_sim::interpreter::mask::Mask;
use oclair_sim::interpreter::observe::{AccessEvent, Observer, PackObserver};
use oclair_sim::interpreter::run::Run;

#[derive(Clone, Copy)]
pub struct EventDispatcher<'a> {
    module: &'a ir::Module,
    kernel: &'a ir::Kernel,
    range: &'a NdRange,
    pub observers: &'a Observers,
}

impl<'a> EventDispatcher<'a> {
    pub fn start(
        module: &'a ir::Module,
        kernel: &'a ir::Kernel,
        range: &'a NdRange,
        observers: &'a Observers,
    ) -> Self {
        let dispatcher = Self { module, kernel, range, observers };
        observers.notify(&dispatcher.event(Kind::KernelBegin));
        dispatcher
    }

    pub fn finish(self) {
        self.observers.notify(&self.event(Kind::KernelEnd));
    }

    fn event(self, kind: Kind) -> Event<'a> {
        let mut event = Event::new(kind);
        event.kernel = &self.kernel.name;
        (event.global_size, event.local_size) = (self.range.global, self.range.local);
        event
    }

    fn event_at(self, kind: Kind, span: ir::Span, name: &'a str) -> Event<'a> {
        let (mut event, place) =
            (self.event(kind), self.module.sources[span.file].presumed(span.start..span.end));
        ir::Position { line: event.line, column: event.column } = place.start;
        (event.file, event.name) = (place.file, name);
        event
    }

    fn notify_groups(self, machine: &Machine<'_>, kind: Kind) {
        let mut event = self.event(kind);
        for group in 0..machine.groups.count {
            event.group = machine.group_id(group).map(u64::from);
            self.observers.notify(&event);
        }
    }

    fn notify_lanes(self, machine: &Machine<'_>, lanes: Mask, event: Event<'_>) {
        if self.observers.want(event.kind) {
            lanes.lanes().for_each(|lane| self.notify_lane(machine, lane, event));
        }
    }

    fn notify_lane(self, machine: &Machine<'_>, lane: usize, mut event: Event<'_>) {
        event.group = machine.group_id(machine.code.layout.locate(machine.batch, lane).0).map(u64::from);
        event.work_item = machine.global_id(lane);
        self.observers.notify(&event);
    }
}

fn kind_of(action: &Action) -> Kind {
    match action {
        Action::Load => Kind::Load,
        Action::Store => Kind::Store,
        Action::Atomic(_) => Kind::Atomic,
    }
}

impl Observer for EventDispatcher<'_> {
    fn wants_access(&self, run: &Run<'_>, index: usize) -> bool {
        let code = &run.code.accesses[index];
        code.is_in_source() && self.observers.want(kind_of(&code.action))
    }

    fn needs_one_thread(&self) -> bool {
        true
    }

    fn pack_observer<'a>(&'a self, _: &'a Run<'a>) -> Option<Box<dyn PackObserver + 'a>> {
        Some(Box::new(*self))
    }
}

impl PackObserver for EventDispatcher<'_> {
    fn start(&mut self, machine: &Machine<'_>) {
        self.notify_groups(machine, Kind::GroupBegin);
    }

    fn end(&mut self, machine: &Machine<'_>) {
        self.notify_groups(machine, Kind::GroupEnd);
    }

    fn trace(&mut self, machine: &Machine<'_>, index: usize) {
        let (dispatcher, module) = (*self, self.module);
        let notify = |event: Event<'_>| dispatcher.notify_lanes(machine, machine.active, event);
        match machine.code.traces[index] {
            TracePoint::Begin => notify(self.event(Kind::WorkItemBegin)),
            TracePoint::End => notify(self.event(Kind::WorkItemEnd)),
            TracePoint::TracedBlock(traced) => {
                if let Some(span) = traced.statement(module).filter(|_| self.observers.want(Kind::Statement))
                {
                    notify(self.event_at(Kind::Statement, span, &module.functions[traced.function].name));
                }
                if self.observers.want(Kind::Operation) {
                    for operation in Operation::all_in(traced, module) {
                        notify(dispatcher.event_at(Kind::Operation, operation.span, &operation.name));
                    }
                }
            }
            TracePoint::Arm(..) => {}
        }
    }

    fn collective(&mut self, machine: &Machine<'_>, collective: &CollectiveCode) {
        if collective.op == CollectiveOp::Barrier(Collective::WorkGroup) {
            let site = machine.code.sites[collective.site];
            let mut event =
                self.event_at(Kind::Barrier, site.span, &self.module.functions[site.function].name);
            for (flags, lanes) in machine.registers.by_value(collective.operands[0], machine.active) {
                event.flags = flags as u32 % (1 << CollectiveOp::SCOPE_SHIFT);
                self.notify_lanes(machine, lanes, event);
            }
        }
    }

    fn access(&mut self, machine: &Machine<'_>, access: &AccessEvent<'_>) {
        let &AccessEvent { code, region, lanes } = access;
        let kind = kind_of(&code.action);
        if !self.observers.want(kind) || matches!(region.object, Object::Scratch(_)) {
            return;
        }
        let symboliser = Symboliser { module: self.module, kernel: self.kernel, run: machine.run };
        let quoted = symboliser.name(region.object);
        let name = quoted.strip_prefix('`').and_then(|name| name.strip_suffix('`')).unwrap_or_default();
        let mut event = self.event_at(kind, machine.code.sites[code.access.site].span, name);
        event.size = code.access.bytes() as u64;
        event.space = Some(match region.space {
            AddressSpace::Global | AddressSpace::Generic => Space::Global,
            AddressSpace::Constant => Space::Constant,
            AddressSpace::Local => Space::Local,
            AddressSpace::Private => Space::Private,
        });
        for lane in lanes.lanes() {
            let (mut event, offset) = (event, code.offset.of_lane(&machine.registers, lane));
            let data = data(machine, access, lane, offset);
            (event.address, event.offset, event.data) = (region.address + offset, offset, &data);
            self.notify_lane(machine, lane, event);
        }
    }
}

/// What a lane read or wrote. Memory cannot tell the latter, since another lane may have written there too.
fn data(machine: &Machine<'_>, access: &AccessEvent<'_>, lane: usize, offset: u64) -> Vec<u8> {
    let code = access.code;
    let bytes =
        |source| machine.registers.get(source, lane).to_le_bytes().into_iter().take(code.access.size.into());
    match &code.action {
        Action::Load => {
            let memory = machine.memory(access.region);
            let byte = |k| machine.load::<u8>(memory, offset + k, lane).unwrap_or(0) as u8;
            (0..code.access.bytes() as u64).map(byte).collect()
        }
        Action::Store => {
            code.components.iter().flat_map(|component| bytes(code.operand_of(component))).collect()
        }
        Action::Atomic(atomic) => bytes(atomic.result).collect(),
    }
}
