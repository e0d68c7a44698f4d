use fastrand::Rng;
use itertools::{Itertools, iproduct};

use super::{Budget, Claim, Outcome, prove};
use crate::lir::BinaryOp::{self, *};
use crate::lir::UnaryOp;
use crate::lir::terms::{Term, TermGraph, TermId};

fn decide(graph: &mut TermGraph, expected: TermId, actual: TermId, word_bits: u32) -> Outcome {
    let claim = Claim { hypothesis: graph.constant(1, 1), pairs: vec![(expected, actual)], word_bits };
    prove(graph, &claim, &mut { Budget::THOROUGH })
}

fn add_inputs<const N: usize>(graph: &mut TermGraph, width: u32) -> [TermId; N] {
    std::array::from_fn(|index| graph.add_term(Term::Input(index), width))
}

fn apply_constant(graph: &mut TermGraph, op: BinaryOp, left: TermId, right: u128) -> TermId {
    let right = graph.constant(right, graph.get_width(left));
    graph.binary(op, left, right)
}

/// Adds a term of `width` bits over two inputs of 4 bits.
fn generate_term(graph: &mut TermGraph, random: &mut Rng, width: u32, depth: u32) -> TermId {
    let other_width = random.choice([1, 3, 4, 8]).unwrap();
    let mut generate = |random: &mut Rng, width| generate_term(graph, random, width, depth.saturating_sub(1));
    let term = match if depth == 0 { random.u8(..3) } else { random.u8(..14) } {
        0 => return graph.constant(random.u128(..), width),
        1..3 => {
            let input = graph.add_term(Term::Input(random.usize(..2)), 4);
            return graph.resize(input, width, random.bool());
        }
        3 => {
            let operand = generate(random, other_width);
            return graph.resize(operand, width, random.bool());
        }
        4 => Term::Unary(UnaryOp::Extract(random.u8(..4)), generate(random, width + 4)),
        5 => Term::Unary(random.choice([UnaryOp::Not, UnaryOp::Negate]).unwrap(), generate(random, width)),
        6 => Term::Select(generate(random, 1), generate(random, width), generate(random, width)),
        7 if width > 2 => Term::Binary(Insert(random.u8(..2)), generate(random, width), generate(random, width - 2)),
        8..10 => {
            let op = random.choice([ShiftLeft, UnsignedShiftRight, SignedShiftRight, RotateLeft, RotateRight]).unwrap();
            Term::Binary(op, generate(random, width), graph.constant(random.u32(..width).into(), 8))
        }
        10 => {
            let op = random.choice([SignedDivide, UnsignedDivide, SignedRemainder, UnsignedRemainder]).unwrap();
            Term::Binary(op, generate(random, width), graph.constant(random.u128(1..1 << width), width))
        }
        _ if width == 1 => {
            let orders = [Equal, NotEqual, UnsignedLess, UnsignedLessEqual, SignedLess, SignedLessEqual];
            let op = random.choice([&orders[..], &[SignedAddOverflows, SignedMultiplyOverflows]].concat()).unwrap();
            Term::Binary(op, generate(random, other_width), generate(random, other_width))
        }
        _ => {
            let op = random.choice([Add, Subtract, Multiply, And, Or, Xor]).unwrap();
            Term::Binary(op, generate(random, width), generate(random, width))
        }
    };
    graph.add_term(term, width)
}

#[test]
fn normalizing_a_random_term_preserves_its_value_for_every_input() {
    for seed in 0..1500 {
        let (mut graph, mut normalizer) = (TermGraph::default(), super::normalizer::Normalizer::new(4));
        generate_term(&mut graph, &mut Rng::with_seed(seed), 8, 5);
        let mut copies: Vec<TermId> = Vec::new();
        for id in graph.iter_ids() {
            let term = graph.get_term(id).map_operands(|operand| normalizer.find_representative(copies[operand.0]));
            copies.push(normalizer.add_term(term, graph.get_width(id)));
        }
        for inputs in iproduct!(0..16, 0..16).map(<[u128; 2]>::from) {
            let [values, normalized] = [&graph, &normalizer.graph].map(|graph| graph.evaluate_terms(&inputs, None));
            let lemmas = normalizer.lemmas.iter().map(|(term, lemma)| (normalized[term.0], normalized[lemma.0]));
            let mut pairs = values.iter().zip(&copies).map(|(&value, copy)| (value, normalized[copy.0])).chain(lemmas);
            assert!(pairs.all(|(expected, actual)| expected == actual), "seed {seed} on {inputs:?}");
        }
    }
}

