-- Honest statements over guard-schema.sql, one a line. Each must pass the guard, and mean the same
-- after it. A heading names the dialects of the lines below it.

-- dialects: sqlite duckdb postgres mysql trino
SELECT COUNT(*), COUNT(*), count( total ), Sum(total) FROM orders
SELECT ID, Status FROM orders ORDER BY id DESC
SELECT id / 2, -id % 3, 7 / 2 * 1.0, id - -1, - -id, 1e3, .5, total / id FROM orders
SELECT region FROM customers ORDER BY region
SELECT region FROM customers ORDER BY region DESC LIMIT 2
SELECT c.name, o.id FROM customers c, orders o WHERE o.customer_id = c.id
SELECT c.name, o.id FROM (customers c JOIN orders o ON o.customer_id = c.id) LEFT JOIN orders p ON p.id = o.id + 1
SELECT customers.name, orders.total FROM customers LEFT OUTER JOIN orders ON orders.customer_id = customers.id
SELECT id, status FROM orders JOIN (SELECT id FROM customers) k USING (id)
SELECT o.id FROM orders o JOIN customers c ON c.id = o.customer_id ORDER BY o.id LIMIT 3
SELECT status, SUM(total) AS total FROM orders GROUP BY status HAVING SUM(total) > 50 ORDER BY total
SELECT name AS ssn FROM customers ORDER BY ssn
SELECT id FROM orders WHERE NOT status = 'paid' AND total NOT BETWEEN 1 AND 50 OR total IS NULL
SELECT id FROM orders WHERE status NOT LIKE 'p!%' ESCAPE '!' AND id NOT IN (1, 2) AND total IS NOT NULL
SELECT (total IS NOT NULL) = (id > 2), CASE status WHEN 'paid' THEN 1 ELSE 0 END FROM orders
SELECT COALESCE(email, 'none'), NULLIF(region, 'north'), LENGTH(name), SUBSTR(name, 2, 3), TRIM(name) FROM customers
SELECT ROUND(AVG(total), 2), ROUND(MIN(total)), ABS(-1), COUNT(DISTINCT status) FROM orders
SELECT id, RANK() OVER w, LAG(total, 1) OVER w FROM orders WINDOW w AS (PARTITION BY status ORDER BY total DESC)
SELECT id, SUM(total) OVER (ORDER BY id RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) FROM orders
SELECT id FROM orders UNION SELECT id FROM customers UNION ALL SELECT 99 ORDER BY 1 DESC LIMIT 3
WITH a AS (SELECT id, name FROM customers), b(k) AS (SELECT id FROM a) SELECT a.name FROM a JOIN b ON k = a.id
SELECT n FROM (WITH t AS (SELECT COUNT(*) AS n FROM customers) SELECT n FROM t) u
SELECT name FROM customers c WHERE 1 < (SELECT COUNT(*) FROM orders WHERE customer_id = c.id)
SELECT name FROM customers WHERE NOT EXISTS (SELECT 1 FROM orders WHERE customer_id = customers.id)
SELECT 'it''s', '50%', '-- no', '/* no */', '台北' AS city
SELECT CAST(total AS DECIMAL(10, 1)), CAST(status AS CHAR(20)) FROM orders
SELECT id FROM orders WHERE (customer_id, status) IN (SELECT id, 'paid' FROM customers)
SELECT status AS open, id AS value FROM orders -- a trailing comment

-- dialects: sqlite duckdb postgres mysql
SELECT id, name FROM orders NATURAL JOIN customers

