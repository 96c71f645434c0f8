-- Takes the receiver's lock on a commit, and returns its unfinished repair if it has one. That of a code fix does not
-- count, since it answers for no failure of CI.
CREATE OR REPLACE FUNCTION pitcrew.repair_at_work(p_provider text, p_repo text, p_branch text, p_sha text) RETURNS bigint
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(1885959269, hashtext(p_repo || p_sha));
    RETURN (
        SELECT max(id) FROM pitcrew.repairs r
        WHERE (sha, repo, branch, provider) = (p_sha, p_repo, p_branch, p_provider) AND outcome IS NULL
          AND NOT EXISTS (SELECT FROM pitcrew.finished_jobs f WHERE f.id = r.id)
          AND NOT EXISTS (SELECT FROM pitcrew.code_fixes c WHERE c.repair_id = r.id));
END $$;
