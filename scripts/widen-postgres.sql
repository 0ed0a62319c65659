-- Prints a migration that widens an integer key to bigint, with every column that refers to it, while the
-- tables stay in use. This file only reads the catalogs. It needs PostgreSQL 14 or later.
--
--   psql -XAt -v key=orders.id -f widen-postgres.sql DATABASE > widen.sql &&
--   psql -X -f widen.sql DATABASE
--
-- The first half of this file works out the plan. The second half prints it, among the fixed parts of the migration.
\set QUIET on
\set ON_ERROR_STOP on
\set ECHO none
\timing off
\encoding UTF8
\pset format unaligned
\pset tuples_only on
\pset expanded off
\pset pager off
\if :{?key}
\else
  \set key ''
\endif

BEGIN READ ONLY, ISOLATION LEVEL REPEATABLE READ;
SET LOCAL jit = off;
SET LOCAL widening.key = :'key';

DO $$
DECLARE
  key text := current_setting('widening.key');
  parts text[] := CASE WHEN key <> '' THEN parse_ident(key) END;
  last int := coalesce(cardinality(parts), 0);
  relation regclass;
  number int;
BEGIN
  IF current_setting('server_version_num')::int < 140000 THEN
    RAISE 'this needs PostgreSQL 14 or later';
  ELSIF last NOT IN (2, 3) THEN
    RAISE 'name the key, as in -v key=orders.id or -v key=shop.orders.id';
  END IF;
  relation := (SELECT string_agg(quote_ident(part), '.') FROM unnest(parts[:last - 1]) part)::regclass;
  number := (SELECT attnum FROM pg_attribute WHERE attrelid = relation AND attname = parts[last] AND attnum > 0);
  IF number IS NULL THEN
    RAISE '% has no column %', relation, quote_ident(parts[last]);
  END IF;
  PERFORM set_config('widening.relation', relation::oid::text, true), set_config('widening.number', number::text, true);
END $$;

-- Definitions are then written in full, and mean the same in any session.
\set settings 'SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = ''UTC'' SET extra_float_digits = 1'
SELECT replace(:'settings', 'SET ', '; SET LOCAL ') AS local_settings \gset
:local_settings;

-- The key, and each column that refers to it, however indirectly. The narrow ones get a wide twin.
-- Twins are named after names and never after numbers, which a dump and restore would change.
SELECT $$
  WITH RECURSIVE family (relation, number) AS (
      SELECT attrelid, attnum FROM pg_attribute WHERE (attrelid, attname) = ($$ || quote_literal(attrelid::regclass) || '::regclass, ' || quote_literal(attname) || $$)
    UNION
      SELECT conrelid, referring FROM family JOIN pg_constraint ON confrelid = relation, unnest(conkey, confkey) pair (referring, referred)
      WHERE referred = number
  ),
  narrow AS (
    SELECT pg_attribute.*, attrelid::regclass AS relation, 'idlease_widening_' || left(md5(attname), 8) AS twin
    FROM family JOIN pg_attribute ON (attrelid, attnum) = (relation, number) WHERE atttypid <> 'bigint'::regtype
  ),
  dependents AS (
    SELECT DISTINCT classid, objid, objsubid FROM pg_depend
    JOIN narrow ON (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, attrelid, attnum)
    WHERE (pg_identify_object(classid, objid, objsubid)).identity NOT LIKE 'idlease\_widening on %'
  ),
  indexes AS (
    SELECT pg_index.*, pg_get_indexdef(indexrelid) AS definition FROM pg_index
    WHERE indexrelid IN (SELECT objid FROM dependents WHERE classid = 'pg_class'::regclass)
       OR indexrelid IN (SELECT indexrelid FROM pg_index JOIN narrow ON indrelid = attrelid AND attnum = ANY (indkey))
  ),
  constraints AS (
    SELECT pg_constraint.*, pg_get_constraintdef(oid) AS definition FROM pg_constraint
    WHERE oid IN (SELECT objid FROM dependents WHERE classid = 'pg_constraint'::regclass) OR conindid IN (SELECT indexrelid FROM indexes)
  ),
  triggers AS (
    SELECT pg_trigger.*, pg_get_triggerdef(oid) AS definition FROM pg_trigger
    WHERE oid IN (SELECT objid FROM dependents WHERE classid = 'pg_trigger'::regclass)
  )$$ AS affected, format('%s.%I', attrelid::regclass, attname) AS key
FROM pg_attribute WHERE (attrelid, attnum) = (current_setting('widening.relation')::oid, current_setting('widening.number')::int2) \gset

-- It changes if anything that the migration would drop does. A serial's sequence changes hands midway, so it is left out.
SELECT :'affected' || $$
  SELECT md5(string_agg(fact, '' ORDER BY fact COLLATE "C")) FROM (
      SELECT (relation, attname, twin, atttypid::regtype, attnotnull, attidentity, attacl, attstattarget, attoptions,
              col_description(attrelid, attnum), pg_get_expr(adbin, adrelid))::text
      FROM narrow LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    UNION ALL
      SELECT (type, identity, sequence.*)::text FROM dependents CROSS JOIN pg_identify_object(classid, objid, objsubid)
      LEFT JOIN LATERAL (SELECT seqincrement, seqmin, seqmax, seqcycle, relacl FROM pg_sequence JOIN pg_class ON oid = seqrelid
                         WHERE type = 'sequence' AND seqrelid = objid) sequence ON true
      WHERE type <> 'sequence' OR EXISTS (SELECT FROM pg_depend link WHERE (link.classid, link.objid, deptype) = (dependents.classid, dependents.objid, 'i'))
    UNION ALL SELECT (definition, indisreplident, indisclustered, obj_description(indexrelid, 'pg_class'))::text FROM indexes
    UNION ALL SELECT (conname, definition, obj_description(oid, 'pg_constraint'))::text FROM constraints
    UNION ALL SELECT (definition, tgenabled, obj_description(oid, 'pg_trigger'))::text FROM triggers
  ) facts (fact)$$ AS fingerprint_query \gset
