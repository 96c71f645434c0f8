-- Stricter than the fence, for an outside effect: the seconds that a lease has left. Null if it is gone.
CREATE OR REPLACE FUNCTION pitcrew.lease_left(p_job bigint, p_lease bigint) RETURNS double precision LANGUAGE sql AS $$
    SELECT extract(epoch FROM w.expires_at - clock_timestamp())
    FROM pitcrew.running_jobs r JOIN pitcrew.workers w ON w.id = r.worker_id
    WHERE r.id = p_job AND r.lease = p_lease AND NOT r.cancelled AND w.expires_at > clock_timestamp()
$$;
