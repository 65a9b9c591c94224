-- Deterministic synthetic hospital group database for PostgreSQL 15+. Activity spans 2025 and 2026.
SET timezone = 'UTC';
CREATE SCHEMA clin; CREATE SCHEMA fin; CREATE SCHEMA hr;
-- Returns an integer in [0, upper_bound) determined by row_id and salt.
CREATE FUNCTION pg_temp.get_hash(row_id int, salt int, upper_bound int) RETURNS int LANGUAGE sql IMMUTABLE
  AS 'SELECT ((hashint4extended(row_id, salt) & 2147483647) % upper_bound)::int';
-- Returns one element of the pipe-delimited choices; later elements are less frequent.
CREATE FUNCTION pg_temp.pick_value(row_id int, salt int, choices text) RETURNS text LANGUAGE sql IMMUTABLE
  AS $$SELECT split_part(choices, '|', 1 + (pg_temp.get_hash(row_id, salt, 1000) * (300 + pg_temp.get_hash(row_id, salt + 500, 701))
    * cardinality(string_to_array(choices, '|'))) / 1000000)$$;

CREATE TABLE clin.fac (id int PRIMARY KEY, cd text UNIQUE, legal_nm text, st char(2), lic_beds int, close_dt date);
INSERT INTO clin.fac VALUES (1,'F01','Saint Brigid of Kildare Regional Medical Center, Inc.','NC',420,'9999-12-31'),
 (2,'F02','The Eleanor P. Whitcombe Memorial Hospital for Children','NC',160,'9999-12-31'),
 (3,'F03','Nuestra Señora de la Peña Community Hospital LLC','SC',120,'9999-12-31'),
 (4,'F04','Blue Heron Valley University Health System Corp.','VA',350,'9999-12-31'),
 (5,'F05','Mt. Tabor Orthopaedic & Spine Institute, P.A.','TN',60,'9999-12-31'),
 (6,'F06','Ft. Larkin County General Hospital Authority','GA',90,'9999-12-31'),
 (7,'F07','Old Quarry Road Infirmary Assn.','NC',-1,'2019-06-30');
CREATE TABLE clin.unit (id int PRIMARY KEY, fac_id int REFERENCES clin.fac, nm text, cc text);
INSERT INTO clin.unit SELECT i, 1+(i-1)/8, (ARRAY['MED/SURG','ICU','L&D','TELE','PACU','NICU','BHU','REHAB'])[1+(i-1)%8], 'CC-'||(4000+i) FROM generate_series(1,48) i;

CREATE TABLE hr.job_lk (cd int PRIMARY KEY, descr text);
INSERT INTO hr.job_lk SELECT n*10, d FROM unnest(string_to_array('RN - Staff|Physician - Attending|CNA|LPN|Physician - Resident|Pharmacist|Pharm Tech|Resp Therapist|Med Lab Sci|Rad Tech|CRNA|NP|PA-C|EVS Aide|Unit Clerk|Soc Worker|Dietitian|Perfusionist','|')) WITH ORDINALITY t(d,n);
CREATE TABLE hr.staff (id int PRIMARY KEY, emp_no text UNIQUE, nm text, job int, unit_id int REFERENCES clin.unit, mgr_id int REFERENCES hr.staff,
  hired text, term_dt date, langs text[], tin text, pw text, dd jsonb, uds text);
