//! Looks at a stopped work-item: its calls, its variables and the memory that it sees.

use std::ops::Range;

use oclair_ir::{self as ir, AddressSpace};
use oclair_mir::ssa::{Object, SiteId};

use super::{Byte, Name};
use oclair_launch::Kernel;
use oclair_sim::diagnostics::Symboliser;
use oclair_sim::interpreter::machine::{Machine, State};
use oclair_sim::interpreter::region::{Memory, Region};
use oclair_sim::memory::raw::Bytes;

/// A work-item of a group that is being stepped.
#[derive(Clone, Copy)]
pub struct WorkItem<'m, 'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) machine: &'m Machine<'a>,
    pub(super) site: Option<SiteId>,
}

/// A call that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The function.
    pub function: ir::FunctionId,
    /// Its statement, or the call that it is making.
    pub span: ir::Span,
}

/// An object that pointers can point into.
#[derive(Clone, Debug)]
pub struct Allocation {
    /// What findings call it.
    pub name: String,
    /// Its memory.
    pub space: AddressSpace,
    /// Where it lies there.
    pub addresses: Range<u64>,
}

/// The bytes at an address, and their shadow if they have one. `None` if they leave their region.
fn locate<'m>(machine: &'m Machine<'_>, address: u64, size: usize) -> Option<(Bytes<'m>, Option<Bytes<'m>>)> {
    let regions = &machine.run.regions;
    let number = regions.find(address).into();
    let offset = usize::try_from(address.checked_sub(regions.get(number).address)?).ok()?;
    let [bytes, shadow] =
        [regions.get(number), regions.shadow(number)].map(|region| match machine.memory(region) {
            Memory::Linear(memory) => memory.of_group(0).range(offset, size),
            Memory::Interleaved(_) => None,
        });
    Some((bytes?, shadow))
}

pub(super) fn read_bytes(machine: &Machine<'_>, address: u64, size: usize) -> Option<Vec<Byte>> {
    let (bytes, shadow) = locate(machine, address, size)?;
    let is_initialised =
        |at| shadow.and_then(|shadow| shadow.load::<1>(at)).is_none_or(|uninit_bits| uninit_bits == 0);
    Some(
        (0..size)
            .map(|at| bytes.load::<1>(at).filter(|_| is_initialised(at)).map(|byte| byte as u8))
            .collect(),
    )
}

impl<'a> WorkItem<'_, 'a> {
    /// Its global id.
    pub fn id(&self) -> [u64; 3] {
        self.machine.global_id(0)
    }

    /// Whether it has run to its end. Its frames are then those of its last statement.
    pub fn has_finished(&self) -> bool {
        self.machine.state == State::Done
    }

    /// Its calls, the innermost first.
    pub fn frames(&self) -> Vec<Frame> {
        let sites = &self.machine.code.sites;
        let chain = std::iter::successors(self.site, |&site| sites[site].caller);
        chain.map(|site| Frame { function: sites[site].function, span: sites[site].span }).collect()
    }

    /// Where a global is, or a variable of its current call of `function`.
    pub fn address_of(&self, function: ir::FunctionId, name: Name) -> Result<u64, String> {
        let module = self.kernel.program().module();
        let (object, text, is_reference) = match name {
            Name::Global(id) => (Object::Global(id), &module.globals[id].name, false),
            Name::Variable(id) => {
                let variable = &module.functions[function].variables[id];
                (Object::Variable(function, id), &variable.name, variable.is_reference)
            }
        };
        // The inlined copies of a variable share their memory, so any will do.
        let region =
            self.machine.run.regions.all().iter().find(|region| region.object == object && region.size > 0);
        let address = region.ok_or_else(|| format!("the kernel does not use `{text}`"))?.address;
        if !is_reference {
            return Ok(address);
        }
        Ok(self.read(address, 8)?.iter().rev().fold(0, |bits, byte| bits << 8 | u64::from(byte.unwrap_or(0))))
    }

    /// The bytes at an address, which must lie in one object.
    pub fn read(&self, address: u64, size: usize) -> Result<Vec<Byte>, String> {
        read_bytes(self.machine, address, size).ok_or_else(|| self.outside(address))
    }

    pub(super) fn write(&self, address: u64, new: &[Byte]) -> Result<(), String> {
        let (bytes, shadow) =
            locate(self.machine, address, new.len()).ok_or_else(|| self.outside(address))?;
        let (region, types) = (self.region(address), &self.kernel.program().module().types);
        let is_pointer_or_handle =
            |ty| types.value_type(ty).is_some() && !matches!(types[ty], ir::Type::Numeric(..));
        if region.space == AddressSpace::Private && region.ty.is_some_and(is_pointer_or_handle) {
            return Err(format!(
                "{} holds a pointer or a handle, which cannot be changed",
                self.name(region)
            ));
        }
        for (at, byte) in new.iter().enumerate() {
            bytes.store::<1>(at, byte.unwrap_or(0).into());
            shadow.and_then(|shadow| shadow.store::<1>(at, if byte.is_some() { 0 } else { 0xff }));
        }
        Ok(())
    }

    /// Every object that it can reach, by address.
    pub fn allocations(&self) -> Vec<Allocation> {
        let mut regions: Vec<_> = self.machine.run.regions.all().iter().filter(|it| it.size > 0).collect();
        regions.sort_by_key(|region| region.address);
        regions.into_iter().map(|region| self.allocation(region)).collect()
    }

    /// The object that an address is in, or near.
    pub fn allocation_at(&self, address: u64) -> Option<Allocation> {
        Some(self.region(address)).filter(|region| region.address != 0).map(|region| self.allocation(region))
    }

    fn allocation(&self, region: &Region<'_>) -> Allocation {
        let addresses = region.address..region.address + region.size as u64;
        Allocation { name: self.name(region), space: region.space, addresses }
    }

    pub(super) fn region(&self, address: u64) -> &'a Region<'a> {
        self.machine.run.regions.get(self.machine.run.regions.find(address).into())
    }

    fn name(&self, region: &Region<'_>) -> String {
        let (module, kernel) = (self.kernel.program().module(), self.kernel.signature());
        Symboliser { module, kernel, run: self.machine.run }.name(region.object)
    }

    fn outside(&self, address: u64) -> String {
        match self.allocation_at(address) {
            Some(Allocation { name, addresses, .. }) => {
                let (offset, size) =
                    (address.wrapping_sub(addresses.start).cast_signed(), addresses.end - addresses.start);
                format!("out of bounds at byte {offset} of {name}, which has {size}")
            }
            None => format!("there is no memory at {address:#x}"),
        }
    }
}
