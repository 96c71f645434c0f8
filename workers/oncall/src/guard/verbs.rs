//! The tools whose subcommand says whether they read or write.

use super::arguments::{after_options, operands, value_of};
use crate::text::among;

/// The first operand that is in `reads` or `writes` decides; those before it name a group of subcommands.
struct Tool {
    names: &'static str,
    valued: &'static str,
    reads: &'static str,
    writes: &'static str,
}

const KUBECTL: Tool = Tool {
    names: "kubectl oc",
    valued: "-n --namespace --context --cluster --user --kubeconfig -s --server --token --as --as-group -v \
             --request-timeout -l --selector -o --output -c --container -f",
    reads: "get describe logs top explain events diff wait can-i whoami status history config version \
            api-resources cluster-info help kustomize port-forward view-last-applied who-can project",
    writes: "apply create delete edit patch replace scale autoscale set label annotate taint drain cordon \
             uncordon expose run restart undo pause resume approve deny reconcile cp debug attach exec \
             new-app new-project new-build start-build cancel-build rollback latest retry cancel idle tag \
             import-image prune policy upgrade",
};

const DOCKER: Tool = Tool {
    names: "docker podman nerdctl docker-compose podman-compose crictl",
    valued: "-H --host -c --context --config -l --log-level -f --file -p --project-name --profile -e --env \
             -u --user -w --workdir --env-file",
    reads: "ps ls list logs inspect images top stats events info version history port diff df search help",
    writes: "run create start stop restart kill pause unpause rm rmi rmp remove prune update rename commit \
             build push pull tag load import cp up down scale deploy rollback connect disconnect init join \
             leave reset",
};

const TOOLS: [Tool; 6] = [
    KUBECTL,
    DOCKER,
    Tool {
        names: "helm",
        valued: "-n --namespace --kube-context --kubeconfig",
        reads: "list ls status get history hist show template search lint diff repo env version help",
        writes: "install upgrade uninstall delete del un rollback push test",
    },
    Tool {
        names: "systemctl supervisorctl",
        valued: "-H --host -M --machine -p --property -t --type -n -o -c",
        reads: "status show cat is-active is-enabled is-failed list-units list-dependencies help tail",
        writes: "start stop restart reload try-restart reload-or-restart try-reload-or-restart force-reload \
                 condrestart kill enable disable reenable mask unmask isolate edit revert preset link clean \
                 freeze thaw set-property set-default set-environment reset-failed daemon-reload \
                 daemon-reexec reboot poweroff halt suspend hibernate kexec rescue emergency shutdown",
    },
    Tool {
        names: "service rc-service",
        valued: "",
        reads: "",
        writes: "start stop restart reload force-reload try-restart condrestart --full-restart",
    },
    Tool {
        names: "terraform tofu terragrunt",
        valued: "",
        reads: "plan show list output pull validate version graph providers select",
        writes: "apply destroy import refresh taint untaint force-unlock rm mv push replace-provider new \
                 delete test",
    },
];

const CLOUD_VALUED: &str = "--profile --region --output --query --endpoint-url --ca-bundle --color \
    --cli-read-timeout --cli-connect-timeout --project --zone --format --filter --account --configuration \
    --subscription --resource-group --name --exclude --include -g -n -o";
const CLOUD_READS: &str = "describe list get show read tail ls cat search query wait help";
const CLOUD_WRITES: &str = "create delete update set add remove start stop restart reset resize deploy patch \
    put import enable disable attach detach suspend resume scale upgrade rollback failover promote restore \
    deallocate redeploy reimage purge cancel invoke call execute submit publish upload move swap replace \
    rotate regenerate renew destroy apply assign abandon recreate reboot ssh scp rm mv cp rsync";
const AWS_READS: &str = "describe list get head lookup search filter query scan select tail wait ls help \
    batch-get batch-describe validate simulate estimate check test-metric-filter presign decode assume-role \
    start-query stop-query start-live-tail update-kubeconfig download generate-db-auth-token";

/// The subcommand that changes something.
pub fn change(program: &str, args: &[&str]) -> Option<String> {
    let is_rehearsal = |arg: &&str| among(arg, "--help --dry-run --dry-run=client --dry-run=server --dryrun");
    if args.iter().take_while(|&&arg| arg != "--").any(is_rehearsal) {
        return None;
    }
    match program {
        "aws" => aws(&operands(args, CLOUD_VALUED)),
        "az" if args.first() == Some(&"rest") => value_of(args, "--method")
            .or_else(|| value_of(args, "-m"))
            .filter(|method| super::http::writes(method))
            .map(|method| format!("rest --method {method}")),
        "gcloud" | "az" => {
            let words = operands(args, CLOUD_VALUED);
            // These choose what later commands read, and change only local files.
            if words.first().is_some_and(|group| among(group, "config auth account extension")) {
                return None;
            }
            let is_verb = |word: &&str| begins(word, CLOUD_READS) || begins(word, CLOUD_WRITES);
            // The first word is a group, even where it looks like a verb: `gcloud deploy releases list`.
            let at = 1 + words.iter().skip(1).position(is_verb)?;
            begins(words[at], CLOUD_WRITES).then(|| words[..=at].join(" "))
        }
        "gsutil" => operands(args, "-o -h -u")
            .first()
            .filter(|verb| among(verb, "rm mv mb rb rsync setmeta"))
            .map(|&verb| verb.to_owned()),
        "reboot" | "shutdown" | "poweroff" | "halt" => Some(args.join(" ")),
        _ => {
            let tool = TOOLS.iter().find(|tool| among(program, tool.names))?;
            let words = operands(args, tool.valued);
            let at = words.iter().position(|word| among(word, tool.reads) || among(word, tool.writes))?;
            among(words[at], tool.writes).then(|| words[..=at].join(" "))
        }
    }
}

/// The command that `kubectl exec` or `docker exec` runs in a container, which is judged like any other.
pub fn executed<'a>(program: &str, args: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let tool = [KUBECTL, DOCKER].into_iter().find(|tool| among(program, tool.names))?;
    let mut rest = after_options(args, tool.valued);
    if let ["compose" | "container", inner @ ..] = rest {
        rest = after_options(inner, tool.valued);
    }
    let ["exec" | "rsh", rest @ ..] = rest else { return None };
    Some(after_options(after_options(rest, tool.valued).get(1..)?, tool.valued))
}

/// AWS has too many verbs that write to list them, so whatever is not known to read is refused.
fn aws(words: &[&str]) -> Option<String> {
    match words {
        ["configure" | "help", ..] => None,
        ["s3", "cp" | "sync", _, to, ..] if !to.starts_with("s3://") => None,
        [service, operation, ..] if !begins(operation, AWS_READS) => Some(format!("{service} {operation}")),
        _ => None,
    }
}

/// Whether `word` is one of `verbs`, alone or before a hyphen.
fn begins(word: &str, verbs: &str) -> bool {
    verbs
        .split_ascii_whitespace()
        .any(|verb| word.strip_prefix(verb).is_some_and(|rest| rest.is_empty() || rest.starts_with('-')))
}
