//! Allocates and fills the memory that a file describes.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use oclair_ir::Access;

use super::data::{Data, Version};
use super::header::Initialiser;
use super::target::Target;
use super::tokens::Tokens;
use crate::model::View;

/// The allocations so far, and the names that `memory` statements have given to them.
pub struct Memories<'a, T: Target> {
    pub target: &'a T,
    pub version: Version<'a>,
    pub allocations: Vec<T::Memory>,
    named: BTreeMap<String, View>,
}

impl<'a, T: Target> Memories<'a, T> {
    pub fn new(target: &'a T, version: Version<'a>) -> Self {
        Self { target, version, allocations: Vec::new(), named: BTreeMap::new() }
    }

    pub fn add_name(&mut self, name: &str, view: View) -> Result<()> {
        ensure!(self.named.insert(name.into(), view).is_none(), "there is already a memory `{name:.60}`");
        Ok(())
    }

    /// Reads the header and the values of a buffer that belongs to no parameter.
    pub fn untyped_buffer(&mut self, tokens: &mut Tokens<'_>) -> Result<View> {
        let data = Data::untyped(tokens, self.version)?;
        self.buffer(&data, tokens)
    }

    /// Makes the buffer that a header describes, and reads any values that follow it.
    pub fn buffer(&mut self, data: &Data<'_>, tokens: &mut Tokens<'_>) -> Result<View> {
        let (size, access) = (data.size()?, data.header.access.unwrap_or(Access::ReadWrite));
        let view = if let Some(Initialiser::Within(place)) = data.header.initialiser {
            self.sub_buffer(place, size, access)?
        } else {
            let mut memory = self.target.allocate(size)?;
            if data.header.initialiser != Some(Initialiser::NoInit) {
                data.read(tokens, |offset, chunk| self.target.write(&mut memory, offset, chunk))?;
            }
            self.allocations.push(memory);
            View { allocation: self.allocations.len() - 1, offset: 0, size, access }
        };
        if let Some(path) = data.header.uninitialised_mask {
            let memory = &mut self.allocations[view.allocation];
            data.read_file(path, |offset, chunk| {
                self.target.write_uninitialised_mask(memory, view.offset as usize + offset, chunk)
            })?;
        }
        Ok(view)
    }

    /// The `size` bytes at `place`, which is `NAME` or `NAME:OFFSET`.
    fn sub_buffer(&self, place: &str, size: u64, access: Access) -> Result<View> {
        let (name, offset) = place.split_once(':').unwrap_or((place, "0"));
        let whole = self.named.get(name).with_context(|| format!("there is no memory `{name:.60}`"))?;
        let offset: u64 =
            offset.parse().ok().context("expected a number of bytes after the memory's name")?;
        ensure!(
            offset.checked_add(size).is_some_and(|end| end <= whole.size),
            "{size} bytes at {offset} do not fit the {} of `{name}`",
            whole.size
        );
        Ok(View { allocation: whole.allocation, offset: whole.offset + offset, size, access })
    }
}
