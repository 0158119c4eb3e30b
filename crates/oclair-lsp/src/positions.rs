//! Converts between byte offsets and the protocol's positions, whose columns count UTF-16 units.

use gen_lsp_types::{Position, Range};
use oclair_ir::{SourceFile, Span};

pub fn utf16_length(text: &str) -> u32 {
    text.encode_utf16().count() as u32
}

pub fn position(file: &SourceFile, offset: u32) -> Position {
    let line = file.line_at(offset);
    let (start, text) = (file.line_start(line).unwrap_or(0), file.line(line).unwrap_or_default());
    let before = &text[..text.floor_char_boundary((offset - start) as usize)];
    Position { line: line - 1, character: utf16_length(before) }
}

pub fn range(file: &SourceFile, span: Span) -> Range {
    Range { start: position(file, span.start), end: position(file, span.end) }
}

/// A position past the end of its line, or of the text, stands for that end.
pub fn offset(file: &SourceFile, position: Position) -> u32 {
    let line = position.line.saturating_add(1);
    let Some((start, text)) = file.line_start(line).zip(file.line(line)) else {
        return file.text.len() as u32;
    };
    let mut units = 0;
    let beyond = text.char_indices().find(|(_, c)| {
        units += c.len_utf16() as u32;
        units > position.character
    });
    start + beyond.map_or(text.len(), |(at, _)| at) as u32
}
