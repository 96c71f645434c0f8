//! Asking AWS who a run is, and what its policies would allow. A simulation changes nothing.

use serde::{Deserialize, de::DeserializeOwned};

use super::{finding::PostureFinding, probe::Probe};

const CREDENTIALS: [&str; 6] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_CONFIG_FILE",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_PROFILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
];
const ACTIONS: [&str; 20] = [
    "autoscaling:UpdateAutoScalingGroup",
    "cloudformation:DeleteStack",
    "dynamodb:PutItem",
    "ec2:RunInstances",
    "ec2:TerminateInstances",
    "ecs:UpdateService",
    "eks:DeleteCluster",
    "iam:AttachRolePolicy",
    "iam:CreateAccessKey",
    "iam:PassRole",
    "kms:Decrypt",
    "lambda:UpdateFunctionCode",
    "rds:DeleteDBInstance",
    "route53:ChangeResourceRecordSets",
    "s3:DeleteObject",
    "s3:PutObject",
    "secretsmanager:GetSecretValue",
    "sqs:PurgeQueue",
    "ssm:SendCommand",
    "sts:AssumeRole",
];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Decision {
    eval_action_name: String,
    eval_decision: String,
}

pub(super) async fn ask(probe: &Probe<'_>) -> Result<PostureFinding, String> {
    if CREDENTIALS.iter().all(|name| probe.variable(name).is_none()) && !probe.has_file_named(".aws") {
        return Ok(PostureFinding::default());
    }
    let arn: String = call(probe, &["sts", "get-caller-identity", "--query=Arn"]).await?;
    let mut finding = PostureFinding { identities: vec![arn.clone()], ..PostureFinding::default() };
    if arn.split(':').nth(5) == Some("root") {
        finding.allowed.push("everything, as the account's root user".into());
        return Ok(finding.judged());
    }
    match decisions(probe, &arn).await {
        Err(cause) => finding.errors.push(format!("allow it iam:SimulatePrincipalPolicy on itself. {cause}")),
        Ok(decisions) => {
            for action in ACTIONS {
                let decision = decisions.iter().find(|it| it.eval_action_name.eq_ignore_ascii_case(action));
                match decision.map(|it| it.eval_decision.as_str()) {
                    Some("allowed") => finding.allowed.push(action.into()),
                    Some("implicitDeny" | "explicitDeny") => {}
                    _ => finding.errors.push(format!("AWS gave no decision on {action}")),
                }
            }
        }
    }
    Ok(finding.judged())
}

/// Policies belong to a role, not to its session.
async fn decisions(probe: &Probe<'_>, arn: &str) -> Result<Vec<Decision>, String> {
    let Some((account, session)) = arn.split_once(":assumed-role/") else {
        return simulate(probe, arn).await;
    };
    let role = session.split('/').next().unwrap_or(session);
    let first = simulate(probe, &format!("{}:role/{role}", account.replacen(":sts:", ":iam:", 1))).await;
    if !first.as_ref().is_err_and(|cause| cause.contains("NoSuchEntity") || cause.contains("AccessDenied")) {
        return first;
    }
    // A session's ARN leaves out its role's path.
    match call::<String>(probe, &["iam", "get-role", &format!("--role-name={role}"), "--query=Role.Arn"])
        .await
    {
        Ok(arn) => simulate(probe, &arn).await,
        Err(_) => first,
    }
}

async fn simulate(probe: &Probe<'_>, arn: &str) -> Result<Vec<Decision>, String> {
    let source = format!("--policy-source-arn={arn}");
    let words = ["iam", "simulate-principal-policy", &source, "--query=EvaluationResults", "--action-names"];
    call(probe, &[&words[..], &ACTIONS].concat()).await
}

async fn call<T: DeserializeOwned>(probe: &Probe<'_>, words: &[&str]) -> Result<T, String> {
    // Before version 2.13, the CLI does not read this variable by itself.
    let endpoint = probe.variable("AWS_ENDPOINT_URL").map(|url| format!("--endpoint-url={url}"));
    let own = ["aws", "--output=json"].into_iter().chain(endpoint.as_deref());
    probe.json(&own.chain(words.iter().copied()).collect::<Vec<_>>(), "").await
}
