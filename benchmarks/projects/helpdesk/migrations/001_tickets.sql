CREATE TABLE tickets (
    id INTEGER PRIMARY KEY,
    requester TEXT NOT NULL,
    subject TEXT NOT NULL,
    priority INTEGER NOT NULL,
    opened TEXT NOT NULL
);
