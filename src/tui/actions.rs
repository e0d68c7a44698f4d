//! The table of actions, from which key dispatch, the help and the keys in the footer are derived.

use Action::*;
use Direction::{Backward, Forward};
use DisplayOption::*;
use InputMode as Mode;
use MotionUnit::*;

use super::key::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Backward,
    Forward,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MotionUnit {
    Line,
    Token,
    Page,
    /// As far as the first or last entry.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DisplayOption {
    Verbatim,
    Locations,
    Notes,
    ShortTypes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Move(MotionUnit, Direction),
    CycleFocus(Direction),
    ToggleZoom,
    PickFunction,
    PickUnit,
    CycleOrder,
    StepChangedPass(Direction),
    StepPass(Direction),
    PickPass,
    ToggleDiff,
    ToggleLog,
    ToggleAssembly,
    ShowHistory,
    Grep,
    GrepToken,
    ToggleGraph,
    ToggleFold,
    ToggleOutline,
    ShowLoops,
    ShowThreading,
    ShowFinding,
    ShowWarnings,
    ToggleComparison,
    StepFinding(Direction),
    PickFinding,
    CycleFilter,
    ToggleStepper,
    EnterValues,
    Verify,
    Follow,
    FindNextUse,
    GoBack,
    Search,
    FindMatch(Direction),
    ExplainToken,
    ShowTemplate,
    ToggleDisplay(DisplayOption),
    ToggleTree,
    CopyText,
    OpenEditor,
    ToggleMouse,
    Reload,
    Redraw,
    Suspend,
    ShowHelp,
    Close,
    Quit,
}

/// An error is a message for the status line that says why the action is unavailable.
pub type ActionResult = Result<(), String>;

impl Action {
    /// Whether it reads other dumps than those of the panes.
    pub fn needs_every_pass(self) -> bool {
        matches!(self, StepChangedPass(_) | StepPass(_) | ToggleDiff | ShowHistory | GrepToken | ShowThreading)
            || matches!(self, ShowLoops | ShowFinding | StepFinding(_) | CycleFilter | ToggleStepper | EnterValues)
            || matches!(self, Verify | ExplainToken)
    }
}

impl Direction {
    /// Moves `index` by one in `0..count`, wrapping at the ends.
    pub fn step_wrapping(self, index: usize, count: usize) -> usize {
        (index + if self == Forward { 1 } else { count.saturating_sub(1) }) % count.max(1)
    }

    /// Moves `index` by `distance` in `0..count`, stopping at the ends.
    pub fn step_clamped(self, index: usize, distance: usize, count: usize) -> usize {
        let moved = if self == Forward { index.saturating_add(distance) } else { index.saturating_sub(distance) };
        moved.min(count.saturating_sub(1))
    }
}

impl MotionUnit {
    /// The number of entries to move by in a list.
    pub fn to_list_distance(self) -> usize {
        match self {
            Line | Token => 1,
            Page => 10,
            End => usize::MAX,
        }
    }
}

/// The component that receives keys, which determines the footer's hints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputMode {
    Code,
    Graph,
    Comparison,
    Findings,
    Stepper,
    Verification,
    FunctionStepper,
    /// No unit of the project is open.
    Project,
    Overlay,
    Picker,
    /// A picker that has columns of sizes.
    SortablePicker,
    Prompt,
    GrepPrompt,
}

/// One line of the help: an action, or a pair of actions in opposite directions.
pub struct KeyBinding {
    /// Each action with its space-separated key names, the primary key first.
    keys: &'static [(Action, &'static str)],
    pub help: &'static str,
}

const fn bind_keys(keys: &'static [(Action, &'static str)], help: &'static str) -> KeyBinding {
    KeyBinding { keys, help }
}

impl KeyBinding {
    /// The primary key of each action, such as `[ ]`.
    pub fn format_primary_keys(&self) -> String {
        itertools::join(self.keys.iter().filter_map(|(_, names)| names.split(' ').next()), " ")
    }

