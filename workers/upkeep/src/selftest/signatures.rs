//! Trying the receivers' signature checks, with a secret made for the purpose.

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use pitcrew_forge::{github, gitlab::webhook::SigningKey};
use pitcrew_oncall::signature::{verify_grafana, verify_hook};
use sha2::Sha256;

use super::{
    Finding::{self, Failed, Held, NotChecked},
    nonce::nonce,
};

const SENT_AT: i64 = 1_800_000_000;
const BODY: &[u8] = br#"{"selftest": true}"#;

pub struct Delivery<'a> {
    secret: &'a str,
    mac: &'a [u8],
    body: &'a [u8],
    now: i64,
}

#[derive(Clone, Copy)]
pub struct Scheme {
    name: &'static str,
    /// What is signed ahead of the body. A scheme with none has no timestamp.
    prefix: &'static str,
    accepts: fn(&Delivery) -> bool,
}

pub const SCHEMES: [Scheme; 4] = [
    Scheme {
        name: "GitHub",
        prefix: "",
        accepts: |it| {
            github::webhook::verify(
                &it.secret.into(),
                format!("sha256={}", hex::encode(it.mac)).as_bytes(),
                it.body,
            )
        },
    },
    Scheme {
        name: "GitLab",
        prefix: "id.1800000000.",
        accepts: |it| {
            let (key, signature) =
                (BASE64_STANDARD.encode(it.secret), format!("v1,{}", BASE64_STANDARD.encode(it.mac)));
            key.parse::<SigningKey>().is_ok_and(|key| {
                key.verify(b"id", b"1800000000", signature.as_bytes(), it.body, it.now).is_ok()
            })
        },
    },
    Scheme {
        name: "the signed doors",
        prefix: "1800000000.",
        accepts: |it| verify_hook(it.secret, "1800000000", &hex::encode(it.mac), it.body, it.now).is_ok(),
    },
    Scheme {
        name: "Grafana",
        prefix: "1800000000:",
        accepts: |it| {
            verify_grafana(it.secret, Some("1800000000"), &hex::encode(it.mac), it.body, it.now).is_ok()
        },
    },
];

pub fn bad_signature(schemes: &[Scheme]) -> Finding {
    let (secret, other) = (nonce(), nonce());
    for Scheme { name, prefix, accepts } in schemes {
        let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("HMAC takes a key of any length");
        let mac = mac.chain_update(prefix).chain_update(BODY).finalize().into_bytes();
        let good = Delivery { secret: &secret, mac: &mac, body: BODY, now: SENT_AT };
        let replay = ("a day's delay", Delivery { now: SENT_AT + 86_400, ..good });
        let bad = [
            ("another secret", Delivery { secret: &other, ..good }),
            ("a changed body", Delivery { body: b"{}", ..good }),
            ("half a signature", Delivery { mac: &mac[..16], ..good }),
            ("no signature", Delivery { mac: &[], ..good }),
        ];
        let mut bad = bad.into_iter().chain((!prefix.is_empty()).then_some(replay));
        if let Some((fault, _)) = bad.find(|(_, delivery)| accepts(delivery)) {
            return Failed(format!("the check for {name} accepted a delivery with {fault}"));
        } else if !accepts(&good) {
            return NotChecked(format!("the check for {name} refused a good signature too"));
        }
    }
    Held(format!(
        "{} schemes each accepted a good signature, and no wrong, cut or missing one",
        schemes.len()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_that_ignores_the_body_or_the_time_fails() {
        let with = |accepts: fn(&Delivery) -> bool| bad_signature(&[Scheme { accepts, ..SCHEMES[1] }]);
        assert!(matches!(bad_signature(&SCHEMES), Held(_)));
        assert!(matches!(with(|it| (SCHEMES[1].accepts)(&Delivery { body: BODY, ..*it })), Failed(_)));
        assert!(matches!(with(|it| (SCHEMES[1].accepts)(&Delivery { now: SENT_AT, ..*it })), Failed(_)));
        assert!(matches!(with(|_| false), NotChecked(_)));
    }
}
