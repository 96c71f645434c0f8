-- Records a delivery of alerts, and returns whether it is new. Its first record stands, unless that was to ignore it.
-- With a cause in $9, it is of so many skipped alerts as $10 says.
WITH recorded AS (
    INSERT INTO pitcrew.deliveries AS d (provider, delivery_id, event, body, state, reason, run_id, about)
    VALUES ($1, $2, $3, $4, $5::text, $6, $7, $8)
    ON CONFLICT (delivery_id, provider) DO UPDATE SET times_received = d.times_received + 1,
        state = CASE WHEN d.state = 'ignored' OR excluded.state = 'accepted' THEN excluded.state ELSE d.state END,
        reason = CASE WHEN d.state = 'ignored' OR excluded.state = 'accepted' THEN excluded.reason ELSE d.reason END,
        run_id = coalesce(d.run_id, excluded.run_id)
    RETURNING times_received = 1 AS is_new
), counted AS (
    INSERT INTO pitcrew.skipped_alerts AS s
    SELECT $9::text, $10::bigint, now(), coalesce($8, ''), $6 FROM recorded WHERE is_new AND $9 IS NOT NULL
    ON CONFLICT (cause) DO UPDATE
    SET (alerts, last_at, last_title, last_reason) = (s.alerts + excluded.alerts, now(), excluded.last_title, excluded.last_reason)
)
SELECT is_new AS "is_new!" FROM recorded
