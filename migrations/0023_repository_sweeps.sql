-- The repositories that have been swept further than their forge as a whole, and up to when.
CREATE TABLE pitcrew.repository_sweeps (
    provider text NOT NULL,
    repo text NOT NULL,
    swept_at timestamptz NOT NULL,
    PRIMARY KEY (provider, repo)
);
