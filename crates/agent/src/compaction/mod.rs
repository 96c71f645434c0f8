//! Deciding how much of a conversation a model is shown. It depends on the stored replies alone, so a
//! resumed job decides the same.

mod cuts;
mod fit;
#[cfg(test)]
mod tests;
mod view;

pub use self::cuts::Asked;
pub(crate) use self::view::{BYTES_IN_A_TOKEN, History, View};