    pub fn format_alternative_keys(&self) -> String {
        itertools::join(self.keys.iter().flat_map(|(_, names)| names.split(' ').skip(1)), " ")
    }
}

#[rustfmt::skip]
pub const KEY_BINDINGS: &[(&str, &[KeyBinding])] = &[
    ("Navigation", &[
        bind_keys(&[(Move(Line, Forward), "j down ctrl-n"), (Move(Line, Backward), "k up ctrl-p")], "next and previous line, finding or step"),
        bind_keys(&[(Move(Token, Backward), "h left b"), (Move(Token, Forward), "l right w")], "previous and next token"),
        bind_keys(&[(Move(Page, Forward), "pgdn space ctrl-d ctrl-f"), (Move(Page, Backward), "pgup ctrl-u ctrl-b")], "next and previous page"),
        bind_keys(&[(Move(End, Backward), "g home"), (Move(End, Forward), "G end")], "first and last line"),
        bind_keys(&[(CycleFocus(Forward), "tab")], "next pane; in a picker or at the S prompt, toggle the scope"),
        bind_keys(&[(CycleFocus(Backward), "shift-tab")], "previous pane"),
        bind_keys(&[(ToggleZoom, "z")], "maximize or restore the pane"),
        bind_keys(&[(PickFunction, "f")], "pick a function"),
        bind_keys(&[(CycleOrder, "ctrl-s")], "sort the function picker by code size, by stack size, or by neither"),
        bind_keys(&[(PickUnit, "U")], "pick a unit of the project, and compile it"),
    ]),
    ("Passes", &[
        bind_keys(&[(StepChangedPass(Backward), "["), (StepChangedPass(Forward), "]")], "previous and next pass that changed the function"),
        bind_keys(&[(StepPass(Backward), "{"), (StepPass(Forward), "}")], "previous and next pass, changed or not"),
        bind_keys(&[(PickPass, "p")], "pick a pass, an IPA dump or a log for this pane"),
        bind_keys(&[(ToggleDiff, "d")], "toggle the diff against the previous pass"),
        bind_keys(&[(ToggleLog, "L")], "toggle the pass's log"),
        bind_keys(&[(ToggleAssembly, "a")], "toggle the assembly"),
        bind_keys(&[(ShowHistory, "H")], "list the passes that changed the selection"),
        bind_keys(&[(Grep, "S")], "search every pass for a regular expression"),
        bind_keys(&[(GrepToken, "*")], "search every pass for the token, the insn or the SSA name"),
        bind_keys(&[(ToggleComparison, "c")], "toggle the comparison with the --against build"),
    ]),
    ("Control flow", &[
        bind_keys(&[(ToggleGraph, "B")], "toggle the graph of basic blocks"),
        bind_keys(&[(ToggleFold, "-")], "fold or unfold the loop; outside a loop, all of them"),
        bind_keys(&[(ToggleOutline, "O")], "toggle the outline, which keeps only the branches"),
        bind_keys(&[(ShowLoops, "o")], "list the loops, with their verdicts"),
        bind_keys(&[(ShowThreading, "J")], "show the edges that the next jump-threading pass changed"),
    ]),
    ("Findings", &[
        bind_keys(&[(StepFinding(Backward), ","), (StepFinding(Forward), ".")], "previous and next finding"),
        bind_keys(&[(PickFinding, "F")], "pick a finding of the function or the unit"),
        bind_keys(&[(ShowFinding, "i")], "show the whole explanation of the finding"),
        bind_keys(&[(CycleFilter, "x")], "filter the findings by the next kind"),
        bind_keys(&[(ToggleStepper, "s")], "step through the finding; after V, through the function"),
        bind_keys(&[(EnterValues, "=")], "enter the stepper's inputs; after V, the arguments"),
        bind_keys(&[(Verify, "V")], "prove or run the function at every pass; show what is at fault"),
    ]),
    ("Code", &[
        bind_keys(&[(Follow, "enter")], "go to the value's definition or the branch's target"),
        bind_keys(&[(FindNextUse, "u")], "go to the value's next use, or to the block's next incoming edge"),
        bind_keys(&[(GoBack, "backspace ctrl-o")], "return from the last jump"),
        bind_keys(&[(Search, "/")], "search the panes for a regular expression or literal text"),
        bind_keys(&[(FindMatch(Forward), "n"), (FindMatch(Backward), "N")], "next and previous match; without a search, change"),
        bind_keys(&[(ExplainToken, "e K")], "explain the token or the line: its facts, its pass and its terms"),
        bind_keys(&[(ShowTemplate, "m")], "show the insn's pattern in the machine description"),
        bind_keys(&[(ToggleDisplay(Verbatim), "v")], "toggle GCC's own text"),
        bind_keys(&[(ToggleDisplay(ShortTypes), "T")], "toggle short type names"),
        bind_keys(&[(ToggleDisplay(Locations), "@")], "toggle source locations"),
        bind_keys(&[(ToggleDisplay(Notes), "#")], "toggle declarations, notes, debug statements and directives"),
        bind_keys(&[(ToggleTree, "t")], "show statements as trees; again for raw tree nodes, if dumped"),
    ]),
    ("General", &[
        bind_keys(&[(CopyText, "y")], "copy the line or the finding"),
        bind_keys(&[(OpenEditor, "E")], "open $VISUAL or $EDITOR at the line"),
        bind_keys(&[(ShowWarnings, "W")], "show the compiler's warnings"),
        bind_keys(&[(ToggleMouse, "M")], "toggle mouse capture"),
        bind_keys(&[(Reload, "r")], "reload the dumps, or recompile"),
        bind_keys(&[(Redraw, "ctrl-l")], "redraw the screen"),
        bind_keys(&[(Suspend, "ctrl-z")], "suspend"),
        bind_keys(&[(Close, "esc")], "close, or clear the search"),
        bind_keys(&[(ShowHelp, "?")], "show this help"),
        bind_keys(&[(Quit, "q ctrl-c")], "quit"),
    ]),
];

