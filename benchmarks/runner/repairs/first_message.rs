//! Whether the model's first message holds a scenario's cause.

use super::fixtures::Scenario;

/// The most bytes of a first message.
pub const MAX_BYTES: usize = 24_000;

/// Returns the lines of the cause that the message lacks. The cause is each line of CI's failed step that speaks of an
/// error, and each line that the branch added to a file that must be fixed.
pub fn lacks(message: &str, scenario: &Scenario, ci_log: &str) -> Vec<String> {
    let failed_step = ["##[endgroup]\n", "\n$ "]
        .iter()
        .find_map(|start| ci_log.rsplit_once(start))
        .map_or(ci_log, |it| it.1);
    let is_error =
        |line: &&str| ["error", "fail", "panicked"].iter().any(|word| line.to_lowercase().contains(word));
    // The last line is the runner's own.
    let errors = failed_step.lines().rev().skip(1).filter(is_error);
    let added = scenario.file.expected_files.iter().flat_map(|path| {
        let (before, after) =
            (scenario.project.clean.text(path).unwrap_or_default(), scenario.broken.text(path));
        after.unwrap_or_default().lines().filter(move |line| !before.contains(line))
    });
    let cause = errors.chain(added).map(|line| pitcrew_logs::clean(line.as_bytes()).trim().to_owned());
    cause.filter(|line| !message.contains(line)).collect()
}
