//! Asks the device's compiler whether a named type is what the host thinks it is.
//!
//! Only that compiler knows: a typedef can depend on its `#if`s, and the source may be one that no other
//! compiler takes. The question is a few declarations after the source, which compile only if the answer is yes.

use crate::{ElementType, Member};

/// Marks the declarations, so that their failure can be told from others in a build log.
pub(super) const MARKER: &str = "differs_from_rust";

/// Declarations that compile if `name` has the size and the members of `element`. `index` keeps their names
/// apart from those for other types.
pub(super) fn same_layout(index: usize, name: &str, element: &ElementType, is_virtual: bool) -> String {
    let word = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let require = |what: &str, condition| {
        format!("typedef char {what}_{word}_{MARKER}_{index}[{condition} ? 1 : -1];\n")
    };
    // OpenCL C has no `offsetof`, but nearly every compiler is clang.
    let has_offsetof = if is_virtual { "1" } else { "defined(__clang__)" };
    let member = |&Member { name: member, offset, size }: &Member| {
        let size =
            require(&format!("size_of_{member}_in"), format!("sizeof((({name} *)0)->{member}) == {size}"));
        let offset = require(
            &format!("offset_of_{member}_in"),
            format!("__builtin_offsetof({name}, {member}) == {offset}"),
        );
        format!("{size}#if {has_offsetof}\n{offset}#endif\n")
    };
    let members: String = element.members.iter().map(member).collect();
    format!("\n\n{}{members}", require("size_of", format!("sizeof({name}) == {}", element.size)))
}

/// The kernel of [`is_sampler`].
pub(super) const SAMPLER_KERNEL: &str = "oclair_is_sampler";

/// A kernel that requires work-groups of 2 if `name` is a typedef of `sampler_t`, and else of 1. It compiles either
/// way, since some drivers print each failure.
pub(super) fn is_sampler(name: &str) -> String {
    let size = format!("1 + __builtin_types_compatible_p({name}, sampler_t)");
    format!(
        "\n\nkernel __attribute__((reqd_work_group_size({size}, 1, 1))) void {SAMPLER_KERNEL}(void) {{}}\n"
    )
}

/// A declaration that compiles if `name` is a typedef of `built_in`: only pointers to one type can be subtracted.
pub(super) fn same_type(name: &str, built_in: &str) -> String {
    format!("\n\ntypedef char type_{MARKER}[sizeof(({name} *)0 - ({built_in} *)0)];\n")
}
