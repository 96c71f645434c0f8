-- The week's other attempts on a repair's branch, the newest first.
SELECT o.outcome::text AS "outcome!: Outcome", o.reason AS "reason!", o.summary, o.pull_request, o.pull_request_url,
       o.sha = own.sha AS "same_commit!", (o.fingerprint = own.fingerprint) IS TRUE AS "same_failure!",
       o.created_at > now() - interval '1 day' AS "within_a_day!", (o.rung = 'known_patch') IS TRUE AS "used_known_patch!",
       (o.fix_branch = o.branch AND o.fix_sha IS NOT NULL) IS TRUE AS "was_pushed!"
FROM pitcrew.repairs own JOIN pitcrew.repairs o USING (provider, repo, branch)
WHERE own.id = $1 AND o.id <> $1 AND o.fingerprint IS NOT NULL AND o.created_at > now() - interval '7 days'
  AND o.outcome NOT IN ('skipped', 'cancelled', 'flaky')
ORDER BY o.created_at DESC LIMIT 10000
