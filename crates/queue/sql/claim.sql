SELECT line AS "line!", id AS "id!", lease AS "lease!", place AS "place!", last_key,
       attempt AS "attempt!", failures AS "failures!", created_at AS "created_at!", payload AS "payload!"
FROM pitcrew.claim($1, $2, $3, $4, $5, $6, $7)
