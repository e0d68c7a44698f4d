//! The fast path: single and double precision on the host's processor.

use crate::lir::operation::{FloatFormat, FloatOp, get_mask, sign_extend};
use crate::lir::value::Value;

/// Returns `None` for what is left to software, which includes every NaN result.
#[inline]
pub fn apply(op: FloatOp, format: FloatFormat, operands: &[Value], result_width: u32) -> Option<u128> {
    macro_rules! apply_in {
        ($float:ty) => {{
            let get = |index: usize| operands.get(index).map(|operand| <$float>::from_bits(operand.bits as _));
            let result = match op {
                FloatOp::Add => get(0)? + get(1)?,
                FloatOp::Subtract => get(0)? - get(1)?,
                FloatOp::Multiply => get(0)? * get(1)?,
                FloatOp::Divide => get(0)? / get(1)?,
                FloatOp::SquareRoot => get(0)?.sqrt(),
                FloatOp::FusedMultiplyAdd => get(0)?.mul_add(get(1)?, get(2)?),
                FloatOp::Equal => return Some((get(0)? == get(1)?).into()),
                FloatOp::Less => return Some((get(0)? < get(1)?).into()),
                FloatOp::LessEqual => return Some((get(0)? <= get(1)?).into()),
                FloatOp::Unordered => return Some((get(0)?.is_nan() || get(1)?.is_nan()).into()),
                FloatOp::ConvertTo(to) => return convert_double(get(0)?.into(), to),
                FloatOp::ToInteger { is_signed } => return truncate_double(get(0)?.into(), is_signed, result_width),
                FloatOp::FromInteger { is_signed } => {
                    let Value { bits, width, .. } = *operands.first()?;
                    (if is_signed { i64::try_from(sign_extend(bits, width)) } else { bits.try_into() }).ok()? as $float
                }
                FloatOp::Minimum | FloatOp::Maximum | FloatOp::RoundToIntegral(_) => return None,
            };
            (!result.is_nan()).then(|| result.to_bits().into())
        }};
    }
    match format {
        FloatFormat::Single => apply_in!(f32),
        FloatFormat::Double => apply_in!(f64),
        _ => None,
    }
}

fn convert_double(value: f64, to: FloatFormat) -> Option<u128> {
    match to {
        _ if value.is_nan() => None,
        FloatFormat::Single => Some((value as f32).to_bits().into()),
        FloatFormat::Double => Some(value.to_bits().into()),
        _ => None,
    }
}

fn truncate_double(value: f64, is_signed: bool, width: u32) -> Option<u128> {
    let integer = i128::from((value.abs() < i64::MAX as f64).then_some(value as i64)?);
    let bits = integer as u128 & get_mask(width);
    let fits = if is_signed { sign_extend(bits, width) == integer } else { integer >= 0 && bits == integer as u128 };
    fits.then_some(bits)
}
