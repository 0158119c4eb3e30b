//! A guarded kernel, and the hidden arguments for its launches.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use oclair_ir::{self as ir, Module, Type, sampler};
use thiserror::Error;

use crate::abi::{self, Hidden, KEYS_PER_INSTRUCTION, Word};
use crate::body::{Body, Cfg};
use crate::proof::{Conditions, Interval};
use crate::root_causes::RootCauses;
use crate::{Argument, Launch, passes};

/// One kernel of a [`Program`](crate::Program).
#[derive(Debug)]
pub struct Kernel {
    pub(crate) module: Arc<Module>,
    /// Its position in the module's kernels.
    pub(crate) position: usize,
    pub(crate) entry_points: Vec<String>,
    pub(crate) part: usize,
    pub(crate) body: Body,
    pub(crate) cfg: Cfg,
    pub(crate) hidden: Hidden,
    pub(crate) conditions: Conditions,
    pub(crate) root_causes: RootCauses,
    pub(crate) first_key: u32,
    pub(crate) is_strict: bool,
    pub(crate) has_signal: bool,
}

/// The positions of a kernel's hidden arguments, which are the same for each entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HiddenArguments {
    /// The fault buffer, a `cl_mem`. It need only be set when it changes.
    pub faults: u32,
    /// It takes the bytes of [`Prepared::value`].
    pub value: u32,
    /// It takes a `cl_mem` that holds [`Prepared::table`]. Few kernels have one.
    pub table: Option<u32>,
    /// It takes null, or a `uint` that a fault buffer's first fault sets to 1. If that lies in the host's memory, the host
    /// need not read the buffer to know that it is clean, and the buffer's atomics still stay on the device.
    pub signal: Option<u32>,
}

/// What the launches of one set of a vendor's kernel objects have been given. A clone of those starts a new one.
#[derive(Debug, Default)]
pub struct LaunchState {
    /// For each entry point, its value and its table.
    given: [[Vec<u8>; 2]; 2],
    words: Vec<u8>,
    intervals: Vec<Interval>,
    is_new: Vec<bool>,
}

/// What to do before a launch is enqueued. If a step fails, start a new [`LaunchState`].
#[derive(Clone, Copy, Debug)]
pub struct Prepared<'a> {
    /// Which of [`Kernel::entry_points`] to set arguments on, and to enqueue.
    pub entry_point: usize,
    /// The bytes for [`HiddenArguments::value`], unless that entry point has them already.
    pub value: Option<&'a [u8]>,
    /// The contents of a new buffer for [`HiddenArguments::table`], unless that entry point has them already. Make it
    /// with `CL_MEM_COPY_HOST_PTR`, since earlier launches may still read the old one.
    pub table: Option<&'a [u8]>,
}

/// Why a launch must not be enqueued.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
pub enum LaunchError {
    /// There are too few arguments, or too many.
    #[error("the kernel takes {0} arguments")]
    ArgumentCount(usize),
    /// An argument is of the wrong sort for the parameter of this name.
    #[error("the argument for `{0}` is of the wrong sort")]
    WrongSort(String),
    /// Only in the strict mode.
    #[error(
        "the sampler `{0}` filters without an addressing mode or repeats without normalising, so it can read outside an image"
    )]
    UnboundedSampler(String),
}

/// Takes keys that no kernel near in time has, so that kernels can share a fault buffer. No key is 0.
pub(crate) fn allocate_keys(body: &Body) -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    let count = body.instructions.len() as u32 * KEYS_PER_INSTRUCTION;
    loop {
        let first = NEXT.fetch_add(count, Ordering::Relaxed);
        if first != 0 && first.checked_add(count).is_some() {
            return first;
        }
    }
}

impl Kernel {
    /// The number of the [part](crate::Program::parts) that has its entry points.
    pub fn part(&self) -> usize {
        self.part
    }

    /// The kernel as its author wrote it.
    pub fn declaration(&self) -> &ir::Kernel {
        &self.module.kernels[self.position]
    }

    /// The names of its one or two kernels in the printed source. The first has the kernel's own name and every check,
    /// so it is right for any launch. The second lacks the checks that [`Self::prepare`] can settle on the host.
    pub fn entry_points(&self) -> &[String] {
        &self.entry_points
    }

    /// Where its hidden arguments go.
    pub fn hidden_arguments(&self) -> HiddenArguments {
        let own = self.declaration().parameters.len() as u32;
        let table = self.hidden.has_table().then_some(own + 2);
        let signal = self.has_signal.then_some(table.unwrap_or(own + 1) + 1);
        HiddenArguments { faults: own, value: own + 1, table, signal }
    }

    /// Whether it accesses memory through pointers that it loads or makes from integers.
    pub fn follows_pointers(&self) -> bool {
        self.hidden.lists_allocations
    }

