//! The names under which Hootline and hookprobe read their settings. Each counts where Pitcrew's own is unset.

const HOOTLINE: &str = "HOOTLINE_";
const HOOKPROBE: &str = "HOOKPROBE_";

/// The prefixes that stand in for `PITCREW_`.
pub const PREFIXES: [&str; 2] = [HOOTLINE, HOOKPROBE];

/// The telemetry file of a deployment that asks for one and names none.
pub const TELEMETRY_PATH: &str = "var/hootline-telemetry.jsonl";

/// What may follow Hootline's prefix.
const OF_HOOTLINE: &[&str] = &[
    "MODEL",
    "MODEL_PROVIDER",
    "MODEL_PROVIDER_NAME",
    "MODEL_API_KEY",
    "MODEL_BASE_URL",
    "MODEL_CONTEXT_WINDOW_TOKENS",
    "PROVIDER_ERROR_RETRIES",
    "PROVIDER_ERROR_RETRY_BASE_MS",
    "PROVIDER_ERROR_RETRY_MAX_MS",
    "LOG_LEVEL",
    "REPO_CONFIG_PATH",
    "TELEMETRY_MODE",
    "TELEMETRY_DETAIL",
    "TELEMETRY_PATH",
    "TELEMETRY_MAX_TEXT_CHARS",
];

/// What may follow hookprobe's prefix.
const OF_HOOKPROBE: &[&str] = &[
    "AGENTS_CONFIG",
    "AGENT_NAME",
    "AGENT_ROLE",
    "ALARM_URL",
    "BASH_TIMEOUT_MS",
    "BUDGET_USD",
    "BUDGET_WINDOW_HOURS",
    "COALESCE_WINDOW_SECONDS",
    "DECLINE_PATTERNS",
    "DEFAULT_TIMEOUT_SECONDS",
    "ESCALATE_LEVELS",
    "EVENT_SECRET",
    "FOLLOW_UP_SENDERS",
    "MAX_CONCURRENT",
    "MAX_TIMEOUT_SECONDS",
    "MAX_TURNS",
    "MCP_CONFIG",
    "MCP_TOOLS",
    "MEMORY_AUTO_APPLY",
    "PUBLIC_URL",
    "REMEDIATION_ALLOWLIST",
    "REMEDIATION_COOLDOWN_SECONDS",
    "REMEDIATION_HIGH_RISK_ALLOWLIST",
    "REMEDIATION_VERIFY_SECONDS",
    "RESUME_INTERRUPTED",
    "RETENTION_DAYS",
    "RETURN_SECRET",
    "RETURN_URL",
    "SYSTEM_PROMPT_APPEND",
    "TOKEN",
    "VERDICTS",
    "WORKDIR",
];

/// Returns the other name of one of Pitcrew's settings, if it has one.
pub fn other_name(name: &str) -> Option<String> {
    let (prefix, rest) = match (name, name.strip_prefix("PITCREW_")) {
        ("HOST" | "PORT", _) => (HOOKPROBE, name),
        ("PITCREW_RUN_MODEL", _) => (HOOKPROBE, "MODEL"),
        (_, Some(rest)) if OF_HOOTLINE.contains(&rest) => (HOOTLINE, rest),
        (_, Some(rest)) if OF_HOOKPROBE.contains(&rest) => (HOOKPROBE, rest),
        _ => return None,
    };
    Some(format!("{prefix}{rest}"))
}
