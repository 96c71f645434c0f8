//! Git's smart HTTP protocol, on top of `upload-pack` and `receive-pack`.

use std::{fs::Permissions, os::unix::fs::PermissionsExt, path::Path, process::Command};

use anyhow::Result;
use axum::response::{IntoResponse, Response};
use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use tokio::sync::OnceCell;

use super::{
    auth::{Caller, Level},
    bare,
    call::Call,
    state::{Hub, RepoState},
};
use crate::server::{status, with_header};

const FLUSH: &[u8] = b"0000";
const REPORT_BAND: u8 = 1;
const MESSAGE_BAND: u8 = 2;

/// A ref update that took effect. As in git, a ref that is absent is forty zeros.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Push {
    pub reference: String,
    pub old: String,
    pub new: String,
}

pub async fn install_hook(root: &Path) -> Result<()> {
    let hook = root.join("pre-receive");
    tokio::fs::write(&hook, include_str!("pre-receive.sh")).await?;
    Ok(tokio::fs::set_permissions(&hook, Permissions::from_mode(0o755)).await?)
}

pub fn challenge() -> Response {
    let refusal = plain(401, "Invalid username or token. Password authentication is not supported.");
    with_header(refusal, "www-authenticate", "Basic realm=\"GitHub\"")
}

pub async fn answer(hub: &Hub, call: &Call) -> Response {
    let segments: Vec<&str> = call.segments.iter().map(String::as_str).collect();
    let (owner, name, service) = match (call.method.as_str(), segments.as_slice()) {
        ("GET", [owner, name, "info", "refs"]) => (owner, name, call.query("service").unwrap_or_default()),
        ("POST", [owner, name, service]) => (owner, name, *service),
        _ => return plain(404, "Not Found"),
    };
    let level = match service {
        "git-upload-pack" => Level::Read,
        "git-receive-pack" => Level::Write,
        _ => return plain(403, "Please upgrade your git client."),
    };
    let Some(caller) = password(call).and_then(|token| Caller::with_token(hub, &token)) else {
        return challenge();
    };
    let repo = hub.repo(owner, name.strip_suffix(".git").unwrap_or(name));
    let Some(repo) = repo.filter(|repo| caller.sees(repo)) else {
        return plain(404, "Repository not found.");
    };
    if !caller.may("contents", level) {
        return plain(403, "Write access to repository not granted.");
    }
    let (kind, body) = match call.method.as_str() {
        "GET" => ("advertisement", advertise(&repo, service, call).await),
        _ => ("result", exchange(hub, &repo, &caller, service, call).await),
    };
    match body {
        Ok(body) => ([("content-type", format!("application/x-{service}-{kind}"))], body).into_response(),
        Err(error) => plain(500, &format!("{error:#}")),
    }
}

/// GitHub takes a token as the password, or as the user name when there is no password.
fn password(call: &Call) -> Option<String> {
    let pair = String::from_utf8(STANDARD.decode(call.credential("basic")?).ok()?).ok()?;
    let (user, password) = pair.split_once(':')?;
    Some(if password.is_empty() { user } else { password }.to_owned())
}

fn service_command(repo: &RepoState, service: &str, call: &Call) -> Command {
    let mut command = repo.bare.command(&[service.trim_start_matches("git-"), "--stateless-rpc"]);
    command.env("GIT_PROTOCOL", call.header("git-protocol").unwrap_or_default());
    command
}

async fn advertise(repo: &RepoState, service: &str, call: &Call) -> Result<Vec<u8>> {
    // Version 2 advertises capabilities and no refs, so one answer fits every repository.
    static CAPABILITIES: OnceCell<Vec<u8>> = OnceCell::const_new();
    let mut command = service_command(repo, service, call);
    command.args(["--advertise-refs", "."]);
    let advertisement = bare::run(command, Bytes::new());
    let version_2 = call.header("git-protocol").is_some_and(|protocol| protocol.contains("version=2"));
    let advertisement = if version_2 && service == "git-upload-pack" {
        CAPABILITIES.get_or_try_init(|| advertisement).await?.clone()
    } else {
        advertisement.await?
    };
    Ok([&packet(format!("# service={service}\n").as_bytes()), FLUSH, &advertisement].concat())
}

async fn exchange(
    hub: &Hub,
    repo: &RepoState,
    caller: &Caller,
    service: &str,
    call: &Call,
) -> Result<Vec<u8>> {
    let mut request = call.body.clone();
    if matches!(call.header("content-encoding"), Some("gzip" | "x-gzip")) {
        let mut gunzip = Command::new("gzip");
        gunzip.arg("-dc");
        request = bare::run(gunzip, request).await?.into();
    }
    let mut command = service_command(repo, service, call);
    command.arg(".");
    if !caller.may("workflows", Level::Write) {
        command.envs([("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "core.hooksPath")]);
        command.env("GIT_CONFIG_VALUE_0", &hub.root);
    }
    // Git reports a refusal, such as "not our ref", inside the protocol and also exits non-zero.
    let response = bare::output(command, request.clone()).await?.stdout;
    Ok(if service == "git-receive-pack" { settle_push(repo, &request, response) } else { response })
}

/// Records the updates that git accepted, and words the hook's refusal as GitHub does.
fn settle_push(repo: &RepoState, request: &[u8], response: Vec<u8>) -> Vec<u8> {
    let updates: Vec<Push> = packets(request).filter_map(parse_update).collect();
    let messages = band(&response, MESSAGE_BAND);
    let messages = String::from_utf8_lossy(&messages);
    if let Some(reason) = messages.lines().find(|line| line.starts_with("refusing to allow")) {
        let mut report = vec![REPORT_BAND];
        report.extend(packet(b"unpack ok\n"));
        for update in &updates {
            report.extend(packet(format!("ng {} {reason}\n", update.reference).as_bytes()));
        }
        report.extend(FLUSH);
        return [&packet(&report), FLUSH].concat();
    }
    let banded = band(&response, REPORT_BAND);
    let report = if banded.is_empty() { &response } else { &banded };
    let mut records = repo.records.lock();
    for update in updates {
        let accepted = format!("ok {}\n", update.reference);
        if !packets(report).any(|line| line == accepted.as_bytes()) {
            continue;
        }
        if update.new.bytes().any(|digit| digit != b'0') {
            records.known_commits.insert(update.new.clone());
        } else if let Some(branch) = update.reference.strip_prefix("refs/heads/") {
            records.close_pulls_of(branch, &update.old);
        }
        records.pushes.push(update);
    }
    response
}

fn parse_update(line: &[u8]) -> Option<Push> {
    let command = std::str::from_utf8(line).ok()?.split('\0').next()?;
    let mut words = command.trim_end().split(' ').map(str::to_owned);
    Some(Push { old: words.next()?, new: words.next()?, reference: words.next()? })
}

fn packet(payload: &[u8]) -> Vec<u8> {
    [format!("{:04x}", payload.len() + 4).as_bytes(), payload].concat()
}

/// The payloads up to the first flush.
fn packets(mut stream: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = usize::from_str_radix(std::str::from_utf8(stream.get(..4)?).ok()?, 16).ok()?;
        let payload = stream.get(4..length)?;
        stream = &stream[length..];
        Some(payload)
    })
}

fn band(stream: &[u8], number: u8) -> Vec<u8> {
    packets(stream).filter_map(|payload| payload.strip_prefix(&[number])).flatten().copied().collect()
}

fn plain(code: u16, text: &str) -> Response {
    (status(code), text.to_owned()).into_response()
}