INSERT INTO hr.staff SELECT i, 'E'||lpad(i::text,5,'0'),
  coalesce((ARRAY['Müller, Jürgen','Nguyễn, Thị Hương','Ibáñez, José María','Shcherbakov, Yevgeniy','O''Dwyer, Siobhán','Raghunathan, Priyamvada'])[i],
    pg_temp.pick_value(i,1,'Ashdown|Birchall|Corwin|Dunmore|Ellery|Fenwick|Garland|Hollis|Ives|Jessop')||', '||pg_temp.pick_value(i,2,'Ann|Ben|Cora|Dale|Eva|Finn|Gail|Hugh')||' '||chr(65+i%26)||'.'),
  CASE WHEN i<=40 THEN 20 ELSE 10*pg_temp.pick_value(i,3,'1|1|1|3|4|5|6|7|8|9|10|11|12|13|14|15|16|17|18')::int END,
  1+pg_temp.get_hash(i,4,48), CASE WHEN i>40 THEN 1+pg_temp.get_hash(i,5,40) END,
  to_char(date '2008-01-01'+pg_temp.get_hash(i,6,6200),'MM/DD/YYYY'),
  CASE WHEN i>40 AND i%9=0 THEN date '2026-01-01'+pg_temp.get_hash(i,7,360) ELSE date '9999-12-31' END,
  array_remove(ARRAY['eng',nullif(pg_temp.pick_value(i,8,'-|-|-|spa|spa|fra|vie|cmn|deu|ara|rus|ase'),'-')],NULL),
  '000-71-'||(1000+i), 'pbkdf2$'||md5('staff'||i), jsonb_build_object('bank',jsonb_build_object('rt','000000518','acct','TEST'||(77001000+i)),'split_pct',100),
  pg_temp.pick_value(i,9,'UDS-NEG|UDS-NEG|UDS-NEG|UDS-NEG|UDS-POS-THC|UDS-POS-OPI') FROM generate_series(1,900) i;
CREATE TABLE hr.pay_hist (staff_id int REFERENCES hr.staff, eff_from date, eff_to date, hr_rate numeric(7,2), PRIMARY KEY (staff_id,eff_from));
INSERT INTO hr.pay_hist SELECT i, make_date(2024+k,1,1), CASE WHEN k=2 THEN s.term_dt ELSE make_date(2024+k,12,31) END,
  CASE WHEN job=20 THEN 120 ELSE 24 END+pg_temp.get_hash(i,10,2500)/100.0+k*1.5 FROM generate_series(1,900) i JOIN hr.staff s ON s.id=i, generate_series(0,2) k ORDER BY 1,2;
CREATE TABLE hr.shift (id int PRIMARY KEY, badge int, cost_ctr int, wk_dt int, shft char(1), mins int, ot_mins int);
INSERT INTO hr.shift SELECT i, s.id, 4000+s.unit_id, to_char(date '2025-01-01'+pg_temp.get_hash(i,12,least(730,s.term_dt-date '2025-01-01')),'YYYYMMDD')::int,
  pg_temp.pick_value(i,13,'D|N|E'), 450+pg_temp.get_hash(i,14,280), CASE WHEN i%6=0 THEN 10+pg_temp.get_hash(i,15,170) ELSE 0 END
FROM generate_series(1,18000) i JOIN hr.staff s ON s.id=1+pg_temp.get_hash(i,11,900) ORDER BY i;
CREATE TABLE hr.cred (id int PRIMARY KEY, emp text, typ text, lic_no text, exp_dt text);
INSERT INTO hr.cred SELECT i, 'E'||lpad((1+(i-1)%900)::text,5,'0'), CASE WHEN i<=900 THEN 'BLS' ELSE pg_temp.pick_value(i,16,'ACLS|PALS|NRP|TNCC|CCRN|CEN|NIHSS|ATLS|CNOR|OCN|CPI|STABLE|AWHONN|CMSRN|PCCN|ECMO') END,
  'LIC-TEST-'||(550000+i), to_char(date '2026-06-01'+pg_temp.get_hash(i,17,900),'DD-Mon-YYYY') FROM generate_series(1,1600) i;

CREATE TABLE clin.pt (id int PRIMARY KEY, mrn text UNIQUE, fname text, lname text, dob int, sex smallint, st char(2), birth_ctry char(2), lang text,
  ssn text, eml text, ph text, addr1 text, rlg text, sero text, prefs jsonb, xids text[], del_ts timestamptz);
