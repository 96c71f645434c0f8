//! Text that nothing but this selftest can know.

pub(super) fn nonce() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}
