BEGIN TRANSACTION;
CREATE TABLE board_pages (
	board TEXT NOT NULL, 
	address TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	changed_on DATE NOT NULL, 
	PRIMARY KEY (board, address), 
	FOREIGN KEY(board) REFERENCES boards (name)
);
INSERT INTO "board_pages" VALUES('translation','index.html','f728834647fbef804c9df739673c862924a900617012f45cd800d9ac00b8903e','2025-04-10');
INSERT INTO "board_pages" VALUES('translation','all.html','1b7110352bd5c3bf2fed5c9ea757337966a8a4b9175536ac992c720518fcc53f','2025-04-10');
INSERT INTO "board_pages" VALUES('translation','methodology.html','c1aa3cda201c5cd9ed0a6bbf543af8b8cc8e68f317ce607f5280492b57095347','2025-04-10');
INSERT INTO "board_pages" VALUES('translation','months/2025-03.html','b747310647a4a39bb689ed0d9dcd2478e1e54ff14e7b11f02aefc8d2bcbcd686','2025-04-10');
INSERT INTO "board_pages" VALUES('translation','results/default--en--de--chat/index.html','b8e6d7338902c076030c6a353da9c45a6afb9ffa4cbdfc1a1e0f095ec117368b','2025-04-10');
INSERT INTO "board_pages" VALUES('translation','results/default--en--de--chat/2025-03.html','4b3221e35b66c0b1834cbec6d0aed9acb114c2f6601aa7877874ef04f3ef0bfc','2025-04-10');
CREATE TABLE boards (
	name TEXT NOT NULL, 
	suite TEXT NOT NULL, 
	by_columns TEXT NOT NULL, 
	head TEXT, 
	PRIMARY KEY (name)
);
INSERT INTO "boards" VALUES('translation','translation','["source_language","target_language","mode"]','58d8ea18ae9ee68aa514f923ed33173953059722240f723e4fb7875113c79d47');
CREATE TABLE cases (
	run_id TEXT NOT NULL, 
	id TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	repeats INTEGER NOT NULL, 
	slices TEXT NOT NULL, 
	checks TEXT NOT NULL, 
	answer_key TEXT NOT NULL, 
	audio TEXT, 
	tags TEXT NOT NULL, 
	messages TEXT NOT NULL, 
	cells TEXT NOT NULL, 
	PRIMARY KEY (run_id, id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "cases" VALUES('20270102-121200-ac6b30','train:en:de:chat',0,1,'["source_language=en","target_language=de","mode=chat"]','["translation"]','660a67c7ede979a2',NULL,'[]','[]','{"segment":"train","source_language":"en","target_language":"de","mode":"chat","source_name":"English","target_name":"German","input":"The train is late.","expected":"Der Zug hat Verspätung."}');
INSERT INTO "cases" VALUES('20270102-121200-ac6b30','bill:en:de:chat',1,1,'["source_language=en","target_language=de","mode=chat"]','["translation"]','c0776feb9d0762e1',NULL,'[]','[]','{"segment":"bill","source_language":"en","target_language":"de","mode":"chat","source_name":"English","target_name":"German","input":"The bill is paid.","expected":"Die Rechnung ist bezahlt."}');
INSERT INTO "cases" VALUES('20270102-121202-af3cc8','right',0,1,'[]','["capital"]','d3c06508842d8c10',NULL,'[]','[]','{"id":"right","input":"Столиця України?","expected":"Київ","says":"Київ","words":"one"}');
INSERT INTO "cases" VALUES('20270102-121202-af3cc8','wrong',1,1,'[]','["capital"]','a9998057137b01a1',NULL,'[]','[{"role":"user","content":"Capital of Peru?"},{"role":"assistant","content":"Lima"}]','{"id":"wrong","messages":[{"role":"user","content":"Capital of Peru?"},{"role":"assistant","content":"Lima"}],"input":"And of Chile?","expected":"Santiago","says":"Valparaíso","words":"one"}');
INSERT INTO "cases" VALUES('20270102-121202-af3cc8','killed',2,1,'[]','["capital"]','7cbc01ce9b8f7bd2',NULL,'[]','[]','{"id":"killed","input":"Capital of Laos?","expected":"Vientiane","says":"Vientiane","words":"one"}');
INSERT INTO "cases" VALUES('20270102-121202-af3cc8','unasked',3,1,'[]','["capital"]','b68846f14bbdc2b1',NULL,'[]','[]','{"id":"unasked","input":"Capital of Mali?","expected":"Bamako","says":"Bamako","words":"one"}');
CREATE TABLE earlier_trials (
	id INTEGER NOT NULL, 
	run_id TEXT NOT NULL, 
	case_id TEXT NOT NULL, 
	target TEXT NOT NULL, 
	repeat INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	marks TEXT NOT NULL, 
	decision TEXT, 
	score DOUBLE, 
	error_kind TEXT, 
	error_message TEXT, 
	model TEXT, 
	seconds DOUBLE NOT NULL, 
	input_tokens BIGINT, 
	output_tokens BIGINT, 
	cost DOUBLE, 
	judge_usage TEXT, 
	grades TEXT NOT NULL, 
	call TEXT NOT NULL, 
	reply TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE editions (
	board TEXT NOT NULL, 
	month TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	hash TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (board, month), 
	UNIQUE (board, number), 
	FOREIGN KEY(board) REFERENCES boards (name)
);
INSERT INTO "editions" VALUES('translation','2025-03',1,'58d8ea18ae9ee68aa514f923ed33173953059722240f723e4fb7875113c79d47','{"format":1,"suite":"translation","month":"2025-03","by":["source_language","target_language","mode"],"sealed_on":"2025-04-10","previous":null,"runs":[{"id":"simulated","at":"2025-03-04T00:00:00Z","cause":null,"imported":true,"judges":[],"checks":[],"prompt":null,"references":null,"instructions":null,"max_errors":null}],"rows":[{"series":["default",["en","de","chat"],"score"],"figures":{"n":3,"errors":0,"median":85.0,"mean":85.0,"interval":[0.0,100.0],"min":70.0,"max":100.0,"p10":73.0,"p90":97.0},"judges":[{"name":"a-judge","share":1.0,"figures":{"n":3,"errors":0,"median":85.0,"mean":85.0,"interval":[0.0,100.0],"min":70.0,"max":100.0,"p10":73.0,"p90":97.0}}],"weeks":[{"week":"2025-W10","run":"simulated","figures":{"n":3,"errors":0,"median":85.0,"mean":85.0,"interval":[0.0,100.0],"min":70.0,"max":100.0,"p10":73.0,"p90":97.0},"judges":["a-judge"]}],"histogram":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,0,0,1,0,1]}],"samples":[{"run":"simulated","series":["default",["en","de","chat"],"score"],"scores":[["",70.0,"a-judge",null],["",85.0,"a-judge",null],["",100.0,"a-judge",null]]}]}');
CREATE TABLE imported_runs (
	board TEXT NOT NULL, 
	run TEXT NOT NULL, 
	month TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (board, run), 
	FOREIGN KEY(board) REFERENCES boards (name)
);
INSERT INTO "imported_runs" VALUES('translation','simulated','2025-03','d41b172ae57d640e8d1bb3247b8f06bd6715ced88ce1f704272089659978d9ef','{"record":{"id":"simulated","at":"2025-03-04T00:00:00Z","imported":true},"samples":[{"run":"simulated","series":["default",["en","de","chat"],"score"],"scores":[["",70.0,"a-judge",null],["",85.0,"a-judge",null],["",100.0,"a-judge",null]]}]}');
CREATE TABLE labels (
	id INTEGER NOT NULL, 
	run_id TEXT NOT NULL, 
	case_id TEXT NOT NULL, 
	target TEXT NOT NULL, 
	repeat INTEGER NOT NULL, 
	check_name TEXT NOT NULL, 
	passes BOOLEAN NOT NULL, 
	note TEXT NOT NULL, 
	made_at DATETIME NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "labels" VALUES(1,'20270102-121202-af3cc8','wrong','scripted',0,'capital',1,'','2027-01-02 12:12:04.709183');
INSERT INTO "labels" VALUES(2,'20270102-121202-af3cc8','wrong','scripted',0,'capital',0,'A port.','2027-01-02 12:12:04.711716');
CREATE TABLE notices (
	board TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	day DATE NOT NULL, 
	month TEXT NOT NULL, 
	hides BOOLEAN NOT NULL, 
	only TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	PRIMARY KEY (board, number), 
	FOREIGN KEY(board) REFERENCES boards (name)
);
INSERT INTO "notices" VALUES('translation',1,'2025-04-10','2025-03',1,'{}','These scores are simulated.');
CREATE TABLE queue (
	id INTEGER NOT NULL, 
	received_at DATETIME NOT NULL, 
	priority INTEGER NOT NULL, 
	hallucinated BOOLEAN, 
	note TEXT NOT NULL, 
	"query" TEXT NOT NULL, 
	response TEXT NOT NULL, 
	verdict TEXT NOT NULL, 
	context TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "queue" VALUES(1,'2027-01-02 12:12:04.822393',2,1,'It is 24.','How long is the warranty?','The warranty lasts 36 months.','{"decision":"REJECT","reason":"In \"The warranty lasts 36 months\", \"36\" does not agree with \"The warranty lasts 24 months\".","failure_type":"hallucination","next_action":"regenerate_grounded","confidence":0.7222,"scores":{"attribution":0.1,"specificity":0.8333,"relevance":1.0,"context_quality":1.0,"overall":0.48},"claims":[{"text":"The warranty lasts 36 months.","start":0,"end":29,"support":0.1,"evidence":{"text":"The warranty lasts 24 months.","start":0,"end":29},"unsupported":["36"],"conflict":"\"36\" does not agree with \"The warranty lasts 24 months\""}],"tier":"fast"}','"The warranty lasts 24 months."');
INSERT INTO "queue" VALUES(2,'2027-01-02 12:12:04.825140',2,NULL,'','How long is the warranty?','The warranty lasts 48 months.','{"decision":"REJECT","reason":"In \"The warranty lasts 48 months\", \"48\" does not agree with \"The warranty lasts 24 months\".","failure_type":"hallucination","next_action":"regenerate_grounded","confidence":0.7222,"scores":{"attribution":0.1,"specificity":0.8333,"relevance":1.0,"context_quality":1.0,"overall":0.48},"claims":[{"text":"The warranty lasts 48 months.","start":0,"end":29,"support":0.1,"evidence":{"text":"The warranty lasts 24 months.","start":0,"end":29},"unsupported":["48"],"conflict":"\"48\" does not agree with \"The warranty lasts 24 months\""}],"tier":"fast"}','"The warranty lasts 24 months."');
CREATE TABLE runs (
	id TEXT NOT NULL, 
	suite TEXT NOT NULL, 
	path TEXT NOT NULL, 
	only TEXT NOT NULL, 
	started_at DATETIME NOT NULL, 
	finished_at DATETIME, 
	stopped TEXT NOT NULL, 
	halted TEXT, 
	revision INTEGER NOT NULL, 
	"plan" TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES('20270102-121200-ac6b30','phrases','translation.yaml','[]','2027-01-02 12:12:00.534384','2027-01-02 12:12:01.548619','{}',NULL,3,'{"system":null,"prompt":"Translate this from {{ source_name }} into {{ target_name }}. Answer with the translation and nothing else.\n\n{{ input }}","cases_fingerprint":"c178fc8957a0f5d1","targets":[{"name":"scripted","fingerprint":"b8bc293249f75bc3","settings":{"name":"scripted","model":"python:bot.py:translate"}}],"checks":[{"name":"translation","kind":"translation","fingerprint":"c40d5d476b352642","branch":null,"fails_an_example":false}],"judges":[],"max_errors":0.9,"min_score":null,"max_drop":0.05,"regression":"cases","is_translation":true,"layout":"84e0bc8baff8f8d2"}');
INSERT INTO "runs" VALUES('20270102-121202-af3cc8','capitals','suite.yaml','[]','2027-01-02 12:12:02.658317',NULL,'{}',NULL,2,'{"system":"Answer in {{ words }} word.","prompt":"Q: {{ input }}","cases_fingerprint":"309b89d578debf50","targets":[{"name":"scripted","fingerprint":"fc799054b37b22ef","settings":{"name":"scripted","model":"python:bot.py:answer"}}],"checks":[{"name":"capital","kind":"judge","fingerprint":"960663550c46f069","branch":null,"fails_an_example":false}],"judges":[{"name":"python:bot.py:judge","fingerprint":"5dc185c82fda300b","settings":{"name":"python:bot.py:judge","model":"python:bot.py:judge"}}],"max_errors":0.1,"min_score":null,"max_drop":0.05,"regression":"cases","is_translation":false,"layout":"e1dcb4f04b7593f7"}');
CREATE TABLE store_version (
	version INTEGER NOT NULL
);
INSERT INTO "store_version" VALUES(1);
CREATE TABLE summaries (
	run_id TEXT NOT NULL, 
	stamp TEXT NOT NULL, 
	summary TEXT NOT NULL, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "summaries" VALUES('20270102-121200-ac6b30','1.3','{"run":"20270102-121200-ac6b30","suite":"phrases","started_at":"2027-01-02T12:12:00.534384+00:00","only":[],"cases":2,"min_score":null,"branches":{},"targets":[{"asked":2,"passed":1,"failed":0,"errors":1,"ungraded":0,"pending":0,"name":"scripted","status":"ok","cause":null,"score":0.5,"interval":[0.09453120573423074,0.9054687942657693],"ceiling":0.5,"rank":1,"error_kinds":{"crash":1},"error_groups":[{"kind":"crash","message":"KeyError: ''bill'' (bot.py, line 28)","count":1}],"recovered":0,"checks":{"translation":{"asked":2,"passed":1,"failed":0,"errors":1,"ungraded":0,"pending":0}},"slices":{"source_language=en":{"asked":2,"passed":1,"failed":0,"errors":1,"ungraded":0,"pending":0},"target_language=de":{"asked":2,"passed":1,"failed":0,"errors":1,"ungraded":0,"pending":0},"mode=chat":{"asked":2,"passed":1,"failed":0,"errors":1,"ungraded":0,"pending":0}},"undecided":{},"decisions":{},"flaky":[],"pass_k":{},"mean_score":0.5,"translation":{"mean":50.0,"interval":[0,100],"scored_by":{"chrF":1},"flaws":{},"pairs":[{"source_language":"en","target_language":"de","mode":"chat","n":2,"errors":1,"mean":50.0}]},"models":[],"median_seconds":0.0035698720000709727,"usage":{"calls":1,"input_tokens":null,"output_tokens":null,"cost":null,"known_cost":0.0},"judge_usage":{"calls":0,"input_tokens":0,"output_tokens":0,"cost":0.0,"known_cost":0.0}}]}');
CREATE TABLE trials (
	run_id TEXT NOT NULL, 
	case_id TEXT NOT NULL, 
	target TEXT NOT NULL, 
	repeat INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	marks TEXT NOT NULL, 
	decision TEXT, 
	score DOUBLE, 
	error_kind TEXT, 
	error_message TEXT, 
	model TEXT, 
	seconds DOUBLE NOT NULL, 
	input_tokens BIGINT, 
	output_tokens BIGINT, 
	cost DOUBLE, 
	judge_usage TEXT, 
	grades TEXT NOT NULL, 
	call TEXT NOT NULL, 
	reply TEXT NOT NULL, 
	PRIMARY KEY (run_id, case_id, target, repeat), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "trials" VALUES('20270102-121200-ac6b30','bill:en:de:chat','scripted',0,'error','-',NULL,NULL,'crash','KeyError: ''bill'' (bot.py, line 28)',NULL,1.41195000014704419299e-03,NULL,NULL,NULL,'[]','{}','{"attempts":[{"seconds":0.0014119500001470442,"error":"crash","message":"KeyError: ''bill'' (bot.py, line 28)"}],"transcript":null}','');
INSERT INTO "trials" VALUES('20270102-121200-ac6b30','train:en:de:chat','scripted',0,'passed','P',NULL,1.0,NULL,NULL,NULL,3.56987200007097271736e-03,NULL,NULL,NULL,'[]','{"translation":{"passed":true,"reason":"chrF is 100.0, and the bar is 20.","score":1.0,"judge":"chrF","usage":null,"detail":null,"basis":"c40d5d476b3526425bbcc5451cb4efe9"}}','{"attempts":[{"seconds":0.0035698720000709727,"error":null,"message":""}],"transcript":null,"stop":null,"raw":null}','Der Zug hat Verspätung.');
INSERT INTO "trials" VALUES('20270102-121202-af3cc8','right','scripted',0,'passed','P',NULL,NULL,NULL,NULL,NULL,1.95694300009563448838e-03,NULL,NULL,NULL,'[{"input_tokens":null,"output_tokens":null,"cost":null}]','{"capital":{"passed":true,"reason":"Compared.","score":null,"judge":"python:bot.py:judge","usage":{"input_tokens":null,"output_tokens":null,"cost":null},"detail":{"prompt_version":"criterion-1","fallback":false,"model":null,"votes":[true],"spread":0.0,"reasons":["Compared."]},"basis":"960663550c46f069d281a2e72afd53d8"}}','{"attempts":[{"seconds":0.0019569430000956345,"error":null,"message":""}],"transcript":null,"stop":null,"raw":null}','Київ');
INSERT INTO "trials" VALUES('20270102-121202-af3cc8','wrong','scripted',0,'failed','F',NULL,NULL,NULL,NULL,NULL,0.00241289899986441,NULL,NULL,NULL,'[{"input_tokens":null,"output_tokens":null,"cost":null}]','{"capital":{"passed":false,"reason":"Compared.","score":null,"judge":"python:bot.py:judge","usage":{"input_tokens":null,"output_tokens":null,"cost":null},"detail":{"prompt_version":"criterion-1","fallback":false,"model":null,"votes":[false],"spread":0.0,"reasons":["Compared."]},"basis":"960663550c46f069a3114ceaee29b4ae"}}','{"attempts":[{"seconds":0.00241289899986441,"error":null,"message":""}],"transcript":null,"stop":null,"raw":null}','Valparaíso');
CREATE INDEX queue_in_order ON queue (priority, id, hallucinated);
CREATE TRIGGER editions_no_update BEFORE UPDATE ON editions BEGIN SELECT RAISE(ABORT, 'the editions of a board are never changed'); END;
CREATE TRIGGER editions_no_delete BEFORE DELETE ON editions BEGIN SELECT RAISE(ABORT, 'the editions of a board are never changed'); END;
CREATE TRIGGER editions_no_replace BEFORE INSERT ON editions WHEN EXISTS (SELECT 1 FROM editions WHERE board = NEW.board AND (month = NEW.month OR number = NEW.number)) BEGIN SELECT RAISE(ABORT, 'the editions of a board are never changed'); END;
CREATE TRIGGER notices_no_update BEFORE UPDATE ON notices BEGIN SELECT RAISE(ABORT, 'the notices of a board are never changed'); END;
CREATE TRIGGER notices_no_delete BEFORE DELETE ON notices BEGIN SELECT RAISE(ABORT, 'the notices of a board are never changed'); END;
CREATE TRIGGER notices_no_replace BEFORE INSERT ON notices WHEN EXISTS (SELECT 1 FROM notices WHERE board = NEW.board AND (number = NEW.number)) BEGIN SELECT RAISE(ABORT, 'the notices of a board are never changed'); END;
CREATE INDEX cases_in_order ON cases (run_id, position);
CREATE INDEX earlier_trials_by_trial ON earlier_trials (run_id, case_id, target, repeat);
CREATE INDEX labels_by_run ON labels (run_id);
COMMIT;