INSERT INTO clin.pt SELECT i, lpad((700000+i)::text,9,'0'), pg_temp.pick_value(i,20,'Mary|John|Zoë|André|Wei|Fatima|Søren|Olga|Luis|Aiko|Dmitri|Renée'),
  pg_temp.pick_value(i,21,'Testwell|Sampleton|Mockridge|Fauxberg|Démoreau|Pruebañez|Primerov|Beispielmann|Shiyan'),
  CASE WHEN i%97=0 THEN 19000101 ELSE to_char(date '1935-01-01'+pg_temp.get_hash(i,22,32000),'YYYYMMDD')::int END,
  CASE WHEN i%151=0 THEN 9 ELSE 1+pg_temp.get_hash(i,23,2) END, pg_temp.pick_value(i,24,'NC|NC|NC|SC|VA|TN|GA|FL|WV|KY|MD|NY|PA|OH|AL|TX|NJ|CA|VT|WY'),
  pg_temp.pick_value(i,25,'US|US|US|US|US|US|US|MX|IN|VN|CN|DE|PH|SV|GT|KR|NG|UA|FR|HT|BR|CH|ET|IS'),
  pg_temp.pick_value(i,26,'eng|eng|eng|eng|eng|eng|spa|spa|vie|cmn|ara|fra|kor|rus|deu|hat|tgl|ukr|por|ase|amh'),
  '000-45-'||lpad(i::text,4,'0'), 'patient'||i||'@example.com', '+1-'||(700+i/100)||'-555-01'||lpad((i%100)::text,2,'0'), (100+i)||' Specimen Hollow Lane',
  pg_temp.pick_value(i,27,'Southern Baptist|Roman Catholic|Sunni Muslim|Reform Jewish|Jehovahs Witness'), pg_temp.pick_value(i,28,'HIV-NEG|HIV-NEG|HIV-NEG|HIV-UNK|HIV-POS'),
  jsonb_build_object('comm',jsonb_build_object('chan',pg_temp.pick_value(i,29,'sms|eml|voice|ltr'),'interp_req',pg_temp.get_hash(i,30,12)=0),
    'portal',jsonb_build_object('stat',pg_temp.pick_value(i,31,'ACTV|PEND|DECL|LOCK'),'sec_ans','first-pet-quokka-'||i%4),
    'nok',jsonb_build_object('rel',pg_temp.pick_value(i,32,'SPO|CHD|PAR|SIB'),'c','kin'||i||'@example.com')),
  ARRAY['DL:TEST'||(8800000+i),'PP:X00'||(410000+i)], CASE WHEN i>5700 THEN timestamptz '2026-03-01'+(i%200)*interval '1 day' END FROM generate_series(1,6000) i;
CREATE TABLE clin.allergy (id int PRIMARY KEY, pt_id int REFERENCES clin.pt, agent text, sev smallint, rxn text[], is_del char(1));
INSERT INTO clin.allergy SELECT i, 1+pg_temp.get_hash(i,33,5700), pg_temp.pick_value(i,34,'PCN|SULFA|NSAID|LATEX|PEANUT|CODEINE|SHELLFISH|IV CONTRAST|ASA|EGG|MORPHINE|ADHESIVE|BEE VENOM|SOY|ACE-I|CHG|HEPARIN'),
  1+pg_temp.get_hash(i,35,3), ARRAY[pg_temp.pick_value(i,36,'rash|hives|itch'),pg_temp.pick_value(i,37,'n/v|swelling|sob|anaph')], CASE WHEN i%14=0 THEN 'Y' ELSE 'N' END FROM generate_series(1,3000) i;
CREATE TABLE clin.disp_lk (cd int PRIMARY KEY, descr text);
INSERT INTO clin.disp_lk VALUES (1,'Home/Self Care'),(2,'Xfer Acute Hosp'),(3,'SNF'),(6,'Home Hlth Svc'),(7,'Left AMA'),(20,'Expired'),(50,'Hospice - Home'),(51,'Hospice - Facility'),(62,'IP Rehab'),(21,'Court/Law Enf');
CREATE TABLE clin.enc (id int PRIMARY KEY, pt_id int REFERENCES clin.pt, fac_id int REFERENCES clin.fac, cls char(1), svc text, att int, ref_by int REFERENCES hr.staff,
  adm_ts timestamp, dis_ts timestamp, los int, disp int, src smallint);
