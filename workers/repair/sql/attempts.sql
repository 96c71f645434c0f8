-- The other attempts on a repair's commit, and on the commits that it was pushed as a fix of.
WITH RECURSIVE own AS (
    SELECT * FROM pitcrew.repairs WHERE id = $1
), commits (sha) AS (
    SELECT sha FROM own
    UNION
    SELECT o.sha FROM commits c, own, pitcrew.repairs o
    WHERE (o.fix_branch, o.branch, o.repo, o.provider, o.fix_sha) = (own.branch, own.branch, own.repo, own.provider, c.sha)
)
SELECT count(*) AS "attempts!" FROM commits c, own, pitcrew.repairs o
WHERE (o.sha, o.repo, o.branch, o.provider) = (c.sha, own.repo, own.branch, own.provider)
  AND o.id <> own.id AND o.outcome NOT IN ('skipped', 'cancelled', 'flaky')
