//! Turns a multiplication by a power of two into a shift, and a float multiplication and addition into one
//! operation, which still rounds twice.

use crate::ssa::{Cfg, Mir, Node, NodeId, Op, Primitive, SideTable};

pub fn reduce_strength(mir: &mut Mir, cfg: &Cfg) {
    let mut uses = SideTable::<Node, u32>::default();
    let terminators = cfg.order.iter().flat_map(|&block| mir.blocks[block].terminator.operands());
    mir.nodes_in(cfg)
        .flat_map(|node| &mir[node].operands)
        .chain(terminators)
        .for_each(|&operand| uses[operand] += 1);
    for id in mir.nodes_in(cfg).collect::<Vec<_>>() {
        let (primitive, operands) = if let Some((a, factor)) = mir.as_with_constant(id, Primitive::Mul)
            && factor.is_power_of_two()
        {
            (Primitive::Shl, vec![a, mir.constant(mir[id].kind, factor.ilog2().into())])
        } else if let Some([a, b]) = mir.as_primitive(id, Primitive::FloatAdd) {
            let fuses =
                |&(product, _): &(NodeId, NodeId)| uses[product] == 1 && mir[product].block == mir[id].block;
            let mut products = [(a, b), (b, a)].into_iter().filter(fuses);
            let Some(([x, y], z)) =
                products.find_map(|(product, z)| Some((mir.as_primitive(product, Primitive::FloatMul)?, z)))
            else {
                continue;
            };
            (Primitive::FloatMulAdd, vec![x, y, z])
        } else {
            continue;
        };
        (mir.nodes[id].op, mir.nodes[id].operands) = (Op::Primitive(primitive), operands.into());
    }
}
