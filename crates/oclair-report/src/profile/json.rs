//! The JSON form, which is also how counts are kept between launches.

use serde_json::{Value, json};

use super::Profile;

/// It changes when a field goes or changes its meaning, and not when one is added.
const VERSION: u64 = 1;

impl Profile {
    /// The counts, and the figures that follow from them.
    pub fn to_json(&self) -> String {
        let mut json = json!(self);
        json["version"] = VERSION.into();
        for (position, kernel) in self.kernels.iter().enumerate() {
            let (json, total) = (&mut json["kernels"][position], kernel.total());
            json["total"] = json!(total);
            json["operations_per_byte"] = total.per_byte(total.operations).into();
            json["flops_per_byte"] = total.per_byte(total.flops).into();
            for (position, line) in kernel.lines.iter().enumerate() {
                json["lines"][position]["marks"] = json!(line.work.marks());
            }
        }
        format!("{json}\n")
    }

    /// Reads what [`Self::to_json`] wrote, and nothing of another version.
    pub fn from_json(text: &[u8]) -> Option<Self> {
        let json: Value = serde_json::from_slice(text).ok()?;
        (json["version"] == VERSION).then(|| serde_json::from_value(json).ok())?
    }
}
