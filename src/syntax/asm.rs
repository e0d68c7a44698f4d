//! One line of assembly, and the annotation that `-dp` adds to it.

use crate::syntax::rtl::Uid;
use crate::text::{InternedStr, Span};

/// Every target has its own assembly language, so a line is only split from its annotation, not parsed.
#[derive(Clone, Debug)]
pub struct AsmLine {
    /// The instruction, label or directive, without the annotation.
    pub code: Span,
    /// The insn that `-dp` names. It names it on the first of its lines only; `DumpItem::uid` has it for all.
    pub uid: Option<Uid>,
    /// The machine description's pattern that printed the line, such as `*addsi_1`.
    pub template: Option<InternedStr>,
}

impl AsmLine {
    /// The text after the mnemonic. `line` is the text that this was parsed from.
    pub fn get_operands<'t>(&self, line: &'t str) -> &'t str {
        line[self.code].trim().split_once(char::is_whitespace).map_or("", |(_, operands)| operands.trim_start())
    }

    pub fn parse(line: &str) -> AsmLine {
        match split_annotation(line) {
            Some((code, uid, template)) => {
                let name = template.rsplit_once('/').map_or(template, |(name, _alternative)| name);
                AsmLine { code: Span::new(0, code.len()), uid, template: Some(name.into()) }
            }
            None => AsmLine { code: Span::new(0, line.len()), uid: None, template: None },
        }
    }
}

/// Splits `code # 20 [c=13 l=4] name/1`, or before GCC 8 `code # 20 name/1 [length = 2]`.
fn split_annotation(line: &str) -> Option<(&str, Option<Uid>, &str)> {
    let (before, template) = match line.rsplit_once("\t[c=") {
        Some((before, after)) => (before, after.split_once(']')?.1.trim()),
        None => line.rsplit_once("\t[length = ")?.0.rsplit_once('\t')?,
    };
    let (before_uid, uid) = before.trim_end().rsplit_once(' ')?;
    let code = before_uid.trim_end().trim_end_matches(['#', '@', '|', '!', ';', '/']).trim_end();
    Some((code, uid.parse().ok(), template))
}

#[cfg(test)]
mod tests {
    use crate::syntax::{FunctionDump, Level};

    use super::AsmLine;

    #[test]
    fn parses_dp_annotation_of_each_version_and_target() {
        for (line, code, uid, template) in [
            ("adcl\t8(%esp), %edx\t# 20\t[c=13 l=4]  addsi3_carry/1", "adcl\t8(%esp), %edx", 20, "addsi3_carry"),
            ("move.l 8(%sp),%d0\t| 17\t[c=12]  *m68k.md:1568/1", "move.l 8(%sp),%d0", 17, "*m68k.md:1568"),
            ("add\tw0, w0, #1\t// 6\t[c=4 l=4]  *addsi3/0", "add\tw0, w0, #1", 6, "*addsi3"),
            ("call __adddi3\t ;  39\tadddi3_insn\t[length = 2]", "call __adddi3", 39, "adddi3_insn"),
        ] {
            let parsed = AsmLine::parse(line);
            assert_eq!((&line[parsed.code], parsed.uid, parsed.template.as_deref()), (code, Some(uid), Some(template)));
        }
    }

    #[test]
    fn insn_uid_covers_continuation_lines_but_not_inline_asm() {
        let text = "f:\n\tadd.l %d1,%d3\t| 7\t[c=8]  adddi3\n\taddx.l %d0,%d2\n#APP\n\tnop\n#NO_APP\n";
        let uids: Vec<_> = FunctionDump::split(Level::Asm, text.into()).items.iter().map(|item| item.uid).collect();
        assert_eq!(uids, [None, Some(7), Some(7), None, None, None]);
    }
}
