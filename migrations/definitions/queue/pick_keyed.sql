-- Walks one line's keys in the order of their hashes, from after p_after to p_until, and locks up to
-- p_share jobs of each key that has room. It hops from key to key through the index, so a key costs the
-- same with one waiting job as with a million. `more` says that some key had room beyond its share.
CREATE OR REPLACE FUNCTION pitcrew.pick_keyed(
    p_line bigint, p_after bigint, p_until bigint, p_wanted integer, p_share integer,
    OUT picks tid[], OUT last_key bigint, OUT more boolean
) LANGUAGE plpgsql AS $$
BEGIN
    WITH RECURSIVE walk (hash, room, taken, total) AS (
        SELECT p_after, 0, '{}'::tid[], 0
        UNION ALL
        SELECT head.hash, free.room, jobs.taken, walk.total + cardinality(jobs.taken)
        FROM walk,
        LATERAL (
            SELECT pitcrew.key_hash(w.key) AS hash, w.key_limit, w.place, w.ctid FROM pitcrew.waiting_jobs w
            WHERE pitcrew.line(w.kind, w.lane) = p_line AND pitcrew.key_hash(w.key) > walk.hash
              AND w.key IS NOT NULL AND w.place IS NOT NULL
            ORDER BY 1, w.place LIMIT 1
        ) head,
        LATERAL (
            SELECT greatest(0, head.key_limit - count(*))::integer AS room
            FROM pitcrew.running_jobs r WHERE pitcrew.key_hash(r.key) = head.hash AND r.key IS NOT NULL
        ) free,
        LATERAL (
            -- A single job is the head, whose row is known without another probe of the index.
            SELECT CASE WHEN least(free.room, p_share, p_wanted - walk.total) = 1
                AND EXISTS (SELECT FROM pitcrew.waiting_jobs w WHERE w.ctid = head.ctid FOR UPDATE SKIP LOCKED)
            THEN ARRAY[head.ctid] ELSE ARRAY(
                SELECT w.ctid FROM pitcrew.waiting_jobs w
                WHERE pitcrew.line(w.kind, w.lane) = p_line AND pitcrew.key_hash(w.key) = head.hash
                  AND w.key IS NOT NULL AND w.place >= head.place
                ORDER BY w.place LIMIT least(free.room, p_share, p_wanted - walk.total)
                FOR UPDATE SKIP LOCKED
            ) END AS taken OFFSET 0
        ) jobs
        WHERE walk.total < p_wanted AND walk.hash < p_until
    )
    SELECT array_agg(pick), max(walk.hash), bool_or(walk.room > p_share AND cardinality(walk.taken) = p_share)
    INTO picks, last_key, more
    FROM walk, unnest(walk.taken) pick;
END $$;
