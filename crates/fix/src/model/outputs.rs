//! Leaves the whole output of each failed check in a file that the model can search.

use pitcrew_sandbox::Command;

use crate::{
    Checks, FixError,
    workspace::{FailedOutput, Workspace},
};

pub const FOLDER: &str = "/tmp/checks";

/// Writes each output under its check's number in `all`, and returns a line for the model on each.
pub async fn save(
    workspace: &Workspace<'_>,
    all: &Checks,
    outputs: Vec<FailedOutput>,
) -> Result<String, FixError> {
    let (script, mut lines) = (format!(r#"mkdir -p {FOLDER} && cat > "$1""#), String::new());
    for (check, output) in outputs {
        let number = all.0.iter().position(|known| known.is_same_as(&check)).map_or(0, |at| at + 1);
        let path = format!("{FOLDER}/{number}.log");
        let save = Command { arguments: &[&path], input: output.as_bytes(), ..Command::new(&script) };
        if workspace.sandbox.run(save).await?.exit.passed() {
            lines += &format!(
                "\n[The whole output of {:?} is in {path}.]",
                check.title().lines().next().unwrap_or_default()
            );
        }
    }
    Ok(lines)
}
