//! Whether a condition can hold at all.

use std::cell::Cell;
use std::collections::BTreeMap;

use batsat::{BasicSolver, Lit, SolverInterface, lbool};
use rustc_hash::FxHashMap;

use crate::syntax::condition::{Atom, Condition};

/// A condition that the solver cannot decide in this many steps is taken as possible.
const EFFORT: u32 = 20_000;

/// The atoms whose truth is fixed. Every other is free, but for what it implies of others.
pub type Known<'a> = &'a dyn Fn(&Atom) -> Option<bool>;

/// Whether all the conditions can hold at once, each with its own fixed atoms.
pub fn satisfiable(conditions: &[(&Condition, Known)]) -> bool {
    if conditions.iter().all(|(condition, _)| is_monotone(condition)) {
        return conditions.iter().all(|(condition, known)| condition.holds(&|atom| known(atom).unwrap_or(true)));
    }
    let mut encoder = Encoder { solver: BasicSolver::default(), atoms: FxHashMap::default() };
    for (condition, known) in conditions {
        let top = encoder.encode(condition, known);
        encoder.require(vec![top]);
    }
    encoder.relate_atoms();
    let steps = Cell::new(0);
    encoder.solver.cb_mut().set_stop(move || steps.replace(steps.get() + 1) > EFFORT);
    encoder.solver.solve_limited(&[]) != lbool::FALSE
}

/// Whether making every atom true is the best that can be done.
fn is_monotone(condition: &Condition) -> bool {
    match condition {
        Condition::All(parts) | Condition::Any(parts) => parts.iter().all(is_monotone),
        Condition::Not(_) => false,
        Condition::Atom(atom) => !matches!(atom.value, Atom::StateEq(..)),
    }
}

struct Encoder<'a> {
    solver: BasicSolver,
    atoms: FxHashMap<&'a Atom, Lit>,
}

impl<'a> Encoder<'a> {
    fn fresh(&mut self) -> Lit {
        Lit::new(self.solver.new_var_default(), true)
    }

    fn require(&mut self, mut any_of: Vec<Lit>) {
        self.solver.add_clause_reuse(&mut any_of);
    }

    /// Tseitin's encoding: a literal that is true exactly when the condition is.
    fn encode(&mut self, condition: &'a Condition, known: Known) -> Lit {
        let mut each = |parts: &'a [Condition]| parts.iter().map(|part| self.encode(part, known)).collect::<Vec<_>>();
        match condition {
            Condition::Not(inner) => !self.encode(inner, known),
            Condition::All(parts) => {
                let parts = each(parts);
                self.all(parts)
            }
            Condition::Any(parts) => {
                let negated = each(parts).into_iter().map(|part| !part).collect();
                !self.all(negated)
            }
            Condition::Atom(atom) => {
                let literal = self.fresh();
                let Some(truth) = known(atom) else { return *self.atoms.entry(atom).or_insert(literal) };
                self.require(vec![if truth { literal } else { !literal }]);
                literal
            }
        }
    }

    fn all(&mut self, parts: Vec<Lit>) -> Lit {
        let whole = self.fresh();
        parts.iter().for_each(|part| self.require(vec![!whole, *part]));
        self.require(parts.into_iter().map(|part| !part).chain([whole]).collect());
        whole
    }

    fn relate_atoms(&mut self) {
        let (mut turns, mut values) = (BTreeMap::new(), BTreeMap::<_, Vec<Lit>>::new());
        for (atom, literal) in self.atoms.clone() {
            match atom {
                Atom::TurnCount(count) => drop(turns.insert(count, literal)),
                Atom::StateEq(key, _) => values.entry(key).or_default().push(literal),
                Atom::PlanIncomplete(name) => {
                    let exists = self.atoms.get(&Atom::ArtifactExists(name.clone())).copied();
                    exists.into_iter().for_each(|exists| self.require(vec![!literal, exists]));
                }
                _ => {}
            }
        }
        for (fewer, more) in turns.values().zip(turns.values().skip(1)) {
            self.require(vec![!*more, *fewer]);
        }
        // A key has one value at most: each excludes any before it.
        for literals in values.into_values() {
            let mut none_before = self.all(Vec::new());
            for literal in literals {
                self.require(vec![!literal, none_before]);
                none_before = self.all(vec![none_before, !literal]);
            }
        }
    }
}
