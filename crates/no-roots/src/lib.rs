//! Stands in for the crate `webpki-roots`, and trusts nobody.
//!
//! sqlx adds the certificate in `sslrootcert` to a list of public authorities, and has no feature for starting from
//! an empty one. With `sslmode=verify-ca`, which checks no name, anyone with a public certificate could then pose as
//! the database. Pitcrew names the system's authorities itself when no `sslrootcert` is given.

pub const TLS_SERVER_ROOTS: &[rustls_pki_types::TrustAnchor<'static>] = &[];
