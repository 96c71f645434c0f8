CREATE OR REPLACE VIEW ops.board AS
SELECT 'repair' AS kind, id, repo || ' ' || branch AS title, state, reason, verified_by, repo AS source,
       NULL::text COLLATE "C" AS session_key, created_at, updated_at, NULL::boolean AS is_firing
FROM pitcrew.repair_cards WHERE id NOT IN (SELECT repair_id FROM pitcrew.code_fixes WHERE repair_id IS NOT NULL)
UNION ALL
SELECT 'run', id, title, state, reason, verified_by, source COLLATE "C", session_key, created_at, updated_at, is_firing
FROM pitcrew.run_cards
UNION ALL
SELECT 'remediation', id, title, state, reason, verified_by, NULL, session_key, created_at, updated_at, is_firing
FROM pitcrew.remediation_cards;

CALL pitcrew.describe('board', 'Every repair, run and remediation, and who must act on it.',
    'kind', 'repair, run or remediation. A run is in the state of its open remediation, if it has one, and the repair of its code fix is shown only as the run.',
    'id', 'Its id in ops.repairs, ops.runs or ops.remediations. No two are equal, and later ones are greater.',
    'title', 'The repository and branch, or the alert.',
    'state', 'waiting_on_you (an approval), needs_human, in_flight, verifying, done, or abandoned (it needed a person for two days).',
    'reason', 'Why, or what was found.',
    'verified_by', 'For done: ruling, remediation, recovery or green_pipeline. Null if nothing verified it.',
    'source', 'The repository, or where the alert came from.',
    'session_key', 'The key of its run.',
    'created_at', 'When it began.',
    'updated_at', 'When it last changed.',
    'is_firing', 'Whether its alert still fires. Null for a repair, a question or a task.');
