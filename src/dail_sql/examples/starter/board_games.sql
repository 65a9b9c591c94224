-- Model-written. A board game club: publishers, games, members, plays and results.
CREATE TABLE publishers (publisher_id INTEGER PRIMARY KEY, name TEXT, country TEXT, founded_year INTEGER);
CREATE TABLE games (game_id INTEGER PRIMARY KEY, title TEXT, publisher_id INTEGER REFERENCES publishers(publisher_id), genre TEXT, min_players INTEGER, max_players INTEGER, complexity REAL, price REAL, bought_on DATE);
CREATE TABLE members (member_id INTEGER PRIMARY KEY, name TEXT, nickname TEXT, age INTEGER, membership TEXT, joined_on DATE);
CREATE TABLE plays (play_id INTEGER PRIMARY KEY, game_id INTEGER REFERENCES games(game_id), played_on DATE, venue TEXT, minutes INTEGER);
CREATE TABLE results (play_id INTEGER REFERENCES plays(play_id), member_id INTEGER REFERENCES members(member_id), points INTEGER, place INTEGER, PRIMARY KEY (play_id, member_id));
INSERT INTO publishers VALUES
  (1, 'Tin Badger', 'UK', 2009), (2, 'Eulenturm', 'Germany', 1987), (3, 'Paper Comet', 'USA', 2016), (4, 'Renard Bleu', 'France', 2003), (5, 'Holzweg', 'Germany', 1995), (6, 'Quiet Moose', 'Canada', 2021);
INSERT INTO games VALUES
  (1, 'Canal Barons', 2, 'strategy', 2, 4, 3.8, 59, '2024-02-17'), (2, 'Moth and Lantern', 1, 'family', 2, 5, 1.9, 28, '2024-06-08'), (3, 'Island of Bells', 3, 'cooperative', 1, 4, 2.7, 45, '2024-11-30'),
  (4, 'Fib Factory', 1, 'party', 4, 10, 1.1, 16, '2025-03-22'), (5, 'Salt Caravan', 2, 'strategy', 2, 5, 3.2, 52, '2025-07-12'), (6, 'Orchard Duel', 4, 'strategy', 2, 2, 2.1, 22, '2025-12-06'),
  (7, 'Turtle Island Post', 2, 'family', 2, 6, 1.5, 31, '2026-04-18'), (8, 'Deep Orbit', 3, 'strategy', 1, 4, 4.4, 95, '2026-10-24');
INSERT INTO members VALUES
  (1, 'Ines Carvalho', 'Meeple', 31, 'full', '2024-01-20'), (2, 'Bart Nowak', NULL, 45, 'full', '2024-03-09'), (3, 'Suki Tan', 'Dice', 20, 'student', '2024-10-05'),
  (4, 'Omar Haddad', NULL, 38, 'full', '2025-04-26'), (5, 'Freya Lund', 'Fox', 23, 'student', '2025-09-13'), (6, 'Clive Barrow', NULL, 68, 'senior', '2026-02-28'), (7, 'Mina Park', 'Ace', 27, 'full', '2026-11-07');
INSERT INTO plays VALUES
  (1, 1, '2025-02-07', 'library', 135), (2, 2, '2025-05-16', 'cafe', 40), (3, 1, '2025-10-10', 'clubhouse', 120), (4, 6, '2026-01-23', 'cafe', 25),
  (5, 5, '2026-03-14', 'clubhouse', 95), (6, 3, '2026-03-28', 'clubhouse', 70), (7, 1, '2026-08-21', 'clubhouse', 150), (8, 2, '2026-12-11', 'cafe', 35);
INSERT INTO results VALUES (1, 1, 112, 1), (1, 2, 98, 2), (2, 1, 34, 2), (2, 3, 41, 1), (3, 2, 105, 2), (3, 1, 121, 1), (4, 5, 18, 1), (4, 3, 15, 2), (5, 4, 77, 1), (5, 1, NULL, 2);