SELECT coalesce((:fingerprint_query), '') AS fingerprint \gset

:affected,
tables AS (
  SELECT relation, 'idlease_widening.copy_' || left(md5(relation::text), 16) AS copier,
         string_agg(format('%I = %I', twin, attname), ', ' ORDER BY attnum) AS assignments,
         string_agg(format('%I IS DISTINCT FROM %I', twin, attname), ' OR ' ORDER BY attnum) AS is_unfilled
  FROM narrow GROUP BY relation
),
-- The key's own table comes first, since most writers lock it before the tables that refer to it.
locked AS (
  SELECT pg_class.*, oid <> current_setting('widening.relation')::oid AS is_later FROM pg_class
  WHERE oid IN (SELECT attrelid FROM narrow UNION SELECT conrelid FROM constraints UNION SELECT confrelid FROM constraints)
),
user_triggers AS (
  SELECT pg_trigger.*, tgtype & 16 <> 0 AND tgattr::text = '' AS fires_at_any_update, tgtype & 3 = 3 AS precedes_row
  FROM pg_trigger JOIN tables ON relation = tgrelid WHERE NOT tgisinternal AND tgenabled <> 'D' AND tgname <> '~idlease_widening'
),
-- Those that a column of the family owns, or that its default calls. `deptype` is 'i' for an identity and 'a' for a serial.
sequences AS (
  SELECT seqrelid::regclass AS sequence, pg_sequence.*, relname, relacl, relowner, relpersistence, deptype,
         refobjid::regclass AS owning_table, attname AS owning_column, twin, attidentity
  FROM pg_sequence JOIN pg_class ON pg_class.oid = seqrelid
  LEFT JOIN pg_depend ON (classid, objid, refclassid) = ('pg_class'::regclass, seqrelid, 'pg_class'::regclass) AND deptype IN ('a', 'i')
  LEFT JOIN narrow ON (attrelid, attnum) = (refobjid, refobjsubid)
  WHERE (refobjid, refobjsubid) IN (SELECT relation, number FROM family)
     OR seqrelid IN (SELECT call.refobjid FROM pg_depend call JOIN pg_attrdef ON (call.classid, call.objid) = ('pg_attrdef'::regclass, pg_attrdef.oid)
                     JOIN family ON (relation, number) = (adrelid, adnum) WHERE call.refclassid = 'pg_class'::regclass)
),
identities AS (SELECT * FROM sequences WHERE deptype = 'i' AND twin IS NOT NULL),
twin_indexes AS (
  SELECT indexes.*, relname, relnamespace::regnamespace AS schema, 'idlease_widening_' || left(md5(definition), 16) AS twin
  FROM indexes JOIN pg_class ON oid = indexrelid
),
-- PostgreSQL does not track what a function's body uses, so these are searched for what is known to break.
-- `body` lacks the uses of * that name each column, such as to_jsonb(NEW.*).
functions AS (
  SELECT pg_proc.oid::regprocedure AS function, proname, proargtypes::oid[] AS argument_types, prorettype,
         regexp_replace(prosrc, '\m(to_jsonb?|row_to_json|hstore)\s*\(\s*\w+\.\*\s*\)|--[^\n]*', '', 'gi') AS body
  FROM pg_proc JOIN pg_language ON pg_language.oid = prolang
  WHERE lanname IN ('sql', 'plpgsql') AND pronamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema', 'idlease_widening')
),
positional_functions AS (
  SELECT function, relation FROM functions, tables JOIN pg_class ON pg_class.oid = relation, LATERAL (
    SELECT '(select\s+|returning\s+|\.)\*' AS star, '(\S+\.)?"?' || regexp_replace(relname, '\W', '.', 'g') || '"?' AS name) patterns
  WHERE body ~* format('\minsert\s+into\s+%s\s+(values|select)\M', name)
     OR body ~* format('\minsert\M[^;]*%s[^;]*\mfrom\s+%s(\W|$)', star, name)
     OR body ~* ('\minsert\M[^;]*' || star) AND function::oid IN (SELECT tgfoid FROM user_triggers WHERE tgrelid = relation)
     -- Its result is matched with its declared columns by position.
     OR CASE WHEN prorettype = reltype THEN body ~* '(^|return\s+query)\s*select\M' AND body !~* star
             ELSE body ~* format('(^|return\s+query)\s*select\s+(\w+\.)?\*[^;]*\mfrom\s+%s(\W|$)', name) END
),
grants AS (
  SELECT target, columns, owner, granted.* FROM (
      SELECT 'TABLE ' || relation, format(' (%I)', attname), relowner, attacl FROM narrow JOIN pg_class ON oid = attrelid
    UNION ALL
      SELECT 'SEQUENCE ' || sequence, '', relowner, relacl FROM identities
  ) acls (target, columns, owner, acl), aclexplode(acl) granted
),

