-- key: a.id
CREATE TABLE a (id :serial, code text, CONSTRAINT a_key PRIMARY KEY (id), CONSTRAINT later UNIQUE (code, id) DEFERRABLE INITIALLY DEFERRED,
  CONSTRAINT by_code UNIQUE (code) INCLUDE (id));
CREATE TABLE b (a :int, since date);
CREATE TABLE c (code text REFERENCES a (code), wide bigint REFERENCES a);
INSERT INTO a (code) SELECT n FROM generate_series(1, 3000) n;
INSERT INTO b SELECT n, date '2024-02-01' FROM generate_series(2990, 3010) n UNION ALL SELECT -1, NULL;
INSERT INTO c SELECT code, id FROM a;
ALTER TABLE b ADD FOREIGN KEY (a) REFERENCES a NOT VALID, ADD CHECK (a <> 0 OR since > '2024-01-02') NO INHERIT NOT VALID;
-- writer
INSERT INTO b (a) VALUES (1);
