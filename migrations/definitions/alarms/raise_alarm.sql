-- Stores an alarm and has it sent, once for each key.
CREATE OR REPLACE FUNCTION pitcrew.raise_alarm(p_key text, p_message text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO pitcrew.alarms (key, message) VALUES (p_key, p_message) ON CONFLICT DO NOTHING;
    IF FOUND THEN
        -- One at a time: Slack takes one message a second.
        UPDATE pitcrew.alarms
        SET job_id = pitcrew.enqueue('alarm', jsonb_build_object('key', p_key, 'message', p_message),
                                     1::smallint, NULL, 20::smallint, 'alarms', 1, NULL)
        WHERE key = p_key;
    END IF;
END $$;
