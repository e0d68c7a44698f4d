//! The meaning of keywords in declaration specifiers: basic types, storage classes and qualifiers.

use crate::c::ast::Specifiers;
use crate::c::token::CToken;
use crate::c::{CompileError, SourcePosition};
use crate::target::DataLayout;
use crate::types::{Integer, Rank, Type, TypeKind};

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum StorageSpecifier {
    Typedef,
    Static,
    Extern,
    #[strum(serialize = "auto", serialize = "register")]
    Automatic,
}

pub fn find_storage_class(specifiers: &Specifiers) -> Result<Option<StorageSpecifier>, CompileError> {
    let mut classes = specifiers.tokens.iter().filter_map(|word| word.text.parse().ok());
    match (classes.next(), classes.next()) {
        (class, None) => Ok(class),
        _ => specifiers.position.reject("more than one storage class in the declaration specifiers"),
    }
}

pub fn apply_qualifiers(ty: Type, tokens: &[CToken]) -> Type {
    let has = |qualifier| tokens.iter().any(|word| word.text == qualifier);
    ty.with_qualifiers(has("const"), has("volatile"))
}

pub fn resolve_keyword_type(
    mut keywords: Vec<&str>,
    position: SourcePosition,
    layout: DataLayout,
) -> Result<Type, CompileError> {
    let spelling = keywords.join(" ");
    let sign = keywords.iter().position(|word| word.ends_with("signed")).map(|index| keywords.remove(index));
    keywords.sort_unstable();
    let rank = match (&keywords[..], sign) {
        (["void"], None) => return Ok(Type::VOID),
        (["float"], None) => return Ok(Type::new(TypeKind::Real(32))),
        (["double"], None) => return Ok(Type::new(TypeKind::Real(64))),
        (["double", "long"], None) => return position.reject_unsupported("`long double`"),
        (["char"], None) => return Ok(Integer::plain_char(layout).into()),
        (["_Bool"], None) => Rank::Bool,
        (["char"], _) => Rank::Char,
        (["short"] | ["int", "short"], _) => Rank::Short,
        ([] | ["int"], _) => Rank::Int,
        (["long"] | ["int", "long"], _) => Rank::Long,
        (["long", "long"] | ["int", "long", "long"], _) => Rank::LongLong,
        _ => return position.reject(format!("`{spelling}` is not a type")),
    };
    Ok(Integer::new(rank, sign != Some("unsigned"), layout).into())
}
