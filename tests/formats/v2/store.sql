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
	suite_id TEXT, 
	PRIMARY KEY (name)
);
INSERT INTO "boards" VALUES('translation','translation','["source_language","target_language","mode"]','58d8ea18ae9ee68aa514f923ed33173953059722240f723e4fb7875113c79d47',NULL);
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
INSERT INTO "cases" VALUES('20270102-121541-9612d3','right',0,2,'["europe"]','["capital"]','d3c06508842d8c10',NULL,'["europe"]','[]','{"id":"right","input":"Столиця України?","expected":"Київ","says":"Київ","tags":"europe"}');
INSERT INTO "cases" VALUES('20270102-121541-9612d3','wrong',1,2,'[]','["capital"]','a9998057137b01a1',NULL,'[]','[]','{"id":"wrong","input":"Capital of Chile?","expected":"Santiago","says":"Valparaíso"}');
INSERT INTO "cases" VALUES('20270102-121541-9612d3','silent',2,2,'[]','["capital"]','7cbc01ce9b8f7bd2',NULL,'[]','[]','{"id":"silent","input":"Capital of Laos?","expected":"Vientiane","says":""}');
INSERT INTO "cases" VALUES('20270102-121541-9612d3','recovered',3,2,'[]','["capital"]','cb4b9591e1e812d7',NULL,'[]','[]','{"id":"recovered","input":"Capital of Peru?","expected":"Lima","says":"Lima"}');
CREATE TABLE confirming_trials (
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
INSERT INTO "earlier_trials" VALUES(1,'20270102-121541-9612d3','recovered','scripted',0,'error','-',NULL,NULL,'crash','ConnectionError: a scripted outage (bot.py, line 6)',NULL,2.92038199995658942498e-03,NULL,NULL,NULL,'[]','{}','{"attempts":[{"seconds":0.0029203819999565894,"error":"crash","message":"ConnectionError: a scripted outage (bot.py, line 6)"}],"transcript":null}','');
INSERT INTO "earlier_trials" VALUES(2,'20270102-121541-9612d3','recovered','scripted',1,'error','-',NULL,NULL,'crash','ConnectionError: a scripted outage (bot.py, line 6)',NULL,2.79351400013183592818e-03,NULL,NULL,NULL,'[]','{}','{"attempts":[{"seconds":0.002793514000131836,"error":"crash","message":"ConnectionError: a scripted outage (bot.py, line 6)"}],"transcript":null}','');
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
	passes BOOLEAN, 
	note TEXT NOT NULL, 
	made_at DATETIME NOT NULL, 
	check_fingerprint TEXT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "labels" VALUES(1,'20270102-121541-9612d3','wrong','scripted',0,'capital',0,'A port.','2027-01-02 12:15:42.726913','76df790685a964b4');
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
CREATE TABLE pairwise_grades (
	run_id TEXT NOT NULL, 
	case_id TEXT NOT NULL, 
	target TEXT NOT NULL, 
	repeat INTEGER NOT NULL, 
	against TEXT NOT NULL, 
	outcome TEXT, 
	grade TEXT NOT NULL, 
	PRIMARY KEY (run_id, case_id, target, repeat, against), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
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
	history TEXT, 
	chosen_by TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "queue" VALUES(1,'2027-01-02 12:15:42.844664',2,1,'It is 24.','How long is the warranty?','The warranty lasts 36 months.','{"decision":"REJECT","reason":"In \"The warranty lasts 36 months\", \"36\" does not agree with \"The warranty lasts 24 months\".","failure_type":"hallucination","next_action":"regenerate_grounded","confidence":0.7222,"scores":{"attribution":0.1,"specificity":0.8333,"relevance":1.0,"context_quality":1.0,"overall":0.48},"claims":[{"text":"The warranty lasts 36 months.","start":0,"end":29,"support":0.1,"evidence":{"text":"The warranty lasts 24 months.","start":0,"end":29},"unsupported":["36"],"conflict":"\"36\" does not agree with \"The warranty lasts 24 months\""}],"tier":"fast"}','"The warranty lasts 24 months."',NULL,NULL);
INSERT INTO "queue" VALUES(2,'2027-01-02 12:15:42.847286',2,NULL,'','How long is the warranty?','The warranty lasts 48 months.','{"decision":"REJECT","reason":"In \"The warranty lasts 48 months\", \"48\" does not agree with \"The warranty lasts 24 months\".","failure_type":"hallucination","next_action":"regenerate_grounded","confidence":0.7222,"scores":{"attribution":0.1,"specificity":0.8333,"relevance":1.0,"context_quality":1.0,"overall":0.48},"claims":[{"text":"The warranty lasts 48 months.","start":0,"end":29,"support":0.1,"evidence":{"text":"The warranty lasts 24 months.","start":0,"end":29},"unsupported":["48"],"conflict":"\"48\" does not agree with \"The warranty lasts 24 months\""}],"tier":"fast"}','"The warranty lasts 24 months."',NULL,NULL);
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
	suite_id TEXT, 
	spent DOUBLE, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES('20270102-121541-9612d3','capitals','suite.yaml','[]','2027-01-02 12:15:41.062044','2027-01-02 12:15:42.622882','{}',NULL,8,'{"cases_fingerprint":"cd4be1c26d565915","targets":[{"name":"scripted","fingerprint":"ee5a8f4c81bb8741","settings":{"name":"scripted","model":"python:bot.py:answer"},"system":null,"prompt":"{{ input }}"}],"checks":[{"name":"capital","kind":"contains","fingerprint":"76df790685a964b4","branch":null,"fails_an_example":false}],"judges":[],"max_errors":0.5,"min_score":null,"max_drop":0.05,"regression":"cases","scoring":"pass_rate","layout":"e1dcb4f04b7593f7"}',NULL,NULL);
CREATE TABLE store_version (
	version INTEGER NOT NULL
);
INSERT INTO "store_version" VALUES(2);
CREATE TABLE summaries (
	run_id TEXT NOT NULL, 
	stamp TEXT NOT NULL, 
	summary TEXT NOT NULL, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "summaries" VALUES('20270102-121541-9612d3','1.8','{"run":"20270102-121541-9612d3","suite":"capitals","started_at":"2027-01-02T12:15:41.062044+00:00","only":[],"cases":4,"min_score":null,"branches":{},"targets":[{"asked":8,"passed":4,"failed":2,"errors":2,"ungraded":0,"pending":0,"name":"scripted","status":"ok","cause":null,"score":0.5,"interval":[0.15003898915214947,0.8499610108478506],"ceiling":0.5,"rank":1,"error_kinds":{"empty":2},"error_groups":[{"kind":"empty","message":"The reply is empty.","count":2}],"recovered":2,"checks":{"capital":{"asked":8,"passed":4,"failed":2,"errors":2,"ungraded":0,"pending":0}},"slices":{"europe":{"asked":2,"passed":2,"failed":0,"errors":0,"ungraded":0,"pending":0}},"undecided":{},"decisions":{},"flaky":[],"pass_k":{"2":0.5},"mean_score":null,"translation":null,"models":[],"median_seconds":0.001681020499972874,"usage":{"calls":6,"input_tokens":null,"output_tokens":null,"cost":null,"known_cost":0.0},"judge_usage":{"calls":0,"input_tokens":0,"output_tokens":0,"cost":0.0,"known_cost":0.0}}]}');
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
INSERT INTO "trials" VALUES('20270102-121541-9612d3','right','scripted',0,'passed','P',NULL,NULL,NULL,NULL,NULL,7.98197300014180655125e-03,NULL,NULL,NULL,'[]','{"capital":{"passed":true,"reason":"The reply contains \"Київ\".","score":null,"judge":null,"usage":null,"detail":null,"basis":"76df790685a964b45e161911bb657e36"}}','{"attempts":[{"seconds":0.007981973000141807,"error":null,"message":""}],"transcript":null,"stop":null,"raw":null}','Київ');
INSERT INTO "trials" VALUES('20270102-121541-9612d3','right','scripted',1,'passed','P',NULL,NULL,NULL,NULL,NULL,1.87656299999616749119e-03,NULL,NULL,NULL,'[]','{"capital":{"passed":true,"reason":"The reply contains \"Київ\".","score":null,"judge":null,"usage":null,"detail":null,"basis":"76df790685a964b45e161911bb657e36"}}','{"attempts":[{"seconds":0.0018765629999961675,"error":null,"message":""}],"transcript":null,"stop":null,"raw":null}','Київ');
INSERT INTO "trials" VALUES('20270102-121541-9612d3','wrong','scripted',0,'failed','F',NULL,NULL,NULL,NULL,NULL,1.85132499996143451426e-03,NULL,NULL,NULL,'[]','{"capital":{"passed":false,"reason":"The reply does not contain \"Santiago\".","score":null,"judge":null,"usage":null,"detail":null,"basis":"76df790685a964b43b9022c9644587f0"}}','{"attempts":[{"seconds":0.0018513249999614345,"error":null,"message":""}],"transcript":null,"stop":null,"raw":null}','Valparaíso');
INSERT INTO "trials" VALUES('20270102-121541-9612d3','wrong','scripted',1,'failed','F',NULL,NULL,NULL,NULL,NULL,1.51071599998431338462e-03,NULL,NULL,NULL,'[]','{"capital":{"passed":false,"reason":"The reply does not contain \"Santiago\".","score":null,"judge":null,"usage":null,"detail":null,"basis":"76df790685a964b43b9022c9644587f0"}}','{"attempts":[{"seconds":0.0015107159999843134,"error":null,"message":""}],"transcript":null,"stop":null,"raw":null}','Valparaíso');
INSERT INTO "trials" VALUES('20270102-121541-9612d3','silent','scripted',0,'error','-',NULL,NULL,'empty','The reply is empty.',NULL,1.50581699995200324337e-03,NULL,NULL,NULL,'[]','{}','{"attempts":[{"seconds":0.0015058169999520032,"error":"empty","message":"The reply is empty."}],"transcript":null}','');
INSERT INTO "trials" VALUES('20270102-121541-9612d3','silent','scripted',1,'error','-',NULL,NULL,'empty','The reply is empty.',NULL,1.27613599988762871362e-03,NULL,NULL,NULL,'[]','{}','{"attempts":[{"seconds":0.0012761359998876287,"error":"empty","message":"The reply is empty."}],"transcript":null}','');
INSERT INTO "trials" VALUES('20270102-121541-9612d3','recovered','scripted',0,'passed','P',NULL,NULL,NULL,NULL,NULL,8.97895000207427074201e-04,NULL,NULL,NULL,'[]','{"capital":{"passed":true,"reason":"The reply contains \"Lima\".","score":null,"judge":null,"usage":null,"detail":null,"basis":"76df790685a964b4a7eff7111b2c9219"}}','{"attempts":[{"seconds":0.0008978950002074271,"error":null,"message":""}],"transcript":null,"stop":null,"raw":null}','Lima');
INSERT INTO "trials" VALUES('20270102-121541-9612d3','recovered','scripted',1,'passed','P',NULL,NULL,NULL,NULL,NULL,0.00068073799980084,NULL,NULL,NULL,'[]','{"capital":{"passed":true,"reason":"The reply contains \"Lima\".","score":null,"judge":null,"usage":null,"detail":null,"basis":"76df790685a964b4a7eff7111b2c9219"}}','{"attempts":[{"seconds":0.00068073799980084,"error":null,"message":""}],"transcript":null,"stop":null,"raw":null}','Lima');
CREATE INDEX queue_in_order ON queue (priority, id, hallucinated);
CREATE INDEX cases_in_order ON cases (run_id, position);
CREATE INDEX earlier_trials_by_trial ON earlier_trials (run_id, case_id, target, repeat);
CREATE INDEX labels_by_run ON labels (run_id);
CREATE TRIGGER editions_no_update BEFORE UPDATE ON editions BEGIN SELECT RAISE(ABORT, 'the editions of a board are never changed'); END;
CREATE TRIGGER editions_no_delete BEFORE DELETE ON editions BEGIN SELECT RAISE(ABORT, 'the editions of a board are never changed'); END;
CREATE TRIGGER editions_no_replace BEFORE INSERT ON editions WHEN EXISTS (SELECT 1 FROM editions WHERE board = NEW.board AND (month = NEW.month OR number = NEW.number)) BEGIN SELECT RAISE(ABORT, 'the editions of a board are never changed'); END;
CREATE TRIGGER notices_no_update BEFORE UPDATE ON notices BEGIN SELECT RAISE(ABORT, 'the notices of a board are never changed'); END;
CREATE TRIGGER notices_no_delete BEFORE DELETE ON notices BEGIN SELECT RAISE(ABORT, 'the notices of a board are never changed'); END;
CREATE TRIGGER notices_no_replace BEFORE INSERT ON notices WHEN EXISTS (SELECT 1 FROM notices WHERE board = NEW.board AND (number = NEW.number)) BEGIN SELECT RAISE(ABORT, 'the notices of a board are never changed'); END;
COMMIT;
