//! Handles and reference counts.
//!
//! A handle is the address of a word that points to the dispatch table. The ICD loader reads that word even
//! from a released handle, so it is never freed, only used again much later. The driver itself never follows
//! a handle: it looks the address up, so a wrong one cannot crash it.
//!
//! A handle stays valid while anything keeps its object alive. A client may release a program and then get
//! it back from one of its kernels.

use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::ffi::c_void;
use std::sync::{Arc, Weak};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::api::{DISPATCH, Dispatch};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::shared::{self, Shared};

/// How many later releases a released handle is still recognised for.
const QUARANTINE: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Kind {
    Context,
    #[strum(to_string = "command queue")]
    Queue,
    #[strum(to_string = "memory object")]
    Memory,
    Sampler,
    Program,
    Kernel,
    Event,
}

impl Kind {
    fn invalid(self, problem: &str) -> Error {
        let reason = format!("the {self} {problem}");
        match self {
            Self::Context => error!(CL_INVALID_CONTEXT, "{reason}"),
            Self::Queue => error!(CL_INVALID_COMMAND_QUEUE, "{reason}"),
            Self::Memory => error!(CL_INVALID_MEM_OBJECT, "{reason}"),
            Self::Sampler => error!(CL_INVALID_SAMPLER, "{reason}"),
            Self::Program => error!(CL_INVALID_PROGRAM, "{reason}"),
            Self::Kernel => error!(CL_INVALID_KERNEL, "{reason}"),
            Self::Event => error!(CL_INVALID_EVENT, "{reason}"),
        }
    }

    fn released(self) -> Error {
        Error { after_release: true, ..self.invalid("has been released") }
    }
}

/// Something that the client holds a counted reference to.
pub(crate) trait Object: Any + Send + Sync {
    fn kind() -> Kind
    where
        Self: Sized;

    fn handle(&self) -> &Handle;

    fn context(self: Arc<Self>) -> Arc<Context>;

    /// What tells it from others of its kind in a report of leaks.
    fn describe(&self) -> Option<String> {
        None
    }
}

struct Entry {
    kind: Kind,
    object: Weak<dyn Object>,
    context: Weak<Context>,
    /// Keeps the object alive while the client holds references.
    held: Option<Arc<dyn Object>>,
    references: u32,
    generation: u32,
}

struct Registry {
    entries: FxHashMap<usize, Entry>,
    /// The addresses whose objects are gone, oldest first.
    retired: VecDeque<usize>,
}

static REGISTRY: Shared<Registry> =
    Shared::new(Registry { entries: HashMap::with_hasher(FxBuildHasher), retired: VecDeque::new() });

/// An object's own claim on its address.
pub(crate) struct Handle(usize);

impl Handle {
    pub fn new() -> Self {
        let reused = REGISTRY.with(|registry| {
            (registry.retired.len() > QUARANTINE).then(|| registry.retired.pop_front()).flatten()
        });
        Self(reused.unwrap_or_else(|| Box::into_raw(Box::<&Dispatch>::new(&DISPATCH)).expose_provenance()))
    }

    pub fn raw(&self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.0)
    }

    /// The reference count to report: the client's, or 1 while only other objects hold it.
    pub fn references(&self) -> u32 {
        REGISTRY.with(|registry| registry.entries.get(&self.0).map_or(0, |entry| entry.references)).max(1)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        REGISTRY.with(|registry| registry.retired.push_back(self.0));
    }
}

/// Gives the client its first reference to an object.
pub(crate) fn publish<T: Object>(object: impl Into<Arc<T>>) -> *mut c_void {
    let object: Arc<T> = object.into();
    let raw = object.handle().raw();
    let entry = Entry {
        kind: T::kind(),
        object: Arc::<T>::downgrade(&object),
        context: Arc::downgrade(&object.clone().context()),
        held: Some(object),
        references: 1,
        generation: shared::generation(),
    };
    REGISTRY.with(|registry| registry.entries.insert(raw.addr(), entry));
    raw
}

fn with_entry<R>(raw: *mut c_void, kind: Kind, access: impl FnOnce(&mut Entry) -> Option<R>) -> Result<R> {
    let outcome = REGISTRY.with(|registry| match registry.entries.get_mut(&raw.addr()) {
        Some(entry) if entry.kind == kind => access(entry).ok_or_else(|| kind.released()),
        Some(entry) => Err(kind.invalid(&format!("is a handle of another kind ({})", entry.kind))),
        None if raw.is_null() => Err(kind.invalid("is NULL")),
        None => Err(kind.invalid("is not a handle of this platform")),
    });
    outcome.map_err(|error| error.about(raw))
}

/// The object behind a handle.
pub(crate) fn get<T: Object>(raw: *mut c_void) -> Result<Arc<T>> {
    let object: Arc<dyn Any + Send + Sync> = with_entry(raw, T::kind(), |entry| entry.object.upgrade())?;
    object.downcast().map_err(|_| T::kind().invalid("is of another kind"))
}

/// The objects behind a list of handles.
pub(crate) fn get_all<T: Object>(list: &[*mut c_void]) -> Result<Vec<Arc<T>>> {
    list.iter().map(|&raw| get(raw)).collect()
}

pub(crate) fn retain(raw: *mut c_void, kind: Kind) -> Result {
    with_entry(raw, kind, |entry| {
        if entry.held.is_none() {
            entry.held = Some(entry.object.upgrade()?);
        }
        entry.references = entry.references.saturating_add(1);
        Some(())
    })
}

pub(crate) fn release(raw: *mut c_void, kind: Kind) -> Result {
    let last_reference = with_entry(raw, kind, |entry| {
        entry.references = entry.references.checked_sub(1)?;
        Some(entry.held.take_if(|_| entry.references == 0))
    })?;
    drop(last_reference);
    Ok(())
}

/// The context that a handle belongs to, or did until it was released.
pub(crate) fn context_of(address: usize) -> Option<Arc<Context>> {
    REGISTRY.with(|registry| registry.entries.get(&address)?.context.upgrade())
}

/// The objects that this process made and still holds references to.
pub(crate) fn unreleased() -> Vec<(Kind, Arc<dyn Object>)> {
    REGISTRY.with(|registry| {
        let own = registry.entries.values().filter(|entry| entry.generation == shared::generation());
        own.filter_map(|entry| Some((entry.kind, entry.held.clone()?))).collect()
    })
}
