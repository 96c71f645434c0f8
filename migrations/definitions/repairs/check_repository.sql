-- Has a worker replay a repository's default branch, unless one is about to. Returns that job.
CREATE OR REPLACE FUNCTION pitcrew.check_repository(p_provider text, p_repo text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    v_key text := p_provider || ':' || p_repo;
    v_job bigint := pitcrew.enqueue('check', jsonb_build_object('provider', p_provider, 'repo', p_repo), 1::smallint, NULL,
                                    3::smallint, NULL, NULL, v_key);
BEGIN
    INSERT INTO pitcrew.repositories AS r (provider, repo, check_job_id) VALUES (p_provider, p_repo, v_job)
    ON CONFLICT (provider, repo) DO UPDATE SET check_job_id = coalesce(v_job, r.check_job_id)
    RETURNING check_job_id INTO v_job;
    PERFORM pg_notify('pitcrew_jobs', '');
    RETURN v_job;
END $$;
