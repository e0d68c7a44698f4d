use serde::Serialize;

/// The final decision on one call to a function that the unit defines.
#[derive(Clone, Debug, Serialize)]
pub struct InlineVerdict {
    /// The name in the source. Only the part that GCC split off a function keeps its suffix, as in `parse.part.0`.
    pub callee: String,
    pub applied: bool,
    /// GCC's own words for not inlining the call. `None` if the dumps have no log.
    pub reason: Option<String>,
}
