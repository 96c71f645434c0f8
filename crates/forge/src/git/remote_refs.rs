//! Asking the forge where its refs are. Unlike the API, this counts against no rate limit.
//!
//! It sends `ls-refs`, a command of version 2 of git's protocol. `git ls-remote` would download every ref, those of
//! all pull requests too, and pick the wanted ones afterwards.

use std::{fmt::Display, time::Duration};

use reqwest::{
    RequestBuilder,
    header::{AUTHORIZATION, CONTENT_TYPE},
};
use secrecy::ExposeSecret;

use super::{GitError, Remote, refs::HEADS};
use crate::{
    CommitSha,
    markdown::{one_line, shorten},
};

const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_ANSWER_BYTES: usize = 64 << 20;

/// A ref, as the forge lists it.
#[derive(Debug, PartialEq)]
struct ListedRef {
    name: String,
    id: String,
    /// The ref that a symbolic one stands for.
    target: Option<String>,
}

impl Remote {
    /// Returns each branch's head.
    pub async fn heads<const N: usize>(
        &self,
        branches: [&str; N],
    ) -> Result<[Option<CommitSha>; N], GitError> {
        let mut heads = self.heads_of(&branches).await?.into_iter();
        Ok(branches.map(|_| heads.next().flatten()))
    }

    pub(super) async fn heads_of(&self, branches: &[&str]) -> Result<Vec<Option<CommitSha>>, GitError> {
        let names: Vec<_> = branches.iter().map(|branch| format!("{HEADS}{branch}")).collect();
        let listed = self.list(&names).await?;
        Ok(names.iter().map(|name| commit_of(&listed, name)).collect())
    }

    /// Returns the commit of a ref that is no branch.
    pub async fn tip(&self, reference: &str) -> Result<Option<CommitSha>, GitError> {
        Ok(commit_of(&self.list(&[reference]).await?, reference))
    }

    /// Returns a branch that keeps git from creating this one. It cannot keep one branch below another.
    pub async fn branch_in_the_way_of(&self, branch: &str) -> Result<Option<String>, GitError> {
        let first_part = branch.split('/').next().unwrap_or(branch);
        let listed = self.list(&[format!("{HEADS}{first_part}")]).await?;
        let is_below =
            |inner: &str, outer| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
        let mut names = listed.iter().filter_map(|it| it.name.strip_prefix(HEADS));
        Ok(names.find(|name| is_below(name, branch) || is_below(branch, name)).map(Into::into))
    }

    /// The name of the default branch. An empty repository has none.
    pub async fn default_branch(&self) -> Result<Option<String>, GitError> {
        let head = self.list(&["HEAD"]).await?.into_iter().find(|it| it.name == "HEAD");
        Ok(head.and_then(|head| Some(head.target?.strip_prefix(HEADS)?.to_owned())))
    }

    /// Lists the refs whose names start with one of these. A forge may list more.
    async fn list(&self, prefixes: &[impl Display]) -> Result<Vec<ListedRef>, GitError> {
        let greeting = self.client.get(format!("{}/info/refs?service=git-upload-pack", self.url));
        let mut lines = self.exchange(greeting).await?;
        // In the older versions of the protocol, the greeting is the list of all refs.
        if lines.iter().any(|line| line == "version 2") {
            let packet = |line: &str| format!("{:04x}{line}\n", line.len() + 5);
            let format: String =
                lines.iter().filter(|it| it.starts_with("object-format=")).map(|it| packet(it)).collect();
            let wanted: String = prefixes.iter().map(|it| packet(&format!("ref-prefix {it}"))).collect();
            let command = (self.client.post(format!("{}/git-upload-pack", self.url)))
                .header(CONTENT_TYPE, "application/x-git-upload-pack-request")
                .body(format!("{}{format}0001{}{wanted}0000", packet("command=ls-refs"), packet("symrefs")));
            lines = self.exchange(command).await?;
        }
        Ok(lines.iter().filter_map(|line| parse_ref(line)).collect())
    }

