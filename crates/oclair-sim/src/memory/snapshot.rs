//! Copies of memory that keep which bits are uninitialised.

use super::raw::Block;
use super::{Buffer, OutOfMemory};

/// The contents of a range of memory at one moment.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// Its bytes.
    pub bytes: Vec<u8>,
    /// A mask of the same size, with a 1 for each uninitialised bit. It is empty if there are none.
    pub uninitialised: Vec<u8>,
}

impl Snapshot {
    /// Copies the range of an allocation that spans `views`, which all share it. Also returns the address of
    /// that range, which is aligned as a new buffer is.
    pub fn of(views: &[&Buffer]) -> Result<(Self, u64), OutOfMemory> {
        let start = views.iter().map(|view| view.address()).min().unwrap_or(0) & !(Block::ALIGN as u64 - 1);
        let end = views.iter().map(|view| view.address() + view.size() as u64).max().unwrap_or(0);
        let mut snapshot = Self { bytes: zeros(end - start)?, uninitialised: Vec::new() };
        if views.iter().any(|view| view.may_be_uninit()) {
            snapshot.uninitialised = zeros(end - start)?;
        }
        for view in views {
            let offset = (view.address() - start) as usize;
            view.bytes().read(&mut snapshot.bytes[offset..][..view.size()]);
            if !snapshot.uninitialised.is_empty() {
                view.shadow()?.read(&mut snapshot.uninitialised[offset..][..view.size()]);
            }
        }
        Ok((snapshot, start))
    }
}

impl Buffer {
    /// Marks the bits that are 1 in `bits` as uninitialised, and the others as initialised. A range outside
    /// the buffer is ignored.
    pub fn write_uninit_bits(&self, offset: usize, bits: &[u8]) -> Result<(), OutOfMemory> {
        self.shadow()?.range(offset, bits.len()).inspect(|shadow| _ = shadow.write(bits));
        self.shadow_changed(true);
        Ok(())
    }
}

/// A list of default values, if the host has the memory.
pub fn zeros<T: Clone + Default>(len: u64) -> Result<Vec<T>, OutOfMemory> {
    let mut list = Vec::new();
    list.try_reserve_exact(len as usize).map_err(|_| OutOfMemory { bytes: len * size_of::<T>() as u64 })?;
    list.resize(len as usize, T::default());
    Ok(list)
}
