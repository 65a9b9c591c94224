-- Deterministic freight forwarder and warehouse database for PostgreSQL 15+. All data is synthetic.
-- Usage: run as one script in an empty database. Transactions span 2024 to 2026.
SET timezone = 'UTC';
SET datestyle = 'ISO, MDY';
SET max_parallel_workers_per_gather = 0;
SET jit = off;
CREATE SCHEMA ops; CREATE SCHEMA fin; CREATE SCHEMA wh;
-- hash_integer maps (salt, n) to 0..modulus-1. pick_value selects one element of the pipe-separated choices.
CREATE FUNCTION pg_temp.hash_integer(salt text, n int, modulus int) RETURNS int LANGUAGE sql IMMUTABLE
  AS $$ SELECT (hashtext(salt || ':' || n::text) & 2147483647) % modulus $$;
CREATE FUNCTION pg_temp.pick_value(salt text, n int, choices text) RETURNS text LANGUAGE sql IMMUTABLE
  AS $$ SELECT nullif(split_part(choices, '|', 1 + pg_temp.hash_integer(salt, n, cardinality(string_to_array(choices, '|')))), '') $$;

-- ops: forwarding system.
CREATE TABLE ops.cd_lkp (grp text, cd int, descr text, PRIMARY KEY (grp, cd));
INSERT INTO ops.cd_lkp VALUES ('BKST',10,'Requested'),('BKST',20,'Confirmed'),('BKST',40,'In transit'),('BKST',60,'Delivered'),('BKST',85,'Cxl by shipper'),('BKST',86,'Cxl by carrier'),
 ('MODE',1,'Sea FCL'),('MODE',2,'Sea LCL'),('MODE',4,'Air'),('MODE',7,'Rail'),
 ('CLRS',10,'Water ingress'),('CLRS',20,'Pilferage / theft'),('CLRS',30,'Temp. excursion'),('CLRS',40,'Crushed pkg'),('CLRS',50,'Short delivery'),('CLRS',60,'Gen. average');
CREATE TABLE ops.loc (locode char(5) PRIMARY KEY, nm text, ctry char(2), sort_no int);
INSERT INTO ops.loc SELECT left(v,5), substr(v,7), left(v,2), n FROM unnest(string_to_array(
 'CNSHA Shanghai|CNNGB Ningbo-Zhoushan|CNYTN Yantian|KRPUS Busan|VNSGN Thành phố Hồ Chí Minh|INNSA Nhava Sheva (JNPT)|SGSIN Singapore|TWKHH Kaohsiung|JPYOK Yokohama|AEJEA Jebel Ali|TRIZM İzmir|BRPNG Paranaguá|DEHAM Hamburg|NLRTM Rotterdam|BEANR Antwerpen|SEGOT Göteborg|PLGDN Gdańsk|ITGOA Genova|GBFXT Felixstowe|FRLEH Le Havre|USLAX Los Angeles|USSAV Savannah|CAMTR Montréal|MXLZC Lázaro Cárdenas','|')) WITH ORDINALITY t(v,n);
CREATE TABLE ops.staff (uid int PRIMARY KEY, login text, nm text, dept text, pw text, rlg text, sal int, hire_dt int, term_dt int);
INSERT INTO ops.staff SELECT i, 'u'||(4100+i),
 CASE i WHEN 3 THEN 'Øvergård, Søren' WHEN 5 THEN 'Nguyễn, Thị Hạnh' WHEN 8 THEN 'Shcherbakov, Yevgeniy' ELSE
 (ARRAY['Adeyemi','Brandt','Castaño','Dvořák','Eriksen','Fontaine','Gupta','Horváth','Ito','Jansen'])[1+i%10]||', '||(ARRAY['Amélie','Bruno','Chiara','Dmitri','Esra','Farid','Greta','Hugo','Inês'])[1+i/10] END,
 pg_temp.pick_value('dept',i,'OFX|OFI|AIR|CHB|CHB|A/R|A/P|WHS|WHS|SLS|IT'), 'sha1$'||md5('password'||i),
 (ARRAY['Roman Catholic','Sunni Muslim','Lutheran','Buddhist'])[1+i%4], 38000+pg_temp.hash_integer('sal',i,60000),
 to_char(date '2012-01-01'+pg_temp.hash_integer('hire',i,4300),'YYYYMMDD')::int, CASE WHEN i%7=0 THEN 20261031 ELSE 99991231 END FROM generate_series(1,80) i;
