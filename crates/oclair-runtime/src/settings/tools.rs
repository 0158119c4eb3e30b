//! The options of the profiler, of coverage and of plugins.

use std::path::PathBuf;

use oclair_sim::Counting;

/// What watches launches, besides the checkers. Paths are absolute.
#[derive(Clone, Debug, PartialEq)]
pub struct Tools {
    /// Whether to print a histogram after each launch.
    pub histogram: bool,
    /// Whether to print the profile as a table at the end.
    pub table: bool,
    /// The file for the profile as JSON.
    pub json: Option<PathBuf>,
    /// The file for the profile as a page.
    pub html: Option<PathBuf>,
    /// The work-items in a warp of the profile's model.
    pub warp_size: u32,
    /// The file for coverage.
    pub coverage: Option<PathBuf>,
    /// The shared libraries to start plugins from.
    pub plugins: Vec<PathBuf>,
}

impl Default for Tools {
    fn default() -> Self {
        Self {
            histogram: false,
            table: false,
            json: None,
            html: None,
            warp_size: 32,
            coverage: None,
            plugins: Vec::new(),
        }
    }
}

impl Tools {
    fn wants_profile(&self) -> bool {
        self.table || self.json.is_some() || self.html.is_some()
    }

    /// Whether counts are needed after their launch.
    pub fn needs_totals(&self) -> bool {
        self.wants_profile() || self.coverage.is_some()
    }

    /// What launches must count for them.
    pub(super) fn counting(&self) -> Counting {
        if self.wants_profile() {
            Counting::Warps(self.warp_size)
        } else if self.histogram || self.coverage.is_some() {
            Counting::WorkItems
        } else {
            Counting::Off
        }
    }
}
