//! GitHub Actions, through the crate's public interface.

mod differential;
mod event_text;
mod harness;
mod listing;
mod needed;
mod properties;
mod replay;
mod stand_ins;
