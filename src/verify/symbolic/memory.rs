//! Memory as the stores that lead to it. A load looks back through them.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::lir::terms::{Address, Term, TermGraph, TermId, TermMemory, UninterpretedFunction};
use crate::lir::{AliasClass, BinaryOp, UnaryOp};
use crate::text::grow_stack;

/// The contents of memory at one point of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryId(usize);

#[derive(Clone, Copy)]
enum Node {
    /// What the calls in this history have left, or without one what is uninitialized.
    Initial(Option<TermId>),
    Store {
        previous: MemoryId,
        address: Address,
        value: TermId,
        class: AliasClass,
    },
    /// The condition, the memory if it holds, and the memory if it does not.
    Join(TermId, MemoryId, MemoryId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Load {
    pub address: Address,
    pub size: u32,
    pub class: AliasClass,
}

#[derive(Clone, Copy)]
pub struct Loaded {
    pub value: TermId,
    /// The bit that tells whether the load breaks the aliasing rule.
    pub has_conflict: TermId,
}

pub struct MemoryGraph {
    big_endian: bool,
    nodes: Vec<Node>,
    loads: FxHashMap<(MemoryId, Load), Loaded>,
    /// The bytes that have been read from each initial memory. A pass that widens or splits a load reuses their terms.
    initial_contents: FxHashMap<Option<TermId>, TermMemory>,
    /// The bytes that any run has stored.
    stored_addresses: BTreeSet<Address>,
}

impl Loaded {
    pub fn new(graph: &mut TermGraph, value: TermId) -> Loaded {
        Loaded { value, has_conflict: graph.constant(0, 1) }
    }

    pub fn select(graph: &mut TermGraph, condition: TermId, if_true: Loaded, if_false: Loaded) -> Loaded {
        Loaded {
            value: graph.select(condition, if_true.value, if_false.value),
            has_conflict: graph.select(condition, if_true.has_conflict, if_false.has_conflict),
        }
    }
}

pub fn compute_pointer(graph: &mut TermGraph, (base, offset): Address) -> TermId {
    graph.binary_with_constant(BinaryOp::Add, base, offset as u128)
}

impl MemoryGraph {
    pub fn new(big_endian: bool) -> MemoryGraph {
        MemoryGraph {
            big_endian,
            nodes: Vec::new(),
            loads: FxHashMap::default(),
            initial_contents: FxHashMap::default(),
            stored_addresses: BTreeSet::new(),
        }
    }

    /// Forgets the stores and the uninitialized bytes of the last run.
    pub fn start_run(&mut self) {
        self.nodes.clear();
        self.loads.clear();
        self.initial_contents.remove(&None);
    }

    pub fn add_initial(&mut self, history: Option<TermId>) -> MemoryId {
        self.add_node(Node::Initial(history))
    }

    pub fn store(
        &mut self,
        graph: &TermGraph,
        previous: MemoryId,
        address: Address,
        value: TermId,
        class: AliasClass,
    ) -> MemoryId {
        let size = i128::from(graph.get_width(value) / 8);
        self.stored_addresses.extend((address.1..address.1 + size).map(|offset| (address.0, offset)));
        self.add_node(Node::Store { previous, address, value, class })
    }

    pub fn join(&mut self, condition: TermId, if_true: MemoryId, if_false: MemoryId) -> MemoryId {
        if if_true == if_false { if_true } else { self.add_node(Node::Join(condition, if_true, if_false)) }
    }

    pub fn load(&mut self, graph: &mut TermGraph, memory: MemoryId, load: Load) -> Loaded {
        if let Some(&loaded) = self.loads.get(&(memory, load)) {
            return loaded;
        }
        let loaded = grow_stack(|| self.search_stores(graph, memory, load));
        self.loads.insert((memory, load), loaded);
        loaded
    }

    /// Returns a true bit: that the initial byte at `pointer` is the one that was loaded from the same address. It shows
    /// that storing a loaded value back, as the update of a bit-field does, changes nothing.
    pub fn relate_initial_bytes(&self, graph: &mut TermGraph, pointer: TermId) -> TermId {
        let mut facts = Vec::new();
        for (&history, contents) in &self.initial_contents {
            for &(base, offset) in self.stored_addresses.iter().filter(|_| history.is_some()) {
                let bytes = contents.find_byte(graph, (base, offset)).zip(contents.find_byte(graph, (pointer, 0)));
                let Some((loaded, pointee)) = bytes else { continue };
                let distance = graph.binary(BinaryOp::Subtract, pointer, base);
                let is_elsewhere = graph.binary_with_constant(BinaryOp::NotEqual, distance, offset as u128);
                let is_equal = graph.binary(BinaryOp::Equal, loaded, pointee);
                facts.push(graph.binary(BinaryOp::Or, is_elsewhere, is_equal));
            }
        }
        graph.conjunction(facts)
    }

    fn add_node(&mut self, node: Node) -> MemoryId {
        self.nodes.push(node);
        MemoryId(self.nodes.len() - 1)
    }

    fn search_stores(&mut self, graph: &mut TermGraph, mut memory: MemoryId, load: Load) -> Loaded {
        loop {
            let (previous, address, value, class) = match self.nodes[memory.0] {
                Node::Initial(history) => return self.read_initial(graph, history, load),
                Node::Join(condition, if_true, if_false) => {
                    let [if_true, if_false] = [if_true, if_false].map(|memory| self.load(graph, memory, load));
                    return Loaded::select(graph, condition, if_true, if_false);
                }
                Node::Store { previous, address, value, class } => (previous, address, value, class),
            };
            let stored =
                Loaded { value, has_conflict: graph.constant(load.class.find_conflict(class).is_some().into(), 1) };
            if address.0 != load.address.0 && load.size == 1 {
                return self.select_stored_byte(graph, memory, load, address.0);
            } else if address.0 != load.address.0 {
                let older = self.load(graph, previous, load);
                return self.overlay_store(graph, load, older, address, stored);
            }
            let (start, size, stored_size) =
                (load.address.1 - address.1, i128::from(load.size), i128::from(graph.get_width(value) / 8));
            if 0 <= start && start + size <= stored_size {
                let offset = if self.big_endian { stored_size - start - size } else { start };
                return Loaded { value: graph.extract(value, 8 * offset as u32, 8 * load.size), ..stored };
            } else if start < stored_size && start + size > 0 {
                return self.load_in_two_parts(
                    graph,
                    memory,
                    load,
                    if start < 0 { -start } else { stored_size - start } as u32,
                );
            }
            memory = previous;
        }
    }

    fn read_initial(&mut self, graph: &mut TermGraph, history: Option<TermId>, load: Load) -> Loaded {
        let width = 8 * load.size;
        let contents = self.initial_contents.entry(history).or_insert_with(|| TermMemory::new(self.big_endian));
        let value = contents.load(graph, load.address, width, |graph| match history {
            Some(history) => {
                let operands = [history, compute_pointer(graph, load.address)];
                graph.add_term(Term::Apply(UninterpretedFunction::Memory, operands.into()), width)
            }
            None => graph.opaque(None, width),
        });
        Loaded::new(graph, value)
    }

    fn load_in_two_parts(&mut self, graph: &mut TermGraph, memory: MemoryId, load: Load, first_size: u32) -> Loaded {
        let address = (load.address.0, load.address.1 + i128::from(first_size));
        let parts = [Load { size: first_size, ..load }, Load { address, size: load.size - first_size, ..load }];
        let [first, second] = parts.map(|part| self.load(graph, memory, part));
        let values = if self.big_endian { [second.value, first.value] } else { [first.value, second.value] };
        Loaded {
            value: graph.concatenate(&values),
            has_conflict: graph.binary(BinaryOp::Or, first.has_conflict, second.has_conflict),
        }
    }

    /// Loads one byte through the consecutive stores at `base`. The term lists their bytes by offset, so it stays the same
    /// when a pass reorders, merges or splits them.
    fn select_stored_byte(&mut self, graph: &mut TermGraph, memory: MemoryId, load: Load, base: TermId) -> Loaded {
        let (mut older_memory, mut offsets) = (memory, BTreeSet::new());
        while let Node::Store { previous, address, value, .. } = self.nodes[older_memory.0]
            && address.0 == base
        {
            offsets.extend(address.1..address.1 + i128::from(graph.get_width(value) / 8));
            older_memory = previous;
        }
        let (older, distance) =
            (self.load(graph, older_memory, load), graph.binary(BinaryOp::Subtract, load.address.0, base));
        offsets.into_iter().fold(older, |older, offset| {
            let stored = self.load(graph, memory, Load { address: (base, offset), ..load });
            let is_stored = graph.binary_with_constant(BinaryOp::Equal, distance, (offset - load.address.1) as u128);
            Loaded::select(graph, is_stored, stored, older)
        })
    }

    /// Applies to `older` a store whose distance from the load is not constant.
    fn overlay_store(
        &self,
        graph: &mut TermGraph,
        load: Load,
        older: Loaded,
        address: Address,
        stored: Loaded,
    ) -> Loaded {
        let to_memory_order = |graph: &mut TermGraph, value| match self.big_endian {
            true => graph.unary(UnaryOp::SwapBytes, value, graph.get_width(value)),
            false => value,
        };
        let [stored_bytes, older_bytes] = [stored.value, older.value].map(|value| to_memory_order(graph, value));
        let (distance, stored_size) =
            (graph.binary(BinaryOp::Subtract, load.address.0, address.0), graph.get_width(stored.value) / 8);
        let compute_index = |graph: &mut TermGraph, byte: u32| {
            graph.binary_with_constant(BinaryOp::Add, distance, (load.address.1 - address.1 + i128::from(byte)) as u128)
        };
        let bytes = (0..load.size).map(|byte| {
            let index = compute_index(graph, byte);
            let is_stored = graph.binary_with_constant(BinaryOp::UnsignedLess, index, stored_size.into());
            let low_index = graph.extract(index, 0, 8);
            let count = graph.binary_with_constant(BinaryOp::ShiftLeft, low_index, 3);
            let shifted = if stored_size == 1 {
                stored_bytes
            } else {
                graph.binary(BinaryOp::UnsignedShiftRight, stored_bytes, count)
            };
            let (new_byte, old_byte) = (graph.extract(shifted, 0, 8), graph.extract(older_bytes, 8 * byte, 8));
            graph.select(is_stored, new_byte, old_byte)
        });
        let bytes = bytes.collect_vec();
        let (mixed, last_index) = (graph.concatenate(&bytes), compute_index(graph, load.size - 1));
        let overlaps =
            graph.binary_with_constant(BinaryOp::UnsignedLess, last_index, (load.size + stored_size - 1).into());
        let mixed = Loaded { value: to_memory_order(graph, mixed), ..stored };
        Loaded::select(graph, overlaps, mixed, older)
    }
}
