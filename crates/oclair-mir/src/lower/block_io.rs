//! Intel's block reads and writes. Each work-item of a sub-group makes ordinary accesses to its own elements.

use oclair_ir::BinaryOp::{Add, And, Div, Mul, Or, Sub};
use oclair_ir::Comparison::{Eq, Le, Lt, Ne};
use oclair_ir::Scalar::{Int, UInt, ULong};
use oclair_ir::{Collective, Misuse, Scalar, UnaryOp, ValueType};
use smallvec::smallvec;

use super::{Lowerer, Pointer};
use crate::builtins::{self, Components};
use crate::ssa::*;

/// A block access to an image, which counts bytes and ignores the format.
#[derive(Clone, Copy)]
struct ImageBlock {
    region: TypedValue,
    texel_bytes: TypedValue,
    row_bytes: TypedValue,
    height: TypedValue,
    site: SiteId,
}

impl Lowerer<'_> {
    /// A write has its data as the last argument, and no result.
    pub(super) fn block_access(
        &mut self,
        arguments: &[Components],
        types: &[ValueType],
        result: ValueType,
        site: SiteId,
    ) -> Components {
        self.require_all(Collective::SubGroup, site);
        let (size, most) = (self.own_sub_group_size(), self.builder.bits(UInt, self.max_sub_group_size()));
        let is_partial = self.scalar().compare(Lt, size, most);
        self.report_misuse(Misuse::PartialBlock, is_partial, &[size, most], site);

        let data = arguments.last().filter(|_| result == ValueType::Void);
        let (ty, count) = match data {
            Some(data) => (data[0].ty, data.len()),
            None => (result.scalar().unwrap_or(UInt), result.width().into()),
        };
        let lane = self.lane();
        let own = self.builder.with_constant(Mul, lane, ty.bytes().into());
        let mut elements = Components::new();
        if types[0] == ValueType::Pointer {
            let address = self.address_of((&arguments[0]).into());
            self.require_uniform(address, site);
            self.require_aligned(address, if data.is_some() { 16 } else { 4 }, site);
            let own = self.scalar().resize(own, ULong);
            let first = self.advance((&arguments[0]).into(), own);
            for k in 0..count {
                let pointer =
                    self.advance_by(first, k as u64 * self.max_sub_group_size() * u64::from(ty.bytes()));
                match data {
                    Some(data) => self.store(pointer, &data[k..=k], 1, AccessKind::Plain, site),
                    None => elements.extend(self.load(pointer, ty.into(), 1, AccessKind::Plain, site)),
                }
            }
            return elements;
        }
        let [x, y] = [0, 1].map(|axis| self.require_uniform(arguments[1][axis], site));
        if data.is_some() {
            self.require_aligned(x, 4, site);
        }
        let (image, x) =
            (self.image_block(arguments[0][0], site), self.scalar().binary(Add, x, own.retype(Int)));
        // Bounds are checked a word at a time.
        let (piece, pieces) = if ty.bytes() == 8 { (UInt, 2) } else { (ty, 1) };
        for k in 0..count {
            let y = self.builder.with_constant(Add, y, k as u64);
            let columns: Components =
                (0..pieces).map(|at| self.builder.with_constant(Add, x, 4 * u64::from(at))).collect();
            if let Some(data) = data {
                let values = builtins::bitcast(self.scalar(), &data[k..=k], piece, pieces);
                columns.into_iter().zip(values).for_each(|(x, value)| self.write_piece(image, [x, y], value));
            } else {
                let values: Components =
                    columns.into_iter().map(|x| self.read_piece(image, [x, y], piece)).collect();
                elements.extend(builtins::bitcast(self.scalar(), &values, ty, 1));
            }
        }
        elements
    }

    fn require_aligned(&mut self, start: TypedValue, bytes: u64, site: SiteId) {
        let (low, needed) = (self.scalar().resize(start, UInt), self.builder.bits(UInt, bytes));
        let excess = self.builder.with_constant(And, low, bytes - 1);
        let is_misaligned = self.builder.compare_with(Ne, excess, 0);
        self.report_misuse(Misuse::BlockAlignment, is_misaligned, &[excess, needed], site);
    }

    fn image_block(&mut self, image: TypedValue, site: SiteId) -> ImageBlock {
        let region = self.scalar().resize(image, UInt);
        let [format, width, height] = [ImageQuery::Format, ImageQuery::Size(0), ImageQuery::Size(1)]
            .map(|query| self.builder.value(Op::ImageQuery(query), Int, &[region]));
        let mut texel_bytes = self.builder.bits(Int, 4);
        for other in self.spec.image_formats.iter().filter(|format| format.texel_size() != 4) {
            let is_this = self.builder.compare_with(Eq, format, other.number().into());
            let bytes = self.builder.bits(Int, other.texel_size() as u64);
            texel_bytes = self.scalar().select(is_this, bytes, texel_bytes);
        }
        ImageBlock {
            region,
            texel_bytes,
            row_bytes: self.scalar().binary(Mul, width, texel_bytes),
            height,
            site,
        }
    }

    /// Whether a value at a byte of a row lies inside that, and whether the row is one of the image's.
    fn is_inside_block(&mut self, image: ImageBlock, [x, y]: [TypedValue; 2], ty: Scalar) -> [TypedValue; 2] {
        let starts = self.builder.with_constant(Sub, image.row_bytes, u64::from(ty.bytes()) - 1);
        let zero = self.builder.bits(Int, 0);
        let starts = self.scalar().max(starts, zero);
        [(x, starts), (y, image.height)]
            .map(|(at, end)| self.scalar().compare(Lt, at.retype(UInt), end.retype(UInt)))
    }

    fn byte_pointer(&mut self, image: ImageBlock, [x, y]: [TypedValue; 2]) -> Pointer {
        let pitch = self.builder.value(Op::ImageQuery(ImageQuery::Pitch(1)), UInt, &[image.region]);
        let [x, y, pitch, texel_bytes] =
            [x, y, pitch, image.texel_bytes].map(|it| self.scalar().resize(it.retype(UInt), ULong));
        let texels = self.scalar().binary(Mul, y, pitch);
        let row = self.scalar().binary(Mul, texels, texel_bytes);
        let (start, distance) = (self.start_of_numbered(image.region), self.scalar().binary(Add, row, x));
        self.advance(start, distance)
    }

    /// Outside the image it gives the texel at the edge, but beside a row only if texels have four bytes. Larger
    /// texels cannot be read at all.
    fn read_piece(&mut self, image: ImageBlock, [x, y]: [TypedValue; 2], ty: Scalar) -> TypedValue {
        let [is_in_row, _] = self.is_inside_block(image, [x, y], ty);
        let (zero, last_row) = (self.builder.bits(Int, 0), self.builder.with_constant(Sub, image.height, 1));
        let last_word = self.builder.with_constant(Sub, image.row_bytes, 4);
        let [edge, y] = [(x, last_word), (y, last_row)].map(|(at, last)| {
            let lowered = self.scalar().min(at, last);
            self.scalar().max(lowered, zero)
        });
        let within_word = self.builder.with_constant(And, x, 4 - u64::from(ty.bytes()));
        let at_edge = self.scalar().binary(Add, edge, within_word);
        let x = self.scalar().select(is_in_row, x, at_edge);
        let [has_words, is_small] =
            [Eq, Le].map(|comparison| self.builder.compare_with(comparison, image.texel_bytes, 4));
        let is_reachable = self.scalar().binary(Or, is_in_row, has_words);
        let is_defined = self.scalar().binary(And, is_reachable, is_small);
        let read = |this: &mut Self| {
            let pointer = this.byte_pointer(image, [x, y]);
            this.load(pointer, ty.into(), 1, AccessKind::Plain, image.site)
        };
        let undefined = Object::Expression(self.builder.mir.sites[image.site].span);
        self.if_else(is_defined, image.site, read, |this| this.uninit(ty.into(), undefined))[0]
    }

    /// A write outside the image is dropped. Beside a row that is a fault, unless texels have four bytes.
    fn write_piece(&mut self, image: ImageBlock, at: [TypedValue; 2], value: TypedValue) {
        let [is_in_row, has_row] = self.is_inside_block(image, at, value.ty);
        let has_words = self.builder.compare_with(Eq, image.texel_bytes, 4);
        let is_fine = self.scalar().binary(Or, is_in_row, has_words);
        let is_faulty = self.scalar().unary(UnaryOp::Not, is_fine);
        let texel = self.scalar().binary(Div, at[0], image.texel_bytes);
        self.builder.effect(
            Op::Check(Defect::OutsideImage { writes: true }, image.site),
            &[is_faulty, image.region, texel, at[1]],
        );
        let write = |this: &mut Self| {
            let pointer = this.byte_pointer(image, at);
            this.store(pointer, &[value], 1, AccessKind::Plain, image.site);
            smallvec![]
        };
        let is_inside = self.scalar().binary(And, is_in_row, has_row);
        self.if_else(is_inside, image.site, write, |_| smallvec![]);
    }
}
