-- Stores a delivery and, if it is new, adds its job.
WITH stored AS (
    INSERT INTO pitcrew.deliveries AS d (state, provider, delivery_id, event, repo, reason, body)
    VALUES ('accepted', $1, $2, $3, $4, 'request_queued', $5)
    ON CONFLICT (delivery_id, provider) DO UPDATE SET times_received = d.times_received + 1
    RETURNING times_received
)
SELECT pitcrew.enqueue($6, $7::text::jsonb, $8, NULL, $9, $10, $11, NULL) AS "job!" FROM stored WHERE times_received = 1
