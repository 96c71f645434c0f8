-- Puts a running job back in line, or ends it if it was cancelled or has used up its chances.
CREATE OR REPLACE FUNCTION pitcrew.requeue(
    p_id bigint, p_lease bigint, p_setback pitcrew.setback, p_delay interval, p_reason text
) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    job pitcrew.running_jobs;
BEGIN
    SELECT * INTO job FROM pitcrew.running_jobs WHERE id = p_id AND lease = p_lease FOR UPDATE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    job.failures := job.failures + (p_setback = 'failure')::integer;
    job.crashes := job.crashes + (p_setback = 'crash')::integer;
    IF job.cancelled THEN
        PERFORM pitcrew.finish(ARRAY[p_id], p_lease, 'cancelled', 'cancelled by an operator');
    ELSIF job.failures >= job.max_failures THEN
        PERFORM pitcrew.finish(ARRAY[p_id], p_lease, 'dead',
            format('failed %s times in a row, last with: %s', job.failures, p_reason));
    ELSIF job.crashes >= 5 THEN
        PERFORM pitcrew.finish(ARRAY[p_id], p_lease, 'dead',
            format('%s workers in a row died while they ran this job, last %s. Read its log, then retry the job',
                   job.crashes, job.worker));
    ELSE
        DELETE FROM pitcrew.running_jobs WHERE id = p_id;
        INSERT INTO pitcrew.waiting_jobs
            (id, place, run_at, created_at, attempt, key_limit, priority, lane, max_failures, failures,
             crashes, kind, key, unique_key, payload, last_error)
        VALUES
            (job.id, CASE WHEN p_delay <= interval '0' THEN nextval('pitcrew.job_ids') END, now() + p_delay,
             job.created_at, job.attempt - (p_setback = 'snooze')::integer, job.key_limit, job.priority,
             -- A job that was under way resumes ahead of those that have not begun.
             CASE WHEN job.crashes >= 2 THEN 0
                  WHEN p_setback = 'crash' OR EXISTS (SELECT FROM pitcrew.job_steps WHERE job_id = p_id) THEN 1
                  ELSE job.priority END,
             job.max_failures, job.failures, job.crashes, job.kind, job.key, job.unique_key, job.payload,
             p_reason);
    END IF;
END $$;
