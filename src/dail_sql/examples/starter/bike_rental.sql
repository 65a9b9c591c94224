-- Model-written. A city bike rental: docks, bikes, riders, rentals and repairs.
CREATE TABLE docks (
  dock_id INTEGER PRIMARY KEY,
  dock_name TEXT,
  district TEXT,
  capacity INTEGER,
  opened_on DATE
);
CREATE TABLE bikes (
  bike_id INTEGER PRIMARY KEY,
  model TEXT,
  bike_type TEXT,
  hourly_rate REAL,
  gears INTEGER,
  status TEXT
);
CREATE TABLE riders (
  rider_id INTEGER PRIMARY KEY,
  full_name TEXT,
  email TEXT,
  age INTEGER,
  membership TEXT,
  joined_on DATE
);
CREATE TABLE rentals (
  rental_id INTEGER PRIMARY KEY,
  rider_id INTEGER REFERENCES riders(rider_id),
  bike_id INTEGER REFERENCES bikes(bike_id),
  pickup_dock_id INTEGER REFERENCES docks(dock_id),
  started_at TIMESTAMP,
  returned_at TIMESTAMP,
  distance_km REAL,
  charge REAL
);
CREATE TABLE repairs (
  repair_id INTEGER PRIMARY KEY,
  bike_id INTEGER REFERENCES bikes(bike_id),
  repair_date DATE,
  part TEXT,
  cost REAL
);
INSERT INTO docks VALUES
  (1, 'Ferry Landing', 'Harbour', 30, '2024-03-01'),
  (2, 'Linden Park', 'Northside', 18, '2024-03-01'),
  (3, 'Clock Tower', 'Old Town', 24, '2024-07-15'),
  (4, 'Fish Market', 'Harbour', 12, '2025-04-10'),
  (5, 'Rose Park Gate', 'Old Town', 10, '2025-08-22'),
  (6, 'Lighthouse Walk', 'Harbour', 16, '2026-05-05'),
  (7, 'Tram Depot', 'Eastfield', 20, '2026-09-12');
INSERT INTO bikes VALUES
  (1, 'Metro Glide', 'city', 4.0, 3, 'available'),
  (2, 'Volt One', 'electric', 9.0, 7, 'available'),
  (3, 'Ridge Runner', 'mountain', 7.0, 21, 'in repair'),
  (4, 'Volt Tour', 'electric', 11.0, 9, 'rented'),
  (5, 'Metro Basic', 'city', 3.0, 1, 'retired'),
  (6, 'Hauler', 'cargo', 12.5, 8, 'available'),
  (7, 'Trail Fox', 'mountain', 8.0, 18, 'available'),
  (8, 'Metro Step', 'city', 4.5, 5, 'available');
INSERT INTO riders VALUES
  (1, 'Lena Fischer', 'lena@example.com', 29, 'annual', '2024-04-02'),
  (2, 'Marco Bellini', 'marco@example.org', 41, 'monthly', '2024-09-14'),
  (3, 'Aiko Tanaka', 'aiko@example.com', 22, 'student', '2025-02-20'),
  (4, 'Sam Duarte', NULL, 35, 'casual', '2025-06-01'),
  (5, 'Ingrid Berg', 'ingrid@example.org', 63, 'annual', '2025-11-11'),
  (6, 'Kofi Mensah', 'kofi@example.com', 19, 'student', '2026-03-08'),
  (7, 'Lucia Romero', NULL, 47, 'annual', '2026-10-19');
INSERT INTO rentals VALUES
  (1, 1, 1, 1, '2024-08-03 09:00:00', '2024-08-03 10:30:00', 12.4, 6.0),
  (2, 2, 2, 3, '2025-05-17 14:00:00', '2025-05-17 17:00:00', 38.0, 27.0),
  (3, 1, 2, 1, '2025-06-09 08:15:00', '2025-06-09 09:15:00', 15.2, 9.0),
  (4, 3, 1, 2, '2025-07-21 17:30:00', '2025-07-21 18:00:00', 4.1, 2.0),
  (5, 4, 3, 2, '2025-08-02 10:00:00', '2025-08-02 15:00:00', 44.6, 35.0),
  (6, 1, 6, 4, '2026-04-18 11:00:00', '2026-04-18 13:00:00', 8.8, 25.0),
  (7, 5, 2, 1, '2026-06-06 09:30:00', '2026-06-06 11:30:00', 21.5, 18.0),
  (8, 3, 8, 3, '2026-06-27 12:00:00', '2026-06-27 13:00:00', 7.3, 4.5),
  (9, 2, 1, 1, '2026-12-28 07:45:00', '2026-12-28 08:15:00', 5.0, 2.0),
  (10, 6, 4, 5, '2026-12-31 16:00:00', NULL, NULL, NULL);
INSERT INTO repairs VALUES
  (1, 1, '2024-10-12', 'tyre', 22),
  (2, 3, '2025-08-04', 'brakes', 48),
  (3, 2, '2025-09-30', 'battery', 310),
  (4, 3, '2026-02-14', 'chain', 27),
  (5, 5, '2026-03-03', 'tyre', 20),
  (6, 1, '2026-07-19', 'brakes', 35),
  (7, 3, '2026-12-15', 'tyre', NULL);