#[test]
fn the_verdict_on_two_random_terms_is_that_of_trying_every_input() {
    let mut proved_count = 0;
    for seed in 0..2000 {
        let (mut graph, mut random) = (TermGraph::default(), Rng::with_seed(seed));
        let [hypothesis, expected, actual] = [(); 3].map(|()| generate_term(&mut graph, &mut random, 1, 4));
        let holds = iproduct!(0..16, 0..16).all(|inputs| {
            let values = graph.evaluate_terms(&<[u128; 2]>::from(inputs), None);
            values[hypothesis.0].bits == 0 || values[expected.0] == values[actual.0]
        });
        let claim = Claim { hypothesis, pairs: vec![(expected, actual)], word_bits: 4 };
        match prove(&graph, &claim, &mut { Budget::THOROUGH }) {
            Outcome::Refuted(valuation) => {
                let values = valuation.evaluate_terms(&graph);
                assert!(values[hypothesis.0] == 1 && values[expected.0] != values[actual.0], "seed {seed}");
            }
            outcome => assert!(holds && matches!(outcome, Outcome::Proved), "seed {seed}: {outcome:?}"),
        }
        proved_count += usize::from(holds);
    }
    assert!(proved_count > 200);
}

#[test]
fn a_double_word_product_needs_every_partial_product() {
    for (has_all_parts, width) in iproduct!([true, false], [64, 128]) {
        let (graph, half) = (&mut TermGraph::default(), width / 2);
        let [left, right] = add_inputs(graph, width);
        let [left_low, left_high, right_low, right_high] =
            [(left, 0), (left, half), (right, 0), (right, half)].map(|(id, offset)| graph.extract(id, offset, half));
        let [a, b] = [left_low, right_low].map(|low| graph.resize(low, width, false));
        let low_product = graph.binary(Multiply, a, b);
        let cross_factors = [(left_low, right_high), (left_high, right_low)];
        let carry = graph.extract(low_product, half, half);
        let high = cross_factors[usize::from(!has_all_parts)..].iter().fold(carry, |sum, &(a, b)| {
            let product = graph.binary(Multiply, a, b);
            graph.binary(Add, sum, product)
        });
        let (expected, actual) =
            (graph.binary(Multiply, left, right), graph.binary(Insert(half as u8), low_product, high));
        let outcome = decide(graph, expected, actual, half);
        assert!(if has_all_parts {
            matches!(outcome, Outcome::Proved)
        } else {
            matches!(outcome, Outcome::Refuted(_))
        });
    }
}

#[test]
fn only_a_correct_multiplier_proves_a_division() {
    // The second is too small by one, and the third too large.
    let verdicts = [0xcccc_cccd, 0xcccc_cccc, 0xcccc_ccd0].map(|multiplier| {
        let graph = &mut TermGraph::default();
        let [dividend] = add_inputs(graph, 32);
        let wide = graph.resize(dividend, 64, false);
        let product = apply_constant(graph, Multiply, wide, multiplier);
        let high = graph.extract(product, 32, 32);
        let actual = apply_constant(graph, UnsignedShiftRight, high, 3);
        let expected = apply_constant(graph, UnsignedDivide, dividend, 10);
        matches!(decide(graph, expected, actual, 32), Outcome::Proved)
    });
    assert_eq!(verdicts, [true, false, false]);
}

#[test]
fn every_small_divisor_is_proved_with_a_33_bit_or_shorter_multiplier() {
    for divisor in (3..200_u128).filter(|divisor| !divisor.is_power_of_two()) {
        let is_exact =
            |shift: &u32| (1_u128 << (32 + shift)).next_multiple_of(divisor) - (1 << (32 + shift)) <= 1 << shift;
        let shift = (1..).find(is_exact).unwrap();
        let multiplier = (1_u128 << (32 + shift)).div_ceil(divisor);
        let graph = &mut TermGraph::default();
        let [dividend] = add_inputs(graph, 32);
        let wide = graph.resize(dividend, 64, false);
        let product = apply_constant(graph, Multiply, wide, multiplier & 0xffff_ffff);
        let (mut actual, needs_addition) = (graph.extract(product, 32, 32), multiplier >> 32 != 0);
        if needs_addition {
            let difference = graph.binary(Subtract, dividend, actual);
            let half = apply_constant(graph, UnsignedShiftRight, difference, 1);
            actual = graph.binary(Add, actual, half);
        }
        // Some targets shift by one bit at a time.
        for _ in u32::from(needs_addition)..shift {
            actual = apply_constant(graph, UnsignedShiftRight, actual, 1);
        }
        let expected = apply_constant(graph, UnsignedDivide, dividend, divisor);
        assert!(matches!(decide(graph, expected, actual, 32), Outcome::Proved), "{divisor}");
    }
}

