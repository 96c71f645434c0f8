//! The two ends of TLS at which the proxy stands between a sandbox and a private registry.
//!
//! Each instance gets an authority of its own, which signs one certificate and is then forgotten. Only that instance
//! trusts it.

use std::{collections::BTreeSet, sync::Arc};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use tokio_rustls::{
    TlsAcceptor, TlsConnector,
    rustls::{
        ClientConfig, RootCertStore, ServerConfig,
        crypto::aws_lc_rs,
        pki_types::{CertificateDer, PrivatePkcs8KeyDer, pem::PemObject},
    },
};

use super::{Credential, pattern::Target, screen::BoxError};

pub(crate) struct Tls {
    /// The authority's certificate, in PEM.
    pub authority: String,
    pub(super) inside: TlsAcceptor,
    pub(super) outside: TlsConnector,
}

impl Tls {
    /// `roots` are the certificates, in PEM, by which the registries themselves are checked.
    pub fn new(credentials: &[Credential], roots: &BTreeSet<String>) -> Result<Self, BoxError> {
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, "Pitcrew's sandbox");
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
        let names: Vec<_> = credentials.iter().map(|credential| server_name(&credential.target)).collect();
        let (mut registry, key) = (CertificateParams::new(names)?, KeyPair::generate()?);
        registry.use_authority_key_identifier_extension = true;
        registry.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let chain = vec![registry.signed_by(&key, &authority)?.der().clone()];

        let provider = Arc::new(aws_lc_rs::default_provider());
        let inside =
            ServerConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
        let inside = inside
            .with_no_client_auth()
            .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
        let mut trusted = RootCertStore::empty();
        trusted.add_parsable_certificates(
            roots.iter().flat_map(|pem| CertificateDer::from_pem_slice(pem.as_bytes())),
        );
        let outside = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let outside = outside.with_root_certificates(trusted).with_no_client_auth();
        Ok(Self {
            authority: authority.pem(),
            inside: Arc::new(inside).into(),
            outside: Arc::new(outside).into(),
        })
    }
}

/// Writes a host as a certificate names it, which for an IPv6 address is without brackets.
pub(super) fn server_name(target: &Target) -> String {
    target.literal().map_or_else(|| target.host.to_string(), |address| address.to_string())
}
