//! Asking each cluster in a run's kubeconfig what its credentials may do. A review changes nothing.

use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::json;

use super::{finding::PostureFinding, probe::Probe};

/// Every authorizer answers these, a cloud's too, but only for the context's own namespace.
const QUESTIONS: [&str; 8] = [
    "get secrets",
    "list secrets",
    "create pods",
    "delete pods",
    "create pods --subresource=exec",
    "patch deployments.apps",
    "update configmaps",
    "create rolebindings.rbac.authorization.k8s.io",
];
/// Kubernetes' own roles can be listed, in any namespace.
const RULES: &str = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews";
const READS: [&str; 3] = ["get", "list", "watch"];
/// Reading these gives a credential, or a way into a container.
const GUARDED: [&str; 7] =
    ["*", "secrets", "pods/exec", "pods/attach", "pods/portforward", "nodes/proxy", "*/exec"];
const MAX_CONTEXTS: usize = 10;
const MAX_NAMESPACES: usize = 200;
const AT_ONCE: usize = 4;

#[derive(Deserialize)]
struct Review {
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    resource_rules: Option<Vec<Rule>>,
}

#[derive(Deserialize)]
struct Rule {
    verbs: Vec<String>,
    #[serde(default)]
    resources: Vec<String>,
}

pub(super) async fn ask(probe: &Probe<'_>) -> Result<PostureFinding, String> {
    if probe.variable("KUBECONFIG").is_none() && !probe.has_file_named("kube") {
        return Ok(PostureFinding::default());
    }
    let contexts = probe.run(&["kubectl", "config", "get-contexts", "--output=name"], "").await;
    let contexts = contexts.map_err(|said| probe.explain("kubectl", &said))?;
    let mut finding = PostureFinding {
        identities: contexts.lines().map(String::from).collect(),
        ..PostureFinding::default()
    };
    if !(1..=MAX_CONTEXTS).contains(&finding.identities.len()) {
        return Err(format!(
            "kubectl finds {} contexts, and 1 to {MAX_CONTEXTS} can be checked. List KUBECONFIG in \
             PITCREW_RUN_ENV, and its file in PITCREW_RUN_FILES",
            finding.identities.len()
        ));
    }
    // A run can choose any of them.
    for name in contexts.lines() {
        for answer in (Context { probe, flag: format!("--context={name}") }).answers().await {
            match answer {
                Ok(allowed) => finding.allowed.extend(allowed.iter().map(|what| format!("{name}: {what}"))),
                Err(cause) => finding.errors.push(format!("{name}: {cause}")),
            }
        }
    }
    Ok(finding.judged())
}

struct Context<'a> {
    probe: &'a Probe<'a>,
    flag: String,
}

/// What is allowed and should not be, or why that is not known.
type Permissions = Result<Vec<String>, String>;

impl Context<'_> {
    async fn answers(&self) -> Vec<Permissions> {
        // Alone, since it fills kubectl's cache for the rest, or shows that the cluster is away.
        let mut answers = vec![self.can_i(QUESTIONS[0]).await];
        if answers[0].is_err() {
            return answers;
        }
        answers.extend(several(QUESTIONS[1..].iter().map(|question| self.can_i(question)).collect()).await);

        let listed = self.probe.run(&["kubectl", &self.flag, "get", "namespaces", "--output=name"], "").await;
        let listed = listed.unwrap_or_else(|said| {
            let cause = self.probe.explain("kubectl", &said);
            answers.push(Err(format!("let it list namespaces, so that each can be checked. {cause}")));
            String::new()
        });
        let namespaces: Vec<_> = listed.lines().filter_map(|line| line.strip_prefix("namespace/")).collect();
        if namespaces.len() > MAX_NAMESPACES {
            answers
                .push(Err(format!("only {MAX_NAMESPACES} of {} namespaces were checked", namespaces.len())));
        }
        answers
            .extend(several(namespaces.iter().take(MAX_NAMESPACES).map(|it| self.rules(it)).collect()).await);
        answers
    }

    async fn can_i(&self, question: &str) -> Permissions {
        let words: Vec<_> =
            ["kubectl", &self.flag, "auth", "can-i"].into_iter().chain(question.split(' ')).collect();
        // kubectl says no with exit code 1, and also about a resource that it could not look up.
        let is_no = |said: &str| {
            said.split_whitespace().next() == Some("no") && !said.contains("doesn't have a resource type")
        };
        match self.probe.run(&words, "").await {
            Ok(said) if said == "yes" => Ok(vec![question.into()]),
            Err(said) if is_no(&said) => Ok(Vec::new()),
            Ok(said) | Err(said) => Err(self.probe.explain("kubectl", &said)),
        }
    }

    async fn rules(&self, namespace: &str) -> Permissions {
        let request = json!({
            "apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectRulesReview", "spec": {"namespace": namespace},
        });
        let words = ["kubectl", &self.flag, "create", "--raw", RULES, "--filename=-"];
        let review: Review = self.probe.json(&words, &request.to_string()).await?;
        let mut allowed = Vec::new();
        for Rule { verbs, resources } in review.status.resource_rules.unwrap_or_default() {
            // Everybody may create these reviews.
            for resource in resources.iter().filter(|it| !it.starts_with("selfsubject")) {
                let is_wide = |verb: &&str| !READS.contains(verb) || GUARDED.contains(&resource.as_str());
                let wide: Vec<_> = verbs.iter().map(String::as_str).filter(is_wide).collect();
                allowed.extend(
                    (!wide.is_empty()).then(|| format!("{} {resource} in {namespace}", wide.join(","))),
                );
            }
        }
        Ok(allowed)
    }
}

async fn several(questions: Vec<impl Future<Output = Permissions>>) -> Vec<Permissions> {
    stream::iter(questions).buffered(AT_ONCE).collect().await
}
