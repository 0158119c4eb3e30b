//! Dependencies go one way. The tables in `docs/architecture.md` and in each crate's root say which way.

use std::collections::{BTreeMap, BTreeSet};

use oclair_tidy::{Crate, crates, repository, root_paths, root_reexports, table_column};

/// The crates whose root must have a table of modules. Any other that has one is checked too.
const LAYERED: [&str; 7] =
    ["oclair-ir", "oclair-clc", "oclair-mir", "oclair-jit", "oclair-sim", "oclair-api", "oclair-driver"];

const MAX_LINES: usize = 16_000;

#[test]
fn each_crate_uses_exactly_the_earlier_ones_that_the_architecture_page_lists() {
    let page = std::fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let mut listed = BTreeMap::new();
    for (name, uses) in
        table_column(&page, "Crate", 0).concat().into_iter().zip(table_column(&page, "Crate", 2))
    {
        let uses: BTreeSet<_> =
            uses.iter().map(|it| if it == "oclair" { it.clone() } else { format!("oclair-{it}") }).collect();
        assert!(uses.iter().all(|it| listed.contains_key(it)), "{name} uses a crate that is listed after it");
        listed.insert(name, uses);
    }
    let actual: BTreeMap<_, _> =
        crates().into_iter().map(|it| (it.name, BTreeSet::from_iter(it.dependencies))).collect();
    assert_eq!(Vec::from_iter(listed.keys()), Vec::from_iter(actual.keys()));
    actual.iter().for_each(|(name, uses)| assert_eq!(&listed[name], uses, "the dependencies of {name}"));
}

/// Where a crate's modules depart from the table in its root.
fn module_violations(package: &Crate) -> Vec<String> {
    let (name, modules) = (&package.name, package.modules());
    let root = &modules.iter().find(|(path, _)| path.is_empty()).unwrap().1;
    let (order, reexports) = (table_column(root, "Module", 0).concat(), root_reexports(root));
    if order.is_empty() {
        return Vec::from_iter(
            LAYERED.contains(&name.as_str()).then(|| format!("{name} has no table of modules")),
        );
    }
    let rank = |module: &String| order.iter().position(|it| it == module);
    let stale = order.iter().filter(|&listed| !modules.iter().any(|(path, _)| path.first() == Some(listed)));
    let mut violations: Vec<_> =
        stale.map(|it| format!("{name} lists `{it}`, which is not a module")).collect();
    for (path, source) in modules.iter().filter(|(path, _)| !path.is_empty()) {
        let Some(own) = rank(&path[0]) else {
            violations.push(format!("{name} does not list `{}`", path[0]));
            continue;
        };
        for used in root_paths(source, path.len()) {
            // What the root itself defines has no rank, and anyone may use it.
            if used == "*" || rank(&used).or_else(|| rank(reexports.get(&used)?)) > Some(own) {
                violations
                    .push(format!("{name}: `{}` uses `crate::{used}`, which comes later", path.join("::")));
            }
        }
    }
    violations
}

#[test]
fn each_module_uses_only_those_before_it_in_its_crates_table() {
    let violations: Vec<_> = crates().iter().flat_map(module_violations).collect();
    assert!(violations.is_empty(), "{}", violations.join("\n"));
}

#[test]
fn only_the_x86_64_target_knows_its_encoder() {
    for package in crates() {
        for (path, source) in package.modules() {
            let is_target =
                package.name == "oclair-jit" && path.starts_with(&["target".into(), "x86_64".into()]);
            assert!(is_target || !source.contains("iced_x86"), "{}: {}", package.name, path.join("::"));
        }
    }
}

#[test]
fn no_crate_outgrows_the_limit() {
    for package in crates() {
        let lines: usize = package.modules().iter().map(|(_, source)| source.lines().count()).sum();
        println!("{}: {lines} lines", package.name);
        assert!(lines <= MAX_LINES, "{} has {lines} lines without its tests; split it", package.name);
    }
}
