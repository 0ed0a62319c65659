-- key: nodes.id
CREATE TABLE nodes (id :serial PRIMARY KEY, parent :int REFERENCES nodes ON DELETE CASCADE, root :int, name text,
  CONSTRAINT not_its_own_parent CHECK (parent <> id), UNIQUE (parent, name));
ALTER TABLE nodes ADD CONSTRAINT rooted FOREIGN KEY (root) REFERENCES nodes DEFERRABLE INITIALLY DEFERRED;
INSERT INTO nodes (parent, root, name) SELECT nullif(n / 2, 0), 1, n FROM generate_series(1, 5000) n;
-- writer
INSERT INTO nodes (parent, root, name) VALUES (1, 1, md5(random()::text));
