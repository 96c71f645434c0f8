-- The first place in each unkeyed line, read from the start of the index. It finds the jobs that
-- committed after a cursor had passed them, and is slow while an old snapshot keeps dead entries.
SELECT line.number::integer AS "line!", first.place AS "place!"
FROM unnest($1::text[], $2::smallint[], $3::integer[]) AS line (kind, lane, number),
LATERAL (
    SELECT place FROM pitcrew.waiting_jobs w
    WHERE pitcrew.line(w.kind, w.lane) = pitcrew.line(line.kind, line.lane) AND w.key IS NULL AND w.place IS NOT NULL
    ORDER BY w.place LIMIT 1
) first
