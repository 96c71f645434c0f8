//! What the alerts of a notification become: a new run, a further turn, or nothing.

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::{Episode, NewTurn, Opening, RunRecord, Subject};
use crate::queries::runs::Origin;

/// The most rules that one run answers for.
pub const MAX_RULES: usize = 50;
/// The most subjects that a run tells apart. Further alerts of a rule share one.
const MAX_SUBJECTS: usize = 200;
/// How long after an alert's end another replica of its sender may still say that it fires.
const LATE_REPLICA: TimeDelta = TimeDelta::seconds(60);
/// How far two starts of one firing may differ. A sender may cut its nanoseconds to milliseconds, and Postgres rounds
/// them to microseconds, which can carry them into the next millisecond.
const START_TOLERANCE: TimeDelta = TimeDelta::milliseconds(1);

/// What became of an alert. The one that leads to the most work comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AlertOutcome {
    Accepted,
    /// The alert was over budget, and its turn only says so.
    Refused,
    Refired,
    RefiredOverBudget,
    Coalesced,
    Recovered,
    /// Other alerts of its run still fire, or were left out and may.
    Recovering,
    Duplicate,
    /// It has ended, and no run looked into it.
    NotInvestigated,
    Filtered,
}

/// What one delivery says of the alerts from one place.
pub struct Arrival<'a> {
    pub origin: Origin,
    /// The sender, as it calls itself.
    pub source: String,
    pub credential: &'a str,
    pub alerts: Vec<Sighting>,
    pub is_truncated: bool,
    /// Which budget is spent, if one is.
    pub over_budget: Option<&'a str>,
    /// For how long after its last turn a run takes its alerts' news.
    pub window: TimeDelta,
    /// The most turns that alerts may add to one run.
    pub cap: u32,
    pub wording: &'a dyn Wording,
    /// The key of a run that a PagerDuty incident has started for these very alerts.
    pub incident_run: Option<&'a str>,
}

/// What a delivery says of one alert.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub fingerprint: String,
    pub starts_at: Option<DateTime<Utc>>,
    pub is_firing: bool,
    /// Whether it passes the operator's filters.
    pub is_wanted: bool,
    pub subject: Subject,
}

/// Puts some of an arrival's alerts into words. Each is given by its place in [`Arrival::alerts`].
pub trait Wording: Sync {
    /// The run that these alerts start, and its first turn.
    fn opening(&self, alerts: &[usize]) -> (Opening, NewTurn);
    /// The alerts as quoted text for a model.
    fn details(&self, alerts: &[usize]) -> String;
}

/// What is known of an arrival's alerts, and of the runs that they may concern.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Known {
    pub now: DateTime<Utc>,
    pub episodes: Vec<Episode>,
    /// The runs, oldest first.
    pub runs: Vec<RunRecord>,
    /// How often each topic has been written to.
    pub topic_versions: BTreeMap<String, i64>,
    /// Whether the very same body has been delivered before.
    pub is_redelivery: bool,
    /// Episodes to store that have ended, and belong to no run.
    #[serde(skip)]
    pub ended_unseen: Vec<Episode>,
}

/// What became of one alert, and the place of its run in [`Known::runs`].
pub type Fate = (AlertOutcome, Option<usize>);

/// An alert that has begun to fire.
pub(super) struct Firing {
    pub alert: usize,
    /// The same alert's episode before this one.
    pub earlier: Option<Episode>,
}

impl Arrival<'_> {
    pub(super) fn episode(&self, alert: &Sighting, ended_at: Option<DateTime<Utc>>) -> Episode {
        Episode {
            source: self.source.clone(),
            credential: Some(self.credential.into()),
            fingerprint: alert.fingerprint.clone(),
            starts_at: alert.starts_at,
            subject: alert.subject.key.clone(),
            run_id: None,
            ended_at,
        }
    }

    fn is_sender_of(&self, episode: &Episode) -> bool {
        episode.credential.as_ref().is_none_or(|it| it == self.credential && episode.source == self.source)
    }

    /// Replicas of one sender differ in their address, and a sender may be given a new token while an alert fires.
    fn is_same_firing(&self, episode: &Episode, alert: &Sighting) -> bool {
        let is_same_start = match (episode.starts_at, alert.starts_at) {
            (Some(known), Some(told)) => (known - told).abs() <= START_TOLERANCE,
            (known, told) => known == told,
        };
        is_same_start
            && (episode.source == self.source
                || episode.credential.as_ref().is_none_or(|it| it == self.credential))
    }
}

