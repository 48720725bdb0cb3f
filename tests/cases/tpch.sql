-- The 22 query shapes of TPC-H, written for the column names of Trino's tpch connector.
SELECT returnflag, linestatus, sum(quantity) AS sum_qty, sum(extendedprice) AS base_price,
  sum(extendedprice * (1 - discount)) AS net, sum(extendedprice * (1 - discount) * (1 + tax)) AS charge,
  avg(quantity) AS avg_qty, avg(extendedprice) AS avg_price, avg(discount) AS avg_disc, count(*) AS n
FROM lineitem WHERE shipdate <= DATE '1998-12-01' - INTERVAL '90' DAY
GROUP BY returnflag, linestatus ORDER BY returnflag, linestatus;

SELECT s.acctbal, s.name, n.name, p.partkey, p.mfgr, s.address, s.phone, s.comment
FROM part p, supplier s, partsupp ps, nation n, region r
WHERE p.partkey = ps.partkey AND s.suppkey = ps.suppkey AND p.size = 15 AND p.type LIKE '%BRASS'
  AND s.nationkey = n.nationkey AND n.regionkey = r.regionkey AND r.name = 'EUROPE'
  AND ps.supplycost = (
    SELECT min(ps.supplycost) FROM partsupp ps, supplier s, nation n, region r
    WHERE p.partkey = ps.partkey AND s.suppkey = ps.suppkey AND s.nationkey = n.nationkey
      AND n.regionkey = r.regionkey AND r.name = 'EUROPE')
ORDER BY s.acctbal DESC, n.name, s.name, p.partkey LIMIT 100;

SELECT l.orderkey, sum(extendedprice * (1 - discount)) AS revenue, orderdate, shippriority
FROM customer c, orders o, lineitem l
WHERE mktsegment = 'BUILDING' AND c.custkey = o.custkey AND l.orderkey = o.orderkey
  AND orderdate < DATE '1995-03-15' AND shipdate > DATE '1995-03-15'
GROUP BY l.orderkey, orderdate, shippriority ORDER BY revenue DESC, orderdate LIMIT 10;

SELECT orderpriority, count(*) AS order_count FROM orders o
WHERE orderdate >= DATE '1993-07-01' AND orderdate < DATE '1993-07-01' + INTERVAL '3' MONTH
  AND EXISTS (SELECT * FROM lineitem l WHERE l.orderkey = o.orderkey AND commitdate < receiptdate)
GROUP BY orderpriority ORDER BY orderpriority;

SELECT n.name, sum(extendedprice * (1 - discount)) AS revenue
FROM customer c, orders o, lineitem l, supplier s, nation n, region r
WHERE c.custkey = o.custkey AND l.orderkey = o.orderkey AND l.suppkey = s.suppkey
  AND c.nationkey = s.nationkey AND s.nationkey = n.nationkey AND n.regionkey = r.regionkey
  AND r.name = 'ASIA' AND orderdate >= DATE '1994-01-01'
  AND orderdate < DATE '1994-01-01' + INTERVAL '1' YEAR
GROUP BY n.name ORDER BY revenue DESC;

SELECT sum(extendedprice * discount) AS revenue FROM lineitem
WHERE shipdate >= DATE '1994-01-01' AND shipdate < DATE '1994-01-01' + INTERVAL '1' YEAR
  AND discount BETWEEN 0.06 - 0.01 AND 0.06 + 0.01 AND quantity < 24;

