-- Model-written. A bakery: products, ingredients, recipes, daily batches and sales.
CREATE TABLE products (
  product_id INTEGER PRIMARY KEY,
  product_name TEXT,
  category TEXT,
  price REAL,
  calories INTEGER,
  launched_on DATE
);
CREATE TABLE ingredients (
  ingredient_id INTEGER PRIMARY KEY,
  ingredient_name TEXT,
  supplier TEXT,
  cost_per_kg REAL,
  stock_kg REAL,
  allergen TEXT,
  expires_on DATE
);
CREATE TABLE recipe_items (
  product_id INTEGER REFERENCES products(product_id),
  ingredient_id INTEGER REFERENCES ingredients(ingredient_id),
  grams REAL,
  PRIMARY KEY (product_id, ingredient_id)
);
CREATE TABLE batches (
  batch_id INTEGER PRIMARY KEY,
  product_id INTEGER REFERENCES products(product_id),
  baker TEXT,
  baked_on DATE,
  oven_temp INTEGER,
  units_made INTEGER,
  units_wasted INTEGER
);
CREATE TABLE sales (
  sale_id INTEGER PRIMARY KEY,
  product_id INTEGER REFERENCES products(product_id),
  sold_on DATE,
  quantity INTEGER,
  amount REAL,
  payment_method TEXT,
  coupon_code TEXT
);
INSERT INTO products VALUES
  (1, 'Country Sourdough', 'bread', 7.5, 1450, '2024-01-15'),
  (2, 'Baguette', 'bread', 3.2, 680, '2024-01-15'),
  (3, 'Butter Croissant', 'pastry', 3.0, 290, '2024-02-01'),
  (4, 'Almond Croissant', 'pastry', 4.2, 430, '2024-09-10'),
  (5, 'Chocolate Torte', 'cake', 28.0, 3600, '2025-02-07'),
  (6, 'Oat Cookie', 'cookie', 1.8, 180, '2025-06-20'),
  (7, 'Lemon Loaf', 'cake', 14.0, 2100, '2026-04-03'),
  (8, 'Cardamom Bun', 'pastry', 3.8, NULL, '2026-11-14');
INSERT INTO ingredients VALUES
  (1, 'wheat flour', 'Stonewheel Mill', 1.1, 240, 'gluten', '2026-12-31'),
  (2, 'butter', 'Meadow Dairy', 9.4, 35, 'milk', '2026-11-20'),
  (3, 'almonds', 'Bellamy Foods', 13.0, 8, 'nuts', '2026-12-15'),
  (4, 'dark chocolate', 'Bellamy Foods', 15.5, 12, 'soy', '2026-12-28'),
  (5, 'sugar', 'Bellamy Foods', 1.3, 90, NULL, NULL),
  (6, 'rye flour', 'Stonewheel Mill', 1.6, 45, 'gluten', '2026-10-05'),
  (7, 'cream', 'Meadow Dairy', 5.2, 6, 'milk', '2026-11-02'),
  (8, 'honey', 'Hilltop Apiary', 11.0, 4, NULL, NULL);
INSERT INTO recipe_items VALUES
  (1, 1, 400), (1, 6, 80), (2, 1, 200), (3, 1, 45), (3, 2, 22),
  (4, 1, 45), (4, 2, 25), (4, 3, 20), (5, 4, 300), (5, 5, 180);
INSERT INTO batches VALUES
  (1, 1, 'Amelie', '2025-12-20', 245, 40, 2),
  (2, 3, 'Jonas', '2025-12-20', 195, 120, 9),
  (3, 2, 'Amelie', '2026-02-13', 240, 80, 12),
  (4, 5, 'Farah', '2026-02-13', 170, 8, 0),
  (5, 3, 'Amelie', '2026-05-09', 200, 100, 4),
  (6, 4, 'Jonas', '2026-05-09', 185, 48, 3),
  (7, 6, 'Farah', '2026-09-26', 175, 150, NULL),
  (8, 1, 'Amelie', '2026-12-23', 250, 60, 1),
  (9, 3, 'Jonas', '2026-12-30', 195, 140, 16);
INSERT INTO sales VALUES
  (1, 1, '2025-12-20', 2, 15.0, 'card', NULL),
  (2, 3, '2025-12-20', 6, 18.0, 'cash', NULL),
  (3, 2, '2026-02-13', 3, 9.6, 'cash', NULL),
  (4, 5, '2026-02-14', 1, 25.2, 'card', 'SWEET10'),
  (5, 3, '2026-05-09', 12, 32.4, 'card', 'SWEET10'),
  (6, 4, '2026-05-09', 4, 16.8, 'mobile', NULL),
  (7, 6, '2026-09-26', 20, 36.0, 'card', NULL),
  (8, 1, '2026-12-23', 4, 24.0, 'mobile', 'WINTER20'),
  (9, 1, '2026-12-24', 1, 7.5, 'cash', NULL),
  (10, 3, '2026-12-30', 2, 6.0, 'card', NULL);
