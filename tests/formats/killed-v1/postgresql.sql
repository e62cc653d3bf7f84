CREATE FUNCTION public.editions_refuse() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN RAISE EXCEPTION 'the editions of a board are never changed'; END $$;
CREATE FUNCTION public.notices_refuse() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN RAISE EXCEPTION 'the notices of a board are never changed'; END $$;
CREATE TABLE public.board_pages (
    board text NOT NULL,
    address text NOT NULL,
    digest text NOT NULL,
    changed_on date NOT NULL
);
CREATE TABLE public.boards (
    name text NOT NULL,
    suite text NOT NULL,
    by_columns text NOT NULL,
    head text
);
CREATE TABLE public.cases (
    run_id text NOT NULL,
    id text NOT NULL,
    "position" integer NOT NULL,
    repeats integer NOT NULL,
    slices text NOT NULL,
    checks text NOT NULL,
    answer_key text NOT NULL,
    audio text,
    tags text NOT NULL,
    messages text NOT NULL,
    cells text NOT NULL
);
CREATE TABLE public.earlier_trials (
    id integer NOT NULL,
    run_id text NOT NULL,
    case_id text NOT NULL,
    target text NOT NULL,
    repeat integer NOT NULL,
    state text NOT NULL,
    marks text NOT NULL,
    decision text,
    score double precision,
    error_kind text,
    error_message text,
    model text,
    seconds double precision NOT NULL,
    input_tokens bigint,
    output_tokens bigint,
    cost double precision,
    judge_usage text,
    grades text NOT NULL,
    call text NOT NULL,
    reply text NOT NULL
);
CREATE SEQUENCE public.earlier_trials_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.earlier_trials_id_seq OWNED BY public.earlier_trials.id;
CREATE TABLE public.editions (
    board text NOT NULL,
    month text NOT NULL,
    number integer NOT NULL,
    hash text NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.imported_runs (
    board text NOT NULL,
    run text NOT NULL,
    month text NOT NULL,
    digest text NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.labels (
    id integer NOT NULL,
    run_id text NOT NULL,
    case_id text NOT NULL,
    target text NOT NULL,
    repeat integer NOT NULL,
    check_name text NOT NULL,
    passes boolean NOT NULL,
    note text NOT NULL,
    made_at timestamp without time zone NOT NULL
);
CREATE SEQUENCE public.labels_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.labels_id_seq OWNED BY public.labels.id;
CREATE TABLE public.notices (
    board text NOT NULL,
    number integer NOT NULL,
    day date NOT NULL,
    month text NOT NULL,
    hides boolean NOT NULL,
    "only" text NOT NULL,
    reason text NOT NULL
);
CREATE TABLE public.queue (
    id integer NOT NULL,
    received_at timestamp without time zone NOT NULL,
    priority integer NOT NULL,
    hallucinated boolean,
    note text NOT NULL,
    query text NOT NULL,
    response text NOT NULL,
    verdict text NOT NULL,
    context text NOT NULL
);
CREATE SEQUENCE public.queue_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.queue_id_seq OWNED BY public.queue.id;
CREATE TABLE public.runs (
    id text NOT NULL,
    suite text NOT NULL,
    path text NOT NULL,
    "only" text NOT NULL,
    started_at timestamp without time zone NOT NULL,
    finished_at timestamp without time zone,
    stopped text NOT NULL,
    halted text,
    revision integer NOT NULL,
    plan text NOT NULL
);
CREATE TABLE public.store_version (
    version integer NOT NULL
);
CREATE TABLE public.summaries (
    run_id text NOT NULL,
    stamp text NOT NULL,
    summary text NOT NULL
);
CREATE TABLE public.trials (
    run_id text NOT NULL,
    case_id text NOT NULL,
    target text NOT NULL,
    repeat integer NOT NULL,
    state text NOT NULL,
    marks text NOT NULL,
    decision text,
    score double precision,
    error_kind text,
    error_message text,
    model text,
    seconds double precision NOT NULL,
    input_tokens bigint,
    output_tokens bigint,
    cost double precision,
    judge_usage text,
    grades text NOT NULL,
    call text NOT NULL,
    reply text NOT NULL
);
ALTER TABLE ONLY public.earlier_trials ALTER COLUMN id SET DEFAULT nextval('public.earlier_trials_id_seq'::regclass);
ALTER TABLE ONLY public.labels ALTER COLUMN id SET DEFAULT nextval('public.labels_id_seq'::regclass);
ALTER TABLE ONLY public.queue ALTER COLUMN id SET DEFAULT nextval('public.queue_id_seq'::regclass);
INSERT INTO public.board_pages VALUES ('translation', 'index.html', 'f728834647fbef804c9df739673c862924a900617012f45cd800d9ac00b8903e', '2025-04-10');
INSERT INTO public.board_pages VALUES ('translation', 'all.html', '1b7110352bd5c3bf2fed5c9ea757337966a8a4b9175536ac992c720518fcc53f', '2025-04-10');
INSERT INTO public.board_pages VALUES ('translation', 'methodology.html', 'c1aa3cda201c5cd9ed0a6bbf543af8b8cc8e68f317ce607f5280492b57095347', '2025-04-10');
INSERT INTO public.board_pages VALUES ('translation', 'months/2025-03.html', 'b747310647a4a39bb689ed0d9dcd2478e1e54ff14e7b11f02aefc8d2bcbcd686', '2025-04-10');
INSERT INTO public.board_pages VALUES ('translation', 'results/default--en--de--chat/index.html', 'b8e6d7338902c076030c6a353da9c45a6afb9ffa4cbdfc1a1e0f095ec117368b', '2025-04-10');
INSERT INTO public.board_pages VALUES ('translation', 'results/default--en--de--chat/2025-03.html', '4b3221e35b66c0b1834cbec6d0aed9acb114c2f6601aa7877874ef04f3ef0bfc', '2025-04-10');
INSERT INTO public.boards VALUES ('translation', 'translation', '["source_language","target_language","mode"]', '58d8ea18ae9ee68aa514f923ed33173953059722240f723e4fb7875113c79d47');
INSERT INTO public.cases VALUES ('20270102-121207-604dd7', 'train:en:de:chat', 0, 1, '["source_language=en","target_language=de","mode=chat"]', '["translation"]', '660a67c7ede979a2', NULL, '[]', '[]', '{"segment":"train","source_language":"en","target_language":"de","mode":"chat","source_name":"English","target_name":"German","input":"The train is late.","expected":"Der Zug hat Verspätung."}');
INSERT INTO public.cases VALUES ('20270102-121207-604dd7', 'bill:en:de:chat', 1, 1, '["source_language=en","target_language=de","mode=chat"]', '["translation"]', 'c0776feb9d0762e1', NULL, '[]', '[]', '{"segment":"bill","source_language":"en","target_language":"de","mode":"chat","source_name":"English","target_name":"German","input":"The bill is paid.","expected":"Die Rechnung ist bezahlt."}');
INSERT INTO public.cases VALUES ('20270102-121208-c72b91', 'right', 0, 1, '[]', '["capital"]', 'd3c06508842d8c10', NULL, '[]', '[]', '{"id":"right","input":"Столиця України?","expected":"Київ","says":"Київ","words":"one"}');
INSERT INTO public.cases VALUES ('20270102-121208-c72b91', 'wrong', 1, 1, '[]', '["capital"]', 'a9998057137b01a1', NULL, '[]', '[{"role":"user","content":"Capital of Peru?"},{"role":"assistant","content":"Lima"}]', '{"id":"wrong","messages":[{"role":"user","content":"Capital of Peru?"},{"role":"assistant","content":"Lima"}],"input":"And of Chile?","expected":"Santiago","says":"Valparaíso","words":"one"}');
INSERT INTO public.cases VALUES ('20270102-121208-c72b91', 'killed', 2, 1, '[]', '["capital"]', '7cbc01ce9b8f7bd2', NULL, '[]', '[]', '{"id":"killed","input":"Capital of Laos?","expected":"Vientiane","says":"Vientiane","words":"one"}');
INSERT INTO public.cases VALUES ('20270102-121208-c72b91', 'unasked', 3, 1, '[]', '["capital"]', 'b68846f14bbdc2b1', NULL, '[]', '[]', '{"id":"unasked","input":"Capital of Mali?","expected":"Bamako","says":"Bamako","words":"one"}');
INSERT INTO public.editions VALUES ('translation', '2025-03', 1, '58d8ea18ae9ee68aa514f923ed33173953059722240f723e4fb7875113c79d47', '{"format":1,"suite":"translation","month":"2025-03","by":["source_language","target_language","mode"],"sealed_on":"2025-04-10","previous":null,"runs":[{"id":"simulated","at":"2025-03-04T00:00:00Z","cause":null,"imported":true,"judges":[],"checks":[],"prompt":null,"references":null,"instructions":null,"max_errors":null}],"rows":[{"series":["default",["en","de","chat"],"score"],"figures":{"n":3,"errors":0,"median":85.0,"mean":85.0,"interval":[0.0,100.0],"min":70.0,"max":100.0,"p10":73.0,"p90":97.0},"judges":[{"name":"a-judge","share":1.0,"figures":{"n":3,"errors":0,"median":85.0,"mean":85.0,"interval":[0.0,100.0],"min":70.0,"max":100.0,"p10":73.0,"p90":97.0}}],"weeks":[{"week":"2025-W10","run":"simulated","figures":{"n":3,"errors":0,"median":85.0,"mean":85.0,"interval":[0.0,100.0],"min":70.0,"max":100.0,"p10":73.0,"p90":97.0},"judges":["a-judge"]}],"histogram":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,0,0,1,0,1]}],"samples":[{"run":"simulated","series":["default",["en","de","chat"],"score"],"scores":[["",70.0,"a-judge",null],["",85.0,"a-judge",null],["",100.0,"a-judge",null]]}]}');
INSERT INTO public.imported_runs VALUES ('translation', 'simulated', '2025-03', 'd41b172ae57d640e8d1bb3247b8f06bd6715ced88ce1f704272089659978d9ef', '{"record":{"id":"simulated","at":"2025-03-04T00:00:00Z","imported":true},"samples":[{"run":"simulated","series":["default",["en","de","chat"],"score"],"scores":[["",70.0,"a-judge",null],["",85.0,"a-judge",null],["",100.0,"a-judge",null]]}]}');
INSERT INTO public.labels VALUES (1, '20270102-121208-c72b91', 'wrong', 'scripted', 0, 'capital', true, '', '2027-01-02 12:12:10.763728');
INSERT INTO public.labels VALUES (2, '20270102-121208-c72b91', 'wrong', 'scripted', 0, 'capital', false, 'A port.', '2027-01-02 12:12:10.773561');
INSERT INTO public.notices VALUES ('translation', 1, '2025-04-10', '2025-03', true, '{}', 'These scores are simulated.');
INSERT INTO public.queue VALUES (2, '2027-01-02 12:12:10.817301', 2, NULL, '', 'How long is the warranty?', 'The warranty lasts 48 months.', '{"decision":"REJECT","reason":"In \"The warranty lasts 48 months\", \"48\" does not agree with \"The warranty lasts 24 months\".","failure_type":"hallucination","next_action":"regenerate_grounded","confidence":0.7222,"scores":{"attribution":0.1,"specificity":0.8333,"relevance":1.0,"context_quality":1.0,"overall":0.48},"claims":[{"text":"The warranty lasts 48 months.","start":0,"end":29,"support":0.1,"evidence":{"text":"The warranty lasts 24 months.","start":0,"end":29},"unsupported":["48"],"conflict":"\"48\" does not agree with \"The warranty lasts 24 months\""}],"tier":"fast"}', '"The warranty lasts 24 months."');
INSERT INTO public.queue VALUES (1, '2027-01-02 12:12:10.809471', 2, true, 'It is 24.', 'How long is the warranty?', 'The warranty lasts 36 months.', '{"decision":"REJECT","reason":"In \"The warranty lasts 36 months\", \"36\" does not agree with \"The warranty lasts 24 months\".","failure_type":"hallucination","next_action":"regenerate_grounded","confidence":0.7222,"scores":{"attribution":0.1,"specificity":0.8333,"relevance":1.0,"context_quality":1.0,"overall":0.48},"claims":[{"text":"The warranty lasts 36 months.","start":0,"end":29,"support":0.1,"evidence":{"text":"The warranty lasts 24 months.","start":0,"end":29},"unsupported":["36"],"conflict":"\"36\" does not agree with \"The warranty lasts 24 months\""}],"tier":"fast"}', '"The warranty lasts 24 months."');
INSERT INTO public.runs VALUES ('20270102-121207-604dd7', 'phrases', 'translation.yaml', '[]', '2027-01-02 12:12:07.147584', '2027-01-02 12:12:07.247455', '{}', NULL, 3, '{"system":null,"prompt":"Translate this from {{ source_name }} into {{ target_name }}. Answer with the translation and nothing else.\n\n{{ input }}","cases_fingerprint":"c178fc8957a0f5d1","targets":[{"name":"scripted","fingerprint":"b8bc293249f75bc3","settings":{"name":"scripted","model":"python:bot.py:translate"}}],"checks":[{"name":"translation","kind":"translation","fingerprint":"c40d5d476b352642","branch":null,"fails_an_example":false}],"judges":[],"max_errors":0.9,"min_score":null,"max_drop":0.05,"regression":"cases","is_translation":true,"layout":"84e0bc8baff8f8d2"}');
INSERT INTO public.runs VALUES ('20270102-121208-c72b91', 'capitals', 'suite.yaml', '[]', '2027-01-02 12:12:08.650549', NULL, '{}', NULL, 2, '{"system":"Answer in {{ words }} word.","prompt":"Q: {{ input }}","cases_fingerprint":"309b89d578debf50","targets":[{"name":"scripted","fingerprint":"fc799054b37b22ef","settings":{"name":"scripted","model":"python:bot.py:answer"}}],"checks":[{"name":"capital","kind":"judge","fingerprint":"960663550c46f069","branch":null,"fails_an_example":false}],"judges":[{"name":"python:bot.py:judge","fingerprint":"5dc185c82fda300b","settings":{"name":"python:bot.py:judge","model":"python:bot.py:judge"}}],"max_errors":0.1,"min_score":null,"max_drop":0.05,"regression":"cases","is_translation":false,"layout":"e1dcb4f04b7593f7"}');
INSERT INTO public.store_version VALUES (1);
INSERT INTO public.summaries VALUES ('20270102-121207-604dd7', '1.3', '{"run":"20270102-121207-604dd7","suite":"phrases","started_at":"2027-01-02T12:12:07.147584+00:00","only":[],"cases":2,"min_score":null,"branches":{},"targets":[{"asked":2,"passed":1,"failed":0,"errors":1,"ungraded":0,"pending":0,"name":"scripted","status":"ok","cause":null,"score":0.5,"interval":[0.09453120573423074,0.9054687942657693],"ceiling":0.5,"rank":1,"error_kinds":{"crash":1},"error_groups":[{"kind":"crash","message":"KeyError: ''bill'' (bot.py, line 28)","count":1}],"recovered":0,"checks":{"translation":{"asked":2,"passed":1,"failed":0,"errors":1,"ungraded":0,"pending":0}},"slices":{"source_language=en":{"asked":2,"passed":1,"failed":0,"errors":1,"ungraded":0,"pending":0},"target_language=de":{"asked":2,"passed":1,"failed":0,"errors":1,"ungraded":0,"pending":0},"mode=chat":{"asked":2,"passed":1,"failed":0,"errors":1,"ungraded":0,"pending":0}},"undecided":{},"decisions":{},"flaky":[],"pass_k":{},"mean_score":0.5,"translation":{"mean":50.0,"interval":[0,100],"scored_by":{"chrF":1},"flaws":{},"pairs":[{"source_language":"en","target_language":"de","mode":"chat","n":2,"errors":1,"mean":50.0}]},"models":[],"median_seconds":0.001000017000023945,"usage":{"calls":1,"input_tokens":null,"output_tokens":null,"cost":null,"known_cost":0.0},"judge_usage":{"calls":0,"input_tokens":0,"output_tokens":0,"cost":0.0,"known_cost":0.0}}]}');
INSERT INTO public.trials VALUES ('20270102-121207-604dd7', 'train:en:de:chat', 'scripted', 0, 'passed', 'P', NULL, 1, NULL, NULL, NULL, 0.001000017000023945, NULL, NULL, NULL, '[]', '{"translation":{"passed":true,"reason":"chrF is 100.0, and the bar is 20.","score":1.0,"judge":"chrF","usage":null,"detail":null,"basis":"c40d5d476b3526425bbcc5451cb4efe9"}}', '{"attempts":[{"seconds":0.001000017000023945,"error":null,"message":""}],"transcript":null,"stop":null,"raw":null}', 'Der Zug hat Verspätung.');
INSERT INTO public.trials VALUES ('20270102-121207-604dd7', 'bill:en:de:chat', 'scripted', 0, 'error', '-', NULL, NULL, 'crash', 'KeyError: ''bill'' (bot.py, line 28)', NULL, 0.0046638650001114, NULL, NULL, NULL, '[]', '{}', '{"attempts":[{"seconds":0.0046638650001114,"error":"crash","message":"KeyError: ''bill'' (bot.py, line 28)"}],"transcript":null}', '');
INSERT INTO public.trials VALUES ('20270102-121208-c72b91', 'right', 'scripted', 0, 'passed', 'P', NULL, NULL, NULL, NULL, NULL, 0.004951245000029303, NULL, NULL, NULL, '[{"input_tokens":null,"output_tokens":null,"cost":null}]', '{"capital":{"passed":true,"reason":"Compared.","score":null,"judge":"python:bot.py:judge","usage":{"input_tokens":null,"output_tokens":null,"cost":null},"detail":{"prompt_version":"criterion-1","fallback":false,"model":null,"votes":[true],"spread":0.0,"reasons":["Compared."]},"basis":"960663550c46f069d281a2e72afd53d8"}}', '{"attempts":[{"seconds":0.004951245000029303,"error":null,"message":""}],"transcript":null,"stop":null,"raw":null}', 'Київ');
INSERT INTO public.trials VALUES ('20270102-121208-c72b91', 'wrong', 'scripted', 0, 'failed', 'F', NULL, NULL, NULL, NULL, NULL, 0.00036033700007465086, NULL, NULL, NULL, '[{"input_tokens":null,"output_tokens":null,"cost":null}]', '{"capital":{"passed":false,"reason":"Compared.","score":null,"judge":"python:bot.py:judge","usage":{"input_tokens":null,"output_tokens":null,"cost":null},"detail":{"prompt_version":"criterion-1","fallback":false,"model":null,"votes":[false],"spread":0.0,"reasons":["Compared."]},"basis":"960663550c46f069a3114ceaee29b4ae"}}', '{"attempts":[{"seconds":0.00036033700007465086,"error":null,"message":""}],"transcript":null,"stop":null,"raw":null}', 'Valparaíso');
SELECT pg_catalog.setval('public.earlier_trials_id_seq', 1, false);
SELECT pg_catalog.setval('public.labels_id_seq', 2, true);
SELECT pg_catalog.setval('public.queue_id_seq', 2, true);
ALTER TABLE ONLY public.board_pages
    ADD CONSTRAINT board_pages_pkey PRIMARY KEY (board, address);
ALTER TABLE ONLY public.boards
    ADD CONSTRAINT boards_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.cases
    ADD CONSTRAINT cases_pkey PRIMARY KEY (run_id, id);
ALTER TABLE ONLY public.earlier_trials
    ADD CONSTRAINT earlier_trials_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.editions
    ADD CONSTRAINT editions_board_number_key UNIQUE (board, number);
ALTER TABLE ONLY public.editions
    ADD CONSTRAINT editions_pkey PRIMARY KEY (board, month);
ALTER TABLE ONLY public.imported_runs
    ADD CONSTRAINT imported_runs_pkey PRIMARY KEY (board, run);
ALTER TABLE ONLY public.labels
    ADD CONSTRAINT labels_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.notices
    ADD CONSTRAINT notices_pkey PRIMARY KEY (board, number);
ALTER TABLE ONLY public.queue
    ADD CONSTRAINT queue_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.summaries
    ADD CONSTRAINT summaries_pkey PRIMARY KEY (run_id);
ALTER TABLE ONLY public.trials
    ADD CONSTRAINT trials_pkey PRIMARY KEY (run_id, case_id, target, repeat);
CREATE INDEX cases_in_order ON public.cases USING btree (run_id, "position");
CREATE INDEX earlier_trials_by_trial ON public.earlier_trials USING btree (run_id, case_id, target, repeat);
CREATE INDEX labels_by_run ON public.labels USING btree (run_id);
CREATE INDEX queue_in_order ON public.queue USING btree (priority, id, hallucinated);
CREATE TRIGGER editions_no_change BEFORE DELETE OR UPDATE OR TRUNCATE ON public.editions FOR EACH STATEMENT EXECUTE FUNCTION public.editions_refuse();
CREATE TRIGGER notices_no_change BEFORE DELETE OR UPDATE OR TRUNCATE ON public.notices FOR EACH STATEMENT EXECUTE FUNCTION public.notices_refuse();
ALTER TABLE ONLY public.board_pages
    ADD CONSTRAINT board_pages_board_fkey FOREIGN KEY (board) REFERENCES public.boards(name);
ALTER TABLE ONLY public.cases
    ADD CONSTRAINT cases_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.earlier_trials
    ADD CONSTRAINT earlier_trials_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.editions
    ADD CONSTRAINT editions_board_fkey FOREIGN KEY (board) REFERENCES public.boards(name);
ALTER TABLE ONLY public.imported_runs
    ADD CONSTRAINT imported_runs_board_fkey FOREIGN KEY (board) REFERENCES public.boards(name);
ALTER TABLE ONLY public.labels
    ADD CONSTRAINT labels_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.notices
    ADD CONSTRAINT notices_board_fkey FOREIGN KEY (board) REFERENCES public.boards(name);
ALTER TABLE ONLY public.summaries
    ADD CONSTRAINT summaries_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.trials
    ADD CONSTRAINT trials_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id) ON DELETE CASCADE;
