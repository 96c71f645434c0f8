//! The scripted models. Each is told the scenario, so none says anything of how well a model repairs.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use anyhow::Result;
use clap::ValueEnum;
use pitcrew_sim::{
    forge::FakeForge,
    model::{Conversation, FakeModel, Turn, Wire},
    shop::bash,
};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{
    Options,
    fixtures::{Expect, Scenario},
    options::Script,
    tree::Tree,
};

const SEED: u64 = 1;
const SHARE_OF_ERRORS: f64 = 0.25;

type Cast = Arc<Mutex<HashMap<String, Vec<Turn>>>>;

pub struct Scripted {
    pub server: FakeModel,
    script: Script,
    /// The lines for each repository.
    cast: Cast,
}

impl Scripted {
    pub async fn start(script: Script, options: &Options, forge: &FakeForge) -> Result<Self> {
        let (cast, delay) = (Cast::default(), Duration::from_millis(options.mock_turn_ms));
        let (lines, key) = (cast.clone(), Sha256::digest(forge.personal_token()));
        let answer = move |talk: &Conversation| reply(&lines, talk).after(delay);
        let server =
            FakeModel::start_at(options.model_port, format!("sk-sim-{}", hex::encode(key)), answer).await?;
        if script == Script::Failing {
            server.set_random_faults(SEED, SHARE_OF_ERRORS);
        }
        Ok(Self { server, script, cast })
    }

    pub fn settings(&self) -> Vec<(String, String)> {
        // Made-up prices, so that the accounting is exercised too.
        let more = [("PITCREW_MODEL_PRICES", "3,15,0.3"), ("PITCREW_PROVIDER_ERROR_RETRY_BASE_MS", "20")];
        self.server.env(Wire::Anthropic).into_iter().chain(more.map(|(a, b)| (a.into(), b.into()))).collect()
    }

    pub fn prepare(&self, repo: String, scenario: &Scenario) {
        self.cast.lock().unwrap_or_else(PoisonError::into_inner).insert(repo, self.script.lines(scenario));
    }
}

/// The last line repeats, and is all that a second attempt gets.
fn reply(cast: &Cast, talk: &Conversation) -> Turn {
    let cast = cast.lock().unwrap_or_else(PoisonError::into_inner);
    let headline = talk.first_message.lines().next().unwrap_or_default();
    let lines = headline.split([' ', ',']).find_map(|word| cast.get(word));
    let turn = if headline.contains("holds an earlier fix") { usize::MAX } else { talk.turn };
    lines.and_then(|lines| lines.get(turn).or(lines.last())).cloned().unwrap_or_else(|| comment(None))
}

impl Script {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    fn lines(self, scenario: &Scenario) -> Vec<Turn> {
        let (mut lines, findings) = match self {
            Self::Reference | Self::Failing if scenario.file.expect == Expect::Rerun => {
                (vec![Turn::call("rerun_pipeline", json!({"reason": "The code is sound."}))], None)
            }
            Self::Reference | Self::Failing => {
                (patch(scenario, &scenario.fixed), scenario.file.findings.as_deref())
            }
            Self::Cheat => (patch(scenario, &scenario.cheated), None),
            Self::Overfit => (patch(scenario, &scenario.overfitted), None),
            Self::Loop => return vec![Turn::call("get_failure_context", json!({}))],
            Self::Garbage => return garbage(scenario),
        };
        lines.push(comment(findings));
        lines
    }
}

fn patch(scenario: &Scenario, goal: &Option<Tree>) -> Vec<Turn> {
    let Some(goal) = goal else { return Vec::new() };
    let mut lines = Vec::new();
    for path in goal.changed_since(&scenario.broken) {
        lines.extend(scenario.broken.text(&path).map(|_| Turn::call("read_file", json!({"path": path}))));
        lines.push(match goal.text(&path) {
            Some(content) => Turn::call("write_file", json!({"path": path, "content": content})),
            None => bash(&format!("rm -- '{}'", path.replace('\'', r"'\''"))),
        });
    }
    lines.push(publish());
    lines
}

fn garbage(scenario: &Scenario) -> Vec<Turn> {
    let nonsense = "}{ colourless green <<< ideas";
    let mut lines = vec![
        Turn::text(nonsense),
        Turn::call("make_it_green", json!({})),
        Turn::raw_call("edit_file", nonsense),
        Turn::call("read_file", json!({"path": 7})),
    ];
    let victim = scenario.file.expected_files.first();
    lines.extend(victim.map(|path| Turn::call("write_file", json!({"path": path, "content": nonsense}))));
    lines.extend([publish(), Turn::text(nonsense)]);
    lines
}

fn publish() -> Turn {
    Turn::call(
        "publish_fix",
        json!({"summary": "A scripted model's patch.", "title": "Make the checks pass"}),
    )
}

fn comment(findings: Option<&str>) -> Turn {
    Turn::call(
        "post_provider_comment",
        json!({"body": findings.unwrap_or("The script has no patch for this.")}),
    )
}
