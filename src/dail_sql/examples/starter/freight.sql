-- Model-written. Road freight: shippers, carriers, depots, shipments and damage claims.
CREATE TABLE Shippers (
  ShipperId INTEGER PRIMARY KEY,
  ShipperName TEXT NOT NULL,
  Sector TEXT,
  CreditLimit REAL,
  Phone TEXT
);
CREATE TABLE Carriers (
  CarrierId INTEGER PRIMARY KEY,
  CarrierName TEXT NOT NULL,
  HomeCountry TEXT,
  FleetSize INTEGER,
  SafetyRating REAL
);
CREATE TABLE Depots (
  DepotId INTEGER PRIMARY KEY,
  DepotName TEXT NOT NULL,
  City TEXT,
  Country TEXT,
  DockCount INTEGER
);
CREATE TABLE Shipments (
  ShipmentId INTEGER PRIMARY KEY,
  TrackingCode TEXT NOT NULL,
  ShipperId INTEGER REFERENCES Shippers(ShipperId),
  CarrierId INTEGER REFERENCES Carriers(CarrierId),
  OriginDepotId INTEGER REFERENCES Depots(DepotId),
  DestinationDepotId INTEGER REFERENCES Depots(DepotId),
  CargoType TEXT,
  WeightKg REAL,
  DistanceKm INTEGER,
  FreightCharge REAL,
  PickupDate DATE,
  DueDate DATE,
  DeliveryDate DATE
);
CREATE TABLE Claims (
  ClaimId INTEGER PRIMARY KEY,
  ShipmentId INTEGER REFERENCES Shipments(ShipmentId),
  Reason TEXT,
  ClaimedAmount REAL,
  SettledAmount REAL,
  FiledOn DATE
);
INSERT INTO Shippers VALUES
  (1, 'Polder Foods', 'Food', 50000, '+31 10 555 0101'),
  (2, 'Vistula Steel', 'Metals', 120000, '+48 61 555 0144'),
  (3, 'Aurel Chemicals', 'Chemicals', 80000, NULL),
  (4, 'Casa Verde Foods', 'Food', 25000, '+39 02 555 0177'),
  (5, 'Nordholz', 'Furniture', 40000, '+49 40 555 0123'),
  (6, 'Lumen Textiles', 'Textiles', 15000, NULL);
INSERT INTO Carriers VALUES
  (1, 'Rhine Express', 'Germany', 140, 4.6),
  (2, 'Bizon Trans', 'Poland', 320, 4.1),
  (3, 'Alpina Cargo', 'Italy', 55, 3.7),
  (4, 'Delta Koel', 'Netherlands', 38, 4.8),
  (5, 'Warta Express', 'Poland', 24, 3.2),
  (6, 'Elbe Haulage', 'Germany', 12, NULL);
INSERT INTO Depots VALUES
  (1, 'Maas Gate', 'Rotterdam', 'Netherlands', 42),
  (2, 'Harbour North', 'Hamburg', 'Germany', 36),
  (3, 'Warta Hub', 'Poznan', 'Poland', 20),
  (4, 'Lambro Yard', 'Milan', 'Italy', 18),
  (5, 'Rhone Cross', 'Lyon', 'France', 14),
  (6, 'Isar Point', 'Munich', 'Germany', 8);
INSERT INTO Shipments VALUES
  (1, 'NL-48120', 1, 4, 1, 2, 'refrigerated', 8200, 500, 1150, '2024-11-04', '2024-11-06', '2024-11-05'),
  (2, 'PL-77031', 2, 2, 3, 1, 'bulk', 23500, 950, 1720, '2025-02-10', '2025-02-13', '2025-02-16'),
  (3, 'FR-20554', 3, 1, 5, 2, 'hazardous', 14000, 1150, 3100, '2025-06-17', '2025-06-20', '2025-06-20'),
  (4, 'IT-90317', 4, 3, 4, 5, 'refrigerated', 5600, 450, 980, '2025-06-25', '2025-06-27', '2025-06-30'),
  (5, 'DE-31862', 5, 1, 2, 4, 'pallets', 4300, 1110, 1490, '2026-01-12', '2026-01-16', '2026-01-15'),
  (6, 'NL-48977', 1, 2, 1, 3, 'pallets', 11800, 950, 1380, '2026-03-03', '2026-03-06', '2026-03-06'),
  (7, 'PL-78440', 2, 2, 3, 2, 'bulk', 21900, 560, 1210, '2026-03-19', '2026-03-21', '2026-03-24'),
  (8, 'NL-49505', 1, 4, 1, 4, 'refrigerated', 9400, 1040, 2260, '2026-08-08', '2026-08-11', '2026-08-10'),
  (9, 'DE-32718', 5, 5, 2, 3, 'pallets', 2700, 560, 640, '2026-12-21', '2026-12-28', NULL),
  (10, 'NL-50012', 1, 2, 1, 2, 'pallets', 7100, 500, 820, '2026-12-29', '2026-12-31', NULL);
INSERT INTO Claims VALUES
  (1, 2, 'delay', 600, 400, '2025-02-20'),
  (2, 4, 'spoilage', 5200, 3900, '2025-07-02'),
  (3, 4, 'delay', 300, 300, '2025-07-02'),
  (4, 5, 'damage', 1800, NULL, '2026-01-22'),
  (5, 7, 'delay', 450, 0, '2026-03-30'),
  (6, 6, 'damage', 950, NULL, '2026-04-02');