impl Known {
    /// Takes in the alerts of a notification, and says what became of each.
    pub fn receive(&mut self, arrival: &Arrival) -> Vec<Fate> {
        self.runs.iter_mut().for_each(RunRecord::close_watches);
        let mut episodes = HashMap::<String, Vec<Episode>>::new();
        for episode in std::mem::take(&mut self.episodes) {
            episodes.entry(episode.fingerprint.clone()).or_default().push(episode);
        }
        let (mut fates, mut firings, mut endings) = (Vec::new(), Vec::new(), Vec::new());
        for (number, alert) in arrival.alerts.iter().enumerate() {
            let episodes = episodes.entry(alert.fingerprint.clone()).or_default();
            episodes.retain(|it| arrival.is_same_firing(it, alert) || arrival.is_sender_of(it));
            let same = episodes.iter().find(|it| arrival.is_same_firing(it, alert)).cloned();
            let latest = episodes.iter().max_by_key(|it| it.starts_at).cloned();
            let later =
                latest.clone().filter(|it| same.as_ref() != Some(it) && it.starts_at > alert.starts_at);
            let is_recent = |it: &Episode| it.ended_at.is_none_or(|end| self.now - end < LATE_REPLICA);
            let is_new = later.is_none() && !same.as_ref().is_some_and(is_recent);

            // An alert that starts again has ended before, whether or not that was said.
            if !alert.is_firing || (is_new && alert.is_wanted) {
                let is_over = |it: &&mut Episode| {
                    it.ended_at.is_none()
                        && (it.starts_at < alert.starts_at || arrival.is_same_firing(it, alert))
                };
                for episode in episodes.iter_mut().filter(is_over) {
                    episode.ended_at = Some(self.now);
                    endings.push(episode.clone());
                }
            }
            let run = self.place_of(same.as_ref().or(latest.as_ref()));
            fates.push(match (alert.is_firing, run) {
                (false, Some(_)) => (AlertOutcome::Recovered, run),
                (false, None) => (AlertOutcome::NotInvestigated, None),
                (true, _) if !is_new => (AlertOutcome::Duplicate, run),
                (true, _) => (AlertOutcome::Filtered, None),
            });
            if alert.is_firing && is_new && alert.is_wanted {
                firings.push(Firing { alert: number, earlier: latest.filter(|it| it.run_id.is_some()) });
            } else if !alert.is_firing && same.is_none() {
                self.ended_unseen.push(arrival.episode(alert, Some(self.now)));
            }
        }

        // The runs that this notification shows to be still firing, with the topic that shows it.
        let is_ongoing = |run: usize| !self.runs[run].firing.is_empty();
        let ongoing = arrival.alerts.iter().zip(&fates).filter_map(|(alert, fate)| match *fate {
            (AlertOutcome::Duplicate, Some(run)) if is_ongoing(run) => Some((&*alert.subject.topic, run)),
            _ => None,
        });
        let ongoing: BTreeMap<_, _> = ongoing.collect();
        for (run, firings) in self.assign(arrival, firings, &ongoing) {
            let fate = self.attach(arrival, run, &firings);
            firings.iter().for_each(|firing| fates[firing.alert] = fate);
        }
        endings.into_iter().for_each(|episode| self.end(episode));
        for &(_, run) in &fates {
            run.into_iter().for_each(|run| self.runs[run].is_truncated = arrival.is_truncated);
        }
        self.conclude(fates)
    }

