-- Has a worker bring a run's or a repair's Slack thread up to date, if it has one. A job that still waits will do: it
-- takes this row's lock before it reads anything, and so sees the caller's changes.
CREATE OR REPLACE FUNCTION pitcrew.update_thread(p_id bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_job bigint;
BEGIN
    SELECT job_id INTO v_job FROM pitcrew.slack_threads WHERE id = p_id FOR NO KEY UPDATE;
    IF FOUND AND NOT EXISTS (SELECT FROM pitcrew.waiting_jobs WHERE id = v_job) THEN
        UPDATE pitcrew.slack_threads
        SET job_id = pitcrew.enqueue('thread', jsonb_build_object('id', p_id), 1::smallint, NULL, 20::smallint, 'thread:' || p_id, 1, NULL)
        WHERE id = p_id;
        PERFORM pg_notify('pitcrew_jobs', '');
    END IF;
END $$;

-- Updates the threads that show a row. The trigger's argument names the column that has their id.
CREATE OR REPLACE FUNCTION pitcrew.show_in_thread() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_ARGV[0] = 'run_id' THEN
        PERFORM pitcrew.update_thread(NEW.run_id);
    ELSE
        PERFORM pitcrew.update_thread(NEW.id);
        PERFORM pitcrew.update_thread(run_id) FROM pitcrew.code_fixes WHERE NEW.id IN (job_id, repair_id);
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER show_in_thread AFTER UPDATE ON pitcrew.runs
FOR EACH ROW EXECUTE FUNCTION pitcrew.show_in_thread('id');
CREATE OR REPLACE TRIGGER show_in_thread AFTER UPDATE ON pitcrew.memory_suggestions
FOR EACH ROW EXECUTE FUNCTION pitcrew.show_in_thread('run_id');
CREATE OR REPLACE TRIGGER show_in_thread AFTER UPDATE ON pitcrew.code_fixes
FOR EACH ROW EXECUTE FUNCTION pitcrew.show_in_thread('run_id');
CREATE OR REPLACE TRIGGER show_in_thread AFTER UPDATE ON pitcrew.repairs
FOR EACH ROW WHEN (NEW.outcome IS DISTINCT FROM OLD.outcome) EXECUTE FUNCTION pitcrew.show_in_thread('id');
CREATE OR REPLACE TRIGGER show_in_thread AFTER INSERT ON pitcrew.finished_jobs
FOR EACH ROW WHEN (NEW.state <> 'done' AND NEW.kind IN ('repair', 'code_fix')) EXECUTE FUNCTION pitcrew.show_in_thread('id');

-- The address of a run's or a repair's thread.
CREATE OR REPLACE FUNCTION pitcrew.thread_url(p_id bigint) RETURNS text LANGUAGE sql STABLE SECURITY DEFINER
RETURN (SELECT 'https://slack.com/archives/' || channel || '/p' || replace(thread_ts, '.', '') FROM pitcrew.slack_threads WHERE id = p_id);
