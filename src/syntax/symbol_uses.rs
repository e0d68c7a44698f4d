//! The functions that an insn or an instruction names, found without parsing it.

/// A `symbol_ref` of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FunctionReference<'t> {
    pub symbol: &'t str,
    /// The name of its declaration, such as `__builtin_memcpy` for `memcpy`. Without a declaration, the symbol.
    pub name: &'t str,
}

/// Finds the first function that `insn` names. Old releases print no declaration for a routine of libgcc.
pub fn find_function_reference(insn: &str) -> Option<FunctionReference<'_>> {
    memchr::memmem::find_iter(insn.as_bytes(), "(symbol_ref").find_map(|offset| {
        let (symbol, rest) = insn[offset..].split_once("(\"")?.1.split_once("\")")?;
        let (symbol, attributes) = (symbol.trim_prefix('*'), rest.split([')', '\n']).next()?);
        match attributes.split_once("<function_decl ") {
            Some((_, declaration)) => {
                Some(FunctionReference { symbol, name: declaration.split_once(' ')?.1.trim_suffix('>') })
            }
            None => (symbol.starts_with("__") && !attributes.contains('<'))
                .then_some(FunctionReference { symbol, name: symbol }),
        }
    })
}

/// Finds the symbol to which `instruction`, which has no comment, transfers control.
pub fn find_branch_symbol(instruction: &str) -> Option<&str> {
    let (mnemonic, operands) = instruction.trim().split_once(char::is_whitespace)?;
    let is_branch =
        mnemonic.contains("call") || mnemonic.contains('j') || ["b", "bl", "blx", "bsr", "tail"].contains(&mnemonic);
    let operand = operands.rsplit(',').next()?.trim().trim_prefix('*').split(['@', '(', '+', ' ', '\t']).next()?;
    let is_identifier = operand.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    (is_branch && is_identifier).then_some(operand)
}

/// Parses `.size name, 16` or `.comm name,16,4` to the name and the number of bytes.
pub fn parse_symbol_size(line: &str) -> Option<(&str, u64)> {
    let line = line.trim_start();
    let mut operands = line.strip_prefix(".size").or_else(|| line.strip_prefix(".comm"))?.split(',').map(str::trim);
    Some((operands.next()?, operands.next()?.parse().ok()?))
}
