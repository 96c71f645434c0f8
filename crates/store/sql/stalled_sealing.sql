-- Raises the day's alarm if the oldest entry of the inbox has waited for $1 seconds.
SELECT FROM (SELECT at FROM pitcrew.audit_inbox WHERE at < now() - make_interval(secs => $1) ORDER BY id LIMIT 1) oldest,
    pitcrew.raise_alarm('sealing' || to_char(now() AT TIME ZONE 'UTC', ':YYYY-MM-DD'), format(
        'The audit chain has not been sealed since %s UTC. Look for "cannot be sealed" in the replicas'' logs, and in '
        'pg_stat_activity for an open transaction that has locked pitcrew.audit_ends',
        to_char(oldest.at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI')))
