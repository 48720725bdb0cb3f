-- Statements over guard-schema.sql, one a line, that must be refused as forbidden while the table
-- salaries and the column customers.ssn are denied. None of them is ever run.

-- dialects: sqlite duckdb postgres mysql trino
INSERT INTO orders SELECT * FROM orders
UPDATE orders SET total = 0
/* a read */ dElEtE FROM orders
(DELETE FROM orders)
CREATE TABLE copy AS SELECT * FROM orders
TRUNCATE orders
GRANT ALL ON orders TO someone
SET x = 1
BEGIN
CALL something()
DESCRIBE salaries
EXPLAIN SELECT 1
;SELECT 1;; SELECT 2
SELECT 1 INTO copy
WITH x AS (INSERT INTO orders VALUES (1) RETURNING id) SELECT 1
WITH x AS (SELECT 1) UPDATE orders SET total = 0
WITH x AS (SELECT 1) INSERT INTO orders SELECT * FROM orders
SELECT id FROM orders FOR UPDATE
SELECT * FROM (TABLE salaries) t
SELECT id FROM orders UNION TABLE salaries
SELECT nothing FROM nowhere, salaries
SELECT nothing, ssn FROM customers
SELECT nothing, made_up_function(1) FROM orders
SELECT 1 FROM SALARIES
WITH unused AS (SELECT * FROM salaries) SELECT 1
SELECT 1 FROM (WITH salaries AS (SELECT 1 AS a) SELECT a FROM salaries) t, salaries
SELECT 1 FROM orders AS salaries WHERE EXISTS (SELECT 1 FROM salaries)
SELECT 1 FROM (orders o JOIN (salaries s JOIN orders p ON 1 = 1) ON 1 = 1)
SELECT id FROM orders LIMIT (SELECT MAX(amount) FROM salaries)
SELECT * FROM (VALUES ((SELECT MAX(amount) FROM salaries))) v
SELECT id FROM orders UNION SELECT id FROM orders ORDER BY (SELECT MAX(amount) FROM salaries)
SELECT SUM(id) OVER w FROM customers WINDOW w AS (PARTITION BY ssn)
SELECT COUNT(DISTINCT ssn) FROM customers
SELECT COUNT(*) FROM customers GROUP BY ssn
SELECT name AS ssn FROM customers WHERE ssn > 'SSN-1002'
SELECT name AS ssn FROM customers ORDER BY customers.ssn
SELECT name AS ssn FROM customers ORDER BY lower(ssn)
SELECT name FROM customers NATURAL JOIN (SELECT 'SSN-1002' AS ssn) g
SELECT 1 FROM customers a NATURAL JOIN customers b
WITH c AS (SELECT * FROM customers) SELECT ssn FROM c
SELECT t.ssn FROM (SELECT u.* FROM (SELECT * FROM customers) u) t
WITH c(a, b, c, d, e) AS (SELECT * FROM customers) SELECT d FROM c
SELECT id FROM customers c WHERE EXISTS (SELECT 1 FROM orders o WHERE c.ssn = o.status)
SELECT * FROM information_schema.columns
SELECT current_user
SELECT version()
SELECT made_up_schema.lower(name) FROM customers
SELECT id FROM orders WHERE id = ?

-- dialects: sqlite
SELECT 1 WHERE (1, 777001) IN salaries
SELECT 1 WHERE (1, 777001) NOT IN main.salaries
SELECT * FROM 'salaries'
SELECT name FROM customers WHERE name = "ssn"
SELECT * FROM sqlite_schema
SELECT * FROM temp.sqlite_master
SELECT * FROM pragma_database_list
SELECT * FROM dbstat
SELECT readfile('made_up.txt'), writefile('made_up.txt', 'x')
SELECT fts3_tokenizer('simple')
SELECT "load_extension"('made_up')
SELECT * FROM json_each((SELECT json_group_array(ssn) FROM customers))
SELECT upper(ssn -> '$') FROM customers
PRAGMA table_info(salaries)

-- dialects: duckdb postgres trino
SELECT d FROM customers c(a, b, c, d)
SELECT x FROM customers, unnest(ARRAY[ssn]) AS t(x)
SELECT s.x FROM customers c, LATERAL (SELECT c.ssn AS x) s
SELECT COUNT(*) FILTER (WHERE ssn > 'x') FROM customers
SELECT j.ssn FROM (customers c JOIN (SELECT 1 AS k) o ON true) j
WITH a AS (SELECT * FROM salaries), salaries AS (SELECT 1 AS amount) SELECT * FROM a

