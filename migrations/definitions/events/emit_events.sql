-- Adds a worker's events, under its lease. A job of a kind that the triggers below leave out keeps none.
CREATE OR REPLACE FUNCTION pitcrew.emit_events(p_job bigint, p_lease bigint, p_event_seq integer, p_types text[], p_data text[])
RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    latest pitcrew.job_events;
BEGIN
    -- The fence makes changes of state wait for this statement. The lock does so for the worker's own others.
    PERFORM pitcrew.hold_lease(p_job, p_lease);
    PERFORM pg_advisory_xact_lock(1885959276, hashint8(p_job));
    latest := pitcrew.last_event(p_job);
    INSERT INTO pitcrew.job_events (job_id, lease, event_seq, number, attempt, type, data)
    SELECT p_job, p_lease, p_event_seq, latest.number + n, latest.attempt, type, data
    FROM unnest(p_types, p_data) WITH ORDINALITY AS told (type, data, n)
    WHERE latest.number IS NOT NULL AND NOT EXISTS (
        SELECT FROM pitcrew.job_events WHERE job_id = p_job AND lease = p_lease AND event_seq = p_event_seq);
END $$;
