//! What becomes of a repair when its branches change: its fix is verified, merged or tried again, or it is
//! no longer needed.
//!
//! A webhook only says that it is time to look. What is done depends on the forge's state alone, so a
//! lost, doubled or late one does no harm. One of these jobs runs at a time for each repair.

mod dead_job;
mod fix;
mod job;
mod merge;
mod pass;
mod signals;
mod withdraw;

pub use self::job::FollowUpJob;
