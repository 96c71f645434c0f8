//! What this deployment is, and how to talk to it.

use axum::Json;
use pitcrew_oncall::rules::severity;
use pitcrew_store::doctor;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    http::{Routes, Server, Shared},
    registry::RUN,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The routes that another agent is told of, each with its method, its path,
/// what it is for, and whether it stands for a person's decision.
const INTERFACES: [(&str, &str, &str, bool); 8] = [
    ("POST", "/hooks/agent", "Start a run with a question", false),
    ("GET", "/sessions/{key}/final", "Fetch a run's answer", false),
    ("POST", "/sessions/{key}/continue", "Ask a run more", false),
    ("POST", "/hooks/event", "Report an alert, its recovery, or a follow-up", false),
    ("POST", "/hooks/action", "Pass on a person's click", true),
    ("POST", "/v1/remediations/{id}/approve", "Approve a proposed procedure", true),
    ("GET", "/v1/work", "List the work and its states", false),
    ("GET", "/v1/audit", "List what was done", false),
];

pub fn routes() -> Routes {
    Routes::new().routes(routes!(agent)).routes(routes!(description))
}

#[derive(Serialize, ToSchema)]
struct Agent {
    name: String,
    role: String,
    version: &'static str,
    runtime: AgentRuntime,
    /// The folder in which a sandbox's commands run.
    workspace: &'static str,
    policy: AgentPolicy,
    health: AgentHealth,
}

/// The model that runs ask. Each field is null if none is configured.
#[derive(Serialize, ToSchema)]
struct AgentRuntime {
    /// The model's provider.
    adapter: Option<&'static str>,
    model: Option<String>,
    endpoint: Option<String>,
}

/// What this replica's settings allow.
#[derive(Serialize, ToSchema)]
struct AgentPolicy {
    bash_guard: &'static str,
    sandbox: String,
    hosts: Vec<String>,
    escalate_levels: Vec<String>,
    /// The levels that `*` leaves out, while no setting lists any.
    low_levels: Vec<&'static str>,
    max_turns: u32,
    budget_usd: Option<f64>,
    memory_auto_apply: bool,
    /// Whether the allowlist is set.
    remediation_allowlist: bool,
    remediation_high_risk_allowlist: bool,
    repair_modes: Vec<&'static str>,
    /// A digest, which is equal on replicas that guard alike.
    posture: String,
}

impl AgentPolicy {
    fn of(Server { deployment, intake, rules, .. }: &Server) -> Self {
        Self {
            bash_guard: "readonly",
            sandbox: deployment.sandbox.clone(),
            hosts: deployment.run_hosts.clone(),
            escalate_levels: intake.levels.clone().unwrap_or(vec!["*".into()]),
            low_levels: severity::LOW.split(' ').filter(|_| intake.levels.is_none()).collect(),
            max_turns: deployment.runs.turns,
            budget_usd: deployment.runs.budget.usd,
            memory_auto_apply: deployment.runs.accepts_memory,
            remediation_allowlist: intake.remediations.allowlists.commands.is_some(),
            remediation_high_risk_allowlist: intake.remediations.allowlists.high_risk.is_some(),
            repair_modes: rules.modes.iter().map(|mode| mode.name()).collect(),
            posture: deployment.posture.clone(),
        }
    }
}

#[derive(Serialize, ToSchema)]
struct AgentHealth {
    /// Whether a run would be taken up.
    ok: bool,
    database: bool,
    workers: usize,
    workers_for_runs: usize,
    workers_that_differ: usize,
}

/// Describes this deployment: its model and policy as this replica is set, and the fleet's health.
#[utoipa::path(get, path = "/v1/agent", tag = "health", responses((status = 200, description = "The deployment", body = Agent)))]
async fn agent(server: Shared) -> Json<Agent> {
    let (agent, model) = (&server.deployment.agent, server.deployment.run_model.as_ref());
    let workers = server.query(async |db| doctor::workers(db).await).await.ok();
    let count =
        |counts: fn(&doctor::Worker) -> bool| workers.iter().flatten().filter(|it| counts(it)).count();
    let workers_for_runs = count(|worker| worker.kinds.iter().any(|kind| kind == RUN));
    Json(Agent {
        name: agent.name.clone(),
        role: agent.role.clone(),
        version: VERSION,
        runtime: AgentRuntime {
            adapter: model.map(|model| model.provider),
            model: model.map(|model| model.name.clone()),
            endpoint: model.map(|model| model.base_url.clone()),
        },
        workspace: pitcrew_sandbox::WORKSPACE,
        policy: AgentPolicy::of(&server),
        health: AgentHealth {
            ok: workers_for_runs > 0,
            database: workers.is_some(),
            workers: count(|_| true),
            workers_for_runs,
            workers_that_differ: count(|worker| worker.differs.is_some()),
        },
    })
}

/// This deployment, in the terms of the Agent Network Protocol.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct AgentDescription {
    protocol_type: &'static str,
    protocol_version: &'static str,
    r#type: &'static str,
    name: String,
    description: String,
    version: &'static str,
    /// Whether `PITCREW_PUBLIC_URL` is set. Without it, each `url` is only a path.
    reachable: bool,
    security_definitions: SecurityDefinitions,
    security: &'static str,
    interfaces: Vec<AgentInterface>,
}

#[derive(Serialize, ToSchema)]
struct SecurityDefinitions {
    bearer: SecurityDefinition,
    signature: SecurityDefinition,
}

#[derive(Serialize, ToSchema)]
struct SecurityDefinition {
    scheme: &'static str,
    r#in: &'static str,
    name: &'static str,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct AgentInterface {
    r#type: &'static str,
    description: &'static str,
    method: &'static str,
    url: String,
    security: &'static str,
    /// Whether a call stands for a person's decision.
    human_authorization: bool,
}

/// Describes this deployment for other agents.
#[utoipa::path(get, path = "/v1/agent/description", tag = "health", responses(
    (status = 200, description = "The description", body = AgentDescription),
))]
async fn description(server: Shared) -> Json<AgentDescription> {
    let (agent, base) = (&server.deployment.agent, server.config.public_url.as_deref());
    let interface = |(method, path, description, human_authorization): (_, &str, _, _)| {
        let is_signed = ["/hooks/event", "/hooks/action"].contains(&path)
            && server.receiver_secrets.event_secret.is_some();
        let takes_prose = path == "/hooks/agent" || path.ends_with("/continue");
        AgentInterface {
            r#type: if takes_prose { "NaturalLanguageInterface" } else { "StructuredInterface" },
            description,
            method,
            url: format!("{}{path}", base.unwrap_or_default()),
            security: if is_signed { "signature" } else { "bearer" },
            human_authorization,
        }
    };
    let in_header = |scheme, name| SecurityDefinition { scheme, r#in: "header", name };
    Json(AgentDescription {
        protocol_type: "ANP",
        protocol_version: "1.0.0",
        r#type: "AgentDescription",
        name: agent.name.clone(),
        description: agent.role.clone(),
        version: VERSION,
        reachable: base.is_some(),
        security_definitions: SecurityDefinitions {
            bearer: in_header("bearer", "Authorization"),
            signature: in_header("hmac-sha256", "X-Hook-Signature"),
        },
        security: "bearer",
        interfaces: INTERFACES.map(interface).into(),
    })
}