CREATE TABLE ops.party (pty_id int PRIMARY KEY, legal_nm text, ctry char(2), st text, seg smallint, tin text, cr_lim text, tags text[], attrs jsonb, own_uid int REFERENCES ops.staff, del_flg char(1));
INSERT INTO ops.party SELECT i,
 CASE i WHEN 17 THEN 'Königsfeld Präzisionswerkzeuge GmbH & Co. KG' WHEN 42 THEN 'Trans-Andean Agricultural Exporters Cooperative S.A.' WHEN 88 THEN 'Brightwater Home & Garden Supply Company, Inc.'
 WHEN 133 THEN 'OOO Severnaya Zvezda Torgovyy Dom' WHEN 201 THEN 'Société Générale des Céramiques du Rhône SAS' WHEN 260 THEN 'Northern Pacific Outdoor Equipment Corporation' ELSE
 (ARRAY['Alder','Basalt','Cinder','Dunmore','Elmhurst','Fjordline','Granville','Halcyon','Ironwood','Juniper','Kestrel','Larkspur','Marlow','Novara','Oakhaven','Pemberton','Quillon','Redfern','Solvik','Tamarind'])[1+i%20]||' '||
 (ARRAY['Textiles','Polymers','Foods','Machinery','Furniture','Electronics','Pharma','Toys','Ceramics','Metals','Paper','Beverages','Footwear','Lighting','Motors','Cosmetics','Glass','Timber','Cables','Plastics','Optics'])[1+i/20]||' '||pg_temp.pick_value('form',i,'Ltd.|Holdings|Trading Co.|International') END,
 c, CASE WHEN c='US' THEN pg_temp.pick_value('st',i,'CA|CA|TX|NJ|GA|NC|IL|WA|SC') END, 1+pg_temp.hash_integer('seg',i,4), 'TX-00-'||(7310000+i*37),
 pg_temp.pick_value('lim',i,'5000|7500|9000|25000|50000|80000|120000|250000|1000000|'),
 array_remove(ARRAY[CASE WHEN i%6=0 THEN 'key-acct' END, CASE WHEN i%11=0 THEN 'aeo-f' END, CASE WHEN i%13=0 THEN 'c-tpat' END, CASE WHEN i%37=0 THEN 'cr-hold' END, CASE WHEN i%4=1 THEN 'ecom' END],NULL),
 jsonb_build_object('bill',jsonb_build_object('trm',pg_temp.pick_value('trm',i,'N30|N30|N45|N60|PPD'),'dlv',pg_temp.pick_value('dlv',i,'pdf_mail|peppol|portal'),'iban','XX00TEST'||(5500100000+i::bigint*91)),'src',pg_temp.pick_value('src',i,'referral|tender|web|trade_fair')),
 CASE WHEN i%9<>0 THEN 1+pg_temp.hash_integer('own',i,12) END, CASE WHEN i>380 THEN 'X' ELSE '' END
FROM generate_series(1,400) i, LATERAL (SELECT CASE i WHEN 17 THEN 'DE' WHEN 42 THEN 'PE' WHEN 88 THEN 'US' WHEN 133 THEN 'KZ' WHEN 201 THEN 'FR' WHEN 260 THEN 'US' ELSE pg_temp.pick_value('ctry',i,'US|US|US|US|US|DE|DE|DE|NL|NL|UK|UK|FR|CH|SE|PL|IT|ES|CA|MX|BE|AT|DK|TR|AE') END c) x;
CREATE TABLE ops.pty_ctc (id int PRIMARY KEY, pty_id int REFERENCES ops.party, nm text, fn text, em text, t1 text, alt text[], rmk text, deleted_at timestamptz);
INSERT INTO ops.pty_ctc SELECT i, 1+pg_temp.hash_integer('ctc',i,360), pg_temp.pick_value('fn',i,'José|Anaïs|Wei|Olga|Tomáš|Maya|Liam|Zeynep')||' '||pg_temp.pick_value('ln',i,'Müller|Peña|Zhang|Kuznetsova|Novák|Okafor|Byrne|Yılmaz'),
 pg_temp.pick_value('role',i,'AP|LOG|LOG|PUR|MGT'), 'contact'||i||'@example.com', '+1-202-555-'||lpad((100+i%100)::text,4,'0'), ARRAY['home'||i||'@example.org','+44 7700 900'||lpad(i::text,3,'0')],
 CASE WHEN i%5=1 THEN (ARRAY['On leave for chemotherapy until spring','Going through a divorce, call the deputy','Under internal review for kickbacks'])[1+i%3] END,
 CASE WHEN i%12=0 THEN timestamptz '2026-03-01' END FROM generate_series(1,900) i;
