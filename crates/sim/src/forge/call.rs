//! A request read whole, and the page of a list that it asks for.

use axum::http::{HeaderMap, request::Parts};
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use url::form_urlencoded;

use super::state::Hub;
use crate::server::header;

#[derive(Clone, Copy, PartialEq)]
pub enum Interface {
    Rest,
    Git,
    Browser,
}

pub struct Call {
    pub method: String,
    pub interface: Interface,
    /// Path and query as sent, below the API's root, or else the site's.
    pub target: String,
    pub query: Vec<(String, String)>,
    pub body: Bytes,
    segments: Vec<String>,
    url_without_query: String,
    headers: HeaderMap,
}

pub struct Page<T> {
    pub items: Vec<T>,
    pub number: usize,
    pub size: usize,
    pub total: usize,
    pub previous: Option<usize>,
    pub next: Option<usize>,
}

impl Call {
    /// Reads a request, or returns `None` if it is outside the site's sub-path.
    pub fn new(hub: &Hub, head: Parts, body: Bytes) -> Option<Self> {
        let below = |whole: &'_ str, root: &str| {
            whole.strip_prefix(root).filter(|rest| rest.starts_with('/')).map(str::to_owned)
        };
        let on_site = below(head.uri.path_and_query()?.as_str(), hub.kind.site_path())?;
        let in_api = below(&on_site, hub.kind.api_path());
        let url_without_query = format!("{}{}", hub.server_url, on_site.split('?').next()?);
        let is_rest = in_api.is_some();
        let target = in_api.unwrap_or(on_site);
        let (path, query) = target.split_once('?').unwrap_or((&target, ""));
        let is_git = path.contains("/info/lfs/")
            || ["/info/refs", "/git-upload-pack", "/git-receive-pack"].iter().any(|end| path.ends_with(end));
        let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        Some(Self {
            method: head.method.to_string(),
            interface: match (is_rest, is_git) {
                (true, _) => Interface::Rest,
                (_, true) => Interface::Git,
                _ => Interface::Browser,
            },
            segments: path.split('/').skip(1).map(decode).collect(),
            query: form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
            target,
            body,
            url_without_query,
            headers: head.headers,
        })
    }

    /// The path's parts, decoded.
    pub fn path(&self) -> Vec<&str> {
        self.segments.iter().map(String::as_str).collect()
    }

    pub fn is_write(&self) -> bool {
        match self.interface {
            Interface::Git => self.target.ends_with("git-receive-pack"),
            _ => self.method != "GET" && self.path().last() != Some(&"access_tokens"),
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }

    pub fn credential(&self, scheme: &str) -> Option<&str> {
        let (sent, credential) = self.header("authorization")?.split_once(' ')?;
        sent.eq_ignore_ascii_case(scheme).then_some(credential.trim())
    }

    /// Returns a query parameter. Of a name that is given twice, the last value counts.
    pub fn query(&self, name: &str) -> Option<&str> {
        self.query.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Whether the filter `name` is absent or asks for `value`.
    pub fn admits(&self, name: &str, value: &str) -> bool {
        self.query(name).is_none_or(|wanted| wanted == value)
    }

    pub fn page_size(&self, usual: usize) -> usize {
        self.count("per_page").unwrap_or(usual).min(100)
    }

    pub fn page<T>(&self, usual_size: usize, items: Vec<T>) -> Page<T> {
        let (size, number, total) =
            (self.page_size(usual_size), self.count("page").unwrap_or(1), items.len());
        Page {
            items: items.into_iter().skip((number - 1).saturating_mul(size)).take(size).collect(),
            number,
            size,
            total,
            previous: (number > 1).then(|| number - 1),
            next: (number < total.div_ceil(size)).then(|| number + 1),
        }
    }

    /// The `Link` header that leads to the pages around this one, if there are any.
    pub fn links<T>(&self, page: &Page<T>) -> Option<String> {
        let before = page.previous.map(|previous| [(previous, "prev"), (1, "first")]);
        let after = page.next.map(|next| [(next, "next"), (page.total.div_ceil(page.size), "last")]);
        let link = |(number, relation): (usize, &str)| self.link("page", &number.to_string(), relation);
        let links: Vec<_> = before.into_iter().chain(after).flatten().map(link).collect();
        (!links.is_empty()).then(|| links.join(", "))
    }

    /// A link to this request with one parameter changed.
    pub fn link(&self, name: &str, value: &str, relation: &str) -> String {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(self.query.iter().filter(|(key, _)| key != name))
            .append_pair(name, value)
            .finish();
        format!("<{}?{query}>; rel=\"{relation}\"", self.url_without_query)
    }

    fn count(&self, name: &str) -> Option<usize> {
        self.query(name)?.parse().ok().filter(|count| *count > 0)
    }
}