COMMENT ON COLUMN clin.enc.cls IS 'I inpatient, E emergency, O outpatient';
INSERT INTO clin.enc SELECT i, 1+pg_temp.get_hash(i,40,5700), pg_temp.pick_value(i,41,'1|4|2|3|6|5')::int, c,
  pg_temp.pick_value(i,42,'GEN MED|CARDS|ORTHO|GEN SURG|OB/GYN|PEDS|PULM|NEURO|HEM/ONC|GI|NEPH|PSYCH|URO|ENT|ID|ENDO|VASC|TRAUMA|RHEUM|DERM|OPHTH|PM&R|BURN|TXP'),
  1+pg_temp.get_hash(i,43,40), CASE WHEN i%3=0 THEN 1+pg_temp.get_hash(i,44,31) END, t,
  CASE WHEN d>=0 THEN t+d*interval '1 day'+interval '3 hours' END, d, CASE WHEN d>=0 THEN pg_temp.pick_value(i,45,'1|1|1|1|1|6|3|2|62|7|20|50|51')::int END, 1+pg_temp.get_hash(i,46,5)
FROM (SELECT *, CASE WHEN c<>'I' THEN 0 WHEN i>13650 THEN -1 ELSE 1+pg_temp.get_hash(i,47,12) END d
  FROM (SELECT i, (ARRAY['I','E','O'])[1+pg_temp.get_hash(i,48,3)] c, timestamp '2025-01-01'+i*interval '75 minutes' t FROM generate_series(1,14000) i) a) b;
CREATE INDEX ON clin.enc (adm_ts);
CREATE TABLE clin.icd (cd text PRIMARY KEY, descr text);
INSERT INTO clin.icd VALUES ('I10','Essential hypertension'),('E11.9','T2DM w/o complications'),('J18.9','Pneumonia, unsp organism'),('I50.9','Heart failure, unsp'),('A41.9','Sepsis, unsp organism'),
 ('N39.0','UTI, site not specified'),('J44.1','COPD w acute exacerbation'),('I48.91','Atrial fibrillation, unsp'),('N17.9','Acute kidney failure, unsp'),('I21.4','NSTEMI'),('I63.9','Cerebral infarction, unsp'),
 ('K35.80','Acute appendicitis, unsp'),('U07.1','COVID-19'),('R55','Syncope and collapse'),('D64.9','Anemia, unsp'),('I26.99','Pulm embolism w/o cor pulmonale'),('G61.0','Guillain-Barré syndrome'),('B05.9','Measles w/o complication');
CREATE TABLE clin.enc_dx (enc_id int REFERENCES clin.enc, seq smallint, dx text, poa char(1), PRIMARY KEY (enc_id,seq));
COMMENT ON COLUMN clin.enc_dx.seq IS '1 = principal';
INSERT INTO clin.enc_dx SELECT i, k, pg_temp.pick_value(i*4+k,50,'I10|E119|J189|I509|A419|N390|J441|I4891|N179|I214|I639|K3580|U071|R55|D649|I2699|G610'), pg_temp.pick_value(i*4+k,51,'Y|Y|N|U')
FROM generate_series(1,14000) i, generate_series(1,1+i%2) k;
CREATE TABLE clin.ed_trk (visit_no text PRIMARY KEY, arr_epoch bigint, arr_mode text, esi smallint, wait_min int, cc text, lwbs int);
INSERT INTO clin.ed_trk SELECT 'V'||lpad(id::text,8,'0'), extract(epoch FROM adm_ts), pg_temp.pick_value(id,52,'WALK|POV|EMS-G|PD|EMS-AIR'), 1+pg_temp.get_hash(id,53,5),
  CASE WHEN pg_temp.get_hash(id,54,14)=0 THEN 999 ELSE 2+pg_temp.get_hash(id,55,140) END,
  pg_temp.pick_value(id,56,'ABD PAIN|CP|SOB|FALL|FEVER|HA|BACK PAIN|N/V/D|LAC|MVC|AMS|DIZZY|SZ|COUGH|RASH|GI BLEED|EPISTAXIS|DOG BITE|BURN|SNAKE BITE'),
  (pg_temp.get_hash(id,54,28)=0)::int FROM clin.enc WHERE cls='E';
