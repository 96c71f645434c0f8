//! The HTTP client for an address that the operator gave.

use std::{error::Error, time::Duration};

use reqwest::{Client, redirect::Policy};
use url::Url;

/// Builds the client for an address. It follows no redirect, which would take a credential elsewhere.
pub(crate) fn client(url: &Url) -> Result<Client, String> {
    let builder = Client::builder().redirect(Policy::none()).connect_timeout(Duration::from_secs(10));
    // Loading the roots is slow.
    let builder = if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder };
    builder.user_agent("pitcrew").build().map_err(|error| cause(&error))
}

/// The innermost error: it says what happened, and holds no address.
pub(crate) fn cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}
