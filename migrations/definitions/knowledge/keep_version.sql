-- Keeps a text that is replaced or deleted, and the 49 before it. The text that replaces it gets a new version.
CREATE OR REPLACE FUNCTION pitcrew.keep_version() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF OLD.content IS DISTINCT FROM NEW.content THEN
        INSERT INTO pitcrew.earlier_knowledge VALUES (OLD.kind, OLD.name, OLD.version, OLD.content, OLD.updated_by, OLD.updated_at);
        DELETE FROM pitcrew.earlier_knowledge WHERE (kind, name) = (OLD.kind, OLD.name) AND version IN (
            SELECT version FROM pitcrew.earlier_knowledge WHERE (kind, name) = (OLD.kind, OLD.name) ORDER BY version DESC OFFSET 50);
        IF TG_OP = 'UPDATE' THEN
            NEW.version := nextval('pitcrew.knowledge_version');
        END IF;
    END IF;
    RETURN coalesce(NEW, OLD);
END $$;

CREATE OR REPLACE TRIGGER keep_version BEFORE UPDATE OR DELETE ON pitcrew.knowledge
FOR EACH ROW EXECUTE FUNCTION pitcrew.keep_version();
