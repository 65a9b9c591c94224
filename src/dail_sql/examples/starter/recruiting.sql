-- Model-written. A company's job openings, candidates, applications and interviews.
CREATE TABLE recruiters (recruiter_id INTEGER PRIMARY KEY, recruiter_name TEXT, office TEXT, started_on DATE);
CREATE TABLE openings (opening_id INTEGER PRIMARY KEY, title TEXT, team TEXT, work_mode TEXT, budget REAL, posted_on DATE, closed_on DATE, recruiter_id INTEGER REFERENCES recruiters(recruiter_id));
CREATE TABLE candidates (candidate_id INTEGER PRIMARY KEY, full_name TEXT, email TEXT, city TEXT, years_experience INTEGER, expected_salary REAL, current_employer TEXT);
CREATE TABLE applications (application_id INTEGER PRIMARY KEY, candidate_id INTEGER REFERENCES candidates(candidate_id), opening_id INTEGER REFERENCES openings(opening_id), applied_on DATE, source TEXT, stage TEXT);
CREATE TABLE interviews (interview_id INTEGER PRIMARY KEY, application_id INTEGER REFERENCES applications(application_id), interviewer TEXT, format TEXT, held_at TIMESTAMP, duration_minutes INTEGER, score INTEGER);
INSERT INTO recruiters VALUES
  (1, 'Nadia Karim', 'Dublin', '2024-01-08'), (2, 'Owen Pike', 'Lisbon', '2024-04-15'), (3, 'Marta Zielak', 'Warsaw', '2024-09-02'),
  (4, 'Colm Hegarty', 'Dublin', '2025-02-17'), (5, 'Rita Seabra', 'Lisbon', '2025-10-06'), (6, 'Ben Adeyemi', 'Dublin', '2026-05-11');
INSERT INTO openings VALUES
  (1, 'Backend Engineer', 'Platform', 'remote', 88000, '2025-01-13', '2025-03-21', 1), (2, 'Data Analyst', 'Finance', 'hybrid', 56000, '2025-04-07', '2025-05-16', 2),
  (3, 'Product Designer', 'Design', 'remote', 71000, '2025-09-01', '2025-11-28', 1), (4, 'Security Engineer', 'Platform', 'onsite', 97000, '2026-02-02', NULL, 3),
  (5, 'Account Manager', 'Sales', 'hybrid', 52000, '2026-03-16', NULL, 4), (6, 'Payroll Specialist', 'Finance', 'onsite', 45000, '2026-06-01', NULL, 2), (7, 'Engineering Manager', 'Platform', 'remote', 115000, '2026-10-12', NULL, 1);
INSERT INTO candidates VALUES
  (1, 'Ivo Marques', 'ivo@example.com', 'Porto', 7, 84000, 'Tidewell'), (2, 'Siobhan Roe', 'siobhan@example.org', 'Cork', 3, 54000, 'Larkbank'),
  (3, 'Pavel Doubek', 'pavel@example.com', 'Prague', 12, 105000, 'Tidewell'), (4, 'Amara Eze', 'amara@example.org', 'Dublin', 5, 69000, NULL),
  (5, 'Lin Qiao', 'lin@example.com', 'Dublin', 1, 42000, NULL), (6, 'Hugo Brandt', NULL, 'Porto', 9, 90000, 'Kitefield'), (7, 'Tess Mulvey', 'tess@example.com', 'Dublin', 2, 47000, 'Larkbank');
INSERT INTO applications VALUES
  (1, 1, 1, '2025-01-20', 'referral', 'hired'), (2, 3, 1, '2025-01-28', 'job board', 'rejected'), (3, 2, 2, '2025-04-10', 'careers page', 'hired'),
  (4, 5, 2, '2025-04-22', 'job board', 'rejected'), (5, 4, 3, '2025-09-09', 'agency', 'withdrawn'), (6, 3, 4, '2026-02-11', 'referral', 'offer'),
  (7, 6, 4, '2026-02-25', 'job board', 'interview'), (8, 5, 5, '2026-03-30', 'careers page', 'screening'), (9, 6, 1, '2025-02-03', 'job board', 'rejected'), (10, 3, 7, '2026-10-20', 'referral', 'interview');
INSERT INTO interviews VALUES
  (1, 1, 'Gwen Tally', 'phone', '2025-01-27 10:00:00', 30, 8), (2, 1, 'Raj Menon', 'panel', '2025-02-10 14:00:00', 90, 9), (3, 2, 'Gwen Tally', 'video', '2025-02-05 09:30:00', 45, 5),
  (4, 3, 'Eva Strand', 'video', '2025-04-24 11:00:00', 50, 8), (5, 5, 'Eva Strand', 'phone', '2025-09-18 15:00:00', 25, 7), (6, 6, 'Raj Menon', 'video', '2026-02-20 13:00:00', 60, 10),
  (7, 7, 'Gwen Tally', 'video', '2026-03-09 16:00:00', 55, 6), (8, 10, 'Gwen Tally', 'panel', '2026-11-04 10:30:00', 80, NULL);
