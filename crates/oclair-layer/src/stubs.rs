//! SPIR-V on a driver that has none.
//!
//! The client must hold a program of the vendor's. So the vendor gets *stubs*: empty kernels with the same parameters,
//! which judge arguments and are never launched.

use std::fmt::Write;
use std::sync::Arc;

use oclair_clc::LinkOptions;
use oclair_ir::{Access, AddressSpace, Module, Type};
use oclair_runtime::program::{Binary, Toolchain};
use opencl_sys::*;

use crate::device::{self, Device};
use crate::executable::contained;
use crate::vendor::{Handle, functions};

/// Whether a context has a device without SPIR-V.
pub(crate) fn are_needed(context: Handle) -> bool {
    context.all_related(functions().clGetContextInfo, CL_CONTEXT_DEVICES).into_iter().any(device::lacks_spirv)
}

/// The stubs of a program's kernels. If we cannot compile it there are none, and its build will say why.
pub(crate) fn source(context: Handle, sources: &Arc<Binary>) -> String {
    let compile = || {
        let first = *context.all_related(functions().clGetContextInfo, CL_CONTEXT_DEVICES).first()?;
        let (device, mut library) = (Device::get(first, context), LinkOptions::default());
        library.create_library = true;
        let mut tools = Toolchain::new(device.guard.as_ref().ok()?.target());
        tools.link(std::slice::from_ref(sources), &library).ok()
    };
    let mut source = String::from(
        "#ifdef cl_khr_3d_image_writes\n#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n#endif\n",
    );
    let units =
        contained(|| Ok(compile())).into_iter().flatten().flat_map(|artifact| artifact.binary.units.clone());
    units.filter_map(|unit| unit.module).for_each(|module| add(&module, &mut source));
    source
}

fn add(module: &Module, source: &mut String) {
    for kernel in &module.kernels {
        let symbol = &kernel.symbol;
        let parameters =
            kernel.parameters.iter().enumerate().map(|(index, parameter)| match module.types[parameter.ty] {
                Type::Pointer { space: AddressSpace::Local, .. } => format!("local char *p{index}"),
                Type::Pointer { .. } => format!("global char *p{index}"),
                Type::Image(shape, Access::WriteOnly) => format!("write_only {shape} p{index}"),
                Type::Image(shape, _) => format!("read_only {shape} p{index}"),
                Type::Sampler => format!("sampler_t p{index}"),
                _ => {
                    let size = module.types.layout(parameter.ty).size;
                    let _ = writeln!(source, "struct {symbol}_{index} {{ char bytes[{size}]; }};");
                    format!("struct {symbol}_{index} p{index}")
                }
            });
        let parameters = Vec::from_iter(parameters).join(", ");
        let _ = writeln!(
            source,
            "kernel void {symbol}({}) {{}}",
            if parameters.is_empty() { "void" } else { &parameters }
        );
    }
}
