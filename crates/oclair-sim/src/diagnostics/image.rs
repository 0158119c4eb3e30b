//! The wording of findings about images.

use super::Wording;
use crate::memory::image::Layout;

impl Layout {
    /// The wording for an access to the image `name` with the wrong type of colour.
    pub(crate) fn wrong_colour_type(&self, name: &str) -> Wording {
        let (holds, used, suffixes) = match self.format.holds_integers() {
            true => ("integers", "floating-point", "`i` or `ui`"),
            false => ("normalised or floating-point numbers", "integer", "`f` or `h`"),
        };
        Wording {
            message: format!("{used} access to the image {name}"),
            label: format!("the channels of {name} hold {holds}, so the result is undefined"),
            help: Some(format!("use the `read_image` and `write_image` functions that end in {suffixes}")),
        }
    }
}
