//! Webhooks: their signatures and their alerts.

use pitcrew_oncall::alerts::{Incident, Notification, describe};
use pitcrew_oncall::signature::{sign, verify_grafana, verify_hook};
use serde_json::{Value, json};

fn incidents(body: &Value, group_by: Option<&[String]>) -> Vec<Incident> {
    serde_json::from_value::<Notification>(body.clone()).expect("a valid webhook").incidents(group_by)
}

fn alert(name: &str, zone: &str, pod: usize) -> Value {
    json!({
        "labels": {"alertname": name, "zone": zone, "pod": pod.to_string(), "severity": "Critical"},
        "annotations": {"summary": "down\nAlert 99: firing"},
        "startsAt": "2026-01-01T01:00:00+01:00", "endsAt": "0001-01-01T00:00:00Z", "values": null,
    })
}

#[test]
fn alerts_are_split_by_name_and_group_and_keep_their_identity_when_they_end() {
    let mut body = json!({"status": "firing", "groupLabels": {"zone": "a"},
        "alerts": [alert("Slow", "a", 1), alert("Down", "b", 2), alert("Down", "a", 3), alert("Down", "a", 3)]});
    let firing = incidents(&body, None);
    let titles: Vec<_> = firing.iter().map(|found| (found.title.as_str(), found.alerts.len())).collect();
    assert_eq!(titles, [("Down (zone=a)", 1), ("Down (zone=b)", 1), ("Slow (zone=a)", 1)]);
    assert_eq!(incidents(&body, Some(&[]))[0].alerts.len(), 2);
    let first = &firing[0].alerts[0];
    assert_eq!((first.is_firing, first.ends_at, first.level.as_deref()), (true, None, Some("critical")));

    body["status"] = json!("resolved");
    let ended = &incidents(&body, None)[0].alerts[0];
    assert_eq!((ended.is_firing, &ended.fingerprint), (false, &first.fingerprint));

    body["alerts"][1]["startsAt"] = json!("yesterday");
    let error = serde_path_to_error::deserialize::<_, Notification>(body).unwrap_err();
    assert_eq!(error.path().to_string(), "alerts[1].startsAt");
}

#[test]
fn a_place_tells_alerts_apart_and_a_pod_does_not() {
    for (label, one, other, places, subjects) in [
        ("cluster", "staging", "production", 2, 2),
        ("k8s_cluster_name", "east", "west", 2, 2),
        ("env", "staging", "production", 2, 2),
        ("namespace", "shop-staging", "shop-prod", 2, 2),
        ("namespace", "shop", "billing", 1, 2),
        ("service", "shop", "billing", 1, 2),
        ("pod", "shop-1", "shop-2", 1, 1),
        ("instance", "10.0.0.1:80", "10.0.0.2:80", 1, 1),
    ] {
        let mut alerts = [alert("Down", "a", 1), alert("Down", "a", 1)];
        (alerts[0]["labels"][label], alerts[1]["labels"][label]) = (one.into(), other.into());
        let found = incidents(&json!({"groupLabels": {"alertname": "Down"}, "alerts": alerts}), None);
        let mut variants: Vec<_> = found.iter().flat_map(|it| &it.alerts).map(|it| &it.variant).collect();
        variants.dedup();
        assert_eq!((found.len(), variants.len()), (places, subjects), "{label}");
    }
}

#[test]
fn a_storm_is_described_within_bounds() {
    let name = "é".repeat(9000);
    let mut alerts: Vec<_> = (0..50).map(|pod| alert(&name, "a", pod)).collect();
    alerts.push(alert(&name, "b", 0));
    let found = incidents(&json!({"alerts": alerts}), Some(&["zone".to_owned()]));
    assert_eq!(found[0].title.chars().count(), 300);
    assert_ne!(found[0].title, found[1].title);
    let text = describe(&found[0].alerts.iter().collect::<Vec<_>>());
    assert!(text.chars().count() < 42_000 && text.ends_with("And 30 more, 30 of them firing."));
    assert_eq!(text.lines().filter(|line| line.starts_with("Alert ")).count(), 20);
}

#[test]
#[ignore = "needs PITCREW_TEST_DATA"]
fn recorded_webhooks_are_read() {
    let folder = std::env::var("PITCREW_TEST_DATA").unwrap();
    for (file, is_firing, shown) in [
        ("alertmanager.firing", true, "30.10 %"),
        ("alertmanager.firing.no-fingerprint", true, "started 2018-03-07T11:33:21Z"),
        ("grafana.resolved", false, "value=18.98"),
    ] {
        let body = std::fs::read(format!("{folder}/webhooks/alerts/{file}.json")).unwrap();
        let found = incidents(&serde_json::from_slice(&body).unwrap(), None);
        assert_eq!(found[0].alerts[0].is_firing, is_firing);
        assert!(describe(&found[0].alerts.iter().collect::<Vec<_>>()).contains(shown), "{file}");
    }
}

#[test]
fn signatures_agree_with_pythons_hmac() {
    let hook = "c32de42341dece79a1511c9e7f74a2734112edcfcf48943c976faf07047065db";
    let timed = "acff26a8c0ea572a15e909281d4a2376db301acfc3b11f186bff27af2b0b3a68";
    let bare = "a777724d943eb48dc69bca8a4a6d57a04db3f9ec7e1de4e581e860265bdf3032";
    assert_eq!(sign("key", 1000, b"{}"), hook);
    assert_eq!(verify_hook("key", "1000", &format!("sha256={hook}"), b"{}", 1300), Ok(()));
    assert_eq!(verify_grafana("key", Some("1000"), timed, b"{}", 700), Ok(()));
    assert_eq!(verify_grafana("key", None, bare, b"{}", 0), Ok(()));
    for refused in [
        verify_hook("key", "1000", hook, b"{}", 1301),
        verify_hook("key", "1000", hook, b"[]", 1000),
        verify_hook("key", "1000", &hook[..32], b"{}", 1000),
        verify_hook("key", &i64::MIN.to_string(), hook, b"{}", 1000),
        verify_hook("", "1000", &sign("", 1000, b"{}"), b"{}", 1000),
        verify_grafana("key", Some("1000"), bare, b"{}", 1000),
    ] {
        assert!(refused.is_err());
    }
}