refusals (reason) AS (
    SELECT format('%s.%I is %s, and only smallint and integer can be widened', relation, attname, format_type(atttypid, atttypmod))
    FROM narrow WHERE atttypid NOT IN ('smallint'::regtype, 'integer'::regtype)
  UNION SELECT format('%s.%I is a generated column', relation, attname) FROM narrow WHERE attgenerated <> ''
  UNION SELECT format('%s is partitioned, a partition, inherited, typed, or not a table', oid::regclass) FROM locked
    WHERE relkind <> 'r' OR reloftype <> 0 OR EXISTS (SELECT FROM pg_inherits WHERE oid IN (inhrelid, inhparent))
  UNION SELECT format('%s uses a column that must be replaced', replace(pg_describe_object(classid, objid, objsubid), 'rule _RETURN on ', '')) FROM dependents
    WHERE (classid, objid) NOT IN (
      SELECT 'pg_class'::regclass, indexrelid FROM indexes UNION ALL SELECT 'pg_class'::regclass, seqrelid FROM sequences
      UNION ALL SELECT 'pg_trigger'::regclass, oid FROM triggers
      UNION ALL SELECT 'pg_constraint'::regclass, oid FROM constraints WHERE contype IN ('p', 'u', 'f', 'c') OR contype = 'n' AND convalidated
      UNION ALL SELECT 'pg_attrdef'::regclass, oid FROM pg_attrdef JOIN narrow ON (adrelid, adnum) = (attrelid, attnum))
  UNION SELECT format('index %s is invalid, or serves an exclusion constraint', indexrelid::regclass) FROM indexes WHERE NOT indisvalid OR indisexclusion
  UNION SELECT format('%s uses the identity''s sequence %s', pg_describe_object(classid, objid, objsubid), sequence)
    FROM identities JOIN pg_depend ON (refclassid, refobjid) = ('pg_class'::regclass, seqrelid)
  UNION SELECT format('%s.%I has a security label', relation, attname)
    FROM narrow JOIN pg_seclabel ON (classoid, objoid, objsubid) = ('pg_class'::regclass, attrelid, attnum)
  UNION SELECT format('a grant on %s%s was made by %s, who is not the owner', target, columns, grantor::regrole) FROM grants WHERE grantor <> owner
  UNION SELECT format('publication %I has %s, and its subscribers would stop at the new column', pubname, relation)
    FROM pg_publication_tables JOIN tables ON relation::text = format('%I.%I', schemaname, tablename)
  UNION SELECT format('%s holds whole rows of %s', pg_describe_object('pg_class'::regclass, attrelid, attnum), relation)
    FROM tables JOIN pg_type ON typrelid = relation JOIN pg_attribute ON atttypid IN (pg_type.oid, typarray)
  UNION SELECT format('rule %I on %s would rewrite the updates that fill the new column', rulename, relation)
    FROM tables JOIN pg_rewrite ON ev_class = relation AND ev_type = '2'
  UNION SELECT format('trigger %I on %s would fire for each row that is filled, since it is enabled for replicas', tgname, tgrelid::regclass)
    FROM user_triggers WHERE fires_at_any_update AND tgenabled <> 'O'
  UNION SELECT format('trigger %I on %s would fire after the one that copies the key; give it a name in ASCII', tgname, tgrelid::regclass)
    FROM user_triggers WHERE precedes_row AND tgname > '~idlease_widening'
  UNION SELECT format('function %s relies on the order of the columns of %s; make it name each, and return no whole row by position', function, relation)
    FROM positional_functions
  UNION SELECT format('trigger %I on %s passes %I to %s, which takes no bigint', tgname, relation, attname, callee.function)
    FROM user_triggers JOIN narrow ON relation = tgrelid JOIN functions caller ON caller.function = tgfoid
    JOIN functions callee ON caller.body ~* format('\m%s"?\s*\([^;()]*\m(new|old)\."?%s"?\s*[,)]',
                                                   regexp_replace(callee.proname, '\W', '.', 'g'), regexp_replace(attname, '\W', '.', 'g'))
    WHERE atttypid = ANY (callee.argument_types)
      AND NOT EXISTS (SELECT FROM functions wide WHERE wide.proname = callee.proname AND 'bigint'::regtype = ANY (wide.argument_types))
  UNION SELECT format('the widening of %s is unfinished; finish it, or give it up with CALL idlease_widening.finish()', obj_description(oid, 'pg_namespace'))
    FROM pg_namespace WHERE nspname = 'idlease_widening' AND obj_description(oid, 'pg_namespace') IS DISTINCT FROM :'key'
),

