//! Asks the device's compiler whether a named type is what the host thinks it is.
//!
//! Only that compiler knows: a typedef can depend on its `#if`s, and the source may be one that no other
//! compiler takes. The question is a few declarations after the source, which compile only if the answer is yes.

use super::Unit;
use crate::ElementType;

/// Marks the declarations, so that their failure can be told from others in a build log.
pub(super) const MARKER: &str = "differs_from_rust";

/// Types that the host takes for the first of their row, each with the oldest language that has it.
const ALIASES: [(&str, &[(&str, u32)]); 7] = [
    ("char", &[("signed char", 100)]),
    ("int", &[("atomic_int", 200), ("atomic_flag", 200)]),
    ("uint", &[("atomic_uint", 200)]),
    (
        "long",
        &[("long long", 100), ("atomic_long", 200), ("atomic_intptr_t", 200), ("atomic_ptrdiff_t", 200)],
    ),
    (
        "ulong",
        &[
            ("unsigned long long", 100),
            ("atomic_ulong", 200),
            ("atomic_uintptr_t", 200),
            ("atomic_size_t", 200),
        ],
    ),
    ("float", &[("atomic_float", 200)]),
    ("double", &[("atomic_double", 200)]),
];

/// Whether the host takes the type `name` for the scalar `built_in`.
pub(crate) fn is_alias(name: &str, built_in: &str) -> bool {
    aliases(built_in).any(|&(alias, _)| alias == name)
}

fn aliases(built_in: &str) -> impl Iterator<Item = &'static (&'static str, u32)> {
    ALIASES.iter().filter(move |row| row.0 == built_in).flat_map(|row| row.1)
}

/// Declarations that compile after `unit` if each of these names has the layout and the types of its element.
pub(super) fn same_types<'a>(
    unit: &Unit,
    types: impl IntoIterator<Item = (&'a str, &'a ElementType)>,
) -> String {
    let mut probe = Probe { unit, text: String::new(), count: 0 };
    for (name, element) in types {
        probe.text += "\n\n";
        probe.require(&format!("sizeof({name}) == {}", element.size));
        // OpenCL C can ask no more, but nearly every compiler is clang.
        probe.text += "#if defined(__clang__) || defined(__has_builtin)\n";
        element.built_in.inspect(|built_in| probe.same_built_in(name, built_in));
        element.members.iter().for_each(|it| probe.same_member(name, it.name, it.offset, &it.ty));
        probe.text += "#else\n";
        // Only pointers to one type can be subtracted.
        element.built_in.inspect(|built_in| probe.require(&format!("sizeof(({name} *)0 - ({built_in} *)0)")));
        probe.text += "#endif\n";
    }
    probe.text
}

struct Probe<'a> {
    unit: &'a Unit,
    text: String,
    count: usize,
}

impl Probe<'_> {
    fn require(&mut self, condition: &str) {
        self.count += 1;
        self.text += &format!("typedef char {MARKER}_{}[({condition}) ? 1 : -1];\n", self.count);
    }

    fn same_member(&mut self, record: &str, path: &str, offset: usize, ty: &ElementType) {
        let member = format!("(({record} *)0)->{path}");
        self.require(&format!("sizeof({member}) == {}", ty.size));
        self.require(&format!("__builtin_offsetof({record}, {path}) == {offset}"));
        ty.built_in.inspect(|built_in| self.same_built_in(&format!("__typeof__({member})"), built_in));
        ty.element
            .filter(|_| ty.size > 0)
            .inspect(|it| self.same_member(record, &format!("{path}[0]"), offset, it));
        for inner in ty.members {
            self.same_member(record, &format!("{path}.{}", inner.name), offset + inner.offset, &inner.ty);
        }
    }

    /// A compiler may lack an alias, so only those that the source mentions are named.
    fn same_built_in(&mut self, ty: &str, built_in: &str) {
        let mentioned = Vec::from_iter(aliases(built_in).filter(|(alias, _)| self.unit.mentions(alias)));
        let condition = |version| {
            let known = mentioned.iter().filter(|(_, since)| *since <= version).map(|(alias, _)| *alias);
            let each =
                known.chain([built_in]).map(|other| format!("__builtin_types_compatible_p({ty}, {other})"));
            // Clang warns of `||` and `&&` between constants.
            Vec::from_iter(each).join(" + ")
        };
        let (new, old) = (condition(200), condition(120));
        if new == old {
            return self.require(&old);
        }
        self.text += "#if __OPENCL_C_VERSION__ >= 200\n";
        self.require(&new);
        self.text += "#else\n";
        self.require(&old);
        self.text += "#endif\n";
    }
}

/// The kernel of [`is_sampler`].
pub(super) const SAMPLER_KERNEL: &str = "oclair_is_sampler";

/// A kernel that requires work-groups of 2 if `name` is a typedef of `sampler_t`, and else of 1. It compiles either
/// way, since some drivers print each failure.
pub(super) fn is_sampler(name: &str) -> String {
    let size = format!("1 + __builtin_types_compatible_p({name}, sampler_t)");
    format!(
        "\n\nkernel __attribute__((reqd_work_group_size({size}, 1, 1))) void {SAMPLER_KERNEL}(int unused) {{}}\n"
    )
}
