-- Adds each periodic job whose period has passed. The row in periodic_jobs lets one replica win,
-- and the unique key keeps runs from piling up behind a slow or paused one.
WITH wanted AS (
    SELECT kind, make_interval(secs => seconds) AS period
    FROM unnest($1::text[], $2::float8[]) AS job (kind, seconds)
), due AS (
    INSERT INTO pitcrew.periodic_jobs AS p (kind, last_at)
    SELECT kind, now() FROM wanted
    WHERE NOT EXISTS (
        SELECT FROM pitcrew.periodic_jobs seen WHERE seen.kind = wanted.kind AND seen.last_at > now() - period)
    ORDER BY kind
    ON CONFLICT (kind) DO UPDATE SET last_at = now()
    WHERE p.last_at <= now() - (SELECT period FROM wanted WHERE wanted.kind = p.kind)
    RETURNING kind
)
SELECT count(pitcrew.enqueue(kind, '{}', 1::smallint, NULL, 5::smallint, NULL, NULL, 'periodic')) AS "added!"
FROM due
