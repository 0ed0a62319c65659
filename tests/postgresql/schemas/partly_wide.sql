-- key: parents.id
CREATE TABLE parents (id bigserial PRIMARY KEY);
CREATE TABLE wide_children (parent bigint PRIMARY KEY REFERENCES parents);
CREATE TABLE grandchildren (parent :int REFERENCES wide_children ON DELETE RESTRICT);
CREATE TABLE others (id serial PRIMARY KEY);
CREATE TABLE pairs (parent :int REFERENCES parents, other int REFERENCES others, PRIMARY KEY (parent, other));
CREATE TABLE empty (parent :smallint REFERENCES parents);
INSERT INTO parents SELECT FROM generate_series(1, 3000);
INSERT INTO others DEFAULT VALUES;
INSERT INTO wide_children SELECT id FROM parents;
INSERT INTO grandchildren SELECT id FROM parents;
INSERT INTO pairs SELECT id, 1 FROM parents;
-- writer
WITH p AS (INSERT INTO parents DEFAULT VALUES RETURNING id) INSERT INTO pairs (parent, other) SELECT id, 1 FROM p;
