-- A store in format 1, of simulated sessions. It stands for data that users have: never change it.
BEGIN TRANSACTION;
CREATE TABLE attempts (
    id INTEGER PRIMARY KEY,
    block INTEGER NOT NULL REFERENCES blocks ON DELETE CASCADE,
    trial INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    track INTEGER NOT NULL,
    value REAL,
    catch INTEGER NOT NULL,
    target INTEGER,
    presentation TEXT,
    sha256 TEXT,
    at TEXT,
    status TEXT NOT NULL,
    response INTEGER,
    key TEXT,
    answered_by TEXT,
    response_time_s REAL,
    onset_s REAL,
    late_s REAL,
    underruns INTEGER,
    dose REAL,
    reason TEXT,
    threshold REAL,
    low REAL,
    high REAL,
    false_alarm_rate REAL,
    UNIQUE (block, trial, attempt)
);
INSERT INTO "attempts" VALUES(1,1,1,1,1,40.0,0,1,'f730cc0dba983524','6e334929bf6b3d2319c80916a334c1161a5d9483791fa039e04306d4c4f86df6','2027-01-02T13:27:30.641+00:00','scored',1,'1','simulated',0.1,6.27183148802594678293e+03,0.0,0,3.54959991699188e-09,NULL,9.81726769281109667986e+00,-4.91005054011370045685e+00,3.22345570881554692736e+01,NULL);
INSERT INTO "attempts" VALUES(2,1,2,1,1,13.0,0,1,'7339f2a6f59eccbb','544a14662a953abe954f57ea0c5fdaf6135761e8ad03dcf30379f94556134b64','2027-01-02T13:27:30.653+00:00','scored',0,NULL,NULL,NULL,6.27410697862729921326e+03,0.0,0,7.08238313928297423191e-12,NULL,1.83985644973637292309e+01,3.14915981356269636393e+00,3.76936539793755400742e+01,NULL);
INSERT INTO "attempts" VALUES(3,1,3,1,1,21.0,0,1,'039edbb62b7fdcd8','cb4e6ec6c1d2ca7ca13b8f0dc45246beb993c0ed78c27ec407e507845fbfe9d5','2027-01-02T13:27:30.662+00:00','scored',1,'1','simulated',0.1,6.27876904026500687891e+03,0.0,0,4.46868165657260884519e-11,NULL,1.42363797161396963275e+01,1.57202002592878287146e+00,2.43169517630320122228e+01,NULL);
INSERT INTO "attempts" VALUES(4,1,4,1,1,NULL,1,1,'508941cb51182d82','fc42ef738511593705d0f1d62176d8a383d3d2f5ede2ec0101f14132a01b7aa7','2027-01-02T13:27:30.669+00:00','scored',0,NULL,NULL,NULL,6.28074634090938343448e+03,0.0,0,0.0,NULL,1.42306405428570972304e+01,1.58134176517251390237e+00,2.42776889256790902034e+01,0.0);
INSERT INTO "attempts" VALUES(5,1,5,1,1,13.0,0,1,'0176b52f19650a5b','544a14662a953abe954f57ea0c5fdaf6135761e8ad03dcf30379f94556134b64','2027-01-02T13:27:30.681+00:00','scored',0,NULL,NULL,NULL,6.28391209257971422629e+03,0.0,0,7.08238313928297423191e-12,NULL,1.67527256093067720144e+01,8.85818315871240535841e+00,2.57623961261217750964e+01,0.0);
INSERT INTO "attempts" VALUES(6,1,6,1,1,17.0,0,1,'e93fe1f2d551d1f7','3405b06f5ee128ec0c627d49ff44ce06df1e7d37f38e8186eb6ce8d3f6cef1ab','2027-01-02T13:27:30.689+00:00','scored',0,NULL,NULL,NULL,6.28783889822102173621e+03,0.0,0,1.77901430424401905041e-11,NULL,1.90244320560495907557e+01,1.21039886066735125069e+01,2.85912065896391744948e+01,0.0);
INSERT INTO "attempts" VALUES(7,1,7,1,1,21.0,0,1,'a4169b0e55b47017','cb4e6ec6c1d2ca7ca13b8f0dc45246beb993c0ed78c27ec407e507845fbfe9d5','2027-01-02T13:27:30.697+00:00','scored',0,NULL,NULL,NULL,6.29127790778264898118e+03,0.0,0,4.46868165657260884519e-11,NULL,2.18580111091983866336e+01,1.47014649439151199317e+01,3.41925538686116539102e+01,0.0);
INSERT INTO "attempts" VALUES(8,1,8,1,1,25.0,0,1,'88f77eb1c7928271','c7427845e3fa5219ce4d2edd6f9b1801ad8ee712faba6771c9541c0fff543444','2027-01-02T13:27:30.704+00:00','scored',1,'1','simulated',0.1,6.29477768695114627906e+03,0.0,0,1.12248213367905970124e-10,NULL,2.04276424197605166455e+01,1.41616984785499049341e+01,2.67362889983963327713e+01,0.0);
INSERT INTO "attempts" VALUES(9,2,1,1,1,300.0,0,2,'c3aede562fa8d868','572b297da3ea485896e1bdb9cd011fd8107107bdb889ef01d3182520497edc9c','2027-01-02T13:27:30.759+00:00','scored',1,'2','simulated',1.5,6.29648996409314622721e+03,0.0,0,2.60866593445090517132e-07,NULL,7.19047925295206535878e+00,2.9991829682455045658e-01,1.77724929509202382864e+02,NULL);
INSERT INTO "attempts" VALUES(10,2,2,1,1,9.31708269009331,0,1,'61005ffe4bbff4dd','4e9394c127c5fe1c596f846f03e7fac30b1281b8cd0564ea4717c3addc29f300','2027-01-02T13:27:30.772+00:00','scored',1,'1','simulated',1.5,6.29873996409314622704e+03,0.0,0,2.47935679255493702111e-07,NULL,4.07106025372059,2.65651042035652817929e-01,1.30225073506556924488e+02,NULL);
INSERT INTO "attempts" VALUES(11,2,3,1,1,6.43978399631431575045e+00,0,1,'64c5d06449695cfb','64facc14b57cf4f1db03df63b810760867fe7253aea585761f9b4bf2c661d7c2','2027-01-02T13:27:30.781+00:00','scored',1,'1','simulated',1.5,6.30098996409314622731e+03,0.0,0,2.47771145333951e-07,NULL,2.56936290745843676219e+00,2.44467334851050460686e-01,8.15245229580967105658e+01,NULL);
INSERT INTO "attempts" VALUES(12,2,4,1,1,4.134099462523441737e+00,0,3,'f94fac63bef23926','acfe6820efb4645e4469000e4c71d62cbda2cd485377656e9a0a0b2a1031f5fe','2027-01-02T13:27:30.788+00:00','scored',1,'3','simulated',1.5,6.30323996409314622714e+03,0.0,0,2.47638692889850177457e-07,NULL,1.77706945842976193894e+00,2.28219625873933684712e-01,4.07417351069394229057e+01,NULL);
INSERT INTO "attempts" VALUES(13,2,5,1,1,2.85740810116856946976e+00,0,1,'0fcb2f88f6c7d3db','92f84a83681451dbad79de46aef9cd888a911fc365efaee7b3049c85cad42967','2027-01-02T13:27:30.795+00:00','scored',1,'1','simulated',1.5,6.3054899640931462274e+03,0.0,0,2.47565144396352920992e-07,NULL,1.32298711251984224546e+00,2.14610332239012213673e-01,1.64331441959414092934e+01,NULL);
INSERT INTO "attempts" VALUES(14,2,6,1,1,1.8343486834359550297e+00,0,3,'472dde07dd3c526a','19e42cddcbfcb2b7ed8bf2ed2d9bf1f3ffed87c74565087b97b88a871bc44243','2027-01-02T13:27:30.801+00:00','scored',0,'1','simulated',1.5,6.30773996409314622723e+03,0.0,0,2.47506054286306139441e-07,NULL,2.92104971103738941806e+00,4.09696706963126711098e-01,5.20698009991277928083e+01,NULL);
INSERT INTO "attempts" VALUES(15,2,7,1,1,4.79230423357228740854e+00,0,2,'bcfc5ff2430627ef','f1dd8f40714793696bc54d249abede3c64abe6b7f1caf995fe66cda6f4380c97','2027-01-02T13:27:30.807+00:00','scored',1,'2','simulated',1.5,6.30998996409314622706e+03,0.0,0,2.4767659184990404508e-07,NULL,2.3261602113478483389e+00,3.82461427060827696688e-01,2.30899203437344802125e+01,NULL);
INSERT INTO "attempts" VALUES(16,2,8,1,1,3.07647933030035458656e+00,0,2,'f396aa762a1339b2','5b48a9f00373799f613ef0f566469187d4deb6ae1721477c4079eeb62ef6e348','2027-01-02T13:27:30.812+00:00','scored',1,'2','simulated',1.5,6.31223996409314622732e+03,0.0,0,2.47577756698654966624e-07,NULL,1.90316156642034650658e+00,3.51743586038841704599e-01,1.21801838506016650858e+01,NULL);
INSERT INTO "attempts" VALUES(17,3,1,1,1,300.0,0,3,'fd1f57c928ee4940','a0a964574cacc0d5151e24554376d67d7e4ff5de1f460558e186d33ec87d4db8','2027-01-02T13:27:30.827+00:00','scored',1,'3','simulated',1.5,6.31449884407614626989e+03,0.0,0,2.60866531391942627635e-07,NULL,7.19047925295206535878e+00,2.9991829682455045658e-01,1.77724929509202382864e+02,NULL);
INSERT INTO "attempts" VALUES(18,3,2,1,1,9.31708269009331,0,3,'ebca1798631e5c6c','9342a6b0ee6a7068c6cadcfe3e2ac36ae4ef8f219198d8b37fefa2bf9ee55d1f','2027-01-02T13:27:30.833+00:00','scored',1,'3','simulated',1.5,6.31674884407614626972e+03,0.0,0,2.47935679255493649181e-07,NULL,4.07106025372059,2.65651042035652817929e-01,1.30225073506556924488e+02,NULL);
INSERT INTO "attempts" VALUES(19,3,3,1,1,6.43978399631431575045e+00,0,1,'b0f2c1811c1f5e9a','64facc14b57cf4f1db03df63b810760867fe7253aea585761f9b4bf2c661d7c2','2027-01-02T13:27:30.840+00:00','scored',1,'1','simulated',1.5,6.31899884407614626999e+03,0.0,0,2.47771145333951e-07,NULL,2.56936290745843676219e+00,2.44467334851050460686e-01,8.15245229580967105658e+01,NULL);
CREATE TABLE blocks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    number INTEGER NOT NULL,
    item INTEGER NOT NULL,
    step TEXT NOT NULL,
    kind TEXT NOT NULL,
    role TEXT NOT NULL,
    settings TEXT NOT NULL,
    state TEXT NOT NULL,
    added INTEGER NOT NULL,
    excluded TEXT,
    UNIQUE (session, number)
);
INSERT INTO "blocks" VALUES(1,1,1,0,'audiogram','audiogram','test','{"method":"bayes","frequencies":[1000],"ear":"left","masking":false,"masking_level":50.0,"ceiling":110.0,"catch_rate":0.1,"precision":3.4,"min_tones":0,"max_tones":null,"blocks":1,"timeout_s":1.5,"instructions":"You will hear groups of three beeps, high or low, in either ear. Many are very faint.\nPress 1 as soon as you hear them. When you hear none, just wait.","question":"Press 1 when you hear the beeps.","seed":0}','done',0,NULL);
INSERT INTO "blocks" VALUES(2,2,1,0,'pitch-tone','adaptive','test','{}','done',0,NULL);
INSERT INTO "blocks" VALUES(3,2,2,0,'pitch-tone','adaptive','test','{}','open',0,NULL);
CREATE TABLE notes (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    at TEXT NOT NULL,
    by TEXT NOT NULL,
    text TEXT NOT NULL
);
INSERT INTO "notes" VALUES(2,'2027-01-02T13:27:30.931+00:00','experimenter','a note');
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    subject TEXT NOT NULL REFERENCES subjects ON DELETE CASCADE,
    age REAL,
    started TEXT NOT NULL,
    title TEXT NOT NULL,
    booth TEXT NOT NULL,
    booth_info TEXT,
    simulated INTEGER NOT NULL,
    listener TEXT,
    plan TEXT,
    seed INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    holder TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    version TEXT NOT NULL,
    source TEXT UNIQUE
);
INSERT INTO "sessions" VALUES(1,'Zoë',30.0,'2027-01-02T13:27:30.343+00:00','audiogram','virtual','{"name":"virtual","device":"virtual","rate_hz":48000,"virtual":true,"calibration":{"id":"virtual","date":"","headphones":"virtual TDH-39","retspl":[[125.0,45.0],[250.0,25.5],[500.0,11.5],[750.0,7.5],[1000.0,7.0],[1500.0,6.5],[2000.0,9.0],[3000.0,10.0],[4000.0,9.5],[6000.0,15.5],[8000.0,13.0]],"range_hz":null},"ceiling_db_spl":90.0,"floor_db_spl":-56.63859731166835,"bits":32,"has_clock":true}',1,'{"threshold":20,"named":{},"pace_s":0.0}','{"title":"audiogram","description":"","order":"fixed","steps":[{"items":[{"step":"audiogram","kind":"audiogram","setups":[{"blocks":1,"feedback":false,"practice":0,"layout":"plain","isi_ms":500.0,"pause_ms":500.0,"timeout_s":1.5,"rove_db":0.0,"instructions":"You will hear groups of three beeps, high or low, in either ear. Many are very faint.\nPress 1 as soon as you hear them. When you hear none, just wait.","question":"Press 1 when you hear the beeps.","masker":"none","masker_level":40.0,"masker_ear":"same","masker_low_hz":20.0,"masker_high_hz":20000.0,"experiment":"audiogram","unit":"dB HL","procedure":{"low":-20.0,"high":110.0,"method":"bayes","task":"yes-no","scale":"linear","function":null,"slope":null,"lapse":null,"p_target":0.5,"start":null,"trials":6,"catch_rate":null,"catch":"silent","repeat_first":false,"hypotheses":null,"midpoints":null,"seed":0,"min_trials":null,"stop_width":null,"stop_variance":null,"prior_mean":null,"prior_sd":null,"down":null,"up":null,"steps":null,"step_kind":null,"step_reversals":null,"reversals":null,"last_reversals":null,"min_step":null,"max_step":null,"wald":null,"series":null,"values":null},"parameters":{"ear":"left","frequency":1000},"file":null,"code":null,"player":null,"description":"","sha256":{}}],"conditions":["ear=left, frequency=1000"],"settings":{"method":"bayes","frequencies":[1000],"ear":"left","masking":false,"masking_level":50.0,"ceiling":110.0,"catch_rate":0.1,"precision":3.4,"min_tones":0,"max_tones":null,"blocks":1,"timeout_s":1.5,"instructions":"You will hear groups of three beeps, high or low, in either ear. Many are very faint.\nPress 1 as soon as you hear them. When you hear none, just wait.","question":"Press 1 when you hear the beeps.","seed":0},"rules":{"sensation_level":null,"train":null,"agree":null,"check":0,"screen":null,"carry_prior":false},"block_s":19.200000000000003,"breaks":[]}],"rest":null,"order":"fixed","fixed":false}]}',1,0,'4d4e42303f090869a4f007fd99fb8bee','done','','0.1.0',NULL);
INSERT INTO "sessions" VALUES(2,'Zoë',30.0,'2027-01-02T13:27:30.732+00:00','visit','virtual','{"name":"virtual","device":"virtual","rate_hz":48000,"virtual":true,"calibration":{"id":"virtual","date":"","headphones":"virtual TDH-39","retspl":[[125.0,45.0],[250.0,25.5],[500.0,11.5],[750.0,7.5],[1000.0,7.0],[1500.0,6.5],[2000.0,9.0],[3000.0,10.0],[4000.0,9.5],[6000.0,15.5],[8000.0,13.0]],"range_hz":null},"ceiling_db_spl":90.0,"floor_db_spl":-56.63859731166835,"bits":32,"has_clock":true}',1,'{"threshold":5,"named":{},"pace_s":0.0}','{"title":"visit","description":"","order":"fixed","steps":[{"items":[{"step":"pitch-tone","kind":"adaptive","setups":[{"blocks":2,"feedback":true,"practice":0,"layout":"plain","isi_ms":500.0,"pause_ms":500.0,"timeout_s":null,"rove_db":0.0,"instructions":"The lights mark 3 moments to listen, one after another. Press the number of the higher sound: 1, 2 or 3. If you are not sure, guess.","question":"Which was the higher sound?","masker":"none","masker_level":40.0,"masker_ear":"same","masker_low_hz":20.0,"masker_high_hz":20000.0,"experiment":"pitch-tone","unit":"Hz","procedure":{"low":0.2,"high":300.0,"method":"bayes","task":"3afc","scale":"log","function":"logistic","slope":4.0,"lapse":0.0,"p_target":0.728713553878169,"start":300.0,"trials":8,"catch_rate":0.0,"catch":"silent","repeat_first":false,"hypotheses":100,"midpoints":null,"seed":0,"min_trials":8,"stop_width":null,"stop_variance":null,"prior_mean":null,"prior_sd":null,"down":null,"up":null,"steps":null,"step_kind":null,"step_reversals":null,"reversals":null,"last_reversals":null,"min_step":null,"max_step":null,"wald":null,"series":null,"values":null},"parameters":{"frequency":1000.0,"duration":250.0,"level":65.0,"ramp":10.0,"frequency_rove":0.0,"ear":"both"},"file":null,"code":null,"player":null,"description":"The smallest change in the pitch of a pure tone that can be heard.","sha256":{}}],"conditions":[""],"settings":{},"rules":{"sensation_level":null,"train":null,"agree":null,"check":0,"screen":null,"carry_prior":false},"block_s":23.6,"breaks":[]}],"rest":null,"order":"fixed","fixed":false}]}',2,0,'bc09d0e224f7178d47b3d3bce8ec6deb','stopped','','0.1.0',NULL);
CREATE TABLE subjects (
    id TEXT PRIMARY KEY NOT NULL,
    token TEXT NOT NULL,  -- Random: what a booth keeps the noise dose under.
    name TEXT NOT NULL,
    sex TEXT NOT NULL,
    age REAL,
    note TEXT NOT NULL
);
INSERT INTO "subjects" VALUES('Zoë','f603f79da32b08f1e9401da98a3e496309e8895edf01ba25091d3b7c2d59816f','A Name','',30.0,'');
CREATE TABLE tracks (
    block INTEGER NOT NULL REFERENCES blocks ON DELETE CASCADE,
    number INTEGER NOT NULL,
    experiment TEXT NOT NULL,
    condition TEXT NOT NULL,
    unit TEXT NOT NULL,
    offset_db REAL NOT NULL,
    setup TEXT,
    estimate TEXT,
    PRIMARY KEY (block, number)
);
INSERT INTO "tracks" VALUES(1,1,'audiogram','ear=left, frequency=1000','dB HL',0.0,'{"blocks":1,"feedback":false,"practice":0,"layout":"plain","isi_ms":500.0,"pause_ms":500.0,"timeout_s":1.5,"rove_db":0.0,"instructions":"You will hear groups of three beeps, high or low, in either ear. Many are very faint.\nPress 1 as soon as you hear them. When you hear none, just wait.","question":"Press 1 when you hear the beeps.","masker":"none","masker_level":40.0,"masker_ear":"same","masker_low_hz":20.0,"masker_high_hz":20000.0,"experiment":"audiogram","unit":"dB HL","procedure":{"low":-20.0,"high":83.0,"method":"bayes","task":"yes-no","scale":"linear","function":null,"slope":null,"lapse":null,"p_target":0.5,"start":null,"trials":6,"catch_rate":null,"catch":"silent","repeat_first":false,"hypotheses":null,"midpoints":null,"seed":7488788291407606247,"min_trials":null,"stop_width":null,"stop_variance":null,"prior_mean":null,"prior_sd":null,"down":null,"up":null,"steps":null,"step_kind":null,"step_reversals":null,"reversals":null,"last_reversals":null,"min_step":null,"max_step":null,"wald":null,"series":null,"values":null},"parameters":{"ear":"left","frequency":1000,"retspl":7.0},"file":null,"code":null,"player":null,"description":"","sha256":{}}','{"threshold":20.427642419760517,"low":14.161698478549905,"high":26.736288998396333,"p_target":0.5,"slope":null,"false_alarm_rate":0.0,"flags":[],"messages":[]}');
INSERT INTO "tracks" VALUES(2,1,'pitch-tone','','Hz',0.0,'{"blocks":2,"feedback":true,"practice":0,"layout":"plain","isi_ms":500.0,"pause_ms":500.0,"timeout_s":null,"rove_db":0.0,"instructions":"The lights mark 3 moments to listen, one after another. Press the number of the higher sound: 1, 2 or 3. If you are not sure, guess.","question":"Which was the higher sound?","masker":"none","masker_level":40.0,"masker_ear":"same","masker_low_hz":20.0,"masker_high_hz":20000.0,"experiment":"pitch-tone","unit":"Hz","procedure":{"low":0.2,"high":300.0,"method":"bayes","task":"3afc","scale":"log","function":"logistic","slope":4.0,"lapse":0.0,"p_target":0.728713553878169,"start":300.0,"trials":8,"catch_rate":0.0,"catch":"silent","repeat_first":false,"hypotheses":100,"midpoints":null,"seed":4323931998564421596,"min_trials":8,"stop_width":null,"stop_variance":null,"prior_mean":null,"prior_sd":null,"down":null,"up":null,"steps":null,"step_kind":null,"step_reversals":null,"reversals":null,"last_reversals":null,"min_step":null,"max_step":null,"wald":null,"series":null,"values":null},"parameters":{"frequency":1000.0,"duration":250.0,"level":65.0,"ramp":10.0,"frequency_rove":0.0,"ear":"both"},"file":null,"code":null,"player":null,"description":"The smallest change in the pitch of a pure tone that can be heard.","sha256":{}}','{"threshold":1.9031615664203465,"low":0.3517435860388417,"high":12.180183850601665,"p_target":0.728713553878169,"slope":null,"false_alarm_rate":null,"flags":[],"messages":[]}');
INSERT INTO "tracks" VALUES(3,1,'pitch-tone','','Hz',0.0,'{"blocks":2,"feedback":true,"practice":0,"layout":"plain","isi_ms":500.0,"pause_ms":500.0,"timeout_s":null,"rove_db":0.0,"instructions":"The lights mark 3 moments to listen, one after another. Press the number of the higher sound: 1, 2 or 3. If you are not sure, guess.","question":"Which was the higher sound?","masker":"none","masker_level":40.0,"masker_ear":"same","masker_low_hz":20.0,"masker_high_hz":20000.0,"experiment":"pitch-tone","unit":"Hz","procedure":{"low":0.2,"high":300.0,"method":"bayes","task":"3afc","scale":"log","function":"logistic","slope":4.0,"lapse":0.0,"p_target":0.728713553878169,"start":300.0,"trials":8,"catch_rate":0.0,"catch":"silent","repeat_first":false,"hypotheses":100,"midpoints":null,"seed":7458319158525380474,"min_trials":8,"stop_width":null,"stop_variance":null,"prior_mean":null,"prior_sd":null,"down":null,"up":null,"steps":null,"step_kind":null,"step_reversals":null,"reversals":null,"last_reversals":null,"min_step":null,"max_step":null,"wald":null,"series":null,"values":null},"parameters":{"frequency":1000.0,"duration":250.0,"level":65.0,"ramp":10.0,"frequency_rove":0.0,"ear":"both"},"file":null,"code":null,"player":null,"description":"The smallest change in the pitch of a pure tone that can be heard.","sha256":{}}','{"threshold":2.5693629074584368,"low":0.24446733485105046,"high":81.52452295809671,"p_target":0.728713553878169,"slope":null,"false_alarm_rate":null,"flags":[],"messages":[]}');
CREATE INDEX sessions_by_subject ON sessions (subject);
CREATE INDEX notes_by_session ON notes (session);
CREATE UNIQUE INDEX one_scored_row_a_trial ON attempts (block, trial) WHERE status = 'scored';
CREATE TRIGGER raw_trials_never_change
BEFORE UPDATE OF
    block, trial, attempt, track, value, catch, target, status, response, key, answered_by,
    response_time_s
ON attempts WHEN old.status != 'pending'
BEGIN
    SELECT RAISE(ABORT, 'a recorded trial cannot be changed');
END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('sessions',2);
INSERT INTO "sqlite_sequence" VALUES('blocks',3);
COMMIT;
PRAGMA user_version = 1;
