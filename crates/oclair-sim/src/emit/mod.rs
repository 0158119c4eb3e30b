//! Turns an optimised graph into [`Code`] for one layout of work-items.

mod addressing;
mod allocate;
mod control;
mod divergence;
mod exchange;
mod habits;
mod instructions;
mod lanes;
mod regions;
mod rises;
mod sameness;
mod sharing;

use oclair_ir as ir;

use self::divergence::Divergence;
use crate::engine::code::Code;
use crate::graph::{Flow, Graph};
use crate::limits::{Excess, MAX_RUNNING_PRIVATE_BYTES};
use crate::optimise::{Facts, hoist, remove_dead_nodes};
use crate::shape::{Layout, Shape};
use crate::{Engine, LaunchError};

pub fn emit(mut graph: Graph, module: &ir::Module, shape: &Shape) -> Result<Code, LaunchError> {
    let graph = &mut graph;
    let flow = &Flow::of(graph);
    let optimises = shape.engine != Engine::Reference;
    remove_dead_nodes(graph, flow);
    let regions = regions::Regions::of(graph, module)?;
    let sharing = sharing::analyse(graph, flow, &regions.numbers, shape.checks.races);
    let layout = Layout::new(shape, habits::habits(graph, flow, &regions));

    let mut divergence = Divergence::of(graph, flow, &layout);
    if optimises {
        hoist(graph, flow, |node| divergence.is_varying(node));
        divergence = Divergence::of(graph, flow, &layout);
    }
    lanes::keep_values_past_loops(graph, flow, &mut divergence);
    addressing::form_addresses(graph, flow, &Facts::of(graph, flow, shape), &mut divergence, optimises);
    remove_dead_nodes(graph, flow);
    if optimises {
        lanes::choose_cheaper_operations(graph, flow);
    }
    lanes::splat_uniform_operands(graph, flow, &divergence);
    remove_dead_nodes(graph, flow);
    if optimises {
        hoist(graph, flow, |node| divergence.is_varying(node));
    }
    let allocation = allocate::allocate(graph, flow, &divergence, &layout);
    let code = Code::new(
        *shape,
        layout,
        allocation.counts,
        regions.used,
        regions.private_bytes,
        graph.sites.clone(),
    );
    let rises = &rises::Rises::of(graph, flow, &divergence, shape);
    let uses_avx2 =
        matches!(shape.engine, Engine::Fast | Engine::Interpreted) && crate::engine::lanes::has_avx2();
    let (divergence, allocation, region_numbers) = (&divergence, &allocation, regions.numbers);
    let code = instructions::Emitter {
        graph,
        flow,
        divergence,
        allocation,
        code,
        region_numbers,
        sharing,
        rises,
        uses_avx2,
    }
    .finish();
    if code.private_bytes_per_pack() > MAX_RUNNING_PRIVATE_BYTES {
        return Err(Excess::GroupPrivateMemory.into());
    }
    Ok(code)
}
