-- Upkeep that any worker may do, one at a time: rescues the jobs of workers that are gone, and puts
-- scheduled jobs in line when they are due. Returns how many jobs became ready.
-- p_outage says that the caller has itself just been without the database.
CREATE OR REPLACE FUNCTION pitcrew.maintain_queue(p_outage boolean) RETURNS bigint LANGUAGE plpgsql
SET jit = off
AS $$
DECLARE
    gone record;
    v_ready bigint := 0;
    v_due bigint;
BEGIN
    IF p_outage THEN
        PERFORM pg_advisory_xact_lock(1885959267, 2);
    ELSIF NOT pg_try_advisory_xact_lock(1885959267, 2) THEN
        RETURN 0;
    END IF;

    INSERT INTO pitcrew.uptime VALUES (true) ON CONFLICT DO NOTHING;
    -- If another worker has had the database all along, the trouble was the caller's own.
    p_outage := FOUND OR (p_outage AND NOT EXISTS (
        SELECT FROM pitcrew.workers
        WHERE heartbeat_at > now() - pitcrew.gap(lease) AND steady_since < now() - pitcrew.gap(lease)));
    -- Once for each silence, so that a flapping caller cannot keep a dead worker's jobs from moving.
    UPDATE pitcrew.workers SET excused = true, expires_at = greatest(expires_at, now() + lease)
    WHERE NOT excused AND (p_outage OR heartbeat_at < pg_postmaster_start_time());

    FOR gone IN
        SELECT id, name, excused FROM pitcrew.workers w WHERE pitcrew.is_gone(w) FOR UPDATE SKIP LOCKED
    LOOP
        v_ready := v_ready + CASE WHEN gone.excused
            THEN pitcrew.dismiss(gone.id, 'snooze', format('worker %s did not come back after a database outage', gone.name))
            ELSE pitcrew.dismiss(gone.id, 'crash', format('worker %s stopped answering', gone.name))
        END;
    END LOOP;

    UPDATE pitcrew.waiting_jobs w SET place = due.place
    FROM (
        SELECT id, nextval('pitcrew.job_ids') AS place FROM (
            SELECT id FROM pitcrew.waiting_jobs WHERE place IS NULL AND run_at <= now()
            ORDER BY run_at LIMIT 10000 FOR UPDATE SKIP LOCKED
        ) oldest
    ) due
    WHERE w.id = due.id;
    GET DIAGNOSTICS v_due = ROW_COUNT;

    IF v_ready + v_due > 0 THEN
        PERFORM pg_notify('pitcrew_jobs', '');
    END IF;
    RETURN v_ready + v_due;
END $$;
