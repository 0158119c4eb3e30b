//! What the virtual device does, as events in the terms of the source.
//!
//! Use this crate as `oclair::observe`. `include/oclair_plugin.h` declares the same events for C.
//!
//! Two hidden modules hold oclair's own C interfaces: `abi` that of plugins, and `extension` that of the OpenCL
//! extension `cl_oclair_findings`.

#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

#[doc(hidden)]
pub mod abi;
#[doc(hidden)]
pub mod extension;

/// Receives events about what the virtual device does. A closure that takes an [`Event`] is an observer of
/// every kind.
///
/// Calls come one at a time, but from any thread. The events of one work-item keep their order, while those of
/// different work-items interleave. An observer must not call OpenCL.
pub trait Observer: Send {
    /// Whether to receive events of this kind. It is asked once, and what nobody wants costs nothing.
    fn wants(&self, _kind: Kind) -> bool {
        true
    }

    /// Receives one event.
    fn observe(&mut self, event: &Event<'_>);
}

impl<F: FnMut(&Event<'_>) + Send> Observer for F {
    fn observe(&mut self, event: &Event<'_>) {
        self(event);
    }
}

/// What an [`Event`] reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::FromRepr)]
#[repr(u32)]
#[non_exhaustive]
pub enum Kind {
    /// A launch starts.
    KernelBegin,
    /// A launch has ended. Its findings follow.
    KernelEnd,
    /// A work-group starts.
    GroupBegin,
    /// A work-group has ended.
    GroupEnd,
    /// A work-item starts.
    WorkItemBegin,
    /// A work-item has ended.
    WorkItemEnd,
    /// A work-item starts a statement, or the condition or step of a loop.
    Statement,
    /// A work-item is about to compute something. A statement's operations are reported before its accesses.
    Operation,
    /// A work-item arrives at a work-group barrier, or at a function that needs the whole group.
    Barrier,
    /// A work-item has read memory. An access out of bounds is a finding instead.
    Load,
    /// A work-item has written memory.
    Store,
    /// A work-item has made an atomic access.
    Atomic,
    /// The host has made a buffer, an image or shared virtual memory.
    Allocate,
    /// What [`Kind::Allocate`] reported is gone.
    Free,
    /// A command reads bytes: for the host, or as the source of a copy.
    HostRead,
    /// A command writes bytes: from the host, by a fill, or as the target of a copy.
    HostWrite,
    /// The host maps bytes.
    Map,
    /// The host unmaps bytes.
    Unmap,
    /// A checker has found a defect.
    Finding,
}

/// The memory that an event concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::FromRepr)]
#[repr(u32)]
#[non_exhaustive]
pub enum Space {
    /// Buffers, images, shared virtual memory and program-scope variables.
    Global = 1,
    /// What kernels only read.
    Constant,
    /// What a work-group shares.
    Local,
    /// A work-item's arrays and records, and the variables whose address it takes.
    Private,
}

/// One thing that the device did. A field that does not apply to its kind is zero or empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event<'a> {
    /// What happened.
    pub kind: Kind,
    /// The name of the kernel that is running, or that a finding is about.
    pub kernel: &'a str,
    /// The global size of the launch.
    pub global_size: [u64; 3],
    /// The local size of the launch.
    pub local_size: [u64; 3],
    /// The id of the work-group.
    pub group: [u64; 3],
    /// The global id of the work-item.
    pub work_item: [u64; 3],
    /// The file of a statement, operation, barrier, access or finding.
    pub file: &'a str,
    /// Its line, from 1.
    pub line: u32,
    /// Its column, from 1.
    pub column: u32,
    /// The function of a statement or barrier; an operation as `--inst-counts` names it; the variable or
    /// parameter that is accessed; or the kind of a finding.
    pub name: &'a str,
    /// The message of a finding.
    pub message: &'a str,
    /// The memory that is accessed, allocated, transferred or mapped.
    pub space: Option<Space>,
    /// The address of its first byte, as a kernel sees it.
    pub address: u64,
    /// For a work-item's access, the bytes from the start of the object that `name` names.
    pub offset: u64,
    /// How many bytes; for a finding, how often it happened.
    pub size: u64,
    /// What a load read, a store wrote, or an atomic access found.
    pub data: &'a [u8],
    /// For a barrier, 1 if it orders local memory plus 2 if it orders global memory. For a map and its unmap,
    /// 1 if the host may write. For a finding, 1 if it is a warning.
    pub flags: u32,
}

impl Event<'_> {
    /// An event whose other fields are zero or empty.
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            kernel: "",
            global_size: [0; 3],
            local_size: [0; 3],
            group: [0; 3],
            work_item: [0; 3],
            file: "",
            line: 0,
            column: 0,
            name: "",
            message: "",
            space: None,
            address: 0,
            offset: 0,
            size: 0,
            data: &[],
            flags: 0,
        }
    }
}
