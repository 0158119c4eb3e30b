//! The result of each analysis, as text.

use oclair_mir::Specialisation;
use oclair_mir::analysis::*;
use oclair_mir::ssa::*;
use oclair_mir::text::Printer;

pub fn report(
    analysis: &str,
    mir: &Mir,
    printer: &Printer<'_>,
    spec: &Specialisation,
    batching: Batching,
) -> String {
    let case = Case { mir, cfg: &Cfg::of(mir), spec, printer };
    let cfg = case.cfg;
    let lines = match analysis {
        "cfg" => case.control_flow(),
        "divergence" => {
            let divergence = Divergence::of(mir, cfg, batching);
            let (varying, uniform) = case.values().partition(|&node| divergence.is_varying(node));
            let joins = cfg.order.iter().copied().filter(|&block| divergence.is_join(block));
            vec![
                format!("varying: {}", case.names(varying)),
                format!("uniform: {}", case.names(uniform)),
                format!("joins: {}", case.blocks(joins)),
            ]
        }
        "lane_stride" => {
            let known_bits = KnownBits::of(mir, cfg, spec);
            let strides = LaneStrides::of(mir, cfg, &Divergence::of(mir, cfg, batching), &known_bits);
            case.each(case.values(), |node| {
                strides.get(node).map_or("unknown".into(), |it| (it as i32).to_string())
            })
        }
        "group_invariance" => {
            let invariance = GroupInvariance::of(mir, cfg);
            let (invariant, differing) =
                case.values().partition(|&node| invariance.is_invariant(Mir::PROLOGUE, &[node]));
            let blocks = cfg.order.iter().copied().filter(|&block| !invariance.is_invariant(block, &[]));
            vec![
                format!("invariant: {}", case.names(invariant)),
                format!("differing: {}", case.names(differing)),
                format!("differing blocks: {}", case.blocks(blocks)),
            ]
        }
        "known_bits" => {
            let known_bits = KnownBits::of(mir, cfg, spec);
            case.each(case.values(), |node| {
                let Bounds { max, zeros } = known_bits.get(mir, node);
                format!("at most {max:#x}, {zeros} trailing zeros")
            })
        }
        "points_to" => case.each(case.accesses(), |node| {
            let targets =
                PointsTo::default().of(mir, cfg, mir[node].operands[access_operand::REGION]).clone();
            targets.map_or("any".into(), |all| list(all.iter().map(|&region| printer.region(region))))
        }),
        "symbolic" => case.each(case.accesses(), |node| {
            let offset = SymbolicValue::of(
                mir,
                cfg,
                &ValueRanges::of(mir, cfg, spec),
                mir[node].operands[access_operand::OFFSET],
                mir[node].block,
            );
            offset.as_ref().map_or("unknown".into(), symbolic)
        }),
        "access_info" | "compare_exchange" | "copies" | "locks" => case.access_info(analysis),
        "data_dependence" => case.data_dependence(),
        "schedule_dependence" => {
            let describe = |atomic: SharedAtomic| match atomic.yield_point {
                YieldPoint::Before(_) => format!("{:?}", atomic.influence),
                YieldPoint::StartOf(_) => format!("{:?}, in a loop that only polls", atomic.influence),
            };
            shared_atomics(mir, cfg).into_iter().map(describe).collect()
        }
        "traits" => {
            let headers = spinning_loops(mir, cfg).into_iter().map(|id| cfg.loops[id].header);
            vec![
                format!("{:#?}", KernelTraits::of(mir, cfg)),
                format!("spinning loops: {}", case.blocks(headers)),
            ]
        }
        _ => panic!("there is no pass or analysis called `{analysis}`"),
    };
    lines.join("\n")
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    let items = Vec::from_iter(items);
    if items.is_empty() { "none".into() } else { items.join(", ") }
}

struct Case<'a> {
    mir: &'a Mir,
    cfg: &'a Cfg,
    spec: &'a Specialisation,
    printer: &'a Printer<'a>,
}

