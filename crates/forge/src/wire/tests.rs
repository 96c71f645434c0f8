//! Reading refusals and addresses.

use http_body_util::Full;

use super::*;

fn answer(status: u16, body: impl Into<Bytes>) -> ForgeResponse {
    static ADVICE: Advice = Advice {
        forge: "Forge",
        unauthorized: "Log in",
        redirected: "Moved",
        lack_of_rights: &["no"],
        forbidden: str::to_uppercase,
    };
    let response = http::Response::builder().status(status).body(Full::new(body.into())).unwrap();
    ForgeResponse::new(&ADVICE, &Call::new(Method::GET, "/a?b".into(), "rights"), response)
}

#[test]
fn tells_rate_limits_from_missing_permissions() {
    let wait = |status, pairs: &[(&'static str, &str)], said| {
        let headers =
            pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        rate_limit(status, &headers, said, 1000).map(|wait| wait.as_secs())
    };
    let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1090")];
    assert_eq!(wait(403, &spent, ""), Some(90));
    assert_eq!(wait(429, &[("retry-after", "7"), spent[0], spent[1]], ""), Some(7));
    assert_eq!(wait(403, &[spent[0], ("x-ratelimit-reset", "900")], ""), Some(1));
    assert_eq!(wait(403, &[], "You have exceeded a secondary rate limit"), Some(60));
    assert_eq!(wait(429, &[], "Retry later"), Some(60));
    assert_eq!(wait(403, &[("x-ratelimit-remaining", "9"), spent[1]], "Resource not accessible"), None);
    assert_eq!(wait(404, &spent, ""), None);
}

#[test]
fn finds_the_words_in_every_shape_of_refusal() {
    for (body, said) in [
        (r#"{"message":"Bad","errors":[{"message":"a"},{"field":"base"}]}"#, r#"Bad; a; {"field":"base"}"#),
        (r#"{"message":["a","b"]}"#, "a; b"),
        (r#"{"message":{"title":["is long"]}}"#, r#"{"title":["is long"]}"#),
        (r#"{"error":"insufficient_scope","error_description":"a\u0000b"}"#, "insufficient_scope; a b"),
        ("Retry later\n", "Retry later"),
        ("<html>502</html>", ""),
        ("[]", ""),
    ] {
        assert_eq!(words(body.as_bytes()), said);
    }
}

#[tokio::test]
async fn a_refusal_names_its_cure_and_a_body_has_a_limit() {
    let refused = answer(403, r#"{"message":"no"}"#).json::<Value>().await;
    assert_eq!(
        refused,
        Err(ForgeError::Refused("Forge answered 403 to GET /a: no. The call needs RIGHTS".into()))
    );
    let archived = answer(403, r#"{"message":"archived"}"#).json::<Value>().await;
    assert_eq!(archived, Err(ForgeError::Refused("Forge answered 403 to GET /a: archived".into())));
    assert_eq!(answer(200, "abcdef").first_bytes(4).await.unwrap(), b"abcd");
    let huge = answer(200, vec![b' '; MAX_ANSWER_BYTES + 1]).json::<Value>().await;
    assert!(huge.unwrap_err().to_string().ends_with("is over 32 MiB"));
}

#[test]
fn an_address_counts_only_below_the_configured_one() {
    let below = |url| path_below("https://example.com/lab", url);
    assert_eq!(below("https://EXAMPLE.com:443/lab/a/b?c#d").as_deref(), Some("a/b"));
    for other in [
        "https://example.com/labs/a",
        "https://example.com.example.org/lab/a",
        "http://example.com/lab/a",
        "lab/a",
    ] {
        assert_eq!(below(other), None);
    }
}
