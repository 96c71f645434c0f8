//! Git's smart HTTP protocol, on top of `upload-pack` and `receive-pack`.

use std::{fs::Permissions, os::unix::fs::PermissionsExt, path::Path, process::Command};

use anyhow::Result;
use axum::response::{IntoResponse, Response};
use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use tokio::sync::OnceCell;

use super::{
    Kind, Push, bare,
    call::Call,
    git_access::Access,
    github, gitlab, lfs,
    state::{Hub, RepoState},
};
use crate::server::{status, with_header};

const LFS: &str = "lfs";
const FLUSH: &[u8] = b"0000";
const REPORT_BAND: u8 = 1;
const MESSAGE_BAND: u8 = 2;

pub async fn install_hook(root: &Path) -> Result<()> {
    let hook = root.join("pre-receive");
    tokio::fs::write(&hook, include_str!("pre-receive.sh")).await?;
    Ok(tokio::fs::set_permissions(&hook, Permissions::from_mode(0o755)).await?)
}

pub fn challenge(kind: Kind) -> Response {
    let message = kind.pick(
        "Invalid username or token. Password authentication is not supported.",
        "HTTP Basic: Access denied.",
    );
    with_header(
        plain(401, message),
        "www-authenticate",
        kind.pick("Basic realm=\"GitHub\"", "Basic realm=\"GitLab\""),
    )
}

pub async fn answer(hub: &Hub, call: &Call) -> Response {
    let (path, kind) = (call.path(), hub.kind);
    let (name, service) = match (call.method.as_str(), path.as_slice()) {
        ("GET", [name @ .., "info", "refs"]) => (name.join("/"), call.query("service").unwrap_or_default()),
        ("GET" | "POST", [name @ .., "info", "lfs", "objects", _]) => (name.join("/"), LFS),
        ("POST", [name @ .., service]) => (name.join("/"), *service),
        _ => return plain(404, "Not Found"),
    };
    if !matches!(service, "git-upload-pack" | "git-receive-pack" | LFS) {
        return plain(403, "Please upgrade your git client.");
    }
    let Some(repo) = hub.repo(name.strip_suffix(".git").unwrap_or(&name)) else { return not_found(kind) };
    let access_of =
        kind.pick::<fn(&Hub, &RepoState, &str, &str) -> _>(github::git_access, gitlab::git_access);
    let access =
        match login(call).map_or(Err(401), |(user, password)| access_of(hub, &repo, &user, &password)) {
            Ok(access) => access,
            Err(401) => return challenge(kind),
            Err(_) => return not_found(kind),
        };
    if !access.read || (call.is_write() && !access.write) {
        return plain(
            403,
            kind.pick("Write access to repository not granted.", "You are not allowed to upload code."),
        );
    }
    if service == LFS {
        return lfs::answer(&repo, call).await;
    }
    let (part, body) = match call.method.as_str() {
        "GET" => ("advertisement", advertise(&repo, service, call).await),
        _ => ("result", exchange(hub, &repo, &access, service, call).await),
    };
    match body {
        Ok(body) => ([("content-type", format!("application/x-{service}-{part}"))], body).into_response(),
        Err(error) => plain(500, &format!("{error:#}")),
    }
}

fn not_found(kind: Kind) -> Response {
    plain(404, kind.pick("Repository not found.", "The project you were looking for could not be found."))
}

fn login(call: &Call) -> Option<(String, String)> {
    let pair = String::from_utf8(STANDARD.decode(call.credential("basic")?).ok()?).ok()?;
    pair.split_once(':').map(|(user, password)| (user.to_owned(), password.to_owned()))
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
    access: &Access,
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
    let rules = if service == "git-receive-pack" { rules_for_hook(repo, access) } else { Vec::new() };
    if !rules.is_empty() {
        command.envs(rules);
        command.envs([("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "core.hooksPath")]);
        command.env("GIT_CONFIG_VALUE_0", &hub.root);
    }
    // Git reports a refusal, such as "not our ref", inside the protocol and also exits non-zero.
    let response = bare::output(command, request.clone()).await?.stdout;
    Ok(if service == "git-receive-pack" { settle_push(repo, &request, response) } else { response })
}

fn rules_for_hook(repo: &RepoState, access: &Access) -> Vec<(&'static str, String)> {
    let mut records = repo.records.lock();
    let is_stalled = records.rules.stalled_pushes > 0;
    records.rules.stalled_pushes -= usize::from(is_stalled);
    let (protected, signed) = (&records.rules.protected, records.signed.iter().map(String::as_str));
    let rules = [
        is_stalled.then(|| ("STALLED", "yes".to_owned())),
        (!access.change_workflows).then(|| ("GUARDED", ".github/workflows".to_owned())),
        (!protected.is_empty()).then(|| ("PROTECTED", protected.join(" "))),
        records.rules.signed_commits.then(|| ("SIGNED", signed.collect::<Vec<_>>().join(" "))),
    ];
    rules.into_iter().flatten().collect()
}

/// The forge's message for a rule that the hook found broken, and the reason that it gives for each ref.
fn refusal(kind: Kind, rule: &str, subject: &str) -> (String, String) {
    let on_github = |why| {
        let message = format!("error: GH006: Protected branch update failed for {subject}.\n\n- {why}\n");
        (message, "protected branch hook declined".to_owned())
    };
    let on_gitlab = |why| (format!("GitLab: {why}\n"), "pre-receive hook declined".to_owned());
    match rule {
        "protected" => kind.pick(
            on_github("Changes must be made through a pull request."),
            on_gitlab("You are not allowed to push code to protected branches on this project."),
        ),
        "stalled" => {
            let doubt = "Unable to determine if workflow can be created or updated due to timeout";
            kind.pick(
                (String::new(), format!("{doubt}; `workflows` scope may be required.")),
                on_gitlab("Internal API unreachable"),
            )
        }
        "unsigned" => kind.pick(
            on_github("Commits must have verified signatures."),
            on_gitlab("Commit must be signed with a GPG key"),
        ),
        _ => {
            let what = "refusing to allow a GitHub App to create or update workflow";
            (String::new(), format!("{what} `{subject}` without `workflows` permission"))
        }
    }
}

/// Records the updates that git accepted, and words the hook's refusal as the forge does.
fn settle_push(repo: &RepoState, request: &[u8], response: Vec<u8>) -> Vec<u8> {
    let updates: Vec<Push> = packets(request).filter_map(parse_update).collect();
    let messages = band(&response, MESSAGE_BAND);
    let messages = String::from_utf8_lossy(&messages);
    let broken = messages.lines().find_map(|line| line.strip_prefix("broken ")?.split_once(' '));
    if let Some((rule, subject)) = broken {
        let (message, reason) = refusal(repo.kind, rule, subject);
        let mut report = vec![REPORT_BAND];
        report.extend(packet(b"unpack ok\n"));
        for update in &updates {
            report.extend(packet(format!("ng {} {reason}\n", update.reference).as_bytes()));
        }
        report.extend(FLUSH);
        return [&packet(&[&[MESSAGE_BAND], message.as_bytes()].concat()), &packet(&report), FLUSH].concat();
    }
    let banded = band(&response, REPORT_BAND);
    let report = if banded.is_empty() { &response } else { &banded };
    for update in updates {
        let accepted = format!("ok {}\n", update.reference);
        if packets(report).any(|line| line == accepted.as_bytes()) {
            repo.record_push(update);
        }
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
