//! Finds the machine description template that an insn matched.

use std::cmp::Reverse;
use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;

use super::document::{Document, Language};
use super::facade::Session;
use crate::correlate::Links;
use crate::database::Unit;
use crate::syntax::Syntax;
use crate::text::{Location, SourceFile};

/// The environment variable that lists directories of `.md` files, such as GCC's `gcc/config/arm`.
const SEARCH_PATH_VARIABLE: &str = "DUMPVIEW_MD_PATH";

impl Session {
    /// Opens the machine description for the insn at `row`, and returns the row of its template.
    pub fn open_template(&self, document: &Document, row: usize) -> Result<(Document, usize), String> {
        let make_no_insn_error = || "select an insn or an instruction first".to_owned();
        let ((function, pass), (dump, item_id)) =
            document.get_function_and_pass().zip(document.get_item(row)).ok_or_else(make_no_insn_error)?;
        let name = match dump.get_syntax(item_id) {
            Syntax::Insn(insn) if insn.kind.is_executable() => insn.name,
            Syntax::Asm(line) => line.template,
            _ => return Err(make_no_insn_error()),
        };
        let (uid, rewrites) = (dump.items[item_id].uid, Links::get(function).get_rewrites(pass));
        let split = rewrites
            .iter()
            .flat_map(|log| log.iter())
            .find(|rewrite| uid.is_some_and(|uid| rewrite.new.contains(&uid)))
            .and_then(|rewrite| rewrite.template.clone());
        let insn_name =
            name.as_deref().or(split.as_deref()).ok_or("this insn has no pattern name yet; try a later pass")?;
        let (source, line) = find_template(function.unit(), insn_name)
            .ok_or_else(|| format!("no .md file in the search path defines {insn_name}; set {SEARCH_PATH_VARIABLE}"))?;
        let mut description = Document::from_file(source, Language::Rtl);
        description.subtitle = name.as_deref().unwrap_or_default().to_owned();
        description.status = split.map_or_default(|split| format!("created by the split at {split}"));
        Ok((description, line.saturating_sub(1) as usize))
    }
}

/// `insn_name` is a template name, or the `FILE.md:LINE` that GCC prints for an unnamed template.
fn find_template(unit: &Unit, insn_name: &str) -> Option<(Arc<SourceFile>, u32)> {
    let search_path: Vec<PathBuf> = env::var_os(SEARCH_PATH_VARIABLE).iter().flat_map(env::split_paths).collect();
    let directories = [unit.directory().to_owned()].into_iter().chain(search_path).chain([".".into()]);
    let files = directories
        .flat_map(|directory| directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).sorted());
    let files = files.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let mut sources = files.filter_map(|path| SourceFile::read(&path).ok()).map(Arc::new);
    if let Some(location) = Location::parse(insn_name.trim_start_matches('*')) {
        return sources
            .find(|source| source.path.ends_with(location.file.as_str()))
            .map(|source| (source, location.line));
    }
    let find_best_match = |source: Arc<SourceFile>| {
        let templates = source.text().lines().zip(1..).filter(|(line, _)| line.starts_with("(define_insn"));
        let names = templates.filter_map(|(line, number)| Some((line.split('"').nth(1)?, number)));
        let (literal, line) = names
            .filter_map(|(name, number)| Some((match_template_name(name, insn_name)?, number)))
            .min_by_key(|&(literal, number)| (Reverse(literal), number))?;
        Some((literal, source, line))
    };
    sources
        .filter_map(find_best_match)
        .min_by_key(|(literal, ..)| Reverse(*literal))
        .map(|(_, source, line)| (source, line))
}

/// Matches `insn_name` against a template `name` with iterators, such as `*add<mode>_1`. Returns the number of literal
/// bytes that matched.
fn match_template_name(name: &str, insn_name: &str) -> Option<usize> {
    let literals: Vec<&str> = name.trim_start_matches('@').split(['<', '>']).step_by(2).collect();
    let rest = match literals[..] {
        [whole] => return (whole == insn_name).then_some(whole.len()),
        [first, .., last] => insn_name.strip_prefix(first)?.strip_suffix(last)?,
        [] => return None,
    };
    literals[1..literals.len() - 1].iter().try_fold(rest, |rest, literal| Some(rest.split_once(literal)?.1))?;
    Some(literals.iter().map(|literal| literal.len()).sum()).filter(|&bytes| bytes > 1)
}

#[cfg(test)]
mod tests {
    use super::match_template_name;

    #[test]
    fn iterator_matches_any_substring() {
        assert_eq!(match_template_name("*add<mode>_1", "*addsi_1"), Some(6));
        assert_eq!(match_template_name("@<code><mode>3_carry", "addsi3_carry"), Some(7));
        assert_eq!(match_template_name("addsi3", "addsi3"), Some(6));
        assert_eq!(match_template_name("*add<mode>_1", "*addsi_2"), None);
        assert_eq!(match_template_name("*<insn>", "*addsi_2"), None);
    }
}
