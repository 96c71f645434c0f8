-- Leases up to p_wanted jobs to a worker. The arrays list the lines to draw from, in order: a kind,
-- a lane, keyed jobs or unkeyed ones, and the worker's cursor in that line. An unkeyed line starts
-- after that place, which skips the dead index entries that an old snapshot keeps; a keyed line starts
-- after its last key and wraps round, which makes it fair. A row is one line's jobs, with the last place
-- and the lowest limit of their keys.
CREATE OR REPLACE FUNCTION pitcrew.claim(
    p_worker bigint, p_wanted integer, p_kinds text[], p_lanes smallint[], p_keyed boolean[], p_cursors bigint[]
) RETURNS TABLE (
    line integer, lease bigint, cursor bigint, lowest_limit integer,
    ids bigint[], attempts integer[], failure_counts smallint[], created_ats timestamptz[], payloads text[]
) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan
AS $$
#variable_conflict use_column
DECLARE
    lowest CONSTANT bigint := -9223372036854775808;
    highest CONSTANT bigint := 9223372036854775807;
    v_paused text[] := ARRAY(SELECT kind FROM pitcrew.paused_kinds);
    v_left integer := p_wanted;
    v_suspect_taken boolean := false;
    v_line bigint;
    v_worker text;
    v_lease bigint;
    v_picks tid[];
    v_first_key bigint;
    v_last_key bigint;
    v_wrapped boolean;
    v_more boolean;
    v_again boolean;
    v_wanted integer;
BEGIN
    FOR i IN 1 .. cardinality(p_kinds) LOOP
        CONTINUE WHEN p_kinds[i] = ANY (v_paused) OR (p_lanes[i] = 0 AND v_suspect_taken);
        v_line := pitcrew.line(p_kinds[i], p_lanes[i]);
        IF p_keyed[i] THEN
            PERFORM FROM pitcrew.waiting_jobs w
            WHERE pitcrew.line(w.kind, w.lane) = v_line AND w.key IS NOT NULL AND w.place IS NOT NULL
            ORDER BY pitcrew.key_hash(w.key), w.place LIMIT 1;
            CONTINUE WHEN NOT FOUND;
            -- Keyed claims take turns, so each one counts the running jobs of those before it.
            PERFORM pg_advisory_xact_lock(1885959267, 1);
            v_first_key := coalesce((SELECT k.last_key FROM pitcrew.key_cursors k WHERE k.line = v_line), lowest);
        END IF;
        v_wrapped := false;
        v_again := false;
        LOOP
            -- One suspect to a worker: the next crash then tells which job is to blame.
            v_wanted := CASE WHEN p_lanes[i] = 0 THEN 1 ELSE v_left END;
            IF p_keyed[i] THEN
                SELECT k.picks, k.last_key, k.more INTO v_picks, v_last_key, v_more
                FROM pitcrew.pick_keyed(
                    v_line,
                    CASE WHEN v_wrapped THEN lowest ELSE v_first_key END,
                    CASE WHEN v_wrapped THEN v_first_key ELSE highest END,
                    v_wanted, greatest(1, p_wanted / 32)) k;
                v_again := v_again OR coalesce(v_more, false);
            ELSE
                v_picks := ARRAY(
                    SELECT w.ctid FROM pitcrew.waiting_jobs w
                    WHERE pitcrew.line(w.kind, w.lane) = v_line AND w.key IS NULL AND w.place > p_cursors[i]
                    ORDER BY w.place LIMIT v_wanted FOR UPDATE SKIP LOCKED);
            END IF;

            IF cardinality(v_picks) > 0 THEN
                IF v_lease IS NULL THEN
                    -- The lock keeps a rescue from missing jobs that are claimed while it runs.
                    SELECT name INTO v_worker FROM pitcrew.workers w WHERE w.id = p_worker FOR KEY SHARE;
                    IF NOT FOUND THEN
                        RETURN;
                    END IF;
                    v_lease := nextval('pitcrew.leases');
                END IF;
                RETURN QUERY
                WITH taken AS (
                    DELETE FROM pitcrew.waiting_jobs w WHERE w.ctid = ANY (v_picks) RETURNING w.*
                ), started AS (
                    INSERT INTO pitcrew.running_jobs
                        (id, lease, worker_id, run_at, created_at, attempt, key_limit, priority, max_failures,
                         failures, crashes, worker, kind, key, unique_key, payload, last_error)
                    SELECT id, v_lease, p_worker, run_at, created_at, attempt + 1, key_limit, priority,
                           max_failures, failures, crashes, v_worker, kind, key, unique_key, payload, last_error
                    FROM taken
                )
                SELECT i, v_lease, max(place), min(key_limit), array_agg(id), array_agg(attempt + 1),
                       array_agg(failures), array_agg(created_at), array_agg(payload::text)
                FROM taken;
                IF p_keyed[i] THEN
                    INSERT INTO pitcrew.key_cursors VALUES (v_line, v_last_key)
                    ON CONFLICT (line) DO UPDATE SET last_key = excluded.last_key;
                END IF;
                v_left := v_left - cardinality(v_picks);
                IF v_left = 0 THEN
                    RETURN;
                END IF;
                v_suspect_taken := v_suspect_taken OR p_lanes[i] = 0;
                EXIT WHEN p_lanes[i] = 0;
            END IF;

            EXIT WHEN NOT p_keyed[i] OR (v_wrapped AND NOT v_again);
            v_again := v_again AND NOT v_wrapped;
            v_wrapped := NOT v_wrapped;
        END LOOP;
    END LOOP;
END $$;
