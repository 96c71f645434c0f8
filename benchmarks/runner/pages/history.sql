-- Ninety days of a busy fleet, as the default retention would leave them, with as many finished jobs as the
-- setting bench.jobs says. A job's id decides what it is, so every run fills in the same history.

-- The triggers would tell of each row as if it were news.
SET LOCAL session_replication_role = replica;
SET LOCAL jit = off;

CREATE TEMPORARY TABLE history ON COMMIT DROP AS
SELECT id, at, dice, 'acme/' || CASE WHEN dice % 7 = 0 THEN 'shop' ELSE 'service-' || dice % 199 END AS repo,
       CASE WHEN id % 10 = 0 THEN 'repair' WHEN id % 100 = 1 THEN 'run' WHEN id % 100 = 2 THEN 'report'
            WHEN id % 500 = 4 THEN 'remediation' WHEN id % 100 = 5 THEN 'request' WHEN id % 10 = 7 THEN 'sweep'
            WHEN id % 500 = 8 THEN 'retention' ELSE 'follow_up' END AS kind,
       CASE WHEN id % 10 IN (0, 9) AND dice % 997 = 0 THEN 'dead' WHEN id % 10 IN (0, 9) AND dice % 101 = 0 THEN 'cancelled'
            ELSE 'done' END AS state
FROM (SELECT current_setting('bench.jobs')::bigint AS total) size, generate_series(1, total) id,
LATERAL (SELECT abs(hashint8(id)::bigint) AS dice,
                now() - interval '5 minutes' - interval '90 days' * ((total - id)::float8 / total) AS at) drawn;

INSERT INTO pitcrew.finished_jobs
    (id, run_at, created_at, started_at, finished_at, state, attempt, priority, max_failures, worker, kind, key,
     payload, last_error)
SELECT id, at, at, at + interval '1 s', at + interval '90 s', state::pitcrew.job_end, 1, 2, 8, 'worker-' || dice % 4 || ':7',
       kind, 'github:' || repo, jsonb_build_object('repair', id - id % 10, 'cause', 'fix'),
       CASE WHEN state <> 'done' THEN 'the forge answered 502' END
FROM history;

-- One published fix in ten is still open.
INSERT INTO pitcrew.repairs
    (id, provider, repo, branch, sha, created_at, finished_at, outcome, reason, live, mode, failed_jobs, fingerprint,
     rung, summary, proven, pull_request, pull_request_url, fix_branch, fix_sha, went_green, skip_kind, skip_cause, reproduced,
     failed_tests, red_seconds)
SELECT id, 'github', repo, 'feature/' || dice % 5000, md5(id::text) || '00000000', at,
       CASE WHEN outcome IS NOT NULL THEN at + interval '90 s' END, outcome,
       CASE WHEN outcome IS NOT NULL THEN 'the total was rounded down where the tests want it rounded to the nearest cent' END,
       coalesce(outcome IN ('published', 'verified'), false), 'pull_request', ARRAY['ci / test-' || dice % 3],
       CASE WHEN outcome <> 'skipped' THEN md5(dice::text) END, CASE WHEN has_fix THEN 'model' END,
       CASE WHEN has_fix THEN repeat('Round the total. ', 12) END, has_fix, CASE WHEN has_fix THEN id END,
       CASE WHEN has_fix THEN format('https://example.com/%s/pull/%s', repo, id) END,
       CASE WHEN has_fix THEN 'pitcrew/fix/' || id END, CASE WHEN has_fix THEN md5(at::text) END,
       coalesce(outcome IN ('verified', 'merged'), false),
       CASE WHEN outcome = 'skipped' THEN (ARRAY['moot', 'moot', 'excluded', 'blocked'])[1 + dice / 1000 % 4] END,
       CASE WHEN outcome = 'skipped' THEN (ARRAY['moved_on', 'base_branch', 'opted_out', 'no_policy'])[1 + dice / 1000 % 4] END,
       CASE WHEN outcome <> 'skipped' THEN has_fix END, ARRAY['tests/test_cart.py::test_' || dice % 40],
       CASE WHEN outcome IN ('merged', 'flaky') THEN dice % 9000 END
