//! Runs a job's steps inside a service, so that a process which one step starts lives until the job ends.
//!
//! A sandboxed command takes its processes with it when it ends. So each step is handed to a small server
//! that is started with the job's services, and the command only waits for it and passes its output on.

use pitcrew_sandbox::Command;

/// The service. It reads the name of a step's folder from a pipe, and runs the program in that folder.
pub(crate) const SERVER: &str = r#"mkdir -p /tmp/.steps
mkfifo /tmp/.steps/requests
exec 3<>/tmp/.steps/requests
set +e
while read -r step <&3; do
  { bash "$step/program" </dev/null >>"$step/output" 2>&1; echo $? >"$step/status"; } 3<&- &
done &"#;

const CLIENT: &str = r#"step=$(mktemp -d /tmp/.steps/XXXXXX) && cat >"$step/program" && : >"$step/output" || exit
exec 3<"$step/output"
echo "$step" >/tmp/.steps/requests
until [ -s "$step/status" ]; do
  cat <&3
  sleep 0.1
done
cat <&3
exit "$(<"$step/status")""#;

/// A command that has the server run a program, and prints and exits as that does.
pub(crate) fn command_for(program: &str) -> Command<'_> {
    Command { input: program.as_bytes(), ..Command::new(CLIENT) }
}
