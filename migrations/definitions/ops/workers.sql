CREATE OR REPLACE VIEW ops.workers AS
SELECT w.id, w.name, w.version, w.kinds, w.slots,
       (SELECT count(*) FROM pitcrew.running_jobs r WHERE r.worker_id = w.id) AS running,
       w.started_at, w.heartbeat_at, w.expires_at, w.posture,
       nullif(concat_ws(', ',
           CASE WHEN w.version <> (
               SELECT version FROM pitcrew.workers GROUP BY version ORDER BY count(*) DESC, min(id) LIMIT 1
           ) THEN 'version' END,
           -- Replicas that are set aside for some kinds of job differ from the others on purpose. One that
           -- takes remediations as well has more likely missed a setting.
           CASE WHEN w.posture IS DISTINCT FROM (
               SELECT posture FROM pitcrew.workers o
               WHERE array_remove(o.kinds, 'remediation') = array_remove(w.kinds, 'remediation')
               GROUP BY posture ORDER BY count(*) DESC, min(id) LIMIT 1
           ) THEN 'posture' END), '') AS differs,
       w.obstacle
FROM pitcrew.workers w;

CALL pitcrew.describe('workers', 'The workers that are signed on. One that is gone leaves when its jobs are rescued.',
    'id', 'This registration. A worker that loses its leases signs on under a new one.',
    'name', 'Host and process id, as in ops.jobs.worker.',
    'version', 'Its version of Pitcrew.',
    'kinds', 'The job kinds that it takes just now.',
    'slots', 'How many jobs it runs at once, at most.',
    'running', 'How many it has now.',
    'started_at', 'When it signed on.',
    'heartbeat_at', 'When it last renewed its leases.',
    'expires_at', 'When they end unless it renews them.',
    'posture', 'A hash of the settings that its guards depend on, as pitcrew doctor prints it.',
    'differs', 'version, if most workers have another; posture, if most of those with its kinds, remediations apart, do; both; or null. In a tie the oldest stands.',
    'obstacle', 'Why it leaves some kinds to other workers, such as a full disk; or null.');