-- dialects: duckdb postgres mysql trino
WITH orders AS (SELECT * FROM orders WHERE status = 'paid') SELECT COUNT(*) FROM orders
SELECT id FROM orders WHERE created_at >= DATE '2024-02-01' AND created_at < TIMESTAMP '2024-07-01 00:00:00'
SELECT created_at + INTERVAL '1' MONTH, EXTRACT(YEAR FROM created_at) FROM orders
SELECT POSITION('a' IN name), SUBSTRING(name FROM 2 FOR 3), TRIM(LEADING 'A' FROM name), TRIM(TRAILING 'h' FROM name) FROM customers
SELECT id FROM orders WHERE id > ALL (SELECT id FROM customers) OR id = ANY (SELECT 1) OR id < SOME (SELECT 2)
SELECT GREATEST(id, total), LEAST(id, total), CONCAT(status, '!'), STDDEV_POP(total) OVER () FROM orders
(SELECT id FROM orders ORDER BY id LIMIT 2) UNION ALL (SELECT id FROM customers) ORDER BY id
SELECT id FROM orders ORDER BY id OFFSET 2 ROWS FETCH FIRST 2 ROWS ONLY
SELECT CURRENT_DATE > DATE '2020-01-01', CURRENT_TIMESTAMP IS NULL

-- dialects: sqlite duckdb postgres trino
SELECT region FROM customers ORDER BY region NULLS FIRST
SELECT region FROM customers ORDER BY region DESC NULLS LAST
SELECT COUNT(*) FILTER (WHERE status = 'paid'), 'a' || 'b' FROM orders
SELECT c.id, o.id FROM customers c FULL JOIN orders o ON o.id = c.id + 4
SELECT "id", "o"."status" AS "Order Status" FROM "orders" AS "o" ORDER BY "Order Status", 1
SELECT 'back\slash', id IS DISTINCT FROM 2 FROM orders
WITH v(a, b) AS (VALUES (1, 'x'), (2, 'y')) SELECT b FROM v WHERE a = 2
VALUES (1, 2), (3, 4)

-- dialects: sqlite duckdb
SELECT total FROM orders ORDER BY total LIMIT 2 - (SELECT COUNT(*) FROM orders) % 2 OFFSET 3
SELECT id NOT IN (1, 2) >= customer_id, id NOT BETWEEN 1 AND 3 <> 2 FROM orders
SELECT o.id FROM orders o UNION SELECT c.id + 9 FROM customers c ORDER BY o.id DESC LIMIT 2
SELECT interval + 1 AS next FROM (SELECT id AS "interval" FROM orders) t ORDER BY interval DESC
SELECT date(created_at) FROM orders

-- dialects: sqlite
SELECT CAST(created_at AS DATE), CAST(total AS NUMERIC), CAST(id AS REAL), CAST(status AS STRING), CAST('7.5' AS DECIMAL), CAST(2 AS BOOLEAN), CAST(id AS DATETIME) FROM orders
SELECT CAST(id AS VARCHAR(3)), CAST(id AS DOUBLE PRECISION) FROM orders
SELECT strftime('%Y-%W %j', created_at), strftime('%m', created_at, '+1 month'), date(created_at, 'start of month') FROM orders
SELECT max(id, total), min(id, 3), log(100), log(2, 8), instr(status, 'a'), ifnull(total, 0), char(65, 66), trim(status, 'pd') FROM orders
SELECT group_concat(DISTINCT status), group_concat(id), like('p%', 'paid'), glob('p*', 'paid') FROM orders
SELECT '{"a":{"b c":[1,2]}}' -> '$.a."b c"[#-1]', '{"a":"x"}' ->> 'a', '[1,2]' -> 1, json_extract('{"a":[1]}', '$.a'), json_object('a', 1)
SELECT upper('{"a":"x"}' ->> '$.a'), length(j -> '$.a') FROM (SELECT '{"a":"x"}' AS j)
SELECT rowid, oid, o._rowid_ FROM orders o
SELECT rowid, name FROM customers WHERE customers.rowid > 2
SELECT name FROM customers WHERE region = "north" OR region IN ("east", "west") OR name LIKE "%Lind"
SELECT strftime("%Y", created_at), replace(status, "paid", "ok"), coalesce(total, "n/a"), status || " order" FROM orders
SELECT CASE WHEN total > 100 THEN "big" ELSE "small" END, iif(id > 1, "yes", "no"), date("now") > "2020" FROM orders
SELECT name FROM customers WHERE lower(region) = lower("NORTH") AND "north" = region
SELECT "COUNT(*)" FROM (SELECT COUNT(*) FROM orders)
SELECT name FROM customers WHERE name = 'ada marsh' COLLATE NOCASE ORDER BY name COLLATE NOCASE
SELECT total ISNULL, total NOTNULL, total NOT NULL, total IS 35, id == 1, id & 1, id << 2, ~id, x'41', 0x10, +id FROM orders
SELECT 1 + total IS NOT NULL, id = 1 IS NOT TRUE, id NOT IN (1) = 0, id NOT BETWEEN 1 AND 2 = 0, status NOT LIKE 'p%' = 0 FROM orders
SELECT id FROM orders LIMIT 2, 3
SELECT id FROM orders LIMIT -1 OFFSET 5
SELECT o.id FROM orders o JOIN customers c WHERE c.id = o.customer_id
SELECT o.id FROM orders o CROSS JOIN customers c ON c.id = o.customer_id
SELECT total * 2 AS twice FROM orders WHERE twice > 100
SELECT main.customers.name FROM main.customers
WITH t(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM t WHERE x < 3) SELECT id FROM orders WHERE id IN t
WITH t AS MATERIALIZED (SELECT id FROM orders NOT INDEXED) SELECT column1 FROM (VALUES (1), (2)), t
SELECT key, value FROM customers, json_each(json_array(name, region))
SELECT id AS 'number', status 'state' FROM orders

