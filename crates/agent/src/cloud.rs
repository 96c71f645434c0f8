//! Authorising a request as Amazon's and Google's own tools do: by variables, files, or the machine's identity.

use std::{collections::HashMap, fmt, time::Duration};

use aws_lc_rs::{digest, hmac};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::{Algorithm, EncodingKey};
use reqsign_command_execute_tokio::TokioCommandExecute;
use reqsign_core::{Context, Error, Signer, StaticEnv, crypto::CryptoProvider};
use reqsign_file_read_tokio::TokioFileRead;
use reqsign_http_send_reqwest::ReqwestHttpSend;
use reqwest::{Request, header::HeaderValue};
use sha2::{Digest, Sha256};

use crate::{ModelError, ModelSettings, Provider};

const PATIENCE: Duration = Duration::from_secs(10);
const GOOGLE_SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

/// The settings from which a cloud's credentials are found.
#[derive(Clone, Default)]
pub struct CloudAccount {
    pub region: String,
    pub variables: HashMap<String, String>,
}

impl fmt::Debug for CloudAccount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CloudAccount").field("region", &self.region).finish_non_exhaustive()
    }
}

/// Signs requests, and keeps the credentials until they expire.
#[derive(Clone)]
pub(crate) enum CloudSigner {
    Amazon(Signer<reqsign_aws_v4::Credential>),
    Google(Signer<reqsign_google::Credential>),
}

impl CloudSigner {
    /// Returns `None` for a model that has a key, or is in no cloud.
    pub fn new(settings: &ModelSettings) -> reqwest::Result<Option<Self>> {
        if settings.credential.is_some() || !matches!(settings.provider, Provider::Bedrock | Provider::Vertex)
        {
            return Ok(None);
        }
        let CloudAccount { region, variables } = &settings.cloud;
        let context = Context::new()
            .with_env(StaticEnv { home_dir: variables.get("HOME").map(Into::into), envs: variables.clone() })
            .with_file_read(TokioFileRead)
            .with_command_execute(TokioCommandExecute)
            .with_http_send(ReqwestHttpSend::new(pitcrew_http::client().timeout(PATIENCE).build()?))
            .with_crypto(Crypto);
        Ok(Some(if settings.provider == Provider::Vertex {
            let signer = reqsign_google::RequestSigner::new("aiplatform").with_scope(GOOGLE_SCOPE);
            Self::Google(Signer::new(context, reqsign_google::DefaultCredentialProvider::new(), signer))
        } else {
            let service =
                if settings.base_url.contains("bedrock-runtime") { "bedrock" } else { "bedrock-mantle" };
            let signer = reqsign_aws_v4::RequestSigner::new(service, region);
            Self::Amazon(Signer::new(context, reqsign_aws_v4::DefaultCredentialProvider::new(), signer))
        }))
    }

    pub async fn sign(&self, request: &mut Request) -> Result<(), ModelError> {
        let head = http::Request::post(request.url().as_str()).body(());
        let (mut head, ()) = head.map_err(|error| ModelError::Rejected(error.to_string()))?.into_parts();
        head.headers = request.headers().clone();
        let (signed, cure) = match self {
            Self::Amazon(signer) => {
                let hash = hex::encode(Sha256::digest(
                    request.body().and_then(|body| body.as_bytes()).unwrap_or_default(),
                ));
                head.headers.extend(
                    HeaderValue::try_from(hash)
                        .map(|hash| (http::HeaderName::from_static("x-amz-content-sha256"), hash)),
                );
                (signer.sign(&mut head, None).await, "AWS_PROFILE, AWS_ACCESS_KEY_ID or the machine's role")
            }
            Self::Google(signer) => (
                signer.sign(&mut head, None).await,
                "GOOGLE_APPLICATION_CREDENTIALS or the machine's service account",
            ),
        };
        *request.headers_mut() = head.headers;
        signed.map_err(|error| match error.is_retryable() {
            true => ModelError::transient(format!("its cloud gave no credentials: {error}")),
            false => ModelError::BadKey(format!(
                "there are no credentials ({error}). Without a key, they come from {cure}"
            )),
        })
    }
}

/// The signers' cryptography, from the library that TLS already brings.
#[derive(Debug)]
struct Crypto;

fn sized<const N: usize>(bytes: impl AsRef<[u8]>) -> reqsign_core::Result<[u8; N]> {
    bytes.as_ref().try_into().map_err(|_| Error::unexpected("a hash has the wrong length"))
}

impl CryptoProvider for Crypto {
    fn sha1(&self, input: &[u8]) -> reqsign_core::Result<[u8; 20]> {
        sized(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> reqsign_core::Result<[u8; 32]> {
        sized(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> reqsign_core::Result<[u8; 20]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> reqsign_core::Result<[u8; 32]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }

    fn rsa_pkcs1v15_sha256_sign(
        &self,
        private_key_pem: &[u8],
        message: &[u8],
    ) -> reqsign_core::Result<Vec<u8>> {
        let key = EncodingKey::from_rsa_pem(private_key_pem).ok();
        let signature = key.and_then(|key| jsonwebtoken::crypto::sign(message, &key, Algorithm::RS256).ok());
        let signature = signature.and_then(|text| BASE64_URL_SAFE_NO_PAD.decode(text).ok());
        signature.ok_or_else(|| Error::credential_invalid("the private key is no RSA key"))
    }
}