CREATE TABLE clin.census_snap (snap_dt int, unit_id int REFERENCES clin.unit, beds int, occ int, PRIMARY KEY (snap_dt,unit_id));
INSERT INTO clin.census_snap SELECT to_char(date '2026-01-01'+d,'YYYYMMDD')::int, u, 16+u%7, CASE WHEN pg_temp.get_hash(d*50+u,57,20)=0 THEN -1 ELSE 4+pg_temp.get_hash(d*50+u,58,12) END
FROM generate_series(0,364) d, generate_series(1,48) u ORDER BY 1,2;
CREATE TABLE clin.or_case (id int PRIMARY KEY, enc_id int REFERENCES clin.enc, surgeon text, proc_nm text, case_dt date, dur_min text, doc jsonb);
INSERT INTO clin.or_case SELECT id/2, id, 'E'||lpad((1+pg_temp.get_hash(id,60,14))::text,5,'0'),
  pg_temp.pick_value(id,61,'LAP CHOLE|TKA|THA|C-SECTION|LAP APPY|ORIF ANKLE|HERNIA RPR|CABG|TURP|LAMINECTOMY|COLECTOMY|CEA|THYROIDECTOMY|TAVR|CRANIOTOMY|WHIPPLE'),
  adm_ts::date, (35+pg_temp.get_hash(id,62,380))::text,
  jsonb_build_object('anes',jsonb_build_object('typ',pg_temp.pick_value(id,63,'GA|GA|SPINAL|MAC|BLOCK'),'asa',1+pg_temp.get_hash(id,64,4)),'equip',jsonb_build_object('robot',pg_temp.get_hash(id,65,7)=0),'prio',pg_temp.pick_value(id,66,'ELEC|ELEC|URG|EMER'))
FROM clin.enc WHERE cls='I' AND id%2=0;
CREATE TABLE clin.note (id int PRIMARY KEY, csn int, auth_id int, typ text, txt text);
INSERT INTO clin.note SELECT i, i*7, 1+i%40, pg_temp.pick_value(i,67,'PROG|H&P|DC SUMM|CONSULT|SW'),
  (ARRAY['Patient discloses eviction and is sleeping in a car.','Reports relapse on alcohol after divorce hearing.','Daughter asks that prognosis not be shared with spouse.'])[1+i%3]||' Synthetic note '||i||'.' FROM generate_series(1,1500) i;
CREATE TABLE clin.lab_test (id int PRIMARY KEY, mnem text, nm text, uom text);
INSERT INTO clin.lab_test SELECT n, split_part(d,':',1), split_part(d,':',2), split_part(d,':',3) FROM unnest(string_to_array('GLU:Glucose SerPl:mg/dL|K:Potassium SerPl:mmol/L|NA:Sodium SerPl:mmol/L|HGB:Hgb Bld:g/dL|CREAT:Creat SerPl:mg/dL|WBC:WBC # Bld:10*3/uL|PLT:Platelet # Bld:10*3/uL|A1C:Hgb A1c Bld:%|TNI:Troponin I hs:ng/L|LACT:Lactate Bld:mmol/L|INR:INR PPP:ratio|TSH:TSH SerPl:mIU/L|BNP:BNP Bld:pg/mL|ALT:ALT SerPl:U/L|CRP:CRP SerPl:mg/L|LIP:Lipase SerPl:U/L','|')) WITH ORDINALITY t(d,n);
CREATE TABLE clin.lab_ord (id int PRIMARY KEY, enc_id int REFERENCES clin.enc, prio char(1), ord_epoch bigint, tat_min int, spec jsonb);
INSERT INTO clin.lab_ord SELECT i, e.id, pg_temp.pick_value(i,71,'R|R|S|T'), extract(epoch FROM adm_ts)+600, CASE WHEN i%16=0 THEN -1 ELSE 15+pg_temp.get_hash(i,72,150) END,
  jsonb_build_object('coll',jsonb_build_object('meth',pg_temp.pick_value(i,73,'venip|line|capil')))||CASE WHEN i%16=0 THEN jsonb_build_object('qc',jsonb_build_object('rej',pg_temp.pick_value(i,74,'HEMOL|QNS|CLOT|MISLBL'))) ELSE '{}' END
