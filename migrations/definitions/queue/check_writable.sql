-- Fails on a standby, in a read-only database, and when the disk is full. It leaves nothing behind: its rows
-- exceed work_mem, so they go to a temporary file.
CREATE OR REPLACE FUNCTION pitcrew.check_writable() RETURNS void LANGUAGE plpgsql
SET work_mem = '64kB' SET jit = off
AS $$
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE 'the database is read-only. DATABASE_URL must name the primary' USING ERRCODE = 'read_only_sql_transaction';
    END IF;
    PERFORM count(*) FROM generate_series(1, 4000);
END $$;