CREATE TABLE ops.carrier (id int PRIMARY KEY, scac text UNIQUE, legal_nm text, cfg jsonb);
INSERT INTO ops.carrier SELECT n, left(v,4), substr(v,6), jsonb_build_object('conn',jsonb_build_object('proto',(ARRAY['as2','sftp','rest'])[1+n%3],'k','test_key_'||left(md5(v),16))) FROM unnest(string_to_array(
 'AZMU Azure Meridian Container Line A/S|GOCU Global Ocean Container Services S.A.|HYSU Hanyeong Sangseon Co., Ltd.|CMAU Compagnie Maritime de l''Atlantique Sud|NSLU Nordsee-Linie Reederei AG|PSTU Pacific Star Transport Corp.|EVWU Everwind Marine (Taiwan) Ltd.|LVTU Levant Türk Denizcilik A.Ş.|SKYB Skybridge Cargo Airlines LLC|ACLX Aerocarga Latina S.A. de C.V.|ERLB Eurasia Rail Landbridge Sp. z o.o.','|')) WITH ORDINALITY t(v,n);
CREATE TABLE ops.cmdty (cd int PRIMARY KEY, descr text);
INSERT INTO ops.cmdty SELECT 100+n, v FROM unnest(string_to_array('FAK|APPAREL KNIT|APPAREL WOVEN|FOOTWEAR|FURN. FLATPACK|AUTO PTS|MACH. PTS|CONS. ELECTRONICS|TOYS/GAMES|PLASTIC RESIN|PAPER PROD|CERAMIC TILE|STEEL COIL|TYRES|COFFEE GRN|FRZ SEAFOOD|FRSH FRUIT|WINE/SPIRITS|PHARMA|COSMETICS|LI-ION BATT|PV MODULES|PAINT/VARNISH|TIMBER SAWN|GLASSWARE|HHG/PERS EFFECTS|MED DEVICES|BICYCLES|PYROTECHNICS|WORKS OF ART','|')) WITH ORDINALITY t(v,n);
CREATE TABLE ops.vsl (imo int PRIMARY KEY, nm text, flag char(2), teu_cap text, blt int);
INSERT INTO ops.vsl SELECT 9900000+i, 'MV '||(ARRAY['AURORA','BOREAL','CALYPSO','DORADO','ELECTRA','FORTUNA','GALATEA','HELIOS'])[1+i%8]||' '||(ARRAY['BAY','EXPRESS','SPIRIT','TRADER','BRIDGE','STAR'])[1+i/8],
 pg_temp.pick_value('flag',i,'PA|PA|LR|LR|MH|MT|SG|HK'), (900+(i*17%41)*530)::text, CASE WHEN i%7=0 THEN -1 ELSE 2001+i%23 END FROM generate_series(1,40) i;
CREATE TABLE ops.bkg (bkg_id int PRIMARY KEY, bkg_no text UNIQUE, shpr int REFERENCES ops.party, cr_id int REFERENCES ops.carrier, md smallint, stat smallint, pol char(5), pod char(5), cmdty int,
 inco text, bk_dt int, gwt_kg numeric(10,1), tt_days int, vsl_ref text, svc text[], ext jsonb, crt_by text);
