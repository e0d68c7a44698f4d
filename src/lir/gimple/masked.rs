//! The internal functions that load or store only some lanes of a vector, or interleave several vectors.

use super::context::Context;
use super::destination::Destination;
use super::emitter::Emitter;
use super::memory::{MemoryLocation, load_value, store_value};
use super::operator::{coerce_value, test_lane};
use super::reference::{Usage, resolve_reference};
use super::rvalue::{Lowered, Rvalue, Unsupported, ValueType};
use crate::syntax::tree::Node;

/// Runs `access` for each lane that `mask` selects, with its index and location.
fn access_lanes(
    emitter: &mut Emitter,
    address: &Rvalue,
    mask: &Rvalue,
    ty: ValueType,
    mut access: impl FnMut(&mut Emitter, usize, MemoryLocation) -> Lowered<()>,
) -> Lowered<()> {
    let width = emitter.pointer_width();
    let base = MemoryLocation::from(emitter.resize(address.to_scalar()?, width, false));
    (0..ty.lane_count() as usize).try_for_each(|index| {
        let is_selected = test_lane(emitter, mask, index)?;
        let location = base.add_bytes(emitter, index as u64 * u64::from(ty.element.size()));
        emitter.emit_if(is_selected, |emitter| access(emitter, index, location))
    })
}

/// The other lanes come from `fallback`, and before GCC 15, which added that argument, they are zero.
pub fn lower_mask_load(
    emitter: &mut Emitter,
    address: &Rvalue,
    mask: &Rvalue,
    fallback: Option<&Rvalue>,
    ty: ValueType,
) -> Lowered<Rvalue> {
    let (result, zero) = (emitter.add_variables(ty), emitter.constant(0, ty.element.width()));
    let fallback = fallback.map(|value| coerce_value(emitter, value.clone(), ty)).transpose()?;
    for (index, &lane) in result.lanes.iter().enumerate() {
        emitter.assign(lane, fallback.as_ref().map_or(zero, |fallback| fallback.lanes[index]));
    }
    access_lanes(emitter, address, mask, ty, |emitter, index, location| {
        let element = load_value(emitter, location, ty.element.into())?;
        emitter.assign(result.lanes[index], element.lanes[0]);
        Ok(())
    })?;
    Ok(result)
}

pub fn lower_mask_store(emitter: &mut Emitter, address: &Rvalue, mask: &Rvalue, value: &Rvalue) -> Lowered<()> {
    access_lanes(emitter, address, mask, value.ty, |emitter, index, location| {
        store_value(emitter, location, &Rvalue::from_scalar(value.ty.element, value.lanes[index]))
    })
}

/// `.LOAD_LANES` and `.STORE_LANES` copy between an array of vectors and memory in which their lanes are interleaved.
pub fn transpose_lanes(context: &mut Context, destination: &Destination, source: &Node, is_load: bool) -> Lowered<()> {
    let unknown = || Unsupported::new("an interleaved access whose type the dump does not state");
    let (destination, source) =
        (destination.as_lvalue().ok_or_else(unknown)?, resolve_reference(context, source, Usage::default())?);
    let array = &if is_load { destination } else { &source }.ty.as_ref().ok_or_else(unknown)?.value;
    let vector = array.element().and_then(|vector| context.to_value_type(vector)).ok_or_else(unknown)?;
    let vector_count = array.size().filter(|&size| size <= 1024).ok_or_else(unknown)? / vector.size();
    let emitter = &mut context.emitter;
    for (row, lane) in itertools::iproduct!(0..vector_count, 0..vector.lane_count()) {
        let (interleaved, separate) = (lane * vector_count + row, row * vector.lane_count() + lane);
        let [from, to] = if is_load { [interleaved, separate] } else { [separate, interleaved] }
            .map(|it| it * vector.element.size());
        let (from, to) =
            (source.location.add_bytes(emitter, from.into()), destination.location.add_bytes(emitter, to.into()));
        let element = load_value(emitter, from, vector.element.into())?;
        store_value(emitter, to, &element)?;
    }
    Ok(())
}
