//! Makes one job's plan: its toolchains, services, checkout, variables and lines.

use std::sync::Arc;

use super::{
    context::{Context, quoted},
    inheritance::flattened,
    lines::{self, Line},
    order::{caches, is_only_read},
    variables::{Environment, Variables},
};
use crate::{
    CheckoutNeeds, Problem, Service, ToolRequest, image,
    job::{Exchange, KeptFiles, PlanSteps},
    omission, shell,
    yaml::Node,
};

const MAX_SERVICES: usize = 20;
const MAX_KEPT_PATHS: usize = 100;
/// How much of `.gitattributes` is searched for LFS patterns.
const MAX_ATTRIBUTES_BYTES: usize = 64 * 1024;
/// Keys that keep a job from being replayed.
const OBSTACLES: [(&str, &str); 4] = [
    ("trigger", "it starts another pipeline"),
    ("environment", "it deploys to an environment"),
    ("run", "it has `run` steps, which are not supported"),
    ("inputs", "it has job inputs, which are not supported"),
];
/// Words in a runner's tag or an image's name.
const OTHER_SYSTEMS: [(&str, &[&str]); 3] = [
    ("Windows", &["windows", "win", "windowsservercore", "servercore", "nanoserver", "powershell"]),
    ("macOS", &["macos", "mac", "macosx", "osx", "darwin", "xcode"]),
    ("BSD", &["freebsd", "openbsd", "netbsd"]),
];

/// The steps of one GitLab job.
#[derive(Debug)]
pub(crate) struct Plan {
    pub(super) tools: Vec<ToolRequest>,
    pub(super) environment: Environment,
    pub(super) lines: Vec<Line>,
}

/// `defined` are the definition's own variables, and `foreign` the includes that were not read.
pub(super) fn of(
    context: &Context,
    job: &Node,
    predefined: &Variables,
    defined: &Variables,
    foreign: &[String],
) -> Result<crate::Plan, Problem> {
    if let Some((node, cause)) = OBSTACLES.iter().find_map(|(key, cause)| Some((job.get(key)?, *cause))) {
        return Err(node.problem(cause));
    }
    if job.get("script").is_none() {
        return Err(job.problem(match foreign {
            [] => "it has no `script`",
            _ => "its `script` is in an include that is not in the repository",
        }));
    }
    let expand = |variables: &Variables| {
        let environment = variables.expand().map_err(|cause| job.problem(cause))?;
        context.spend(environment.bytes).map_err(|cause| job.problem(cause))?;
        Ok(environment)
    };
    let mut variables = predefined.clone();
    let image = job.get("image").and_then(image_name);
    image.inspect(|image| variables.set("CI_JOB_IMAGE", image));
    let variables = variables.with(defined);
    let environment = expand(&variables)?;
    let image = image.map(|image| environment.substitute(image));
    check_system(job, image.as_deref(), &environment)?;

    let lines = lines::of(job)?;
    if lines
        .iter()
        .all(|line| line.reason_to_leave_out.is_some() || omission::only_sets_up_the_machine(&line.text))
    {
        let reason = lines
            .last()
            .map(|line| line.reason_to_leave_out.as_deref().unwrap_or("it only installs packages"));
        return Err(job.problem(reason.unwrap_or("its `script` is empty")));
    }

    let mut gaps: Vec<_> = foreign.iter().map(|source| format!("the include {source}")).collect();
    let mut tools = image.as_deref().map_or(Vec::new(), image::tools);
    // A job with no image runs on whatever its runner has.
    let has_unknown_image = tools.is_empty();
    if let Some(image) = image.filter(|_| has_unknown_image) {
        tools = image::tools_named_in(&image);
        gaps.push(format!("the image {}", quoted(&image)));
    }
    let uses_yarn = context.files.exists("yarn.lock") || lines.iter().any(|line| line.text.contains("yarn"));
    tools.retain(|request| request.tool != "yarn" || uses_yarn);
    let mut services = Vec::new();
    for (node, count) in job.get("services").map_or(Vec::new(), flattened).into_iter().zip(1..) {
        if count > MAX_SERVICES {
            return Err(node.problem(format!("the job has more than {MAX_SERVICES} services")));
        }
        let name = image_name(node).ok_or_else(|| node.problem("a service must have a name"))?;
        let name = environment.substitute(name);
        match service(node, &name, &expand(&variables.with(&Variables::of(node)?))?, predefined) {
            Some(service) => services.push(service),
            None => gaps.push(format!("the service {}", quoted(&name))),
        }
    }
    let checkout = checkout_needs(context, &environment, &lines);
    let exchange = Exchange { kept: kept_files(job, &environment), ..Exchange::default() };
    let steps = PlanSteps::Gitlab(Arc::new(Plan { tools: tools.clone(), environment, lines }));
    Ok(crate::Plan {
        checkout,
        services,
        tools,
        gaps,
        has_unknown_image,
        // The lines after one that starts a process share its step.
        leaves_processes: false,
        steps,
        exchange,
        needed: Vec::new(),
        leg_name: None,
    })
}