INSERT INTO ops.bkg SELECT i, 'BK-'||lpad(i::text,7,'0'), 1+pg_temp.hash_integer('shpr',i,370),
 CASE m WHEN 4 THEN 9+i%2 WHEN 7 THEN 11 ELSE 1+pg_temp.hash_integer('cr',i,8) END, m, s, o.locode, p.locode,
 CASE WHEN i%1709=0 THEN 129 WHEN i%2903=0 THEN 130 ELSE 101+least(pg_temp.hash_integer('c1',i,28),pg_temp.hash_integer('c2',i,34)) END,
 pg_temp.pick_value('inco',i,'FOB|FOB|FOB|CIF|EXW|DAP|DDP|FCA|CFR'), to_char(d,'YYYYMMDD')::int, (CASE WHEN m IN (2,4) THEN 0.08 ELSE 1 END)*(2000+pg_temp.hash_integer('wt',i,40000)),
 CASE WHEN s<>60 OR i%17=0 THEN 999 WHEN m=4 THEN 2+i%5 ELSE 18+pg_temp.hash_integer('tt',i,28) END,
 CASE WHEN m<3 THEN 'IMO '||(9900001+pg_temp.hash_integer('vsl',i,40)) END,
 array_remove(ARRAY[CASE WHEN pg_temp.hash_integer('s1',i,4)=0 THEN 'CGO_INS' END,CASE WHEN i%3=0 THEN 'CUST_CLR' END,CASE WHEN i%5=0 THEN 'DOOR_DLV' END,CASE WHEN i%83=0 THEN 'FUMIG' END],NULL),
 jsonb_build_object('chan',pg_temp.pick_value('chan',i,'edi|edi|cust_portal|eml|eml|api_v2'),'bl',jsonb_build_object('rel',pg_temp.pick_value('rel',i,'OBL|SWB|SWB|TLX')),'ntfy',jsonb_build_object('m','notify'||i%6||'@example.net'))
 || CASE WHEN pg_temp.hash_integer('dg',i,14)=0 THEN jsonb_build_object('haz',jsonb_build_object('imdg',pg_temp.pick_value('imdg',i,'3|3|8|9|9|2.1|6.1'),'pg',pg_temp.pick_value('pg',i,'I|II|III'))) ELSE '{}' END,
 'U'||(4101+pg_temp.hash_integer('by',i,20))
FROM (SELECT i, date '2024-01-01'+(i-1)*1080/12000 d, pg_temp.pick_value('md',i,'1|1|1|1|1|1|2|2|4|4|7')::int m,
 CASE WHEN pg_temp.hash_integer('cx',i,25)=0 THEN 85 WHEN pg_temp.hash_integer('cy',i,60)=0 THEN 86 WHEN i>11930 THEN 10 WHEN i>11800 THEN 20 WHEN i>11400 THEN 40 ELSE 60 END s FROM generate_series(1,12000) i) x
JOIN ops.loc o ON o.sort_no=1+pg_temp.hash_integer('pol',i,12) JOIN ops.loc p ON p.sort_no=13+pg_temp.hash_integer('pod',i,12) ORDER BY i;
CREATE TABLE ops.bkg_hist (bkg_id int, seq int, stat smallint, chg_ts bigint, PRIMARY KEY (bkg_id, seq));
INSERT INTO ops.bkg_hist SELECT bkg_id, n, s, extract(epoch FROM to_date(bk_dt::text,'YYYYMMDD'))+32400+(n-1)*172800
FROM ops.bkg, unnest(CASE stat WHEN 10 THEN '{10}' WHEN 20 THEN '{10,20}' WHEN 40 THEN '{10,20,40}' WHEN 60 THEN CASE WHEN bkg_id%9=0 THEN '{10,20,20,40,60}' ELSE '{10,20,40,60}' END::int[] ELSE ARRAY[10,stat::int] END) WITH ORDINALITY t(s,n);
CREATE TABLE ops.cntr (id int PRIMARY KEY, bkg_id int REFERENCES ops.bkg, eq_no text, eq_tp text, vgm text, dem_days smallint);
INSERT INTO ops.cntr SELECT k, bkg_id, 'TSTU'||(1000000+k), CASE WHEN k%997=0 THEN '40FR' WHEN k%1499=0 THEN '20TK' ELSE pg_temp.pick_value('eq',k,'20DV|20DV|20DV|40DV|40DV|40HC|40HC|40HC|40HC|45HC|20RF|40RH|20OT') END,
 (4000+pg_temp.hash_integer('vgm',k,26000))::text, CASE WHEN k%7=0 THEN -1 ELSE greatest(0,pg_temp.hash_integer('dem',k,20)-11) END
