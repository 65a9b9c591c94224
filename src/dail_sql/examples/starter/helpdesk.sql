-- Model-written. A software helpdesk: clients, agents, tickets and replies.
CREATE TABLE clients (
  client_id INTEGER PRIMARY KEY,
  company TEXT,
  region TEXT,
  tier TEXT,
  seats INTEGER,
  signed_on DATE
);
CREATE TABLE agents (
  agent_id INTEGER PRIMARY KEY,
  agent_name TEXT,
  team TEXT,
  hourly_wage REAL,
  hired_on DATE,
  supervisor_id INTEGER REFERENCES agents(agent_id)
);
CREATE TABLE tickets (
  ticket_id INTEGER PRIMARY KEY,
  client_id INTEGER REFERENCES clients(client_id),
  agent_id INTEGER REFERENCES agents(agent_id),
  subject TEXT,
  category TEXT,
  priority TEXT,
  status TEXT,
  opened_on DATE,
  closed_on DATE,
  satisfaction INTEGER
);
CREATE TABLE replies (
  reply_id INTEGER PRIMARY KEY,
  ticket_id INTEGER REFERENCES tickets(ticket_id),
  agent_id INTEGER REFERENCES agents(agent_id),
  channel TEXT,
  sent_at TIMESTAMP,
  minutes_spent INTEGER
);
INSERT INTO clients VALUES
  (1, 'Larkspur Labs', 'Europe', 'enterprise', 420, '2024-01-22'),
  (2, 'Copperline Freight', 'Americas', 'standard', 85, '2024-05-09'),
  (3, 'Tidewater Media', 'Europe', 'basic', 12, '2024-11-30'),
  (4, 'Juno Dental', 'Asia', 'standard', 40, '2025-03-17'),
  (5, 'Kestrel Labs', 'Americas', 'enterprise', 260, '2025-08-04'),
  (6, 'Pinecone Books', 'Europe', 'standard', 25, '2026-02-12'),
  (7, 'Saltbush Farms', 'Oceania', 'basic', 6, '2026-09-01');
INSERT INTO agents VALUES
  (1, 'Rita Kovacs', 'escalations', 42.0, '2024-01-08', NULL),
  (2, 'Jamal Price', 'frontline', 24.5, '2024-04-15', 1),
  (3, 'Sofia Marin', 'accounts', 27.0, '2024-10-01', 1),
  (4, 'Wei Zhou', 'escalations', 36.0, '2025-02-03', 1),
  (5, 'Tess Nolan', 'frontline', 22.0, '2025-09-22', 2),
  (6, 'Arjun Rao', 'frontline', 21.0, '2026-11-02', 2);
INSERT INTO tickets VALUES
  (1, 1, 2, 'Password reset loop', 'login', 'high', 'closed', '2025-01-14', '2025-01-15', 5),
  (2, 2, 3, 'Charged twice', 'billing', 'medium', 'closed', '2025-04-02', '2025-04-11', 3),
  (3, 1, 4, 'Export crashes', 'bug', 'urgent', 'closed', '2025-09-19', '2025-09-22', 4),
  (4, 3, 2, 'Password email never arrives', 'login', 'low', 'closed', '2026-01-07', '2026-01-08', NULL),
  (5, 5, 4, 'Dashboard times out', 'bug', 'urgent', 'closed', '2026-03-10', '2026-03-28', 2),
  (6, 1, 3, 'Wrong tax on invoice', 'billing', 'medium', 'closed', '2026-03-23', '2026-03-25', 5),
  (7, 4, 5, 'Dark mode request', 'feature', 'low', 'pending', '2026-08-16', NULL, NULL),
  (8, 2, 2, 'Search misses new records', 'bug', 'high', 'open', '2026-11-05', NULL, NULL),
  (9, 5, 1, 'Sync drops attachments', 'bug', 'urgent', 'open', '2026-12-18', NULL, NULL),
  (10, 1, NULL, 'Single sign-on fails', 'login', 'high', 'open', '2026-12-30', NULL, NULL);
INSERT INTO replies VALUES
  (1, 1, 2, 'chat', '2025-01-14 10:05:00', 12),
  (2, 2, 3, 'email', '2025-04-03 09:20:00', 18),
  (3, 3, 2, 'email', '2025-09-19 13:40:00', 8),
  (4, 3, 4, 'phone', '2025-09-20 11:00:00', 55),
  (5, 4, 2, 'email', '2026-01-07 15:10:00', 6),
  (6, 5, 4, 'email', '2026-03-11 08:30:00', 25),
  (7, 5, 4, 'phone', '2026-03-17 14:00:00', 70),
  (8, 5, 1, 'email', '2026-03-27 16:45:00', 30),
  (9, 6, 3, 'chat', '2026-03-24 12:15:00', 10),
  (10, 9, 1, 'phone', '2026-12-18 17:25:00', 40);
