//! The values of `explain --line` and `explain --deny`.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use itertools::Itertools;
use strum::{VariantArray, VariantNames};
use wildmatch::WildMatch;

use crate::findings::{Assumption, Construct, Finding, FindingDetail, Kind, LoopOperation, TrapCause};
use crate::text::Location;

/// `[FILE:]N`
#[derive(Clone, Debug)]
pub struct LineFilter {
    pub file: Option<PathBuf>,
    pub line: u32,
}

impl FromStr for LineFilter {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<LineFilter, Self::Err> {
        let (file, line) = text.rsplit_once(':').map_or((None, text), |(file, line)| (Some(file.into()), line));
        let line = line
            .parse()
            .ok()
            .filter(|&line| line > 0)
            .ok_or("expected N or FILE:N, where N is a line number from 1")?;
        Ok(LineFilter { file, line })
    }
}

impl LineFilter {
    pub fn matches(&self, location: &Location) -> bool {
        self.line == location.line && self.matches_file(Path::new(location.file.as_str()))
    }

    /// The dumps spell a path as the compiler's command line did, so either path may be the longer one.
    pub fn matches_file(&self, path: &Path) -> bool {
        fn iter_names(path: &Path) -> impl Iterator<Item = Component<'_>> {
            path.components().rev().take_while(|component| matches!(component, Component::Normal(_)))
        }
        self.file.as_ref().is_none_or(|file| iter_names(file).zip(iter_names(path)).all(|(a, b)| a == b))
    }
}

/// `KIND[:GLOB]`
#[derive(Clone, Debug)]
pub struct DenyRule {
    pub kind: Kind,
    pattern: Option<WildMatch>,
}

impl FromStr for DenyRule {
    type Err = String;

    fn from_str(text: &str) -> Result<DenyRule, String> {
        let (kind, pattern) = text.split_once(':').map_or((text, None), |(kind, pattern)| (kind, Some(pattern)));
        let kind =
            kind.parse().map_err(|_| format!("the kind must be one of: {}", Kind::VARIANTS.iter().format(", ")))?;
        match pattern {
            Some("") => Err("the pattern after `:` is empty".into()),
            Some(_) if matches!(kind, Kind::Fold | Kind::Multiply | Kind::Spill) => {
                Err(format!("a {kind} finding has no name to match; use `--deny {kind}`"))
            }
            _ => Ok(DenyRule { kind, pattern: pattern.map(|pattern| parse_pattern(kind, pattern)).transpose()? }),
        }
    }
}

/// Rejects a pattern that no finding of `kind` can match, since its rule would always pass.
fn parse_pattern(kind: Kind, text: &str) -> Result<WildMatch, String> {
    // The name of a C++ operator may contain any punctuation.
    let syntax = ["[", "{", "|", "\\", "^", ".*"]
        .into_iter()
        .chain([",", "(", " ", "+"].into_iter().filter(|_| kind != Kind::Inline));
    if let Some(token) = syntax.filter(|_| !text.contains("operator")).find(|token| text.contains(token)) {
        return Err(format!(
            "the pattern has `{token}`, but its only wildcards are `*` and `?`; repeat --deny for each alternative"
        ));
    }
    let pattern = WildMatch::new(text);
    let values = match kind {
        Kind::Removed => [Assumption::VARIANTS, Construct::VARIANTS].concat(),
        Kind::Trap => TrapCause::VARIANTS.to_vec(),
        Kind::Loop => LoopOperation::VARIANTS.to_vec(),
        _ => return Ok(pattern),
    };
    if values.iter().any(|value| pattern.matches(value)) {
        Ok(pattern)
    } else {
        Err(format!("the pattern after `{kind}:` must match one of: {}", values.join(", ")))
    }
}

impl DenyRule {
    pub fn matches(&self, finding: &Finding) -> bool {
        let construct: Option<&str> = match &finding.detail {
            FindingDetail::Removed(removal) => Some(removal.construct.into()),
            _ => None,
        };
        let is_match = |pattern: &WildMatch| {
            [finding.get_subject(), construct].into_iter().flatten().any(|name| pattern.matches(name))
        };
        finding.kind() == self.kind && self.pattern.as_ref().is_none_or(is_match)
    }
}

impl fmt::Display for DenyRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--deny {}", self.kind)?;
        self.pattern.iter().try_for_each(|pattern| write!(f, ":{pattern}"))
    }
}
