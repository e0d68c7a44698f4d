//! The rules of the language that a compilation's flags select.

/// A function's `optimize` attribute can override these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceSemantics {
    pub signed_overflow: SignedOverflow,
    /// Whether the optimizer assumes that accesses of different types do not overlap.
    pub has_strict_aliasing: bool,
    /// Whether a pass may change a floating-point result, as under `-ffast-math` or one of its parts.
    pub has_inexact_math: bool,
    /// Whether a pass may fuse a multiplication and an addition, which changes the rounding.
    pub may_contract_float: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SignedOverflow {
    #[default]
    Undefined,
    Wraps,
    Traps,
}

const INEXACT_MATH_FLAGS: [&str; 7] = [
    "-ffast-math",
    "-funsafe-math-optimizations",
    "-fassociative-math",
    "-freciprocal-math",
    "-ffinite-math-only",
    "-fno-signed-zeros",
    "-fcx-limited-range",
];

impl SourceSemantics {
    /// For flags that were not recorded: whatever the optimizer could have assumed or done.
    pub const WORST_CASE: SourceSemantics = SourceSemantics {
        signed_overflow: SignedOverflow::Undefined,
        has_strict_aliasing: true,
        has_inexact_math: true,
        may_contract_float: true,
    };

    /// As in GCC, the last of conflicting flags wins, and any flag overrides the optimization level.
    pub fn from_flags(flags: &[String]) -> SourceSemantics {
        let flags = || flags.iter().map(String::as_str);
        let find_last = |prefix: &str| flags().rev().find_map(|flag| flag.strip_prefix(prefix));
        let find_switch = |name: &str| {
            let mut options = flags().rev().filter_map(|flag| flag.strip_prefix("-f"));
            options.find(|option| option.trim_prefix("no-") == name).map(|option| option == name)
        };
        let level = find_last("-O").unwrap_or("0");
        let signed_overflow = flags().fold(SignedOverflow::Undefined, |overflow, flag| match (flag, overflow) {
            ("-fwrapv" | "-fno-strict-overflow", _) => SignedOverflow::Wraps,
            ("-ftrapv", _) => SignedOverflow::Traps,
            ("-fno-wrapv" | "-fstrict-overflow", SignedOverflow::Wraps) | ("-fno-trapv", SignedOverflow::Traps) => {
                SignedOverflow::Undefined
            }
            _ => overflow,
        });
        let is_iso = flags().any(|flag| flag == "-ansi") || find_last("-std=").is_some_and(|std| !std.starts_with('g'));
        SourceSemantics {
            signed_overflow,
            has_strict_aliasing: find_switch("strict-aliasing").unwrap_or(!matches!(level, "" | "0" | "1" | "g")),
            has_inexact_math: level == "fast" || flags().any(|flag| INEXACT_MATH_FLAGS.contains(&flag)),
            may_contract_float: find_last("-ffp-contract=").map_or(!is_iso, |mode| mode != "off"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::SignedOverflow::*;
    use super::*;

    #[test]
    fn the_last_flag_wins_and_overrides_the_level() {
        for (flags, expected) in [
            ("-O2", (Undefined, true, false)),
            ("-O2 -O1 -fwrapv", (Wraps, false, false)),
            ("-fno-strict-aliasing -Os -fwrapv -ftrapv", (Traps, false, false)),
            ("-fstrict-aliasing -fno-strict-overflow -fno-wrapv -ffinite-math-only", (Undefined, true, true)),
            ("-Ofast", (Undefined, true, true)),
        ] {
            let semantics = SourceSemantics::from_flags(&flags.split(' ').map(String::from).collect::<Vec<_>>());
            let actual = (semantics.signed_overflow, semantics.has_strict_aliasing, semantics.has_inexact_math);
            assert_eq!(actual, expected, "{flags}");
        }
    }
}
