-- Ends a remediation whose job died or was cancelled.
CREATE OR REPLACE FUNCTION pitcrew.on_remediation_job_dead() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.remediations := pitcrew.lock_remediation((NEW.payload->>'remediation')::bigint);
BEGIN
    PERFORM pitcrew.lose_command(it.id, number, format('its job ended (%s)', NEW.last_error))
    FROM pitcrew.remediation_commands WHERE remediation_id = it.id AND finished_at IS NULL;
    PERFORM pitcrew.end_remediation(it.id, 'failed', format('its job ended (%s) before all steps had run', NEW.last_error));
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER on_remediation_job_dead AFTER INSERT ON pitcrew.finished_jobs
FOR EACH ROW WHEN (NEW.state <> 'done' AND NEW.kind = 'remediation') EXECUTE FUNCTION pitcrew.on_remediation_job_dead();
