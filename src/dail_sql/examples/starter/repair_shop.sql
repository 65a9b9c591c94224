-- Model-written. An electronics repair shop: clients, technicians, repairs and spare parts.
CREATE TABLE Clients (ClientId INTEGER PRIMARY KEY, ClientName TEXT, Town TEXT, Phone TEXT, AccountType TEXT);
CREATE TABLE Technicians (TechnicianId INTEGER PRIMARY KEY, TechnicianName TEXT, Specialty TEXT, HourlyRate REAL, HireDate DATE);
CREATE TABLE Repairs (RepairId INTEGER PRIMARY KEY, ClientId INTEGER REFERENCES Clients(ClientId), TechnicianId INTEGER REFERENCES Technicians(TechnicianId), DeviceType TEXT, Brand TEXT, Fault TEXT, Status TEXT, ReceivedDate DATE, FinishedDate DATE, LaborHours REAL, Charge REAL);
CREATE TABLE Parts (PartId INTEGER PRIMARY KEY, PartName TEXT, Supplier TEXT, UnitCost REAL, InStock INTEGER, ReorderLevel INTEGER);
CREATE TABLE RepairParts (RepairId INTEGER REFERENCES Repairs(RepairId), PartId INTEGER REFERENCES Parts(PartId), Quantity INTEGER, PRIMARY KEY (RepairId, PartId));
INSERT INTO Clients VALUES
  (1, 'Dora Finch', 'Millbrook', '555-0131', 'personal'), (2, 'Ashgrove Dental', 'Eastwick', '555-0132', 'business'), (3, 'Yusuf Demir', 'Millbrook', NULL, 'personal'),
  (4, 'Copper Kettle Cafe', 'Millbrook', '555-0134', 'business'), (5, 'Nell Harker', 'Stonebridge', '555-0135', 'personal'), (6, 'Paolo Rinaldi', 'Eastwick', '555-0136', 'personal'), (7, 'June Abara', 'Redfield', NULL, 'personal');
INSERT INTO Technicians VALUES
  (1, 'Mick Sorrel', 'phones', 38, '2024-01-15'), (2, 'Anya Belova', 'computers', 52, '2024-03-04'), (3, 'Teo Vance', 'audio', 44, '2024-10-21'),
  (4, 'Hana Ito', 'computers', 47, '2025-05-12'), (5, 'Reggie Cole', 'phones', 30, '2025-11-03'), (6, 'Lotte Smit', 'computers', 34, '2026-08-17');
INSERT INTO Repairs VALUES
  (1, 1, 1, 'phone', 'Nuvo', 'cracked screen', 'collected', '2025-02-03', '2025-02-04', 1, 120), (2, 2, 2, 'laptop', 'Altair', 'will not boot', 'collected', '2025-03-11', '2025-03-19', 3.5, 290),
  (3, 3, 1, 'phone', 'Altair', 'battery drains', 'collected', '2025-06-20', '2025-06-20', 0.5, 55), (4, 1, 4, 'laptop', 'Nuvo', 'water damage', 'collected', '2025-11-07', '2025-11-25', 5, 410),
  (5, 4, 3, 'speaker', 'Sonora', 'no sound', 'collected', '2026-01-14', '2026-01-21', 2, 105), (6, 2, 2, 'laptop', 'Altair', 'overheating', 'collected', '2026-03-02', '2026-03-05', 1.5, 98),
  (7, 5, 1, 'tablet', 'Nuvo', 'cracked screen', 'ready', '2026-03-23', '2026-03-27', 2, 175), (8, 2, 4, 'laptop', 'Brixo', 'screen flickers', 'in progress', '2026-11-16', NULL, 1, NULL),
  (9, 3, NULL, 'phone', 'Nuvo', 'will not charge', 'waiting', '2026-12-18', NULL, NULL, NULL);
INSERT INTO Parts VALUES
  (1, 'Phone Screen', 'Voltline', 58, 12, 5), (2, 'Phone Battery', 'Voltline', 19, 3, 8), (3, 'Solid State Drive', 'Chipyard', 74, 6, 4), (4, 'Cooling Fan', 'Chipyard', 16, 0, 3),
  (5, 'Capacitor', 'Ohm Supply', 0.8, 240, 50), (6, 'Tablet Screen', 'Voltline', 86, 2, 2), (7, 'Laptop Battery', 'Chipyard', 49, 7, 3), (8, 'Charging Port', 'Voltline', 7.5, 25, NULL);
INSERT INTO RepairParts VALUES (1, 1, 1), (2, 3, 1), (2, 5, 2), (3, 2, 1), (4, 3, 1), (4, 4, 1), (4, 5, 6), (5, 5, 4), (6, 4, 2), (7, 6, 1);
