//! Decides which scripts a replay leaves out, and which look like deployments.

use crate::{shell, system_packages};

/// Bash that lets a script go on past the commands in it that need root. Child shells inherit it.
pub(crate) const SHIMS: &str = include_str!("omission.sh");

const CONTAINER_PROGRAMS: &[&str] = &["docker", "docker-compose", "podman", "buildah", "nerdctl"];
/// Programs that send a coverage report to a service.
const COVERAGE_UPLOADERS: &[&str] = &["coveralls", "codecov", "codecovcli", "goveralls"];
/// Commands that do none of a script's work.
const IDLE_COMMANDS: &[&str] =
    &["echo", "printf", "set", "true", ":", "sleep", "fi", "done", "}", "[", "[[", "for", "break"];
/// Programs that act on the machine itself when `sudo` runs them.
const ADMINISTRATION: &[&str] = &[
    "systemctl",
    "service",
    "sysctl",
    "dpkg",
    "snap",
    "update-alternatives",
    "locale-gen",
    "update-locale",
    "ldconfig",
    "modprobe",
    "mount",
    "swapon",
    "swapoff",
    "useradd",
    "usermod",
    "udevadm",
    "rm",
];

/// Programs, each with the leading operands that make it publish something.
const PUBLISHING: &[(&str, &[&str])] = &[
    (
        "npm pnpm yarn bun deno jsr cargo poetry uv hatch flit pdm maturin lerna changeset vsce ovsx",
        &["publish"],
    ),
    ("yarn", &["npm publish"]),
    ("twine", &["upload"]),
    ("gem docker podman buildah nuget helm", &["push"]),
    ("dotnet", &["nuget push"]),
    ("gh glab", &["release create", "release upload"]),
    ("release-cli", &["create"]),
    ("kubectl oc", &["apply", "rollout", "set image"]),
    ("helm", &["install", "upgrade"]),
    ("terraform tofu terragrunt", &["apply", "destroy"]),
    ("pulumi", &["up", "destroy"]),
    ("mvn mvnw fly flyctl firebase netlify vercel wrangler serverless sls cdk sam kamal", &["deploy"]),
    ("gradle gradlew", &["publish"]),
    ("gcloud", &["app deploy", "run deploy", "functions deploy"]),
    ("mkdocs", &["gh-deploy"]),
];
/// Words that may mean a deployment in a program's name, a task's or a job's.
const DEPLOYMENT_WORDS: &[&str] =
    &["deploy", "deploys", "deployment", "publish", "release", "promote", "rollout", "rollback", "provision"];
/// Programs whose usual work is on another machine.
const REMOTE_PROGRAMS: &[&str] = &[
    "kubectl",
    "oc",
    "ssh",
    "scp",
    "sftp",
    "lftp",
    "rsync",
    "ansible-playbook",
    "aws",
    "gcloud",
    "gsutil",
    "az",
    "heroku",
    "dpl",
    "flyctl",
    "vercel",
    "netlify",
    "wrangler",
    "argocd",
    "helmfile",
    "goreleaser",
    "fastlane",
];
/// Programs whose operands are text or paths, and say nothing of what a script does.
const FILE_PROGRAMS: &[&str] = &[
    "cat", "cd", "cp", "mv", "ls", "rm", "mkdir", "grep", "sed", "test", "git", "cmake", "tar", "chmod",
    "find",
];

/// Why a script cannot be run here, as a clause such as "it needs Docker".
pub(crate) fn reason_to_leave_out(script: &str) -> Option<String> {
    let commands = commands(script);
    if let Some(command) = commands.iter().find_map(Command::publication) {
        return Some(format!("it publishes with `{command}`"));
    }
    let uploads = |command: &Command| COVERAGE_UPLOADERS.contains(&command.program.as_str());
    if !commands.is_empty() && commands.iter().all(uploads) {
        return Some("it only uploads a coverage report".to_owned());
    }
    let is_container_command = |command: &Command| CONTAINER_PROGRAMS.contains(&command.program.as_str());
    if commands.iter().any(|command| is_container_command(command) && !command.operands().is_empty()) {
        return Some("it needs Docker".to_owned());
    }
    let administers = commands.iter().any(Command::is_administration);
    let is_root_only =
        administers && only_sets_up_the_machine(script) && system_packages::installed_by(script).is_empty();
    is_root_only.then(|| "it needs root".to_owned())
}

/// Whether all that a script does is to manage system packages or the machine itself.
pub(crate) fn only_sets_up_the_machine(script: &str) -> bool {
    let commands = commands(script);
    let sets_up = |command: &Command| {
        command.is_administration() || system_packages::MANAGERS.contains(&command.program.as_str())
    };
    !commands.is_empty() && commands.iter().all(sets_up)
}

