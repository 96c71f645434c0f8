CREATE OR REPLACE VIEW ops.reports AS
SELECT job_id, key, run_id, turn_id, status,
       CASE WHEN channels = '{}' THEN 'no_address' WHEN delivered_at IS NOT NULL THEN 'delivered'
            WHEN error IS NULL AND created_at > now() - interval '5 minutes' THEN 'pending' ELSE 'undelivered' END AS state,
       error, channels, created_at, delivered_at
FROM pitcrew.reports;

CALL pitcrew.describe('reports', 'What is sent to the return URL and to Slack.',
    'job_id', 'The job that sends it. Retry that to send an undelivered one again.',
    'key', 'Its id for the receiver, the same each time it is sent.',
    'run_id', 'The run that it is about.',
    'turn_id', 'The turn whose report it is. Null for a refusal or a remediation''s outcome.',
    'status', 'What it says: completed, failed, declined, or what became of a remediation.',
    'state', 'pending, delivered, undelivered (a try has failed, or none was made in five minutes) or no_address.',
    'error', 'Why the last try failed.',
    'channels', 'Where it went: return, slack (the incoming webhook) and thread (the Slack app).',
    'created_at', 'When it was made.',
    'delivered_at', 'When the last channel took it.');