FROM ops.bkg, generate_series(1,1+pg_temp.hash_integer('nc',bkg_id,3)) n, LATERAL (SELECT bkg_id*3+n k) x WHERE md=1 AND stat IN (20,40,60);
CREATE TABLE ops.trk_evt (id int PRIMARY KEY, unit text, evt text, ts_ms bigint);
INSERT INTO ops.trk_evt SELECT c.id*4+n, 'TSTU '||substr(eq_no,5,6)||'-'||right(eq_no,1),
 CASE n WHEN 0 THEN 'GATE_IN_FULL' WHEN 1 THEN 'LOADED_ON_VSL' ELSE CASE WHEN c.id%1201=0 THEN 'LOST_OVERBOARD' WHEN c.id%307=0 THEN 'SEAL_MISMATCH' ELSE pg_temp.pick_value('evt',c.id,'DISCH|DISCH|DISCH|GATE_OUT_FULL|GATE_OUT_FULL|MT_RETURN|TS_ARR|TS_DEP|ROLLOVER|CUS_HOLD|CUS_REL|RAIL_DEP|RAIL_ARR|ETA_CHG|VSL_ARR|AVAIL_PU') END END,
 (extract(epoch FROM to_date(bk_dt::text,'YYYYMMDD'))+(n+1)*345600+c.id%80000)*1000
FROM ops.cntr c JOIN ops.bkg b USING (bkg_id), generate_series(0,2) n WHERE stat IN (40,60) ORDER BY 1;
CREATE TABLE ops.cus_entry (ent_id int PRIMARY KEY, file_ref text, lodged text, lane char(1), duty_usd numeric(12,2), resp text);
INSERT INTO ops.cus_entry SELECT bkg_id/3, 'BK'||bkg_id, to_char(to_date(bk_dt::text,'YYYYMMDD')+15,'DD/MM/YYYY'), pg_temp.pick_value('lane',bkg_id,'G|G|G|G|G|G|Y|Y|R'), pg_temp.hash_integer('duty',bkg_id,900000)/100.0,
 json_build_object('exam',json_build_object('typ',pg_temp.pick_value('exam',bkg_id,'none|none|none|none|none|doc|doc|nii_xray|phys')),'declarant',json_build_object('ppt','P0TEST'||(4410+bkg_id%5)))::text FROM ops.bkg WHERE bkg_id%3=0 AND stat=60;
CREATE TABLE ops.cus_ln (ent_id int REFERENCES ops.cus_entry, ln int, hs text, coo char(2), val_usd numeric(12,2), PRIMARY KEY (ent_id, ln));
INSERT INTO ops.cus_ln SELECT ent_id, n, pg_temp.pick_value('hs',ent_id*5+n,'6109.10.00|6403.99.60|8507.60.00|8541.43.00|9403.60.80|9503.00.00|0901.11.00|8708.29.50|3004.90.92'),
 pg_temp.pick_value('coo',ent_id*2+n/3,'CN|CN|CN|VN|VN|IN|KR|TW|JP|TR|BR|TH|MY|ID|BD|KH'), 500+pg_temp.hash_integer('val',ent_id*5+n,4000000)/100.0 FROM ops.cus_entry, generate_series(1,1+ent_id%4) n;
CREATE TABLE ops.claim (id int PRIMARY KEY, job int, rsn smallint, opened date, amt_usd int, paid_usd int, outcome text, narr text);
INSERT INTO ops.claim SELECT row_number() OVER (ORDER BY bkg_id), CASE WHEN bkg_id%10<>0 THEN bkg_id END, 10*(1+pg_temp.hash_integer('rsn',bkg_id,5)), to_date(bk_dt::text,'YYYYMMDD')+45, a, CASE WHEN o='STLD' THEN a*(40+bkg_id%60)/100 ELSE 0 END, o,
 'Claimant reachable at claimant'||bkg_id||'@example.com, threatens legal action'
