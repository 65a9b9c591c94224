-- Model-written. A SaaS business: accounts, plans, subscriptions, invoices and support tickets.
CREATE TABLE accounts (
  account_id INTEGER PRIMARY KEY,
  company_name TEXT NOT NULL,
  industry TEXT,
  country TEXT,
  employee_count INTEGER,
  billing_email TEXT,
  signup_date DATE
);
CREATE TABLE plans (
  plan_id INTEGER PRIMARY KEY,
  plan_name TEXT NOT NULL,
  price_per_seat REAL,
  storage_gb INTEGER,
  billing_cycle TEXT
);
CREATE TABLE subscriptions (
  subscription_id INTEGER PRIMARY KEY,
  account_id INTEGER REFERENCES accounts(account_id),
  plan_id INTEGER REFERENCES plans(plan_id),
  seats INTEGER,
  status TEXT,
  started_on DATE,
  cancelled_on DATE
);
CREATE TABLE invoices (
  invoice_id INTEGER PRIMARY KEY,
  subscription_id INTEGER REFERENCES subscriptions(subscription_id),
  amount REAL,
  discount REAL,
  payment_method TEXT,
  issued_on DATE,
  paid_on DATE
);
CREATE TABLE tickets (
  ticket_id INTEGER PRIMARY KEY,
  account_id INTEGER REFERENCES accounts(account_id),
  subject TEXT,
  priority TEXT,
  satisfaction_score INTEGER,
  opened_at TIMESTAMP,
  resolved_at TIMESTAMP
);
INSERT INTO accounts VALUES
  (1, 'Brightloom', 'Retail', 'Canada', 120, 'billing@brightloom.example', '2024-02-12'),
  (2, 'Kestrel Labs', 'Healthcare', 'Germany', 45, 'ap@kestrel.example', '2024-06-03'),
  (3, 'Oakline Capital', 'Finance', 'Canada', 860, 'finance@oakline.example', '2024-09-21'),
  (4, 'Papaya Learning', 'Education', 'Brazil', 18, NULL, '2025-01-15'),
  (5, 'Mizuha Labs', 'Healthcare', 'Japan', 310, 'pay@mizuha.example', '2025-04-08'),
  (6, 'Ferro Market', 'Retail', 'Germany', 75, 'invoices@ferro.example', '2025-10-30'),
  (7, 'Tundra Goods', 'Retail', 'Canada', 9, NULL, '2026-03-17'),
  (8, 'Ledgerwell', 'Finance', 'Ireland', NULL, 'hello@ledgerwell.example', '2026-12-11');
INSERT INTO plans VALUES
  (1, 'Starter', 8, 20, 'monthly'),
  (2, 'Team', 15, 100, 'monthly'),
  (3, 'Business', 28, 500, 'monthly'),
  (4, 'Team Annual', 150, 100, 'annual'),
  (5, 'Enterprise', 420, 2000, 'annual'),
  (6, 'Solo', 5, 5, 'monthly');
INSERT INTO subscriptions VALUES
  (1, 1, 1, 10, 'cancelled', '2024-02-12', '2024-11-30'),
  (2, 1, 2, 40, 'active', '2024-12-01', NULL),
  (3, 2, 2, 20, 'active', '2024-06-10', NULL),
  (4, 3, 5, 200, 'active', '2024-10-01', NULL),
  (5, 4, 1, 5, 'cancelled', '2025-01-15', '2026-02-14'),
  (6, 5, 3, 90, 'active', '2025-04-20', NULL),
  (7, 6, 4, 30, 'paused', '2025-11-01', NULL),
  (8, 7, 2, 4, 'trial', '2026-12-15', NULL),
  (9, 3, 3, 25, 'active', '2026-05-01', NULL);
INSERT INTO invoices VALUES
  (1, 1, 80, NULL, 'card', '2024-03-01', '2024-03-01'),
  (2, 2, 600, 60, 'card', '2025-03-01', '2025-03-04'),
  (3, 3, 300, NULL, 'direct debit', '2025-03-10', '2025-03-12'),
  (4, 4, 84000, 8400, 'bank transfer', '2025-10-01', '2025-11-12'),
  (5, 5, 40, NULL, 'card', '2026-01-15', NULL),
  (6, 6, 2520, 120, 'bank transfer', '2026-04-20', '2026-05-02'),
  (7, 7, 4500, NULL, 'bank transfer', '2025-11-01', '2025-11-20'),
  (8, 2, 600, NULL, 'card', '2026-04-01', '2026-04-01'),
  (9, 9, 700, 35, 'card', '2026-12-01', NULL),
  (10, 6, 2520, NULL, 'bank transfer', '2026-12-20', NULL);
INSERT INTO tickets VALUES
  (1, 1, 'Cannot export report', 'high', 4, '2025-05-06 09:12:00', '2025-05-07 11:00:00'),
  (2, 3, 'SSO login loop', 'urgent', 2, '2025-08-19 07:40:00', '2025-08-19 15:10:00'),
  (3, 3, 'Add a second admin', 'low', 5, '2026-01-09 13:05:00', '2026-01-12 10:00:00'),
  (4, 2, 'Wrong VAT number', 'low', 5, '2026-02-23 10:30:00', '2026-02-24 09:15:00'),
  (5, 5, 'API rate limit errors', 'high', 3, '2026-07-14 02:20:00', '2026-07-18 08:00:00'),
  (6, 3, 'Slow dashboard', 'high', NULL, '2026-12-18 16:45:00', NULL),
  (7, 4, 'Refund request', 'normal', 1, '2026-02-15 12:00:00', '2026-02-27 17:30:00'),
  (8, 1, 'Mobile login fails', 'urgent', NULL, '2026-12-29 08:05:00', NULL);