-- Each statement of the migration, by step and by its place in that step.
statements (step, place, sql) AS (
  SELECT 'rehearse', 1, format('INSERT INTO idlease_widening.columns VALUES (%L, %L, %L);', relation, attname, twin) FROM narrow
  UNION ALL SELECT 'rehearse', 2, format('CALL idlease_widening.require_ownership(%L);', oid::regclass) FROM (SELECT oid FROM locked UNION SELECT seqrelid FROM sequences) owned
  UNION ALL SELECT 'rehearse', 3, format('CALL idlease_widening.rehearse_fill(%L);', relation) FROM tables
  UNION ALL SELECT 'rehearse', 4, format('CALL idlease_widening.rehearse(%L, %L, %L);', indrelid::regclass, 'index ' || indexrelid::regclass,
                                         format('SELECT idlease_widening.index_model(%L)', indexrelid::regclass)) FROM indexes
  UNION ALL SELECT 'rehearse', 4, format('CALL idlease_widening.rehearse(%L, %L, %L);', conrelid::regclass, 'constraint ' || quote_ident(conname),
                                         'ALTER TABLE idlease_widening.model ADD ' || definition) FROM constraints WHERE contype = 'c'
  UNION ALL SELECT 'rehearse', 4, format('CALL idlease_widening.rehearse(%L, %L, %L);', tgrelid::regclass, 'trigger ' || quote_ident(tgname),
                                         replace(definition, ' ON ' || tgrelid::regclass || ' ', ' ON idlease_widening.model ')) FROM triggers

  UNION ALL SELECT 'add', 1, format(E'SELECT idlease_widening.briefly(ARRAY[%1$L], %5$s\n  ALTER TABLE %1$s %2$s;\n'
      '  CREATE OR REPLACE FUNCTION %3$s() RETURNS trigger LANGUAGE plpgsql AS %4$L;\n'
      '  CREATE OR REPLACE TRIGGER "~idlease_widening" BEFORE INSERT OR UPDATE ON %1$s FOR EACH ROW EXECUTE FUNCTION %3$s();\n'
      '  ALTER TABLE %1$s ENABLE ALWAYS TRIGGER "~idlease_widening", DROP CONSTRAINT IF EXISTS idlease_widening,\n'
      '    ADD CONSTRAINT idlease_widening CHECK (%6$s) NOT VALID;\n%5$s) \\gset',
      relation, string_agg(format('ADD IF NOT EXISTS %I bigint', twin), ', ' ORDER BY attnum), copier,
      'BEGIN ' || string_agg(format('NEW.%I := NEW.%I; ', twin, attname), '' ORDER BY attnum) || 'RETURN NEW; END', '$_' || left(:'fingerprint', 8) || '$',
      string_agg(format(CASE WHEN attnotnull THEN '%1$I IS NOT NULL AND %1$I = %2$I' ELSE '%I IS NOT DISTINCT FROM %I' END, twin, attname), ' AND ' ORDER BY attnum))
    FROM narrow JOIN tables USING (relation) GROUP BY relation, copier

  UNION ALL SELECT 'fill', 1, format('CALL idlease_widening.fill(%L, %L, %L);', relation, assignments, is_unfilled) FROM tables
  UNION ALL SELECT 'fill', 2, format('ALTER TABLE %s VALIDATE CONSTRAINT idlease_widening;', relation) FROM tables

  -- A unique twin can refuse a write that the original would let through, so those are built last.
  UNION ALL SELECT 'index', CASE WHEN indisunique THEN 3 ELSE 1 END, format('SELECT idlease_widening.twin_index(%L, %L) \gexec', indexrelid::regclass, twin) FROM twin_indexes
  UNION ALL SELECT 'index', 2, format('ANALYZE %s;', relation) FROM tables

  -- To alter a sequence in the swap could deadlock with a caller of nextval, so it is done before and after.
  UNION ALL SELECT 'sequences', 1, format('SELECT idlease_widening.briefly(''{}'', %L) \gset', format(
      'ALTER SEQUENCE %1$s OWNED BY NONE; INSERT INTO idlease_widening.chores VALUES (%2$L, true) ON CONFLICT DO NOTHING',
      sequence, format('ALTER SEQUENCE %s OWNED BY %s.%I', sequence, owning_table, owning_column)))
    FROM sequences WHERE deptype = 'a' AND twin IS NOT NULL
  UNION ALL SELECT 'finish', 1, format('INSERT INTO idlease_widening.chores VALUES (%L, true) ON CONFLICT DO NOTHING;', format('ALTER SEQUENCE %s AS bigint', sequence))
    FROM sequences WHERE seqtypid <> 'bigint'::regtype AND deptype IS DISTINCT FROM 'i'
  UNION ALL SELECT 'finish', 2, format(E'SELECT %L AS warning \\gset\n\\warn :warning', format('The sequence %s keeps its own MAXVALUE of %s. To go past that, run ALTER SEQUENCE %1$s NO MAXVALUE.', sequence, seqmax))
    FROM sequences WHERE seqincrement > 0 AND seqmax <= 2147483647
     AND (seqtypid, seqmax) NOT IN (('smallint'::regtype, 32767), ('integer'::regtype, 2147483647))

  UNION ALL SELECT 'swap', 1, format('ALTER TABLE %s DROP CONSTRAINT %I;', conrelid::regclass, conname) FROM constraints WHERE contype = 'f'
  UNION ALL SELECT 'swap', 2, format('DROP TRIGGER %I ON %s;', tgname, tgrelid::regclass) FROM triggers
  UNION ALL SELECT 'swap', 2, format('DROP TRIGGER "~idlease_widening" ON %s;', relation) FROM tables
  -- The validated check spares these a scan. From PostgreSQL 18, NOT NULL is a constraint with a name.
  UNION ALL SELECT 'swap', 3, format(CASE WHEN conname IS NULL THEN 'ALTER TABLE %s ALTER %I SET NOT NULL;' ELSE 'ALTER TABLE %s ADD CONSTRAINT %2$I NOT NULL %2$I%3$s;' END,
                                     relation, twin, CASE WHEN connoinherit THEN ' NO INHERIT' END)
    FROM narrow LEFT JOIN constraints ON (contype, conrelid, conkey) = ('n', attrelid, ARRAY[attnum]) WHERE attnotnull
  UNION ALL SELECT 'swap', 4, format(E'ALTER SEQUENCE %1$s RENAME TO idlease_widening_%2$s;\n'
      '  ALTER TABLE %3$s ALTER %4$I ADD GENERATED %5$s AS IDENTITY (SEQUENCE NAME %1$s START %6$s INCREMENT %7$s %8$s %9$s CACHE %10$s %11$s);\n'
      '  SELECT setval(%1$L, last_value, is_called) FROM %12$s.idlease_widening_%2$s;',
      sequence, left(md5(relname), 16), owning_table, twin, CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, seqstart, seqincrement,
      CASE WHEN seqincrement < 0 AND seqmin = -type_max - 1 THEN 'NO MINVALUE' ELSE 'MINVALUE ' || seqmin END,
      CASE WHEN seqincrement > 0 AND seqmax = type_max THEN 'NO MAXVALUE' ELSE 'MAXVALUE ' || seqmax END,
      seqcache, CASE WHEN seqcycle THEN 'CYCLE' ELSE 'NO CYCLE' END, (pg_identify_object('pg_class'::regclass, seqrelid, 0)).schema)
    FROM identities, LATERAL (SELECT CASE seqtypid WHEN 'smallint'::regtype THEN 32767 ELSE 2147483647 END::bigint) limits (type_max)
  UNION ALL SELECT 'swap', 5, format('CALL idlease_widening.revoke_default_privileges(%L);', sequence) FROM identities
  UNION ALL SELECT 'swap', 5, format('ALTER TABLE %s DROP %I;', relation, attname) FROM narrow
  UNION ALL SELECT 'swap', 6, format('ALTER TABLE %s RENAME %I TO %I;', relation, twin, attname) FROM narrow
  UNION ALL SELECT 'swap', 6, format('ALTER INDEX %s.%I RENAME TO %I;', schema, twin, relname) FROM twin_indexes
  UNION ALL SELECT 'swap', 6, format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I;', relation, twin, conname)
    FROM narrow JOIN constraints ON (contype, conrelid, conkey) = ('n', attrelid, ARRAY[attnum])
  UNION ALL SELECT 'swap', 7, format('ALTER TABLE %s ADD CONSTRAINT %I %s USING INDEX %I%s%s;', conrelid::regclass, conname,
      CASE contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END, relname, CASE WHEN condeferrable THEN ' DEFERRABLE' END, CASE WHEN condeferred THEN ' INITIALLY DEFERRED' END)
    FROM constraints JOIN twin_indexes ON indexrelid = conindid WHERE contype IN ('p', 'u')
  UNION ALL SELECT 'swap', 8, format('ALTER TABLE %s ADD CONSTRAINT %I %s%s;', conrelid::regclass, conname, definition, CASE WHEN convalidated THEN ' NOT VALID' END)
    FROM constraints WHERE contype IN ('f', 'c')
  UNION ALL SELECT 'swap', 8, definition || ';' FROM triggers
  UNION ALL SELECT 'swap', 9, format('ALTER TABLE %s %s TRIGGER %I;', tgrelid::regclass,
      CASE tgenabled WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'ENABLE ALWAYS' END, tgname) FROM triggers WHERE tgenabled <> 'O'
  UNION ALL SELECT 'swap', 9, format('ALTER TABLE %s ALTER %I SET DEFAULT %s;', relation, attname, pg_get_expr(adbin, adrelid))
    FROM narrow JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
  UNION ALL SELECT 'swap', 9, format('ALTER TABLE %s ALTER %I SET STATISTICS %s;', relation, attname, attstattarget) FROM narrow WHERE attstattarget >= 0
  UNION ALL SELECT 'swap', 9, format('ALTER TABLE %s ALTER %I SET (%s);', relation, attname, array_to_string(attoptions, ', ')) FROM narrow WHERE attoptions IS NOT NULL
  UNION ALL SELECT 'swap', 9, format('ALTER INDEX %s ALTER %s SET STATISTICS %s;', indexrelid::regclass, attnum, attstattarget)
    FROM indexes JOIN pg_attribute ON attrelid = indexrelid WHERE attstattarget >= 0
  UNION ALL SELECT 'swap', 9, format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I;', indrelid::regclass, relname) FROM twin_indexes WHERE indisreplident
  UNION ALL SELECT 'swap', 9, format('ALTER TABLE %s CLUSTER ON %I;', indrelid::regclass, relname) FROM twin_indexes WHERE indisclustered
  UNION ALL SELECT 'swap', 9, format('GRANT %s%s ON %s TO %s%s;', privilege_type, columns, target,
      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END) FROM grants
  UNION ALL SELECT 'swap', 10, format('COMMENT ON %s IS %L;', target, comment) FROM (
      SELECT format('COLUMN %s.%I', relation, attname), col_description(attrelid, attnum) FROM narrow
      UNION ALL SELECT 'INDEX ' || indexrelid::regclass, obj_description(indexrelid, 'pg_class') FROM indexes
      UNION ALL SELECT 'SEQUENCE ' || sequence, obj_description(seqrelid, 'pg_class') FROM identities
      UNION ALL SELECT format('CONSTRAINT %I ON %s', conname, conrelid::regclass), obj_description(oid, 'pg_constraint') FROM constraints
      UNION ALL SELECT format('TRIGGER %I ON %s', tgname, tgrelid::regclass), obj_description(oid, 'pg_trigger') FROM triggers
    ) comments (target, comment) WHERE comment IS NOT NULL
  UNION ALL SELECT 'swap', 11, format('INSERT INTO idlease_widening.chores VALUES (%L, false);', format('ALTER TABLE %s VALIDATE CONSTRAINT %I', conrelid::regclass, conname))
    FROM constraints WHERE contype IN ('f', 'c') AND convalidated
  UNION ALL SELECT 'swap', 12, format('CALL idlease_widening.recompile_triggers(%L);', relation) FROM tables
),
steps AS (
  SELECT jsonb_object_agg(step, sql) AS steps FROM (
    SELECT step, string_agg(CASE step WHEN 'swap' THEN '  ' ELSE '' END || sql, E'\n' ORDER BY place, sql COLLATE "C") FROM statements GROUP BY step
  ) joined (step, sql)
)
SELECT coalesce((SELECT string_agg(E'\n- ' || reason, '' ORDER BY reason) FROM refusals), '') AS refusals,
       coalesce((SELECT string_agg('--   ' || regexp_replace(format('%s.%I', relation, attname), '[[:cntrl:]]', '?', 'g'), E'\n' ORDER BY relation::text, attnum)
                 FROM narrow), '--   None is narrow.') AS column_list,
       coalesce((SELECT array_agg(oid::regclass::text ORDER BY is_later, oid::regclass::text) FROM locked), '{}') AS locked,
       '$_' || left(:'fingerprint', 8) || '$' AS quote,
       coalesce(steps ->> 'rehearse', '') AS rehearse, coalesce(steps ->> 'add', '') AS add, coalesce(steps ->> 'fill', '') AS fill,
       coalesce(steps ->> 'index', '') AS index, coalesce(steps ->> 'sequences', '') AS sequences, coalesce(steps ->> 'swap', '') AS swap,
       coalesce(steps ->> 'finish', '') AS finish
