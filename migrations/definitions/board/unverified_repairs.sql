-- The repairs whose end calls for CI's word or a person's. A fix is being verified for as long as a job waits for its CI.
CREATE OR REPLACE VIEW pitcrew.unverified_repairs AS
SELECT id, repo, branch, created_at, finished_at, outcome, reason,
       live AND outcome IN ('published', 'pushed')
           AND id::text IN (SELECT unique_key FROM pitcrew.unique_keys WHERE kind = 'follow_up') AS awaits_ci,
       -- A later repair answers for the branch. An open pull request still wants a decision.
       outcome <> 'published' AND pitcrew.successor_of(r) IS NOT NULL AS is_superseded
FROM pitcrew.repairs r
WHERE outcome IN ('commented', 'unfixed', 'published', 'pushed', 'skipped')
  AND (outcome <> 'skipped' OR skip_kind = 'blocked');
