//! The App's key pair, and the check of the JWTs that it signs.

use std::sync::LazyLock;

use aws_lc_rs::{
    encoding::AsDer,
    rsa::{KeyPair, KeySize},
    signature::{KeyPair as _, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey},
};
use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use chrono::Utc;
use serde_json::{Value, json};

pub const APP_ID: u64 = 424_242;
pub const CLIENT_ID: &str = "Iv23liExampleClient0";
pub const APP_SLUG: &str = "pitcrew";
pub const UNDECODABLE: &str = "A JSON web token could not be decoded";

static KEY: LazyLock<KeyPair> =
    LazyLock::new(|| KeyPair::generate(KeySize::Rsa2048).expect("an RSA key can be generated"));

pub fn private_pem() -> String {
    // PKCS#8 wraps a 2048-bit PKCS#1 key in a header of fixed length.
    const PKCS8_HEADER: usize = 26;
    let pkcs8 = KEY.as_der().expect("a generated key can be encoded");
    let body = base64_lines(&pkcs8.as_ref()[PKCS8_HEADER..], 64);
    format!("-----BEGIN RSA PRIVATE KEY-----\n{body}-----END RSA PRIVATE KEY-----\n")
}

/// Every line ends in a newline, the last one too.
pub fn base64_lines(bytes: &[u8], columns: usize) -> String {
    bytes.chunks(columns / 4 * 3).map(|line| STANDARD.encode(line) + "\n").collect()
}

/// The error is the message of GitHub's 401.
pub fn verify(jwt: &str) -> Result<(), &'static str> {
    let claims = signed_claims(jwt).ok_or(UNDECODABLE)?;
    let now = Utc::now().timestamp();
    if ![json!(APP_ID), json!(APP_ID.to_string()), json!(CLIENT_ID)].contains(&claims["iss"]) {
        return Err("'Issuer' claim ('iss') must be an Integer");
    }
    if claims["iat"].as_i64().is_none_or(|issued| issued > now) {
        return Err("'Issued at' claim ('iat') must be an Integer representing a time in the past");
    }
    match claims["exp"].as_i64() {
        Some(expiry) if expiry > now + 600 => Err("'Expiration time' claim ('exp') is too far in the future"),
        Some(expiry) if expiry > now => Ok(()),
        _ => Err("'Expiration time' claim ('exp') must be a numeric value representing the future time at \
                  which the assertion expires"),
    }
}

fn signed_claims(jwt: &str) -> Option<Value> {
    let decode = |part: &str| serde_json::from_slice::<Value>(&URL_SAFE_NO_PAD.decode(part).ok()?).ok();
    let (signed, signature) = jwt.rsplit_once('.')?;
    let (header, claims) = signed.split_once('.')?;
    if decode(header)?["alg"] != "RS256" {
        return None;
    }
    let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, KEY.public_key().as_ref());
    key.verify(signed.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).ok()?).ok()?;
    decode(claims)
}
