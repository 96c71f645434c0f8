//! Tells a command's options from its operands. `valued` lists the options that take the next argument.

use crate::text::among;

/// The arguments from the first operand on.
pub fn after_options<'a, 'b>(mut args: &'a [&'b str], valued: &str) -> &'a [&'b str] {
    while let Some(option) = args.first().filter(|arg| arg.starts_with('-') && arg.len() > 1) {
        args = args.get(if among(option, valued) { 2 } else { 1 }..).unwrap_or_default();
    }
    args
}

pub fn operands<'a>(mut args: &[&'a str], valued: &str) -> Vec<&'a str> {
    let mut operands = Vec::new();
    while let Some((operand, rest)) = after_options(args, valued).split_first() {
        operands.push(*operand);
        args = rest;
    }
    operands
}

/// The value in `option value` or `option=value`.
pub fn value_of<'a>(args: &[&'a str], option: &str) -> Option<&'a str> {
    args.iter().enumerate().find_map(|(at, arg)| match arg.strip_prefix(option)? {
        "" => args.get(at + 1).copied(),
        rest => rest.strip_prefix('='),
    })
}
