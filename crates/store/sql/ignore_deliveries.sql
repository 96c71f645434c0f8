-- Stores a batch of deliveries that need no work, and returns the ids of those that were new.
WITH stored AS (
    INSERT INTO pitcrew.deliveries AS d (state, provider, delivery_id, event, repo, reason, body)
    SELECT 'ignored', ($1::text[])[n], ($2::text[])[n], ($3::text[])[n], ($4::text[])[n], ($5::text[])[n], ($6::bytea[])[n]
    -- In order, so that two batches cannot deadlock. Sorting the numbers alone copies no body.
    FROM (SELECT n FROM generate_subscripts($2::text[], 1) n ORDER BY ($2::text[])[n]) items
    ON CONFLICT (delivery_id, provider) DO UPDATE SET times_received = d.times_received + 1
    RETURNING delivery_id, times_received
)
SELECT delivery_id AS "id!" FROM stored WHERE times_received = 1
