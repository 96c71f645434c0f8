//! The HTTP client for an address that the operator gave.

use pitcrew_http::cause;
use reqwest::Client;
use url::Url;

/// Builds the client for an address.
pub(crate) fn client(url: &Url) -> Result<Client, String> {
    let builder = pitcrew_http::client();
    // Loading the roots is slow.
    let builder = if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder };
    builder.build().map_err(|error| cause(&error))
}
