-- key: items.id
CREATE SEQUENCE loose;
CREATE TABLE items (id :int PRIMARY KEY, changes int DEFAULT 0, name text);
CREATE FUNCTION number_item() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.id := coalesce(NEW.id, nextval('loose')); RETURN NEW; END $$;
CREATE FUNCTION count_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.changes := OLD.changes + 1; RETURN NEW; END $$;
CREATE TRIGGER zz_number BEFORE INSERT ON items FOR EACH ROW EXECUTE FUNCTION number_item();
CREATE TRIGGER counted BEFORE UPDATE ON items FOR EACH ROW EXECUTE FUNCTION count_change();
CREATE TRIGGER renumbered BEFORE UPDATE OF id ON items FOR EACH ROW WHEN (OLD.id <> NEW.id) EXECUTE FUNCTION count_change();
ALTER TABLE items ENABLE ALWAYS TRIGGER renumbered;
COMMENT ON TRIGGER renumbered ON items IS 'A trigger';
CREATE TABLE log (entry jsonb);
CREATE FUNCTION log_item() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO log (entry) VALUES (to_jsonb(NEW.*)); RETURN NEW; END $$;
CREATE TRIGGER logged AFTER INSERT ON items FOR EACH ROW EXECUTE FUNCTION log_item();
CREATE FUNCTION named(text) RETURNS SETOF items LANGUAGE sql AS 'SELECT * FROM items WHERE name = $1';
INSERT INTO items (name) SELECT n FROM generate_series(1, 5000) n;
-- writer
INSERT INTO items (name) VALUES ('new') RETURNING id \gset
UPDATE items SET id = -id WHERE id = :id;
