//! A webhook as both products store it.

/// An authentic webhook that is about to be stored.
pub struct Delivery {
    pub provider: &'static str,
    pub id: String,
    pub event: String,
    /// The webhook's body, redacted.
    pub body: Vec<u8>,
}
