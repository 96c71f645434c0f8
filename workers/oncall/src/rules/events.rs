//! What an event becomes. Unlike an alert of a notification, it has no start, and may have no id.

use super::{
    Episode,
    alerts::{AlertOutcome, Arrival, Fate, Firing, Known},
};

impl Known {
    /// Takes in an event that fires, which is the arrival's one alert. `key` is the key of the run that it would start.
    pub fn receive_event(&mut self, arrival: &Arrival, key: &str, has_id: bool) -> Fate {
        self.runs.iter_mut().for_each(super::RunRecord::close_watches);
        let alert = &arrival.alerts[0];
        let known = self.episode_of(arrival, &alert.fingerprint).cloned();
        let (subject, run) = (&*alert.subject.key, self.place_of(known.as_ref()));
        let is_firing = run.is_some_and(|run| self.runs[run].firing.contains_key(subject));
        // An event with no id can be told from its earlier firing only by the recovery between them.
        let fate = if known.is_some() && (has_id || is_firing) {
            // It buys no turn, but one that is not the very same delivery shows that the alert fires.
            if let Some(run) = run.filter(|_| !has_id || !self.is_redelivery).map(|run| &mut self.runs[run]) {
                run.note_refire(&[subject]);
                if !is_firing {
                    run.add_firing(arrival, alert, false);
                }
            }
            (AlertOutcome::Duplicate, run)
        } else {
            let with_key = self.runs.iter().position(|run| run.session_key == key);
            let run = with_key.or_else(|| self.open_run(arrival, |run| run.knows(subject)));
            self.attach(arrival, run, &[Firing { alert: 0, earlier: known }])
        };
        self.conclude(vec![fate])[0]
    }

    /// Takes in a recovery, which ends every firing of its subject. One that names no place ends them in all places.
    /// `id` is the event's own, and the arrival's one alert has the fingerprint by which the recovery is remembered.
    pub fn receive_recovery(&mut self, arrival: &Arrival, id: Option<&str>) -> Fate {
        let alert = &arrival.alerts[0];
        let is_ended = |it: &&super::Subject| alert.subject.key == it.key || alert.subject.key == it.topic;
        let newest = self.runs.iter().rposition(|run| run.subjects.iter().any(|it| is_ended(&it)));
        if let Some(id) = id {
            // A recovery that is delivered again must not end a later firing.
            let is_of_firing = self.episode_of(arrival, id).is_some_and(|it| it.ended_at.is_none());
            if self.episode_of(arrival, &alert.fingerprint).is_some() && !is_of_firing {
                return (newest.map_or(AlertOutcome::NotInvestigated, |_| AlertOutcome::Duplicate), newest);
            }
            self.ended_unseen.push(arrival.episode(alert, Some(self.now)));
        }
        for run in &mut self.runs {
            run.close_watches();
            let keys: Vec<_> = run.subjects.iter().filter(is_ended).map(|it| it.key.clone()).collect();
            run.end_subjects(&keys);
        }
        self.conclude(vec![(
            newest.map_or(AlertOutcome::NotInvestigated, |_| AlertOutcome::Recovered),
            newest,
        )])[0]
    }

    fn episode_of(&self, arrival: &Arrival, fingerprint: &str) -> Option<&Episode> {
        self.episodes.iter().find(|it| it.source == arrival.source && it.fingerprint == fingerprint)
    }
}
