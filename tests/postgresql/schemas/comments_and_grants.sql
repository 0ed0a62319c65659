-- key: users.id
CREATE TABLE users (id :serial PRIMARY KEY, email text, CONSTRAINT positive CHECK (id > 0));
CREATE TABLE posts (author :int NOT NULL CONSTRAINT written_by REFERENCES users, slug text NOT NULL, body text);
CREATE UNIQUE INDEX posts_identity ON posts (author, slug);
ALTER TABLE posts REPLICA IDENTITY USING INDEX posts_identity, ALTER author SET STATISTICS 1000, ALTER author SET (n_distinct = -0.5);
COMMENT ON COLUMN users.id IS 'A column';
COMMENT ON INDEX users_pkey IS 'An index';
COMMENT ON CONSTRAINT users_pkey ON users IS 'A key';
COMMENT ON CONSTRAINT positive ON users IS 'A check';
COMMENT ON CONSTRAINT written_by ON posts IS 'A reference';
GRANT SELECT (id, email), REFERENCES (id) ON users TO clerk WITH GRANT OPTION;
GRANT UPDATE (author) ON posts TO PUBLIC;
ALTER TABLE posts OWNER TO clerk;
INSERT INTO users (email) SELECT n FROM generate_series(1, 3000) n;
INSERT INTO posts SELECT id, 'first' FROM users;
-- writer
INSERT INTO posts (author, slug) VALUES (1, md5(random()::text));
