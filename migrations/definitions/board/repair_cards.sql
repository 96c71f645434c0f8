-- Each repair as a card of the board.
-- Most branches have a constant state, so that asking for another state skips them. A settled repair is blocked
-- for two days at most, so an old one can be passed over by its date alone.
CREATE OR REPLACE VIEW pitcrew.repair_cards AS
SELECT id, repo, branch, created_at, 'done' AS state, reason,
       CASE WHEN (went_green AND outcome = 'merged') OR outcome IN ('verified', 'flaky') OR turned_green THEN 'green_pipeline'
            WHEN outcome = 'declined' OR (outcome = 'merged' AND mode <> 'auto_merge') THEN 'ruling' END AS verified_by,
       finished_at AS updated_at,
       true AS answered,
       outcome = 'skipped' AS skipped,
       outcome = 'flaky' OR turned_green OR (went_green AND outcome = 'merged' AND mode = 'auto_merge')
           OR (outcome = 'verified' AND pull_request IS NULL) AS unattended,
       true AS settled
FROM pitcrew.repairs,
-- A repair is also cancelled when its branch moves on, which verifies nothing.
LATERAL (SELECT outcome = 'cancelled' AND reason LIKE '% turned green at %' AS turned_green) facts
WHERE outcome IS NOT NULL AND outcome NOT IN ('commented', 'unfixed', 'published', 'pushed')
    AND (outcome <> 'skipped' OR skip_kind <> 'blocked')
UNION ALL
SELECT id, repo, branch, created_at, 'done', reason, NULL, finished_at, outcome <> 'unfixed', outcome = 'skipped', false, true
FROM pitcrew.unverified_repairs WHERE NOT awaits_ci AND is_superseded
UNION ALL
SELECT id, repo, branch, created_at, 'needs_human', reason, NULL, finished_at, outcome <> 'unfixed', outcome = 'skipped', false, true
FROM pitcrew.unverified_repairs WHERE NOT awaits_ci AND NOT is_superseded AND finished_at >= now() - interval '48 hours'
UNION ALL
SELECT id, repo, branch, created_at, 'abandoned', reason, NULL, finished_at, outcome <> 'unfixed', outcome = 'skipped', false, true
FROM pitcrew.unverified_repairs WHERE NOT awaits_ci AND NOT is_superseded AND finished_at < now() - interval '48 hours'
UNION ALL
SELECT id, repo, branch, created_at, 'verifying', reason, NULL, finished_at, true, false, false, false
FROM pitcrew.unverified_repairs WHERE awaits_ci AND id = ANY (ARRAY(SELECT id FROM pitcrew.follow_up_timers))
UNION ALL
-- Found through their jobs, since an index of them would cost the receiver an entry for each.
SELECT id, repo, branch, r.created_at, 'in_flight', j.last_error, NULL, r.created_at, NULL, false, false, false
FROM (
    SELECT id, kind, last_error FROM pitcrew.waiting_jobs
    UNION ALL
    SELECT id, kind, NULL FROM pitcrew.running_jobs
) j
JOIN pitcrew.repairs r USING (id) WHERE j.kind = 'repair' AND outcome IS NULL
UNION ALL
SELECT id, repo, branch, r.created_at,
       CASE WHEN j.state = 'dead' AND (SELECT pitcrew.successor_of(dead) FROM pitcrew.repairs dead WHERE dead.id = j.id) IS NULL
            THEN pitcrew.unanswered(j.finished_at) ELSE 'done' END,
       j.last_error, NULL, j.finished_at, false, false, false, false
FROM pitcrew.finished_jobs j JOIN pitcrew.repairs r USING (id)
WHERE j.state <> 'done' AND j.kind = 'repair' AND outcome IS NULL;