FROM steps \gset

SET LOCAL widening.refusals = :'refusals';
DO $$ BEGIN
  IF current_setting('widening.refusals') <> '' THEN
    RAISE E'% cannot be widened as it stands, and nothing was changed:%', current_setting('widening.key'), current_setting('widening.refusals')
      USING HINT = 'Drop or change what is named, widen the key, and then put it back.';
  END IF;
END $$;

-- The migration.

\echo '-- Widens these columns to bigint, while their tables stay in use:'
\echo :column_list
SELECT $text$--
-- Run it as the tables' owner, with `psql -f FILE DATABASE`. If it stops, run it again.
-- To give up before step 5, run `CALL idlease_widening.finish();`.
--
-- EACH OF THOSE COLUMNS MOVES TO THE END OF ITS TABLE. So first make sure that every INSERT and COPY on these
-- tables names its columns. One that goes by position would put its values into the wrong ones.
\set ON_ERROR_STOP on
\set AUTOCOMMIT on
\set QUIET on
\set SHOW_CONTEXT never
\encoding UTF8
SET statement_timeout = 0;
SET lock_timeout = 0;  -- Only for locks that hold up no reader or writer. `briefly` takes the others.
SET default_transaction_isolation = 'read committed';
SET client_connection_check_interval = '1s';
SET client_min_messages = warning;
SET row_security = off;

