//! Finds the failed line in a GitLab job's log: the last one that its script started.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::output::{FailedStepLog, OpenStep};

/// How the runner starts its echo of a command. The colour tells it from the `$ ` that Yarn prints.
static COMMAND_ECHO: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\x1b\[32;1m\$ ").expect("a valid pattern"));
static SECTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)section_(start|end):\d+:([\w.-]+)(?:\[[^\]]*\])?\r?").expect("a valid pattern")
});
/// What the runner says after the script. A log without sections shows the script's end by nothing else.
const LATER_STAGES: [&[u8]; 4] = [
    b"ERROR: Job failed",
    b"Running after_script",
    b"Uploading artifacts for failed job",
    b"Cleaning up project directory",
];

#[derive(Debug, Default)]
pub(super) struct Steps {
    current: Option<OpenStep>,
    /// Whether the lines are the runner's echo of a command of several lines, in a section of its own.
    is_in_echo: bool,
    is_past_script: bool,
    colours_commands: bool,
}

impl Steps {
    /// `coloured` and `plain` are one line without its timestamp. It `continues` a line that had no end.
    pub fn read(&mut self, coloured: &[u8], plain: &[u8], continues: bool) {
        self.is_past_script |=
            self.current.is_some() && LATER_STAGES.iter().any(|stage| plain.starts_with(stage));
        if self.is_past_script {
            return;
        }
        let mut printed = plain;
        let mut has_marker = false;
        for marker in SECTION.captures_iter(plain) {
            let (is_start, name) = (&marker[1] == b"start", &marker[2]);
            has_marker = true;
            self.is_in_echo = is_start && name.starts_with(b"section_script_step_");
            if !is_start && (name == b"step_script" || name == b"build_script") {
                self.is_past_script = true;
                printed = &plain[..marker.get_match().start()];
                break;
            }
        }
        let printed = SECTION.replace_all(printed, b"");

        let has_echo = COMMAND_ECHO.is_match(coloured);
        self.colours_commands |= has_echo;
        // The echo shares its line with the output of a command that printed no last newline.
        let echo = printed.windows(2).position(|pair| pair == b"$ ");
        if let Some(start) = echo.filter(|&start| has_echo || (start == 0 && !self.colours_commands)) {
            let command = &printed[start + 2..];
            let heading = command.strip_suffix(b" # collapsed multi-line command").unwrap_or(command);
            self.current = Some(OpenStep::new(heading));
            return;
        }
        let is_runners_own = self.is_in_echo || (has_marker && printed.is_empty());
        if let Some(step) = self.current.as_mut().filter(|_| !is_runners_own) {
            if continues {
                step.reopen_line();
            }
            step.add_line(&printed);
        }
    }

    pub fn finish(self) -> Vec<FailedStepLog> {
        self.current.map(OpenStep::close).into_iter().collect()
    }
}
