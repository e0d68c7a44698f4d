//! The viewer lists each verdict under the loop that it is about.

use itertools::Itertools;

use crate::directories::compile_with_gcc;
use crate::screens::start_viewer;

/// GCC vectorizes the first loop and unrolls its epilogue. It cannot vectorize the second.
const LOOPS: &str = "void f(int *restrict a, int *restrict b, int n) {\n  for (int i = 0; i < n; i++)\n    a[i] = b[i] + 3;\n  \
                     for (int i = 1; i < n; i++)\n    b[i] = b[i-1] * a[i];\n}\n";

/// Checks at each pass that the first loop is at `positions[0]` and vectorized, and the last at `positions[1]` and not.
fn assert_verdicts(source: &str, modifiers: &str, positions: [&str; 2], is_inferred: bool) {
    let command = format!("gcc-12 -O3 -fdump-tree-all{modifiers} -fdump-rtl-all");
    let Some(directory) = compile_with_gcc("a.c", source, &command) else { return };
    for pass in ["vect", "pcom", "optimized", "expand"] {
        let screen = start_viewer(directory.path(), &format!("-p {pass}")).run_script("200x60 o").unwrap();
        let popup = screen.split_once(&format!("Loops at {pass}")).unwrap().1.split_once("enter: go there").unwrap().0;
        let entries = popup.replace("│▶ line ", "│  line ").split("│  line ").skip(1).map(str::to_owned).collect_vec();
        let [first, .., last] = &entries[..] else { panic!("expected two loops:\n{screen}") };
        assert!(!popup.contains(" loop  (bb"), "a loop has no line:\n{screen}");
        assert!(first.starts_with(positions[0]) && first.contains("The loop was vectorized"), "{screen}");
        assert!(last.starts_with(positions[1]) && last.contains("The loop was not vectorized"), "{screen}");
        assert!(!first.contains("not vectorized") && !last.contains("was vectorized"), "{screen}");
        assert!(!last.contains("unrolled") && !popup.contains("matched to no loop"), "{screen}");
        assert_eq!(last.contains("inferred"), is_inferred, "{screen}");
    }
}

#[test]
fn verdicts_without_lineno_are_attributed_and_marked_inferred() {
    assert_verdicts(LOOPS, "", ["2 ", "4 "], true);
}

#[test]
fn loops_on_one_line_keep_their_own_verdicts() {
    let source = LOOPS.replace('\n', "");
    let [first, second] =
        source.match_indices("< n").map(|(offset, _)| format!("1:{} ", offset + 1)).collect_array().unwrap();
    assert_verdicts(&source, "-lineno-optimized-missed", [&first, &second], false);
}
