//! Writes the bash program that runs one `run` step as GitHub's runner would.

use std::collections::BTreeMap;

use super::{layout::Layout, quoting};
use crate::{
    Script,
    github::expression::{Text, Value, json},
    omission,
    shell::quote,
};

/// The variables that name the files which are read after a step, in the order of [`Script::result_files`].
const RESULT_VARIABLES: [&str; 3] = ["GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT"];
const UNREAD_VARIABLES: [&str; 2] = ["GITHUB_STEP_SUMMARY", "GITHUB_STATE"];

/// A `run` step with its expressions evaluated.
pub(super) struct Command<'a> {
    pub key: &'a str,
    pub text: Text,
    pub shell: Text,
    pub working_directory: String,
    pub variables: BTreeMap<String, Text>,
    /// The folders that go before `PATH`, the latest last.
    pub path: &'a [String],
    /// The contexts, of which `github` and `runner` become variables.
    pub contexts: &'a Value,
}

/// The script, or the reason to leave the step out.
pub(super) fn write(command: Command, layout: &Layout) -> Result<Script, String> {
    let as_code = || "it would run text from the event as code".to_owned();
    let shell = command.shell.as_str().trim();
    let is_posix = shell.is_empty() || program(shell).ends_with("sh");
    if command.shell.has_untrusted_part() || (command.text.has_untrusted_part() && !is_posix) {
        return Err(as_code());
    }
    let (text, event_variables) = quoting::protect(&command.text).ok_or_else(as_code)?;
    let (template, extension) = invocation(shell, &text)?;
    let file_name = |suffix: &str| format!("step-{}.{suffix}", command.key);
    let result_name = |variable: &str| file_name(&variable.trim_start_matches("GITHUB_").to_lowercase());

    let mut variables = runner_variables(command.contexts);
    let mut lines = prepare_runner(command.contexts, layout);
    for variable in RESULT_VARIABLES.into_iter().chain(UNREAD_VARIABLES) {
        let path = layout.in_runner(&result_name(variable));
        lines.push(format!(": > {}", quote(&path)));
        variables.insert(variable.to_owned(), path);
    }
    for (name, value) in &command.variables {
        variables.entry(name.clone()).or_insert_with(|| value.as_str().replace('\0', ""));
    }
    variables.extend(event_variables);
    let path = command.path.iter().rev().cloned().chain(variables.remove("PATH"));
    let path: Vec<_> =
        path.map(|folder| folder.trim_matches(':').to_owned()).filter(|folder| !folder.is_empty()).collect();
    lines.push(omission::SHIMS.to_owned());

    lines.push(format!("cd {} || exit 1", quote(&layout.absolute(&command.working_directory))));
    if !path.is_empty() {
        lines.push(format!("export PATH={}:\"$PATH\"", quote(&path.join(":"))));
    }
    // Bash cannot export a name such as `cache-name`, but it passes one on.
    let mut launcher = String::new();
    for (name, value) in &variables {
        if is_identifier(name) {
            lines.push(format!("export {name}={}", quote(value)));
        } else if !name.is_empty() && !name.starts_with('-') && !name.contains(['=', '\0']) {
            launcher.push_str(&format!("env {} ", quote(&format!("{name}={value}"))));
        }
    }

    let file = quote(&layout.in_runner(&file_name(extension)));
    let body =
        format!("printf '%s\\n' {} > {file}\n{launcher}{}", quote(&text), template.replace("{0}", &file));
    Ok(Script {
        text,
        folder: layout.in_repository(&command.working_directory).unwrap_or_default(),
        result_files: RESULT_VARIABLES.map(result_name).to_vec(),
        preamble: lines.join("\n"),
        body,
    })
}

fn program(shell: &str) -> &str {
    shell.split_whitespace().next().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
}

/// The command that runs a script whose path is `{0}`, and the ending of that path.
fn invocation(shell: &str, script: &str) -> Result<(String, &'static str), String> {
    let template = match (shell, program(shell)) {
        (_, "pwsh" | "powershell" | "cmd") => return Err(format!("it needs the shell {}", program(shell))),
        ("", _) => "bash -e {0}".to_owned(),
        ("bash", _) => "bash --noprofile --norc -eo pipefail {0}".to_owned(),
        // Only bash inherits the functions that stand in for these.
        ("sh", _) if ["sudo", "apt", "apk"].iter().any(|word| script.contains(word)) => {
            "bash -e {0}".to_owned()
        }
        ("sh", _) => "sh -e {0}".to_owned(),
        ("python", _) => r#""$(command -v python || echo python3)" {0}"#.to_owned(),
        _ if !shell.contains("{0}") => {
            return Err(format!("its shell `{shell}` is not known and has no `{{0}}`"));
        }
        // A login shell's profile would replace `PATH`.
        (_, "bash") => shell.replacen("bash ", "bash --noprofile ", 1),
        _ => shell.to_owned(),
    };
    let extension = match program(shell) {
        "python" | "python3" => "py",
        "node" => "js",
        _ => "sh",
    };
    Ok((template, extension))
}

fn prepare_runner(contexts: &Value, layout: &Layout) -> Vec<String> {
    let place = |name| quote(&layout.in_runner(name));
    let event = contexts.get("github").and_then(|github| github.get("event")).unwrap_or(&Value::Null);
    let mut lines = vec![
        format!("mkdir -p {} {} {} || exit 1", place("temp"), place("tools"), place("work")),
        format!("printf '%s\\n' {} > {}", quote(json::write(event).as_str()), place("event.json")),
    ];
    // A runner's own workspace holds the job's, under the repository's name.
    let repository = contexts.get("github").map(|github| github.string_of("repository")).unwrap_or_default();
    if let Some((_, name)) = repository.rsplit_once('/') {
        lines.push(format!("ln -sfnT {} {}/{}", quote(&layout.workspace()), place("work"), quote(name)));
    }
    if let Some(link) = layout.link() {
        let parent = link.rsplit_once('/').map_or("/", |(parent, _)| parent);
        let tree = quote(&layout.places.workspace);
        lines.push(format!("mkdir -p {} && ln -sfn {tree} {} || exit 1", quote(parent), quote(&link)));
    }
    lines
}

/// Each scalar of the `github` and `runner` contexts has a variable, such as `GITHUB_REF_NAME`.
fn runner_variables(contexts: &Value) -> BTreeMap<String, String> {
    let mut variables = BTreeMap::from([("GITHUB_ACTIONS".to_owned(), "true".to_owned())]);
    for context in ["github", "runner"] {
        let entries = contexts.get(context).map(Value::entries).unwrap_or_default();
        let scalars = entries.iter().filter(|(_, value)| value.is_scalar());
        variables
            .extend(scalars.map(|(key, value)| (format!("{context}_{key}").to_uppercase(), value.string())));
    }
    variables
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