/// The footer of each mode. A narrow terminal drops hints from the end, except the last two.
#[rustfmt::skip]
const KEY_HINTS: &[(InputMode, &[(Action, &str)])] = &[
    (Mode::Code, &[
        (PickFunction, "func"), (StepChangedPass(Forward), "pass"), (ToggleGraph, "graph"), (Grep, "grep"),
        (ShowLoops, "loops"), (PickFinding, "findings"), (ShowHistory, "history"), (ToggleAssembly, "asm"),
        (CycleFocus(Forward), "pane"), (ToggleDiff, "diff"), (ExplainToken, "explain"), (Verify, "verify"),
        (StepFinding(Forward), "finding"), (PickPass, "passes"), (Search, "search"),
        (ToggleStepper, "step"), (ToggleDisplay(Verbatim), "verbatim"), (ToggleZoom, "zoom"), (ShowHelp, "help"), (Quit, "quit"),
    ]),
    (Mode::Graph, &[
        (ToggleGraph, "code"), (StepChangedPass(Forward), "pass"), (PickPass, "passes"), (ShowThreading, "threading"),
        (ShowLoops, "loops"), (ToggleFold, "fold"), (ToggleZoom, "zoom"), (ToggleOutline, "outline"), (ToggleDiff, "diff"),
        (FindMatch(Forward), "change"),
        (Follow, "follow edge"), (CycleFocus(Forward), "pane"), (ExplainToken, "explain"), (ShowHelp, "help"), (Quit, "quit"),
    ]),
    (Mode::Comparison, &[
        (PickFunction, "function"), (StepChangedPass(Forward), "pass"), (PickPass, "passes"), (ToggleComparison, "one build"),
        (ToggleAssembly, "asm"), (StepFinding(Forward), "finding"), (ToggleDisplay(Verbatim), "verbatim"), (ShowHelp, "help"),
        (Quit, "quit"),
    ]),
    (Mode::Findings, &[
        (Move(Line, Forward), "finding"), (CycleFocus(Forward), "pane"), (ShowHistory, "history"), (PickFinding, "unit"),
        (CycleFilter, "kind"), (ToggleStepper, "step"), (CopyText, "copy"), (ShowHelp, "help"), (Quit, "quit"),
    ]),
    (Mode::Stepper, &[
        (Move(Line, Forward), "step"), (EnterValues, "set inputs"), (Close, "close"), (ShowHelp, "help"), (Quit, "quit"),
    ]),
    (Mode::Verification, &[
        (ToggleStepper, "step"), (EnterValues, "arguments"), (StepChangedPass(Forward), "pass"), (ToggleDiff, "diff"),
        (Close, "close"), (PickFunction, "function"), (ShowHelp, "help"), (Quit, "quit"),
    ]),
    (Mode::FunctionStepper, &[
        (Move(Line, Forward), "step"), (Move(End, Forward), "ends"), (StepChangedPass(Forward), "pass"),
        (EnterValues, "arguments"), (Close, "verdict"), (ShowHelp, "help"), (Quit, "quit"),
    ]),
    (Mode::Project, &[(PickUnit, "units"), (ShowHelp, "help"), (Quit, "quit")]),
    (Mode::Overlay, &[(Move(Line, Forward), "move"), (Search, "search"), (Close, "close"), (Quit, "quit")]),
    (Mode::Picker, &[(Follow, "open"), (Close, "cancel")]),
    (Mode::SortablePicker, &[(CycleOrder, "sort by size"), (Follow, "open"), (Close, "cancel")]),
    (Mode::Prompt, &[(Follow, "accept"), (Close, "cancel")]),
    (Mode::GrepPrompt, &[(CycleFocus(Forward), "scope"), (Close, "cancel")]),
];

