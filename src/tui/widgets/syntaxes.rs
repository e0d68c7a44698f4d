//! The highlighting rules of each language, applied line by line. The leftmost match wins, then the first rule.
//!
//! `Plain` rules consume whole identifiers, so no other rule matches inside one. That avoids `\b`, `\d` and
//! `\s`, whose Unicode tables take longer to compile than the rest of the first frame. A negated class is also slow to
//! compile, so the end of a word is a list of ASCII separators.

use HighlightClass::*;
use SyntaxRule::*;

/// The syntect scopes that the rules assign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum HighlightClass {
    Comment,
    Keyword,
    Label,
    Number,
    Operator,
    String,
    Type,
}

#[derive(Clone, Copy)]
pub enum SyntaxRule {
    Whole(HighlightClass, &'static str),
    /// Highlights only the first two capture groups.
    Groups(HighlightClass, &'static str),
    Plain(&'static str),
}

/// C, and the C-like text of GENERIC and GIMPLE.
pub const TREE: &[SyntaxRule] = &[
    Whole(String, r#""(?:[^"\\]|\\.)*"?|'\\?[ -~][0-9a-f]*'"#),
    Whole(Comment, r"(?://|;;|# DEBUG|^[ \t]*\* ).*|/\*.*?(?:\*/|$)|^[ \t]*\*/?$"),
    Whole(Comment, r"\[(?:[ -Z^-~]*(?::[0-9]+:[0-9]+(?: discrim [0-9]+)?|%|count: [0-9]+)|INV|tail call)\]|\(D\)"),
    Whole(Label, r"<(?:bb |L|D\.)[0-9]+>"),
    Groups(
        Keyword,
        concat!(
            r"(^# *(?:include|define|undef|ifn?def|if|elif|else|endif|pragma|error)|if|else|goto|return|switch|case|default|for|while|do|break|continue|sizeof|try|finally",
            r"|typedef|static|extern|inline|PHI|MEM)(?:[\t !#-/:-@\[-^`{-~]|$)"
        ),
    ),
    Groups(
        Type,
        concat!(
            r"(void|char|short|int|long|signed|unsigned|float|double|_Bool|bool|const|volatile|struct|union|enum",
            r"|sizetype|__int128|u(?:char|short|int|l?long|int128)|schar|llong|vector|[su](?:8|16|32|64)|[a-z0-9_]+_t)(?:[\t !#-/:-@\[-^`{-~]|$)"
        ),
    ),
    Whole(Operator, r"[A-Z_]+_(?:EXPR|DECL|CST)|\(OVF\)"),
    Whole(Number, r"[0-9][0-9A-Za-z_.]*"),
    Plain(r"[A-Za-z_][0-9A-Za-z_.]*"),
];

/// RTL, both verbatim and in compact form.
pub const RTL: &[SyntaxRule] = &[
    Whole(String, r#""[^"]*"?"#),
    Whole(
        Comment,
        concat!(
            r";;.*|(?:; )?clobber [!-'*-:<-~][ -:<-~]*|^use .*|# DEBUG.*|@[0-9]+",
            r"|\(nil\)|\{[ -z]*\}|(?:REG|NOTE)_[A-Z_]+"
        ),
    ),
    Whole(
        Comment,
        r"\[(?:(?: |orig:)[ -\\^-~]*|0x[0-9a-f]+|[0-9]+|[0-9]+ [ -\\^-~]* A[0-9]+|[ -Z^-~]*:[0-9]+:[0-9]+)\]",
    ),
    Whole(Label, r"<bb [0-9]+>|L[0-9]+"),
    Whole(Type, r":[A-Z][0-9A-Z_a-z]*|#[0-9]+"),
    Groups(
        Keyword,
        concat!(
            r"(if|unless|goto|return|call|set|parallel|clobber|use|(?:jump_|call_)?insn",
            r"|code_label|note|barrier|define_[a-z_0-9]+)(?:[ /;]|$)"
        ),
    ),
    Groups(
        Operator,
        concat!(
            r"([a-z_]+)\(|\((plus|minus|neg|mult|u?div|u?mod|and|ior|xor|compare|truncate|subreg|[al]shift(?:rt)?",
            r"|[a-z]+_(?:extend|extract|highpart)|if_then_else|eq|ne|[lg][te]u?)"
        ),
    ),
    Plain(r">>[su]|[<>]=?u |[/%]u |[A-Za-z_][0-9A-Za-z_.$]*"),
    Whole(Number, r"[0-9][0-9a-fx.]*"),
];

/// Assembly for any target.
pub const ASM: &[SyntaxRule] = &[
    Whole(String, r#""(?:[^"\\]|\\.)*"?"#),
    Whole(Comment, r"(?:;#|//|[#@|!;])[ \t].*"),
    Whole(Label, r"^[^ \t:]+:|[.$]L[0-9A-Za-z_]*"),
    Whole(Comment, r"^[ \t]*\.[a-z_0-9]+"),
    Whole(Keyword, r"^[ \t]*[a-z][0-9a-z_.]*"),
    Whole(Number, r"[#$]?-?[0-9][0-9a-fx]*"),
    Plain(r"[A-Za-z_][0-9A-Za-z_.]*"),
];