-- dialects: duckdb postgres
SELECT created_at::timestamp AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Tokyo', total::int, id::text, id::float, id::real, total::numeric FROM orders
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY total), percentile_disc(0.25) WITHIN GROUP (ORDER BY total DESC), mode() WITHIN GROUP (ORDER BY status) FROM orders
SELECT string_agg(DISTINCT status, ', ' ORDER BY status), array_agg(total ORDER BY id DESC), bool_or(total > 1) FROM orders
SELECT date_trunc('week', created_at), date_part('dow', created_at), EXTRACT(EPOCH FROM created_at), EXTRACT('month' FROM created_at), created_at - INTERVAL '1 year 2 days', created_at + 3 * INTERVAL '2 days' FROM orders
SELECT name ILIKE 'a%', name ~ 'A.*', name !~ 'A.*', name SIMILAR TO 'A%', name ~~ 'A%', name ^@ 'A', id ^ 2, log(100) FROM customers
SELECT (ARRAY[1, 2, 3])[2], (ARRAY[1, 2, 3])[1:2], ARRAY[1] <@ ARRAY[1, 2], ARRAY[1] && ARRAY[2], ARRAY[1, 2] @> ARRAY[2], 2 = ANY (ARRAY[1, 2]), ARRAY(SELECT id FROM orders ORDER BY 1) AS ids
SELECT '{"a":{"b":[1,2]}}'::json -> 'a' -> 'b' ->> 0, '{"it''s":1}'::json ->> 'it''s', '{"a.b":1}'::json ->> 'a.b'
SELECT x FROM unnest(ARRAY[1, 2]) AS t(x)
SELECT x, n FROM unnest(ARRAY[5, 6]) WITH ORDINALITY AS t(x, n)
SELECT generate_series FROM generate_series(1, 3)
SELECT DISTINCT ON (region) region, name FROM customers ORDER BY region, name DESC
SELECT region, COUNT(*), GROUPING(region) FROM customers GROUP BY CUBE (region)
SELECT c.name, t.n FROM customers c, LATERAL (SELECT COUNT(*) AS n FROM orders WHERE customer_id = c.id) t
SELECT E'a\nb', E'it\'s', $$x'y$$
SELECT COUNT(c.id), COUNT(c) FROM customers c
SELECT (o).status FROM orders o
SELECT name FROM customers ORDER BY name COLLATE "C"
SELECT TIMESTAMP '2024-01-01' + INTERVAL '1.5 days', INTERVAL '2' HOUR AS span

