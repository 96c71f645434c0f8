-- Each repair as a card of the board.
-- Most branches have a constant state, so that asking for another state skips them. A settled repair is blocked
-- for two days at most, so an old one can be passed over by its date alone.
CREATE OR REPLACE VIEW pitcrew.repair_cards AS
SELECT id, repo, branch, created_at, 'done' AS state, reason,
       CASE WHEN (went_green AND outcome = 'merged') OR outcome IN ('verified', 'flaky', 'cancelled') THEN 'green_pipeline'
            WHEN outcome = 'declined' OR (outcome = 'merged' AND mode <> 'auto_merge') THEN 'ruling' END AS verified_by,
       finished_at AS updated_at,
       true AS answered,
       outcome = 'skipped' AS skipped,
       outcome IN ('flaky', 'cancelled') OR (went_green AND outcome = 'merged' AND mode = 'auto_merge')
           OR (outcome = 'verified' AND pull_request IS NULL) AS unattended,
       true AS settled
FROM pitcrew.repairs WHERE outcome IS NOT NULL AND outcome NOT IN ('commented', 'unfixed', 'published', 'pushed')
UNION ALL
SELECT id, repo, branch, created_at, 'needs_human', reason, NULL, finished_at, outcome <> 'unfixed', false, false, true
FROM pitcrew.unverified_repairs WHERE NOT awaits_ci AND finished_at >= now() - interval '48 hours'
UNION ALL
SELECT id, repo, branch, created_at, 'abandoned', reason, NULL, finished_at, outcome <> 'unfixed', false, false, true
FROM pitcrew.unverified_repairs WHERE NOT awaits_ci AND finished_at < now() - interval '48 hours'
UNION ALL
SELECT id, repo, branch, created_at, 'verifying', reason, NULL, finished_at, true, false, false, false
FROM pitcrew.unverified_repairs WHERE awaits_ci AND id = ANY (ARRAY(SELECT id FROM pitcrew.follow_up_timers))
UNION ALL
-- Found through their jobs, since an index of them would cost the receiver an entry for each.
SELECT id, repo, branch, r.created_at, j.state, j.last_error, NULL, coalesce(j.finished_at, r.created_at),
       CASE WHEN j.finished_at IS NOT NULL THEN false END, false, false, false
FROM (
    SELECT id, kind, 'in_flight' AS state, last_error, NULL::timestamptz AS finished_at FROM pitcrew.waiting_jobs
    UNION ALL
    SELECT id, kind, 'in_flight', NULL, NULL FROM pitcrew.running_jobs
    UNION ALL
    SELECT id, kind, CASE state WHEN 'dead' THEN pitcrew.unanswered(finished_at) ELSE 'done' END, last_error, finished_at
    FROM pitcrew.finished_jobs WHERE state <> 'done'
) j
JOIN pitcrew.repairs r USING (id) WHERE j.kind = 'repair' AND outcome IS NULL;