    pub(super) fn place_of(&self, episode: Option<&Episode>) -> Option<usize> {
        let id = episode?.run_id?;
        self.runs.iter().position(|run| run.id == Some(id))
    }

    fn end(&mut self, episode: Episode) {
        let Some(run) = self.place_of(Some(&episode)) else { return };
        let run = &mut self.runs[run];
        run.firing.entry(episode.subject.clone()).and_modify(|count| *count -= 1);
        if run.firing.get(&episode.subject) == Some(&0) {
            run.firing.remove(&episode.subject);
        }
        run.changes.episodes.push(episode);
    }

    /// Settles the runs, after which it is known whether an alert that ended was its run's last.
    pub(super) fn conclude(&mut self, mut fates: Vec<Fate>) -> Vec<Fate> {
        self.runs.iter_mut().for_each(RunRecord::settle);
        for (outcome, run) in &mut fates {
            if *outcome == AlertOutcome::Recovered
                && run.is_some_and(|run| self.runs[run].recovered_at.is_none())
            {
                *outcome = AlertOutcome::Recovering;
            }
        }
        fates
    }

    /// Sorts new firings by the run that is to take them. `None` is a new one.
    fn assign(
        &self,
        arrival: &Arrival,
        firings: Vec<Firing>,
        ongoing: &BTreeMap<&str, usize>,
    ) -> BTreeMap<Option<usize>, Vec<Firing>> {
        let of_incident = self.runs.iter().position(|run| Some(&*run.session_key) == arrival.incident_run);
        let mut of_topic = HashMap::new();
        let mut assigned = BTreeMap::<_, Vec<_>>::new();
        for firing in firings {
            let topic = &*arrival.alerts[firing.alert].subject.topic;
            let own = self.place_of(firing.earlier.as_ref()).filter(|&run| self.runs[run].is_open(arrival));
            let of_rule = *of_topic.entry(topic).or_insert_with(|| {
                self.open_run(arrival, |run| run.subjects.iter().any(|it| it.topic == topic))
            });
            // A further pod belongs to a fault that still lasts, however long ago that was reported on.
            let of_fault = ongoing.get(topic).copied().filter(|_| firing.earlier.is_none());
            assigned.entry(own.or(of_rule).or(of_fault).or(of_incident)).or_default().push(firing);
        }
        // The sender groups what is one outage, so a rule that is new to it joins the others.
        let has_room = |&run: &usize| {
            let run = &self.runs[run];
            run.is_open(arrival) && run.turns.of_alerts < arrival.cap && run.rules() < MAX_RULES
        };
        let others = assigned.keys().flatten().chain(ongoing.values());
        if let Some(outage) = others.copied().filter(has_room).max()
            && let Some(new) = assigned.remove(&None)
        {
            assigned.entry(Some(outage)).or_default().extend(new);
        }
        assigned
    }

    /// Finds the newest run of which `fits` holds and that still takes news. One whose fix is at stake goes first.
    pub(super) fn open_run(&self, arrival: &Arrival, fits: impl Fn(&RunRecord) -> bool) -> Option<usize> {
        let open = self.runs.iter().enumerate().filter(|(_, run)| run.is_open(arrival) && fits(run));
        open.max_by_key(|(_, run)| run.has_fix_at_stake()).map(|(place, _)| place)
    }

    /// Gives new firings to a run, or to a new one.
    pub(super) fn attach(&mut self, arrival: &Arrival, run: Option<usize>, firings: &[Firing]) -> Fate {
        let (outcome, place) = match run {
            Some(place) => (self.runs[place].take_firings(arrival, firings), place),
            None => {
                let alerts: Vec<_> = firings.iter().map(|firing| firing.alert).collect();
                let (opening, turn) = arrival.wording.opening(&alerts);
                let turn = NewTurn { refusal: arrival.over_budget.map(String::from), ..turn };
                let mut run = RunRecord::open(opening, turn, self.now);
                firings
                    .iter()
                    .for_each(|firing| run.add_firing(arrival, &arrival.alerts[firing.alert], false));
                for earlier in &mut self.runs {
                    let keys: Vec<_> = run.subjects.iter().map(|subject| &*subject.key).collect();
                    earlier.withdraw_proposals(&keys, "its alert fired anew, and a later run looks into it");
                }
                self.runs.push(run);
                (
                    arrival.over_budget.map_or(AlertOutcome::Accepted, |_| AlertOutcome::Refused),
                    self.runs.len() - 1,
                )
            }
        };
        (outcome, Some(place))
    }
}

