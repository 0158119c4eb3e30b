//! Suppression files: lists of known findings to leave out.

use std::str::FromStr;

use strum::IntoEnumIterator;
use wildmatch::WildMatch;

use super::{Finding, Kind, Location};

const MAGIC: &str = "oclair-suppressions";
const VERSION: &str = "1";

/// The rules of a suppression file, each `KIND [KERNEL [LINE | FILE | FILE:LINE]]`. The default has none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Suppressions(Vec<Rule>);

/// Why a text is not a suppression file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}: {cause}")]
pub struct SuppressionError {
    /// The line, counted from 1.
    pub line: usize,
    /// What is wrong there.
    pub cause: String,
}

#[derive(Clone, Debug, PartialEq)]
struct Rule {
    kind: Option<Kind>,
    kernel: WildMatch,
    file: Option<WildMatch>,
    line: Option<u32>,
}

impl Suppressions {
    /// Whether a rule covers this finding.
    pub fn cover(&self, finding: &Finding) -> bool {
        self.0.iter().any(|rule| rule.covers(finding))
    }
}

impl FromStr for Suppressions {
    type Err = SuppressionError;

    fn from_str(text: &str) -> Result<Self, SuppressionError> {
        let text = text.replace("\r\n", "\n");
        let lines = text.split(['\n', '\r']).map(|line| line.split('#').next().unwrap_or_default().trim());
        let mut lines = lines.zip(1..).filter(|(text, _)| !text.is_empty());
        if let Some((header, line)) = lines.next() {
            check_header(header).map_err(|cause| SuppressionError { line, cause })?;
        }
        let rules =
            lines.map(|(text, line)| Rule::parse(text).map_err(|cause| SuppressionError { line, cause }));
        rules.collect::<Result<_, _>>().map(Self)
    }
}

fn check_header(header: &str) -> Result<(), String> {
    match first_word(header) {
        (MAGIC, VERSION) => Ok(()),
        (MAGIC, other) => Err(format!("this oclair reads suppressions of version {VERSION}, not `{other}`")),
        _ => Err(format!("a suppression file starts with the line `{MAGIC} {VERSION}`")),
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

impl Rule {
    fn parse(text: &str) -> Result<Self, String> {
        let (kind, rest) = first_word(text);
        let (kernel, place) = first_word(rest);
        let kind = (kind != "*").then(|| kind.parse()).transpose().map_err(|_| {
            let kinds: Vec<String> = Kind::iter().map(|kind| kind.to_string()).collect();
            format!("`{kind}` is not a kind of finding; use `*` or one of {}", kinds.join(", "))
        })?;
        let place = &*place.replace('\\', "/");
        // A colon with a path after it follows the letter of a drive.
        let (file, line) = match place.rsplit_once(':').filter(|(_, line)| !line.contains('/')) {
            Some((file, line)) => (file, line),
            None if place.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') => ("", place),
            None => (place, ""),
        };
        let given = |field: &&str| !matches!(*field, "" | "*");
        let number = |line: &str| line.parse().map_err(|_| format!("`{line}` is not a line number"));
        Ok(Self {
            kind,
            kernel: WildMatch::new(if kernel.is_empty() { "*" } else { kernel }),
            file: Some(file).filter(given).map(|file| WildMatch::new(&format!("*/{file}"))),
            line: Some(line).filter(given).map(number).transpose()?,
        })
    }

    fn covers(&self, finding: &Finding) -> bool {
        let anywhere = self.file.is_none() && self.line.is_none();
        self.kind.is_none_or(|kind| kind == finding.kind)
            && self.kernel.matches(&finding.kernel)
            && (anywhere || finding.locations.iter().any(|at| self.covers_place(at)))
    }

    fn covers_place(&self, at: &Location) -> bool {
        let (compiled_file, compiled) = at.as_compiled();
        let covers = |(name, number): (&str, u32)| {
            self.line.is_none_or(|line| line == number)
                && self
                    .file
                    .as_ref()
                    .is_none_or(|file| file.matches(&format!("/{}", name.replace('\\', "/"))))
        };
        // A line alone means a kernel's.
        (self.file.is_some() || !at.host)
            && [(at.file.as_str(), at.line), (compiled_file, compiled.line)].into_iter().any(covers)
    }
}