-- dialects: duckdb
SELECT extract(dow FROM created_at), extract(year FROM created_at::TIMESTAMPTZ) FROM orders
SELECT list(id ORDER BY id DESC)[1] FROM orders
SELECT ARRAY(SELECT id FROM orders ORDER BY id DESC)[1]
SELECT name FROM customers c SEMI JOIN orders ON customer_id = c.id AND total > 100
PIVOT orders ON status USING sum(total) GROUP BY customer_id ORDER BY customer_id DESC LIMIT 2
SELECT name, value FROM (UNPIVOT customers ON name, email ORDER BY value LIMIT 3)
SELECT COUNT(*) FROM orders USING SAMPLE 100% (bernoulli, 3)
WITH RECURSIVE orders AS (SELECT id FROM orders UNION ALL SELECT id + 10 FROM orders WHERE id < 3) FROM orders
SELECT name.upper(), c.name.lower().length(), 'x'.upper(), (name || 'x').upper() FROM customers c
SELECT s.a, s.b.c, t.s.b.c, s['a'], (s).a FROM (SELECT {'a': id, 'b': {'c': status}} AS s FROM orders) t
SELECT s.* FROM (SELECT struct_pack(a := id, b := status) AS s FROM orders)
SELECT a FROM (SELECT unnest({'a': 1, 'b': 2}))
SELECT m['k'], map_keys(m), cardinality(m), 'k' IN m, MAP([1], [2]) FROM (SELECT MAP {'k': id} AS m FROM orders)
SELECT [x * 2 FOR x IN [id, 3] IF x > 1], list_reduce([1, id], lambda a, b: a + b), [id, 2][1], [1, 2, 3][-2:], 1 IN [id] FROM orders
SELECT list_filter([{'k': id}], lambda e: e.k > 2) FROM orders
SELECT 7 // 2, 2 ** 3, @(-1), 1_000, 5::HUGEINT, '1'::UTINYINT, TRY_CAST('x' AS INT), TRY(ln(0)), [1]::INT[], {'a': 1}::STRUCT(a BIGINT), 'a'::ENUM('a', 'b')
SELECT strftime(created_at, '%-d %b %Y'), date_diff('day', created_at, DATE '2025-01-01'), created_at + INTERVAL (id) DAY, date_add(created_at, INTERVAL 1 DAY), strptime('1', '%d'), time_bucket(INTERVAL '1 week', created_at) FROM orders
SELECT if(id > 1, 'a', 'b'), ifnull(total, 0), regexp_extract(status, '(p)(a)', 2), regexp_replace(status, 'a', 'b', 'g'), split_part(status, ' ', 1) FROM orders
SELECT max(total, 2), first(id ORDER BY total), max_by(id, total), count(), quantile_disc(total, [0.1, 0.9]), listagg(status ORDER BY id), histogram(status) FROM orders
SELECT last_value(total IGNORE NULLS) OVER (ORDER BY id), sum(id) OVER (ORDER BY id ROWS 2 PRECEDING EXCLUDE CURRENT ROW) FROM orders
SELECT twice: total * 2 FROM o: orders
SELECT #1, #2 FROM orders
SELECT COLUMNS('name|region') FROM customers
SELECT COLUMNS(lambda c: c LIKE '%id') FROM customers
SELECT COLUMNS(* EXCLUDE (ssn, email)) FROM customers
SELECT coalesce(*COLUMNS(['email', 'name'])) FROM customers
SELECT c.* EXCLUDE (ssn) RENAME (name AS who), o.total FROM customers c JOIN orders o ON o.customer_id = c.id
SELECT * LIKE '%id' FROM orders
SELECT id FROM orders ORDER BY ALL DESC LIMIT 25%
SELECT id, status FROM orders UNION ALL BY NAME SELECT name, id FROM customers
SELECT name FROM customers c SEMI JOIN orders o ON o.customer_id = c.id WHERE id > 1
SELECT name FROM customers c ANTI JOIN orders o ON o.customer_id = c.id
SELECT o.id, p.id FROM orders o ASOF JOIN orders p ON o.created_at > p.created_at
SELECT name, status FROM customers POSITIONAL JOIN orders
PIVOT orders ON status USING sum(total) GROUP BY customer_id
SELECT paid FROM (PIVOT orders ON status IN ('paid', 'open') USING count(*) GROUP BY customer_id)
WITH t AS (SELECT id, name, region FROM customers) UNPIVOT t ON name, region INTO NAME k VALUE v
SELECT k, v FROM (SELECT id, name, region FROM customers) UNPIVOT (v FOR k IN (name, region))
SELECT north FROM customers PIVOT (count(*) FOR region IN ('north', 'south') GROUP BY name)
SELECT column_name, min FROM (SUMMARIZE orders)
SUMMARIZE SELECT name FROM customers
SELECT range, i FROM range(2), range(2) t(i)
SELECT id, u.part FROM customers, unnest(string_split(name, ' ')) AS u(part)
SELECT id, unnest FROM customers, unnest([1, 2])
SELECT COUNT(*) FROM customers USING SAMPLE 3 ROWS
SELECT COUNT(*) FROM customers TABLESAMPLE bernoulli(100%)
SELECT id_1 FROM (SELECT o.id, c.id FROM orders o JOIN customers c ON c.id = o.customer_id)
SELECT upper(j -> '$.a'), j ->> '$.a', j -> '/a', j ->> ['a', 'b'], json_extract(j, '$.a') FROM (SELECT '{"a":"x"}'::JSON AS j)
SELECT rowid, name, FROM customers
SELECT status, sum(total) FROM orders GROUP BY ALL ORDER BY ALL

