//! How Amazon, Google and Microsoft know a caller. Each request that passes goes on as one to the model's maker.

use axum::{
    http::{HeaderMap, HeaderValue, request::Parts},
    response::Response,
};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Dialect, faults::Refusal, openai_rules::require};
use crate::server::{header, json_response, status};

pub const AWS_KEY_ID: &str = "AKIDEXAMPLE";
pub const AWS_REGION: &str = "eu-west-1";
pub const VERTEX_PROJECT: &str = "/projects/shop/locations/global";
/// Where a machine at Google gets its service account's token.
pub const TOKEN_PATH: &str = "/computeMetadata/v1/instance/service-accounts/default/token";

pub fn machine_token(headers: &HeaderMap, api_key: &str) -> Response {
    match header(headers, "metadata-flavor") {
        Some("Google") => {
            json_response(200, &json!({"access_token": api_key, "expires_in": 3599, "token_type": "Bearer"}))
        }
        _ => axum::response::IntoResponse::into_response(status(403)),
    }
}

/// Returns the model that a path at Vertex names.
pub fn vertex_model(path: &str) -> Option<&str> {
    path.strip_prefix("/v1")?
        .strip_prefix(VERTEX_PROJECT)?
        .strip_prefix("/publishers/anthropic/models/")?
        .strip_suffix(":streamRawPredict")
}

/// Checks what the cloud checks, and leaves the request as the model's maker takes it.
pub fn admit(
    dialect: Dialect,
    head: &mut Parts,
    body: &[u8],
    request: &mut Value,
    api_key: &str,
) -> Result<(), Refusal> {
    let is_known = match dialect {
        Dialect::Bedrock => is_signed(head, body, api_key) == Some(true),
        Dialect::Azure => header(&head.headers, "api-key") == Some(api_key),
        Dialect::Vertex => {
            let version = request.as_object_mut().and_then(|fields| fields.remove("anthropic_version"));
            require(
                version.is_some_and(|it| it == "vertex-2023-10-16"),
                "anthropic_version: Field required",
            )?;
            require(request["model"].is_null(), "model: Extra inputs are not permitted")?;
            request["model"] = json!(vertex_model(head.uri.path()));
            head.headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
            return Ok(());
        }
        _ => return Ok(()),
    };
    let bearer = HeaderValue::try_from(format!("Bearer {api_key}")).ok().filter(|_| is_known);
    head.headers.insert(
        "authorization",
        bearer.ok_or_else(|| Refusal::new(403, "The request's credentials are not valid."))?,
    );
    Ok(())
}

/// Checks a signature of version 4, whose secret key is the fake's API key.
fn is_signed(head: &Parts, body: &[u8], secret: &str) -> Option<bool> {
    let fields = header(&head.headers, "authorization")?.strip_prefix("AWS4-HMAC-SHA256 ")?;
    let field = |name| fields.split(',').find_map(|field| field.trim().strip_prefix(name));
    let (time, names) = (header(&head.headers, "x-amz-date")?, field("SignedHeaders=")?);
    let scope = format!("{}/{AWS_REGION}/bedrock-mantle/aws4_request", time.get(..8)?);
    let signed =
        names.split(';').map(|name| Some(format!("{name}:{}\n", header(&head.headers, name)?.trim())));
    let (signed, hash) =
        (signed.collect::<Option<String>>()?, |bytes: &[u8]| hex::encode(Sha256::digest(bytes)));
    let canonical = format!("POST\n{}\n\n{signed}\n{names}\n{}", head.uri.path(), hash(body));
    let statement = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", hash(canonical.as_bytes()));
    let signature = scope.split('/').chain([&*statement]).try_fold(
        format!("AWS4{secret}").into_bytes(),
        |key, part| {
            Some(
                Hmac::<Sha256>::new_from_slice(&key)
                    .ok()?
                    .chain_update(part)
                    .finalize()
                    .into_bytes()
                    .to_vec(),
            )
        },
    )?;
    Some(
        field("Credential=")? == format!("{AWS_KEY_ID}/{scope}")
            && field("Signature=")? == hex::encode(signature)
            && names.contains("host"),
    )
}
