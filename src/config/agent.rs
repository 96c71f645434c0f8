//! How this deployment introduces itself.

use super::Env;

const ROLE: &str =
    "Repairs failed pipelines, investigates alerts, and runs the remediations that a person approves.";

#[derive(Clone)]
pub struct AgentConfig {
    pub name: String,
    pub role: String,
}

impl AgentConfig {
    pub fn read(env: &Env) -> Self {
        Self {
            name: env.get("PITCREW_AGENT_NAME").unwrap_or("pitcrew").into(),
            role: env.get("PITCREW_AGENT_ROLE").unwrap_or(ROLE).into(),
        }
    }
}
