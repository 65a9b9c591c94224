-- Model-written. A veterinary clinic: owners, their pets, vets, visits and prescriptions.
CREATE TABLE owners (
  owner_id INTEGER PRIMARY KEY,
  owner_name TEXT,
  town TEXT,
  phone TEXT,
  registered_on DATE
);
CREATE TABLE pets (
  pet_id INTEGER PRIMARY KEY,
  owner_id INTEGER REFERENCES owners(owner_id),
  pet_name TEXT,
  species TEXT,
  breed TEXT,
  weight_kg REAL,
  microchip TEXT
);
CREATE TABLE vets (
  vet_id INTEGER PRIMARY KEY,
  vet_name TEXT,
  specialty TEXT,
  years_experience INTEGER,
  salary REAL
);
CREATE TABLE visits (
  visit_id INTEGER PRIMARY KEY,
  pet_id INTEGER REFERENCES pets(pet_id),
  vet_id INTEGER REFERENCES vets(vet_id),
  visit_date DATE,
  reason TEXT,
  fee REAL,
  paid_on DATE
);
CREATE TABLE prescriptions (
  prescription_id INTEGER PRIMARY KEY,
  visit_id INTEGER REFERENCES visits(visit_id),
  drug TEXT,
  dose_mg REAL,
  course_days INTEGER
);
INSERT INTO owners VALUES
  (1, 'Nora Whitfield', 'Ashby', '555-0111', '2024-02-10'),
  (2, 'Tomas Reyes', 'Millbrook', '555-0112', '2024-06-21'),
  (3, 'Priya Nair', 'Ashby', NULL, '2025-01-15'),
  (4, 'Owen Clarke', 'Fernhill', '555-0114', '2025-03-02'),
  (5, 'Mei Lin', 'Ashby', '555-0115', '2025-09-18'),
  (6, 'Hassan Idris', 'Millbrook', NULL, '2026-04-07'),
  (7, 'Greta Olsen', 'Stonebridge', '555-0117', '2026-08-30');
INSERT INTO pets VALUES
  (1, 1, 'Biscuit', 'dog', 'Border Terrier', 7.2, 'MC1001'),
  (2, 1, 'Mochi', 'cat', 'Siamese', 3.9, 'MC1002'),
  (3, 2, 'Bruno', 'dog', 'Labrador', 33.5, 'MC1003'),
  (4, 3, 'Clover', 'rabbit', 'Mini Lop', 1.8, NULL),
  (5, 4, 'Juniper', 'dog', 'Labrador', 27.0, 'MC1005'),
  (6, 5, 'Pepper', 'cat', NULL, 5.1, NULL),
  (7, 5, 'Kiwi', 'parrot', 'African Grey', 0.4, NULL),
  (8, 6, 'Scout', 'dog', 'Fox Terrier', 8.3, 'MC1008'),
  (9, 1, 'Olive', 'cat', 'Maine Coon', 6.8, 'MC1009');
INSERT INTO vets VALUES
  (1, 'Alice Moreau', 'general', 14, 82000),
  (2, 'Ben Okafor', 'surgery', 19, 104000),
  (3, 'Carla Jensen', 'dentistry', 7, 76000),
  (4, 'Dev Malhotra', 'exotics', 5, 69000),
  (5, 'Erin Walsh', 'general', 2, 55000),
  (6, 'Felix Hart', 'surgery', 11, 93000);
INSERT INTO visits VALUES
  (1, 1, 1, '2024-11-05', 'vaccination', 55, '2024-11-05'),
  (2, 3, 2, '2025-02-12', 'fracture', 920, '2025-03-01'),
  (3, 2, 3, '2025-03-08', 'dental cleaning', 210, '2025-03-08'),
  (4, 1, 1, '2025-03-20', 'checkup', 45, '2025-03-22'),
  (5, 4, 4, '2025-07-14', 'checkup', 40, '2025-07-14'),
  (6, 3, 1, '2025-10-02', 'vaccination', 60, NULL),
  (7, 6, 1, '2026-01-19', 'skin allergy', 130, '2026-02-02'),
  (8, 1, 3, '2026-05-11', 'dental cleaning', 240, '2026-05-11'),
  (9, 5, 2, '2026-12-10', 'neutering', 380, NULL),
  (10, 2, 5, '2026-12-22', 'vaccination', 50, '2026-12-22');
INSERT INTO prescriptions VALUES
  (1, 2, 'meloxicam', 3.0, 14),
  (2, 2, 'amoxicillin', 400, 10),
  (3, 3, 'meloxicam', 0.2, 3),
  (4, 7, 'prednisolone', 5, 21),
  (5, 8, 'amoxicillin', 100, 7),
  (6, 9, 'meloxicam', 2.5, 5),
  (7, 9, 'gabapentin', 200, NULL);
