-- Ends a remediation whose job died or was cancelled.
CREATE OR REPLACE FUNCTION pitcrew.on_remediation_job_dead() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    v_id bigint := NEW.payload->>'remediation';
BEGIN
    PERFORM pitcrew.abandon_remediation(v_id, 'outcome_unknown', format(
        'outcome unknown: its job ended (%s) during step %s, which is not run again. Look at whether `%s` took effect',
        NEW.last_error, number, m.steps->(number - 1)->>'command'))
    FROM pitcrew.remediation_commands c JOIN pitcrew.remediations m ON m.id = v_id
    WHERE remediation_id = v_id AND c.finished_at IS NULL;
    PERFORM pitcrew.abandon_remediation(v_id, 'failed', format('its job ended (%s) before all steps had run', NEW.last_error));
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER on_remediation_job_dead AFTER INSERT ON pitcrew.finished_jobs
FOR EACH ROW WHEN (NEW.state <> 'done' AND NEW.kind = 'remediation') EXECUTE FUNCTION pitcrew.on_remediation_job_dead();