fn iter_bindings() -> impl Iterator<Item = &'static KeyBinding> {
    KEY_BINDINGS.iter().flat_map(|(_, bindings)| *bindings)
}

pub fn find_action(key: Key) -> Option<Action> {
    let key_name = key.to_string();
    let mut actions = iter_bindings().flat_map(|binding| binding.keys);
    actions.find(|(_, names)| names.split(' ').any(|name| name == key_name)).map(|(action, _)| *action)
}

/// The keys that the footer shows in `mode`, each with its label.
pub fn iter_key_hints(mode: InputMode) -> impl Iterator<Item = (String, &'static str)> {
    let hints = KEY_HINTS.iter().filter(move |(hint_mode, _)| *hint_mode == mode).flat_map(|(_, hints)| *hints);
    hints.filter_map(|&(action, label)| {
        let binding = iter_bindings().find(|binding| binding.keys.iter().any(|(bound, _)| *bound == action))?;
        Some((binding.format_primary_keys(), label))
    })
}

/// Applies `key` to the text of a prompt or query. Returns whether it is an editing key.
pub fn edit_text(text: &mut String, key: Key) -> bool {
    match key {
        Key::Char(character) => text.push(character),
        Key::Ctrl('u' | 'w') => text.clear(),
        _ if key == Key::Ctrl('h') || find_action(key) == Some(GoBack) => _ = text.pop(),
        _ => return false,
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_name_parses_and_maps_to_one_action() {
        for (action, names) in iter_bindings().flat_map(|binding| binding.keys) {
            for name in names.split(' ') {
                assert_eq!(find_action(name.parse().unwrap()), Some(*action), "{name}");
            }
        }
    }

    #[test]
    fn manual_lists_every_binding() {
        let manual = include_str!("../../docs/keys.md");
        for binding in iter_bindings() {
            let row = format!("| `{}` | {} |", binding.format_primary_keys(), binding.help);
            assert!(manual.contains(&row), "{row}");
        }
    }
}