SELECT supp_nation, cust_nation, l_year, sum(volume) AS revenue
FROM (
  SELECT n1.name AS supp_nation, n2.name AS cust_nation, extract(YEAR FROM shipdate) AS l_year,
    extendedprice * (1 - discount) AS volume
  FROM supplier s, lineitem l, orders o, customer c, nation n1, nation n2
  WHERE s.suppkey = l.suppkey AND o.orderkey = l.orderkey AND c.custkey = o.custkey
    AND s.nationkey = n1.nationkey AND c.nationkey = n2.nationkey
    AND ((n1.name = 'FRANCE' AND n2.name = 'GERMANY') OR (n1.name = 'GERMANY' AND n2.name = 'FRANCE'))
    AND shipdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31') AS shipping
GROUP BY supp_nation, cust_nation, l_year ORDER BY supp_nation, cust_nation, l_year;

SELECT o_year, sum(CASE WHEN nation = 'BRAZIL' THEN volume ELSE 0 END) / sum(volume) AS share
FROM (
  SELECT extract(YEAR FROM orderdate) AS o_year, extendedprice * (1 - discount) AS volume,
    n2.name AS nation
  FROM part p, supplier s, lineitem l, orders o, customer c, nation n1, nation n2, region r
  WHERE p.partkey = l.partkey AND s.suppkey = l.suppkey AND l.orderkey = o.orderkey
    AND o.custkey = c.custkey AND c.nationkey = n1.nationkey AND n1.regionkey = r.regionkey
    AND r.name = 'AMERICA' AND s.nationkey = n2.nationkey
    AND orderdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
    AND p.type = 'ECONOMY ANODIZED STEEL') AS all_nations
GROUP BY o_year ORDER BY o_year;

SELECT nation, o_year, sum(amount) AS profit
FROM (
  SELECT n.name AS nation, extract(YEAR FROM orderdate) AS o_year,
    extendedprice * (1 - discount) - supplycost * quantity AS amount
  FROM part p, supplier s, lineitem l, partsupp ps, orders o, nation n
  WHERE s.suppkey = l.suppkey AND ps.suppkey = l.suppkey AND ps.partkey = l.partkey
    AND p.partkey = l.partkey AND o.orderkey = l.orderkey AND s.nationkey = n.nationkey
    AND p.name LIKE '%green%') AS profit
GROUP BY nation, o_year ORDER BY nation, o_year DESC;

SELECT c.custkey, c.name, sum(extendedprice * (1 - discount)) AS revenue, acctbal, n.name,
  address, phone, c.comment
FROM customer c, orders o, lineitem l, nation n
WHERE c.custkey = o.custkey AND l.orderkey = o.orderkey AND orderdate >= DATE '1993-10-01'
  AND orderdate < DATE '1993-10-01' + INTERVAL '3' MONTH AND returnflag = 'R'
  AND c.nationkey = n.nationkey
GROUP BY c.custkey, c.name, acctbal, phone, n.name, address, c.comment
ORDER BY revenue DESC LIMIT 20;

SELECT partkey, sum(supplycost * availqty) AS value FROM partsupp ps, supplier s, nation n
WHERE ps.suppkey = s.suppkey AND s.nationkey = n.nationkey AND n.name = 'GERMANY'
GROUP BY partkey
HAVING sum(supplycost * availqty) > (
  SELECT sum(supplycost * availqty) * 0.0001 FROM partsupp ps, supplier s, nation n
  WHERE ps.suppkey = s.suppkey AND s.nationkey = n.nationkey AND n.name = 'GERMANY')
ORDER BY value DESC;

SELECT shipmode,
  sum(CASE WHEN orderpriority = '1-URGENT' OR orderpriority = '2-HIGH' THEN 1 ELSE 0 END) AS high,
  sum(CASE WHEN orderpriority <> '1-URGENT' AND orderpriority <> '2-HIGH' THEN 1 ELSE 0 END) AS low
FROM orders o, lineitem l
WHERE o.orderkey = l.orderkey AND shipmode IN ('MAIL', 'SHIP') AND commitdate < receiptdate
  AND shipdate < commitdate AND receiptdate >= DATE '1994-01-01'
  AND receiptdate < DATE '1994-01-01' + INTERVAL '1' YEAR
GROUP BY shipmode ORDER BY shipmode;

SELECT c_count, count(*) AS custdist
FROM (
  SELECT c.custkey, count(orderkey) FROM customer c
  LEFT OUTER JOIN orders o ON c.custkey = o.custkey AND o.comment NOT LIKE '%special%requests%'
  GROUP BY c.custkey) AS c_orders (custkey, c_count)
GROUP BY c_count ORDER BY custdist DESC, c_count DESC;

SELECT 100.00 * sum(CASE WHEN type LIKE 'PROMO%' THEN extendedprice * (1 - discount) ELSE 0 END)
  / sum(extendedprice * (1 - discount)) AS promo_revenue
FROM lineitem l, part p
WHERE l.partkey = p.partkey AND shipdate >= DATE '1995-09-01'
  AND shipdate < DATE '1995-09-01' + INTERVAL '1' MONTH;

WITH revenue (supplier_no, total) AS (
  SELECT suppkey, sum(CAST(extendedprice * (1 - discount) AS DECIMAL(18, 4))) FROM lineitem
  WHERE shipdate >= DATE '1996-01-01' AND shipdate < DATE '1996-01-01' + INTERVAL '3' MONTH
  GROUP BY suppkey)
SELECT suppkey, name, address, phone, total FROM supplier, revenue
WHERE suppkey = supplier_no AND total = (SELECT max(total) FROM revenue) ORDER BY suppkey;

SELECT brand, type, size, count(DISTINCT suppkey) AS supplier_count FROM partsupp ps, part p
WHERE p.partkey = ps.partkey AND brand <> 'Brand#45' AND type NOT LIKE 'MEDIUM POLISHED%'
  AND size IN (49, 14, 23, 45, 19, 3, 36, 9)
  AND suppkey NOT IN (SELECT suppkey FROM supplier WHERE comment LIKE '%Customer%Complaints%')
GROUP BY brand, type, size ORDER BY supplier_count DESC, brand, type, size;

SELECT sum(extendedprice) / 7.0 AS avg_yearly FROM lineitem l, part p
WHERE p.partkey = l.partkey AND brand = 'Brand#23' AND container LIKE '%BOX'
  AND quantity < (SELECT 0.2 * avg(quantity) FROM lineitem WHERE partkey = p.partkey);

SELECT name, c.custkey, o.orderkey, orderdate, totalprice, sum(quantity)
FROM customer c, orders o, lineitem l
WHERE o.orderkey IN (SELECT orderkey FROM lineitem GROUP BY orderkey HAVING sum(quantity) > 300)
  AND c.custkey = o.custkey AND o.orderkey = l.orderkey
GROUP BY name, c.custkey, o.orderkey, orderdate, totalprice
ORDER BY totalprice DESC, orderdate LIMIT 100;

SELECT sum(extendedprice * (1 - discount)) AS revenue FROM lineitem l, part p
WHERE (p.partkey = l.partkey AND brand = 'Brand#12'
    AND container IN ('SM CASE', 'SM BOX', 'SM PACK', 'SM PKG') AND quantity >= 1
    AND quantity <= 1 + 10 AND size BETWEEN 1 AND 5 AND shipmode IN ('AIR', 'AIR REG')
    AND shipinstruct = 'DELIVER IN PERSON')
  OR (p.partkey = l.partkey AND brand = 'Brand#23'
    AND container IN ('MED BAG', 'MED BOX', 'MED PKG', 'MED PACK') AND quantity >= 10
    AND quantity <= 10 + 10 AND size BETWEEN 1 AND 10 AND shipmode IN ('AIR', 'AIR REG')
    AND shipinstruct = 'DELIVER IN PERSON')
  OR (p.partkey = l.partkey AND brand = 'Brand#34'
    AND container IN ('LG CASE', 'LG BOX', 'LG PACK', 'LG PKG') AND quantity >= 20
    AND quantity <= 20 + 10 AND size BETWEEN 1 AND 15 AND shipmode IN ('AIR', 'AIR REG')
    AND shipinstruct = 'DELIVER IN PERSON');

SELECT s.name, address FROM supplier s, nation n
WHERE suppkey IN (
    SELECT suppkey FROM partsupp ps
    WHERE partkey IN (SELECT partkey FROM part WHERE name LIKE 'forest%')
      AND availqty > (
        SELECT 0.5 * sum(quantity) FROM lineitem
        WHERE partkey = ps.partkey AND suppkey = ps.suppkey AND shipdate >= DATE '1994-01-01'
          AND shipdate < DATE '1994-01-01' + INTERVAL '1' YEAR))
  AND s.nationkey = n.nationkey AND n.name = 'CANADA'
ORDER BY s.name;

SELECT s.name, count(*) AS numwait FROM supplier s, lineitem l1, orders o, nation n
WHERE s.suppkey = l1.suppkey AND o.orderkey = l1.orderkey AND orderstatus = 'F'
  AND l1.receiptdate > l1.commitdate
  AND EXISTS (SELECT * FROM lineitem l2 WHERE l2.orderkey = l1.orderkey AND l2.suppkey <> l1.suppkey)
  AND NOT EXISTS (
    SELECT * FROM lineitem l3
    WHERE l3.orderkey = l1.orderkey AND l3.suppkey <> l1.suppkey AND l3.receiptdate > l3.commitdate)
  AND s.nationkey = n.nationkey AND n.name = 'SAUDI ARABIA'
GROUP BY s.name ORDER BY numwait DESC, s.name LIMIT 100;

SELECT country, count(*) AS numcust, sum(acctbal) AS total
FROM (
  SELECT substring(phone FROM 1 FOR 2) AS country, acctbal FROM customer c
  WHERE substring(phone FROM 1 FOR 2) IN ('13', '31', '23', '29', '30', '18', '17')
    AND acctbal > (
      SELECT avg(acctbal) FROM customer
      WHERE acctbal > 0.00 AND substring(phone FROM 1 FOR 2) IN ('13', '31', '23', '29', '30', '18', '17'))
    AND NOT EXISTS (SELECT * FROM orders WHERE custkey = c.custkey)) AS custsale
GROUP BY country ORDER BY country;
