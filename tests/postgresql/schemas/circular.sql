-- key: teams.id
CREATE TABLE teams (id :serial PRIMARY KEY, captain int);
CREATE TABLE players (id serial PRIMARY KEY, team :int NOT NULL REFERENCES teams ON UPDATE CASCADE, former_team :int REFERENCES teams ON DELETE SET DEFAULT DEFAULT 1);
ALTER TABLE teams ADD FOREIGN KEY (captain) REFERENCES players;
INSERT INTO teams SELECT FROM generate_series(1, 3000);
INSERT INTO players (team) SELECT id FROM teams;
-- writer
BEGIN;
INSERT INTO teams DEFAULT VALUES RETURNING id AS team \gset
INSERT INTO players (team) VALUES (:team) RETURNING id AS player \gset
UPDATE teams SET captain = :player, id = -id WHERE id = :team;
COMMIT;
