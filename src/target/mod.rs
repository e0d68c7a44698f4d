//! Data layout, registers, ABI and flag semantics. No other module names a target.

mod architecture;
mod c_abi;
mod calling_convention;
mod data_layout;
mod description;
mod families;
mod frame;
mod inference;
mod registers;
mod runtime_routines;
mod semantics;
mod word_layout;

pub use c_abi::{LongDoubleFormat, SaveArea, VariadicAbi};
pub use calling_convention::{CallingConvention, PairAlignment, VariadicArguments};
pub use data_layout::DataLayout;
pub use description::{LayoutOrigin, Target};
pub use frame::{FrameConvention, PretendArguments, RegisterRole};
pub use inference::infer_target;
pub use runtime_routines::{FloatPrecision, RoutineOperation, RuntimeFeature, RuntimeRoutine, identify_routine};
pub use semantics::{RoundingDirection, Semantics, ShiftCount, Unspec, VectorUnspec};
pub use word_layout::WordLayout;
