//! Gates as clauses of a SAT solver. Equal gates are built once, and constants are folded.

use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, lbool};
use rustc_hash::FxHashMap;

use super::claim::Budget;

/// Building this many gates costs about as much as one conflict.
const GATES_PER_CONFLICT: u64 = 16;
/// A conflict costs once more for each this many variables.
const VARIABLES_PER_CONFLICT: u64 = 1500;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Gate {
    And(Lit, Lit),
    Xor(Lit, Lit),
    Select(Lit, Lit, Lit),
    Majority([Lit; 3]),
}

#[derive(Default)]
struct ConflictLimit {
    remaining: u64,
}

impl Callbacks for ConflictLimit {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        self.remaining = self.remaining.saturating_sub((kind == ClauseKind::Learnt).into());
    }

    fn stop(&self) -> bool {
        self.remaining == 0
    }
}

pub struct Circuit {
    solver: Solver<ConflictLimit>,
    gates: FxHashMap<Gate, Lit>,
    charged_gate_count: u64,
    clause: Vec<Lit>,
    pub one: Lit,
    pub zero: Lit,
}

impl Circuit {
    pub fn new() -> Circuit {
        let mut solver = Solver::new(Default::default(), ConflictLimit::default());
        let one = Lit::new(solver.new_var_default(), true);
        solver.add_clause_reuse(&mut vec![one]);
        Circuit { solver, gates: FxHashMap::default(), charged_gate_count: 0, clause: Vec::new(), one, zero: !one }
    }

    pub fn add_input(&mut self) -> Lit {
        Lit::new(self.solver.new_var_default(), true)
    }

    pub fn add_clause(&mut self, literals: &[Lit]) {
        literals.clone_into(&mut self.clause);
        self.solver.add_clause_reuse(&mut self.clause);
    }

    /// Whether the clauses can all hold. `None` if `budget` does not suffice to tell.
    pub fn solve(&mut self, budget: &mut Budget) -> Option<bool> {
        let gate_count = self.gates.len() as u64;
        budget.charge(
            1 + (gate_count - std::mem::replace(&mut self.charged_gate_count, gate_count)) / GATES_PER_CONFLICT,
        );
        let conflict_cost = 1 + u64::from(self.solver.num_vars()) / VARIABLES_PER_CONFLICT;
        let conflict_limit = u64::try_from(budget.0).unwrap_or(0).div_ceil(conflict_cost);
        self.solver.cb_mut().remaining = conflict_limit;
        let answer = self.solver.solve_limited(&[]);
        budget.charge((conflict_limit - self.solver.cb().remaining) * conflict_cost);
        (answer != lbool::UNDEF).then_some(answer == lbool::TRUE)
    }

    /// The value of `bits`, least significant first, in the last solution.
    pub fn read_solution(&self, bits: &[Lit]) -> u128 {
        bits.iter().rfold(0, |value, &bit| value << 1 | u128::from(self.solver.value_lit(bit) == lbool::TRUE))
    }

    pub fn and(&mut self, left: Lit, right: Lit) -> Lit {
        // The constants sort first.
        match (left.min(right), left.max(right)) {
            (a, b) if a == self.one || a == b => b,
            (a, b) if a == self.zero || a == !b => self.zero,
            (a, b) => self.add_gate(Gate::And(a, b)),
        }
    }

    pub fn or(&mut self, left: Lit, right: Lit) -> Lit {
        !self.and(!left, !right)
    }

    pub fn xor(&mut self, left: Lit, right: Lit) -> Lit {
        let [left_input, right_input] = [left, right].map(|bit| Lit::new(bit.var(), true));
        let result = match (left_input.min(right_input), left_input.max(right_input)) {
            (a, b) if a == b => self.zero,
            (a, b) if a == self.one => !b,
            (a, b) => self.add_gate(Gate::Xor(a, b)),
        };
        if left.sign() == right.sign() { result } else { !result }
    }

    pub fn select(&mut self, condition: Lit, if_true: Lit, if_false: Lit) -> Lit {
        match () {
            () if !condition.sign() => self.select(!condition, if_false, if_true),
            () if condition == self.one || if_true == if_false => if_true,
            () if if_true == !if_false => self.xor(condition, if_false),
            () if !if_true.sign() => !self.select(condition, !if_true, !if_false),
            () if if_true == self.one || if_true == condition => self.or(condition, if_false),
            () if if_false == self.zero || if_false == condition => self.and(condition, if_true),
            () if if_false == self.one => self.or(!condition, if_true),
            () => self.add_gate(Gate::Select(condition, if_true, if_false)),
        }
    }

    /// The carry of a full adder.
    pub fn majority(&mut self, mut inputs: [Lit; 3]) -> Lit {
        inputs.sort_unstable();
        match inputs {
            [a, b, c] if a.var() == b.var() => {
                if a == b {
                    a
                } else {
                    c
                }
            }
            [a, b, c] if b.var() == c.var() => {
                if b == c {
                    b
                } else {
                    a
                }
            }
            [a, b, c] if !a.sign() => !self.majority([!a, !b, !c]),
            [a, b, c] if a == self.one => self.or(b, c),
            _ => self.add_gate(Gate::Majority(inputs)),
        }
    }

    fn add_gate(&mut self, gate: Gate) -> Lit {
        if let Some(&output) = self.gates.get(&gate) {
            return output;
        }
        let out = self.add_input();
        let clauses: &[&[Lit]] = match gate {
            Gate::And(a, b) => &[&[!out, a], &[!out, b], &[out, !a, !b]],
            Gate::Xor(a, b) => &[&[!out, a, b], &[!out, !a, !b], &[out, !a, b], &[out, a, !b]],
            Gate::Select(c, t, f) => {
                &[&[!out, !c, t], &[out, !c, !t], &[!out, c, f], &[out, c, !f], &[!out, t, f], &[out, !t, !f]]
            }
            Gate::Majority([a, b, c]) => {
                &[&[!out, a, b], &[!out, a, c], &[!out, b, c], &[out, !a, !b], &[out, !a, !c], &[out, !b, !c]]
            }
        };
        clauses.iter().for_each(|clause| self.add_clause(clause));
        self.gates.insert(gate, out);
        out
    }
}
