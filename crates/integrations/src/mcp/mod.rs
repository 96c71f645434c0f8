//! The tools of the operator's MCP servers, as far as the allowlist names them.

mod connection;
mod file;
mod process;

use std::{sync::Arc, time::Duration};

use connection::McpConnection;
pub use file::{McpFile, Variable};
use futures_util::future::join_all;
use rmcp::{
    ServiceError,
    model::{CallToolRequestParams, CallToolResult, ContentBlock, ResourceContents},
};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use self::file::is_plain;

const PATIENCE: Duration = Duration::from_secs(60);
const MAX_ARGUMENT_BYTES: usize = 256 * 1024;
const MAX_SCHEMA_BYTES: usize = 32 * 1024;
/// OpenAI takes 128 in one request, and a run has some of its own.
const MAX_TOOLS: usize = 100;
/// The shortest limit among the model providers.
const MAX_NAME_BYTES: usize = 64;

#[derive(Clone, Debug)]
pub struct McpTool {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

/// Clones share their connections.
#[derive(Clone, Default)]
pub struct Mcp(Arc<[Server]>);

struct Server {
    name: String,
    /// Names of its tools, or `*`.
    allowed: Vec<String>,
    connection: McpConnection,
}

impl Mcp {
    /// Prepares the servers of the file. Nothing is started yet, and a server with no allowed tool never is.
    /// `base` is the variables that every stdio server gets. The error says what the allowlist should be.
    pub fn new(file: &McpFile, allowlist: &[&str], base: &[(String, String)]) -> Result<Self, String> {
        let tool_of = |server: &str, entry: &str| {
            let tool = entry.strip_prefix(&prefix(server))?;
            (tool == "*" || !tool.is_empty() && !tool.contains('*')).then(|| tool.to_owned())
        };
        let is_known = |entry: &str| file.servers.iter().any(|(name, _)| tool_of(name, entry).is_some());
        if let Some(entry) = allowlist.iter().find(|entry| !is_known(entry)) {
            return Err(format!(
                "a list of mcp__SERVER__TOOL or mcp__SERVER__*, for servers in PITCREW_MCP_CONFIG, which \
                 {entry:.80} is not"
            ));
        }
        let servers = file.servers.iter().map(|(name, address)| Server {
            name: name.clone(),
            allowed: allowlist.iter().filter_map(|entry| tool_of(name, entry)).collect(),
            connection: McpConnection::new(address.clone(), base.into()),
        });
        Ok(Self(servers.filter(|server| !server.allowed.is_empty()).collect()))
    }

    /// The allowed tools, and a line for each server or tool that is not to be had.
    pub async fn tools(&self) -> (Vec<McpTool>, Vec<String>) {
        let (mut tools, mut faults) = (Vec::new(), Vec::new());
        for (server, opened) in
            self.0.iter().zip(join_all(self.0.iter().map(|it| it.connection.open())).await)
        {
            let offered = opened.map(|(_, offered)| offered).unwrap_or_else(|cause| {
                faults.push(server.unreachable(&cause));
                Vec::new()
            });
            for tool in offered.into_iter().filter(|tool| server.allows(&tool.name)) {
                let (name, mut schema) = (server.name_of(&tool.name), (*tool.input_schema).clone());
                // Providers refuse a whole request for one schema without these.
                schema.insert("type".into(), "object".into());
                schema.entry("properties").or_insert_with(|| Map::new().into());
                let parameters = Value::from(schema);
                if parameters.to_string().len() > MAX_SCHEMA_BYTES {
                    faults.push(format!("{name} is left out: its schema is over 32 KiB"));
                } else if tools.iter().all(|known: &McpTool| known.name != name) {
                    let description = format!("{:.2000}", tool.description.as_deref().unwrap_or(&tool.name));
                    tools.push(McpTool { name, description, parameters });
                }
            }
        }
        if tools.len() > MAX_TOOLS {
            faults.push(format!(
                "only {MAX_TOOLS} of {} MCP tools are offered: narrow PITCREW_MCP_TOOLS",
                tools.len()
            ));
            tools.truncate(MAX_TOOLS);
        }
        (tools, faults)
    }

    /// The text is at most 4 MiB, and whole, so that the caller can redact it before cutting it.
    pub async fn call(&self, name: &str, arguments: Map<String, Value>) -> Result<String, String> {
        let refused = || format!("{name:.80} is no tool that PITCREW_MCP_TOOLS allows");
        let server = self.0.iter().find(|it| name.starts_with(&prefix(&it.name))).ok_or_else(refused)?;
        if serde_json::to_vec(&arguments).is_ok_and(|bytes| bytes.len() > MAX_ARGUMENT_BYTES) {
            return Err("the arguments are over 256 KiB".into());
        }
        let (session, offered) =
            server.connection.open().await.map_err(|cause| server.unreachable(&cause))?;
        let tool = offered.into_iter().find(|it| server.allows(&it.name) && server.name_of(&it.name) == name);
        let request = CallToolRequestParams::new(tool.ok_or_else(refused)?.name).with_arguments(arguments);
        match tokio::time::timeout(PATIENCE, session.client.call_tool(request)).await {
            Ok(Ok(result)) if result.is_error == Some(true) => Err(text(result)),
            Ok(Ok(result)) => Ok(text(result)),
            Ok(Err(ServiceError::ResponseTooLarge { .. })) => {
                Err("the answer is over 4 MiB: ask for less".into())
            }
            Ok(Err(error)) => Err(format!("{name} failed: {error}")),
            Err(_) => Err(format!("{name} gave no answer in {} seconds", PATIENCE.as_secs())),
        }
    }
}

impl Server {
    fn allows(&self, tool: &str) -> bool {
        self.allowed.iter().any(|entry| entry == "*" || entry == tool)
    }

    /// One that had to be changed ends in a hash of the original, and so stays apart from the others.
    fn name_of(&self, tool: &str) -> String {
        let name = prefix(&self.name) + tool;
        let plain = name.replace(|c| !is_plain(c), "_");
        if plain == name && name.len() <= MAX_NAME_BYTES {
            return name;
        }
        format!("{plain:.0$}_{1}", MAX_NAME_BYTES - 9, hex::encode(&Sha256::digest(tool)[..4]))
    }

    fn unreachable(&self, cause: &str) -> String {
        format!("the MCP server {} cannot be reached: {cause}", self.name)
    }
}

fn prefix(server: &str) -> String {
    format!("mcp__{server}__")
}

fn text(result: CallToolResult) -> String {
    let part = |block| match block {
        ContentBlock::Text(block) => block.text,
        ContentBlock::ResourceLink(connection) => format!("[a link to {}]", connection.uri),
        ContentBlock::Resource(block) => match block.resource {
            ResourceContents::TextResourceContents { text, .. } => text,
            _ => "[a binary resource, left out]".into(),
        },
        _ => "[an image or a sound, left out]".into(),
    };
    match result.structured_content {
        Some(value) if result.content.is_empty() => value.to_string(),
        _ => result.content.into_iter().map(part).collect::<Vec<String>>().join("\n"),
    }
}
