//! What users of Hootline and hookprobe rely on: those programs' routes, shapes and variable names. The rest of
//! Pitcrew takes them from here, as data.

pub mod hookprobe;
pub mod hootline;
#[cfg(test)]
mod tests;
pub mod variables;

pub use self::hootline::policy::POLICY_FILE as FOREIGN_POLICY_FILE;
