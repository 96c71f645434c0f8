-- As for jobs: a batch by id, until a batch holds nothing old.
WITH batch AS (
    SELECT id FROM pitcrew.deliveries WHERE id > $3 AND pitcrew.hold_lease($1, $2) ORDER BY id LIMIT $5
), deleted AS (
    DELETE FROM pitcrew.deliveries
    WHERE id = ANY (ARRAY(SELECT id FROM batch)) AND received_at < now() - make_interval(days => $4)
    RETURNING id
)
SELECT max(id) AS go_on_after, count(*) AS "deleted!" FROM deleted
