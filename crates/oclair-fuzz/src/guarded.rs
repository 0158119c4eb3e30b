//! Runs a case through the guard, and compares its bytes and its findings with the virtual device's.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use oclair_clc::Target;
use oclair_guard::{Argument, Device, FAULT_BUFFER_BYTES, Launch, LaunchState, NdRange, Options};
use oclair_ir::Access;
use oclair_launch::Program;
use oclair_report::{Finding, Findings, Severity};
use oclair_sim::Engine;
use opencl_sys::CL_OUT_OF_RESOURCES;

use crate::engines::{self, MEMORY_ONLY};
use crate::generate::Bytes;
use crate::peer::Status;
use crate::{Case, Mode, Peer, Results};

/// Runs the guarded case on a peer, or else on the virtual device, which must then find no fault in the printed source.
/// Gives the findings.
pub fn guard_agrees(case: &Case, peer: Option<&Peer>, options: &Options) -> Result<Vec<Finding>> {
    let (module, configuration) =
        (engines::compile(&case.source, &Target::default())?, (Engine::Fast, MEMORY_ONLY, 1));
    let on_virtual_device =
        |module, name: &str| Program::new(module)?.kernel(name).context("the kernel is missing");
    let (expected, found) =
        engines::run_case(case, &on_virtual_device(module.clone(), &case.name)?, configuration)?;

    let device = peer.map_or_else(|| Ok(Device::default()), |peer| anyhow::Ok(Device::new(peer.info()?)?))?;
    let program = match oclair_guard::guard(Arc::new(module), &device, options) {
        // The generator knows more of what is uniform than the guard does.
        Err(refusal) if options.is_strict && refusal.reason.contains("barrier") => return Ok(Vec::new()),
        program => program?,
    };
    let (kernel, oclair_sim::NdRange { dimensions, offset, global, local }) =
        (&program.kernels[0], case.range);
    let range = NdRange { dimensions, offset, global, local: Some(local) };
    let buffer = |bytes: &Vec<u8>| Argument::Buffer {
        size: bytes.len() as u64,
        access: Access::ReadWrite,
        host_address: None,
    };
    let described: Vec<_> =
        case.buffers.iter().map(buffer).chain(case.values.iter().map(|it| Argument::Value(it))).collect();
    let mut state = LaunchState::default();
    let prepared = kernel.prepare_given_aliases(
        &Launch { range, arguments: &described, indirect: &[] },
        false,
        &mut state,
    )?;

    let (mut arguments, name) = (case.arguments(), &kernel.entry_points()[prepared.entry_point]);
    arguments.push(Bytes::Buffer(vec![0; FAULT_BUFFER_BYTES]));
    arguments.extend(prepared.value.map(|bytes| Bytes::Value(bytes.into())));
    arguments.extend(prepared.table.map(|bytes| Bytes::Buffer(bytes.into())));
    if let Some(peer) = peer {
        let mut launch = |options| {
            peer.build_source(&program.source(), options)?.launch(name, &case.range, &mut arguments)
        };
        match (launch(&program.build_options), &program.options_for_large_groups) {
            (Err(error), Some(options)) if error.downcast_ref() == Some(&Status(CL_OUT_OF_RESOURCES)) => {
                launch(options)?
            }
            (outcome, _) => outcome?,
        }
    } else {
        let printed = on_virtual_device(engines::compile(&program.source(), device.target())?, name)?;
        let faults = engines::run(&printed, &case.range, &mut arguments, configuration)?;
        ensure!(faults.is_empty(), "the printed source has faults: {faults:#?}");
    }

    let (Bytes::Buffer(faults) | Bytes::Value(faults)) =
        &arguments[kernel.hidden_arguments().faults as usize];
    let findings = Findings::from_iter(oclair_guard::decode(faults, [(&**kernel, range)])).into_vec();
    let errors =
        Findings::from_iter(found.into_iter().filter(|it| it.severity == Severity::Error)).into_vec();
    let only = |these: &[Finding], others: &[Finding]| these.iter().find(|it| !others.contains(it)).cloned();
    ensure!(
        findings == errors,
        "found {:#?}, but not {:#?}",
        only(&findings, &errors),
        only(&errors, &findings)
    );

    let results = Results::of(arguments);
    match peer {
        // Where the peer itself differs from the virtual device, the guard must follow the peer.
        Some(peer) if results != expected && case.mode == Mode::Defined => {
            results.must_equal(&peer.build_source(&case.source, &options.build_options)?.run(case)?)?;
        }
        _ => results.must_equal(&expected)?,
    }
    Ok(findings)
}
