//! Each operation as a circuit. A word is a list of bits, least significant first.

use batsat::Lit;
use itertools::Itertools;

use super::circuit::Circuit;
use crate::lir::{BinaryOp, UnaryOp};

pub type Word = Vec<Lit>;

/// A product with more partial products than this is left abstract at first.
const MAX_CHEAP_ROW_COUNT: usize = 3;

pub fn encode_constant(circuit: &Circuit, bits: u128, width: usize) -> Word {
    (0..width).map(|index| if bits.unbounded_shr(index as u32) & 1 == 1 { circuit.one } else { circuit.zero }).collect()
}

pub fn encode_input(circuit: &mut Circuit, width: usize) -> Word {
    (0..width).map(|_| circuit.add_input()).collect()
}

pub fn encode_select(circuit: &mut Circuit, condition: Lit, if_true: &[Lit], if_false: &[Lit]) -> Word {
    if_true.iter().zip(if_false).map(|(&if_true, &if_false)| circuit.select(condition, if_true, if_false)).collect()
}

/// Compares as many bits as the shorter word has.
pub fn encode_equality(circuit: &mut Circuit, left: &[Lit], right: &[Lit]) -> Lit {
    let differences = left.iter().zip(right).map(|(&left, &right)| circuit.xor(left, right)).collect_vec();
    !test_nonzero(circuit, &differences)
}

pub fn encode_less(circuit: &mut Circuit, left: &[Lit], right: &[Lit], is_signed: bool) -> Lit {
    let sign_index = is_signed.then_some(left.len() - 1);
    left.iter().zip(right).enumerate().fold(circuit.zero, |borrow, (index, (&left, &right))| {
        circuit.majority(if Some(index) == sign_index { [left, !right, borrow] } else { [!left, right, borrow] })
    })
}

pub fn encode_unary(circuit: &mut Circuit, op: UnaryOp, operand: &[Lit], width: usize) -> Word {
    let result = match op {
        UnaryOp::Not => invert(operand),
        UnaryOp::Negate => negate_if(circuit, circuit.one, operand),
        UnaryOp::CountLeadingZeros => count_zeros_after_last_one(circuit, operand.iter().copied()),
        UnaryOp::CountTrailingZeros => count_zeros_after_last_one(circuit, operand.iter().rev().copied()),
        UnaryOp::CountOnes => count_ones(circuit, operand),
        UnaryOp::SwapBytes => {
            let padded = resize(circuit, operand, operand.len().next_multiple_of(8), false);
            padded.chunks(8).rev().flatten().copied().skip(padded.len() - operand.len()).collect()
        }
        UnaryOp::ReverseBits => operand.iter().rev().copied().collect(),
        UnaryOp::Resize | UnaryOp::SignExtend => operand.to_vec(),
        UnaryOp::Extract(offset) => operand.iter().copied().skip(offset.into()).collect(),
    };
    resize(circuit, &result, width, op == UnaryOp::SignExtend)
}

/// Whether a solver is unlikely to finish with the circuit for this operation.
pub fn is_expensive(circuit: &Circuit, op: BinaryOp, left: &[Lit], right: &[Lit]) -> bool {
    use BinaryOp::*;
    match op {
        Multiply => count_rows(circuit, left).min(count_rows(circuit, right)) > MAX_CHEAP_ROW_COUNT,
        _ => matches!(op, SignedMultiplyOverflows | UnsignedMultiplyOverflows) || op.is_division(),
    }
}

