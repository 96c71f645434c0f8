-- Takes a view, its comment, and then each column followed by its comment.
CREATE OR REPLACE PROCEDURE pitcrew.describe(p_view text, p_comment text, VARIADIC p_columns text[]) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('COMMENT ON VIEW ops.%I IS %L', p_view, p_comment);
    FOR i IN 1 .. cardinality(p_columns) BY 2 LOOP
        EXECUTE format('COMMENT ON COLUMN ops.%I.%I IS %L', p_view, p_columns[i], p_columns[i + 1]);
    END LOOP;
END $$;