-- It commits between tries, since an index that the other run is building would wait for this transaction.
DO $$ BEGIN
  FOR try IN 0..3600 LOOP
    IF pg_try_advisory_lock(hashtext('idlease_widening')) THEN RETURN; END IF;
    IF try = 3 THEN RAISE INFO 'waiting for another run to end'; END IF;
    PERFORM pg_sleep(1);
    COMMIT;
  END LOOP;
  RAISE 'another widening is still running';
END $$;

BEGIN;

-- The tools. The steps follow them, from "1." on.

CREATE SCHEMA IF NOT EXISTS idlease_widening;
CREATE TABLE IF NOT EXISTS idlease_widening.columns (relation regclass, name name, twin name);
-- What is left to do after the swap. It is kept here, so that any later run does it.
CREATE TABLE IF NOT EXISTS idlease_widening.chores (statement text PRIMARY KEY, blocks_writers boolean);
ALTER TABLE idlease_widening.columns REPLICA IDENTITY FULL;
DELETE FROM idlease_widening.columns;

-- Locks the tables and runs the statements. It gives way before a deadlock could be blamed on another session, and
-- tries again.
CREATE OR REPLACE FUNCTION idlease_widening.briefly(tables text[], statements text) RETURNS int
LANGUAGE plpgsql SET lock_timeout = 0 AS $$
DECLARE
  relation text;
  mode text;
  deadline timestamptz;
BEGIN
  FOR try IN 1..200 LOOP
    BEGIN
      -- This one only sends autovacuum away.
      FOREACH relation IN ARRAY tables LOOP EXECUTE format('LOCK %s IN SHARE UPDATE EXCLUSIVE MODE', relation); END LOOP;
      deadline := clock_timestamp() + least(try * interval '100ms', current_setting('deadlock_timeout')::interval * 0.75, '1s');
      -- The weaker lock lets the writers that have begun check their foreign keys, and finish.
      FOREACH mode IN ARRAY CASE WHEN try % 4 = 0 THEN '{ACCESS EXCLUSIVE}' ELSE '{SHARE ROW EXCLUSIVE, ACCESS EXCLUSIVE}' END::text[] LOOP
        FOREACH relation IN ARRAY tables LOOP
          PERFORM idlease_widening.wait_until(deadline);
          EXECUTE format('LOCK %s IN %s MODE', relation, mode);
        END LOOP;
      END LOOP;
      PERFORM idlease_widening.wait_until(deadline);
      EXECUTE statements;
      RETURN try;
    EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
      IF try % 5 = 0 THEN RAISE INFO 'still trying for a lock, last on %; a long transaction may hold it', coalesce(relation, 'a sequence'); END IF;
      tables := ARRAY(SELECT unnest(tables) ORDER BY random());
      PERFORM pg_sleep(least(try * 0.2, 3));
    END;
  END LOOP;
  RAISE 'the tables were never free for a moment; end the long transactions that use them, and run this again';
END $$;

CREATE OR REPLACE FUNCTION idlease_widening.wait_until(deadline timestamptz) RETURNS text LANGUAGE sql
  RETURN set_config('lock_timeout', greatest(1, round(1000 * extract(epoch FROM deadline - clock_timestamp())))::text, true);

CREATE OR REPLACE PROCEDURE idlease_widening.require_ownership(relation regclass) LANGUAGE plpgsql AS $$ BEGIN
  IF NOT (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = relation) THEN
    RAISE 'you must own %, and nothing was changed', relation;
  END IF;
END $$;

-- Makes an empty copy of the table as it will be.
CREATE OR REPLACE PROCEDURE idlease_widening.make_model(original regclass) LANGUAGE plpgsql AS $$ BEGIN
  EXECUTE format('CREATE TABLE idlease_widening.model (LIKE %s)', original);
  EXECUTE (SELECT 'ALTER TABLE idlease_widening.model ' || string_agg(format('DROP IF EXISTS %I, ALTER %I TYPE bigint', twin, name), ', ')
           FROM idlease_widening.columns WHERE relation = original);
