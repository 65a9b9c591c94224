-- Model-written. Utility-scale solar: operators, farms, inverters, daily output and faults.
CREATE TABLE operators (
  operator_id INTEGER PRIMARY KEY,
  operator_name TEXT NOT NULL,
  headquarters TEXT,
  staff_count INTEGER
);
CREATE TABLE farms (
  farm_id INTEGER PRIMARY KEY,
  farm_name TEXT NOT NULL,
  operator_id INTEGER REFERENCES operators(operator_id),
  region TEXT,
  mounting TEXT,
  capacity_mw REAL,
  area_hectares REAL,
  battery_mwh REAL,
  commissioned_on DATE
);
CREATE TABLE inverters (
  inverter_id INTEGER PRIMARY KEY,
  farm_id INTEGER REFERENCES farms(farm_id),
  serial_number TEXT NOT NULL,
  manufacturer TEXT,
  rated_kw INTEGER,
  efficiency REAL,
  installed_on DATE
);
CREATE TABLE daily_readings (
  reading_id INTEGER PRIMARY KEY,
  farm_id INTEGER REFERENCES farms(farm_id),
  reading_date DATE,
  energy_mwh REAL,
  forecast_mwh REAL,
  sun_hours REAL,
  weather TEXT
);
CREATE TABLE faults (
  fault_id INTEGER PRIMARY KEY,
  inverter_id INTEGER REFERENCES inverters(inverter_id),
  fault_type TEXT,
  severity TEXT,
  repair_cost REAL,
  detected_at TIMESTAMP,
  cleared_at TIMESTAMP
);
INSERT INTO operators VALUES
  (1, 'Solvara', 'Madrid', 240),
  (2, 'Meridian Light', 'Lisbon', 85),
  (3, 'Girasol Energy', 'Seville', 46),
  (4, 'Altamar Power', 'Madrid', 510),
  (5, 'Brisa Energy', 'Porto', 32),
  (6, 'Nuevo Dia', 'Valencia', 11);
INSERT INTO farms VALUES
  (1, 'Las Lomas', 1, 'Andalusia', 'tracker', 120, 230, 60, '2024-03-18'),
  (2, 'Campo Alto', 1, 'Extremadura', 'tracker', 200, 410, NULL, '2024-07-01'),
  (3, 'Vale Dourado', 2, 'Alentejo', 'fixed', 48, 75, 20, '2024-10-22'),
  (4, 'El Olivar', 3, 'Andalusia', 'fixed', 35, 52, NULL, '2025-02-11'),
  (5, 'Lago Azul', 2, 'Alentejo', 'floating', 9, 10, NULL, '2025-06-30'),
  (6, 'Campo Seco', 4, 'Aragon', 'tracker', 150, 305, 100, '2025-11-17'),
  (7, 'Sierra Clara', 1, 'Andalusia', 'tracker', 64, 118, 32, '2026-12-10');
INSERT INTO inverters VALUES
  (1, 1, 'VK-1041', 'Voltek', 3200, 98.6, '2024-02-05'),
  (2, 1, 'HN-2207', 'Helion', 2500, 98.1, '2024-02-12'),
  (3, 2, 'VK-1188', 'Voltek', 4400, 98.9, '2024-05-20'),
  (4, 2, 'VK-1189', 'Voltek', 4400, 98.8, '2024-05-21'),
  (5, 3, 'AM-0315', 'Ampera', 1500, 97.4, '2024-09-16'),
  (6, 4, 'HN-2560', 'Helion', 1000, 97.9, '2025-01-14'),
  (7, 5, 'AM-0472', 'Ampera', 350, 96.8, '2025-06-02'),
  (8, 6, 'VK-1630', 'Voltek', 4000, 99.0, '2025-10-06'),
  (9, 1, 'HN-3012', 'Helion', 2500, 98.3, '2026-04-27');
INSERT INTO daily_readings VALUES
  (1, 1, '2025-06-21', 960, 930, 13.1, 'sunny'),
  (2, 2, '2025-06-21', 1580, 1600, 12.8, 'sunny'),
  (3, 3, '2025-12-03', 62, 110, 1.5, 'rain'),
  (4, 1, '2026-07-14', 990, 950, 13.4, 'sunny'),
  (5, 1, '2026-07-15', 710, 900, 8.2, 'hazy'),
  (6, 4, '2026-07-15', 228, 220, 12.6, 'sunny'),
  (7, 5, '2026-09-08', 31, 40, NULL, 'cloudy'),
  (8, 6, '2026-12-29', 290, 340, 3.9, 'cloudy'),
  (9, 2, '2026-12-30', 640, 610, 8.0, 'sunny'),
  (10, 6, '2026-12-31', 455, 430, 7.6, 'sunny');
INSERT INTO faults VALUES
  (1, 2, 'overheating', 'major', 4200, '2025-07-19 14:10:00', '2025-07-21 09:30:00'),
  (2, 5, 'ground fault', 'critical', 11800, '2025-12-02 06:45:00', '2025-12-09 16:00:00'),
  (3, 2, 'fan failure', 'minor', 380, '2026-03-11 11:20:00', '2026-03-11 17:05:00'),
  (4, 3, 'overheating', 'minor', 650, '2026-07-02 15:00:00', '2026-07-03 08:00:00'),
  (5, 2, 'overheating', 'critical', 9100, '2026-07-15 13:35:00', '2026-07-20 12:00:00'),
  (6, 7, 'ground fault', 'major', NULL, '2026-12-19 07:15:00', NULL),
  (7, 6, 'signal loss', 'minor', NULL, '2026-12-30 22:40:00', NULL);
