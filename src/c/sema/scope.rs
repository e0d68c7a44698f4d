//! The symbol table.

use rustc_hash::FxHashMap;

use crate::c::tree::VariableId;
use crate::c::{CompileError, SourcePosition};
use crate::types::Type;

#[derive(Clone, PartialEq)]
pub enum Binding {
    Variable(VariableId),
    /// The type that a typedef or a tag names.
    Type(Type),
    Enumerator(i128),
}

/// Tags have their own name space.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ScopeKey<'a> {
    Name(&'a str),
    Tag(&'a str),
}

#[derive(Default)]
pub struct ScopeStack<'a> {
    /// The bindings of each name with their scope depths, innermost last.
    bindings: FxHashMap<ScopeKey<'a>, Vec<(usize, Binding)>>,
    /// The names declared in each open block, excluding file scope.
    blocks: Vec<Vec<ScopeKey<'a>>>,
}

impl<'a> ScopeStack<'a> {
    pub fn is_file_scope(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn push_scope(&mut self) {
        self.blocks.push(Vec::new());
    }

    pub fn pop_scope(&mut self) {
        for key in self.blocks.pop().unwrap_or_default() {
            self.bindings.entry(key).or_default().pop();
        }
    }

    pub fn find(&self, key: ScopeKey<'a>) -> Option<&Binding> {
        Some(&self.bindings.get(&key)?.last()?.1)
    }

    pub fn find_in_current_scope(&self, key: ScopeKey<'a>) -> Option<&Binding> {
        self.bindings.get(&key)?.last().filter(|(depth, _)| *depth == self.blocks.len()).map(|(_, binding)| binding)
    }

    /// A global, a function or a typedef may be redeclared identically in the same scope.
    pub fn declare(
        &mut self,
        key: ScopeKey<'a>,
        binding: Binding,
        position: SourcePosition,
    ) -> Result<(), CompileError> {
        let bindings = self.bindings.entry(key).or_default();
        let may_repeat = matches!(key, ScopeKey::Name(_)) && !matches!(binding, Binding::Enumerator(_));
        let (ScopeKey::Name(name) | ScopeKey::Tag(name)) = key;
        match bindings.last().filter(|(depth, _)| *depth == self.blocks.len()) {
            Some((_, previous)) if may_repeat && *previous == binding => {}
            Some(_) => return position.reject(format!("`{name}` is already declared in this scope")),
            None => {
                bindings.push((self.blocks.len(), binding));
                self.blocks.last_mut().into_iter().for_each(|block| block.push(key));
            }
        }
        Ok(())
    }
}