FROM history,
LATERAL (SELECT CASE WHEN state = 'done' THEN (ARRAY[
    'published', 'verified', 'declined', 'closed', 'merged', 'merged', 'merged', 'merged', 'merged', 'merged',
    'skipped', 'skipped', 'skipped', 'skipped', 'flaky', 'flaky', 'commented', 'commented', 'unfixed', 'observed'
])[1 + dice / 1000 % 20] END AS outcome, state = 'done' AND dice / 1000 % 20 < 10 AS has_fix) ending
WHERE kind = 'repair';

INSERT INTO pitcrew.repair_pipelines SELECT id, id, 1 FROM pitcrew.repairs;

INSERT INTO pitcrew.repositories (provider, repo, surveyed_at, policy_source, mode, policy, default_branch, jobs)
SELECT 'github', repo, now(), 'default', 'pr_mr', repeat('A line of the policy', 40), 'main', (
    SELECT jsonb_agg(jsonb_build_object('workflow', 'ci.yml', 'job', 'test', 'name', 'test ' || leg, 'state', 'replayable'))
    FROM generate_series(1, 20) leg)
FROM history GROUP BY repo;

INSERT INTO pitcrew.runs
    (id, session_key, origin, source, title, level, topics, work_id, meta, created_at, updated_at, last_turn, status,
     answer_turn, answered_at, first_answered_at, asks, recovered_at, ruling, ruled_by, ruled_at)
SELECT id, 'alert-' || id, 'alertmanager', 'alertmanager', 'HighErrorRate on ' || repo, 'critical', ARRAY[repo], 'alert-' || id, '{}',
       at, at + interval '90 s', id, 'completed', id, at + interval '90 s', at + interval '90 s', dice % 9 = 0,
       CASE WHEN dice % 3 > 0 THEN at + interval '4 minutes' END,
       CASE WHEN dice % 4 = 0 THEN 'useful' END, CASE WHEN dice % 4 = 0 THEN 'operator' END, CASE WHEN dice % 4 = 0 THEN at END
FROM history WHERE kind = 'run';

INSERT INTO pitcrew.run_turns (job_id, run_id, cause, message, created_at, finished_at, text, summary, model, evidence, verified, notes)
SELECT id, id, 'opening', repeat('The error rate is over five percent. ', 10), created_at, updated_at,
       repeat(E'The **pool** of connections ran dry after a deployment.\n\n', 25), 'The pool of connections ran dry.',
       'small-model', ARRAY['kubectl get pods'], true, '{}'
FROM pitcrew.runs;

INSERT INTO pitcrew.reports (job_id, key, run_id, turn_id, status, created_at, delivered_at, channels)
SELECT id + 1, 'turn:' || id, id, id, 'completed', updated_at, CASE WHEN id % 50000 <> 1 THEN updated_at END, '{slack}'
FROM pitcrew.runs;

INSERT INTO pitcrew.gaps
SELECT id, 'egress', 'host-' || id / 100 % 40 || '.example.com', 'its dashboards' FROM pitcrew.runs WHERE id % 300 = 1;

INSERT INTO pitcrew.memory_suggestions (id, run_id, line, state, created_at)
SELECT id + 5, id, 'Pool ' || id || ' is too small.',
       CASE WHEN created_at > now() - interval '7 days' THEN 'open' ELSE 'dismissed' END, created_at
FROM pitcrew.runs WHERE id % 1000 = 1;

-- The last day's await a decision.
INSERT INTO pitcrew.remediations
    (id, run_id, turn_id, steps, cooldown_keys, created_at, expires_at, state, decided_by, decided_at, job_id, cooldown,
     watch, finished_at, outcome)
