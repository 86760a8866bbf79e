--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: approvals; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.approvals (
    id text NOT NULL,
    action_hash text NOT NULL,
    expires_ms bigint NOT NULL,
    approval text NOT NULL
);


--
-- Name: effects; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.effects (
    key text NOT NULL,
    state text NOT NULL,
    effect text NOT NULL
);


--
-- Name: marks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.marks (
    session_id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL
);


--
-- Name: records; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.records (
    n bigint NOT NULL,
    session_id text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    at_ms bigint NOT NULL,
    kind text NOT NULL,
    method text,
    decision text,
    rule text,
    entry text,
    receipt text NOT NULL,
    seal text NOT NULL
);


--
-- Name: records_n_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.records_n_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: records_n_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.records_n_seq OWNED BY public.records.n;


--
-- Name: relief; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.relief (
    id text NOT NULL,
    scope text NOT NULL,
    rule text NOT NULL,
    until_ms bigint NOT NULL
);


--
-- Name: sessions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sessions (
    id text NOT NULL COLLATE pg_catalog."C",
    continues text COLLATE pg_catalog."C",
    updated_ms bigint NOT NULL,
    state text NOT NULL,
    seal text NOT NULL
);


--
-- Name: settings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.settings (
    name text NOT NULL,
    value text NOT NULL
);


--
-- Name: store_format; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.store_format (
    format bigint NOT NULL
);


--
-- Name: records n; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.records ALTER COLUMN n SET DEFAULT nextval('public.records_n_seq'::regclass);


--
-- Data for Name: approvals; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.approvals (id, action_hash, expires_ms, approval) FROM stdin;
apr_63e2ef0fc61c	c5d9e14b78ff1a89cfcd52daa5ce9b6ba8b923c02013386923f78c3a372980b1	1798600040074	{"id":"apr_63e2ef0fc61c","state":"granted","action_hash":"c5d9e14b78ff1a89cfcd52daa5ce9b6ba8b923c02013386923f78c3a372980b1","session_id":"5e55104e-0000-4000-8000-0000000000bb","principal":"local","key_owner":"local","tool":"Bash","operation":null,"summary":"git reset --hard","arguments":{"command":"git reset --hard"},"cwd":"/home/dev/project","project":"/home/dev/project","environment":"production","rule":"git.discard-changes","reason":"This call throws away uncommitted changes (git reset --hard). `git stash` sets them aside and keeps them.","policy_hash":"6e744696d08dcb8756d4972dab38f6930f2ae1236f602e13263a02a3c300a32c","effect":null,"waivable":true,"self_approval":false,"opened":"2026-12-30T02:52:20.018Z","expires":"2026-12-30T03:07:20.074Z","approver":"local:dev","waived_until":null}
apr_6db10a7b7ed4	4e74c9d7908516b9c94a7eb12183e76f23533274dd56d154dcf3e86960ee048a	1798600040173	{"id":"apr_6db10a7b7ed4","state":"granted","action_hash":"4e74c9d7908516b9c94a7eb12183e76f23533274dd56d154dcf3e86960ee048a","session_id":"5e55104e-0000-4000-8000-0000000000bb","principal":"local","key_owner":"local","tool":"Bash","operation":null,"summary":"deploy web","arguments":{"command":"deploy web"},"cwd":"/home/dev/project","project":"/home/dev/project","environment":"production","rule":"deploy","reason":"The rule deploy applies to this call (command deploy).","policy_hash":"6e744696d08dcb8756d4972dab38f6930f2ae1236f602e13263a02a3c300a32c","effect":null,"waivable":true,"self_approval":false,"opened":"2026-12-30T02:52:20.105Z","expires":"2026-12-30T03:07:20.173Z","approver":"local:dev","waived_until":"2026-12-30T10:52:20.173Z"}
\.


--
-- Data for Name: effects; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.effects (key, state, effect) FROM stdin;
refund:p1	committed	{"key":"refund:p1","state":"committed","attempts":1,"session_id":"5e55104e-0000-4000-8000-0000000000bb","request_id":"4c6cddba-d8ca-45bc-85e5-31675f419725","principal":"local","policy_hash":"6e744696d08dcb8756d4972dab38f6930f2ae1236f602e13263a02a3c300a32c","lease_until":"2026-12-30T02:57:19.959Z","error_means_not_run":false}
\.