    /// Sends a request, and returns the lines of its answer.
    async fn exchange(&self, mut request: RequestBuilder) -> Result<Vec<String>, GitError> {
        if !self.authorization.expose_secret().is_empty() {
            request = request.header(AUTHORIZATION, self.authorization.expose_secret());
        }
        let unreachable = |cause: String| GitError::Unreachable(format!("{}: {cause}", self.url));
        let response = request.header("git-protocol", "version=2").timeout(TIMEOUT).send().await;
        let response = response.map_err(|error| unreachable(pitcrew_http::cause(&error)))?;
        match response.status() {
            status if status.is_success() => {}
            status if matches!(status.as_u16(), 401 | 403 | 404) => {
                return Err(GitError::Unauthorized(format!("{} answered {status}", self.url)));
            }
            status => return Err(unreachable(format!("it answered {status}"))),
        }
        let body = pitcrew_http::read_at_most(response, MAX_ANSWER_BYTES).await;
        let body = body.map_err(|error| unreachable(pitcrew_http::cause(&error)))?;
        let body =
            body.ok_or_else(|| unreachable(format!("its list of refs is over {MAX_ANSWER_BYTES} bytes")))?;
        parse_packets(&body).ok_or_else(|| {
            let said = shorten(&one_line(&String::from_utf8_lossy(&body[..body.len().min(1000)])), 200);
            GitError::Failed("ls-refs", format!("{} sent no whole list of refs: {said}", self.url))
        })
    }
}

fn commit_of(listed: &[ListedRef], name: &str) -> Option<CommitSha> {
    listed.iter().find(|it| it.name == name)?.id.clone().try_into().ok()
}

/// Reads lines that each follow their length. An answer that lacks its end or holds an error is none, since a branch
/// that is missing from it would seem deleted.
fn parse_packets(mut packets: &[u8]) -> Option<Vec<String>> {
    let mut lines = Vec::new();
    while packets != b"0000" {
        let length = usize::from_str_radix(str::from_utf8(packets.get(..4)?).ok()?, 16).ok()?;
        if length > 0 {
            let line = packets.get(4..length).filter(|line| !line.starts_with(b"ERR "))?;
            lines.push(String::from_utf8_lossy(line).trim_end_matches('\n').to_owned());
        }
        packets = &packets[length.max(4)..];
    }
    lines.last().is_none_or(|last| !last.starts_with("# service=")).then_some(lines)
}

/// Reads `ID NAME`, and what a symbolic ref stands for, as either version of the protocol says that.
fn parse_ref(line: &str) -> Option<ListedRef> {
    let mut words = line.split([' ', '\0']);
    let (id, name) = (words.next()?.to_owned(), words.next()?.to_owned());
    let target =
        words.find_map(|word| word.strip_prefix("symref-target:").or(word.strip_prefix("symref=HEAD:")));
    Some(ListedRef { name, id, target: target.map(str::to_owned) })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_refusal_is_no_list() {
        for answer in
            ["0015ERR access denied0000", "0001", "", "<html>", "001e# service=git-upload-pack\n0000"]
        {
            assert_eq!(parse_packets(answer.as_bytes()), None, "{answer}");
        }
        assert_eq!(parse_packets(b"0000"), Some(Vec::new()));
    }

    #[test]
    fn both_versions_name_the_default_branch() {
        for line in [
            "ab HEAD symref-target:refs/heads/trunk",
            "ab HEAD\0thin-pack symref=HEAD:refs/heads/trunk agent=git",
        ] {
            let target = Some("refs/heads/trunk".into());
            assert_eq!(parse_ref(line), Some(ListedRef { name: "HEAD".into(), id: "ab".into(), target }));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_a_whole_list_is_read(lines in prop::collection::vec("[a-zé/#% ]{1,30}", 0..5), cut in 1..200usize) {
            let packet = |line: &String| format!("{:04x}{line}\n", line.len() + 5);
            let whole = (lines.iter().map(packet).collect::<String>() + "0000").into_bytes();
            prop_assert_eq!(parse_packets(&whole), Some(lines));
            prop_assert_eq!(parse_packets(&whole[..whole.len().saturating_sub(cut)]), None);
        }
    }
}
