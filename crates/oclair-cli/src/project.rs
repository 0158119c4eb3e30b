//! The `oclair.toml` of the working folder's project.

use std::sync::LazyLock;

use anyhow::Result;
use oclair_config::{Config, Error};

static FOUND: LazyLock<Result<Option<Config>, Error>> =
    LazyLock::new(|| std::env::current_dir().map_or(Ok(None), |folder| Config::find(&folder)));

/// The project's options, if it has a file.
pub fn config() -> Result<Option<&'static Config>> {
    Ok(FOUND.as_ref().map_err(Clone::clone)?.as_ref())
}

/// One option's text. A file with a mistake has none; [`config`] tells of that.
pub fn option(name: &str) -> Option<String> {
    config().ok()??.option(name)
}

#[cfg(test)]
mod tests {
    use oclair_config::{PATHS, PRESETS, VALUES};
    use oclair_runtime::settings::{Key, ValueKind};

    #[test]
    fn a_project_can_set_each_listed_option_that_is_safe_and_knows_which_are_paths() {
        for spec in Key::ALL.iter().map(|key| key.spec()) {
            let is_refused =
                spec.help.is_none() || matches!(spec.name, "plugins" | "interactive" | "on" | "recheck");
            let is_path = matches!(spec.value, ValueKind::File | ValueKind::Directory);
            let found = [PATHS, VALUES].map(|list| list.contains(&spec.name));
            assert_eq!(found, [is_path && !is_refused, !is_path && !is_refused], "{}", spec.name);
        }
        assert!(PRESETS.iter().all(|name| Key::Like.parse(name.as_ref()).is_ok()));
    }
}
