-- Model-written. An evening language school: tutors, learners, courses, enrolments and private lessons.
CREATE TABLE tutor (
  tutor_id INTEGER PRIMARY KEY,
  full_name TEXT NOT NULL,
  native_language TEXT,
  hourly_rate REAL,
  years_experience INTEGER,
  hired_on DATE
);
CREATE TABLE learner (
  learner_id INTEGER PRIMARY KEY,
  first_name TEXT NOT NULL,
  last_name TEXT NOT NULL,
  age INTEGER,
  occupation TEXT,
  nationality TEXT,
  email TEXT
);
CREATE TABLE course (
  course_id INTEGER PRIMARY KEY,
  title TEXT NOT NULL,
  target_language TEXT,
  cefr_level TEXT,
  tutor_id INTEGER REFERENCES tutor(tutor_id),
  fee REAL,
  places INTEGER,
  start_date DATE,
  end_date DATE
);
CREATE TABLE enrolment (
  enrolment_id INTEGER PRIMARY KEY,
  learner_id INTEGER REFERENCES learner(learner_id),
  course_id INTEGER REFERENCES course(course_id),
  enrolled_on DATE,
  amount_paid REAL,
  exam_score INTEGER
);
CREATE TABLE private_lesson (
  lesson_id INTEGER PRIMARY KEY,
  tutor_id INTEGER REFERENCES tutor(tutor_id),
  learner_id INTEGER REFERENCES learner(learner_id),
  focus TEXT,
  venue TEXT,
  duration_minutes INTEGER,
  starts_at TIMESTAMP
);
INSERT INTO tutor VALUES
  (1, 'Lucia Paredes', 'Spanish', 38, 12, '2024-01-08'),
  (2, 'Henri Vasseur', 'French', 42, 18, '2024-02-19'),
  (3, 'Aiko Mori', 'Japanese', 45, 7, '2024-09-02'),
  (4, 'Mateo Quiroga', 'Spanish', 29, 2, '2025-08-25'),
  (5, 'Greta Lindner', 'German', 36, 9, '2025-03-10'),
  (6, 'Camille Roux', 'French', 27, 1, '2026-10-05');
INSERT INTO learner VALUES
  (1, 'Priya', 'Nair', 29, 'engineer', 'Indian', 'priya@mail.example'),
  (2, 'Owen', 'Bell', 64, 'retired', 'British', NULL),
  (3, 'Zofia', 'Mazur', 22, 'barista', 'Polish', 'zofia@mail.example'),
  (4, 'Tunde', 'Bakare', 35, 'nurse', 'Nigerian', 'tunde@mail.example'),
  (5, 'Hannah', 'Moss', 24, 'engineer', 'British', 'hannah@mail.example'),
  (6, 'Wen', 'Liang', 41, 'engineer', 'Chinese', 'wen@mail.example'),
  (7, 'Isla', 'Munro', 19, NULL, 'British', NULL),
  (8, 'Arjun', 'Rao', 47, 'nurse', 'Indian', 'arjun@mail.example');
INSERT INTO course VALUES
  (1, 'Spanish from Scratch', 'Spanish', 'A1', 1, 320, 12, '2025-01-13', '2025-04-07'),
  (2, 'French Conversation', 'French', 'B1', 2, 380, 8, '2025-09-08', '2025-11-17'),
  (3, 'First Steps in Japanese', 'Japanese', 'A1', 3, 450, 10, '2026-01-12', '2026-05-04'),
  (4, 'Business Spanish', 'Spanish', 'B2', 1, 540, 6, '2026-04-14', '2026-06-09'),
  (5, 'German for Travel', 'German', 'A1', 5, 210, 14, '2026-06-01', '2026-06-29'),
  (6, 'Spanish Conversation', 'Spanish', 'B1', 4, 350, 8, '2026-10-12', '2026-12-21'),
  (7, 'French through Film', 'French', 'C1', 2, 410, 10, '2026-11-03', '2026-12-15');
INSERT INTO enrolment VALUES
  (1, 1, 1, '2024-12-16', 320, 88),
  (2, 2, 1, '2025-01-06', 160, 54),
  (3, 4, 1, '2025-01-09', 320, 73),
  (4, 1, 2, '2025-08-20', 380, 79),
  (5, 5, 2, '2025-09-10', 380, 91),
  (6, 3, 3, '2025-12-29', 400, 67),
  (7, 6, 4, '2026-03-30', 540, 82),
  (8, 2, 5, '2026-05-18', 210, 58),
  (9, 1, 6, '2026-09-21', 350, NULL),
  (10, 4, 6, '2026-09-30', NULL, NULL);
INSERT INTO private_lesson VALUES
  (1, 1, 2, 'grammar', 'classroom', 60, '2025-03-18 17:00:00'),
  (2, 2, 5, 'pronunciation', 'online', 45, '2025-10-07 19:00:00'),
  (3, 3, 3, 'writing', 'classroom', 90, '2026-02-14 10:00:00'),
  (4, 3, 3, 'exam practice', 'online', 60, '2026-04-25 11:00:00'),
  (5, 1, 6, 'grammar', 'online', 30, '2026-05-12 08:00:00'),
  (6, 5, 8, 'grammar', 'online', 60, '2026-07-02 18:30:00'),
  (7, 1, 1, 'exam practice', 'classroom', 120, '2026-12-12 14:00:00'),
  (8, 2, 1, 'pronunciation', 'online', 45, '2026-12-28 19:00:00');
