-- Stores a batch of deliveries that start no work, and returns those that were new. One that names a
-- branch is news for the live repairs of it.
WITH stored AS (
    INSERT INTO pitcrew.deliveries AS d (repair_id, state, provider, delivery_id, event, repo, reason, body, about)
    SELECT repair_id, CASE WHEN repair_id IS NULL THEN 'ignored' ELSE 'joined' END,
           ($1::text[])[n], ($2::text[])[n], ($3::text[])[n], ($4::text[])[n], ($5::text[])[n], ($6::bytea[])[n],
           ($8::text[])[n]
    -- In order, so that two batches cannot deadlock. Sorting the numbers alone copies no body.
    FROM (
        SELECT n, CASE WHEN ($7::text[])[n] IS NOT NULL
                       THEN pitcrew.notice(($1::text[])[n], ($4::text[])[n], ($7::text[])[n]) END AS repair_id
        FROM generate_subscripts($2::text[], 1) n ORDER BY ($2::text[])[n]
    ) items
    ON CONFLICT (delivery_id, provider) DO UPDATE SET times_received = d.times_received + 1
    RETURNING delivery_id, repair_id, times_received
)
SELECT delivery_id AS "id!", repair_id FROM stored WHERE times_received = 1