SELECT r.id + 2, r.id, r.id,
       jsonb_build_array(jsonb_build_object('action', 'Restart it', 'command', 'restart ' || topics[1], 'target', topics[1], 'risk', 'low')),
       topics, updated_at, updated_at + interval '1 day',
       CASE WHEN done.job_id IS NULL THEN 'proposed' ELSE 'executed' END, done.*
FROM pitcrew.runs r LEFT JOIN LATERAL (
    SELECT 'operator', updated_at, id + 3, interval '1 hour', interval '15 minutes', updated_at, 'held'
    WHERE updated_at < now() - interval '1 day'
) done (decided_by, decided_at, job_id, cooldown, watch, finished_at, outcome) ON true
WHERE r.id % 500 = 1;

UPDATE pitcrew.remediations SET card = 'waiting_on_you', card_until = expires_at WHERE state = 'proposed';
UPDATE pitcrew.runs r
SET is_alert = true, subjects = jsonb_build_array(jsonb_build_object('key', topics[1], 'topic', topics[1], 'name', title)),
    card = CASE WHEN id IN (SELECT run_id FROM pitcrew.remediations WHERE state = 'proposed') THEN 'waiting_on_you'
                WHEN recovered_at IS NULL AND ruling IS NULL THEN 'needs_human' ELSE 'done' END;

INSERT INTO pitcrew.remediation_commands
SELECT id, 1, 1, 'worker-0:7', decided_at, decided_at, finished_at, 0, 900, 'restarted'
FROM pitcrew.remediations WHERE job_id IS NOT NULL;

-- Three model turns for each run, and for each repair that asked the model. The newest of each took fifty.
CREATE TEMPORARY TABLE asked ON COMMIT DROP AS
SELECT id, created_at AS at, provider, repo, CASE WHEN id = max(id) OVER (PARTITION BY provider) THEN 50 ELSE 3 END AS turns
FROM (SELECT id, created_at, provider, repo FROM pitcrew.repairs WHERE rung = 'model' OR outcome IN ('commented', 'unfixed')
      UNION ALL SELECT id, created_at, 'run', 'alertmanager' FROM pitcrew.runs) work;

INSERT INTO pitcrew.model_turns
    (job_id, turn, finished_at, provider, repo, model, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_usd)
SELECT id, turn, at, provider, repo, CASE WHEN id % 30 = 0 THEN 'large-model' ELSE 'small-model' END, 2000, 300, 9000, 1000, 0.017
FROM asked, generate_series(1, turns) turn ORDER BY id, turn;

INSERT INTO pitcrew.daily_spend
SELECT (finished_at AT TIME ZONE 'UTC')::date, provider, repo, model, count(*), 0, sum(input_tokens), sum(output_tokens),
       sum(cache_read_tokens), sum(cache_write_tokens), sum(cost_usd)
FROM pitcrew.model_turns GROUP BY 1, 2, 3, 4 ORDER BY 1;

INSERT INTO pitcrew.job_steps (job_id, name, worker, took_ms, finished_at, result)
SELECT id, name, 'worker-0:7', 400, at + n * interval '0.5 s', result
FROM (
    SELECT id, created_at AS at, n, name, 'null' AS result
    FROM pitcrew.repairs, unnest(ARRAY['admit', 'collect', 'reproduce']) WITH ORDINALITY steps (name, n)
    WHERE n = 1 OR outcome <> 'skipped'
    UNION ALL
    SELECT id, at, 2 + 2 * turn, 'turn ' || turn,
           '{"text": "I will run the tests.", "calls": [{"id": "1", "name": "bash", "arguments": "{\"command\": \"make test\"}"}]}'
    FROM asked, generate_series(1, turns) turn
    UNION ALL
    SELECT id, at, 3 + 2 * turn, format('turn %s.1 bash', turn),
           format('{"result": {"is_error": false, "text": "%s"}}', repeat('test basket::total ... ok\n', turns * 2))
    FROM asked, generate_series(1, turns) turn
) steps ORDER BY id, n;

