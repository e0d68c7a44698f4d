//! What the logs of the register allocators, `ira` and `reload`, state about one pseudo.

use itertools::Itertools;

/// The class of registers that IRA chose from.
#[derive(Debug, PartialEq)]
pub struct PseudoClasses<'t> {
    pub preferred: &'t str,
    pub allocated: &'t str,
}

/// IRA's estimate of all references to the pseudo, weighted by frequency.
#[derive(Debug, PartialEq)]
pub struct PseudoCosts {
    pub in_class: Option<i64>,
    pub in_memory: i64,
}

/// Reads the last `r98: preferred AREG, alternative GENERAL_REGS, allocno GENERAL_REGS`.
pub fn find_pseudo_classes(ira_log: &str, pseudo: u32) -> Option<PseudoClasses<'_>> {
    let line = ira_log.rsplit_once(&format!(" r{pseudo}: preferred "))?.1.lines().next()?;
    Some(PseudoClasses { preferred: line.split(',').next()?, allocated: line.rsplit(' ').next()? })
}

/// Reads the last `a4(r98,l0) costs: GENERAL_REGS:0,0 MEM:276,882` of the outermost region that has the pseudo.
pub fn find_pseudo_costs(ira_log: &str, pseudo: u32, class: &str) -> Option<PseudoCosts> {
    let prefix = format!("(r{pseudo},l");
    let lines = ira_log.rmatch_indices(&prefix).filter_map(|(start, _)| {
        let (region, costs) = ira_log[start + prefix.len()..].lines().next()?.split_once(") costs: ")?;
        Some((region.parse::<u32>().ok()?, costs))
    });
    let (_, costs) = lines.min_by_key(|&(region, _)| region)?;
    // The second number, if there is one, includes the inner regions.
    let find_cost = |name: &str| {
        let values = costs.split(' ').find_map(|entry| entry.strip_prefix(name)?.strip_prefix(':'))?;
        values.rsplit(',').next()?.parse().ok()
    };
    Some(PseudoCosts { in_class: find_cost(class), in_memory: find_cost("MEM")? })
}

/// Lists the distinct hard register numbers that the last `Disposition:` table gives the pseudo. `None` is memory.
pub fn list_pseudo_dispositions(ira_log: &str, pseudo: u32) -> Vec<Option<u32>> {
    let table = ira_log.rsplit_once("\nDisposition:").map_or("", |(_, table)| table);
    let words = table.lines().skip(1).take_while(|line| line.contains(":r")).flat_map(str::split_whitespace);
    let suffix = format!(":r{pseudo}");
    let entries = words.tuple_windows().filter(|(allocno, _, _)| allocno.ends_with(&suffix));
    entries.map(|(_, _, location)| location.parse().ok()).unique().collect()
}

/// Finds the slot in LRA's `Slot 0 regnos (width = 8): 98 103`.
pub fn find_pseudo_slot(reload_log: &str, pseudo: u32) -> Option<u32> {
    reload_log.lines().find_map(|line| {
        let (slot, rest) = line.trim_start().strip_prefix("Slot ")?.split_once(" regnos ")?;
        rest.split_once("):")?.1.split_whitespace().any(|word| word.parse() == Ok(pseudo)).then(|| slot.parse().ok())?
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const IRA_LOG: &str = "    r98: preferred AREG, alternative GENERAL_REGS, allocno GENERAL_REGS\n\
        \x20 a4(r98,l0) costs: GENERAL_REGS:1,1 MEM:9,9\n\x20 a4(r98,l0) costs: GENERAL_REGS:0,4 MEM:276,882\n\
        \x20 a9(r98,l1) costs: GENERAL_REGS:0,0 MEM:50,50\n\nDisposition:\n\
        \x20   4:r98  l0   mem    9:r98  l1     3    5:r980 l0     1\nNew iteration\n";

    #[test]
    fn last_entry_of_the_outermost_region_is_read() {
        assert_eq!(
            find_pseudo_classes(IRA_LOG, 98),
            Some(PseudoClasses { preferred: "AREG", allocated: "GENERAL_REGS" })
        );
        assert_eq!(
            find_pseudo_costs(IRA_LOG, 98, "GENERAL_REGS"),
            Some(PseudoCosts { in_class: Some(4), in_memory: 882 })
        );
        assert_eq!(list_pseudo_dispositions(IRA_LOG, 98), [None, Some(3)]);
        assert_eq!(find_pseudo_slot("  Slot 1 regnos (width = 0):\t 120\t 98\n", 98), Some(1));
    }
}
