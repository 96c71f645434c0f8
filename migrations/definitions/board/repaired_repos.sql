-- Every repository that has a repair. It hops through the index of branches, and so reads one row for each.
CREATE OR REPLACE FUNCTION pitcrew.repaired_repos() RETURNS SETOF text LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH RECURSIVE names (repo) AS (
        SELECT ''::text COLLATE "C"
        UNION ALL
        SELECT next.repo COLLATE "C" FROM names, LATERAL (
            -- The character after a space is `!`, so this passes every branch of the last one.
            SELECT r.repo FROM pitcrew.repairs r WHERE (r.repo || ' ' || r.branch) COLLATE "C" >= names.repo || '!'
            ORDER BY (r.repo || ' ' || r.branch) COLLATE "C" LIMIT 1
        ) next
    )
    SELECT repo FROM names WHERE repo <> '';
END;
