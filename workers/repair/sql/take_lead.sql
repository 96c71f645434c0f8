-- Returns the repair that leads on a failure: this one, unless another does and has not for too long.
-- Then this one joins those that are woken when the lead is given up.
INSERT INTO pitcrew.failure_leads AS l (provider, repo, fingerprint, repair_id)
SELECT provider, repo, fingerprint, id FROM pitcrew.repairs WHERE id = $1 AND pitcrew.hold_lease($1, $2)
ON CONFLICT (fingerprint, repo, provider) DO UPDATE SET
    repair_id = CASE WHEN l.taken_at < now() - make_interval(secs => $3) THEN $1 ELSE l.repair_id END,
    taken_at = CASE WHEN l.taken_at < now() - make_interval(secs => $3) THEN now() ELSE l.taken_at END,
    waiting = array_remove(l.waiting, $1) || $1
RETURNING repair_id
