-- Model-written. Campgrounds, their pitches, campers and bookings.
CREATE TABLE campgrounds (id INTEGER PRIMARY KEY, name TEXT, region TEXT, setting TEXT, altitude_m INTEGER, rating REAL);
CREATE TABLE pitches (id INTEGER PRIMARY KEY, campground_id INTEGER REFERENCES campgrounds(id), code TEXT, pitch_type TEXT, max_people INTEGER, area_sqm REAL, nightly_rate REAL);
CREATE TABLE campers (id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT, country TEXT, phone TEXT, joined_on DATE);
CREATE TABLE bookings (id INTEGER PRIMARY KEY, pitch_id INTEGER REFERENCES pitches(id), camper_id INTEGER REFERENCES campers(id), arrival_date DATE, departure_date DATE, party_size INTEGER, amount REAL, discount REAL, status TEXT);
INSERT INTO campgrounds VALUES
  (1, 'Heron Lake', 'Cumbria', 'lakeside', 120, 4.6), (2, 'Pine Hollow', 'Highlands', 'forest', 410, 4.2),
  (3, 'Gull Point', 'Cornwall', 'coast', 25, 4.8), (4, 'Bracken Farm', 'Cumbria', 'farm', 260, 3.7),
  (5, 'Otter Lake', 'Highlands', 'lakeside', 330, 4.1), (6, 'Fern Wood', 'Cumbria', 'forest', 190, NULL), (7, 'Salt Meadow', 'Norfolk', 'coast', 5, 3.9);
INSERT INTO pitches VALUES
  (1, 1, 'H1', 'tent', 4, 60, 22), (2, 1, 'H2', 'caravan', 6, 110, 38), (3, 1, 'H3', 'yurt', 5, 80, 85), (4, 2, 'P1', 'tent', 2, 35, 15),
  (5, 2, 'P2', 'cabin', 6, 95, 110), (6, 3, 'G1', 'tent', 4, 55, 28), (7, 3, 'G2', 'caravan', 5, 120, 44), (8, 4, 'B1', 'tent', 8, 140, 18), (9, 5, 'O1', 'yurt', 3, NULL, 72);
INSERT INTO campers VALUES
  (1, 'Sanne', 'Verhoef', 'Netherlands', '555-0111', '2024-02-10'), (2, 'Tom', 'McAllister', 'UK', '555-0112', '2024-05-03'),
  (3, 'Greta', 'Holm', 'Sweden', NULL, '2024-11-21'), (4, 'Asha', 'Nair', 'UK', '555-0114', '2025-03-15'),
  (5, 'Lukas', 'Ebert', 'Germany', '555-0115', '2025-06-30'), (6, 'Fiona', 'McBride', 'UK', NULL, '2026-01-12'), (7, 'Daan', 'Kuiper', 'Netherlands', '555-0117', '2026-04-08');
INSERT INTO bookings VALUES
  (1, 1, 1, '2024-07-12', '2024-07-16', 2, 88, NULL, 'completed'), (2, 3, 2, '2025-05-23', '2025-05-26', 4, 255, 25, 'completed'),
  (3, 6, 1, '2025-07-05', '2025-07-15', 3, 280, 28, 'completed'), (4, 5, 3, '2025-08-01', '2025-08-08', 5, 770, NULL, 'completed'),
  (5, 1, 4, '2025-08-14', '2025-08-16', 2, 44, NULL, 'cancelled'), (6, 7, 5, '2026-04-03', '2026-04-09', 4, 264, 15, 'completed'),
  (7, 4, 2, '2026-06-19', '2026-06-20', 1, 15, NULL, 'completed'), (8, 2, 1, '2026-07-18', '2026-07-25', 6, 266, NULL, 'completed'),
  (9, 1, 4, '2026-08-07', '2026-08-10', 3, 66, 5, 'completed'), (10, 5, 5, '2026-12-27', '2026-12-31', 4, 440, NULL, 'confirmed');
