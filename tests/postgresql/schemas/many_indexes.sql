-- key: events.id
CREATE TABLE events (id :serial, kind text, done boolean, CONSTRAINT events_key PRIMARY KEY (id) INCLUDE (kind) WITH (fillfactor = 80));
CREATE INDEX partial ON events (kind) WHERE id > 100 AND NOT done AND kind <> ' id ';
CREATE INDEX expression ON events ((id % 16), lower(kind) text_pattern_ops DESC NULLS LAST);
ALTER INDEX expression ALTER 1 SET STATISTICS 500;
CREATE UNIQUE INDEX as_text ON events ((id::text));
CREATE INDEX hashed ON events USING hash (id);
CREATE INDEX ranges ON events USING brin (id) WITH (pages_per_range = 4);
CREATE INDEX covering ON events (done) INCLUDE (id);
CREATE INDEX untouched ON events (kind);
ALTER TABLE events CLUSTER ON expression;
INSERT INTO events (kind, done) SELECT n % 10, n % 2 = 0 FROM generate_series(1, 5000) n;
-- writer
INSERT INTO events (kind, done) VALUES ('new', false);
UPDATE events SET kind = kind WHERE id = 1 + (:client_id * 2500 + floor(random() * 2500))::int;