pub fn encode_binary(circuit: &mut Circuit, op: BinaryOp, left: &[Lit], right: &[Lit]) -> Word {
    use BinaryOp::*;
    let mut combine = |gate: fn(&mut Circuit, Lit, Lit) -> Lit| -> Word {
        left.iter().zip(right).map(|(&left, &right)| gate(circuit, left, right)).collect()
    };
    match op {
        And => combine(Circuit::and),
        Or => combine(Circuit::or),
        Xor => combine(Circuit::xor),
        Add => add(circuit, left, right, circuit.zero),
        Subtract => add(circuit, left, &invert(right), circuit.one),
        Multiply => multiply(circuit, left, right),
        UnsignedDivide | SignedDivide | UnsignedRemainder | SignedRemainder => {
            let [quotient, remainder] = divide(circuit, left, right, matches!(op, SignedDivide | SignedRemainder));
            let is_defined = test_nonzero(circuit, right);
            let result = if matches!(op, UnsignedDivide | SignedDivide) { quotient } else { remainder };
            guard_result(circuit, is_defined, result)
        }
        ShiftLeft | UnsignedShiftRight | SignedShiftRight | RotateLeft | RotateRight => shift(circuit, op, left, right),
        Insert(offset) => {
            let find_in_field = |index: usize| right.get(index.checked_sub(offset.into())?);
            left.iter().enumerate().map(|(index, bit)| *find_in_field(index).unwrap_or(bit)).collect()
        }
        Equal => vec![encode_equality(circuit, left, right)],
        NotEqual => vec![!encode_equality(circuit, left, right)],
        UnsignedLess | SignedLess => vec![encode_less(circuit, left, right, op == SignedLess)],
        UnsignedLessEqual | SignedLessEqual => vec![!encode_less(circuit, right, left, op == SignedLessEqual)],
        SignedAddOverflows => test_overflow(circuit, Add, [left, right], left.len() + 1, true),
        SignedSubtractOverflows => test_overflow(circuit, Subtract, [left, right], left.len() + 1, true),
        SignedMultiplyOverflows => test_overflow(circuit, Multiply, [left, right], 2 * left.len(), true),
        UnsignedMultiplyOverflows => test_overflow(circuit, Multiply, [left, right], 2 * left.len(), false),
    }
}

fn invert(word: &[Lit]) -> Word {
    word.iter().map(|&bit| !bit).collect()
}

fn resize(circuit: &Circuit, word: &[Lit], width: usize, is_signed: bool) -> Word {
    let fill = word.last().copied().filter(|_| is_signed).unwrap_or(circuit.zero);
    word.iter().copied().chain(std::iter::repeat(fill)).take(width).collect()
}

fn test_nonzero(circuit: &mut Circuit, word: &[Lit]) -> Lit {
    word.iter().copied().tree_reduce(|left, right| circuit.or(left, right)).unwrap_or(circuit.zero)
}

/// Makes `result` arbitrary unless `is_defined`.
fn guard_result(circuit: &mut Circuit, is_defined: Lit, result: Word) -> Word {
    if is_defined == circuit.one {
        return result;
    }
    let arbitrary = encode_input(circuit, result.len());
    encode_select(circuit, is_defined, &result, &arbitrary)
}

fn add(circuit: &mut Circuit, left: &[Lit], right: &[Lit], mut carry: Lit) -> Word {
    let add_bits = |(&left, &right): (&Lit, &Lit)| {
        let half_sum = circuit.xor(left, right);
        let sum = circuit.xor(half_sum, carry);
        carry = circuit.majority([left, right, carry]);
        sum
    };
    left.iter().zip(right).map(add_bits).collect()
}

fn negate_if(circuit: &mut Circuit, condition: Lit, word: &[Lit]) -> Word {
    let inverted = word.iter().map(|&bit| circuit.xor(bit, condition)).collect_vec();
    add(circuit, &inverted, &vec![circuit.zero; word.len()], condition)
}

/// Yields each run of equal bits of a factor that is not zero, with its offset and length.
fn iter_runs(zero: Lit, factor: &[Lit]) -> impl Iterator<Item = (Lit, usize, usize)> {
    let runs = factor.chunk_by(|left, right| left == right).scan(0, |end, run| {
        *end += run.len();
        Some((run[0], *end - run.len(), run.len()))
    });
    runs.filter(move |&(bit, ..)| bit != zero)
}

fn count_rows(circuit: &Circuit, factor: &[Lit]) -> usize {
    iter_runs(circuit.zero, factor).map(|(_, _, length)| length.min(2)).sum()
}

/// A run of equal bits, as in a sign extension, is the difference of two powers of two.
fn multiply(circuit: &mut Circuit, left: &[Lit], right: &[Lit]) -> Word {
    let (row, factor) = match (count_rows(circuit, left), left) < (count_rows(circuit, right), right) {
        true => (right, left),
        false => (left, right),
    };
    let mut product = vec![circuit.zero; row.len()];
    for (bit, offset, length) in iter_runs(circuit.zero, factor) {
        let masked = row.iter().map(|&row_bit| circuit.and(row_bit, bit)).collect_vec();
        let mut accumulate = |op, offset: usize| {
            let sum = encode_binary(circuit, op, &product[offset..], &masked);
            product[offset..].copy_from_slice(&sum);
        };
        if length > 1 {
            accumulate(BinaryOp::Add, offset + length);
        }
        accumulate(if length > 1 { BinaryOp::Subtract } else { BinaryOp::Add }, offset);
    }
    product
}