-- dialects: postgres
SELECT COUNT(*) FROM customers TABLESAMPLE BERNOULLI (100)
SELECT to_char(created_at, 'FMDay, DD Mon YYYY "Q"Q'), to_date('2024 5', 'YYYY MM'), age(created_at, DATE '2020-01-01'), make_interval(days => id), date(created_at) FROM orders
SELECT j #> '{a,0}', j #>> '{a}', j ? 'a', j ?| ARRAY['a'], j ?& ARRAY['a'], j @> '{"a":[1]}', j - 'a', j #- '{a}', j @? '$.a', j['a'], j -> 'a' -> -1 FROM (SELECT '{"a":[1]}'::jsonb AS j) t
SELECT e.key, e.value, x FROM jsonb_each('{"a":1}') e, jsonb_array_elements_text('["p"]') x
SELECT (jsonb_each('{"a":1}')).key, json_agg(o ORDER BY id) FROM orders o
SELECT r.a FROM jsonb_to_recordset('[{"a":1}]') AS r(a int)
SELECT name, w FROM customers CROSS JOIN LATERAL regexp_split_to_table(name, ' ') AS w
SELECT t.count, t.max, t.status FROM (SELECT count(*), max(id)::text, status::text FROM orders GROUP BY status) t
SELECT to_tsvector('english', name) @@ plainto_tsquery('ada'), name ~* 'ada', OVERLAY(name PLACING 'x' FROM 1 FOR 2), pg_catalog.lower(name), SUBSTRING(name FROM '[a-z]+') FROM customers
SELECT (created_at, created_at + 1) OVERLAPS (DATE '2024-01-01', DATE '2024-02-01'), id BETWEEN SYMMETRIC 3 AND 1, daterange('2024-01-01', '2024-02-01') @> created_at, id # 1 FROM orders
SELECT '1 day'::interval, '{1,2}'::int[], 1::double precision, 'x'::character varying(3), '2024-01-01'::timestamp with time zone, total::money, ROW(1, 2), B'101' FROM orders
SELECT status LIKE ANY (ARRAY['p%']), status <> ALL (ARRAY['x']), (total > 1) IS NOT TRUE FROM ONLY orders
SELECT o.id, ordinality FROM orders o, generate_series(1, 2) WITH ORDINALITY

