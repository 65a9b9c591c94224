-- Model-written. A charity's donors, campaigns, donations, volunteers and shifts.
CREATE TABLE donor (id INTEGER PRIMARY KEY, name TEXT, donor_type TEXT, city TEXT, email TEXT);
CREATE TABLE campaign (id INTEGER PRIMARY KEY, title TEXT, cause TEXT, goal REAL, start_date DATE, end_date DATE);
CREATE TABLE donation (id INTEGER PRIMARY KEY, donor_id INTEGER REFERENCES donor(id), campaign_id INTEGER REFERENCES campaign(id), amount REAL, matched_amount REAL, method TEXT, donated_on DATE);
CREATE TABLE volunteer (id INTEGER PRIMARY KEY, name TEXT, age INTEGER, city TEXT, skill TEXT, joined_on DATE);
CREATE TABLE shift (id INTEGER PRIMARY KEY, volunteer_id INTEGER REFERENCES volunteer(id), campaign_id INTEGER REFERENCES campaign(id), shift_date DATE, task TEXT, hours REAL);
INSERT INTO donor VALUES
  (1, 'Edith Crane', 'individual', 'Leeds', 'edith@example.com'), (2, 'Harbour Trust', 'foundation', 'Hull', 'grants@example.org'), (3, 'Moss Bakery', 'company', 'York', 'moss@example.com'),
  (4, 'Tariq Hussain', 'individual', 'Leeds', NULL), (5, 'Wren Family Trust', 'foundation', 'York', 'wren@example.org'), (6, 'Polly Ng', 'individual', 'Bradford', 'polly@example.com'), (7, 'Alec Storey', 'individual', 'Leeds', NULL);
INSERT INTO campaign VALUES
  (1, 'Warm Winter', 'housing', 5000, '2024-11-01', '2025-02-28'), (2, 'Books for All', 'education', 3000, '2025-03-01', '2025-06-30'), (3, 'Full Plates', 'hunger', 12000, '2025-09-01', NULL),
  (4, 'Safe Beds', 'housing', 20000, '2026-01-15', '2026-12-15'), (5, 'Summer Lunches', 'hunger', 4000, '2026-06-01', '2026-08-31'), (6, 'Winter Kitchen', 'hunger', 7500, '2026-11-01', NULL);
INSERT INTO donation VALUES
  (1, 1, 1, 100, NULL, 'card', '2024-12-05'), (2, 2, 1, 6000, NULL, 'transfer', '2025-01-20'), (3, 3, 2, 750, 750, 'cheque', '2025-03-18'), (4, 4, 2, 25, NULL, 'cash', '2025-05-02'),
  (5, 1, 3, 150, 75, 'card', '2025-12-11'), (6, 5, 3, 2500, NULL, 'transfer', '2025-12-22'), (7, 2, 4, 8000, 2000, 'transfer', '2026-02-09'), (8, 6, 5, 40, NULL, 'card', '2026-06-14'),
  (9, 1, 3, 60, NULL, 'card', '2026-09-27'), (10, 3, 3, 500, NULL, 'cheque', '2026-12-08');
INSERT INTO volunteer VALUES
  (1, 'Maisie Boyd', 19, 'Leeds', 'cooking', '2024-09-10'), (2, 'Gordon Tate', 67, 'York', 'driving', '2024-10-02'), (3, 'Zara Iqbal', 34, 'Leeds', 'teaching', '2025-02-14'),
  (4, 'Kofi Mensah', 28, 'Wakefield', 'cooking', '2025-08-25'), (5, 'Ruth Aldous', 55, 'Hull', NULL, '2026-01-19'), (6, 'Danny Oakes', 22, 'Leeds', 'cooking', '2026-07-06');
INSERT INTO shift VALUES
  (1, 1, 1, '2024-12-14', 'sorting', 4), (2, 2, 1, '2025-01-11', 'delivery', 6), (3, 3, 2, '2025-04-05', 'sorting', 3), (4, 1, 3, '2025-10-18', 'kitchen', 5),
  (5, 4, 3, '2025-11-22', 'kitchen', 5.5), (6, 2, 3, '2026-03-07', 'delivery', 7), (7, 1, 5, '2026-07-15', 'kitchen', 4.5), (8, 4, 3, '2026-12-12', 'kitchen', 2);
