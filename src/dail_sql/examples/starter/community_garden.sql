-- Model-written. A community garden: gardeners, plots, crops, plantings and harvests.
CREATE TABLE gardeners (
  gardener_id INTEGER PRIMARY KEY,
  first_name TEXT,
  last_name TEXT,
  neighborhood TEXT,
  joined_on DATE,
  volunteer_hours INTEGER
);
CREATE TABLE plots (
  plot_id INTEGER PRIMARY KEY,
  plot_code TEXT,
  gardener_id INTEGER REFERENCES gardeners(gardener_id),
  area_sqm REAL,
  sunlight TEXT,
  soil TEXT,
  annual_fee REAL
);
CREATE TABLE crops (
  crop_id INTEGER PRIMARY KEY,
  crop_name TEXT,
  family TEXT,
  season TEXT,
  days_to_maturity INTEGER
);
CREATE TABLE plantings (
  planting_id INTEGER PRIMARY KEY,
  plot_id INTEGER REFERENCES plots(plot_id),
  crop_id INTEGER REFERENCES crops(crop_id),
  planted_on DATE,
  seedlings INTEGER,
  fertilizer TEXT
);
CREATE TABLE harvests (
  harvest_id INTEGER PRIMARY KEY,
  planting_id INTEGER REFERENCES plantings(planting_id),
  harvested_on DATE,
  yield_kg REAL,
  donated_kg REAL,
  quality TEXT
);
INSERT INTO gardeners VALUES
  (1, 'Maya', 'Thornton', 'Riverside', '2024-03-09', 64),
  (2, 'Diego', 'Alvarez', 'Hillcrest', '2024-04-20', 31),
  (3, 'Ruth', 'Abara', 'Riverside', '2024-10-05', 88),
  (4, 'Kenji', 'Mori', 'Canal Quarter', '2025-02-15', 12),
  (5, 'Polly', 'Marsh', 'Riverside', '2025-07-27', 20),
  (6, 'Yusuf', 'Demir', 'Hillcrest', '2026-03-14', 5),
  (7, 'Hana', 'Novak', 'Brickfields', '2026-11-21', 0);
INSERT INTO plots VALUES
  (1, 'A1', 1, 24, 'full sun', 'loam', 60),
  (2, 'A2', 2, 18, 'full sun', 'clay', 45),
  (3, 'A3', 1, 10, 'partial shade', 'loam', 25),
  (4, 'B1', 3, 30, 'full sun', 'loam', 72),
  (5, 'B2', 4, 12, 'partial shade', 'sandy', 30),
  (6, 'B3', NULL, 15, 'shade', 'clay', 28),
  (7, 'C1', 5, 8, 'full sun', 'loam', 22),
  (8, 'C2', NULL, 20, 'full sun', 'sandy', 50);
INSERT INTO crops VALUES
  (1, 'tomato', 'nightshade', 'summer', 75),
  (2, 'kale', 'brassica', 'autumn', 55),
  (3, 'runner bean', 'legume', 'summer', 70),
  (4, 'radish', 'brassica', 'spring', 25),
  (5, 'garlic', 'allium', 'winter', 240),
  (6, 'broad bean', 'legume', 'spring', 100),
  (7, 'eggplant', 'nightshade', 'summer', 85),
  (8, 'cabbage', 'brassica', 'autumn', 90);
INSERT INTO plantings VALUES
  (1, 1, 1, '2025-05-03', 12, 'compost'),
  (2, 2, 3, '2025-05-17', 20, NULL),
  (3, 3, 2, '2025-08-09', 10, 'compost'),
  (4, 5, 4, '2026-03-28', 60, NULL),
  (5, 4, 1, '2026-05-02', 18, 'manure'),
  (6, 1, 3, '2026-05-16', 24, 'compost'),
  (7, 2, 1, '2026-05-23', 8, 'seaweed'),
  (8, 4, 2, '2026-08-15', 14, 'manure'),
  (9, 1, 5, '2026-11-07', 40, 'compost'),
  (10, 5, 6, '2026-12-12', 16, NULL);
INSERT INTO harvests VALUES
  (1, 1, '2025-07-26', 9.5, 2.0, 'excellent'),
  (2, 1, '2025-08-16', 14.0, 5.0, 'good'),
  (3, 2, '2025-08-02', 6.2, NULL, 'good'),
  (4, 3, '2025-10-18', 3.4, 1.0, 'poor'),
  (5, 4, '2026-04-25', 1.8, 0, 'good'),
  (6, 5, '2026-07-25', 21.0, 12.0, 'excellent'),
  (7, 6, '2026-08-01', 7.7, 3.0, 'good'),
  (8, 7, '2026-08-22', 4.1, NULL, 'poor'),
  (9, 8, '2026-10-17', 5.6, 4.0, 'excellent'),
  (10, 8, '2026-12-19', 2.9, 1.5, 'good');
