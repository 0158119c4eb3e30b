//! Reads and writes of images. A read whose sampler has an addressing mode needs no check.

use oclair_ir::{ImageFn, ImageShape, Scalar, sampler};

use super::function::Printer;
use super::types::{component, spell};
use super::{Unit, list};
use crate::Refusal;
use crate::abi::Word;
use crate::body::{Op, Value};

impl Printer<'_, '_> {
    pub fn image(&mut self, value: Value, function: ImageFn, shape: ImageShape) -> Result<(), Refusal> {
        let (body, operands) = (self.body, &self.body[value].operands);
        let mut arguments = self.names(operands);
        let bits = match (&body[operands[0]].op, function, operands.get(1).map(|&it| &body[it].op)) {
            (Op::Parameter(_), ImageFn::Sample, Some(&Op::Constant(bits))) => {
                arguments[1] = self.unit.sampler(bits as u32);
                (bits as u32 & sampler::ADDRESS_MASK == sampler::ADDRESS_NONE).then(|| format!("{bits}u"))
            }
            (Op::Parameter(_), ImageFn::Sample, Some(&Op::Parameter(position))) => {
                Some(self.word(Word::Sampler(position)))
            }
            (Op::Parameter(_), ImageFn::Read | ImageFn::Write, _) => Some("0u".into()),
            (Op::Parameter(_), query, _) if query != ImageFn::Sample => {
                self.call(value, &format!("get_image_{query}"), arguments);
                return Ok(());
            }
            _ => return self.refuse(value, "an image or a sampler is chosen while the kernel runs"),
        };
        let writes = function == ImageFn::Write;
        let colour = body[if writes { operands[2] } else { value }].ty.scalar().unwrap_or(Scalar::Float);
        let suffix = match colour {
            Scalar::Float => "f",
            Scalar::Half => "h",
            Scalar::Int => "i",
            _ => "ui",
        };
        let name = format!("{}_image{suffix}", if writes { "write" } else { "read" });
        let Some(bits) = bits else {
            self.call(value, &name, arguments);
            return Ok(());
        };

        let (image, position) = (arguments[0].clone(), if function == ImageFn::Sample { 2 } else { 1 });
        self.locate_texel(&image, shape, operands[position], &bits, writes);
        let inside = Vec::from_iter(
            (0..shape.axes().0).map(|axis| format!("((uint)at.s{axis} < (uint)size.s{axis})")),
        );
        self.line(format!(
            "if (OCLAIR_LIKELY(({bits} & {}) != 0 || ({}))) {{",
            sampler::ADDRESS_MASK,
            inside.join(" & ")
        ));
        if function == ImageFn::Read {
            arguments[1] = format!("at.s{}", &"0123"[..body[operands[1]].ty.width().into()]);
        }
        self.call(value, &name, arguments);
        let details = "as_ulong(at.s01), as_ulong(at.s23), as_ulong(size.s01), as_ulong(size.s23), 0";
        self.line(format!("}} else {{ oclair_record({}, {details});", self.site(value)));
        if !writes {
            let lacks_alpha = ["R", "RG", "RGB", "LUMINANCE"]
                .map(|order| format!("get_image_channel_order({image}) == CLK_{order}"));
            let border = format!("(int4)(0, 0, 0, {})", lacks_alpha.join(" || "));
            self.line(format!("{} = convert_{}({border});", self.name(value), spell(colour, 4)));
        }
        self.line("} }");
        Ok(())
    }

    /// Opens a block in which `at` is the texel that coordinates name, and `size` is that of the image.
    fn locate_texel(
        &mut self,
        image: &str,
        shape: ImageShape,
        coordinates: Value,
        sampler_bits: &str,
        writes: bool,
    ) {
        let ((axes, sides), ty, name) = (shape.axes(), self.body[coordinates].ty, self.name(coordinates));
        let size = |axis: usize| match axis {
            _ if axis >= axes => "0".into(),
            _ if axis == sides => format!("(int)get_image_array_size({image})"),
            _ => format!("get_image_{}({image})", ["width", "height", "depth"][axis]),
        };
        let texel = |axis: usize| {
            let given = component(&name, ty.width(), axis as u8);
            let is_float = ty.scalar().is_some_and(Scalar::is_float);
            match axis {
                _ if axis >= axes => "0".into(),
                // A read takes the nearest layer.
                _ if axis == sides && !writes => {
                    let layer = if is_float { format!("convert_int_sat_rte({given})") } else { given };
                    format!("clamp({layer}, 0, size.s{axis} - 1)")
                }
                _ if is_float => {
                    let is_normalised = format!("({sampler_bits} & {}) != 0", sampler::NORMALIZED_COORDS);
                    format!("convert_int_sat_rtn({is_normalised} ? {given} * size.s{axis} : {given})")
                }
                _ => given,
            }
        };
        self.line(format!(
            "{{ int4 size = (int4)({}), at = (int4)({});",
            list((0..4).map(size)),
            list((0..4).map(texel))
        ));
    }
}

impl Unit<'_> {
    fn sampler(&mut self, bits: u32) -> String {
        let addressing = match bits & sampler::ADDRESS_MASK {
            sampler::ADDRESS_CLAMP => "CLAMP",
            sampler::ADDRESS_REPEAT => "REPEAT",
            sampler::ADDRESS_MIRRORED_REPEAT => "MIRRORED_REPEAT",
            // A linear filter also reads the neighbours of the texel that was checked.
            sampler::ADDRESS_NONE if !self.options.is_strict => "NONE",
            _ => "CLAMP_TO_EDGE",
        };
        let is_normalised = if bits & sampler::NORMALIZED_COORDS != 0 { "TRUE" } else { "FALSE" };
        let filter = if bits & sampler::FILTER_LINEAR != 0 { "LINEAR" } else { "NEAREST" };
        self.define(format!("oclair_sampler_{bits}"), |_, name| {
            format!("constant sampler_t {name} = CLK_NORMALIZED_COORDS_{is_normalised} | CLK_ADDRESS_{addressing} | CLK_FILTER_{filter};\n")
        })
    }
}
