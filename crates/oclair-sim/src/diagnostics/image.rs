//! The wording of findings about images.

use super::{Wording, counted, tuple};
use crate::memory::image::{Layout, axes};

impl Layout {
    /// The wording for an access at `coordinates` outside the image `name`.
    pub(crate) fn out_of_bounds(&self, name: &str, writes: bool, coordinates: &[u64]) -> Wording {
        let (axes, sides) = axes(self.shape);
        let at = tuple(coordinates[..axes].iter().map(|&bits| bits as i32));
        let mut size = match sides {
            1 => counted(self.size[0].into(), "texel"),
            _ => format!(
                "{} texels",
                Vec::from_iter(self.size[..sides].iter().map(u32::to_string)).join(" x ")
            ),
        };
        if axes > sides {
            size = format!("{} of {size}", counted(self.size[sides].into(), "layer"));
        }
        let help =
            "a sampler with `CLK_ADDRESS_CLAMP` or `CLK_ADDRESS_CLAMP_TO_EDGE` may read outside an image";
        Wording {
            message: format!("{} outside the image {name}", if writes { "write" } else { "read" }),
            label: format!("texel {at}, but {name} has {size}"),
            help: (!writes).then(|| help.into()),
        }
    }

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
