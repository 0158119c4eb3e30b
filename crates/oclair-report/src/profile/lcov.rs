//! Coverage as an lcov tracefile.

use super::{FunctionCoverage, Profile, SourceCoverage};

impl Profile {
    /// Line, function and branch coverage. `path_of` is given the name, the checksum and the text of each source,
    /// and says which file holds it.
    pub fn to_lcov<E>(
        &self,
        mut path_of: impl FnMut(&str, u32, &str) -> Result<String, E>,
    ) -> Result<String, E> {
        self.sources
            .iter()
            .filter(|source| !source.hits.is_empty())
            .map(|source| Ok(record(source, &path_of(&source.name, source.id, &source.text)?)))
            .collect()
    }
}

fn record(source: &SourceCoverage, path: &str) -> String {
    let SourceCoverage { functions, branches, hits, .. } = source;
    let mut lines = vec!["TN:".to_owned(), format!("SF:{path}")];
    lines.extend(functions.iter().map(|it| format!("FN:{},{}", it.line, name(it))));
    lines.extend(functions.iter().map(|it| format!("FNDA:{},{}", it.calls, name(it))));
    lines.extend(totals("FN", functions.iter().map(|it| it.calls)));
    for (block, branch) in branches.chunk_by(|a, b| a.line == b.line).flat_map(|line| line.iter().enumerate())
    {
        let is_reached = branch.taken.iter().any(|&count| count > 0);
        for (arm, count) in branch.taken.iter().enumerate() {
            let count = if is_reached { count.to_string() } else { "-".into() };
            lines.push(format!("BRDA:{},{block},{arm},{count}", branch.line));
        }
    }
    lines.extend(totals("BR", branches.iter().flat_map(|branch| &branch.taken).copied()));
    lines.extend(hits.iter().map(|(line, count)| format!("DA:{line},{count}")));
    lines.extend(totals("L", hits.values().copied()));
    lines.join("\n") + "\nend_of_record\n"
}

/// lcov tells functions apart by their names, and a comma ends a name.
fn name(function: &FunctionCoverage) -> String {
    function.overload.as_ref().unwrap_or(&function.name).replace(',', ";")
}

/// How many were found, and how many of them were hit.
fn totals(prefix: &str, counts: impl Iterator<Item = u64> + Clone) -> [String; 2] {
    let hit = counts.clone().filter(|&count| count > 0).count();
    [format!("{prefix}F:{}", counts.count()), format!("{prefix}H:{hit}")]
}
