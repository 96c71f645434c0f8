CREATE INDEX tickets_by_requester ON tickets (requester);
