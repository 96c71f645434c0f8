-- Adds the events for a job that goes back in line.
CREATE OR REPLACE FUNCTION pitcrew.announce_return() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM pitcrew.job_logs WHERE job_id = NEW.id;
    -- A snooze gives its attempt back, and an operator's retry has no error.
    IF NEW.last_error IS NOT NULL AND NEW.attempt = (pitcrew.last_event(NEW.id)).attempt THEN
        PERFORM pitcrew.announce(NEW.id, 'error', json_build_object(
            'message', NEW.last_error, 'worker_lost', NEW.last_error LIKE 'worker % stopped answering'));
    END IF;
    PERFORM pitcrew.announce(NEW.id, 'state_change', json_build_object(
        'state', CASE WHEN NEW.place IS NULL THEN 'scheduled' ELSE 'ready' END,
        'reason', coalesce(NEW.last_error, 'retried by an operator'),
        'run_at', CASE WHEN NEW.place IS NULL THEN NEW.run_at END));
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER announce_return AFTER INSERT ON pitcrew.waiting_jobs FOR EACH ROW
WHEN ((NEW.last_error IS NOT NULL OR NEW.place <> NEW.id) AND NEW.kind = ANY ('{repair,run,remediation,request,follow_up}'))
EXECUTE FUNCTION pitcrew.announce_return();
