//! The typedefs that can be read from the source without a preprocessor.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::database::Unit;
use crate::text::SourceFile;

const MAX_FILE_COUNT: usize = 64;

/// Maps each name to the spelling of its type. A name with two definitions, as under `#if` and `#else`, is left out.
pub fn collect_typedefs(files: &[Arc<SourceFile>]) -> FxHashMap<String, String> {
    let definitions = files.iter().flat_map(|file| iter_typedefs(file.text())).into_group_map();
    definitions.into_iter().filter_map(|(name, all)| Some((name, all.into_iter().all_equal_value().ok()?))).collect()
}

/// The main source and the headers that it includes by quoted name.
///
/// Empty if any of them may have changed since the compile, because a header can redefine what another defines.
pub fn find_own_sources(unit: &Unit) -> Vec<Arc<SourceFile>> {
    let mut files: Vec<_> = unit.find_main_source().into_iter().collect();
    let mut index = 0;
    while let Some(file) = files.get(index).filter(|_| index < MAX_FILE_COUNT).cloned() {
        for header in iter_quoted_includes(file.text()) {
            let path = file.path.with_file_name(header).to_string_lossy().into_owned();
            let header = unit.find_source(&path);
            if header.is_none() && unit.resolve_source(&path).is_some() {
                return Vec::new();
            }
            files.extend(header.filter(|header| files.iter().all(|known| known.path != header.path)));
        }
        index += 1;
    }
    files
}

/// The text after each occurrence of `keyword` that starts a line or a declaration, outside block comments.
fn iter_after_keyword<'a>(text: &'a str, keyword: &'a str) -> impl Iterator<Item = &'a str> {
    let (mut scanned_end, mut is_in_comment) = (0, false);
    memchr::memmem::find_iter(text.as_bytes(), keyword).filter_map(move |offset| {
        let skipped = &text[std::mem::replace(&mut scanned_end, offset)..offset];
        let [opening, closing] =
            ["/*", "*/"].map(|delimiter| memchr::memmem::rfind(skipped.as_bytes(), delimiter.as_bytes()));
        is_in_comment = if opening == closing { is_in_comment } else { opening > closing };
        let before = text[..offset].rsplit(['\n', ';']).next()?;
        (!is_in_comment && before.trim().is_empty()).then(|| &text[offset + keyword.len()..])
    })
}

fn iter_quoted_includes(text: &str) -> impl Iterator<Item = &str> {
    iter_after_keyword(text, "#include").filter_map(|rest| rest.trim_start().strip_prefix('"')?.split('"').next())
}

fn iter_typedefs(text: &str) -> impl Iterator<Item = (String, String)> {
    iter_after_keyword(text, "typedef").filter_map(|rest| {
        let is_plain = |next: char| next.is_alphanumeric() || next.is_whitespace() || matches!(next, '_' | '*');
        let (declaration, end) = rest.split_at(rest.find(|next| !is_plain(next))?);
        let declaration = declaration.replace('*', " * ");
        let mut words: Vec<&str> = declaration.split_whitespace().collect();
        let name = words.pop().filter(|_| end.starts_with(';'))?;
        Some((name.to_owned(), words.join(" ")))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_typedefs_without_a_declarator_are_read() {
        let source = "typedef unsigned\tchar u8; typedef struct s *ref;\n// typedef int no;\ntypedef int f(int);/*\ntypedef int a;\ntypedef int b;*/";
        let found: Vec<_> = super::iter_typedefs(source).collect();
        assert_eq!(found, [("u8".into(), "unsigned char".into()), ("ref".into(), "struct s *".into())]);
    }
}
