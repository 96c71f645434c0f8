-- Records the retry of a run. A run is retried with a new turn, and so with a new job.
CREATE OR REPLACE FUNCTION pitcrew.audit_run_retry() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.append_job_audit(NEW.job_id, NEW.sender, 'retry');
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER audit_run_retry AFTER INSERT ON pitcrew.run_turns
FOR EACH ROW WHEN (NEW.cause = 'retry') EXECUTE FUNCTION pitcrew.audit_run_retry();