FROM ops.bkg, LATERAL (SELECT 300+pg_temp.hash_integer('amt',bkg_id,20000) a, pg_temp.pick_value('out',bkg_id,'STLD|STLD|REPUD|PEND|WDRN') o) x WHERE stat=60 AND pg_temp.hash_integer('claim',bkg_id,28)=0;
CREATE TABLE ops.buy_rate (id int PRIMARY KEY, scac text, lane text, eq_tp text, usd int, eff_from date, eff_to date);
INSERT INTO ops.buy_rate SELECT row_number() OVER (ORDER BY c.id,o.sort_no,p.sort_no,v), lower(scac), o.locode||'>'||p.locode, '40HC', 1400+pg_temp.hash_integer(scac||o.locode||p.locode,v,3000), make_date(2024+v,1,1), CASE WHEN v=2 THEN date '9999-12-31' ELSE make_date(2024+v,12,31) END
FROM ops.carrier c, ops.loc o, ops.loc p, generate_series(0,2) v WHERE c.id<=8 AND o.sort_no<=6 AND p.sort_no BETWEEN 13 AND 18;

-- fin: accounting package migrated from a separate vendor.
CREATE TABLE fin.chg_cd (cd text PRIMARY KEY, descr text, sort_no int);
INSERT INTO fin.chg_cd SELECT left(v,3), substr(v,5), n FROM unnest(string_to_array('FRT Base freight|BAF Bunker adj. factor|OTH Terminal handling, origin|DTH Terminal handling, dest.|DOC Documentation|CCL Customs brokerage|DRY Drayage|INS Cargo insurance|DMG Demurrage|DTN Detention|PSS Peak season surch.|ISP Port security (ISPS)|WRS War risk surch.|CHS Chassis usage|STO Storage|ETS EU emissions surch.|VGM Weighing|CGS Congestion surch.','|')) WITH ORDINALITY t(v,n);
CREATE TABLE fin.inv_hdr (inv_id int PRIMARY KEY, debtor text, job_no text, inv_dt date, due_dt date, ccy char(3), tot numeric(12,2), void_dt date);
CREATE TABLE fin.inv_ln (inv_id int, ln int, chg text REFERENCES fin.chg_cd, amt numeric(12,2), PRIMARY KEY (inv_id, ln));
INSERT INTO fin.inv_ln SELECT bkg_id+50000, n, c.cd, CASE n WHEN 1 THEN 900+pg_temp.hash_integer('frt',bkg_id,500000)/100.0 ELSE 25+pg_temp.hash_integer('acc',bkg_id*4+n,60000)/100.0 END
FROM ops.bkg CROSS JOIN generate_series(1,1+pg_temp.hash_integer('nl',bkg_id,4)) n JOIN fin.chg_cd c ON c.sort_no=CASE n WHEN 1 THEN 1 ELSE 2+pg_temp.hash_integer('chg',bkg_id*4+n,17) END WHERE stat IN (40,60) ORDER BY 1,2;
INSERT INTO fin.inv_hdr SELECT inv_id, 'D'||lpad(shpr::text,6,'0'), bkg_no, d, d+30, pg_temp.pick_value('ccy',inv_id,'USD|USD|USD|EUR|EUR|GBP'), total, CASE WHEN inv_id%41=0 THEN d+2 END
FROM (SELECT inv_id, sum(amt) total FROM fin.inv_ln GROUP BY 1) l JOIN ops.bkg ON bkg_id=inv_id-50000, LATERAL (SELECT to_date(bk_dt::text,'YYYYMMDD')+7 d) x ORDER BY 1;
ALTER TABLE fin.inv_ln ADD FOREIGN KEY (inv_id) REFERENCES fin.inv_hdr;
CREATE TABLE fin.rcpt (id int PRIMARY KEY, inv_id int REFERENCES fin.inv_hdr, val_dt int, ccy char(3), amt numeric(12,2), mthd text);
INSERT INTO fin.rcpt SELECT inv_id, CASE WHEN inv_id%97<>0 THEN inv_id END, to_char(inv_dt+5+inv_id%40,'YYYYMMDD')::int, ccy, tot, pg_temp.pick_value('mthd',inv_id,'TT|TT|TT|ACH|SEPA_DD|CHQ|CARD') FROM fin.inv_hdr WHERE void_dt IS NULL AND inv_id%13<>0 AND inv_dt<'2026-11-15';
CREATE TABLE fin.pay_instr (id int PRIMARY KEY, debtor text, brand text, num text, exp text, holder text);
INSERT INTO fin.pay_instr SELECT i, 'D'||lpad((i*3)::text,6,'0'), (ARRAY['VI','MC','AX'])[1+i%3], (ARRAY['4111111111111111','5555555555554444','378282246310005'])[1+i%3], lpad((1+i%12)::text,2,'0')||'/'||(27+i%4), 'Test Holder '||i FROM generate_series(1,90) i;
CREATE TABLE fin.ap_bill (id int PRIMARY KEY, vend text, our_ref int, bill_dt date, amt_usd text, disp_flg smallint);
INSERT INTO fin.ap_bill SELECT bkg_id/2, 'V-'||scac, bkg_id, to_date(bk_dt::text,'YYYYMMDD')+10, round(600+pg_temp.hash_integer('ap',bkg_id,1200000)/100.0,2)::text, (bkg_id%46=0)::int FROM ops.bkg b JOIN ops.carrier c ON c.id=cr_id WHERE stat=60 AND bkg_id%2=0 ORDER BY 1;
CREATE TABLE fin.ar_snap (per int, debtor text, open_usd numeric(12,2), od90_usd numeric(12,2), PRIMARY KEY (per, debtor));
INSERT INTO fin.ar_snap SELECT 202600+m, 'D'||lpad(i::text,6,'0'), 3000+pg_temp.hash_integer('ar',i*12+m,4000000)/100.0, CASE WHEN i%8=0 THEN pg_temp.hash_integer('od',i*12+m,300000)/100.0 ELSE 0 END FROM generate_series(1,12) m, generate_series(1,370) i;