/// Long division. Returns the quotient and the remainder.
fn divide(circuit: &mut Circuit, left: &[Lit], right: &[Lit], is_signed: bool) -> [Word; 2] {
    let [left_sign, right_sign] = [left, right].map(|word| if is_signed { word[word.len() - 1] } else { circuit.zero });
    let (dividend, divisor) = (negate_if(circuit, left_sign, left), negate_if(circuit, right_sign, right));
    let partial_width = divisor.iter().rposition(|&bit| bit != circuit.zero).map_or(1, |index| index + 2);
    let divisor = resize(circuit, &divisor, partial_width, false);
    let (mut quotient, mut remainder) = (dividend.clone(), vec![circuit.zero; partial_width]);
    for (quotient_bit, &bit) in quotient.iter_mut().zip(&dividend).rev() {
        remainder.rotate_right(1);
        remainder[0] = bit;
        *quotient_bit = !encode_less(circuit, &remainder, &divisor, false);
        let difference = add(circuit, &remainder, &invert(&divisor), circuit.one);
        remainder = encode_select(circuit, *quotient_bit, &difference, &remainder);
    }
    let remainder = resize(circuit, &remainder[..partial_width - 1], left.len(), false);
    let quotient_sign = circuit.xor(left_sign, right_sign);
    [negate_if(circuit, quotient_sign, &quotient), negate_if(circuit, left_sign, &remainder)]
}

/// A barrel shifter.
fn shift(circuit: &mut Circuit, op: BinaryOp, word: &[Lit], count: &[Lit]) -> Word {
    use BinaryOp::*;
    let (width, is_rotate) = (word.len(), matches!(op, RotateLeft | RotateRight));
    let fill = if op == SignedShiftRight { word[width - 1] } else { circuit.zero };
    let (mut result, mut distance) = (word.to_vec(), 1);
    for &count_bit in count {
        let find_source = |index: usize| match op {
            ShiftLeft => index.checked_sub(distance),
            RotateLeft => Some((index + width - distance) % width),
            RotateRight => Some((index + distance) % width),
            _ => Some(index + distance).filter(|&source| source < width),
        };
        let shifted = (0..width).map(|index| find_source(index).map_or(fill, |source| result[source])).collect_vec();
        result = encode_select(circuit, count_bit, &shifted, &result);
        distance *= 2;
        if is_rotate {
            distance %= width;
        } else if distance >= width {
            break;
        }
    }
    let count = resize(circuit, count, count.len().max(8), false);
    let limit = encode_constant(circuit, width as u128, count.len());
    let is_defined = if is_rotate { circuit.one } else { encode_less(circuit, &count, &limit, false) };
    guard_result(circuit, is_defined, result)
}

fn test_overflow(
    circuit: &mut Circuit,
    op: BinaryOp,
    operands: [&[Lit]; 2],
    exact_width: usize,
    is_signed: bool,
) -> Word {
    let [left, right] = operands.map(|operand| resize(circuit, operand, exact_width, is_signed));
    let exact = encode_binary(circuit, op, &left, &right);
    let wrapped = resize(circuit, &exact[..operands[0].len()], exact_width, is_signed);
    vec![!encode_equality(circuit, &exact, &wrapped)]
}

fn count_zeros_after_last_one(circuit: &mut Circuit, bits: impl ExactSizeIterator<Item = Lit>) -> Word {
    let width = bits.len();
    bits.enumerate().fold(encode_constant(circuit, width as u128, 8), |count, (index, bit)| {
        let following = encode_constant(circuit, (width - 1 - index) as u128, 8);
        encode_select(circuit, bit, &following, &count)
    })
}

fn count_ones(circuit: &mut Circuit, word: &[Lit]) -> Word {
    let counts = word.iter().map(|&bit| resize(circuit, &[bit], 8, false)).collect_vec();
    counts.into_iter().tree_reduce(|left, right| add(circuit, &left, &right, circuit.zero)).unwrap_or_default()
}
