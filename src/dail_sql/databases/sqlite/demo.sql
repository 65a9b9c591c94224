-- Model-written: the demo shop. Every person and order is made up.
-- Dates are relative to the day the script runs; everything else is the same on every run.

BEGIN;

CREATE TABLE customers (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  email TEXT,
  city TEXT,
  country TEXT NOT NULL,
  signed_up DATE NOT NULL
);

CREATE TABLE products (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  category TEXT NOT NULL,
  price REAL NOT NULL
);

CREATE TABLE orders (
  id INTEGER PRIMARY KEY,
  customer_id INTEGER NOT NULL REFERENCES customers(id),
  ordered_at DATE NOT NULL,
  status TEXT NOT NULL,
  total REAL NOT NULL
);

CREATE TABLE order_items (
  order_id INTEGER NOT NULL REFERENCES orders(id),
  product_id INTEGER NOT NULL REFERENCES products(id),
  quantity INTEGER NOT NULL,
  unit_price REAL NOT NULL,
  PRIMARY KEY (order_id, product_id)
);

-- In order of sign-up, which the choice of each order's customer relies on.
INSERT INTO customers VALUES
  (1, 'Beatriz Falcão', 'beatriz.falcao@example.com', 'São Paulo', 'Brazil', date('now', '-905 days')),
  (2, 'Jonas Brückner', 'jonas.brueckner@example.com', 'Berlin', 'Germany', date('now', '-881 days')),
  (3, 'Maya Whitlock', 'maya.whitlock@example.com', 'Portland', 'United States', date('now', '-860 days')),
  (4, 'Oliver Penrose', 'oliver.penrose@example.com', 'London', 'United Kingdom', date('now', '-834 days')),
  (5, 'Élodie Marchand', 'elodie.marchand@example.com', 'Lyon', 'France', date('now', '-812 days')),
  (6, 'Haruka Morino', 'haruka.morino@example.com', 'Tokyo', 'Japan', date('now', '-790 days')),
  (7, 'Darnell Pruitt', 'darnell.pruitt@example.com', 'Chicago', 'United States', date('now', '-771 days')),
  (8, 'João Teixeira', 'joao.teixeira@example.com', 'Rio de Janeiro', 'Brazil', date('now', '-755 days')),
  (9, 'Katrin Vogler', NULL, 'Hamburg', 'Germany', date('now', '-741 days')),
  (10, 'Lucía Barrantes', 'lucia.barrantes@example.com', 'Madrid', 'Spain', date('now', '-718 days')),
  (11, 'Noah Tremaine', 'noah.tremaine@example.com', 'Toronto', 'Canada', date('now', '-694 days')),
  (12, 'Priya Raman', 'priya.raman@example.com', 'New York', 'United States', date('now', '-673 days')),
  (13, 'Callum Ashby', 'callum.ashby@example.com', NULL, 'United Kingdom', date('now', '-655 days')),
  (14, 'Larissa Gonçalves', 'larissa.goncalves@example.com', 'São Paulo', 'Brazil', date('now', '-629 days')),
  (15, 'Emre Aydın', 'emre.aydin@example.com', 'Düsseldorf', 'Germany', date('now', '-611 days')),
  (16, 'Grace Okafor', 'grace.okafor@example.com', 'Austin', 'United States', date('now', '-584 days')),
  (17, 'Théo Lavigne', 'theo.lavigne@example.com', 'Paris', 'France', date('now', '-560 days')),
  (18, 'Amélie Gagnon', 'amelie.gagnon@example.com', 'Montréal', 'Canada', date('now', '-537 days')),
  (19, 'Walter Kessling', NULL, 'Denver', 'United States', date('now', '-519 days')),
  (20, 'Svenja Köhler', 'svenja.koehler@example.com', 'Munich', 'Germany', date('now', '-492 days')),
  (21, 'Rafael Nogueira', 'rafael.nogueira@example.com', 'Curitiba', 'Brazil', date('now', '-468 days')),
  (22, 'Imogen Hartley', 'imogen.hartley@example.com', 'Bristol', 'United Kingdom', date('now', '-441 days')),
  (23, 'Kenji Aoyama', 'kenji.aoyama@example.com', 'Kyoto', 'Japan', date('now', '-420 days')),
  (24, 'Elena Marsh', 'elena.marsh@example.com', 'New York', 'United States', date('now', '-395 days')),
  (25, 'Iñigo Salcedo', 'inigo.salcedo@example.com', 'Málaga', 'Spain', date('now', '-372 days')),
  (26, 'Felix Amsel', 'felix.amsel@example.com', 'Berlin', 'Germany', date('now', '-344 days')),
  (27, 'Camila Araújo', 'camila.araujo@example.com', 'Brasília', 'Brazil', date('now', '-318 days')),
  (28, 'Marcus Delaney', 'marcus.delaney@example.com', NULL, 'United States', date('now', '-291 days')),
  (29, 'Inès Bouvier', 'ines.bouvier@example.com', 'Paris', 'France', date('now', '-266 days')),
  (30, 'Wei Lam', 'wei.lam@example.com', 'Vancouver', 'Canada', date('now', '-239 days')),
  (31, 'Farah Siddiqui', 'farah.siddiqui@example.com', 'London', 'United Kingdom', date('now', '-210 days')),
  (32, 'Thiago Peixoto', NULL, 'São Paulo', 'Brazil', date('now', '-183 days')),
  (33, 'Hannah Lindqvist', 'hannah.lindqvist@example.com', 'Seattle', 'United States', date('now', '-157 days')),
  (34, 'Annika Reuter', 'annika.reuter@example.com', 'Leipzig', 'Germany', date('now', '-128 days')),
  (35, 'Yui Takeda', 'yui.takeda@example.com', 'Osaka', 'Japan', date('now', '-102 days')),
  (36, 'Núria Ferrer', 'nuria.ferrer@example.com', 'Barcelona', 'Spain', date('now', '-76 days')),
  (37, 'Samuel Ortega', 'samuel.ortega@example.com', 'Chicago', 'United States', date('now', '-53 days')),
  (38, 'Rhys Calloway', 'rhys.calloway@example.com', 'Cardiff', 'United Kingdom', date('now', '-34 days')),
  (39, 'Marina Bastos', 'marina.bastos@example.com', 'Recife', 'Brazil', date('now', '-17 days')),
  (40, 'Bastien Roux', 'bastien.roux@example.com', 'Nantes', 'France', date('now', '-4 days'));

