//! The steps of setting Pitcrew up, which the board shows until a repair or an alert has been taken.

use pitcrew_forge::Provider;
use pitcrew_store::cards::Progress;

use super::refusals::Refusals;
use crate::http::Server;

const EXAMPLE_URL: &str = "https://pitcrew.example.com";

/// One step of the set-up.
pub struct SetUpStep {
    pub name: &'static str,
    pub is_done: bool,
    /// Whether it is the first that is not done.
    pub is_next: bool,
    /// The key of the words that say what to do.
    pub advice: &'static str,
    /// A command or a setting to copy.
    pub example: String,
}

impl SetUpStep {
    /// Whether the example has a made-up address in place of this server's.
    pub fn has_example_url(&self) -> bool {
        self.example.contains(EXAMPLE_URL)
    }
}

/// Lists the steps, in order. `refusals` are those of routes that have accepted nothing since.
pub fn steps(server: &Server, progress: &Progress, refusals: &[Refusals]) -> Vec<SetUpStep> {
    let (deployment, url) = (&server.deployment, server.config.public_url.as_deref().unwrap_or(EXAMPLE_URL));
    let step = |name, is_done, example| SetUpStep { name, is_done, is_next: false, advice: name, example };
    let schemes = || Provider::ALL.into_iter().map(|forge| forge.platform().webhook_schemes());
    let forge = if deployment.forges.has_credentials() {
        let has_secret = schemes().flatten().any(|scheme| deployment.is_set(scheme.setting));
        let is_refused = refusals.iter().any(|it| Provider::named(it.sender()).is_some());
        let settings: Vec<_> = schemes().map(|schemes| format!("{}=…", schemes[0].setting)).collect();
        SetUpStep { advice: "secret", ..step("forge", has_secret && !is_refused, settings.join("\n")) }
    } else {
        step("forge", false, format!("pitcrew github-app setup --webhook-base-url {url}"))
    };
    let senders = Provider::ALL.map(Provider::as_str).into_iter().chain(["alertmanager", "grafana"]);
    let routes: Vec<_> = senders.map(|sender| format!("{url}/webhooks/{sender}")).collect();
    let mut steps = vec![
        forge,
        step("model", deployment.run_model.is_some(), "ANTHROPIC_API_KEY=…".into()),
        step("worker", progress.has_worker, "pitcrew worker".into()),
        step("webhook", progress.has_delivery, routes.join("\n")),
        step("policy", progress.is_set_up, "pitcrew init".into()),
    ];
    if let Some(next) = steps.iter_mut().find(|step| !step.is_done) {
        next.is_next = true;
    }
    steps
}
