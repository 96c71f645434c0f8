//! As much of Kubernetes' and AWS's APIs as their clients need to ask about permissions, on one loopback port.

use std::sync::{Arc, Mutex};

use axum::{
    Form, Json, Router,
    body::Bytes,
    extract::State,
    http::StatusCode,
    routing::{get, post},
};
use prost::Message;
use serde_json::{Value, json};

pub const SESSION: &str = "arn:aws:sts::123456789012:assumed-role/reader/pitcrew";
const ROLE: &str = "arn:aws:iam::123456789012:role/team/reader";
const RBAC: &str = "rbac.authorization.k8s.io";

#[derive(Default)]
pub struct Grants {
    /// Namespace, verb and resource.
    pub roles: Vec<[&'static str; 3]>,
    /// Verb and resource, from an authorizer that cannot list its rules.
    pub unlisted: Vec<[&'static str; 2]>,
    pub actions: Vec<&'static str>,
}

type Shared = State<Arc<Mutex<Grants>>>;

pub async fn start(grants: Arc<Mutex<Grants>>) -> u16 {
    let fixed = |body: Value| get(async move || Json(body));
    let resources = |version: &str, kinds: &[&str]| {
        let resource = |kind: &str| {
            let name = format!("{}s", kind.to_lowercase());
            json!({"name": name, "namespaced": kind != "Namespace", "kind": kind, "verbs": ["list"]})
        };
        let resources: Vec<_> = kinds.iter().copied().map(resource).collect();
        fixed(json!({"kind": "APIResourceList", "groupVersion": version, "resources": resources}))
    };
    let groups = ["apps", RBAC].map(|name| {
        let version = json!({"groupVersion": format!("{name}/v1"), "version": "v1"});
        json!({"name": name, "versions": [version], "preferredVersion": version})
    });
    let namespaces = ["default", "shop"].map(|name| json!({"metadata": {"name": name}}));
    let router = Router::new()
        .route("/", post(aws))
        .route("/api", fixed(json!({"kind": "APIVersions", "versions": ["v1"]})))
        .route("/apis", fixed(json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups})))
        .route("/api/v1", resources("v1", &["Pod", "Secret", "ConfigMap", "Namespace"]))
        .route("/apis/apps/v1", resources("apps/v1", &["Deployment"]))
        .route(&format!("/apis/{RBAC}/v1"), resources(&format!("{RBAC}/v1"), &["RoleBinding"]))
        .route(
            "/api/v1/namespaces",
            fixed(json!({"kind": "NamespaceList", "apiVersion": "v1", "items": namespaces})),
        )
        .route("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", post(access_review))
        .route("/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", post(rules_review));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(axum::serve(listener, router.with_state(grants)).into_future());
    port
}

/// Enough of any message on the way to a review's attributes, which newer clients send as protobuf.
#[derive(Message)]
struct Fields {
    #[prost(bytes, tag = "1")]
    first: Vec<u8>,
    #[prost(bytes, tag = "2")]
    second: Vec<u8>,
    #[prost(bytes, tag = "5")]
    fifth: Vec<u8>,
}

async fn access_review(State(grants): Shared, body: Bytes) -> Json<Value> {
    let asked: [String; 3] = if let Some(envelope) = body.strip_prefix(b"k8s\0") {
        let read = |bytes: &[u8]| Fields::decode(bytes).unwrap();
        let it = read(&read(&read(&read(envelope).second).second).first);
        [it.first, it.second, it.fifth].map(|bytes| String::from_utf8(bytes).unwrap())
    } else {
        let review: Value = serde_json::from_slice(&body).unwrap();
        ["namespace", "verb", "resource"]
            .map(|it| review["spec"]["resourceAttributes"][it].as_str().unwrap().into())
    };
    let grants = grants.lock().unwrap();
    let allowed =
        grants.roles.iter().any(|it| *it == asked) || grants.unlisted.iter().any(|it| *it == asked[1..]);
    let kind = "SelfSubjectAccessReview";
    Json(json!({"kind": kind, "apiVersion": "authorization.k8s.io/v1", "status": {"allowed": allowed}}))
}

async fn rules_review(State(grants): Shared, body: Bytes) -> Json<Value> {
    let (review, grants) = (serde_json::from_slice::<Value>(&body).unwrap(), grants.lock().unwrap());
    let own = grants.roles.iter().filter(|[namespace, ..]| review["spec"]["namespace"] == *namespace);
    let all = own.chain(&[["", "create", "selfsubjectrulesreviews"]]);
    let rules: Vec<_> =
        all.map(|[_, verb, resource]| json!({"verbs": [verb], "resources": [resource]})).collect();
    Json(json!({"status": {"resourceRules": rules}}))
}

async fn aws(State(grants): Shared, Form(form): Form<Vec<(String, String)>>) -> (StatusCode, String) {
    let values =
        |name: &'static str| form.iter().filter(move |it| it.0.starts_with(name)).map(|it| it.1.as_str());
    let decide = |action| {
        let decision =
            if grants.lock().unwrap().actions.contains(&action) { "allowed" } else { "implicitDeny" };
        format!(
            "<member><EvalActionName>{action}</EvalActionName><EvalDecision>{decision}</EvalDecision></member>"
        )
    };
    let action = form.iter().find(|(name, _)| name == "Action").unwrap().1.as_str();
    let result = match action {
        "GetCallerIdentity" => format!("<Arn>{SESSION}</Arn>"),
        "GetRole" if values("RoleName").eq(["reader"]) => format!("<Role><Arn>{ROLE}</Arn></Role>"),
        "SimulatePrincipalPolicy" if values("PolicySourceArn").eq([ROLE]) => {
            format!(
                "<EvaluationResults>{}</EvaluationResults>",
                values("ActionNames").map(decide).collect::<String>()
            )
        }
        _ => {
            let error = "<ErrorResponse><Error><Code>NoSuchEntity</Code><Message>No.</Message></Error></ErrorResponse>";
            return (StatusCode::NOT_FOUND, error.into());
        }
    };
    (
        StatusCode::OK,
        format!("<{action}Response><{action}Result>{result}</{action}Result></{action}Response>"),
    )
}