-- wh: warehouse and fleet systems.
CREATE TABLE wh.site (id int PRIMARY KEY, nm text, ctry char(2), bonded boolean, plt_cap int, alrm text);
INSERT INTO wh.site VALUES (1,'DC München-Riem','DE',true,9000,'7391#4408'),(2,'DC R''dam Maasvlakte','NL',true,14000,'5520#1967'),(3,'XD Łódź','PL',false,5000,'8846#2035'),(4,'DC Savannah GA','US',false,12000,'3017#6652'),(5,'CFS L.A. Carson','US',true,8000,'9204#7713'),(6,'DC Köln-Niehl','DE',false,7000,'6638#0491');
CREATE TABLE wh.sku (sku text PRIMARY KEY, client int, stor_cls text, spec jsonb, obsolete smallint);
INSERT INTO wh.sku SELECT 'SKU-'||lpad(i::text,5,'0'), (ARRAY[17,42,88,201,260,12,55,310])[1+pg_temp.hash_integer('client',i,8)], pg_temp.pick_value('cls',i,'AMB|AMB|AMB|CHL|FRZ|HAZ|HVAL'),
 jsonb_build_object('pk',jsonb_build_object('typ',pg_temp.pick_value('pk',i,'ctn|ctn|drum|bag|crate'),'stk',i%4<>0),'wt_g',100+pg_temp.hash_integer('g',i,20000)), (i%19=0)::int FROM generate_series(1,500) i;
