\echo Use "CREATE EXTENSION idlease" to load this file. \quit

GRANT USAGE ON SCHEMA idlease TO PUBLIC;

-- These are not STRICT, so that a null name is an error and never a null key.
CREATE FUNCTION idlease.next(sequence text) RETURNS bigint
  AS 'MODULE_PATHNAME', 'idlease_sql_next' LANGUAGE c VOLATILE PARALLEL SAFE;
CREATE FUNCTION idlease.next_text(sequence text) RETURNS text
  AS 'MODULE_PATHNAME', 'idlease_sql_next_text' LANGUAGE c VOLATILE PARALLEL SAFE;
CREATE FUNCTION idlease.next_uuid(kind text DEFAULT 'uuid7') RETURNS uuid
  AS 'MODULE_PATHNAME', 'idlease_sql_next_uuid' LANGUAGE c VOLATILE PARALLEL SAFE;
REVOKE ALL ON FUNCTION idlease.next, idlease.next_text, idlease.next_uuid FROM PUBLIC;

CREATE FUNCTION idlease.time_of(id bigint, layout text DEFAULT 'default', epoch text DEFAULT '', bits text DEFAULT '', tick text DEFAULT '')
  RETURNS timestamptz AS 'MODULE_PATHNAME', 'idlease_sql_time_of' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION idlease.first_id(since timestamptz, layout text DEFAULT 'default', epoch text DEFAULT '', bits text DEFAULT '', tick text DEFAULT '')
  RETURNS bigint AS 'MODULE_PATHNAME', 'idlease_sql_first_id' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION idlease.next IS 'One ID of a range or Snowflake sequence';
COMMENT ON FUNCTION idlease.next_text IS 'One ID of any sequence, as text';
COMMENT ON FUNCTION idlease.next_uuid IS 'One UUID, of the kind uuid7 or uuid4';
COMMENT ON FUNCTION idlease.time_of IS 'The time in a Snowflake ID';
COMMENT ON FUNCTION idlease.first_id IS 'The least Snowflake ID whose time is not before the given one';