--
-- Data for Name: marks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.marks (session_id, name, value) FROM stdin;
5e55104e-0000-4000-8000-0000000000bb	899a86d0-bd46-4d8f-afe1-1602d1a39b37	
5e55104e-0000-4000-8000-0000000000bb	9313973e-0a4e-48f1-8448-b8aa6089fc9a	
5e55104e-0000-4000-8000-0000000000bb	call 27595880ee6e1e5992569e0638eb4c72	1a3b6653-ed7e-4d5b-b1f6-64ee16fb66f0
5e55104e-0000-4000-8000-0000000000bb	7ceec7bd-6873-4732-9b76-7556619cfd92	
5e55104e-0000-4000-8000-0000000000bb	1a3b6653-ed7e-4d5b-b1f6-64ee16fb66f0	{"call":{"decision":"allow","at":"2026-12-30T02:52:19.905Z","over":true}}
5e55104e-0000-4000-8000-0000000000bb	call 4ec829e22eff0aba9e8b4c440305bb33	138ea8f8-08c7-41b3-9644-79f595875004
5e55104e-0000-4000-8000-0000000000bb	138ea8f8-08c7-41b3-9644-79f595875004	{"call":{"decision":"deny","at":"2026-12-30T02:52:19.943Z"}}
5e55104e-0000-4000-8000-0000000000bb	call 57d1fe42339935dd81fbb13d8491ed9a	4c6cddba-d8ca-45bc-85e5-31675f419725
5e55104e-0000-4000-8000-0000000000bb	1e121611-6f1e-466f-a5f0-7249db5a556b	
5e55104e-0000-4000-8000-0000000000bb	4c6cddba-d8ca-45bc-85e5-31675f419725	{"call":{"decision":"allow","at":"2026-12-30T02:52:19.959Z","action_hash":"f84a48d544e31dd559122e6549bae407c8034cdbd1c00dc5289ca0b8197b83b0","effect":"refund:p1","over":true}}
5e55104e-0000-4000-8000-0000000000bb	call e56ea35987960cbfa6f38b6709f61589	4a998a6b-c060-4a5d-9591-186e44b5a501
5e55104e-0000-4000-8000-0000000000bb	4a998a6b-c060-4a5d-9591-186e44b5a501	{"call":{"decision":"ask","at":"2026-12-30T02:52:20.018Z","action_hash":"c5d9e14b78ff1a89cfcd52daa5ce9b6ba8b923c02013386923f78c3a372980b1","approval":"apr_63e2ef0fc61c"}}
5e55104e-0000-4000-8000-0000000000bb	call 8b78c09591d4d7cac23f3c16e37e08a7	8973c9c0-ba88-4961-8541-d82be29607a0
5e55104e-0000-4000-8000-0000000000bb	8973c9c0-ba88-4961-8541-d82be29607a0	{"call":{"decision":"ask","at":"2026-12-30T02:52:20.105Z","action_hash":"4e74c9d7908516b9c94a7eb12183e76f23533274dd56d154dcf3e86960ee048a","approval":"apr_6db10a7b7ed4"}}
\.


