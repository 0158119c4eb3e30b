//! Reduce, scan, sort, compact and random numbers, on any device and without `unsafe`.
//!
//! ```
//! use oclair::algorithms::{Algorithms, Operation};
//!
//! let device = oclair::Device::fastest()?;
//! let algorithms = Algorithms::new(&device);
//! let mut numbers = device.buffer_from(&[3, -1, 2])?;
//! algorithms.sort(&mut numbers)?;
//! assert_eq!(numbers.to_vec()?, [-1, 2, 3]);
//! assert_eq!(algorithms.reduce(&numbers, Operation::Sum)?, 4);
//! # oclair::Result::<()>::Ok(())
//! ```
//!
//! This module needs the feature `algorithms`.

mod number;
mod random;
mod recipe;
mod reduce;
mod scan;
mod scratch;
mod sort;
mod staging;

use std::collections::HashMap;
use std::sync::Mutex;

pub use number::{Float, Number, Operation, Scalar};
pub use random::PHILOX;
use recipe::{File, Recipe, Tile};
use scratch::Scratch;

use crate::plural::counted;
use crate::sys::{debug_with, lock};
use crate::{Arg, Buffer, Device, DeviceKind, Element, Error, Kernel, Launch, Result, Vendor};

/// The algorithms for one device, which run on its queue.
///
/// Keep it for as long as you need them. It builds each kernel when it is first used with a type, and holds on to
/// its temporary buffers until it is dropped. Threads can share it.
///
/// Buffers may have any length, and may be [views](crate::View). One that a kernel cannot take as it is, for its start
/// or its [options](crate::BufferOptions), goes through a copy. For an [`Array`](crate::Array), pass its `buffer`.
/// Calls that return a value wait for it, and the others return at once. The same input on the same device always
/// gives the same bits.
pub struct Algorithms {
    device: Device,
    kernels: Mutex<HashMap<Recipe, Vec<Kernel>>>,
    scratch: Scratch,
    /// Whether a work-group that has started keeps running while another waits for it. OpenCL does not promise that.
    groups_can_wait: bool,
}

impl Algorithms {
    /// Prepares to run algorithms on this device. Nothing is built yet.
    pub fn new(device: &Device) -> Self {
        let info = device.info();
        Self {
            device: device.clone(),
            kernels: Mutex::default(),
            scratch: Scratch::default(),
            groups_can_wait: matches!(info.kind, DeviceKind::Cpu | DeviceKind::Virtual)
                || matches!(info.vendor, Vendor::Amd | Vendor::Intel | Vendor::Nvidia),
        }
    }

    /// The kernels of these names, from a program that is built only once.
    fn kernels<const N: usize>(&self, recipe: Recipe, names: [&str; N]) -> Result<Vec<Kernel>> {
        if let Some(kernels) = lock(&self.kernels).get(&recipe) {
            return Ok(kernels.clone());
        }
        // SAFETY: this module takes each launch's sizes from the lengths of its buffers, and no element's value
        // can lead a kernel out of them. The tests run every kernel under all the virtual device's checks.
        let program = unsafe { self.device.build(recipe.text()) }?;
        let kernels = names.iter().map(|name| program.kernel(name)).collect::<Result<Vec<_>>>()?;
        lock(&self.kernels).insert(recipe, kernels.clone());
        Ok(kernels)
    }

    /// Builds kernels that work on tiles, for the largest work-group that can run them. Each work-item gets the first
    /// number of `items` for which the local memory that `needs` gives is there.
    fn tiled<const N: usize>(
        &self,
        recipe: Recipe,
        files: &[File],
        names: [&str; N],
        items: impl Iterator<Item = usize> + Clone,
        needs: impl Fn(Tile) -> usize,
    ) -> Result<(Tile, Vec<Kernel>)> {
        // Compilers add padding, and may keep a few variables of their own there.
        const SLACK: usize = 512;
        let info = self.device.info();
        let largest = Tile::MAX_GROUP.min(info.max_group_size).min(info.max_local_size[0]).max(1);
        for group in (0..=largest.ilog2()).rev().map(|power| 1 << power) {
            let mut tiles = items.clone().map(|items| Tile { group, items });
            let Some(tile) = tiles.find(|&tile| (needs(tile) + SLACK) as u64 <= info.local_memory) else {
                continue;
            };
            let kernels = self.kernels(recipe.clone().tiled(tile, files), names)?;
            // A device may have too few registers for the whole group.
            if kernels.iter().all(|kernel| kernel.info().max_group_size >= group) {
                return Ok((tile, kernels));
            }
        }
        Err(Error::Unsupported { feature: format!("the kernel `{}`", names[0]), by: info.name.clone() })
    }

    fn scratch<T: Element>(&self, at_least: usize) -> Result<Buffer<T>> {
        self.scratch.take(&self.device.queue, at_least)
    }

    /// Enough work-groups to keep every compute unit busy.
    fn groups(&self, per_unit: usize) -> usize {
        self.device.info().compute_units.max(1) as usize * per_unit
    }
}

/// The kernels take keys and values as plain bits, so the arguments are not compared with the parameters.
fn launch(kernel: &Kernel, tile: Tile, groups: usize, args: &[Arg]) -> Result<()> {
    kernel.enqueue(&Launch::new(groups * tile.group).local(tile.group), args)
}

fn check_same_length(action: &str, len: usize, other: &str, other_len: usize) -> Result<()> {
    if len == other_len {
        return Ok(());
    }
    Err(Error::invalid(format!("{action} {}", counted(len, "element")), format!("{other} has {other_len}")))
}

debug_with!([] Algorithms, "Algorithms", |this| { device: this.device });
