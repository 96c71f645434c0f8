-- Fails a turn whose job died or was cancelled, since no worker is left to end it.
CREATE OR REPLACE FUNCTION pitcrew.on_turn_job_dead() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.end_turn(NEW.id, jsonb_build_object(
        'by_job', true, 'error', CASE NEW.state WHEN 'cancelled' THEN 'stopped by operator' ELSE coalesce(NEW.last_error, 'its job is dead') END));
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER on_turn_job_dead AFTER INSERT ON pitcrew.finished_jobs
FOR EACH ROW WHEN (NEW.state <> 'done' AND NEW.kind = 'run') EXECUTE FUNCTION pitcrew.on_turn_job_dead();
