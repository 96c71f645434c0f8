//! Shows a policy to a person as Pitcrew understood it, defaults included.

use std::fmt::{self, Display, Formatter};

use super::problem::printable;
use super::{ALWAYS_PROTECTED, Mode, Policy};

const AS_USUAL: &str = "(as in recent commits)";

impl Display for Mode {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Display for Policy {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let one = |value: &dyn Display| vec![value.to_string()];
        let yes_or_no = |flag: bool| one(if flag { &"yes" } else { &"no" });
        let checks = match self.verification_commands.is_empty() {
            true => one(&"(a replay of the job that failed)"),
            false => self.verification_commands.clone(),
        };
        let hosts = match self.learns_hosts() {
            true => one(&"(those that the replay uses)"),
            false => self.sandbox_network_allow.clone().unwrap_or_default(),
        };
        let rows = [
            ("Version", one(&self.version)),
            ("Mode", one(&self.mode)),
            ("Repairs branches", self.allowed_branches.patterns().to_vec()),
            ("Repairs runs of", [one(&"pushes and pull requests"), self.triggers.clone()].concat()),
            ("May change", self.allowed_file_globs.patterns().to_vec()),
            ("Protected", [self.protected_paths.patterns(), &self.protected_literals].concat()),
            ("Always protected", ALWAYS_PROTECTED.iter().map(ToString::to_string).collect()),
            ("", one(&"and the files that define any CI service's jobs")),
            ("Sets up with", self.setup_commands.clone()),
            ("Services", self.service_commands.clone()),
            ("Verifies with", checks),
            ("Tries first", self.fix_commands.clone()),
            ("Weakened checks", one(if self.refuse_weakened_checks { &"refused" } else { &"named" })),
            ("Hosts asked for", hosts),
            ("Image", self.sandbox_image.iter().cloned().collect()),
            ("Fetches history", yes_or_no(self.fetch_history)),
            ("Ignores workflows", self.ignored_workflows.patterns().to_vec()),
            ("Ignores jobs", self.ignored_jobs.patterns().to_vec()),
            ("Also reruns jobs", self.rerun_jobs.patterns().to_vec()),
            ("Skips labels", self.skip_labels.clone()),
            ("Repairs drafts", yes_or_no(self.repair_drafts)),
            ("Repairs forks", one(if self.repair_forks { &"yes" } else { &"when asked" })),
            ("Variables", self.variables.iter().map(|(name, value)| format!("{name}={value}")).collect()),
            ("Commit subject", self.commit.subject.as_ref().map_or_else(|| one(&AS_USUAL), |it| one(it))),
            ("Signs off", self.commit.sign_off.map_or_else(|| one(&AS_USUAL), yes_or_no)),
            ("Adds labels", self.pull_request.labels.clone()),
            ("Asks for review", self.pull_request.reviewers.clone().unwrap_or(one(&"(the commit's author)"))),
            ("Signs commits", yes_or_no(self.sign_commits)),
            ("Fix branches", one(&format_args!("{}/<branch>/<commit>", self.fix_branch_prefix))),
            ("Attempts per commit", one(&self.max_attempts_per_sha)),
            ("Per failure, a day", one(&self.max_attempts_per_failure)),
            ("Per branch, a day", one(&self.max_attempts_per_branch)),
            ("Largest snapshot", one(&format_args!("{} bytes", self.max_snapshot_bytes))),
            ("GitLab secret token", yes_or_no(self.allow_gitlab_secret_token_fallback)),
            ("Merge needs green CI", yes_or_no(self.auto_merge.require_successful_pipeline)),
            ("Merge deletes branch", yes_or_no(self.auto_merge.delete_source_branch)),
        ];
        let mut lines = Vec::new();
        for (mut label, mut values) in rows {
            if values.is_empty() {
                values.push("(none)".into());
            }
            for value in values {
                lines.push(format!("{label:<22}{}", printable(value.trim_end_matches('\n'))));
                label = "";
            }
        }
        f.write_str(&lines.join("\n"))
    }
}