CREATE TABLE wh.stk_snap (snap_dt int, site_id int REFERENCES wh.site, item int, qty int, plts int, PRIMARY KEY (snap_dt, site_id, item));
INSERT INTO wh.stk_snap SELECT to_char(make_date(2026,m,1)+interval '1 month -1 day','YYYYMMDD')::int, 1+(i+n*2)%6, i, pg_temp.hash_integer('qty'||n,i*12+m,3000), 1+pg_temp.hash_integer('qty'||n,i*12+m,3000)/60 FROM generate_series(1,12) m, generate_series(1,500) i, generate_series(0,1) n;
CREATE TABLE wh.truck (id int PRIMARY KEY, reg text, mk text, fuel text, depot int REFERENCES wh.site, odo_km int, disposed date);
INSERT INTO wh.truck SELECT i, 'TS-FW '||(1000+i), pg_temp.pick_value('mk',i,'M-Benz|M-Benz|Volvo|Scania|MAN|DAF'), pg_temp.pick_value('fuel',i,'DSL|DSL|DSL|LNG|BEV'), CASE WHEN i%15<>0 THEN 1+i%6 END, CASE WHEN i%8=0 THEN -1 ELSE 40000+pg_temp.hash_integer('odo',i,700000) END, CASE WHEN i>54 THEN date '2024-12-15' ELSE date '9999-12-31' END FROM generate_series(1,60) i;
CREATE TABLE wh.drv (id int PRIMARY KEY, nm text, dl text, nino text, med text, endo text[], hr jsonb);
INSERT INTO wh.drv SELECT i, (ARRAY['Łukasz','Jürgen','Oleksandr','Mehmet','François','Dwayne','Ioana'])[1+i%7]||' '||(ARRAY['Wójcik','Weiß','Tkachenko','Öztürk','Lefèvre','Carter','Munteanu','de Vries','Kovač','Ibáñez'])[1+(i-1)/7], 'DLTEST'||(880000+i*13), 'QQ'||(120000+i*7)||'C',
 (ARRAY['type 2 diabetes','sleep apnoea','hypertension',NULL,NULL])[1+i%5], array_remove(ARRAY['CE',CASE WHEN i%3=0 THEN 'ADR' END,CASE WHEN i%8=0 THEN 'ADR-TANK' END],NULL),
 jsonb_build_object('ctr',pg_temp.pick_value('ctr',i,'perm|perm|agency'),'nok',jsonb_build_object('p','+44 7700 9009'||(10+i)),'addr',i||' Example Lane, Testville') FROM generate_series(1,70) i;
CREATE TABLE wh.trip (id int PRIMARY KEY, trk int REFERENCES wh.truck, drv_id int REFERENCES wh.drv, dep_ts int, km int, mt_km int, late_min int);
COMMENT ON COLUMN wh.trip.mt_km IS 'empty running, included in km';
INSERT INTO wh.trip SELECT i, 1+pg_temp.hash_integer('trk',i,54), CASE WHEN i%29<>0 THEN 1+pg_temp.hash_integer('drv',i,64) END, 1735711200+i*7800, k, k*pg_temp.hash_integer('mt',i,45)/100, greatest(0,pg_temp.hash_integer('late',i,200)-150) FROM generate_series(1,8000) i, LATERAL (SELECT 30+pg_temp.hash_integer('km',i,600) k) x;
CREATE TABLE wh.fuel_txn (id int PRIMARY KEY, plate text, txn_dt text, ltr numeric(6,1), eur numeric(8,2), crd text);
INSERT INTO wh.fuel_txn SELECT i, 'TSFW'||(1000+t.id), to_char(date '2025-01-01'+i*729/4000,'YYYY-MM-DD'), l, l*1.63, '7000-0000-TEST-'||(2200+t.id%4) FROM generate_series(1,4000) i JOIN wh.truck t ON t.id=1+pg_temp.hash_integer('ft',i,54), LATERAL (SELECT 90+pg_temp.hash_integer('ltr',i,3500)/10.0 l) x WHERE t.fuel='DSL' ORDER BY 1;

CREATE VIEW ops.v_open_bkg AS SELECT b.bkg_no, p.legal_nm, b.pol, b.pod, l.descr sts, b.bk_dt FROM ops.bkg b JOIN ops.party p ON p.pty_id=b.shpr JOIN ops.cd_lkp l ON l.grp='BKST' AND l.cd=b.stat WHERE b.stat<60;
CREATE VIEW fin.v_inv_chg AS SELECT h.inv_id, h.debtor, h.inv_dt, h.ccy, h.tot, l.chg, l.amt FROM fin.inv_hdr h JOIN fin.inv_ln l USING (inv_id) WHERE h.void_dt IS NULL;
CREATE VIEW wh.v_drv_act AS SELECT d.id, d.nm, d.dl ref, count(t.id) trips FROM wh.drv d LEFT JOIN wh.trip t ON t.drv_id=d.id GROUP BY d.id;
ANALYZE;