/// What suggests that a script deploys something, as a clause. When in doubt, it says so.
pub(crate) fn deployment_sign(script: &str) -> Option<String> {
    let sign = |command: &Command| command.publication().or_else(|| command.possible_deployment());
    commands(script).iter().find_map(sign).map(|command| format!("it runs `{command}`"))
}

/// The word in a job's, a stage's or a task's name that suggests a deployment.
pub(crate) fn deployment_word(name: &str) -> Option<&'static str> {
    let mut words = String::new();
    let mut follows_lowercase = false;
    for letter in name.chars() {
        if follows_lowercase && letter.is_ascii_uppercase() {
            words.push(' ');
        }
        follows_lowercase = letter.is_ascii_lowercase();
        words.push(letter.to_ascii_lowercase());
    }
    let mut words = words.split(|c: char| !c.is_ascii_alphabetic());
    words.find_map(|word| DEPLOYMENT_WORDS.iter().copied().find(|known| *known == word))
}

struct Command {
    /// The program's name without its folder.
    program: String,
    arguments: Vec<String>,
    has_sudo: bool,
}

fn commands(script: &str) -> Vec<Command> {
    let read = |words: Vec<String>| {
        let has_sudo = words.first().is_some_and(|word| word == "sudo");
        let is_prefix = |word: &String| word == "sudo" || word.starts_with('-') || word.contains('=');
        let mut words = words.into_iter().skip_while(is_prefix);
        let program = words.next()?.rsplit('/').next()?.to_owned();
        Some(Command { program, arguments: words.collect(), has_sudo })
    };
    let commands = shell::commands(script).into_iter().filter_map(read);
    commands.filter(|command| !IDLE_COMMANDS.contains(&command.program.as_str())).collect()
}

impl Command {
    fn operands(&self) -> Vec<&str> {
        let arguments: Vec<_> = self.arguments.iter().map(String::as_str).collect();
        let valued = [
            "-C",
            "-c",
            "-n",
            "-s",
            "-p",
            "--namespace",
            "--context",
            "--filter",
            "--profile",
            "--config",
            "--configuration",
            "--buildtype",
            "--preset",
            "--target",
        ];
        shell::operands(&arguments, &valued)
    }

    fn is_administration(&self) -> bool {
        self.has_sudo && ADMINISTRATION.contains(&self.program.as_str())
    }

    fn is_rehearsal(&self) -> bool {
        self.arguments.iter().any(|word| word.starts_with("--dry") || word == "--help" || word == "--version")
    }

    /// The command's first words, if it plainly publishes something.
    fn publication(&self) -> Option<String> {
        if self.is_rehearsal() {
            return None;
        }
        let operands = self.operands();
        let (program, operands) = match operands.split_first() {
            Some((tool, rest)) if self.program.starts_with("python") || self.program == "uvx" => {
                (*tool, rest)
            }
            _ => (self.program.as_str(), operands.as_slice()),
        };
        if program == "semantic-release" || (program == "git" && operands.first() == Some(&"push")) {
            return Some(if program == "git" { "git push" } else { program }.to_owned());
        }
        // Maven and Gradle take several goals in any order.
        let takes_goals = program.starts_with("mvn") || program.starts_with("gradle");
        let rows =
            PUBLISHING.iter().filter(|(programs, _)| programs.split(' ').any(|known| known == program));
        let verb = rows.flat_map(|(_, verbs)| *verbs).find(|verb| {
            operands.starts_with(&verb.split(' ').collect::<Vec<_>>())
                || (takes_goals && operands.contains(verb))
        })?;
        Some(format!("{program} {verb}"))
    }

    /// The command's first words, if it might deploy something or migrate a real database.
    fn possible_deployment(&self) -> Option<String> {
        let program = self.program.as_str();
        if self.is_rehearsal() || FILE_PROGRAMS.contains(&program) {
            return None;
        }
        let pushes = self.arguments.iter().any(|word| word == "--push");
        if pushes || REMOTE_PROGRAMS.contains(&program) || deployment_word(program).is_some() {
            return Some(program.to_owned());
        }
        // A script's name counts, but not a folder such as `target/release`.
        let names = self.operands().into_iter().take(4).filter_map(|operand| operand.rsplit('/').next());
        let is_sign = |name: &&str| deployment_word(name).is_some() || name.contains("migrat");
        let name = names.filter(|name| !name.contains("test") && !name.contains("check")).find(is_sign)?;
        Some(format!("{program} {}", name.chars().take(60).collect::<String>()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_coverage_upload_is_left_out_unless_its_step_does_more() {
        assert!(reason_to_leave_out("coveralls --service=github").is_some());
        assert_eq!(reason_to_leave_out("pytest --cov && codecov"), None);
    }
}
