-- What the rules need for one arrival: a Known. $1 and $2 are its alerts' fingerprints and starts, $3 the start of
-- their source, $4 their topics, and $5 the seconds for which a run takes news. An event also gives the key of its
-- run, the id of its delivery, and whether it is a recovery.
WITH episodes AS MATERIALIZED (
    SELECT DISTINCT e.*, e.ended_at IS NULL OR e.starts_at >= sighted.starts_at AS is_current
    FROM (SELECT fingerprint, coalesce(starts_at - interval '1 ms', '-infinity') AS starts_at
          FROM unnest($1::text[], $2::timestamptz[]) given (fingerprint, starts_at)) sighted,
    LATERAL (
        SELECT * FROM pitcrew.episodes
        -- With starts_with, Postgres would read all of the source's episodes from the primary key, for each alert.
        WHERE fingerprint = sighted.fingerprint COLLATE "C" AND left(source, length($3)) = $3
        ORDER BY starts_at DESC LIMIT 50) e
), of_topics AS MATERIALIZED (
    SELECT id, recovered_at FROM pitcrew.runs_of_topics($4)
)
SELECT jsonb_build_object(
    'now', now(),
    'episodes', (
        SELECT coalesce(jsonb_agg(DISTINCT to_jsonb(e) - 'is_current' || jsonb_build_object('starts_at', nullif(starts_at, '-infinity'))), '[]')
        FROM episodes e),
    'runs', (
        SELECT coalesce(jsonb_agg(pitcrew.run_record(r) ORDER BY id), '[]') FROM pitcrew.runs r
        WHERE id = ANY (ARRAY(
            SELECT run_id FROM episodes WHERE is_current
            UNION SELECT id FROM pitcrew.runs WHERE session_key = $6
            UNION SELECT id FROM of_topics WHERE $8 AND recovered_at IS NULL
            UNION SELECT max(id) FROM of_topics WHERE $8
            UNION SELECT id FROM pitcrew.runs c
                  WHERE id = ANY (ARRAY(SELECT id FROM of_topics UNION SELECT run_id FROM episodes))
                    AND (status = 'running' OR updated_at > now() - make_interval(secs => $5) OR EXISTS (
                         SELECT FROM pitcrew.remediations
                         WHERE run_id = c.id AND (state IN ('proposed', 'running') OR outcome = 'verifying') OFFSET 0))))),
    'topic_versions', (
        SELECT jsonb_object_agg(name, coalesce((SELECT version FROM pitcrew.alert_topics WHERE topic = name COLLATE "C"), 0))
        FROM unnest($4::text[]) name),
    'is_redelivery', EXISTS (SELECT FROM pitcrew.deliveries WHERE (delivery_id, provider) = ($7, 'event'))
) AS "known!: Json<Known>"
