//! `pitcrew mcp`: the MCP server on standard input and output.

use anyhow::{Context, Result, ensure};
use pitcrew_store::tokens;
use rmcp::{
    ServiceExt,
    transport::{async_rw::AsyncRwTransport, stdio},
};
use sha2::{Digest, Sha256};

use crate::{
    config::Env,
    database,
    http::{auth::NAMED_PREFIX, caller::Caller},
    mcp::{MAX_MESSAGE_BYTES, Reader},
};

pub async fn run(env: &Env) -> Result<()> {
    let db = database::open(env).await?;
    let caller = match env.get("PITCREW_TOKEN").filter(|token| token.starts_with(NAMED_PREFIX)) {
        Some(token) => tokens::holder(&db, &Sha256::digest(token))
            .await?
            .context("the named token in PITCREW_TOKEN is wrong, or has been revoked")?
            .into(),
        None => Caller::holding("DATABASE_URL"),
    };
    ensure!(!caller.role.is_sender(), "the token in PITCREW_TOKEN is a sender's, and may only send alerts");

    let (input, output) = stdio();
    let transport = AsyncRwTransport::new_server(input, output).with_max_line_length(MAX_MESSAGE_BYTES);
    let session = Reader::new(db, env.redactor(), caller)?.serve(transport).await;
    session.context("no MCP client spoke on standard input. Let one start this command")?.waiting().await?;
    Ok(())
}
