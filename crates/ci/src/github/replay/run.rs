//! Turns a `run` step into a script, unless it has to be left out.

use super::{
    frame::Owner,
    script::{self, Command},
    state::{Awaited, Replay},
    turn::{Omission, Turn},
};
use crate::{
    Action, Problem,
    github::{expression::Text, secrets},
    omission, processes,
};

impl Replay {
    pub(super) fn run(&mut self, turn: &Turn) -> Result<Action, Omission> {
        let key = self.key();
        let command = Command {
            key: &key,
            text: turn.scope.value_of(turn.node, "run")?.text(),
            shell: self.setting(turn, "shell")?,
            working_directory: self.setting(turn, "working-directory")?.as_str().to_owned(),
            variables: self.environment(&turn.variables),
            path: &self.path,
            contexts: &turn.scope.contexts,
        };
        // Event text must not sway what is decided about the commands.
        let parts = command.text.parts().into_iter();
        let text: String =
            parts.map(|(part, is_untrusted)| if is_untrusted { "$TEXT" } else { part }).collect();
        let is_check = self.frame.owner != Owner::StandIn { is_check: false };
        if is_check && self.survey.deployment_sign.is_none() {
            self.survey.deployment_sign = omission::deployment_sign(&text);
        }
        let reason = omission::reason_to_leave_out(&text)
            .or_else(|| secrets::reason_to_leave_out(turn.node, Some(&text), &turn.scope));
        if let Some(reason) = reason {
            return Err(Omission(reason));
        }

        let script = script::write(command, &self.layout).map_err(Omission)?;
        self.survey.runs_a_check |= is_check && !omission::only_sets_up_the_machine(&text);
        self.survey.leaves_processes |= processes::leaves_process(&text);
        self.awaited = Some(Awaited::Script { may_fail: turn.scope.is_set(turn.node, "continue-on-error") });
        Ok(Action::Run(script))
    }

    /// A key of the step, or else of the `defaults`, which do not reach into actions.
    fn setting(&self, turn: &Turn, key: &str) -> Result<Text, Problem> {
        let owners =
            [&self.plan.job, &self.plan.workflow].into_iter().filter(|_| self.frame.owner == Owner::Job);
        let defaults = owners.filter_map(|owner| owner.get("defaults")?.get("run"));
        let node = [turn.node].into_iter().chain(defaults).find_map(|map| map.get(key));
        node.map_or(Ok(Text::default()), |node| Ok(turn.scope.value(node)?.text()))
    }
}