--
-- Data for Name: records; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.records (n, session_id, seq, at_ms, kind, method, decision, rule, entry, receipt, seal) FROM stdin;
1	5e55104e-0000-4000-8000-0000000000bb	1	1798599139890	step	steps/sessionStart	allow	\N	{"entry_id":"9313973e-0a4e-48f1-8448-b8aa6089fc9a","step_id":"9313973e-0a4e-48f1-8448-b8aa6089fc9a","step_type":"steps/sessionStart","request_hash":"b9d22497f18f2d00a2675a17b72608905d39fa5c92fe00b18983cfd79ef21fe8","timestamp":"2026-12-30T02:52:19.885Z","entry_hash":"9bb617437900a660c0e3adec537cc5de08344c92ce59a92827dc7d7691931312"}	{"format":1,"kind":"step","session_id":"5e55104e-0000-4000-8000-0000000000bb","seq":1,"at":"2026-12-30T02:52:19.890Z","method":"steps/sessionStart","request_id":"9313973e-0a4e-48f1-8448-b8aa6089fc9a","entry_hash":"9bb617437900a660c0e3adec537cc5de08344c92ce59a92827dc7d7691931312","agent_id":"claude-code:1afbf223","principal":"local","decision":"allow","policy_hash":"6e744696d08dcb8756d4972dab38f6930f2ae1236f602e13263a02a3c300a32c","hash":"5942a87cb0f28129be9dc4329cf4ebdbc72cf0fa2a3b1acc618fe00356fcc2e7"}	608622b5ba34ee3afb5c00164028fee71188800765fe6c5074b208ce2e86274e
2	5e55104e-0000-4000-8000-0000000000bb	2	1798599139905	step	steps/toolCallRequest	allow	\N	{"entry_id":"1a3b6653-ed7e-4d5b-b1f6-64ee16fb66f0","step_id":"1a3b6653-ed7e-4d5b-b1f6-64ee16fb66f0","step_type":"steps/toolCallRequest","request_hash":"b9b37b572d3ea2c536a32b80b5238d73db01c5b64e70722fadeb7611dc4a9fb7","timestamp":"2026-12-30T02:52:19.899Z","entry_hash":"f1bd66913fd6d8c7043aafbfa4984b526ab2ef55e9a09d757c25158048617e96","previous_hash":"9bb617437900a660c0e3adec537cc5de08344c92ce59a92827dc7d7691931312"}	{"format":1,"kind":"step","session_id":"5e55104e-0000-4000-8000-0000000000bb","seq":2,"at":"2026-12-30T02:52:19.905Z","method":"steps/toolCallRequest","request_id":"1a3b6653-ed7e-4d5b-b1f6-64ee16fb66f0","entry_hash":"f1bd66913fd6d8c7043aafbfa4984b526ab2ef55e9a09d757c25158048617e96","agent_id":"claude-code:1afbf223","principal":"local","tool":"Bash","summary":"ls","cwd":"/home/dev/project","decision":"allow","policy_hash":"6e744696d08dcb8756d4972dab38f6930f2ae1236f602e13263a02a3c300a32c","previous_hash":"5942a87cb0f28129be9dc4329cf4ebdbc72cf0fa2a3b1acc618fe00356fcc2e7","hash":"13107ed601dd0e10d71122a2c67873914e4796b96a083af30c323a9de6e4dbcf"}	987be7d35b5c48ab3d871130a59412e31cd0bf485178b9a1732410b203bd6011
3	5e55104e-0000-4000-8000-0000000000bb	3	1798599139918	step	steps/toolCallResult	allow	\N	{"entry_id":"7ceec7bd-6873-4732-9b76-7556619cfd92","step_id":"7ceec7bd-6873-4732-9b76-7556619cfd92","step_type":"steps/toolCallResult","request_hash":"e07dcfb5a32f4ad11cf8b96111a894986ed4eea5ce1f5b4eaa4bdd30838bf0af","timestamp":"2026-12-30T02:52:19.916Z","entry_hash":"f43ba5c7297e64b45d74be86a16feb676df74b8aaeb227ccecf78660b777914e","previous_hash":"f1bd66913fd6d8c7043aafbfa4984b526ab2ef55e9a09d757c25158048617e96"}	{"format":1,"kind":"step","session_id":"5e55104e-0000-4000-8000-0000000000bb","seq":3,"at":"2026-12-30T02:52:19.918Z","method":"steps/toolCallResult","request_id":"7ceec7bd-6873-4732-9b76-7556619cfd92","entry_hash":"f43ba5c7297e64b45d74be86a16feb676df74b8aaeb227ccecf78660b777914e","agent_id":"claude-code:1afbf223","principal":"local","tool":"Bash","decision":"allow","policy_hash":"6e744696d08dcb8756d4972dab38f6930f2ae1236f602e13263a02a3c300a32c","exit_status":"success","request_id_ref":"1a3b6653-ed7e-4d5b-b1f6-64ee16fb66f0","previous_hash":"13107ed601dd0e10d71122a2c67873914e4796b96a083af30c323a9de6e4dbcf","hash":"74e1434274f8f2c8ab8bad4371e63ce51cf243dc0d80b549f4d76aafce6af70b"}	185ad05b418506376d885cb5dbf06eb82d9da778deedd2037a94b2bb92ab84a7
4	5e55104e-0000-4000-8000-0000000000bb	4	1798599139943	step	steps/toolCallRequest	deny	files.system	{"entry_id":"138ea8f8-08c7-41b3-9644-79f595875004","step_id":"138ea8f8-08c7-41b3-9644-79f595875004","step_type":"steps/toolCallRequest","request_hash":"6b4b1868be98f8cdaa56056480aaaab8295bc57fadb58281f44ff46f823f6d54","timestamp":"2026-12-30T02:52:19.933Z","entry_hash":"d45f6394c165029c6e643ebccec76aeea709950d84a442a4247862131b0019f0","previous_hash":"f43ba5c7297e64b45d74be86a16feb676df74b8aaeb227ccecf78660b777914e"}	{"format":1,"kind":"step","session_id":"5e55104e-0000-4000-8000-0000000000bb","seq":4,"at":"2026-12-30T02:52:19.943Z","method":"steps/toolCallRequest","request_id":"138ea8f8-08c7-41b3-9644-79f595875004","entry_hash":"d45f6394c165029c6e643ebccec76aeea709950d84a442a4247862131b0019f0","agent_id":"claude-code:1afbf223","principal":"local","tool":"Bash","summary":"rm -rf /","cwd":"/home/dev/project","decision":"deny","rule":"files.system","reason":"This call destroys the root, a home or a system folder (/). Name the exact files, inside the project or a temp folder. Do not retry it or work around this rule; tell the user what you need.","reason_codes":["files.system"],"policy_id":"builtin","policy_hash":"6e744696d08dcb8756d4972dab38f6930f2ae1236f602e13263a02a3c300a32c","previous_hash":"74e1434274f8f2c8ab8bad4371e63ce51cf243dc0d80b549f4d76aafce6af70b","hash":"f8fd221d1ee6f7caa41735fdc0be3a8be4e1f6b42dfe225d1d821420e9a7b139"}	edcd074a41f9e02c5b95e235f896a15437fc19ccd3abdac5bf6fe2a052fd08e9
5	5e55104e-0000-4000-8000-0000000000bb	5	1798599139959	step	steps/toolCallRequest	allow	small	{"entry_id":"4c6cddba-d8ca-45bc-85e5-31675f419725","step_id":"4c6cddba-d8ca-45bc-85e5-31675f419725","step_type":"steps/toolCallRequest","request_hash":"869c2e6dbfd9ca0023ef5090871198287a1379ba0b8bec8a5e961f50617522a3","timestamp":"2026-12-30T02:52:19.958Z","entry_hash":"5d0566d8693fcac3404e2a77e08402a412542a0d7ec73095e9f6e2f276a4443c","previous_hash":"d45f6394c165029c6e643ebccec76aeea709950d84a442a4247862131b0019f0"}	{"format":1,"kind":"step","session_id":"5e55104e-0000-4000-8000-0000000000bb","seq":5,"at":"2026-12-30T02:52:19.959Z","method":"steps/toolCallRequest","request_id":"4c6cddba-d8ca-45bc-85e5-31675f419725","entry_hash":"5d0566d8693fcac3404e2a77e08402a412542a0d7ec73095e9f6e2f276a4443c","agent_id":"claude-code:1afbf223","principal":"local","tool":"mcp__pay__refund","summary":"amount=5 payment_id=p1","cwd":"/home/dev/project","decision":"allow","rule":"small","reason":"The rule small applies to this call (tool *refund, when amount).","reason_codes":["small"],"policy_id":"user","policy_hash":"6e744696d08dcb8756d4972dab38f6930f2ae1236f602e13263a02a3c300a32c","action_hash":"f84a48d544e31dd559122e6549bae407c8034cdbd1c00dc5289ca0b8197b83b0","effect":"refund:p1","outcome":"executing","previous_hash":"f8fd221d1ee6f7caa41735fdc0be3a8be4e1f6b42dfe225d1d821420e9a7b139","hash":"dd54f1ccdf96ce755f4c2a3172cc79a147f3856cc02d645eeea375b4720977f9"}	74e2dd9e63d6be623591ed3fecf52d731ebc1323d855043e35a9854089f2bf56
6	5e55104e-0000-4000-8000-0000000000bb	6	1798599139985	step	steps/toolCallResult	allow	\N	{"entry_id":"1e121611-6f1e-466f-a5f0-7249db5a556b","step_id":"1e121611-6f1e-466f-a5f0-7249db5a556b","step_type":"steps/toolCallResult","request_hash":"698504f7b89e714bcc050f9c0a4adab5ee7f7d55ef7dc0e99951351f5915659a","timestamp":"2026-12-30T02:52:19.979Z","entry_hash":"bb7409280d93b7b7ba9aab54042173a0eaa73f2097c494fa46fd877bae58bfae","previous_hash":"5d0566d8693fcac3404e2a77e08402a412542a0d7ec73095e9f6e2f276a4443c"}	{"format":1,"kind":"step","session_id":"5e55104e-0000-4000-8000-0000000000bb","seq":6,"at":"2026-12-30T02:52:19.985Z","method":"steps/toolCallResult","request_id":"1e121611-6f1e-466f-a5f0-7249db5a556b","entry_hash":"bb7409280d93b7b7ba9aab54042173a0eaa73f2097c494fa46fd877bae58bfae","agent_id":"claude-code:1afbf223","principal":"local","tool":"mcp__pay__refund","decision":"allow","policy_hash":"6e744696d08dcb8756d4972dab38f6930f2ae1236f602e13263a02a3c300a32c","effect":"refund:p1","outcome":"committed","exit_status":"success","request_id_ref":"4c6cddba-d8ca-45bc-85e5-31675f419725","previous_hash":"dd54f1ccdf96ce755f4c2a3172cc79a147f3856cc02d645eeea375b4720977f9","hash":"e9eb29e32e60f0c77e1f811ff9e59740e7aa1653873851ad449116b9312f143f"}	0a8159d1f90110f123b94a7475d02e2936aef7590960ea80a8f597a410eaaabb
7	5e55104e-0000-4000-8000-0000000000bb	7	1798599140018	step	steps/toolCallRequest	ask	git.discard-changes	{"entry_id":"4a998a6b-c060-4a5d-9591-186e44b5a501","step_id":"4a998a6b-c060-4a5d-9591-186e44b5a501","step_type":"steps/toolCallRequest","request_hash":"e37eceaf7683a1af61d34e066b9ace2794030bcab084db683f20bd56f3f50490","timestamp":"2026-12-30T02:52:20.002Z","entry_hash":"1dc78684ec4843edb009a99ef16ac23355b4e00cb96214f94267cf943afc10a9","previous_hash":"bb7409280d93b7b7ba9aab54042173a0eaa73f2097c494fa46fd877bae58bfae"}	{"format":1,"kind":"step","session_id":"5e55104e-0000-4000-8000-0000000000bb","seq":7,"at":"2026-12-30T02:52:20.018Z","method":"steps/toolCallRequest","request_id":"4a998a6b-c060-4a5d-9591-186e44b5a501","entry_hash":"1dc78684ec4843edb009a99ef16ac23355b4e00cb96214f94267cf943afc10a9","agent_id":"claude-code:1afbf223","principal":"local","tool":"Bash","summary":"git reset --hard","cwd":"/home/dev/project","decision":"ask","rule":"git.discard-changes","reason":"This call throws away uncommitted changes (git reset --hard). `git stash` sets them aside and keeps them. A person can allow exactly this call by running `acs approve apr_63e2ef0fc61c` in their own terminal; then retry it.","reason_codes":["git.discard-changes"],"policy_id":"builtin","policy_hash":"6e744696d08dcb8756d4972dab38f6930f2ae1236f602e13263a02a3c300a32c","action_hash":"c5d9e14b78ff1a89cfcd52daa5ce9b6ba8b923c02013386923f78c3a372980b1","approval":"apr_63e2ef0fc61c","outcome":"open","previous_hash":"e9eb29e32e60f0c77e1f811ff9e59740e7aa1653873851ad449116b9312f143f","hash":"06b6bd9ee455f0dda03ed159182775746ec825b3c376f40ff2d52c9e93d0a209"}	e44908892ebb137815cb9f138e541e58c4eb125314c461c1b2189cae122997ea
8	5e55104e-0000-4000-8000-0000000000bb	8	1798599140074	approval	\N	\N	git.discard-changes	\N	{"format":1,"kind":"approval","session_id":"5e55104e-0000-4000-8000-0000000000bb","seq":8,"at":"2026-12-30T02:52:20.074Z","principal":"local","tool":"Bash","summary":"git reset --hard","rule":"git.discard-changes","policy_hash":"6e744696d08dcb8756d4972dab38f6930f2ae1236f602e13263a02a3c300a32c","action_hash":"c5d9e14b78ff1a89cfcd52daa5ce9b6ba8b923c02013386923f78c3a372980b1","approval":"apr_63e2ef0fc61c","approver":"local:dev","outcome":"granted","previous_hash":"06b6bd9ee455f0dda03ed159182775746ec825b3c376f40ff2d52c9e93d0a209","hash":"f4e63eae8f871500399cdc6accb1d9d7b904ed2e0d568b6f596d669370aa1342"}	8da68edf325e48a048f1dd6f0af2bb61373691c8c0c2daf35d538f20b33d169c
9	5e55104e-0000-4000-8000-0000000000bb	9	1798599140105	step	steps/toolCallRequest	ask	deploy	{"entry_id":"8973c9c0-ba88-4961-8541-d82be29607a0","step_id":"8973c9c0-ba88-4961-8541-d82be29607a0","step_type":"steps/toolCallRequest","request_hash":"f44bc8612244645d99b0fc65d7d130e9284ca49af72d00c7d5535d5f827481a4","timestamp":"2026-12-30T02:52:20.095Z","entry_hash":"c2fa2e2a02ec4ba8ba0910b92f8346bf56174d4f0b70ad422d4eacfe4f748fb3","previous_hash":"1dc78684ec4843edb009a99ef16ac23355b4e00cb96214f94267cf943afc10a9"}	{"format":1,"kind":"step","session_id":"5e55104e-0000-4000-8000-0000000000bb","seq":9,"at":"2026-12-30T02:52:20.105Z","method":"steps/toolCallRequest","request_id":"8973c9c0-ba88-4961-8541-d82be29607a0","entry_hash":"c2fa2e2a02ec4ba8ba0910b92f8346bf56174d4f0b70ad422d4eacfe4f748fb3","agent_id":"claude-code:1afbf223","principal":"local","tool":"Bash","summary":"deploy web","cwd":"/home/dev/project","decision":"ask","rule":"deploy","reason":"The rule deploy applies to this call (command deploy). A person can allow exactly this call by running `acs approve apr_6db10a7b7ed4` in their own terminal; then retry it.","reason_codes":["deploy"],"policy_id":"user","policy_hash":"6e744696d08dcb8756d4972dab38f6930f2ae1236f602e13263a02a3c300a32c","action_hash":"4e74c9d7908516b9c94a7eb12183e76f23533274dd56d154dcf3e86960ee048a","approval":"apr_6db10a7b7ed4","outcome":"open","previous_hash":"f4e63eae8f871500399cdc6accb1d9d7b904ed2e0d568b6f596d669370aa1342","hash":"b2a1c20a108df249e1453521dc6ad78993131ca6e67e8127e7a56c68cf3e7488"}	f421e012eb2c951a5d3ff171b827088ff004ca5f3a1a8cbd9324c0fd765be8a6
10	5e55104e-0000-4000-8000-0000000000bb	10	1798599140173	approval	\N	\N	deploy	\N	{"format":1,"kind":"approval","session_id":"5e55104e-0000-4000-8000-0000000000bb","seq":10,"at":"2026-12-30T02:52:20.173Z","principal":"local","tool":"Bash","summary":"deploy web","rule":"deploy","policy_hash":"6e744696d08dcb8756d4972dab38f6930f2ae1236f602e13263a02a3c300a32c","action_hash":"4e74c9d7908516b9c94a7eb12183e76f23533274dd56d154dcf3e86960ee048a","approval":"apr_6db10a7b7ed4","approver":"local:dev","outcome":"granted","until":"2026-12-30T10:52:20.173Z","previous_hash":"b2a1c20a108df249e1453521dc6ad78993131ca6e67e8127e7a56c68cf3e7488","hash":"1d6801e21148028d95071accd94141e1ba4e42fd31a0f5dde50c96a90065eb26"}	1aaf9309bea2ebf86664861be3e305b03933673751cb562023b27d4b5290fce7
\.


