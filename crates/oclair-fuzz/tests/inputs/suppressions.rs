//! Suppression files.

use anyhow::ensure;
use oclair_clc::files::decode_source;
use oclair_fuzz::{Campaign, Reach};
use oclair_ir::{SourceFile, Sources, Span};
use oclair_report::{Finding, Kind, Location, Suppressions};

const RULES: &str = "oclair-suppressions 1\n\n# kind kernel place\ndata-race histogram\n\
    out-of-bounds\tblur_*  filters.cl:41\nuninitialized * 17\n* k?  vendor/*.cl # theirs\ntimeout * C:\\my files\\a.cl:1";

const VOCABULARY: &str = "0  1  2  -1  +1  4294967295  4294967296  99999999999999999999999
*  ?  **  *?*?*?*?*?  $*$*$*  :  ::  /  \\  #  -  \"$\"  \\n  \r  \r\\n  \t  \0  \u{a0}  \u{2028}  \u{feff}  é  \u{10ffff}
timeout  uninitialized  leak  misaligned  data-race  oclair-suppressions";

#[test]
fn suppressions() {
    let mut sources = Sources::default();
    let file = sources.push(SourceFile::new("vendor/é/filters.cl", "a"));
    let mut finding = Finding::new(Kind::DataRace, "a race");
    finding.kernel = "k".repeat(40);
    finding.locations.push(Location::new(&sources, Span { file, start: 0, end: 1 }, ""));
    let utf16 = format!("\u{feff}{RULES}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let seeds = vec![RULES.into(), RULES.replace('\n', "\r\n").into(), utf16];

    Campaign { name: "suppressions", seeds, vocabulary: VOCABULARY, short_run: 2000 }.run(|input| {
        let text = decode_source(input).replace("\r\n", "\n").replace('\r', "\n");
        let parsed = decode_source(input).parse::<Suppressions>();
        ensure!(parsed == text.parse(), "the kind of line break matters");
        match parsed {
            Ok(rules) => {
                let covers_more =
                    format!("{text}\n*").parse::<Suppressions>().map(|more| more.cover(&finding));
                ensure!(!rules.cover(&finding) || covers_more == Ok(true), "one more rule covers less");
                Ok(Reach::Ran)
            }
            Err(error) => {
                ensure!((1..=text.lines().count()).contains(&error.line), "the error is at no line");
                Ok(Reach::Refused)
            }
        }
    });
}
