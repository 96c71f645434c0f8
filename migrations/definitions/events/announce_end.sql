-- Adds the events for a job's end, and notes the size of its log.
CREATE OR REPLACE FUNCTION pitcrew.announce_end() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    v_outcome text;
    v_reason text;
BEGIN
    -- A job is done also when its work came to nothing.
    IF NEW.kind = 'repair' THEN
        SELECT outcome, reason INTO v_outcome, v_reason FROM pitcrew.repairs WHERE id = NEW.id;
    ELSIF NEW.kind = 'run' THEN
        SELECT CASE WHEN error IS NULL THEN 'completed' ELSE 'failed' END, error INTO v_outcome, v_reason
        FROM pitcrew.run_turns WHERE job_id = NEW.id AND finished_at IS NOT NULL;
    ELSIF NEW.kind = 'remediation' THEN
        SELECT state, reason INTO v_outcome, v_reason FROM pitcrew.remediations WHERE job_id = NEW.id AND state <> 'running';
    END IF;
    IF NEW.state = 'dead' THEN
        PERFORM pitcrew.announce(NEW.id, 'error', json_build_object('message', NEW.last_error));
    END IF;
    PERFORM pitcrew.announce(NEW.id, 'state_change', json_build_object(
        'state', NEW.state, 'outcome', v_outcome, 'reason', coalesce(v_reason, NEW.last_error)));
    INSERT INTO pitcrew.job_logs SELECT NEW.id, sum(octet_length(data)) FROM pitcrew.job_events WHERE job_id = NEW.id
    ON CONFLICT (job_id) DO UPDATE SET bytes = excluded.bytes;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER announce_end AFTER INSERT OR UPDATE OF state ON pitcrew.finished_jobs FOR EACH ROW
WHEN (NEW.kind = ANY ('{repair,run,remediation,request,follow_up}'))
EXECUTE FUNCTION pitcrew.announce_end();
