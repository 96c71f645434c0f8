//! A Loki with one tenant, which takes only selectors of one label.

use std::collections::HashMap;

use anyhow::Result;
use axum::{
    extract::Request,
    response::{IntoResponse, Response},
};
use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use crate::server::{Port, Server, header, json_response, status};

pub const TENANT: &str = "shop";

pub struct FakeLoki {
    pub url: String,
    _running: Server,
}

impl FakeLoki {
    /// Starts one with these lines, each with its `app` and `pod`. They are a second apart, and end a minute ago.
    pub fn start(lines: Vec<(&'static str, &'static str, String)>) -> Result<Self> {
        let (port, last) = (Port::bind()?, Utc::now() - TimeDelta::minutes(1));
        let times = (0..).map(|age| last - TimeDelta::seconds(age));
        let newest_first: Vec<_> = times.zip(lines.into_iter().rev()).collect();
        let url = port.url.clone();
        Ok(Self {
            url,
            _running: port.serve(move |request| std::future::ready(answer(&request, &newest_first))),
        })
    }
}

/// A line's time, and its labels and text.
type Line<'a> = (DateTime<Utc>, (&'a str, &'a str, String));

fn answer(request: &Request, lines: &[Line]) -> Response {
    if header(request.headers(), "x-scope-orgid") != Some(TENANT) {
        return (status(401), "no org id").into_response();
    }
    let query: HashMap<_, _> =
        url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes())
            .into_owned()
            .collect();
    let data = match request.uri().path() {
        "/loki/api/v1/labels" => json!(["app", "pod"]),
        "/loki/api/v1/label/app/values" => {
            json!(lines.iter().map(|(_, line)| line.0).collect::<std::collections::BTreeSet<_>>())
        }
        "/loki/api/v1/query_range" => {
            let Some(app) = query.get("query").and_then(|it| it.strip_prefix("{app=\"")?.strip_suffix("\"}"))
            else {
                return (status(400), "parse error at line 1, col 1: syntax error").into_response();
            };
            let [start, end] =
                ["start", "end"].map(|name| query.get(name).and_then(|it| it.parse::<DateTime<Utc>>().ok()));
            let found =
                lines.iter().filter(|(at, line)| line.0 == app && Some(*at) >= start && Some(*at) <= end);
            let stream = |(at, (app, pod, line)): &(DateTime<Utc>, (&str, &str, String))| json!({"stream": {"app": app, "pod": pod}, "values": [[at.timestamp_nanos_opt().unwrap_or_default().to_string(), line]]});
            let limit = query.get("limit").and_then(|it| it.parse().ok()).unwrap_or(100);
            json!({"resultType": "streams", "result": found.take(limit).map(stream).collect::<Value>()})
        }
        _ => return (status(404), "404 page not found").into_response(),
    };
    json_response(200, &json!({"status": "success", "data": data}))
}
