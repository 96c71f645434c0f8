CREATE OR REPLACE VIEW ops.alarms AS SELECT key, message, raised_at, job_id FROM pitcrew.alarms;

CALL pitcrew.describe('alarms', 'What needs an operator.',
    'key', 'Its id, which the alarm URL gets too.',
    'message', 'What happened, and what to do.',
    'raised_at', 'When it first happened.',
    'job_id', 'The job in ops.jobs that sends it.');