impl Case<'_> {
    /// The parameters and nodes that have a value, other than constants and regions.
    fn values(&self) -> impl Iterator<Item = NodeId> {
        let blocks = self.cfg.order.iter().map(|&block| &self.mir.blocks[block]);
        blocks.flat_map(|block| block.parameters.iter().chain(&block.nodes)).copied().filter(|&node| {
            self.mir[node].kind != ValueKind::Void
                && !matches!(self.mir[node].op, Op::Constant(_) | Op::Region(_))
        })
    }

    fn accesses(&self) -> impl Iterator<Item = NodeId> {
        self.mir.nodes_in(self.cfg).filter(|&node| self.mir[node].op.access().is_some())
    }

    fn names(&self, nodes: Vec<NodeId>) -> String {
        list(nodes.into_iter().map(|node| self.printer.name(node)))
    }

    fn blocks(&self, blocks: impl IntoIterator<Item = BlockId>) -> String {
        list(blocks.into_iter().map(|block| self.printer.block(block)))
    }

    fn each(&self, nodes: impl Iterator<Item = NodeId>, describe: impl Fn(NodeId) -> String) -> Vec<String> {
        nodes.map(|node| format!("{}: {}", self.printer.name(node), describe(node))).collect()
    }

    fn control_flow(&self) -> Vec<String> {
        let (cfg, frontiers) = (self.cfg, self.cfg.frontiers());
        if let Some(entry) = cfg.irreducible {
            return vec![format!("irreducible at {}", self.printer.block(entry))];
        }
        let blocks = cfg.order.iter().map(|&block| {
            let (dominator, frontier) =
                (self.blocks(cfg.dominator(block)), self.blocks(frontiers[block].clone()));
            format!("{}: dominator {dominator}; frontier {frontier}", self.printer.block(block))
        });
        let loops = cfg.loops.iter().map(|(id, it)| {
            let (blocks, parent) =
                (cfg.blocks_of(id).to_vec(), it.parent.map(|parent| cfg.loops[parent].header));
            let [preheader, latch] =
                [cfg.preheader(id), cfg.latch(id)].map(|block| self.printer.block(block));
            format!(
                "loop {}: preheader {preheader}; latch {latch}; parent {}",
                self.blocks(blocks),
                self.blocks(parent)
            )
        });
        blocks.chain(loops).collect()
    }

    fn access_info(&self, analysis: &str) -> Vec<String> {
        let mut numbers = SideTable::<Region, u32>::default();
        self.mir.regions.ids().for_each(|region| numbers[region] = region.index() as u32);
        let infos = access_info(self.mir, self.cfg, self.spec, &numbers, true);
        self.each(self.accesses(), |node| {
            let info = &infos[&node];
            match (analysis, &info.lock) {
                ("compare_exchange", _) => return info.feeds_compare_exchange.to_string(),
                ("copies", _) => {
                    return format!(
                        "leading copy {}, may precede a wait {}",
                        info.is_leading_copy, info.may_precede_wait
                    );
                }
                ("locks", None) => return "no lock".into(),
                ("locks", Some(LockUse { locks, is_operation, .. })) => {
                    let role = if *is_operation { "operates on" } else { "holds" };
                    return format!("{role} the lock at {} + {} * key", locks.offset, locks.stride);
                }
                _ => {}
            }
            let region = |&number: &u32| self.printer.region(RegionId::new(number as usize));
            let targets = info.targets.as_ref().map_or("any".into(), |all| list(all.iter().map(region)));
            let flags = [
                (info.has_constant_region, "constant region"),
                (info.offset.is_some(), "symbolic offset"),
                (info.is_group_invariant, "group-invariant"),
                (info.is_result_used && matches!(self.mir[node].op, Op::Atomic(..)), "used"),
            ];
            let flags = list(flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1.into()));
            format!("targets {targets}; interval {}; {flags}", info.barrier_interval)
        })
    }

    /// Sites are shown by the start of their span.
    fn data_dependence(&self) -> Vec<String> {
        let dependence = DataDependence::of(self.mir, self.cfg);
        let slices = dependence.slices(|_| true);
        let cases = self.mir.sites.values().flat_map(|site| [(site.span, false), (site.span, true)]);
        let describe = |(span, with_values): (oclair_ir::Span, bool)| {
            let name = |source| match source {
                oclair_mir::analysis::Source::Operation(span) => Some(span.start.to_string()),
                oclair_mir::analysis::Source::LocalMemory => Some("local memory".into()),
                oclair_mir::analysis::Source::Calculation(_) => None,
            };
            let mut sources: Vec<_> = slices.sources(&[span], with_values).filter_map(name).collect();
            sources.sort();
            sources.dedup();
            format!("{}{}: {}", span.start, if with_values { " with values" } else { "" }, list(sources))
        };
        cases.map(describe).collect()
    }
}

fn symbolic(value: &SymbolicValue) -> String {
    let show = |position| term(&value.terms, position);
    let guards = value
        .guards
        .iter()
        .map(|it| format!("\n    if {} {:?} {}", show(it.sides[0]), it.relation, show(it.sides[1])));
    show(value.value) + &guards.collect::<String>()
}

fn term(terms: &[Term], position: usize) -> String {
    let show = |position| term(terms, position);
    match terms[position] {
        Term::Leaf(Op::Constant(bits), _) => bits.to_string(),
        Term::Leaf(Op::Input(Input::Argument { parameter, .. }), _) => format!("Argument({parameter})"),
        Term::Image(query, _) => format!("{query:?}"),
        Term::Unknown(range) => format!("unknown({}..={})", range.min, range.max),
        Term::Leaf(op, _) => format!("{op:?}"),
        Term::Apply(primitive, kind, [a, _]) if primitive.at(kind).signature().operands.len() == 1 => {
            format!("{primitive}({})", show(a))
        }
        Term::Apply(primitive, _, [a, b]) => format!("{primitive}({}, {})", show(a), show(b)),
        Term::Countdown { test, step, .. } => {
            format!("countdown(from {} by {step} to {})", show(test.sides[1]), show(test.sides[0]))
        }
        Term::Iterations { start, step, relation, limits: [a, b], .. } => {
            format!(
                "iteration(from {} by {} while {relation:?} {} and {})",
                show(start),
                show(step),
                show(a),
                show(b)
            )
        }
    }
}