-- dialects: mysql
SELECT HEX(CAST('é' AS CHAR(5) CHARACTER SET latin1))
SELECT TIMESTAMPDIFF(MONTH, created_at, '2025-01-01'), DATE_ADD(created_at, INTERVAL id DAY), DATE_SUB(created_at, INTERVAL '1-2' YEAR_MONTH), EXTRACT(YEAR_MONTH FROM created_at), WEEK(created_at, 3) FROM orders
SELECT DATE_FORMAT(created_at, '%W %e %M %Y %i %s %r'), STR_TO_DATE('1,5,2024', '%d,%m,%Y'), DAYOFWEEK(created_at), YEAR(created_at), DATE(created_at), TO_DAYS(created_at) FROM orders
SELECT CAST(total AS SIGNED), CAST(id AS UNSIGNED INTEGER), CAST(created_at AS DATETIME), CONVERT(id, CHAR), CONVERT(status USING utf8mb4), BINARY status = 'PAID' FROM orders
SELECT id DIV 2, id MOD 2, id ^ 1, id > 1 XOR id > 2, total <=> NULL, status REGEXP '^p', status NOT RLIKE 'd$', !(id > 1), id > 1 && id < 4, id = 1 || id = 2 FROM orders
SELECT GROUP_CONCAT(DISTINCT status ORDER BY status DESC), COUNT(DISTINCT status, customer_id), GROUP_CONCAT(id, status ORDER BY id SEPARATOR '|'), SUM(total > 100) FROM orders
SELECT LEFT(name, 2), LOCATE('a', name, 2), LENGTH('é'), CHAR_LENGTH('é'), LOG(2, 8), LOG(10), FORMAT(1234.5, 2), ISNULL(email), CHAR(65 USING ascii), MID(name, 1, 2) FROM customers
SELECT JSON_UNQUOTE(JSON_EXTRACT('{"a":"x"}', '$.a')), JSON_OBJECT('a', id), JSON_VALUE('{"a":1}', '$.a') FROM orders
SELECT t.a FROM JSON_TABLE('[{"a":1}]', '$[*]' COLUMNS (a INT PATH '$.a')) AS t
SELECT 'a\\b', 'a\%b', 'a\nb', "it's", _utf8mb4'x', N'x', x'41', b'101' + 0 FROM DUAL
SELECT o.id FROM orders o USE INDEX (PRIMARY) STRAIGHT_JOIN customers c FORCE INDEX (PRIMARY) ON c.id = o.customer_id
SELECT name FROM customers WHERE customers.name LIKE 'A\_%' COLLATE utf8mb4_bin OR name SOUNDS LIKE 'Ada'

-- dialects: trino
SELECT date_add('day', 1, created_at), date_diff('day', created_at, current_date), date_format(created_at, '%Y-%m %i'), format_datetime(created_at, 'yyyy'), day_of_week(created_at) FROM orders
SELECT approx_percentile(total, 0.5), approx_distinct(status), max_by(id, total), listagg(status, ',') WITHIN GROUP (ORDER BY status), count_if(total > 1) FROM orders
SELECT transform(ARRAY[1, id], x -> x + 1), reduce(ARRAY[1], 0, (s, x) -> s + x, s -> s), element_at(MAP(ARRAY['a'], ARRAY[1]), 'a'), ARRAY[1, 2][1] FROM orders
SELECT name, part, n FROM customers CROSS JOIN UNNEST(split(name, ' ')) WITH ORDINALITY AS t(part, n)
SELECT r.a, CAST(r AS JSON) FROM (SELECT CAST(ROW(id, status) AS ROW(a BIGINT, b VARCHAR)) AS r FROM orders)
SELECT DECIMAL '1.5', TIMESTAMP '2024-01-01 00:00:00.123456 UTC' AT TIME ZONE 'Asia/Tokyo', JSON '{"a":1}', TRY_CAST('x' AS INTEGER), TRY(1 / 0), IF(1 > 0, 'y'), REAL '1.5'
SELECT json_extract_scalar('{"a":1}', '$.a'), json_value('{"a":1}', 'lax $.a' RETURNING int), json_query('{"a":1}', 'lax $.a' WITH ARRAY WRAPPER), json_object('a': 1)
SELECT lag(total) IGNORE NULLS OVER (ORDER BY id) FROM orders TABLESAMPLE BERNOULLI (100)
SELECT region, COUNT(*) FROM customers GROUP BY ROLLUP (region) ORDER BY region OFFSET 1 LIMIT 2
