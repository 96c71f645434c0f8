//! Checking that a webhook is GitLab's: by its Standard Webhooks signature, or by the older secret token.

use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;

const MAX_AGE_SECONDS: u64 = 300;

/// A webhook's signing token.
#[derive(Clone)]
pub struct SigningKey {
    mac: Hmac<Sha256>,
}

impl FromStr for SigningKey {
    /// What the text should be.
    type Err = &'static str;

    fn from_str(token: &str) -> Result<Self, Self::Err> {
        let key =
            decode(token.strip_prefix("whsec_").unwrap_or(token).as_bytes()).filter(|key| !key.is_empty());
        let mac = key.and_then(|key| Hmac::new_from_slice(&key).ok());
        mac.map(|mac| Self { mac })
            .ok_or("the webhook's signing token as GitLab shows it: whsec_ and then base64")
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SigningKey([REDACTED])")
    }
}

impl SigningKey {
    /// Takes the headers `webhook-id`, `webhook-timestamp` and `webhook-signature`, and the raw body.
    /// Signatures are compared in constant time.
    pub fn verify(
        &self,
        id: &[u8],
        timestamp: &[u8],
        signatures: &[u8],
        body: &[u8],
        now: i64,
    ) -> Result<(), &'static str> {
        let sent = str::from_utf8(timestamp).ok().and_then(|text| text.parse::<i64>().ok());
        let sent = sent.ok_or("webhook-timestamp is missing, or is not a time in seconds")?;
        let mac = [id, b".", timestamp, b".", body].into_iter().fold(self.mac.clone(), Mac::chain_update);
        let mut offered =
            signatures.split(|&byte| byte == b' ').filter_map(|it| decode(it.strip_prefix(b"v1,")?));
        if !offered.any(|signature| mac.clone().verify_slice(&signature).is_ok()) {
            return Err("webhook-signature does not match; check GITLAB_SIGNING_TOKEN");
        }
        if sent.abs_diff(now) > MAX_AGE_SECONDS {
            return Err("webhook-timestamp is more than 300 s from now; check both clocks");
        }
        Ok(())
    }
}

fn decode(base64: &[u8]) -> Option<Vec<u8>> {
    BASE64_STANDARD_NO_PAD.decode(str::from_utf8(base64).ok()?.trim_end_matches('=')).ok()
}

/// Checks `X-Gitlab-Token` in constant time. Digests are compared, so that not even the length shows.
pub fn token_matches(secret: &SecretString, offered: &[u8]) -> bool {
    let digest = |token: &[u8]| Hmac::<Sha256>::new(&Default::default()).chain_update(token).finalize();
    !offered.is_empty() && digest(secret.expose_secret().as_bytes()) == digest(offered)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    // Made with Python's hmac module.
    const TOKEN: &str = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
    const SIGNATURE: &str = "v1,b3mJcXg/14AqIwbj2gZzx9QgJ8yeKxUnQZqTI7SP89o=";

    fn check(signatures: &str, now: i64) -> Result<(), &'static str> {
        TOKEN.parse::<SigningKey>().unwrap().verify(b"id", b"1000", signatures.as_bytes(), b"{}", now)
    }

    #[test]
    fn one_whole_and_fresh_signature_is_enough() {
        assert_eq!(check(&format!("v1a,AAAA v1,!! v1,AAAA {SIGNATURE}"), 1000), Ok(()));
        assert!((0..SIGNATURE.len() - 1).all(|length| check(&SIGNATURE[..length], 1000).is_err()));
        assert!(check(&SIGNATURE.replace("v1,", "v2,"), 1000).is_err());
        assert_eq!(check(SIGNATURE, 700).and(check(SIGNATURE, 1300)), Ok(()));
        for now in [699, 1301, i64::MIN] {
            assert!(check(SIGNATURE, now).unwrap_err().contains("300 s"));
        }
    }

    #[test]
    fn a_key_must_be_base64_and_a_token_exact() {
        for bad in ["", "whsec_", "whsec_not base64"] {
            assert!(bad.parse::<SigningKey>().unwrap_err().contains("whsec_"));
        }
        let matches = |offered: &str| token_matches(&"secret".into(), offered.as_bytes());
        assert!(matches("secret") && !["", "secre", "secret\0", "Secret"].into_iter().any(matches));
        assert!(!token_matches(&"".into(), b""));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_change_to_any_signed_part_is_caught(part in 0usize..3, at in 0usize..2, flip in 1u8..) {
            let mut parts = [b"id".to_vec(), b"1000".to_vec(), b"{}".to_vec()];
            parts[part][at] ^= flip;
            let key: SigningKey = TOKEN.parse().unwrap();
            prop_assert!(key.verify(&parts[0], &parts[1], SIGNATURE.as_bytes(), &parts[2], 1000).is_err());
        }
    }
}
