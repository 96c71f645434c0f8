//! The connection to one server: made on first use, shared, and made again when it has died.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::{
    RoleClient, ServiceExt,
    model::Tool,
    service::RunningService,
    transport::{
        StreamableHttpClientTransport, async_rw::AsyncRwTransport,
        streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use tokio::{sync::Mutex, time::timeout};

use super::{file::Address, process::Process};
use crate::web;

const PATIENCE: Duration = Duration::from_secs(20);
/// How long a server that kept a run waiting is left alone, so that it does not hold up every run.
const REST: Duration = Duration::from_secs(60);
const MAX_MESSAGE_BYTES: usize = 4 << 20;
const MAX_PAGES: usize = 20;

pub(super) struct McpConnection {
    address: Result<Address, String>,
    base: Vec<(String, String)>,
    state: Mutex<State>,
}

enum State {
    Closed,
    Open(Arc<Session>),
    Silent { since: Instant },
}

pub(super) struct Session {
    pub client: RunningService<RoleClient, ()>,
    _process: Option<Process>,
}

impl McpConnection {
    pub fn new(address: Result<Address, String>, base: Vec<(String, String)>) -> Self {
        Self { address, base, state: Mutex::new(State::Closed) }
    }

    /// A session and its tools. Listing them shows that it lives, and unlike a call is safe to repeat.
    pub async fn open(&self) -> Result<(Arc<Session>, Vec<Tool>), String> {
        let mut session = self.session(None).await?;
        let mut tools = session.tools().await;
        if tools.is_err() {
            session = self.session(Some(&session)).await?;
            tools = session.tools().await;
        }
        Ok((session, tools?))
    }

    async fn session(&self, dead: Option<&Arc<Session>>) -> Result<Arc<Session>, String> {
        let mut state = self.state.lock().await;
        match &*state {
            State::Open(session) if dead.is_none_or(|dead| !Arc::ptr_eq(dead, session)) => {
                return Ok(session.clone());
            }
            State::Silent { since } if since.elapsed() < REST => return Err(silent()),
            _ => *state = State::Closed,
        }
        let Ok(session) = timeout(PATIENCE, self.connect()).await else {
            *state = State::Silent { since: Instant::now() };
            return Err(silent());
        };
        let session = Arc::new(session?);
        *state = State::Open(session.clone());
        Ok(session)
    }

    async fn connect(&self) -> Result<Session, String> {
        match self.address.as_ref()? {
            Address::Stdio { command, args, env } => {
                let variables = self.base.iter().cloned().chain(env.clone());
                let (process, output, input) = Process::start(command, args, variables)
                    .map_err(|error| format!("its command does not start: {error}"))?;
                let transport =
                    AsyncRwTransport::new_client(output, input).with_max_line_length(MAX_MESSAGE_BYTES);
                match ().serve(transport).await {
                    Ok(client) => Ok(Session { client, _process: Some(process) }),
                    Err(error) => Err(format!("{error}. {}", process.stderr_tail().await).trim().into()),
                }
            }
            Address::Http { url, headers } => {
                let header = |(name, value): (&String, &String)| {
                    let pair = name.parse::<HeaderName>().ok().zip(value.parse::<HeaderValue>().ok());
                    pair.ok_or_else(|| format!("its header {name:.80} is not valid"))
                };
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                    .custom_headers(headers.iter().map(header).collect::<Result<_, _>>()?)
                    .max_sse_event_size(MAX_MESSAGE_BYTES)
                    .max_json_response_size(MAX_MESSAGE_BYTES);
                let transport = StreamableHttpClientTransport::with_client(web::client(url)?, config);
                // Some services put the key in the path.
                let without_path =
                    |text: String| text.replace(url.as_str(), &url.origin().ascii_serialization());
                let client = ().serve(transport).await.map_err(|error| without_path(error.to_string()))?;
                Ok(Session { client, _process: None })
            }
        }
    }
}

impl Session {
    async fn tools(&self) -> Result<Vec<Tool>, String> {
        let listed = timeout(PATIENCE, self.client.list_all_tools_with_max_pages(MAX_PAGES)).await;
        listed.map_err(|_| silent())?.map(|list| list.items).map_err(|error| error.to_string())
    }
}

fn silent() -> String {
    format!("it gave no answer in {} seconds", PATIENCE.as_secs())
}
