//! String literals.

use super::Sema;
use super::derived_type::build_array_type;
use crate::c::tree::{Initializer, STRING_LABEL_PREFIX, Storage, Tree};
use crate::c::{CompileError, SourcePosition, literal_parser};
use crate::types::Integer;

impl Sema<'_> {
    /// Returns the static array that holds `bytes` and a terminating NUL.
    pub(super) fn build_string_literal(
        &mut self,
        mut bytes: Vec<u8>,
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        bytes.push(0);
        let id = match self.strings.get(&bytes) {
            Some(&id) => id,
            None => {
                let ty =
                    build_array_type(Integer::plain_char(self.layout).into(), Some(bytes.len() as i128), position)?;
                let name = format!("{STRING_LABEL_PREFIX}{}", self.strings.len());
                let id = self.add_variable(name, ty, Storage::Static, position);
                self.unit.variables[id.0].initializer = Some(Initializer::String(bytes.clone()));
                self.strings.insert(bytes, id);
                id
            }
        };
        Ok(self.build_variable_reference(id, position))
    }
}

/// Returns the contents of the adjacent literals `parts`.
pub fn concatenate_literals(parts: &[&str], position: SourcePosition) -> Result<Vec<u8>, CompileError> {
    let contents = parts.iter().map(|part| literal_parser::unescape_bytes(part, position));
    Ok(contents.collect::<Result<Vec<_>, _>>()?.concat())
}
