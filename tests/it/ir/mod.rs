//! The resolved IR, compared with what a real GCC states.

mod control_flow;
mod def_use;
mod layouts;
mod slice;