INSERT INTO products VALUES
  (1, 'House Blend Beans', 'Coffee', 12.50),
  (2, 'Espresso Roast Beans', 'Coffee', 14.00),
  (3, 'Ethiopian Single Origin', 'Coffee', 18.50),
  (4, 'Colombian Decaf', 'Coffee', 13.75),
  (5, 'Cold Brew Pack', 'Coffee', 10.90),
  (6, 'Holiday Roast', 'Coffee', 16.25),
  (7, 'Paper Filters', 'Brewing', 5.50),
  (8, 'Pour-Over Dripper', 'Brewing', 24.00),
  (9, 'French Press', 'Brewing', 34.90),
  (10, 'Gooseneck Kettle', 'Brewing', 59.00),
  (11, 'Burr Grinder', 'Brewing', 89.00),
  (12, 'Espresso Machine', 'Brewing', 349.00),
  (13, 'Stoneware Mug', 'Tableware', 15.00),
  (14, 'Espresso Cup Set', 'Tableware', 27.50),
  (15, 'Glass Carafe', 'Tableware', 22.00),
  (16, 'Serving Bowl', 'Tableware', 38.00),
  (17, 'Dinner Plate Set', 'Tableware', 64.00),
  (18, 'Oak Cutting Board', 'Kitchen', 42.00),
  (19, 'Cast Iron Skillet', 'Kitchen', 48.50),
  (20, 'Storage Jar', 'Kitchen', 11.25),
  (21, 'Linen Tea Towel', 'Kitchen', 9.50),
  (22, 'Beeswax Candle', 'Decor', 17.00),
  (23, 'Wool Throw', 'Decor', 79.00),
  (24, 'Ceramic Vase', 'Decor', 31.00);