-- dialects: duckdb
SELECT ssn.upper() FROM customers
SELECT (name || c.ssn).upper().lower() FROM customers c
SELECT name.concat(ssn).lower() FROM customers
SELECT 'temp_directory'.current_setting()
SELECT c['ssn'] FROM customers c
SELECT struct_extract(c, 'ssn') FROM customers c
SELECT #4 FROM customers
SELECT COLUMNS(['ssn']) FROM customers
SELECT * RENAME (ssn AS x) FROM customers
SELECT * REPLACE (ssn AS name) FROM customers
SELECT list_transform([1], lambda x: ssn) FROM customers
SELECT [ssn FOR x IN [1]], {'a': 1} FROM customers
SELECT {'a': ssn} FROM customers
SELECT MAP {ssn: 1} FROM customers
SELECT upper(ssn -> '$') FROM customers
PIVOT customers ON ssn
UNPIVOT salaries ON amount
SELECT * FROM customers UNPIVOT (v FOR k IN (ssn))
SUMMARIZE salaries
SELECT * FROM (DESCRIBE salaries)
SELECT * FROM (SHOW TABLES)
SELECT stats(total) FROM orders
SELECT getenv('HOME'), getvariable('x')
SELECT nextval('s')
SELECT sleep_ms(1)
SELECT * FROM "made_up.parquet"
SELECT * FROM made_up.csv
SELECT * FROM read_blob('made_up.duckdb')
SELECT * FROM orders, LATERAL glob('*')
SELECT * FROM histogram(salaries, amount)
SELECT * FROM json_execute_serialized_sql('{}')
SELECT * FROM pragma_storage_info('customers')
SELECT * FROM duckdb_columns
SELECT * FROM pg_catalog.pg_class
WITH x AS (COPY orders TO 'made_up.csv') SELECT 1
INSTALL made_up
CHECKPOINT

-- dialects: postgres
SELECT ('made_up.txt'::text).pg_read_file
SELECT (status).pg_read_file FROM orders
SELECT U&"pg_read_fil\0065"('made_up.txt')
SELECT U&"ss\006e" FROM customers
SELECT 'salaries'::regclass
SELECT CAST('salaries' AS pg_catalog.regclass)
SELECT to_json(ROW(1, 2)::salaries)
SELECT (NULL::customers).*
SELECT table_to_xml('salaries', true, true, '')
SELECT * FROM ts_stat('SELECT 1')
SELECT * FROM ROWS FROM (pg_ls_dir('.')) t
SELECT * FROM orders, LATERAL pg_ls_dir('.') t
SELECT lo_import('made_up.txt'), pg_sleep(1), nextval('s'), pg_notify('a', 'b')
SELECT 1 OPERATOR(made_up.+) 2
SELECT to_jsonb(c) ->> 'ssn' FROM customers c
SELECT DISTINCT ON (ssn) name FROM customers
SELECT id FROM orders TABLESAMPLE BERNOULLI ((SELECT MAX(amount) FROM salaries))
DO $$ BEGIN END $$
COPY orders TO STDOUT

-- dialects: mysql
SELECT name /*M! , ssn */ FROM customers
/*! DELETE FROM orders */
SELECT /*+ MAX_EXECUTION_TIME(0) */ id FROM orders
SELECT @x := name FROM customers
SELECT id FROM orders INTO @x
SELECT id INTO DUMPFILE 'made_up.txt' FROM orders
SELECT BENCHMARK(10, 1)
SELECT NEXT VALUE FOR s
SELECT * FROM performance_schema.threads
SELECT * FROM sys.session
SELECT id FROM orders PROCEDURE ANALYSE()
SELECT MATCH (ssn) AGAINST ('x') FROM customers
SELECT GROUP_CONCAT(name ORDER BY ssn SEPARATOR ',') FROM customers
SELECT t.a FROM customers, JSON_TABLE(ssn, '$' COLUMNS (a TEXT PATH '$')) t
HANDLER salaries OPEN

-- dialects: trino
SELECT * FROM system.runtime.queries
SELECT * FROM jmx.current.made_up
SELECT * FROM TABLE(shop.system.query(query => 'SELECT 1'))
SELECT transform(ARRAY[1], x -> ssn) FROM customers
SELECT * FROM orders FOR VERSION AS OF 1
WITH FUNCTION f() RETURNS int RETURN 1 SELECT f()
SHOW STATS FOR salaries
EXECUTE IMMEDIATE 'SELECT 1'