/// The paths of a job's artifacts and of the caches that it writes.
fn kept_files(job: &Node, environment: &Environment) -> KeptFiles {
    let texts = |list: Option<&Node>| -> Vec<_> {
        let texts = list.map_or(Vec::new(), flattened).into_iter().filter_map(Node::text);
        texts.take(MAX_KEPT_PATHS).map(|path| environment.substitute(path)).collect()
    };
    let artifacts = job.get("artifacts");
    let owners = artifacts.into_iter().chain(caches(job).filter(|cache| !is_only_read(cache)));
    KeptFiles {
        paths: owners.flat_map(|owner| texts(owner.get("paths"))).take(MAX_KEPT_PATHS).collect(),
        variable_files: texts(artifacts.and_then(|artifacts| artifacts.get("reports")?.get("dotenv"))),
    }
}

fn image_name(node: &Node) -> Option<&str> {
    node.text().or(node.text_of("name"))
}

fn check_system(job: &Node, image: Option<&str>, environment: &Environment) -> Result<(), Problem> {
    let check = |node: &Node, name: &str| {
        let name = name.to_ascii_lowercase();
        let has = |word: &&str| name.split(|c: char| !c.is_ascii_alphabetic()).any(|part| part == *word);
        match OTHER_SYSTEMS.iter().find(|(_, words)| words.iter().any(has)) {
            Some((system, _)) => Err(node.problem(format!("it runs on {system}"))),
            None => Ok(()),
        }
    };
    for tag in job.get("tags").map_or(Vec::new(), flattened) {
        check(tag, &environment.substitute(tag.text().unwrap_or_default()))?;
    }
    // An image's name may tell its target, as a cross compiler's does. Only these tell its own system.
    match (job.get("image"), image) {
        (Some(node), Some(image)) if image.contains("servercore") || image.contains("nanoserver") => {
            check(node, image)
        }
        _ => Ok(()),
    }
}

fn service(node: &Node, image: &str, environment: &Environment, predefined: &Variables) -> Option<Service> {
    let (kind, version) = image::service(image)?;
    let aliases = environment.substitute(node.text_of("alias").unwrap_or_default());
    let (name, _) = image::split(image);
    let mut host_names: Vec<_> = aliases.split([',', ' ']).map(str::to_owned).collect();
    host_names.extend([name.replace('/', "__"), name.replace('/', "-")]);
    let is_host_letter = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    host_names.retain(|name| !name.is_empty() && name.chars().all(is_host_letter));
    host_names.dedup();
    let names = environment.names().filter(|name| predefined.get(name).is_none() && *name != "CI_JOB_IMAGE");
    let variables = names.filter_map(|name| Some((name.to_owned(), environment.get(name)?))).collect();
    Some(Service { kind, version, host_names, port: image::default_port(kind), variables })
}

fn checkout_needs(context: &Context, environment: &Environment, lines: &[Line]) -> CheckoutNeeds {
    let setting = |name| environment.get(name).unwrap_or_default();
    let commands: Vec<_> = lines.iter().flat_map(|line| shell::commands(&line.text)).collect();
    let runs_git = |verbs: &[&str]| {
        commands
            .iter()
            .any(|words| words[0] == "git" && words.iter().any(|word| verbs.contains(&word.as_str())))
    };
    let depth = environment.get("GIT_DEPTH").map(|depth| depth.parse::<u32>().unwrap_or(0));
    let tags = depth == Some(0)
        || setting("GIT_FETCH_EXTRA_FLAGS").contains("--tags")
        || runs_git(&["describe", "--tags", "--unshallow"]);
    // The runner fetches LFS files unless it is told not to.
    let attributes = context.files.read(".gitattributes").unwrap_or_default();
    let has_lfs = String::from_utf8_lossy(&attributes[..attributes.len().min(MAX_ATTRIBUTES_BYTES)])
        .contains("filter=lfs");
    CheckoutNeeds {
        history: tags || depth.map_or_else(|| runs_git(&["log", "rev-list"]), |depth| depth > 1),
        tags,
        submodules: ["normal", "recursive"].contains(&setting("GIT_SUBMODULE_STRATEGY").as_str())
            || runs_git(&["submodule"]),
        lfs: (has_lfs && !["1", "true"].contains(&setting("GIT_LFS_SKIP_SMUDGE").as_str()))
            || runs_git(&["lfs"]),
    }
}
