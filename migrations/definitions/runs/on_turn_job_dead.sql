-- Fails a turn whose job died or was cancelled, since no worker is left to end it.
CREATE OR REPLACE FUNCTION pitcrew.on_turn_job_dead() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    v_run bigint;
BEGIN
    UPDATE pitcrew.runs SET status = 'failed'
    WHERE id = (SELECT run_id FROM pitcrew.run_turns WHERE job_id = NEW.id) AND last_turn = NEW.id AND status = 'running'
    RETURNING id INTO v_run;
    IF FOUND THEN
        PERFORM pitcrew.store_turn_end(NEW.id, jsonb_build_object(
            'ended_with_its_job', true,
            'error', CASE NEW.state WHEN 'cancelled' THEN 'stopped by operator' ELSE coalesce(NEW.last_error, 'its job is dead') END));
        PERFORM pitcrew.ask_for_review(v_run, NULL);
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER on_turn_job_dead AFTER INSERT ON pitcrew.finished_jobs
FOR EACH ROW WHEN (NEW.state <> 'done' AND NEW.kind = 'run') EXECUTE FUNCTION pitcrew.on_turn_job_dead();
