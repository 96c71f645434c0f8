//! What this deployment is and how to talk to it, in hookprobe's shapes.

use axum::Json;
use pitcrew_store::doctor;
use serde_json::{Value, json};
use utoipa_axum::routes;

use super::Reply;
use crate::{
    config::{AgentConfig, Config, Env},
    http::{Routes, Shared},
    posture::Posture,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The method, the path, what it is for, and whether it stands for a person's decision.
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

/// What the settings say. It holds no secret, and no path of the host's.
pub struct Profile {
    agent: AgentConfig,
    runtime: Value,
    policy: Value,
}

impl Profile {
    pub fn new(env: &Env, config: &Config) -> Self {
        let (model, oncall, access) = (config.work.model.settings.as_ref(), &config.oncall, &config.access);
        let engine =
            config.work.sandbox.containers.as_ref().map(|it| format!("{:?}", it.engine).to_lowercase());
        let allowlists = &oncall.intake.remediations.allowlists;
        Self {
            agent: config.agent.clone(),
            runtime: json!({
                "adapter": model.map(|model| model.provider.name()),
                "model": config.work.model.name_for_runs(),
                "endpoint": model.map(|model| env.redactor().redact(&model.base_url)),
            }),
            policy: json!({
                "bash_guard": "readonly",
                "sandbox": engine.as_deref().unwrap_or("bubblewrap"),
                "hosts": access.run.hosts.iter().map(ToString::to_string).collect::<Vec<_>>(),
                "escalate_levels": oncall.intake.levels,
                "max_turns": oncall.runs.turns,
                "budget_usd": oncall.runs.budget.usd,
                "memory_auto_apply": oncall.runs.accepts_memory,
                "remediation_allowlist": allowlists.commands.is_some(),
                "remediation_high_risk_allowlist": allowlists.high_risk.is_some(),
                "repair_modes": config.rules.modes,
                "posture": Posture::of(env).digest(),
            }),
        }
    }
}

pub fn routes() -> Routes {
    Routes::new().routes(routes!(agent)).routes(routes!(description))
}

/// Describes this deployment: its model and policy as this replica is set, and the fleet's health.
#[utoipa::path(get, path = "/v1/agent", tag = "health", responses(
    (status = 200, description = "`health.ok` says whether a run would be taken up"),
))]
async fn agent(server: Shared) -> Reply {
    let Profile { agent, runtime, policy } = &server.profile;
    let workers = server.query(async |db| doctor::workers(db).await).await.ok();
    let count =
        |counts: fn(&doctor::Worker) -> bool| workers.iter().flatten().filter(|it| counts(it)).count();
    let for_runs = count(|worker| worker.kinds.iter().any(|kind| kind == crate::registry::RUN));
    Ok(Json(json!({
        "name": agent.name,
        "role": agent.role,
        "version": VERSION,
        "runtime": runtime,
        "workspace": pitcrew_sandbox::WORKSPACE,
        "policy": policy,
        "health": {
            "ok": for_runs > 0,
            "database": workers.is_some(),
            "workers": count(|_| true),
            "workers_for_runs": for_runs,
            "workers_that_differ": count(|worker| worker.differs.is_some()),
        },
    })))
}

/// Describes it for other agents, by the Agent Network Protocol. Without PITCREW_PUBLIC_URL its addresses are paths.
#[utoipa::path(get, path = "/v1/agent/description", tag = "health", responses(
    (status = 200, description = "An AgentDescription"),
))]
async fn description(server: Shared) -> Reply {
    let (agent, base) = (&server.profile.agent, server.config.public_url.as_deref());
    let interface = |(method, path, purpose, is_for_people): (&str, &str, &str, bool)| {
        let is_signed = ["/hooks/event", "/hooks/action"].contains(&path)
            && server.receiver_secrets.event_secret.is_some();
        json!({
            "type": if path == "/hooks/agent" || path.ends_with("/continue") { "NaturalLanguageInterface" } else { "StructuredInterface" },
            "description": purpose,
            "method": method,
            "url": format!("{}{path}", base.unwrap_or_default()),
            "security": if is_signed { "signature" } else { "bearer" },
            "humanAuthorization": is_for_people,
        })
    };
    Ok(Json(json!({
        "protocolType": "ANP",
        "protocolVersion": "1.0.0",
        "type": "AgentDescription",
        "name": agent.name,
        "description": agent.role,
        "version": VERSION,
        "reachable": base.is_some(),
        "securityDefinitions": {
            "bearer": {"scheme": "bearer", "in": "header", "name": "Authorization"},
            "signature": {"scheme": "hmac-sha256", "in": "header", "name": "X-Hook-Signature"},
        },
        "security": "bearer",
        "interfaces": INTERFACES.map(interface),
    })))
}