    /// The bytes that each work-item may need on a processor's stack: its variables, and what it keeps across barriers.
    pub fn private_bytes(&self) -> u64 {
        passes::private_bytes(&self.body, &self.cfg)
    }

    /// Chooses the entry point for a launch, and fills in its hidden arguments. The arguments must be those that the
    /// vendor's kernels have been given.
    pub fn prepare<'a>(
        &self,
        launch: &Launch<'_>,
        state: &'a mut LaunchState,
    ) -> Result<Prepared<'a>, LaunchError> {
        self.prepare_given_aliases(launch, true, state)
    }

    /// The same. A host passes `false` if it knows that, while the kernel runs, an argument's memory is written through no
    /// other argument and by nothing else. That lets the strict mode read it without `volatile`.
    pub fn prepare_given_aliases<'a>(
        &self,
        launch: &Launch<'_>,
        may_have_aliases: bool,
        state: &'a mut LaunchState,
    ) -> Result<Prepared<'a>, LaunchError> {
        self.check_arguments(launch.arguments)?;
        let LaunchState { given, words, intervals, is_new } = state;
        let local = launch.range.local.or(self.declaration().required_local_size);
        let range = crate::NdRange { local, ..launch.range };
        // A driver may compute ids in 32 bits, and larger ones would then not be those that the proof is about.
        let ids_fit = (0..3).all(|axis| range.offset[axis].saturating_add(range.global[axis]) <= 1 << 31);
        let has_bad_alias = self.conditions.forbids_aliases && may_have_aliases;
        let may_be_proved = !(self.conditions.is_empty() || has_bad_alias || self.is_strict && !ids_fit);
        let is_proved = may_be_proved && self.conditions.hold(&range, launch.arguments, intervals, is_new);

        words.clear();
        words.extend(
            self.hidden.words.iter().flat_map(|&word| self.word(word, launch.arguments).to_le_bytes()),
        );
        if self.hidden.lists_allocations {
            let mut allocations = launch.indirect.to_vec();
            allocations.sort_unstable_by_key(|allocation| allocation.address);
            let entries =
                allocations.iter().flat_map(|it| [it.address, abi::extent_word(it.size, it.access)]);
            words.extend(std::iter::once(allocations.len() as u64).chain(entries).flat_map(u64::to_le_bytes));
        }
        let if_changed = |old: &'a mut Vec<u8>, new: &[u8]| {
            (old != new).then(|| {
                new.clone_into(old);
                &old[..]
            })
        };
        let ([old_value, old_table], (value, table)) =
            (&mut given[usize::from(is_proved)], words.split_at(self.hidden.by_value * 8));
        Ok(Prepared {
            entry_point: is_proved.into(),
            value: if_changed(old_value, value),
            table: if_changed(old_table, table),
        })
    }

    fn word(&self, word: Word, arguments: &[Argument<'_>]) -> u64 {
        match word {
            Word::Key => self.first_key.into(),
            Word::Extent(position) | Word::Lead(position) => {
                word.of_pointer(arguments[position as usize].extent())
            }
            Word::Sampler(position) if let Argument::Sampler(bits) = arguments[position as usize] => {
                bits.into()
            }
            Word::Sampler(_) => 0,
        }
    }

    fn check_arguments(&self, arguments: &[Argument<'_>]) -> Result<(), LaunchError> {
        let (parameters, types) = (&self.declaration().parameters, &self.module.types);
        if arguments.len() != parameters.len() {
            return Err(LaunchError::ArgumentCount(parameters.len()));
        }
        for (parameter, argument) in parameters.iter().zip(arguments) {
            let fits = match (types[parameter.ty], *argument) {
                (Type::Pointer { space: ir::AddressSpace::Local, .. }, argument) => {
                    matches!(argument, Argument::Local(_))
                }
                (Type::Pointer { .. }, Argument::Buffer { .. } | Argument::Svm { .. } | Argument::Null) => {
                    true
                }
                (Type::Sampler, Argument::Sampler(bits)) if self.is_strict && is_unbounded(bits) => {
                    return Err(LaunchError::UnboundedSampler(parameter.name.clone()));
                }
                (Type::Sampler, Argument::Sampler(_)) | (Type::Image(..), Argument::Image) => true,
                (Type::Numeric(..) | Type::Record(_), Argument::Value(_)) => true,
                _ => false,
            };
            if !fits {
                return Err(LaunchError::WrongSort(parameter.name.clone()));
            }
        }
        Ok(())
    }
}

fn is_unbounded(bits: u32) -> bool {
    match bits & sampler::ADDRESS_MASK {
        sampler::ADDRESS_NONE => bits & sampler::FILTER_LINEAR != 0,
        sampler::ADDRESS_REPEAT | sampler::ADDRESS_MIRRORED_REPEAT => bits & sampler::NORMALIZED_COORDS == 0,
        _ => false,
    }
}
