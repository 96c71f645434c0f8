//! Asking Prometheus, or a server with its API, one PromQL query.

pub(crate) mod table;

use secrecy::SecretString;
use url::Url;

use crate::{Query, web::Service};

#[derive(Clone)]
pub struct Prometheus(Service);

impl Prometheus {
    /// Makes a client for one server. `url` is what comes before `/api/v1`.
    pub fn new(url: Url, token: Option<SecretString>) -> Self {
        Self(Service::new("Prometheus", url, token))
    }

    pub fn url(&self) -> &Url {
        &self.0.url
    }

    pub async fn query(&self, query: &Query) -> Result<String, String> {
        let period = query.period("PromQL", None)?;
        if let Some(list) = &query.list {
            return query
                .names(
                    if list == "metrics" { "__name__" } else { list },
                    &self.0,
                    "api/v1",
                    "match[]",
                    period,
                )
                .await;
        }
        let mut parameters = vec![("query", query.query.clone()), ("timeout", "25s".into())];
        let (path, step) = match period.start {
            None => {
                parameters.push(("time", period.end));
                ("api/v1/query", None)
            }
            Some(start) => {
                parameters.extend([
                    ("start", start),
                    ("end", period.end),
                    ("step", period.step_seconds.to_string()),
                ]);
                ("api/v1/query_range", Some(period.step_seconds))
            }
        };
        let cure = "Ask for fewer series, with labels, sum by or topk.";
        self.0.get::<table::QueryResponse>(path, &parameters, cure).await?.render(step)
    }
}