-- 600 orders over two years, closer together as the shop grows. Each goes to a customer who had
-- signed up by then, drawn by weight (0: never orders). Squaring modulo a prime stands in for chance.
-- Bands are joined: looking them up in correlated subqueries is 20 times slower on SQLite 3.37.
WITH RECURSIVE
  weights(id, weight) AS (VALUES
    (1, 15), (2, 9), (3, 5), (4, 3), (5, 7), (6, 4), (7, 2), (8, 3), (9, 1), (10, 5),
    (11, 2), (12, 22), (13, 0), (14, 6), (15, 3), (16, 9), (17, 2), (18, 8), (19, 0), (20, 18),
    (21, 3), (22, 12), (23, 2), (24, 5), (25, 3), (26, 6), (27, 10), (28, 0), (29, 4), (30, 15),
    (31, 6), (32, 3), (33, 12), (34, 0), (35, 9), (36, 10), (37, 14), (38, 18), (39, 24), (40, 0)),
  bands AS MATERIALIZED (
    SELECT c.id, c.signed_up, w.weight, SUM(w.weight) OVER (ORDER BY c.id) AS upto,
      LEAD(c.signed_up, 1, '9999-12-31') OVER (ORDER BY c.id) AS next_signed_up
    FROM customers c JOIN weights w ON w.id = c.id
    WHERE w.weight > 0),
  draws(id, x) AS (
    SELECT 1, 20731
    UNION ALL
    SELECT id + 1, (x * x + id * 7919) % 999999937 FROM draws WHERE id < 600),
  aged AS (
    SELECT id, x, ((600 - id) * 100 + x % 100) * (1500 - id) / 123400 AS age FROM draws),
  dated AS MATERIALIZED (
    SELECT id, x, age, date('now', '-' || age || ' days') AS day FROM aged),
  picks AS MATERIALIZED (
    SELECT d.*, x / 100 % newest.upto AS pick
    FROM dated d JOIN bands newest ON day >= newest.signed_up AND day < newest.next_signed_up)
INSERT INTO orders
SELECT k.id, b.id, day,
  CASE
    WHEN age > 0 AND x % 17 = 0 THEN 'cancelled'
    WHEN age <= 2 + x % 3 THEN 'pending'
    WHEN age <= 10 + x % 7 THEN 'shipped'
    ELSE 'delivered'
  END,
  0
FROM picks k JOIN bands b ON pick < b.upto AND pick >= b.upto - b.weight;

-- One to five lines an order, products drawn by weight; a product drawn twice makes one line.
-- Cheap things sell in larger quantities, and about one order in nine had 10% off.
WITH RECURSIVE
  weights(id, weight) AS (VALUES
    (1, 34), (2, 24), (3, 15), (4, 6), (5, 8), (6, 3), (7, 20), (8, 9), (9, 8), (10, 5), (11, 4), (12, 1),
    (13, 18), (14, 5), (15, 4), (16, 2), (17, 2), (18, 4), (19, 3), (20, 7), (21, 9), (22, 10), (23, 2), (24, 2)),
  bands AS MATERIALIZED (
    SELECT id, weight, SUM(weight) OVER (ORDER BY id) AS upto FROM weights),
  seeds(order_id, x) AS (
    SELECT 1, 48611
    UNION ALL
    SELECT order_id + 1, (x * x + order_id * 6007) % 999999937 FROM seeds WHERE order_id < 600),
  lines(order_id, remaining, percent, x) AS (
    SELECT order_id, CAST(substr('1111222233345', 1 + x % 13, 1) AS INTEGER),
      CASE WHEN x % 9 = 0 THEN 90 ELSE 100 END, x
    FROM seeds
    UNION ALL
    SELECT order_id, remaining - 1, percent, (x * x + 104729) % 999999937 FROM lines WHERE remaining > 1),
  picks AS MATERIALIZED (
    SELECT order_id, percent, x, x / 1000 % (SELECT SUM(weight) FROM weights) AS pick FROM lines)
INSERT INTO order_items
SELECT k.order_id, p.id,
  MAX(CASE
    WHEN p.price < 20 THEN CAST(substr('1111122234', 1 + k.x % 10, 1) AS INTEGER)
    WHEN p.price < 50 AND k.x % 10 = 0 THEN 2
    ELSE 1
  END),
  CAST(round(p.price * 100) AS INTEGER) * k.percent / 100 / 100.0
FROM picks k
JOIN bands b ON k.pick < b.upto AND k.pick >= b.upto - b.weight
JOIN products p ON p.id = b.id
GROUP BY k.order_id, p.id, k.percent;

UPDATE orders
SET total = (SELECT round(SUM(quantity * unit_price), 2) FROM order_items WHERE order_id = orders.id);

COMMIT;
