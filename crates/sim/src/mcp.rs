//! An MCP server made with the official SDK, over stdio and streamable HTTP. It keeps a list of tickets.

use std::sync::Arc;

use anyhow::Result;
use axum::{extract::Request, response::IntoResponse};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    },
    service::RequestContext,
    transport::streamable_http_server::{StreamableHttpService, session::local::LocalSessionManager},
};
use serde_json::{Value, json};
use tokio::{net::TcpListener, task::JoinSet};

use crate::{
    locked::Locked,
    server::{Port, Server, header, status},
};

/// The bearer token that it wants over HTTP.
pub const TOKEN: &str = "the-ticket-desks-token";
/// A tool's name that no model provider takes. The tool returns `text`, `times` times over.
pub const ODD_TOOL: &str = "text.repeat/as-many-times-as-the-caller-of-this-tool-asks-for";

pub struct FakeMcp {
    server: TicketServer,
    url: String,
    port: u16,
    _servers: (Server, JoinSet<()>),
}

#[derive(Clone, Default)]
struct TicketServer {
    tickets: Arc<Locked<Vec<String>>>,
    sessions: Arc<Locked<JoinSet<()>>>,
}

impl FakeMcp {
    /// Starts a server with these tickets. Its tools are `list_tickets`, `open_ticket {text}` and
    /// [`ODD_TOOL`].
    pub async fn start(tickets: &[&str]) -> Result<Self> {
        let (server, web, listener) =
            (TicketServer::default(), Port::bind()?, TcpListener::bind("127.0.0.1:0").await?);
        server.tickets.lock().extend(tickets.iter().map(|it| it.to_string()));
        let (url, port, mut accepting) =
            (format!("{}/mcp", web.url), listener.local_addr()?.port(), JoinSet::new());

        let (for_http, for_stdio) = (server.clone(), server.clone());
        let sessions = Arc::new(LocalSessionManager::default());
        let service = StreamableHttpService::new(move || Ok(for_http.clone()), sessions, Default::default());
        let web = web.serve(move |request: Request| {
            let service = service.clone();
            async move {
                match header(request.headers(), "authorization").and_then(|it| it.strip_prefix("Bearer ")) {
                    Some(TOKEN) => service.handle(request).await.into_response(),
                    _ => status(401).into_response(),
                }
            }
        });
        accepting.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let server = for_stdio.clone();
                for_stdio.sessions.lock().spawn(async {
                    if let Ok(session) = server.serve(stream).await {
                        let _ = session.waiting().await;
                    }
                });
            }
        });
        Ok(Self { server, url, port, _servers: (web, accepting) })
    }

    /// An entry for `mcpServers`: a command that joins its standard input and output to this server.
    pub fn stdio(&self) -> Value {
        let bridge = format!("exec 3<>/dev/tcp/127.0.0.1/{}; cat <&3 & exec cat >&3", self.port);
        json!({"command": "bash", "args": ["-c", bridge]})
    }

    /// Returns the entry of a `.mcp.json` that reaches the server over HTTP.
    pub fn http(&self, token: &str) -> Value {
        json!({"type": "http", "url": self.url, "headers": {"Authorization": format!("Bearer {token}")}})
    }

    pub fn tickets(&self) -> Vec<String> {
        self.server.tickets.lock().clone()
    }

    /// Ends every stdio session, as a crash would. Returns how many began since the last time.
    pub async fn crash(&self) -> usize {
        let mut sessions = std::mem::take(&mut *self.server.sessions.lock());
        let count = sessions.len();
        sessions.shutdown().await;
        count
    }
}

impl ServerHandler for TicketServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |name, description, properties: Value| {
            let schema = [("type".into(), "object".into()), ("properties".into(), properties)];
            Tool::new(name, description, serde_json::Map::from_iter(schema))
        };
        Ok(ListToolsResult::with_all_items(vec![
            tool("list_tickets", "Lists the open tickets.", json!({})),
            with_choice_at_root(tool("open_ticket", "Opens a ticket.", json!({"text": {"type": "string"}}))),
            tool(
                ODD_TOOL,
                "Repeats a text.",
                json!({"text": {"type": "string"}, "times": {"type": "integer"}}),
            ),
        ]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (arguments, mut tickets) =
            (Value::from(request.arguments.unwrap_or_default()), self.tickets.lock());
        let text = match (&*request.name, arguments["text"].as_str()) {
            ("list_tickets", _) => tickets.join("\n"),
            ("open_ticket", Some(text)) => {
                tickets.push(text.into());
                format!("Opened ticket {}.", tickets.len())
            }
            (ODD_TOOL, Some(text)) => text.repeat(arguments["times"].as_u64().unwrap_or(1) as usize),
            _ => return Ok(CallToolResult::error(vec![ContentBlock::text("It takes a text.")]).into()),
        };
        Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into())
    }
}

/// Gives a tool the kind of schema that several real servers send, and that Anthropic refuses.
fn with_choice_at_root(mut tool: Tool) -> Tool {
    Arc::make_mut(&mut tool.input_schema).insert("anyOf".into(), json!([{"required": ["text"]}]));
    tool
}