--
-- Data for Name: relief; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.relief (id, scope, rule, until_ms) FROM stdin;
apr_6db10a7b7ed4	87f03e43fb358b6f494104a108da7cbc7347b0ad64af3abab81b1ceaec118227	deploy	1798627940173
\.


--
-- Data for Name: sessions; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sessions (id, continues, updated_ms, state, seal) FROM stdin;
5e55104e-0000-4000-8000-0000000000bb	\N	1798599140173	{"key_id":"local","began":"2026-12-30T02:52:19.869Z","hello":"7f97317d287872afc1f0712160e6c62d9eaeb8e5388bd4e30637a2c82d6aba39","unnegotiated":["steps/agentTrigger","steps/knowledgeRetrieval","steps/memoryContextRetrieval","steps/memoryStore","steps/skillRegister","steps/skillLoad","steps/skillUnload","agbom/snapshot","agbom/changed"],"provenance":false,"continues":null,"closed":false,"labels":null,"tool_calls":2,"seq":10,"chain_head":"c2fa2e2a02ec4ba8ba0910b92f8346bf56174d4f0b70ad422d4eacfe4f748fb3","receipt_head":"1d6801e21148028d95071accd94141e1ba4e42fd31a0f5dde50c96a90065eb26"}	d396c693631f81c2f34c76880ef4e4faca612961869b7738af18f4dd481456a9
\.


