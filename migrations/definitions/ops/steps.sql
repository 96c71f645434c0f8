CREATE OR REPLACE VIEW ops.steps AS
SELECT job_id, name, worker, finished_at, took_ms, failed FROM pitcrew.job_steps;

CALL pitcrew.describe('steps', 'The finished steps of each job. Their results stay private.',
    'job_id', 'The job.',
    'name', 'The step.',
    'worker', 'The worker that finished it. A change of worker is a resume.',
    'finished_at', 'When it was stored.',
    'took_ms', 'How long it took, in milliseconds.',
    'failed', 'It is a tool call or a command, and that failed. The job may have gone on.');