END $$;

CREATE OR REPLACE PROCEDURE idlease_widening.rehearse(relation regclass, what text, statement text) LANGUAGE plpgsql AS $$ BEGIN
  CALL idlease_widening.make_model(relation);
  EXECUTE statement;
  DROP TABLE idlease_widening.model;
EXCEPTION WHEN OTHERS THEN
  RAISE '% on % does not work with bigint, and nothing was changed: %', what, relation, SQLERRM;
END $$;

-- Until the transaction ends, the table's own triggers do not fire, since no row really changes.
CREATE OR REPLACE PROCEDURE idlease_widening.silence_triggers(relation regclass) LANGUAGE plpgsql AS $$
DECLARE
  trigger name := (SELECT min(tgname::text) FROM pg_trigger WHERE tgrelid = relation AND NOT tgisinternal AND tgenabled = 'O'
                   AND tgtype & 16 <> 0 AND tgattr::text = '');
BEGIN
  IF trigger IS NOT NULL THEN SET LOCAL session_replication_role = replica; END IF;
EXCEPTION WHEN insufficient_privilege THEN
  RAISE 'trigger % on % would fire for each row that is filled, and nothing was changed', quote_ident(trigger), relation
    USING HINT = 'Run this as a superuser, or as a role that may set session_replication_role.';
END $$;

CREATE OR REPLACE PROCEDURE idlease_widening.rehearse_fill(original regclass) LANGUAGE plpgsql AS $$
DECLARE
  unproven record;
  is_broken boolean;
BEGIN
  CALL idlease_widening.silence_triggers(original);
  EXECUTE (SELECT format('UPDATE %s SET %I = DEFAULT WHERE false', relation, name) FROM idlease_widening.columns WHERE relation = original LIMIT 1);
  FOR unproven IN SELECT conname, pg_get_expr(conbin, conrelid) AS test FROM pg_constraint
                  WHERE conrelid = original AND contype = 'c' AND NOT convalidated AND conname <> 'idlease_widening' LOOP
    EXECUTE format('SELECT EXISTS (SELECT FROM %s WHERE NOT (%s))', original, unproven.test) INTO is_broken;
    IF is_broken THEN
      RAISE 'some rows of % break the constraint %, so they cannot be filled, and nothing was changed', original, quote_ident(unproven.conname);
    END IF;
  END LOOP;
END $$;

-- Goes through the table a few pages at a time. The trigger fills any row that is written meanwhile.
CREATE OR REPLACE PROCEDURE idlease_widening.fill(relation regclass, assignments text, is_unfilled text) LANGUAGE plpgsql AS $$
DECLARE
  pages_per_batch CONSTANT int := 16;
  pages bigint := pg_relation_size(relation) / current_setting('block_size')::int;
  page bigint := 0;
  told_at timestamptz := clock_timestamp();
BEGIN
  WHILE page < pages LOOP
    BEGIN
      SET LOCAL lock_timeout = '50ms';
      SET LOCAL enable_seqscan = off;
      SET LOCAL synchronous_commit = off;
      CALL idlease_widening.silence_triggers(relation);
      EXECUTE format('UPDATE %s SET %s WHERE ctid >= ''(%s,0)'' AND ctid < ''(%s,0)'' AND (%s)', relation, assignments, page, page + pages_per_batch, is_unfilled);
      page := page + pages_per_batch;
    EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
      PERFORM pg_sleep(0.1);
    END;
    COMMIT;
    IF page >= pages OR clock_timestamp() > told_at + '5s' THEN
      RAISE INFO '% is % filled', relation, least(100, 100 * page / pages) || '%';
      told_at := clock_timestamp();
    END IF;
  END LOOP;
END $$;

-- The part of an index's definition that follows its table.
CREATE OR REPLACE FUNCTION idlease_widening.method_of(index regclass) RETURNS text LANGUAGE sql
  RETURN (SELECT substr(pg_get_indexdef(index), length(format('CREATE %sINDEX %s ON %s  ', CASE WHEN indisunique THEN 'UNIQUE ' END,
                 (pg_identify_object('pg_class'::regclass, index, 0)).name, (pg_identify_object('pg_class'::regclass, indrelid, 0)).identity)))
          FROM pg_index WHERE indexrelid = index);

-- Makes the same index on the model, and returns "UNIQUE " if it is.
CREATE OR REPLACE FUNCTION idlease_widening.index_model(index regclass) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  uniqueness text := (SELECT 'UNIQUE ' FROM pg_index WHERE indexrelid = index AND indisunique);
BEGIN
  EXECUTE format('CREATE %sINDEX model_index ON idlease_widening.model %s', uniqueness, idlease_widening.method_of(index));
  RETURN uniqueness;
END $$;

-- The statements that build the same index on the wide columns. PostgreSQL rewrites the definition, on the model.
CREATE OR REPLACE FUNCTION idlease_widening.twin_index(index regclass, twin_name name) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  original regclass := (SELECT indrelid FROM pg_index WHERE indexrelid = index);
  earlier record;
  uniqueness text;
  renaming text;
