//! Counts in messages.

use std::fmt::Display;

/// A count and its noun, such as "1 byte" or "4 bytes".
pub(crate) fn counted<N: Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    format!("{count} {noun}{}", if count == N::from(1) { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_is_singular() {
        assert_eq!([0u32, 1, 2].map(|count| counted(count, "core")), ["0 cores", "1 core", "2 cores"]);
    }
}
