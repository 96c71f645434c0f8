-- Whether a worker has died or lost its leases. Its row stays until another worker rescues its jobs.
CREATE OR REPLACE FUNCTION pitcrew.is_gone(w pitcrew.workers) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN w.expires_at < now()
        -- A lost lifeline alone may be a cut connection; with missed heartbeats it is a death.
        OR (w.lifeline AND NOT w.excused AND w.heartbeat_at < now() - least(interval '2.5 s', w.lease / 2)
            AND NOT EXISTS (
                SELECT FROM pg_locks l
                WHERE l.locktype = 'advisory' AND l.classid = 1885959268 AND l.objid::bigint = w.id
                  AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())));
END $$;