-- Logs are kept for the newest jobs.
INSERT INTO pitcrew.job_events (job_id, at, number, attempt, type, data)
SELECT job_id, finished_at, row_number() OVER (PARTITION BY job_id ORDER BY finished_at), 1, 'raw_output',
       json_build_object('source', 'step', 'step', name, 'took_ms', took_ms, 'text', replace(result, '\n', E'\n'))::text
FROM pitcrew.job_steps WHERE job_id > current_setting('bench.jobs')::bigint * 0.95
UNION ALL
SELECT id, at, number, 1, 'state_change', (ARRAY['{"state": "running", "worker": "worker-0:7"}', '{"state": "done"}'])[number]
FROM history, generate_series(1, 2) number WHERE kind = 'follow_up' AND id > current_setting('bench.jobs')::bigint * 0.95;

INSERT INTO pitcrew.job_logs SELECT job_id, sum(octet_length(data)) FROM pitcrew.job_events GROUP BY 1;

-- Fourteen days of them, most of which need no work.
INSERT INTO pitcrew.deliveries (received_at, repair_id, run_id, state, provider, delivery_id, event, repo, reason, body)
SELECT at, CASE WHEN kind = 'repair' AND n = 1 THEN id END, CASE WHEN kind = 'run' AND n = 1 THEN id END,
       CASE WHEN kind IN ('repair', 'run') AND n = 1 THEN 'accepted' ELSE 'ignored' END, 'github', md5(id || '-' || n),
       'workflow_run', repo, CASE WHEN kind = 'repair' AND n = 1 THEN 'repair_started' ELSE 'non_failure_completion' END,
       convert_to(repeat('{"action": "completed"}', 10), 'UTF8')
FROM history, generate_series(1, 2) n WHERE at > now() - interval '14 days' ORDER BY id, n;

-- An audit entry for each job. Their hashes are made up, since no page verifies so long a chain unasked.
INSERT INTO pitcrew.audit
SELECT id, at, id - id % 10, 'repair:' || id - id % 10, 'worker-1:7', 'tool_call', 'bash', 'ok', 'cargo test', sha256(int8send(id))
FROM history;

UPDATE pitcrew.audit_ends SET (head_seq, head_hash) = (SELECT seq, hash FROM pitcrew.audit ORDER BY seq DESC LIMIT 1);

INSERT INTO pitcrew.queue_history
SELECT date_trunc('minute', now()) - n * interval '1 minute', kind, n % 5, n % 30, 1 + n % 9
FROM generate_series(1, 7 * 1440) n, unnest(ARRAY['follow_up', 'repair', 'run', 'sweep']) kind ORDER BY 1, 2;

-- What is under way now: a backlog of repairs, some at work, and a timer for each of the last day's open fixes.
SELECT setval('pitcrew.job_ids', current_setting('bench.jobs')::bigint + 10);

INSERT INTO pitcrew.workers (name, version, kinds, slots, lease, expires_at, schema_version)
SELECT 'worker-' || n || ':7', '0.1.0', '{repair,run,follow_up}', 8, '30 s', now() + interval '1 day',
       (SELECT max(version) FROM pitcrew.migrations)
FROM generate_series(0, 3) n;

INSERT INTO pitcrew.repairs (id, provider, repo, branch, sha)
SELECT pitcrew.enqueue('repair', '{}', 2::smallint, NULL, 8::smallint, 'github:acme/service-' || n % 199, 2, NULL),
       'github', 'acme/service-' || n % 199, 'main', md5(n::text) || '11111111'
FROM generate_series(1, 300) n;

SELECT count(*) FROM pitcrew.workers w, pitcrew.claim(w.id, 8, '{repair}', '{2}', '{true}', '{0}');

SELECT count(pitcrew.follow_up(id, 'timer', now() + interval '1 hour'))
FROM pitcrew.repairs WHERE outcome = 'published' AND finished_at > now() - interval '1 day';
