-- Model-written. A podcast network: podcasts, episodes, sponsors and ad spots.
CREATE TABLE podcasts (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  host TEXT,
  category TEXT,
  followers INTEGER,
  rating REAL,
  launched_on DATE
);
CREATE TABLE episodes (
  id INTEGER PRIMARY KEY,
  podcast_id INTEGER REFERENCES podcasts(id),
  title TEXT NOT NULL,
  episode_type TEXT,
  guest TEXT,
  length_minutes INTEGER,
  downloads INTEGER,
  completed_plays INTEGER,
  published_on DATE
);
CREATE TABLE sponsors (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  industry TEXT,
  annual_budget REAL,
  promo_code TEXT
);
CREATE TABLE ad_spots (
  id INTEGER PRIMARY KEY,
  episode_id INTEGER REFERENCES episodes(id),
  sponsor_id INTEGER REFERENCES sponsors(id),
  placement TEXT,
  length_seconds INTEGER,
  price REAL,
  booked_on DATE
);
INSERT INTO podcasts VALUES
  (1, 'Deep Field', 'Nora Quist', 'Science', 84000, 4.8, '2024-01-22'),
  (2, 'The Margin', 'Caleb Osei', 'Business', 52000, 4.3, '2024-05-06'),
  (3, 'Dusty Maps', 'Nora Quist', 'History', 31000, 4.6, '2024-10-14'),
  (4, 'Second Helpings', 'Rafa Duarte', 'Food', 12500, 4.1, '2025-03-03'),
  (5, 'Small Wonders', 'Mei Tan', 'Science', 8700, 3.9, '2025-09-15'),
  (6, 'The Late Bus', 'Jo Fenwick', 'Comedy', 46000, 4.5, '2026-02-02'),
  (7, 'Tide Tables', 'Sam Ilunga', 'Science', 300, NULL, '2026-12-14');
INSERT INTO episodes VALUES
  (1, 1, 'Listening to Ice', 'interview', 'Ines Kovac', 58, 91000, 66000, '2024-11-18'),
  (2, 1, 'Why Stars Flicker', 'solo', NULL, 34, 73000, 61000, '2025-04-07'),
  (3, 2, 'Pricing a Loaf', 'interview', 'Bram de Wit', 47, 40500, 25000, '2025-06-02'),
  (4, 3, 'The Salt Road', 'solo', NULL, 72, 28000, 15500, '2025-08-25'),
  (5, 4, 'Why Bread Rises', 'interview', 'Bram de Wit', 39, 9800, 7400, '2026-01-19'),
  (6, 6, 'Lost Property', 'live', 'Dev Pillai', 85, 55000, 27000, '2026-03-09'),
  (7, 2, 'Rent or Buy', 'panel', NULL, 52, 36000, 20100, '2026-06-15'),
  (8, 5, 'Moss Up Close', 'solo', NULL, 18, 6100, 5500, '2026-07-06'),
  (9, 1, 'Ice on Other Moons', 'interview', 'Ines Kovac', 63, 102000, 70500, '2026-12-07'),
  (10, 3, 'Islands That Never Were', 'interview', 'Tomas Eide', 66, 14200, 8000, '2026-12-28');
INSERT INTO sponsors VALUES
  (1, 'Drowse', 'Home', 60000, 'SLEEP20'),
  (2, 'Penny Harbor', 'Finance', 150000, NULL),
  (3, 'Beanpost', 'Groceries', 24000, 'BREW10'),
  (4, 'Lockleaf', 'Software', 90000, 'SAFE20'),
  (5, 'Notewell', 'Software', 35000, NULL),
  (6, 'Trailkin', 'Outdoors', 18000, 'HIKE15');
INSERT INTO ad_spots VALUES
  (1, 1, 1, 'pre-roll', 30, 1600, '2024-10-28'),
  (2, 1, 4, 'mid-roll', 60, 2400, '2024-11-04'),
  (3, 2, 4, 'mid-roll', 60, 2100, '2025-03-17'),
  (4, 3, 2, 'mid-roll', 60, 1350, '2025-05-12'),
  (5, 3, 4, 'pre-roll', 15, 700, '2025-05-26'),
  (6, 5, 3, 'post-roll', 20, 150, '2026-01-05'),
  (7, 6, 1, 'mid-roll', 45, 1450, '2026-02-16'),
  (8, 7, 5, 'pre-roll', 30, 820, '2026-05-25'),
  (9, 9, 2, 'mid-roll', 90, 3200, '2026-11-09'),
  (10, 9, 3, 'pre-roll', 30, 1800, '2026-12-01');