impl RunRecord {
    /// Whether its alerts' news goes to this run, and not to a new one.
    fn is_open(&self, arrival: &Arrival) -> bool {
        self.turns.finished_at.is_none_or(|end| self.now - end < arrival.window) || self.has_fix_at_stake()
    }

    fn rules(&self) -> usize {
        let topics = self.subjects.iter().map(|subject| &subject.topic);
        topics.collect::<std::collections::HashSet<_>>().len()
    }

    /// Returns the key under which this run knows a subject, or would.
    fn key_for<'a>(&self, subject: &'a Subject) -> &'a str {
        let has_own = self.subjects.len() < MAX_SUBJECTS || self.knows(&subject.key);
        if has_own { &subject.key } else { &subject.topic }
    }

    pub(super) fn knows(&self, key: &str) -> bool {
        self.subjects.iter().any(|subject| subject.key == key)
    }

    pub(super) fn add_firing(&mut self, arrival: &Arrival, alert: &Sighting, is_news: bool) {
        let key = self.key_for(&alert.subject).to_owned();
        if !self.knows(&key) {
            self.subjects.push(Subject { key: key.clone(), is_news, ..alert.subject.clone() });
        }
        if !self.credentials.iter().any(|known| known == arrival.credential) {
            self.credentials.push(arrival.credential.into());
        }
        *self.firing.entry(key.clone()).or_default() += 1;
        self.changes.episodes.push(Episode { subject: key, ..arrival.episode(alert, None) });
        self.alerted_at = Some(self.now);
    }

    /// Adds firings to a run that exists, and has it take a turn if they tell anything new.
    fn take_firings(&mut self, arrival: &Arrival, firings: &[Firing]) -> AlertOutcome {
        let (mut novel, mut again, mut keys) = (Vec::new(), Vec::new(), Vec::new());
        for Firing { alert, earlier } in firings {
            let key = self.key_for(&arrival.alerts[*alert].subject);
            let earlier = earlier.as_ref().filter(|it| it.run_id == self.id);
            if earlier.is_none() && !self.knows(key) {
                novel.push(*alert);
            } else if earlier.is_some() || arrival.origin.is_event() || !self.firing.contains_key(key) {
                again.push(*alert);
                keys.extend([key].into_iter().chain(earlier.map(|it| &*it.subject)));
            }
        }
        let may_turn = self.turns.of_alerts < arrival.cap;
        firings.iter().for_each(|it| self.add_firing(arrival, &arrival.alerts[it.alert], may_turn));
        if !again.is_empty() {
            self.refires += 1;
            self.note_refire(&keys);
        }

        // A turn that an alert has started is looking into that alert already.
        let is_looking = self.status.is_running() && self.turns.cause.is_of_alert();
        let has_again = !again.is_empty() && !is_looking;
        if !may_turn || (novel.is_empty() && !has_again) {
            return AlertOutcome::Coalesced;
        } else if novel.is_empty() && arrival.over_budget.is_some() {
            return AlertOutcome::RefiredOverBudget;
        }
        if has_again {
            self.withdraw_proposals(&keys, "its alert fired again");
            let request =
                "The alert has fired again. Find out what has changed since your report, and report anew.";
            self.add_news(request, &arrival.wording.details(&again));
        }
        if novel.is_empty() {
            return AlertOutcome::Refired;
        }
        let request =
            "A further alert has begun. Find out whether it is the same fault, and report on all of them.";
        self.add_news(request, &arrival.wording.details(&novel));
        arrival.over_budget.map_or(AlertOutcome::Accepted, |_| AlertOutcome::Refused)
    }
}