FROM generate_series(1,10000) i JOIN clin.enc e ON e.id=1+pg_temp.get_hash(i,70,14000) ORDER BY i;
CREATE TABLE clin.lab_res (ord_id int REFERENCES clin.lab_ord, test text, val text, flg text, PRIMARY KEY (ord_id,test));
INSERT INTO clin.lab_res SELECT i, t.mnem, round((ARRAY[190,4.2,138,12,1.4,9,260,7,60,2.5,1.6,3,400,55,30,110])[t.id]*(1+(h-500)/CASE t.id WHEN 3 THEN 5000.0 WHEN 2 THEN 1100.0 ELSE 700.0 END),1)::text,
  CASE WHEN h>975 THEN 'HH' WHEN h>700 THEN 'H' WHEN h<20 THEN 'LL' WHEN h<150 THEN 'L' END
FROM (SELECT i,k,pg_temp.get_hash(i*2+k,75,1000) h FROM generate_series(1,10000) i, generate_series(0,1) k WHERE i%16<>0) a JOIN clin.lab_test t ON t.id=1+(pg_temp.get_hash(i,76,16)+k*5)%16 ORDER BY 1,2;
CREATE TABLE clin.drug (id int PRIMARY KEY, ndc text, nm text, dea_sch smallint, tags text[]);
INSERT INTO clin.drug SELECT n, '00000-'||(1000+n)||'-01', split_part(d,':',1), nullif(split_part(d,':',2),'')::int, string_to_array(split_part(d,':',3),',')
FROM unnest(string_to_array('APAP 325MG TAB::analg|ONDANSETRON 4MG INJ::antiem|HEPARIN 5000U INJ::anticoag,hi_alert|cefTRIAXone 1G IVPB::abx|VANCO 1G IVPB::abx,tdm|oxyCODONE 5MG TAB:2:analg,opioid,hi_alert|INSULIN LISPRO 100U/ML::hi_alert|FUROSEMIDE 40MG TAB::diur|PIP-TAZO 3.375G IVPB::abx|HYDROmorphone 1MG INJ:2:analg,opioid,hi_alert|LORazepam 1MG TAB:4:benzo|WARFARIN 5MG TAB::anticoag,hi_alert|KCL 20MEQ TAB::lyte|HCTZ 25MG TAB::diur|APAP 1G IVPB::analg|NALOXONE 0.4MG INJ::antidote|DANTROLENE 250MG INJ::antidote|DIGOXIN IMMUNE FAB 40MG::antidote|PRALIDOXIME 1G INJ::antidote','|')) WITH ORDINALITY t(d,n);
CREATE TABLE clin.rx_disp (id int PRIMARY KEY, acct int, item text, qty int, cost numeric(9,2), disp_dt int, cab text);
INSERT INTO clin.rx_disp SELECT i, e.id, CASE WHEN i%200<>0 THEN '00000'||(1000+pg_temp.pick_value(i,81,'1|2|3|4|5|6|7|8|9|10|11|12|13|14|15|16|17')::int)||'01' END,
  1+pg_temp.get_hash(i,82,6), 1+pg_temp.get_hash(i,83,9000)/100.0, to_char(adm_ts,'YYYYMMDD')::int,
  json_build_object('ovr',pg_temp.get_hash(i,84,11)=0,'loc',pg_temp.pick_value(i,85,'ADC|CENTRAL|CART'))::text
