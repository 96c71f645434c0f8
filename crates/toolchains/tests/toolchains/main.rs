//! Tests the store against a channel on loopback, whose packages the tests build.

mod channel;
mod fetching;
mod packages;
mod store;
mod versions;