BEGIN
  SELECT indexrelid::regclass, indisvalid INTO earlier FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = original AND relname = twin_name;
  IF earlier.indisvalid THEN RETURN; END IF;
  IF FOUND THEN RETURN NEXT format('DROP INDEX CONCURRENTLY %s', earlier.indexrelid); END IF;
  RAISE INFO 'building a twin of %', index;
  CALL idlease_widening.make_model(original);
  uniqueness := idlease_widening.index_model(index);
  FOR renaming IN SELECT format('ALTER TABLE idlease_widening.model RENAME %I TO %I', name, twin) FROM idlease_widening.columns WHERE relation = original LOOP
    EXECUTE renaming;
  END LOOP;
  RETURN NEXT format('SET default_tablespace = %L', coalesce((SELECT spcname FROM pg_class JOIN pg_tablespace space ON space.oid = reltablespace WHERE pg_class.oid = index), ''));
  RETURN NEXT format('CREATE %sINDEX CONCURRENTLY %I ON %s %s', uniqueness, twin_name, original, idlease_widening.method_of('idlease_widening.model_index'::text::regclass));
  RETURN NEXT 'RESET default_tablespace';
  DROP TABLE idlease_widening.model;
END $$;

CREATE OR REPLACE PROCEDURE idlease_widening.revoke_default_privileges(sequence regclass) LANGUAGE plpgsql AS $$ BEGIN
  EXECUTE (SELECT format('REVOKE ALL ON SEQUENCE %s FROM PUBLIC%s', sequence, string_agg(DISTINCT ', ' || grantee::regrole, ''))
           FROM pg_class, aclexplode(relacl) WHERE oid = sequence AND grantee NOT IN (0, relowner));
END $$;

-- Open sessions have compiled the table's triggers for the narrow type, and would fail. Any change to a function renews it.
CREATE OR REPLACE PROCEDURE idlease_widening.recompile_triggers(relation regclass) LANGUAGE plpgsql AS $$
DECLARE
  statement text;
BEGIN
  FOR statement IN SELECT DISTINCT format('ALTER FUNCTION %s COST %s', tgfoid::regprocedure, procost) FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid
                   WHERE tgrelid = relation AND NOT tgisinternal AND pg_has_role(proowner, 'USAGE') LOOP
    EXECUTE statement;
  END LOOP;
END $$;

-- Does the chores, and removes all that the widening added and did not use.
CREATE OR REPLACE PROCEDURE idlease_widening.finish() LANGUAGE plpgsql AS $$
DECLARE
  chore record;
  leftover record;
BEGIN
  FOR chore IN SELECT * FROM idlease_widening.chores ORDER BY blocks_writers DESC, statement LOOP
    RAISE INFO '%', chore.statement;
    IF chore.blocks_writers THEN PERFORM idlease_widening.briefly('{}', chore.statement); ELSE EXECUTE chore.statement; END IF;
    DELETE FROM idlease_widening.chores WHERE statement = chore.statement;
    COMMIT;
  END LOOP;
  FOR leftover IN
      SELECT attrelid::regclass::text AS relation,
             format('DROP TRIGGER IF EXISTS "~idlease_widening" ON %1$s; ALTER TABLE %1$s %2$s', attrelid::regclass, string_agg(format('DROP %I', attname), ', ')) AS statement
      FROM pg_attribute JOIN pg_class ON oid = attrelid WHERE relkind = 'r' AND attname ~ '^idlease_widening_[0-9a-f]{8}$' GROUP BY attrelid
    UNION ALL
      SELECT indrelid::regclass::text, format('DROP INDEX IF EXISTS %s.%I', relnamespace::regnamespace, relname)
      FROM pg_index JOIN pg_class ON oid = indexrelid WHERE relname ~ '^idlease_widening_[0-9a-f]{16}$'
  LOOP
    PERFORM idlease_widening.briefly(ARRAY[leftover.relation], leftover.statement);
    COMMIT;
  END LOOP;
  SET LOCAL client_min_messages = warning;
  DROP SCHEMA idlease_widening CASCADE;
END $$;
$text$;

SELECT format($text$-- Whether any column is still narrow. It fails if the schema is not the one that this was written for.
CREATE OR REPLACE FUNCTION idlease_widening.is_due() RETURNS boolean LANGUAGE plpgsql SET jit = off
%4$s AS %1$s
DECLARE
  fingerprint text;
BEGIN
  fingerprint := (%2$s);
  IF fingerprint <> %3$L THEN
    RAISE 'the schema has changed since this migration was printed, or is another database''s; print it again, and run that';
  END IF;
  RETURN fingerprint IS NOT NULL;
EXCEPTION WHEN undefined_table OR invalid_schema_name THEN
  RAISE 'this migration is for another database: %%', SQLERRM;
END %1$s;

DO %1$s BEGIN
  IF obj_description('idlease_widening'::regnamespace, 'pg_namespace') <> %5$L THEN
    RAISE 'the widening of another key is unfinished; finish that first';
  END IF;
END %1$s;
COMMENT ON SCHEMA idlease_widening IS %5$L;
SELECT idlease_widening.is_due() AS is_due \gset
\if :is_due

\echo '1. Rehearsing on empty copies of the tables'
%6$s
COMMIT;

\echo '2. Adding a wide twin of each column, which a trigger keeps filled'
%7$s

\echo '3. Filling the old rows'
%8$s

\echo '4. Building the indexes'
%9$s

\echo '5. Swapping the columns, in one short transaction that reads no rows'
%10$s
SELECT idlease_widening.briefly(%11$L, %1$s
  SELECT idlease_widening.is_due();
%12$s
%1$s) \gset

\else
COMMIT;
\echo 'None of the columns is narrow any more.'
\endif

\echo '6. Widening the sequences, and validating the constraints'
%13$s
CALL idlease_widening.finish();
\echo 'Done.'$text$,
  :'quote', :'fingerprint_query', :'fingerprint', :'settings', :'key', :'rehearse', :'add', :'fill', :'index', :'sequences', :'locked', :'swap', :'finish');

COMMIT;