FROM generate_series(1,15000) i JOIN clin.enc e ON e.id=1+pg_temp.get_hash(i,80,14000) ORDER BY i;
CREATE TABLE clin.iface (id int PRIMARY KEY, nm text, cfg text);
INSERT INTO clin.iface SELECT i, (ARRAY['LIS inbound','PACS outbound','State registry'])[i], json_build_object('host','hl7-'||i||'.example.com','auth',json_build_object('k','test-key-'||left(md5('iface'||i),16)))::text FROM generate_series(1,3) i;

CREATE TABLE fin.payer (id int PRIMARY KEY, nm text, fc text, sftp_pw text);
INSERT INTO fin.payer SELECT n, split_part(d,':',1), split_part(d,':',2), 'Synth!Pass'||(4400+n) FROM unnest(string_to_array('Centers for Medicare & Medicaid Services - Part A/B:MCR|Blue Cross and Blue Shield of Examplia, Inc.:COM|Examplia Dept. of Health Benefits (Title XIX):MCD|United Piedmont Healthcare Insurance Company:COM|Self Pay:SP|Société Générale d''Assurance Santé S.A.:INTL|Tidewater Employers Mutual Casualty Co.:WC|U.S. Department of Veterans Affairs:GOV','|')) WITH ORDINALITY t(d,n);
CREATE TABLE fin.cov_hist (id int PRIMARY KEY, med_rec int, payer_id int REFERENCES fin.payer, mbr text, eff date, thru date);
INSERT INTO fin.cov_hist SELECT i, 700001+(i-1)%5700, 1+pg_temp.get_hash(i,90,8), 'MBR-TEST-'||(310000+i), CASE WHEN i<=5700 THEN date '2024-01-01' ELSE date '2026-01-01' END,
  CASE WHEN i<=2000 THEN date '2025-12-31' ELSE date '9999-12-31' END FROM generate_series(1,7700) i;
CREATE TABLE fin.clm_hdr (id int PRIMARY KEY, har text, ins int REFERENCES fin.payer, stat text, bill_dt date, tot_chg numeric(12,2), void_dt date);
CREATE TABLE fin.clm_ln (clm_id int, ln int, rev_cd text, units int, chg numeric(10,2), PRIMARY KEY (clm_id,ln));
INSERT INTO fin.clm_ln SELECT i, k, pg_temp.pick_value(i*5+k,91,'0250|0300|0120|0450|0320|0360|0270|0636|0730|0410|0350|0200|0420|0610|0710|0390'), 1+pg_temp.get_hash(i*5+k,92,4), 40+pg_temp.get_hash(i*5+k,93,400000)/100.0
FROM generate_series(1,9000) i, generate_series(1,1+i%4) k;
INSERT INTO fin.clm_hdr SELECT c.clm_id, 'F0'||e.fac_id||'-'||e.id, pg_temp.pick_value(c.clm_id,94,'1|2|3|4|5|7|8|6')::int, CASE WHEN c.clm_id%31=0 THEN 'VOID' ELSE pg_temp.pick_value(c.clm_id,95,'PD|PD|PD|DEN|SUBM|APPL|WO') END,
  e.adm_ts::date+14, c.total, CASE WHEN c.clm_id%31=0 THEN e.adm_ts::date+16 END FROM (SELECT clm_id, sum(chg) total FROM fin.clm_ln GROUP BY 1) c JOIN clin.enc e ON e.id=c.clm_id*3/2 ORDER BY 1;
