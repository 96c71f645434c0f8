//! A repository's address on its forge.

use secrecy::SecretString;

/// A repository's URL, and the credential for it.
pub struct Remote {
    pub url: String,
    /// The value of an `Authorization` header. If it is empty, none is sent.
    pub authorization: SecretString,
    /// The forge's HTTP client, for the requests that git itself does not make.
    pub client: reqwest::Client,
}
