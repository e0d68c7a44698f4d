//! What the detectors know about GCC's passes, by name.

use crate::database::{PassId, Unit};

/// The passes that a finding may name although no dump of theirs has the function's code.
pub const INLINER_NAME: &str = "inline";
pub const LOOP_DISTRIBUTION_NAME: &str = "ldist";
pub const FINAL_NAME: &str = "final";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PassRole {
    /// Runs at every optimization level, and nobody requests its dump by name.
    LowersOpenMp,
    /// Builds SSA form. Its dump is the first that declares the types of temporaries.
    BuildsSsa,
    /// Ends the early passes and renumbers the SSA names. The inliner copies a callee as this pass leaves it.
    CompactsSsa,
    /// Its dump has the source's statements, before any optimization.
    PrecedesOptimization,
    /// Runs at every optimization level but `-O0`.
    PropagatesConstants,
    InlinesEarly,
    /// Its first instance after the early passes shows the effect of the interprocedural passes.
    FixesCfg,
    /// Its dump may be the first to show the body of an inlined call.
    InlinesCalls,
    /// Evaluates conditions. Other passes remove a test by converting or merging it.
    DecidesConditions,
    /// Evaluates conditions in the copies that it makes of blocks.
    CopiesBlocks,
    /// Copies blocks for a reason other than threading or unrolling.
    DuplicatesBlocks,
    /// Keeps a copy of a loop beside the one that it transforms.
    VersionsLoops,
    ThreadsJumps,
    DeletesDeadCode,
    /// After it, a statement or a loop may be dead because other code does its work.
    ReplacesCode,
    /// Moves the rest of a function into a new one, such as `parse.part.0`.
    SplitsFunctions,
    SelectsInductionVariables,
    IsolatesPaths,
    EliminatesTailRecursion,
    /// Replaces a loop by copies of its body.
    UnrollsLoops,
    UnrollsLoopsPartially,
    /// Replaces a loop's result by its final value.
    ReplacesFinalValues,
    DistributesLoops,
    VectorizesLoops,
    SimplifiesInsns,
    /// Deletes an insn whose value another has computed.
    ReusesValues,
    CombinesInsns,
    SplitsInsns,
    /// Its dump is the last that has pseudos.
    AllocatesRegisters,
    AssignsSpillSlots,
    /// Makes the insn that sets a register extend it too.
    MergesExtensions,
    EmitsPrologue,
    /// Keeps one of the equal insns that start or end several blocks.
    CrossJumps,
    /// Follows every pass that splits or deletes insns.
    EndsRtl,
}

impl PassRole {
    pub fn is_role_of(self, pass_name: &str) -> bool {
        use PassRole::*;
        let stem = pass_name.trim_end_matches(|last: char| last.is_ascii_digit());
        let contains_any = |parts: &[&str]| parts.iter().any(|part| stem.contains(part));
        match self {
            LowersOpenMp => stem == "omplower",
            BuildsSsa => stem == "ssa",
            CompactsSsa => stem == "release_ssa",
            PrecedesOptimization => matches!(stem, "gimple" | "ssa"),
            PropagatesConstants => stem == "ccp",
            InlinesEarly => stem == "einline",
            FixesCfg => stem == "fixup_cfg",
            InlinesCalls => contains_any(&[INLINER_NAME, "fixup_cfg"]),
            DecidesConditions => {
                matches!(stem, "ccp" | "copyprop" | "evrp" | "forwprop" | "fre" | "vrp" | "cunrolli" | "ivcanon")
            }
            CopiesBlocks => matches!(stem, "ethread" | "thread" | "threadfull" | "dom" | "ch" | "cunroll" | "cunrolli"),
            DuplicatesBlocks => matches!(stem, "ch" | "ch_vect" | "tracer" | "split-paths" | "unswitch" | "lsplit"),
            VersionsLoops => matches!(stem, "ifcvt" | "vect" | LOOP_DISTRIBUTION_NAME | "lversion"),
            ThreadsJumps => stem.contains("thread") || matches!(stem, "dom" | "vrp"),
            DeletesDeadCode => matches!(stem, "dse" | "dce" | "cddce"),
            ReplacesCode => {
                matches!(stem, "lim" | "pre" | "slp")
                    || [UnrollsLoops, ReplacesFinalValues, DistributesLoops, VectorizesLoops]
                        .iter()
                        .any(|role| role.is_role_of(pass_name))
            }
            SplitsFunctions => stem == "fnsplit",
            SelectsInductionVariables => stem == "ivopts",
            IsolatesPaths => stem == "isolate-paths",
            EliminatesTailRecursion => stem == "tailr",
            UnrollsLoops => stem.starts_with("cunroll"),
            UnrollsLoopsPartially => matches!(stem, "unrolljam" | "loop2_unroll"),
            ReplacesFinalValues => stem == "sccp",
            DistributesLoops => stem == LOOP_DISTRIBUTION_NAME,
            VectorizesLoops => stem == "vect",
            SimplifiesInsns => {
                contains_any(&["cse", "fwprop", "cprop", "combine", "postreload"])
                    && !contains_any(&["hardreg", "jump"])
            }
            ReusesValues => stem.contains("cse") || matches!(stem, "pre" | "hoist" | "postreload"),
            CombinesInsns => stem == "combine",
            SplitsInsns => stem == "split",
            AllocatesRegisters => stem == "ira",
            AssignsSpillSlots => stem == "reload",
            MergesExtensions => stem == "ree",
            EmitsPrologue => stem == "pro_and_epilogue",
            CrossJumps => matches!(pass_name, "jump2" | "csa" | "ce3" | "bbro"),
            EndsRtl => matches!(stem, FINAL_NAME | "dfinish" | "shorten" | "mach" | "dbr"),
        }
    }

    /// Yields the passes of `unit` that have this role, in pipeline order.
    pub fn iter_passes(self, unit: &Unit) -> impl Iterator<Item = PassId> {
        unit.iter_pipeline().filter(move |&pass| self.is_role_of(&unit.pass(pass).name))
    }

    pub fn find_first_pass(self, unit: &Unit) -> Option<PassId> {
        self.iter_passes(unit).next()
    }
}