ALTER TABLE fin.clm_ln ADD FOREIGN KEY (clm_id) REFERENCES fin.clm_hdr;
CREATE TABLE fin.remit (id int PRIMARY KEY, pcn text, paid_cents int, post_dt int, era text);
INSERT INTO fin.remit SELECT id, 'CLM'||lpad(id::text,7,'0'), CASE WHEN stat='PD' THEN tot_chg*(35+id%30) ELSE 0 END, to_char(bill_dt+7,'YYYYMMDD')::int,
  CASE WHEN stat='PD' THEN '{"adj": {"grp": "CO", "rsn": "CONTRACTUAL"}}' ELSE json_build_object('adj',json_build_object('grp','CO','rsn',pg_temp.pick_value(id,96,'NO_AUTH|MED_NEC|DUP|TIMELY|COB|NOT_ELIG')))::text END
FROM fin.clm_hdr WHERE stat IN ('PD','DEN');
CREATE TABLE fin.pt_pmt (id int PRIMARY KEY, clm_id int REFERENCES fin.clm_hdr, amt text, tndr text, pan text, ts bigint);
INSERT INTO fin.pt_pmt SELECT i, CASE WHEN i%10<>0 THEN c END, round(5+pg_temp.get_hash(i,98,180000)/100.0,2)::text, t,
  CASE WHEN t='CC' THEN (ARRAY['4111111111111111','5555555555554444','378282246310005'])[1+i%3] END, extract(epoch FROM h.bill_dt)+86400*5+i
FROM (SELECT i, 1+pg_temp.get_hash(i,97,9000) c, pg_temp.pick_value(i,99,'CC|CC|CHK|ACH|CSH') t FROM generate_series(1,3500) i) a JOIN fin.clm_hdr h ON h.id=c ORDER BY i;
CREATE TABLE fin.vendor (id int PRIMARY KEY, legal_nm text, ctry char(2), remit_to text, cc_list text[]);
INSERT INTO fin.vendor SELECT n, split_part(d,':',1), split_part(d,':',2), 'XX00TEST00000099'||(1000+n), ARRAY['ap.contact'||n||'@example.com']
FROM unnest(string_to_array('Köhler & Weiß Medizintechnik GmbH:DE|American Surgical Supply Corporation:US|Laboratoires Bélanger-Côté S.A.S.:FR|Zürcher Präzisionsimplantate AG:CH|Carolina Linen & Uniform Services, L.L.C.:US|Tōkyō Naishikyō Kabushiki Kaisha:JP|Rheinland Diagnostika SE:DE|Piedmont Medical Gases Inc.:US|Lakeshore Radiopharmacy Ltd.:CA|Suzhou Huakang Yiliao Qixie Co., Ltd.:CN','|')) WITH ORDINALITY t(d,n);
CREATE TABLE fin.po (id int PRIMARY KEY, supp int, site text, po_dt text, amt_usd numeric(12,2));
INSERT INTO fin.po SELECT i, CASE WHEN i%45<>0 THEN 1+pg_temp.get_hash(i,100,8) END, 'F0'||(1+pg_temp.get_hash(i,101,6)), to_char(date '2025-01-01'+pg_temp.get_hash(i,102,730),'MM/DD/YYYY'), 100+pg_temp.get_hash(i,103,4000000)/100.0 FROM generate_series(1,1800) i;

CREATE VIEW clin.v_inhouse AS SELECT e.id enc_id, f.cd fac, e.svc, e.adm_ts, p.mrn, p.ph FROM clin.enc e JOIN clin.fac f ON f.id=e.fac_id JOIN clin.pt p ON p.id=e.pt_id WHERE e.dis_ts IS NULL;
CREATE VIEW fin.v_clm_dtl AS SELECT h.id clm_id, h.ins, h.stat, h.bill_dt, h.tot_chg, l.ln, l.rev_cd, l.chg FROM fin.clm_hdr h JOIN fin.clm_ln l ON l.clm_id=h.id;
CREATE VIEW hr.v_roster AS SELECT s.emp_no, s.nm, j.descr title, u.nm unit, u.fac_id FROM hr.staff s JOIN hr.job_lk j ON j.cd=s.job JOIN clin.unit u ON u.id=s.unit_id WHERE s.term_dt='9999-12-31';
ANALYZE;
