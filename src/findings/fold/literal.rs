//! A literal whose value an implicit conversion changes: `char c = 200;` is dumped as `char c = -56;`.

use itertools::Itertools;

use super::detected::DetectedFold;
use super::generic_constant::{GenericConstant, attribute_to_front_end};
use super::size_of::parse_integer_literal;
use crate::correlate::SourceDefinition;
use crate::findings::facts::{Fold, FoldMethod};

/// `unmatched` are the GENERIC constants of the source statement `statement` that no other fold explains.
pub fn find_folds(definition: &SourceDefinition, statement: usize, unmatched: &[GenericConstant]) -> Vec<DetectedFold> {
    let tokens = definition.iter_token_texts(statement).collect_vec();
    let literals = tokens.iter().copied().filter_map(parse_integer_literal).collect_vec();
    let mut results =
        unmatched.iter().filter(|it| it.operator.is_none() && !literals.contains(&it.value)).collect_vec();
    let find_fold = |index: usize| {
        let is_whole_operand = matches!(tokens[index - 1], "=" | "return" | "(" | ",")
            && tokens.get(index + 1).is_none_or(|next| matches!(*next, ";" | ")" | ","));
        let value = parse_integer_literal(tokens[index]).filter(|_| is_whole_operand)?;
        let position = results.iter().position(|result| result.is_conversion_of(value))?;
        unmatched.iter().all(|constant| constant.value != value).then_some(())?;
        let (result, location) =
            (results.remove(position), definition.get_location(definition.statements[statement][index]));
        let fold = Fold::new(tokens[index].into(), result.value, FoldMethod::ImplicitConversion);
        Some(attribute_to_front_end(fold, Some(location), result.token))
    };
    (1..tokens.len()).filter_map(find_fold).collect()
}
