-- What an operator does to jobs and queues goes into the audit chain, whether by SQL, the CLI or the API.

-- The API names its caller in pitcrew.actor. A role that sees ops alone cannot claim another's name that way.
CREATE FUNCTION pitcrew.operator_name() RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce(
        CASE WHEN has_table_privilege(session_user, 'pitcrew.audit_inbox'::text, 'INSERT')
             THEN nullif(current_setting('pitcrew.actor', true), '') END,
        session_user::text)
$$;

CREATE FUNCTION pitcrew.append_job_audit(p_job bigint, p_actor text, p_action text) RETURNS void LANGUAGE sql AS $$
    SELECT pitcrew.append_audit(p_job, pitcrew.audit_session(p_job), p_actor, 'operation', p_action, 'ok', 'Job ' || p_job)
$$;

-- A trigger on the job tables would slow every job, so these two are wrapped. Workers call the inner ones.
ALTER FUNCTION ops.retry(bigint) SET SCHEMA pitcrew;
ALTER FUNCTION ops.cancel(bigint) SET SCHEMA pitcrew;

CREATE FUNCTION ops.retry(id bigint) RETURNS boolean LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF EXISTS (SELECT FROM pitcrew.remediations m WHERE m.job_id = retry.id AND m.state <> 'running') THEN
        RAISE 'job % belongs to a remediation that has ended. Ask its run for a new proposal, and approve that', id;
    ELSIF EXISTS (SELECT FROM pitcrew.run_turns t JOIN pitcrew.runs r ON r.id = t.run_id
                  WHERE t.job_id = retry.id AND t.finished_at IS NOT NULL AND r.last_turn <> t.job_id) THEN
        RAISE 'job % is a turn that a later one has overtaken. Follow up on its run instead', id;
    ELSIF NOT pitcrew.retry(id) THEN
        RETURN false;
    END IF;
    PERFORM pitcrew.append_job_audit(id, pitcrew.operator_name(), 'retry');
    RETURN true;
END $$;
COMMENT ON FUNCTION ops.retry IS
    'Runs a dead, cancelled or scheduled job now, from its last finished step. False for any other job.';

CREATE FUNCTION ops.cancel(id bigint) RETURNS boolean LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF NOT pitcrew.cancel(id) THEN
        RETURN false;
    END IF;
    PERFORM pitcrew.append_job_audit(id, pitcrew.operator_name(), 'cancel');
    RETURN true;
END $$;
COMMENT ON FUNCTION ops.cancel IS
    'Cancels an unfinished job, or dismisses a dead one. A running one can write nothing more, and stops at its worker''s next heartbeat. False for any other job.';

REVOKE ALL ON FUNCTION ops.retry, ops.cancel FROM PUBLIC;

-- Grants moved with the inner functions.
DO $$
DECLARE
    granted record;
BEGIN
    FOR granted IN
        SELECT p.proname, r.rolname FROM pg_proc p, aclexplode(p.proacl) a, pg_roles r
        WHERE p.pronamespace = 'pitcrew'::regnamespace AND p.proname IN ('retry', 'cancel') AND r.oid = a.grantee
    LOOP
        EXECUTE format('GRANT EXECUTE ON FUNCTION ops.%I(bigint) TO %I', granted.proname, granted.rolname);
    END LOOP;
END $$;

CREATE FUNCTION pitcrew.audit_pause() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.append_audit(NULL, NULL, pitcrew.operator_name(), 'operation',
        CASE TG_OP WHEN 'INSERT' THEN 'pause' ELSE 'resume' END, 'ok', coalesce(NEW.kind, OLD.kind));
    RETURN NULL;
END $$;

CREATE TRIGGER audit_pause AFTER INSERT OR DELETE ON pitcrew.paused_kinds
FOR EACH ROW EXECUTE FUNCTION pitcrew.audit_pause();

-- A run is retried with a new turn, and so with a new job.
CREATE FUNCTION pitcrew.audit_run_retry() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.append_job_audit(NEW.job_id, NEW.sender, 'retry');
    RETURN NULL;
END $$;

CREATE TRIGGER audit_run_retry AFTER INSERT ON pitcrew.run_turns
FOR EACH ROW WHEN (NEW.cause = 'retry') EXECUTE FUNCTION pitcrew.audit_run_retry();

-- A ruling closes a card, and can draft a runbook.
CREATE FUNCTION pitcrew.audit_ruling() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.append_audit(NULL, NEW.session_key, coalesce(NEW.ruled_by, pitcrew.operator_name()), 'operation',
                                 'ruling', coalesce(NEW.ruling, 'cleared'), 'Run ' || NEW.id);
    RETURN NULL;
END $$;

CREATE TRIGGER audit_ruling AFTER UPDATE OF ruling ON pitcrew.runs
FOR EACH ROW WHEN (NEW.ruling IS DISTINCT FROM OLD.ruling) EXECUTE FUNCTION pitcrew.audit_ruling();

-- Of a delivery that has no repair to say so: its branch, or its alerts' titles.
ALTER TABLE pitcrew.deliveries ADD about text;

CREATE OR REPLACE VIEW ops.deliveries AS
SELECT d.id, d.provider, d.delivery_id, d.event, d.repo,
       CASE WHEN r.outcome = 'skipped' THEN 'skipped' ELSE d.state::text END AS state,
       CASE WHEN r.outcome = 'skipped' THEN r.reason ELSE d.reason END AS reason,
       d.repair_id, d.times_received, d.received_at, d.run_id,
       coalesce(d.about, r.branch COLLATE "default") AS about
FROM pitcrew.deliveries d LEFT JOIN pitcrew.repairs r ON r.id = d.repair_id;

COMMENT ON COLUMN ops.deliveries.about IS 'Its branch, or its alerts'' titles, where it names any.';
