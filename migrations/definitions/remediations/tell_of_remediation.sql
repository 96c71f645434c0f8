-- Tells a run's thread of a remediation, once for each key. With p_is_alarm the operator is told too.
CREATE OR REPLACE FUNCTION pitcrew.tell_of_remediation(p_run bigint, p_key text, p_status text, p_text text, p_is_alarm boolean)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.send_report(p_run, p_key, NULL, p_status, p_text, NULL);
    PERFORM pitcrew.raise_alarm(p_key, 'A remediation needs a person. ' || p_text) WHERE p_is_alarm;
END $$;
