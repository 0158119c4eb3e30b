//! Handles and reference counts.
//!
//! A handle is the address of a word that points to the dispatch table. The ICD loader reads that word even
//! from a released handle, so it is never freed, only used again much later. The driver itself never
//! dereferences a handle: it looks the address up, so a wrong one cannot crash it.
//!
//! A handle stays valid while anything keeps its object alive. A client may release a program and then get
//! it back from one of its kernels.

use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::dispatch::{Dispatch, RawHandle};
use crate::error::{Error, Result};
use crate::process::{Locked, fork};

/// How many later releases a released handle is still recognised for.
const QUARANTINE: usize = 1 << 14;

/// The kinds of object that have a reference count.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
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
        self.invalid("has been released").misuse()
    }
}

/// Something that the client holds a counted reference to.
pub trait Object: Any + Send + Sync {
    /// Its kind, which decides the status code for an invalid handle.
    fn kind() -> Kind
    where
        Self: Sized;

    /// The handle that the client knows it by.
    fn handle(&self) -> &Handle;

    /// The context that it belongs to, or itself if it is one.
    fn context(self: Arc<Self>) -> Arc<dyn Object>;

    /// The client has released its last reference. Other objects may keep it alive.
    fn released(&self) {}

    /// What distinguishes it from others of its kind in a report of leaks.
    fn describe(&self) -> Option<String> {
        None
    }
}

/// The word that a handle points to.
type Slot = &'static AtomicPtr<Dispatch>;

struct Entry {
    kind: Kind,
    object: Weak<dyn Object>,
    context: Weak<dyn Object>,
    /// Keeps the object alive while the client holds references.
    held: Option<Arc<dyn Object>>,
    references: u32,
    /// The [`fork::generation`] of the process that made it.
    generation: u32,
}

struct Registry {
    entries: FxHashMap<RawHandle, Entry>,
    /// The slots whose objects are gone, oldest first.
    retired: VecDeque<Slot>,
}

static REGISTRY: Locked<Registry> =
    Locked::new(Registry { entries: HashMap::with_hasher(FxBuildHasher), retired: VecDeque::new() });

/// An object's handle, which is reserved for it as long as it lives.
pub struct Handle(Slot);

impl Handle {
    /// The handle for a new [`Object`]. It becomes valid when an entry point hands the object to the client.
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        let reused = REGISTRY.with(|registry| {
            (registry.retired.len() > QUARANTINE).then(|| registry.retired.pop_front()).flatten()
        });
        Self(reused.unwrap_or_else(|| Box::leak(Box::default())))
    }

    /// The handle for a platform or a device. Those have no reference count and are not in the registry, so the
    /// driver recognises them itself, by comparing with [`Self::raw`].
    pub fn uncounted(dispatch: &'static Dispatch) -> Self {
        let handle = Self::new();
        handle.point_to(dispatch);
        handle
    }

    /// The handle as the client holds it.
    #[inline]
    pub fn raw(&self) -> RawHandle {
        RawHandle(self.0.as_ptr().cast())
    }

    /// The reference count to report: the client's, or 1 while only other objects hold it.
    pub fn references(&self) -> u32 {
        REGISTRY.with(|registry| registry.entries.get(&self.raw()).map_or(0, |entry| entry.references)).max(1)
    }

    #[inline]
    fn point_to(&self, dispatch: &'static Dispatch) {
        self.0.store(std::ptr::from_ref(dispatch).cast_mut(), Ordering::Release);
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        REGISTRY.with(|registry| registry.retired.push_back(self.0));
    }
}

static CREATION_HOOK: OnceLock<fn(RawHandle)> = OnceLock::new();

/// Has `hook` hear of each new handle, inside the call that makes it. Only the first hook counts.
pub fn on_creation(hook: fn(RawHandle)) {
    let _ = CREATION_HOOK.set(hook);
}

/// Gives the client its first reference to an object.
pub(crate) fn publish<T: Object>(object: Arc<T>, dispatch: &'static Dispatch) -> RawHandle {
    object.handle().point_to(dispatch);
    let raw = object.handle().raw();
    let entry = Entry {
        kind: T::kind(),
        object: Arc::<T>::downgrade(&object),
        context: Arc::downgrade(&object.clone().context()),
        held: Some(object),
        references: 1,
        generation: fork::generation(),
    };
    REGISTRY.with(|registry| registry.entries.insert(raw, entry));
    CREATION_HOOK.get().inspect(|hook| hook(raw));
    raw
}

fn with_entry<R>(raw: RawHandle, kind: Kind, access: impl FnOnce(&mut Entry) -> Option<R>) -> Result<R> {
    let outcome = REGISTRY.with(|registry| match registry.entries.get_mut(&raw) {
        Some(entry) if entry.kind == kind => access(entry).ok_or_else(|| kind.released()),
        Some(entry) => Err(kind.invalid(&format!("is a handle of another kind ({})", entry.kind))),
        None if raw.is_null() => Err(kind.invalid("is NULL")),
        None => Err(kind.invalid("is not a handle of this platform")),
    });
    outcome.map_err(|error| error.about(raw))
}

/// The object behind a handle.
pub fn get<T: Object>(raw: RawHandle) -> Result<Arc<T>> {
    let object = with_entry(raw, T::kind(), |entry| entry.object.upgrade())?;
    downcast(object).ok_or_else(|| T::kind().invalid("is not a handle of this platform"))
}

/// An object as its own type. It is `None` for one of another kind, or of another driver in this process.
pub fn downcast<T: Object>(object: Arc<dyn Object>) -> Option<Arc<T>> {
    (object as Arc<dyn Any + Send + Sync>).downcast().ok()
}

/// The objects behind a list of handles.
pub fn get_all<T: Object>(list: &[RawHandle]) -> Result<Vec<Arc<T>>> {
    list.iter().map(|&raw| get(raw)).collect()
}

pub(crate) fn retain(raw: RawHandle, kind: Kind) -> Result {
    with_entry(raw, kind, |entry| {
        if entry.held.is_none() {
            entry.held = Some(entry.object.upgrade()?);
        }
        entry.references = entry.references.saturating_add(1);
        Some(())
    })
}

pub(crate) fn release(raw: RawHandle, kind: Kind) -> Result {
    let last_reference = with_entry(raw, kind, |entry| {
        entry.references = entry.references.checked_sub(1)?;
        Some(entry.held.take_if(|_| entry.references == 0))
    })?;
    if let Some(object) = last_reference {
        object.released();
    }
    Ok(())
}

/// The context that a handle belongs to, or did until it was released.
pub(crate) fn context_of<C: Object>(raw: RawHandle) -> Option<Arc<C>> {
    REGISTRY.with(|registry| registry.entries.get(&raw)?.context.upgrade()).and_then(downcast)
}

/// The objects that this process made and still holds references to.
pub fn unreleased() -> Vec<(Kind, Arc<dyn Object>)> {
    REGISTRY.with(|registry| {
        let own = registry.entries.values().filter(|entry| entry.generation == fork::generation());
        own.filter_map(|entry| Some((entry.kind, entry.held.clone()?))).collect()
    })
}
