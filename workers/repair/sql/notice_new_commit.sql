-- Starts a follow-up for each repair that is still at work on another commit of this repair's branch.
WITH older AS MATERIALIZED (
    SELECT o.id FROM pitcrew.repairs own JOIN pitcrew.repairs o USING (provider, repo, branch)
    WHERE own.id = $1 AND o.live AND o.outcome IS NULL AND o.parent_id IS NULL AND o.sha <> own.sha
      AND pitcrew.hold_lease($1, $2)
)
SELECT count(pitcrew.follow_up(id, 'branch')), CASE WHEN count(*) > 0 THEN pg_notify('pitcrew_jobs', '')::text END AS notified
FROM older
