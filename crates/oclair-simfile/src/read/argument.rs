//! Reads the header and the values for one parameter.

use anyhow::{Result, ensure};
use oclair_ir::{AddressSpace, KernelParameter, Scalar, Type, TypeId, Types};

use super::data::{Data, Version};
use super::header::{Header, Initialiser};
use super::image::ImageWords;
use super::memory::Memories;
use super::target::Target;
use super::tokens::Tokens;
use crate::model::{Argument, Value};

pub fn parse<T: Target>(
    tokens: &mut Tokens<'_>,
    parameter: &KernelParameter,
    memories: &mut Memories<'_, T>,
) -> Result<Argument> {
    let (target, version) = (memories.target, memories.version);
    let (header, types) = (Header::read(tokens)?, &target.module().types);
    let data =
        Data { header, type_name: &parameter.type_name, scalar: scalar_of(types, parameter.ty), version };
    let value = match types[parameter.ty] {
        Type::Pointer { space: AddressSpace::Local, .. } => Value::Local(non_buffer_size(&data)?),
        Type::Pointer { .. } if header.initialiser == Some(Initialiser::Null) => Value::Null,
        Type::Pointer { .. } => {
            let view = memories.buffer(&data, tokens)?;
            match header.pointer {
                None => Value::Buffer(view),
                Some(offset) => {
                    ensure!(version != Version::One, "`pointer=` needs `version 2`");
                    ensure!(offset <= view.size, "`pointer=` is past the end of the buffer");
                    Value::Inside(view, offset)
                }
            }
        }
        Type::Image(shape, _) => {
            ensure!(
                version != Version::One,
                "an image needs `version 2`; `oclair run --capture` writes such files"
            );
            let layout = header.image.layout(shape, data.size()?, target)?;
            Value::Image(memories.buffer(&data, tokens)?, layout)
        }
        ty => by_value(&data, tokens, ty, types.layout(parameter.ty).size)?,
    };
    let is_buffer = matches!(value, Value::Buffer(_) | Value::Inside(..));
    ensure!(!header.dump || value.view().is_some(), "only a buffer can have `dump`");
    ensure!(header.pointer.is_none() || is_buffer, "only a buffer can have `pointer=`");
    ensure!(
        header.image == ImageWords::default() || matches!(value, Value::Image(..)),
        "the parameter is not an image"
    );
    Ok(Argument {
        name: parameter.name.clone(),
        value,
        dump: header.dump.then(|| data.element()).transpose()?,
    })
}

fn non_buffer_size(data: &Data<'_>) -> Result<u64> {
    let header = data.header;
    ensure!(header.access.is_none(), "only a buffer can have `ro` or `wo`");
    ensure!(header.initialiser != Some(Initialiser::Null), "only a global or constant pointer can be `null`");
    ensure!(header.uninitialised_mask.is_none(), "only a buffer can have `unset=`");
    data.size()
}

fn by_value(data: &Data<'_>, tokens: &mut Tokens<'_>, ty: Type, needed: u64) -> Result<Value> {
    let (given, name) = (non_buffer_size(data)?, data.type_name);
    let lacks_padding = matches!(ty, Type::Numeric(_, 3)) && given == needed / 4 * 3;
    ensure!(
        given == needed || lacks_padding,
        "the size is {given}, but the type `{name}` has {needed} bytes"
    );
    let mut bytes = Vec::new();
    data.read(tokens, |_, chunk| {
        bytes.extend_from_slice(chunk);
        Ok(())
    })?;
    bytes.resize(needed as usize, 0);
    Ok(Value::from_bytes(ty, bytes))
}

/// The scalar that a type is made of or points to.
fn scalar_of(types: &Types, ty: TypeId) -> Option<Scalar> {
    match types[ty] {
        Type::Void | Type::Numeric(Scalar::Bool, _) => Some(Scalar::UChar),
        Type::Numeric(scalar, _) => Some(scalar),
        Type::Pointer { pointee: inner, .. } | Type::Array { element: inner, .. } => scalar_of(types, inner),
        Type::Sampler => Some(Scalar::UInt),
        _ => None,
    }
}
