-- Tells the live repairs of a branch, and those from it, that there is news. Returns the newest.
CREATE OR REPLACE FUNCTION pitcrew.notice(p_provider text, p_repo text, p_branch text) RETURNS bigint LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    concerned record;
    v_newest bigint;
BEGIN
    FOR concerned IN
        SELECT id, CASE fix_branch WHEN p_branch THEN 'fix' ELSE 'branch' END AS cause FROM pitcrew.repairs
        WHERE live AND (provider, repo) = (p_provider, p_repo) AND (branch = p_branch OR fix_branch = p_branch)
        ORDER BY id
    LOOP
        PERFORM pitcrew.follow_up(concerned.id, concerned.cause);
        v_newest := concerned.id;
    END LOOP;
    RETURN v_newest;
END $$;
