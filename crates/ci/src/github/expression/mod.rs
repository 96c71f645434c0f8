//! GitHub's `${{ }}` expressions.

mod functions;
pub(super) mod json;
mod scope;
mod syntax;
mod text;
mod value;

pub(super) use scope::Scope;
pub(super) use syntax::{reads, reads_context};
pub(super) use text::Text;
pub(super) use value::Value;