--
-- Data for Name: settings; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.settings (name, value) FROM stdin;
receipt_key_check	e3adaafa6664312ece51b715fbf8d7aa14e1f6bd096bff96df866d6c2bd11738
\.


--
-- Data for Name: store_format; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.store_format (format) FROM stdin;
1
\.


--
-- Name: records_n_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.records_n_seq', 10, true);


--
-- Name: approvals approvals_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.approvals
    ADD CONSTRAINT approvals_pkey PRIMARY KEY (id);


--
-- Name: effects effects_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.effects
    ADD CONSTRAINT effects_pkey PRIMARY KEY (key);


--
-- Name: marks marks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.marks
    ADD CONSTRAINT marks_pkey PRIMARY KEY (session_id, name);


--
-- Name: records records_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (n);


--
-- Name: relief relief_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.relief
    ADD CONSTRAINT relief_pkey PRIMARY KEY (id);


--
-- Name: sessions sessions_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (id);


--
-- Name: settings settings_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (name);


--
-- Name: approvals_by_action; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX approvals_by_action ON public.approvals USING btree (action_hash, expires_ms);


--
-- Name: approvals_by_expiry; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX approvals_by_expiry ON public.approvals USING btree (expires_ms);


--
-- Name: records_by_rule; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX records_by_rule ON public.records USING btree (rule, n) WHERE (rule IS NOT NULL);


--
-- Name: records_by_session; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX records_by_session ON public.records USING btree (session_id, seq);


--
-- Name: records_by_time; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX records_by_time ON public.records USING btree (at_ms);


--
-- Name: records_not_allowed; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX records_not_allowed ON public.records USING btree (decision, n) WHERE (decision <> 'allow'::text);


--
-- Name: relief_by_scope; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX relief_by_scope ON public.relief USING btree (scope);


--
-- Name: sessions_by_predecessor; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX sessions_by_predecessor ON public.sessions USING btree (continues) WHERE (continues IS NOT NULL);


--
-- PostgreSQL database dump complete
--


