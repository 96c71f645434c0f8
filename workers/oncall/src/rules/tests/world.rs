//! Plays a story to the rules, and keeps what they decide as the database would.
//!
//! A story is a list of events, separated by commas. An alert is written `RULE/WHAT/POD`, and time is in minutes.

use std::{collections::HashMap, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use pitcrew_queue::JobId;
use pitcrew_store::{RemediationId, RunId};
use serde_json::json;

use crate::{
    queries::runs::{Cause, Origin, Ruling},
    rules::{
        CommandRecord, Cooldown, Episode, NewTurn, Opening, RunRecord, Subject,
        alerts::{Arrival, Known, Sighting, Wording},
        commands::{CommandId, Ran},
        decisions::{Decision, Terms},
        turns::TurnResult,
    },
};

const SENDER: &str = "the sender's token";
const WATCH: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct World {
    now: DateTime<Utc>,
    last_id: i64,
    runs: Vec<RunRecord>,
    episodes: Vec<Episode>,
    /// When each alert that fires began to.
    starts: HashMap<String, DateTime<Utc>>,
    turns: Vec<Vec<Cause>>,
    told: Vec<String>,
}

struct Wordless;

impl Wording for Wordless {
    fn opening(&self, _: &[usize]) -> (Opening, NewTurn) {
        let opening = Opening { origin: Origin::Alertmanager, is_alert: true, ..Opening::default() };
        (opening, NewTurn::new(Cause::Opening, None))
    }

    fn details(&self, _: &[usize]) -> String {
        String::new()
    }
}

impl World {
    pub fn after(story: &str) -> Self {
        let mut world = Self::default();
        for event in story.split(", ") {
            world.now += TimeDelta::seconds(1);
            world.runs.iter_mut().for_each(|run| run.now = world.now);
            match &event.split(' ').collect::<Vec<_>>()[..] {
                ["wait", minutes] => world.now += TimeDelta::minutes(minutes.parse().unwrap()),
                ["fire", alerts @ ..] => world.notify(alerts, true, false),
                ["end", alerts @ ..] => world.notify(alerts, false, false),
                ["truncated", alerts @ ..] => world.notify(alerts, false, true),
                ["flap", alerts @ ..] => {
                    [false, true].into_iter().for_each(|fires| world.notify(alerts, fires, false))
                }
                words => world.act(words),
            }
        }
        world
    }

    fn notify(&mut self, names: &[&str], is_firing: bool, is_truncated: bool) {
        let sighting = |&name: &&str| {
            let start = *self.starts.entry(name.into()).or_insert(self.now);
            self.starts.retain(|known, _| is_firing || known != name);
            let parts: Vec<_> = name.split('/').take(2).collect();
            let (key, rule) = (parts.join("/"), parts[0].to_owned());
            let subject = Subject { key, topic: rule.clone(), name: rule, ..Subject::default() };
            Sighting { fingerprint: name.into(), starts_at: Some(start), is_firing, is_wanted: true, subject }
        };
        let arrival = Arrival {
            incident_run: None,
            origin: Origin::Alertmanager,
            source: "monitor".into(),
            credential: SENDER,
            alerts: names.iter().map(sighting).collect(),
            is_truncated,
            over_budget: None,
            window: TimeDelta::minutes(30),
            cap: 2,
            wording: &Wordless,
        };
        let (episodes, runs) = (self.episodes.clone(), std::mem::take(&mut self.runs));
        let mut known = Known { now: self.now, episodes, runs, ..Known::default() };
        known.receive(&arrival);
        self.episodes.extend(known.ended_unseen);
        self.runs = known.runs;
        self.save();
    }

    /// Has a worker or a person act on the newest run.
    fn act(&mut self, words: &[&str]) {
        let run = self.runs.last_mut().unwrap();
        let (turn, id) = (
            run.last_turn.unwrap(),
            run.remediations.last().and_then(|it| it.id).unwrap_or(RemediationId(0)),
        );
        let answer = TurnResult { model: Some("scripted".into()), ..TurnResult::default() };
        let proposing = |alerts: &[&str]| {
            let step = json!({"action": "mend", "command": "mend", "alerts": alerts});
            TurnResult { procedure: vec![serde_json::from_value(step).unwrap()], ..answer.clone() }
        };
        let command = CommandId { remediation: id, number: 1, lease: 1 };
        let begun =
            CommandRecord { number: 1, lease: 1, worker: "worker".into(), due_at: self.now, exit: None };
        match words {
            ["begin"] => run.prepare_turn(turn),
            ["answer"] => run.end_turn(turn, answer),
            ["fail"] => {
                run.end_turn(turn, TurnResult { error: Some("no model".into()), ..TurnResult::default() })
            }
            ["propose", alerts @ ..] => run.end_turn(turn, proposing(alerts)),
            ["advise"] => {
                run.end_turn(turn, TurnResult { denial: Some("unlisted".into()), ..proposing(&[]) })
            }
            ["ask"] => _ = run.add_turn(NewTurn::new(Cause::Continue, None), 20),
            ["rule"] => run.rule(Some(Ruling::Useful), "on-call"),
            ["review"] => run.close_watches(),
            ["cool"] => run.remediations[0].held_back_by = Some(Cooldown { id, until: self.now }),
            [verb @ ("approve" | "reject"), how @ ..] => {
                let decision = Decision {
                    approve: *verb == "approve",
                    credential: if how == ["as", "sender"] { SENDER } else { "a person's token" },
                    cooldown_override: (how == ["anyway"]).then_some("it is urgent"),
                    ..Decision::default()
                };
                run.decide(id, decision, Terms { denial: None, cooldown: WATCH, watch: WATCH });
            }
            ["lose"] => {
                run.remediations[0].commands = vec![begun];
                run.lose_command(id, 1);
            }
            ["run"] => {
                run.remediations[0].commands = vec![begun];
                run.finish_command(command, &Ran { exit: 0, ms: 1, output: String::new() });
                run.end_remediation(id, crate::queries::remediations::State::Executed, "it ran");
            }
            _ => panic!("{words:?}"),
        }
        run.settle();
        self.save();
    }

    fn save(&mut self) {
        self.turns.resize(self.runs.len(), Vec::new());
        let mut next_id = || {
            self.last_id += 1;
            self.last_id
        };
        for (run, turns) in self.runs.iter_mut().zip(&mut self.turns) {
            let changes = std::mem::take(&mut run.changes);
            run.id.get_or_insert_with(|| RunId(next_id()));
            if let Some(turn) = changes.new_turn {
                run.last_turn = Some(JobId(next_id()));
                turns.push(turn.cause);
            }
            for remediation in &mut run.remediations {
                remediation.id.get_or_insert_with(|| RemediationId(next_id()));
            }
            for episode in changes.episodes {
                self.episodes.retain(|it| {
                    (&it.fingerprint, it.starts_at) != (&episode.fingerprint, episode.starts_at)
                });
                self.episodes.push(Episode { run_id: run.id, ..episode });
            }
            self.told.extend(changes.notices.into_iter().map(|notice| notice.status));
        }
    }

    /// The causes of each run's turns.
    pub fn turns(&self) -> String {
        let of_run = |causes: &Vec<Cause>| {
            causes.iter().map(|cause| format!("{cause:?}")).collect::<Vec<_>>().join(" ")
        };
        self.turns.iter().map(of_run).collect::<Vec<_>>().join("; ")
    }

    pub fn card(&self) -> String {
        let card = &self.runs[0].card;
        card.verified_by.as_ref().map_or(card.state.to_string(), |by| format!("{} by {by}", card.state))
    }

    pub fn remediations(&self) -> String {
        self.runs[0].remediations.iter().map(|it| it.state.to_string()).collect::<Vec<_>>().join(" ")
    }

    pub fn outcome(&self) -> String {
        format!("{}; told {}", self.runs[0].remediations[0].outcome.unwrap(), self.told.join(" "))
    }
}
