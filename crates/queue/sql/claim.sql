SELECT line AS "line!", lease AS "lease!", cursor AS "cursor!", lowest_limit, ids AS "ids!", attempts AS "attempts!",
       failure_counts AS "failures!", created_ats AS "created_ats!", payloads AS "payloads!"
FROM pitcrew.claim($1, $2, $3, $4, $5, $6)
