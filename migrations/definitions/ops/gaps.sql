CREATE OR REPLACE VIEW ops.gaps AS
SELECT kind, name, count(*) AS runs, (array_agg(answers ORDER BY answers = '', run_id DESC))[1] AS answers, max(run_id) AS last_run_id
FROM pitcrew.gaps GROUP BY kind, name ORDER BY runs DESC, last_run_id DESC;

CALL pitcrew.describe('gaps', 'What has blocked runs, the most frequent first.',
    'kind', 'credential, egress, question or probe.',
    'name', 'The variable, host, question or command.',
    'runs', 'How many runs it blocked, among those that retention has kept.',
    'answers', 'What granting it would answer, or how to grant it.',
    'last_run_id', 'The latest of them.');
