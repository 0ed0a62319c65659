-- key: "My Shop"."Or'ders$$"."The ""id"" %s"
CREATE SCHEMA "My Shop";
CREATE TABLE "My Shop"."Or'ders$$" ("The ""id"" %s" :serial PRIMARY KEY, "select" text, CONSTRAINT "a;b\c" CHECK ("The ""id"" %s" > 0));
CREATE TABLE "Zeilen für a_very_long_name_that_fills_all_sixty_three_byte" ("order" :int DEFAULT 1 REFERENCES "My Shop"."Or'ders$$");
CREATE INDEX " ON x USING y" ON "My Shop"."Or'ders$$" ("select", "The ""id"" %s");
COMMENT ON COLUMN "My Shop"."Or'ders$$"."The ""id"" %s" IS E'Two\n\\q lines; :key $$ \'';
INSERT INTO "My Shop"."Or'ders$$" ("select") SELECT n FROM generate_series(1, 3000) n;
INSERT INTO "Zeilen für a_very_long_name_that_fills_all_sixty_three_byte" SELECT generate_series(1, 3000);
-- writer
INSERT INTO "My Shop"."Or'ders$$" ("select") VALUES ('new');
