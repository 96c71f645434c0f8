-- The runs of these topics. A plan that was made while the table was small would read all of it for each alert.
CREATE OR REPLACE FUNCTION pitcrew.runs_of_topics(p_topics text[]) RETURNS TABLE (id bigint, recovered_at timestamptz)
LANGUAGE plpgsql STABLE ROWS 10 SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT r.id, r.recovered_at FROM pitcrew.runs r WHERE r.topics && p_topics;
END $$;
