//! Reads and writes of images. A read whose sampler has an addressing mode needs no check.

use oclair_ir::{Builtin, ImageFn, ImageShape, Scalar, sampler};

use super::function::Printer;
use super::types::{component, spell};
use super::{Unit, list};
use crate::Refusal;
use crate::abi::Word;
use crate::body::{Op, Value};

/// Floats beyond this have no fraction, and lie outside every image that takes a sampler.
const MAX_COORDINATE: &str = "0x1p24f";

impl Printer<'_, '_> {
    pub fn image(&mut self, value: Value, function: ImageFn, shape: ImageShape) -> Result<(), Refusal> {
        let (body, operands) = (self.body, &self.body[value].operands);
        let mut arguments = self.names(operands);
        let bits = match (&body[operands[0]].op, function, operands.get(1).map(|&it| &body[it].op)) {
            (Op::Parameter(_), ImageFn::Sample, Some(&Op::Constant(bits))) => {
                let bits = self.valid_sampler(value, bits as u32);
                arguments[1] = self.unit.sampler(bits);
                (bits & sampler::ADDRESS_MASK == sampler::ADDRESS_NONE).then(|| format!("{bits}u"))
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
        if let (true, ImageFn::Sample, Some(Scalar::Float)) =
            (self.unit.options.is_strict, function, operands.get(2).and_then(|&it| body[it].ty.scalar()))
        {
            // `fmax` also replaces a NaN.
            arguments[2] = format!("fmin(fmax({}, -{MAX_COORDINATE}), {MAX_COORDINATE})", arguments[2]);
        }
        let Some(bits) = bits else {
            self.access_texel(value, &name, arguments);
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
        self.access_texel(value, &name, arguments);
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

    /// In the strict mode, the nearest sampler for which a read is defined.
    fn valid_sampler(&self, read: Value, mut bits: u32) -> u32 {
        let is_float = |value: Value| self.body[value].ty.scalar().is_some_and(Scalar::is_float);
        if !self.unit.options.is_strict {
            return bits;
        } else if !is_float(self.body[read].operands[2]) {
            bits &= sampler::ADDRESS_MASK;
        } else if !is_float(read) {
            bits &= !sampler::FILTER_LINEAR;
        }
        let repeats = matches!(
            bits & sampler::ADDRESS_MASK,
            sampler::ADDRESS_REPEAT | sampler::ADDRESS_MIRRORED_REPEAT
        );
        if repeats && bits & sampler::NORMALIZED_COORDS == 0 {
            bits & !sampler::ADDRESS_MASK | sampler::ADDRESS_CLAMP_TO_EDGE
        } else {
            bits
        }
    }

    fn access_texel(&mut self, value: Value, name: &str, mut arguments: Vec<String>) {
        let (body, is_strict) = (self.body, self.unit.options.is_strict);
        // Integer coordinates are defined only with some samplers, so one of those stands for an argument.
        if let (true, Op::Builtin(Builtin::Image(ImageFn::Sample, _), _), &[_, given, coordinates]) =
            (is_strict, &body[value].op, &body[value].operands[..])
            && let (&Op::Parameter(position), Some(Scalar::Int)) =
                (&body[given].op, body[coordinates].ty.scalar())
        {
            arguments[1] = self.unit.sampler(sampler::ADDRESS_CLAMP);
            self.line(format!(
                "if (({} & {}) == {})",
                self.word(Word::Sampler(position)),
                sampler::ADDRESS_MASK,
                sampler::ADDRESS_CLAMP
            ));
            self.call(value, name, arguments.clone());
            self.line("else");
            arguments[1] = self.unit.sampler(sampler::ADDRESS_CLAMP_TO_EDGE);
        }
        self.call(value, name, arguments);
        // A texel can be raced for too.
        if is_strict && self.is_decisive[value.index()] {
            let (ty, result) = (body[value].ty, self.name(value));
            self.line(format!("{{ volatile {ty} once = {result}; {result} = once; }}"));
        }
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
