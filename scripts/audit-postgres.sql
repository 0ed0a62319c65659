-- How full each sequence of one database is, and the first ID that is safe for a sequence that takes its place.
-- It changes nothing. It needs PostgreSQL 14 or later. Usage: psql -f audit-postgres.sql DATABASE
--
-- There is a row for each column that a sequence feeds, for each sequence that feeds no known column, and for each
-- foreign key that is narrower than its target. A row that lacks a reading is never "ok".
\set QUIET on
\set ON_ERROR_STOP on
BEGIN READ ONLY;
SET LOCAL jit = off;
SET LOCAL row_security = off;  -- A policy that would hide rows is then an error.
SET LOCAL lock_timeout = '1s';

-- 1. Find the rows, in the catalogs.
WITH RECURSIVE
base_types (type, base, modifier) AS (  -- Sees through domains.
    SELECT oid, oid, -1 FROM pg_type WHERE oid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype, 'numeric'::regtype)
  UNION
    SELECT domain.oid, base, greatest(modifier, typtypmod) FROM pg_type domain JOIN base_types ON domain.typbasetype = type
),
columns AS (
  SELECT attrelid AS relation, attnum AS number, attname, atttypid,
         CASE base WHEN 'int2'::regtype THEN 32767 WHEN 'int4'::regtype THEN 2147483647 WHEN 'int8'::regtype THEN 9223372036854775807
                   ELSE 10::numeric ^ ((numeric_form >> 16) - (numeric_form & 2047)) - 1 END AS type_max,
         format_type(atttypid, atttypmod) AS type
  FROM pg_attribute JOIN base_types ON type = atttypid JOIN pg_class ON pg_class.oid = attrelid,
       LATERAL (SELECT nullif(greatest(atttypmod, modifier), -1) - 4) packed (numeric_form)
  WHERE attnum > 0 AND NOT attisdropped AND relkind IN ('r', 'p') AND NOT relispartition
),
-- Calls that PostgreSQL does not track: a default that names its sequence as text, a function that is a narrow
-- column's default, and a trigger's assignment.
calls_by_name (relation, number, name) AS (
    SELECT adrelid, adnum, (regexp_match(pg_get_expr(adbin, adrelid), $$nextval\(+'([^']+)'::(?:text|character varying)$$))[1] FROM pg_attrdef
  UNION
    SELECT adrelid, adnum, call[1] FROM pg_attrdef JOIN columns ON (relation, number) = (adrelid, adnum) AND type_max < 1e18
    JOIN pg_depend ON (classid, objid, refclassid) = ('pg_attrdef'::regclass, pg_attrdef.oid, 'pg_proc'::regclass)
    JOIN pg_proc ON pg_proc.oid = refobjid CROSS JOIN regexp_matches(coalesce(pg_get_function_sqlbody(refobjid), prosrc), $$nextval\('([^']+)'$$, 'gi') call
  UNION
    SELECT tgrelid, attnum, call[2] FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid
    CROSS JOIN regexp_matches(prosrc, $$\mnew\."?(\w+)"?\s*:?=\s*(?:coalesce\([^,;]*,\s*)?nextval\('([^']+)'$$, 'gi') call
    JOIN pg_attribute ON attrelid = tgrelid AND lower(attname) = lower(call[1])
),
feeds (sequence, relation, number) AS (
    SELECT objid, refobjid, refobjsubid FROM pg_depend  -- The column owns it.
    WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i')
  UNION
    SELECT refobjid, adrelid, adnum FROM pg_depend JOIN pg_attrdef ON pg_attrdef.oid = objid  -- Its default calls it.
    WHERE classid = 'pg_attrdef'::regclass AND refclassid = 'pg_class'::regclass
  UNION
    SELECT refobjid, relation, number FROM pg_depend JOIN columns ON atttypid = objid  -- Its domain's default does.
    WHERE classid = 'pg_type'::regclass AND refclassid = 'pg_class'::regclass
  UNION
    -- A name without a schema may mean any sequence of that name.
    SELECT pg_class.oid, relation, number FROM calls_by_name
    CROSS JOIN regexp_match(CASE WHEN name LIKE '%"%' THEN replace(name, '"', '') ELSE lower(name) END, '^(?:(.*)\.)?(.*)$') parts
    JOIN pg_class ON relname = parts[2] JOIN pg_namespace schema ON schema.oid = relnamespace AND nspname = coalesce(parts[1], nspname)
),
fed_columns AS (SELECT * FROM feeds JOIN columns USING (relation, number) JOIN pg_sequence ON seqrelid = sequence),
links AS (
  SELECT conrelid AS relation, from_number AS number, confrelid AS to_relation, to_number
  FROM pg_constraint, unnest(conkey, confkey) AS pair (from_number, to_number) WHERE contype = 'f'
),
chains AS (  -- Each column that one refers to, however indirectly.
    SELECT * FROM links
  UNION
    SELECT chains.relation, chains.number, links.to_relation, links.to_number
    FROM chains JOIN links ON (links.relation, links.number) = (chains.to_relation, chains.to_number)
),
-- The `key` is the column to measure. For a foreign key it is the target, whose every value it must be able to hold.
findings AS (
    SELECT seqrelid AS sequence, relation, number, relation AS key_relation, number AS key_number, NULL AS narrower_than
    FROM pg_sequence LEFT JOIN (SELECT sequence, relation, number FROM fed_columns) fed ON sequence = seqrelid
  UNION
    SELECT sequence, source.relation, source.number, to_relation, to_number, format('%s.%I', target.relation::regclass, target.attname)
    FROM links JOIN columns source USING (relation, number) JOIN columns target ON (target.relation, target.number) = (to_relation, to_number)
    LEFT JOIN (SELECT chains.relation, chains.number, sequence FROM chains JOIN fed_columns fed ON (fed.relation, fed.number) = (to_relation, to_number)) fed
      ON (fed.relation, fed.number) = (source.relation, source.number)
    WHERE source.type_max < coalesce(target.type_max, 'NaN')
)
SELECT set_config('audit.findings', coalesce(jsonb_agg(jsonb_build_object(
         'sequence', sequence, 'relation', relation, 'attname', attname, 'type', type, 'type_max', type_max, 'narrower_than', narrower_than,
         'key_relation', key_relation, 'key', (SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (key_relation, key_number)),
         'has_index', EXISTS (SELECT FROM pg_index JOIN pg_class index ON index.oid = indexrelid JOIN pg_am ON pg_am.oid = relam
                              WHERE indrelid = key_relation AND indkey[0] = key_number AND indisvalid AND indpred IS NULL AND amname = 'btree'))), '[]')::text,
       true) IS NULL AS ignored
FROM findings LEFT JOIN columns USING (relation, number) \gset

-- 2. Read each sequence, and each column's extremes. Each reading is rolled back, which releases its locks.
DO $$
DECLARE
  most_bytes_to_scan CONSTANT int := 16 * 1024 * 1024;
  finding jsonb;
  relation regclass;
  query text;
  reading jsonb;
  findings jsonb[] := '{}';
BEGIN
  FOR finding IN SELECT jsonb_array_elements(current_setting('audit.findings')::jsonb) LOOP
    relation := (finding ->> 'key_relation')::oid;
    FOREACH query IN ARRAY ARRAY[
      'SELECT jsonb_build_object(''last_value'', last_value, ''is_called'', is_called) FROM ' || (finding ->> 'sequence')::oid::regclass,
      CASE WHEN relation IS NOT NULL THEN format(
        'SELECT CASE WHEN %3$L OR (SELECT sum(pg_relation_size(relid)) FROM (SELECT relid FROM pg_partition_tree(%2$L) UNION SELECT %2$L) parts) <= %4$s '
        'THEN (SELECT jsonb_build_object(''has_keys'', true, ''least_key'', min(%1$I), ''largest_key'', max(%1$I)) FROM %2$s) '
        'ELSE ''{"trouble": "no index makes its largest key cheap to find"}'' END',
        finding ->> 'key', relation, finding ->> 'has_index', most_bytes_to_scan) END]
    LOOP
      CONTINUE WHEN query IS NULL;
      BEGIN
        EXECUTE query INTO reading;
        RAISE SQLSTATE 'IDL00';
      EXCEPTION
        WHEN SQLSTATE 'IDL00' THEN finding := finding || reading;
        WHEN OTHERS THEN finding := jsonb_build_object('trouble', SQLERRM) || finding;
      END;
    END LOOP;
    findings := findings || finding;
  END LOOP;
  PERFORM set_config('audit.findings', to_jsonb(findings)::text, true);
END $$;

-- 3. Judge them.
WITH
readings AS (
  SELECT *, coalesce(seqincrement > 0, true) AS rises, last_value + CASE WHEN is_called THEN seqincrement ELSE 0 END AS next_value
  FROM jsonb_to_recordset(current_setting('audit.findings')::jsonb) AS finding (
    sequence oid, relation oid, attname text, type text, type_max numeric, narrower_than text,
    last_value numeric, is_called boolean, has_keys boolean, least_key numeric, largest_key numeric, trouble text)
  LEFT JOIN pg_sequence ON seqrelid = sequence
),
-- All that a sequence feeds must stay clear of its successor. Some programs take an increment's worth of IDs for each value.
by_sequence AS (
  SELECT sequence, max(largest_key) AS largest, min(least_key) AS least,
         CASE WHEN bool_and(has_keys IS NOT NULL AND next_value IS NOT NULL)
              THEN greatest(max(CASE WHEN rises THEN next_value ELSE seqmax + 1::numeric END), floor(max(largest_key)) + 1, 1) END AS first_safe_id
  FROM readings WHERE narrower_than IS NULL GROUP BY sequence
),
shares AS (
  SELECT readings.*, first_safe_id, last_possible,
         CASE WHEN rises THEN next_value <= largest_key ELSE next_value >= least_key END AND NOT seqcycle AS is_behind,
         -- One that counts toward zero is measured along its own length.
         CASE WHEN rises <> (last_possible > 0) OR last_possible = 0 THEN 1 - abs(last_possible - reached) / (seqmax::numeric - seqmin + 1)
              WHEN reached IS NOT NULL THEN greatest(reached / last_possible, 0) END AS used
  FROM readings LEFT JOIN by_sequence USING (sequence), LATERAL (
    SELECT trunc(CASE WHEN rises THEN least(seqmax, type_max) ELSE greatest(seqmin, -type_max - 1) END) AS last_possible,
           CASE WHEN rises THEN greatest(next_value - 1, largest, largest_key) ELSE least(next_value + 1, least, least_key) END AS reached) ends
)
SELECT sequence::regclass, relation::regclass || '.' || quote_ident(attname) AS "column", type, next_value, largest_key, last_possible,
       trunc(100 * used, 1) AS percent_used,
       CASE WHEN used >= 0.9 THEN 'emergency' WHEN used >= 0.7 THEN 'critical' WHEN used >= 0.5 OR is_behind THEN 'warning'
            WHEN first_safe_id IS NULL THEN 'unknown' ELSE 'ok' END AS level,
       first_safe_id,
       concat_ws('; ', trouble, 'narrower than ' || narrower_than, CASE WHEN is_behind THEN 'the sequence is behind the table, so inserts may collide' END,
                 CASE WHEN relation IS NULL THEN 'it feeds no known column, and the one that it does may be narrower or further on' END) AS note
FROM shares
ORDER BY used DESC NULLS FIRST, sequence::regclass::text, 2;

COMMIT;
