//! Documents for source files.

use std::sync::Arc;

use super::builder::DocumentBuilder;
use super::model::Document;
use super::row::Language;
use crate::correlate::{Links, SourceDefinition};
use crate::database::{Function, ResolvedSource};
use crate::syntax::{ItemKind, Level};
use crate::text::{Location, SourceFile};

/// How many leading insns are searched for a source location.
const MAX_PROBED_INSNS: usize = 8;

impl Document {
    pub fn from_file(source: Arc<SourceFile>, language: Language) -> Document {
        let title = source.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Document { title, ..Document::default() }.with_lines(source, language)
    }

    /// Opens `file_name`, or else the file that defines `function`, at the function's body.
    pub fn from_source(function: &Function, file_name: Option<&str>) -> (Document, usize) {
        let unit = function.unit();
        let start = file_name.is_none().then(|| find_body_location(function)).flatten();
        let file_name = file_name.or(start.as_ref().map(|start| start.file.as_str()));
        let resolved = file_name.map_or_else(|| unit.resolve_main_source(), |name| unit.resolve_source(name));
        let Some(ResolvedSource { file: source, status }) = resolved else {
            let name = file_name.unwrap_or("the source");
            let mut builder = DocumentBuilder::new("Source");
            builder.push_line(&format!("Cannot find {name}. Run dumpview in the directory where the compiler ran."));
            return (builder.into(), 0);
        };
        let location_name = file_name.map_or_else(|| source.path.to_string_lossy().into(), Into::into);
        let mut document = Document::from_file(source, Language::Tree);
        document.warning = status.describe().map(str::to_owned);
        if let Some(file) = &mut document.file {
            file.location_name = Some(location_name);
        }
        (document, start.map_or(0, |start| start.line.saturating_sub(1) as usize))
    }
}

/// Finds the first statement of `function`. Tries the first RTL dump first, because the first frame reads it anyway.
fn find_body_location(function: &Function) -> Option<Location> {
    let get_start =
        |definition: &SourceDefinition| Some(definition.get_location(*definition.statements.first()?.first()?));
    let find_from_rtl = || {
        let dump = function.get_dump(function.unit().iter_pipeline_at(Level::Rtl).next()?)?;
        let mut insns = dump.iter_item_ids(ItemKind::Code).take(MAX_PROBED_INSNS);
        let location = insns.find_map(|item_id| dump.get_location(item_id))?;
        let source = function.unit().find_source(&location.file)?;
        get_start(&SourceDefinition::find(
            source,
            &location.file,
            &function.bare_name(),
            Some(location.line),
            |_, _| false,
        )?)
    };
    find_from_rtl().or_else(|| {
        let links = Links::new(function);
        links.get_definition().and_then(get_start).or_else(|| links.find_first_location())
    })
}
