//! Samplers.

use std::sync::Arc;

use oclair_api::handle::{Handle, Kind, Object};
use oclair_api::{Answer, Properties, Result, SamplerApi, ensure, error};
use oclair_ir::sampler;
use opencl_sys::*;

use crate::VirtualDriver;
use crate::context::Context;

pub(crate) struct Sampler {
    handle: Handle,
    pub context: Arc<Context>,
    properties: Properties<cl_sampler_properties>,
    /// The values of [`NAMES`].
    modes: [cl_uint; 3],
    /// What a kernel gets.
    pub bits: u32,
}

const NAMES: [cl_sampler_info; 3] =
    [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];

impl Object for Sampler {
    fn kind() -> Kind {
        Kind::Sampler
    }

    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn context(self: Arc<Self>) -> Arc<dyn Object> {
        self.context.clone()
    }
}

fn new_sampler(
    context: Arc<Context>,
    modes: [cl_uint; 3],
    properties: Properties<cl_sampler_properties>,
) -> Result<Arc<Sampler>> {
    let [normalised, addressing, filter] = modes;
    ensure!(normalised <= CL_TRUE, CL_INVALID_VALUE, "`normalized_coords` is {normalised}, not a `cl_bool`");
    let addressing = match addressing {
        CL_ADDRESS_NONE => sampler::ADDRESS_NONE,
        CL_ADDRESS_CLAMP_TO_EDGE => sampler::ADDRESS_CLAMP_TO_EDGE,
        CL_ADDRESS_CLAMP => sampler::ADDRESS_CLAMP,
        CL_ADDRESS_REPEAT => sampler::ADDRESS_REPEAT,
        CL_ADDRESS_MIRRORED_REPEAT => sampler::ADDRESS_MIRRORED_REPEAT,
        _ => return Err(error!(CL_INVALID_VALUE, "{addressing:#x} is not an addressing mode")),
    };
    let filter = match filter {
        CL_FILTER_NEAREST => sampler::FILTER_NEAREST,
        CL_FILTER_LINEAR => sampler::FILTER_LINEAR,
        _ => return Err(error!(CL_INVALID_VALUE, "{filter:#x} is not a filter mode")),
    };
    let bits = (normalised * sampler::NORMALIZED_COORDS) | addressing | filter;
    Ok(Arc::new(Sampler { handle: Handle::new(), context, properties, modes, bits }))
}

impl SamplerApi for VirtualDriver {
    fn create_sampler(context: Arc<Context>, modes: [cl_uint; 3]) -> Result<Arc<Sampler>> {
        new_sampler(context, modes, Properties::default())
    }

    fn create_sampler_with_properties(
        context: Arc<Context>,
        properties: Properties<cl_sampler_properties>,
    ) -> Result<Arc<Sampler>> {
        ensure!(!properties.repeats_a_name(), CL_INVALID_VALUE, "a property is given twice");
        let mut modes = [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST];
        for (name, value) in properties.pairs() {
            let known = NAMES.iter().position(|&known| u64::from(known) == name).zip(value.try_into().ok());
            let (position, mode) = known.ok_or_else(|| {
                error!(CL_INVALID_VALUE, "a sampler's property {name:#x} cannot be {value:#x}")
            })?;
            modes[position] = mode;
        }
        new_sampler(context, modes, properties)
    }

    fn sampler_info(sampler: Arc<Sampler>, name: cl_sampler_info, answer: Answer) -> Result {
        match (name, NAMES.iter().position(|&known| known == name)) {
            (_, Some(position)) => answer.uint(sampler.modes[position]),
            (CL_SAMPLER_REFERENCE_COUNT, _) => answer.uint(sampler.handle.references()),
            (CL_SAMPLER_CONTEXT, _) => answer.handle(sampler.context.handle().raw()),
            (CL_SAMPLER_PROPERTIES, _) => answer.list(sampler.properties.as_given()),
            _ => answer.unknown(name),
        }
    }
}