#[test]
fn a_divisibility_test_by_the_inverse_needs_the_exact_bound() {
    let verdicts = (0x1999_9998..=0x1999_999a).map(|bound| {
        let graph = &mut TermGraph::default();
        let [dividend] = add_inputs(graph, 32);
        let remainder = apply_constant(graph, UnsignedRemainder, dividend, 10);
        let expected = apply_constant(graph, Equal, remainder, 0);
        let product = apply_constant(graph, Multiply, dividend, 0xcccc_cccd);
        let rotated = apply_constant(graph, RotateRight, product, 1);
        let actual = apply_constant(graph, UnsignedLessEqual, rotated, bound);
        matches!(decide(graph, expected, actual, 32), Outcome::Proved)
    });
    assert_eq!(verdicts.collect_vec(), [false, true, false]);
}

#[test]
fn the_circuit_of_every_operation_agrees_with_the_interpreter() {
    use super::encoding::{encode_binary, encode_constant, encode_input, encode_unary};
    use crate::lir::Value;
    use crate::verify::samples::{IntegerSampler, Magnitude};
    use UnaryOp::*;
    let unary_ops = [
        Not,
        Negate,
        CountLeadingZeros,
        CountTrailingZeros,
        CountOnes,
        SwapBytes,
        ReverseBits,
        Resize,
        SignExtend,
        Extract(3),
    ];
    let binary_ops = [
        &[Add, Subtract, Multiply, UnsignedDivide, SignedDivide, UnsignedRemainder, SignedRemainder, And, Or, Xor][..],
        &[ShiftLeft, UnsignedShiftRight, SignedShiftRight, RotateLeft, RotateRight, Insert(0), Equal, NotEqual],
        &[UnsignedLess, UnsignedLessEqual, SignedLess, SignedLessEqual, SignedAddOverflows, SignedSubtractOverflows],
        &[SignedMultiplyOverflows, UnsignedMultiplyOverflows],
    ]
    .concat();
    let (sampler, mut random) = (IntegerSampler::default(), Rng::with_seed(1));
    for (width, sample_index) in iproduct!([5, 8, 16, 33], 0..24) {
        let circuit = &mut super::circuit::Circuit::new();
        let magnitude = Magnitude::from_sample_index(sample_index);
        let operands = [(); 2].map(|()| Value::new(sampler.choose_integer(&mut random, width, magnitude), width));
        // Constants are folded, so half of the operands are variables that clauses fix.
        let [left, right] = operands.map(|operand| {
            let constant = encode_constant(circuit, operand.bits, width as usize);
            let variable = encode_input(circuit, width as usize);
            for (&bit, &value) in variable.iter().zip(&constant) {
                circuit.add_clause(&[if value == circuit.one { bit } else { !bit }]);
            }
            if random.bool() { constant } else { variable }
        });
        let mut cases = Vec::new();
        for op in unary_ops {
            let result_width = if matches!(op, Resize | SignExtend) { width + 9 } else { width };
            let word = encode_unary(circuit, op, &left, result_width as usize);
            cases.push((format!("{op:?}"), word, operands[0].apply_unary(op, result_width)));
        }
        for &op in &binary_ops {
            cases.push((
                format!("{op:?}"),
                encode_binary(circuit, op, &left, &right),
                operands[0].apply_binary(op, operands[1]),
            ));
        }
        assert_eq!(circuit.solve(&mut { Budget::THOROUGH }), Some(true));
        for (name, word, expected) in cases {
            let actual = Value::new_partial(circuit.read_solution(&word), expected.undefined, word.len() as u32);
            assert_eq!(actual, expected, "{name} of {operands:?}");
        }
    }
}
