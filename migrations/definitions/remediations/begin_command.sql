-- Gives one lease the right to start a command. The verdicts: go, finished (with its result), wait (for the result of
-- an earlier lease, so many seconds at most) and over (the remediation is).
CREATE OR REPLACE FUNCTION pitcrew.begin_command(
    p_job bigint, p_lease bigint, p_id bigint, p_number integer, p_patience interval,
    OUT verdict text, OUT exit integer, OUT ms bigint, OUT output text, OUT seconds double precision
) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    it pitcrew.remediations;
    job pitcrew.running_jobs;
    begun pitcrew.remediation_commands;
BEGIN
    PERFORM pitcrew.hold_lease(p_job, p_lease);
    PERFORM pitcrew.notice_restore();
    it := pitcrew.lock_remediation(p_id);
    SELECT * INTO job FROM pitcrew.running_jobs WHERE id = p_job;
    SELECT * INTO begun FROM pitcrew.remediation_commands WHERE (remediation_id, number) = (p_id, p_number);
    verdict := 'over';
    IF it.state IS DISTINCT FROM 'running' THEN
        RETURN;
    ELSIF begun.finished_at IS NOT NULL THEN
        SELECT 'finished', begun.exit, begun.ms, begun.output INTO verdict, exit, ms, output;
    ELSIF begun.lease = p_lease THEN
        -- The answer to this very statement was lost.
        verdict := 'go';
    -- No death was charged since, so its worker may only have been without the database.
    ELSIF begun.attempt = job.attempt AND now() < begun.due_at THEN
        SELECT 'wait', extract(epoch FROM begun.due_at - now()) INTO verdict, seconds;
    ELSIF begun.lease IS NOT NULL THEN
        PERFORM pitcrew.lose_command(p_id, p_number, format('worker %s was lost', begun.worker));
    ELSIF now() > it.expires_at + interval '1 hour' THEN
        PERFORM pitcrew.end_remediation(p_id, 'failed', format('it expired before a worker began step %s', p_number));
    ELSE
        INSERT INTO pitcrew.remediation_commands (remediation_id, number, lease, attempt, worker, due_at)
        VALUES (p_id, p_number, p_lease, job.attempt, job.worker, now() + p_patience);
        verdict := 'go';
    END IF;
END $$;
