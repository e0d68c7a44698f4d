//! A unit's static data, read from its assembly.
//!
//! The optimizer removes and alters static variables that early passes still use. The driver therefore also records the
//! data of an unoptimized compilation, which supplies those. Without it their initial values are unknown.

mod layout;
mod loader;
mod section;
mod static_locals;
mod unit_image;

pub use section::{Definition, Fragment, FragmentKind, Object, Section, SectionId};
pub use unit_image::Image;
