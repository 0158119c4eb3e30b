//! The spelling of each operation and its immediates, in both directions.

use oclair_ir::{AddressSpace, AtomicOp, Collective, Reduction, Scalar, Span};
use strum::IntoEnumIterator;

use super::lexer::{Cursor, Parse};
use crate::ssa::*;

/// What the parser knows of the text around an operation.
pub trait Context {
    /// The site at the end of the line.
    fn site(&mut self) -> SiteId;
    fn variable(&self, cursor: &mut Cursor<'_>) -> Parse<VariableId>;
    fn add_printf(&mut self, arguments: Vec<(Scalar, u8)>) -> u32;
}

/// An operation without its operands and its site. It must not panic, since the verifier quotes invalid
/// nodes.
pub fn print(op: Op, mir: &Mir, variable: impl Fn(VariableId) -> String) -> String {
    let flag = |is_set: bool, name: &str| if is_set { format!(", {name}") } else { String::new() };
    match op {
        Op::Constant(bits) => format!("constant({bits})"),
        Op::Region(region) => format!("region({})", region.index()),
        Op::Parameter => "parameter".into(),
        Op::Uninit(object) => format!("uninit({})", print_object(object)),
        Op::Input(Input::Argument { parameter, offset, size }) => {
            format!("argument({parameter}, {offset}, {size})")
        }
        Op::Input(Input::GlobalSize(axis)) => format!("global_size({axis})"),
        Op::Input(Input::GlobalOffset(axis)) => format!("global_offset({axis})"),
        Op::Input(Input::GroupCount(axis)) => format!("group_count({axis})"),
        Op::LocalId(axis) => format!("local_id({axis})"),
        Op::GroupId(axis) => format!("group_id({axis})"),
        Op::Get(id) => format!("get({})", variable(id)),
        Op::Set(id) => format!("set({})", variable(id)),
        Op::Primitive(primitive) => primitive.to_string(),
        Op::Intrinsic(intrinsic) => format!("call({intrinsic})"),
        Op::RegionAddress => "region_address".into(),
        Op::FindRegion => "find_region".into(),
        Op::RegionIsIn(space) => format!("region_is_in({space})"),
        Op::ImageQuery(ImageQuery::Size(axis)) => format!("image_size({axis})"),
        Op::ImageQuery(ImageQuery::Pitch(axis)) => format!("image_pitch({axis})"),
        Op::ImageQuery(ImageQuery::Format) => "image_format".into(),
        Op::ImageQuery(ImageQuery::ChannelOrder) => "image_channel_order".into(),
        Op::ImageQuery(ImageQuery::ChannelType) => "image_channel_type".into(),
        Op::ImageQuery(ImageQuery::HoldsIntegers) => "image_holds_integers".into(),
        Op::ImageQuery(ImageQuery::BorderAlpha) => "image_border_alpha".into(),
        Op::Load(access) => format!("load({}{})", access.size, print_access(access)),
        Op::Component(index) => format!("component({index})"),
        Op::Store(access) => format!("store({}{})", access.size, print_access(access)),
        Op::Atomic(access, op, ty) => format!("atomic({op}, {ty}{})", print_access(access)),
        Op::Check(defect, _) => match defect {
            Defect::Unreachable => "check(unreachable)".into(),
            Defect::DivisionByZero => "check(division_by_zero)".into(),
            Defect::Overflow(calculation, ty) => format!("check(overflow, {calculation}, {ty})"),
            Defect::NotFinite(calculation, ty) => format!("check(not_finite, {calculation}, {ty})"),
            Defect::UninitBranch => "check(uninit_branch)".into(),
            Defect::UninitCompareExchange => "check(uninit_compare_exchange)".into(),
            Defect::Dangling { object, writes } => {
                format!("check(dangling, {}{})", print_object(object), flag(writes, "writes"))
            }
            Defect::Underaligned { object, declared, needed } => {
                format!("check(underaligned, {}, declared={declared}, needed={needed})", print_object(object))
            }
            Defect::UninitAddress => "check(uninit_address)".into(),
            Defect::UninitStore { may_be_copy } => {
                format!("check(uninit_store{})", flag(may_be_copy, "may_be_copy"))
            }
            Defect::UninitPropagated { is_computed: false } => "check(uninit_propagated)".into(),
            Defect::UninitPropagated { is_computed: true } => "check(uninit_computed)".into(),
            Defect::OutsideImage { writes } => format!("check(outside_image{})", flag(writes, "writes")),
            Defect::Misuse(misuse, ty) => format!("check(misuse, {misuse}, {ty})"),
            Defect::WrongColourType => "check(wrong_colour_type)".into(),
            Defect::NoSuchWorkItem(scope) => format!("check(no_such_work_item, {scope})"),
        },
        Op::BranchUse(_) => "branch_use".into(),
        Op::Declare => "declare".into(),
        Op::Collective(CollectiveOp::Barrier(scope), _) => format!("barrier({scope})"),
        Op::Collective(CollectiveOp::AsyncCopy, _) => "async_copy".into(),
        Op::Collective(CollectiveOp::WaitEvent, _) => "wait_event".into(),
        Op::SubGroup(SubGroupOp::Shuffle) => "shuffle".into(),
        Op::SubGroup(SubGroupOp::Ballot(word)) => format!("ballot({word})"),
        Op::SubGroup(SubGroupOp::Reduce(reduction, ty)) => format!("reduce({reduction}, {ty})"),
        Op::SubGroup(SubGroupOp::InclusiveScan(reduction, ty)) => {
            format!("inclusive_scan({reduction}, {ty})")
        }
        Op::SubGroup(SubGroupOp::ExclusiveScan(reduction, ty)) => {
            format!("exclusive_scan({reduction}, {ty})")
        }
        Op::SubGroup(SubGroupOp::Reconverge) => "reconverge".into(),
        Op::Fence => "fence".into(),
        Op::Printf(index) => {
            let print = |&(ty, width): &(Scalar, u8)| {
                if width == 1 { ty.to_string() } else { format!("{ty}{width}") }
            };
            let types: Vec<_> = mir.printfs.get(index as usize).into_iter().flatten().map(print).collect();
            if types.is_empty() { "printf".into() } else { format!("printf({})", types.join(", ")) }
        }
        Op::Statement(_) => "statement".into(),
        Op::Trace(TracePoint::Begin) => "trace_begin".into(),
        Op::Trace(TracePoint::End) => "trace_end".into(),
        Op::Trace(TracePoint::TracedBlock(TracedBlock { function, block, start })) => {
            format!("trace_block({}, {}, {start})", function.index(), block.index())
        }
        Op::Trace(TracePoint::Arm(function, block, arm)) => {
            format!("trace_arm({}, {}, {arm})", function.index(), block.index())
        }
        Op::LiveOut => "live_out".into(),
        Op::Splat => "splat".into(),
        Op::Address(Addressing { constant, scale, is_signed, zeros }) => {
            let [constant, scale] = [constant, scale].map(u64::cast_signed);
            format!("address(constant={constant}, scale={scale}, zeros={zeros}{})", flag(is_signed, "signed"))
        }
    }
}

/// Reads what [`print()`] writes. Constants, regions and parameters have no line of their own.
pub fn parse(cursor: &mut Cursor<'_>, context: &mut impl Context) -> Parse<Op> {
    let start = *cursor;
    let axis = |cursor: &mut Cursor<'_>| cursor.in_parentheses(Cursor::number);
    Ok(match cursor.name().map_err(|_| start.expected("an operation"))? {
        "uninit" => Op::Uninit(cursor.in_parentheses(parse_object)?),
        "argument" => Op::Input(cursor.in_parentheses(|c| {
            Ok(Input::Argument {
                parameter: c.number()?,
                offset: c.comma()?.number()?,
                size: c.comma()?.number()?,
            })
        })?),
        "global_size" => Op::Input(Input::GlobalSize(axis(cursor)?)),
        "global_offset" => Op::Input(Input::GlobalOffset(axis(cursor)?)),
        "group_count" => Op::Input(Input::GroupCount(axis(cursor)?)),
        "local_id" => Op::LocalId(axis(cursor)?),
        "group_id" => Op::GroupId(axis(cursor)?),
        "get" => Op::Get(cursor.in_parentheses(|c| context.variable(c))?),
        "set" => Op::Set(cursor.in_parentheses(|c| context.variable(c))?),
        "call" => Op::Intrinsic(cursor.in_parentheses(|c| c.keyword("an intrinsic"))?),
        "region_address" => Op::RegionAddress,
        "find_region" => Op::FindRegion,
        "region_is_in" => Op::RegionIsIn(cursor.in_parentheses(parse_space)?),
        "image_size" => Op::ImageQuery(ImageQuery::Size(axis(cursor)?)),
        "image_pitch" => Op::ImageQuery(ImageQuery::Pitch(axis(cursor)?)),
        "image_format" => Op::ImageQuery(ImageQuery::Format),
        "image_channel_order" => Op::ImageQuery(ImageQuery::ChannelOrder),
        "image_channel_type" => Op::ImageQuery(ImageQuery::ChannelType),
        "image_holds_integers" => Op::ImageQuery(ImageQuery::HoldsIntegers),
        "image_border_alpha" => Op::ImageQuery(ImageQuery::BorderAlpha),
        "load" => Op::Load(cursor.in_parentheses(|c| parse_access(c.number()?, c, context.site()))?),
        "component" => Op::Component(cursor.in_parentheses(Cursor::number)?),
        "store" => Op::Store(cursor.in_parentheses(|c| parse_access(c.number()?, c, context.site()))?),
        "atomic" => cursor.in_parentheses(|c| {
            let op = c.one_of("an atomic operation", AtomicOp::iter())?;
            let ty = c.comma()?.one_of("a scalar type", Scalar::iter())?;
            Ok(Op::Atomic(parse_access(ty.bytes(), c, context.site())?, op, ty))
        })?,
        "check" => Op::Check(cursor.in_parentheses(parse_defect)?, context.site()),
        "branch_use" => Op::BranchUse(context.site()),
        "declare" => Op::Declare,
        "barrier" => {
            Op::Collective(CollectiveOp::Barrier(cursor.in_parentheses(parse_scope)?), context.site())
        }
        "async_copy" => Op::Collective(CollectiveOp::AsyncCopy, context.site()),
        "wait_event" => Op::Collective(CollectiveOp::WaitEvent, context.site()),
        "shuffle" => Op::SubGroup(SubGroupOp::Shuffle),
        "ballot" => Op::SubGroup(SubGroupOp::Ballot(cursor.in_parentheses(Cursor::number)?)),
        "reduce" => parse_arithmetic(cursor, SubGroupOp::Reduce)?,
        "inclusive_scan" => parse_arithmetic(cursor, SubGroupOp::InclusiveScan)?,
        "exclusive_scan" => parse_arithmetic(cursor, SubGroupOp::ExclusiveScan)?,
        "reconverge" => Op::SubGroup(SubGroupOp::Reconverge),
        "fence" => Op::Fence,
        "printf" => Op::Printf(context.add_printf(cursor.optional_list(parse_vector_type)?)),
        "statement" => Op::Statement(context.site()),
        "trace_begin" => Op::Trace(TracePoint::Begin),
        "trace_end" => Op::Trace(TracePoint::End),
        "trace_block" => Op::Trace(TracePoint::TracedBlock(cursor.in_parentheses(|c| {
            Ok(TracedBlock { function: c.id()?, block: c.comma()?.id()?, start: c.comma()?.number()? })
        })?)),
        "trace_arm" => Op::Trace(
            cursor
                .in_parentheses(|c| Ok(TracePoint::Arm(c.id()?, c.comma()?.id()?, c.comma()?.number()?)))?,
        ),
        "live_out" => Op::LiveOut,
        "splat" => Op::Splat,
        "address" => Op::Address(cursor.in_parentheses(|c| {
            Ok(Addressing {
                constant: parse_field(c, "constant")?,
                scale: parse_field(c.comma()?, "scale")?,
                zeros: parse_field(c.comma()?, "zeros")?,
                is_signed: parse_flag(c, "signed")?,
            })
        })?),
        name => Op::Primitive(name.parse().map_err(|_| start.expected("an operation"))?),
    })
}

/// The ways in which an access differs from a plain and naturally aligned one of a single component.
fn print_access(Access { size, count, align, kind, .. }: Access) -> String {
    let options = [
        (count != 1).then(|| format!(", count={count}")),
        (align != u32::from(size)).then(|| format!(", align={align}")),
        (kind != AccessKind::Plain).then(|| format!(", {kind}")),
    ];
    options.into_iter().flatten().collect()
}

fn parse_access(size: u8, cursor: &mut Cursor<'_>, site: SiteId) -> Parse<Access> {
    let mut access = Access { site, size, count: 1, align: size.into(), kind: AccessKind::Plain };
    while cursor.eat(",") {
        if cursor.eat_option("count")? {
            access.count = cursor.number()?;
        } else if cursor.eat_option("align")? {
            access.align = cursor.number()?;
        } else {
            access.kind = cursor.keyword("`count`, `align` or a kind of access")?;
        }
    }
    Ok(access)
}

pub fn print_object(object: Object) -> String {
    match object {
        Object::Null => "null".into(),
        Object::Invalid => "invalid".into(),
        Object::Parameter(position) => format!("parameter({position})"),
        Object::Global(global) => format!("global({})", global.index()),
        Object::Variable(function, variable) => {
            format!("variable({}, {})", function.index(), variable.index())
        }
        Object::Expression(span) => format!("expression{}", print_span(span)),
        Object::Scratch(size) => format!("scratch({size})"),
        Object::Indirect(address) => format!("indirect({address:#x})"),
    }
}

pub fn parse_object(cursor: &mut Cursor<'_>) -> Parse<Object> {
    let start = *cursor;
    Ok(match cursor.name().unwrap_or_default() {
        "null" => Object::Null,
        "invalid" => Object::Invalid,
        "parameter" => Object::Parameter(cursor.in_parentheses(Cursor::number)?),
        "global" => Object::Global(cursor.in_parentheses(Cursor::id)?),
        "variable" => cursor.in_parentheses(|c| Ok(Object::Variable(c.id()?, c.comma()?.id()?)))?,
        "expression" => Object::Expression(parse_span(cursor)?),
        "scratch" => Object::Scratch(cursor.in_parentheses(Cursor::number)?),
        "indirect" => Object::Indirect(cursor.in_parentheses(Cursor::number)?),
        _ => return Err(start.expected("an object, such as `parameter(0)`")),
    })
}

pub fn print_span(Span { file, start, end }: Span) -> String {
    format!("({}, {start}, {end})", file.index())
}

pub fn parse_span(cursor: &mut Cursor<'_>) -> Parse<Span> {
    cursor.in_parentheses(|c| {
        Ok(Span { file: c.id()?, start: c.comma()?.number()?, end: c.comma()?.number()? })
    })
}

pub fn parse_space(cursor: &mut Cursor<'_>) -> Parse<AddressSpace> {
    use AddressSpace::*;
    cursor.one_of("an address space", [Private, Global, Constant, Local, Generic])
}

fn parse_scope(cursor: &mut Cursor<'_>) -> Parse<Collective> {
    cursor.one_of("`work_group` or `sub_group`", Collective::iter())
}

fn parse_defect(cursor: &mut Cursor<'_>) -> Parse<Defect> {
    let start = *cursor;
    Ok(match cursor.name().unwrap_or_default() {
        "unreachable" => Defect::Unreachable,
        "division_by_zero" => Defect::DivisionByZero,
        name @ ("overflow" | "not_finite") => {
            let defect = if name == "overflow" { Defect::Overflow } else { Defect::NotFinite };
            let calculation = cursor.comma()?.one_of("a calculation", Calculation::all())?;
            defect(calculation, cursor.comma()?.one_of("a scalar type", Scalar::iter())?)
        }
        "uninit_branch" => Defect::UninitBranch,
        "uninit_compare_exchange" => Defect::UninitCompareExchange,
        "dangling" => {
            Defect::Dangling { object: parse_object(cursor.comma()?)?, writes: parse_flag(cursor, "writes")? }
        }
        "underaligned" => Defect::Underaligned {
            object: parse_object(cursor.comma()?)?,
            declared: parse_field(cursor.comma()?, "declared")?,
            needed: parse_field(cursor.comma()?, "needed")?,
        },
        "uninit_address" => Defect::UninitAddress,
        "uninit_store" => Defect::UninitStore { may_be_copy: parse_flag(cursor, "may_be_copy")? },
        "uninit_propagated" => Defect::UninitPropagated { is_computed: false },
        "uninit_computed" => Defect::UninitPropagated { is_computed: true },
        "outside_image" => Defect::OutsideImage { writes: parse_flag(cursor, "writes")? },
        "misuse" => Defect::Misuse(
            cursor.comma()?.one_of("a misuse", oclair_ir::Misuse::iter())?,
            cursor.comma()?.one_of("a scalar type", Scalar::iter())?,
        ),
        "wrong_colour_type" => Defect::WrongColourType,
        "no_such_work_item" => Defect::NoSuchWorkItem(parse_scope(cursor.comma()?)?),
        _ => return Err(start.expected("a defect")),
    })
}

/// `name=NUMBER`.
fn parse_field<T: TryFrom<u64>>(cursor: &mut Cursor<'_>, name: &str) -> Parse<T> {
    cursor.expect(name)?;
    cursor.expect("=")?;
    cursor.number()
}

/// Whether `, name` follows.
fn parse_flag(cursor: &mut Cursor<'_>, name: &str) -> Parse<bool> {
    if cursor.eat(",") { cursor.expect(name).map(|()| true) } else { Ok(false) }
}

fn parse_vector_type(cursor: &mut Cursor<'_>) -> Parse<(Scalar, u8)> {
    cursor.token("a type, such as `int` or `float4`", |word| {
        let (name, width) = word.split_at(word.find(|c: char| c.is_ascii_digit()).unwrap_or(word.len()));
        let ty = Scalar::iter().find(|ty| ty.to_string() == name)?;
        Some((ty, if width.is_empty() { 1 } else { width.parse().ok()? }))
    })
}

fn parse_arithmetic(cursor: &mut Cursor<'_>, op: fn(Reduction, Scalar) -> SubGroupOp) -> Parse<Op> {
    cursor.in_parentheses(|c| {
        let reduction = c.one_of("a reduction", Reduction::iter())?;
        Ok(Op::SubGroup(op(reduction, c.comma()?.one_of("a scalar type", Scalar::iter())?)))
    })
}
