//! Connection settings mean what they mean to `psql`, which is run beside us.

use std::fs::{self, Permissions};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::thread;

use acs_tests::{Client, Postgres, Ran, Sandbox, bin, eventually, run, skip};

use crate::support::{BEYOND, has, isolated, sh};

const PASSWORD: &str = "s3:cr@t";

/// A server whose database `record` holds a store with one record.
struct Server {
    postgres: Postgres,
    sandbox: Sandbox,
}

impl Server {
    fn start() -> Option<Self> {
        let server = Self { postgres: Postgres::start()?, sandbox: Sandbox::new() };
        server.postgres.sql(&format!("CREATE DATABASE record; ALTER ROLE acs PASSWORD '{PASSWORD}'"));
        let store = server.fill("postgres://acs@127.0.0.1:PORT/record");
        let served = server.sandbox.serve(&["--store", &store, "--receipt-key-file", "receipts.key"]);
        Client::open(&served.url, server.sandbox.key("test").0).shell("ls").is("allow");
        Some(server)
    }

    /// Restarts it with this `pg_hba.conf`, and with TLS if the project has a `server.crt`.
    fn restart(&self, hba: &str) {
        self.postgres.control("stop");
        let mut settings = String::new();
        for (name, setting) in
            [("server.crt", "ssl = on"), ("server.key", ""), ("clients.crt", "ssl_ca_file = 'clients.crt'")]
        {
            if let Ok(bytes) = fs::read(self.sandbox.project.join(name)) {
                acs_config::file::replace_private(&self.postgres.data().join(name), &bytes).unwrap();
                settings += &format!("{setting}\n");
            }
        }
        fs::write(self.postgres.data().join("postgresql.auto.conf"), settings).unwrap();
        fs::write(self.postgres.data().join("pg_hba.conf"), hba).unwrap();
        self.postgres.control("start");
    }

    /// Writes its port and its socket's folder in place of `PORT` and `FOLDER`.
    fn fill(&self, text: &str) -> String {
        let text = text.replace("FOLDER", self.postgres.folder().to_str().unwrap());
        text.replace("PORT", &self.postgres.port.to_string())
    }

    /// `variables` is a list such as `PGHOST=a;PGUSER=b`.
    fn command(&self, program: impl AsRef<std::ffi::OsStr>, variables: &str) -> Command {
        let mut command = self.sandbox.command(program);
        for (name, value) in variables.split(';').filter_map(|pair| pair.split_once('=')) {
            command.env(name, self.fill(value));
        }
        command
    }

    fn verify(&self, connection: &str, variables: &str) -> Ran {
        let args = ["verify", "--receipt-key-file", "receipts.key", "--store", &self.fill(connection)];
        run(self.command(bin("acs"), variables).args(args), "")
    }

    fn psql(&self, connection: &str, variables: &str) -> Ran {
        let args = ["-XAtw", "-c", "SELECT count(*) FROM records", &self.fill(connection)];
        run(self.command("psql", variables).args(args), "")
    }

    #[track_caller]
    fn both_find_the_record(&self, connection: &str, variables: &str) {
        let psql = self.psql(connection, variables);
        let ours = self.verify(connection, variables);
        assert_eq!(psql.stdout, "1\n", "psql {connection} {variables}: {}", psql.stderr);
        assert!(ours.stdout.contains("1 record"), "{connection} {variables}: {}", ours.stderr);
    }

    #[track_caller]
    fn both_fail(&self, connection: &str, variables: &str, cause: &str) {
        assert_ne!(self.psql(connection, variables).code, Some(0), "psql {connection} {variables}");
        self.verify(connection, variables).exits(2).says(cause);
    }
}

/// A port on which nothing listens.
fn closed_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[test]
fn each_way_to_name_a_server_reaches_it() {
    let Some(server) = Server::start() else { return };
    server.restart("host all all 127.0.0.1/32 scram-sha-256\nlocal all all trust");
    let closed = closed_port();
    let whole = "postgres://acs@127.0.0.1:PORT/record";
    for (connection, variables) in [
        ("postgres://acs@127.0.0.1/record", "PGPORT=PORT"),
        ("postgres://acs@127.0.0.1/record?port=PORT", "PGPORT=1"),
        ("postgresql://", &*format!("PGHOST=127.0.0.1,localhost;PGPORT={closed},PORT;PGUSER=acs;PGDATABASE=record")),
        (&*format!("postgres:///record?user=acs&host=127.0.0.1,127.0.0.1&port={closed},PORT"), ""),
        (&*format!("postgres://acs@127.0.0.1:{closed},127.0.0.1:PORT/record?target_session_attrs=primary"), ""),
        ("postgres://127.0.0.1:PORT/record?user=acs&password=s3:cr@t&application_name=a@b", "PGPASSWORD=wrong"),
        ("postgres://acs:s3%3Acr%40t@127.0.0.1:PORT/record", "PGPASSWORD=wrong"),
        ("postgres://acs:@127.0.0.1:PORT/record", ""),
        ("host=127.0.0.1 port = PORT user=acs dbname='record' password='s3:cr@t'", "PGPASSWORD=wrong"),
        ("host=FOLDER port=PORT user=acs dbname=record", "PGSSLMODE=require"),
        (&*format!("{whole}?gssencmode=disable&client_encoding=UTF8&keepalives_count=3"), ""),
    ] {
        server.both_find_the_record(connection, &format!("PGPASSWORD={PASSWORD};{variables}"));
    }
    assert_eq!(sh(&server.sandbox, "ls").stdout, "receipts.key\n", "no connection string became a file");

    let password = format!("PGPASSWORD={PASSWORD}");
    server.both_fail(whole, &format!("{password};PGOPTIONS=-c no_such_setting=1"), "no_such_setting");
    server.both_fail(&format!("{whole}?target_session_attrs=standby"), &password, "not a standby");
    server.both_fail(&format!("{whole}?gssencmode=require"), &password, "gssencmode");
    server.both_fail(&format!("{whole}?sslmood=require"), &password, "sslmood");
    server.both_fail(whole, &format!("{password};PGCHANNELBINDING=require"), "channel binding");
    server.both_fail(&format!("{whole}?sslmode=disable&sslmode=require"), &password, "TLS");
    server.verify(&format!("{whole}?requirepeer=postgres"), &password).exits(2).says("requirepeer");
}

#[test]
fn a_host_that_stays_silent_does_not_prevent_failover() {
    let Some(server) = Server::start() else { return };
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = silent.local_addr().unwrap().port();
    let store = format!("postgres://acs@127.0.0.1:{port},127.0.0.1:PORT/record");
    server.both_find_the_record(&format!("{store}?connect_timeout=2"), "");
    let served = server.sandbox.serve(&["--store", &server.fill(&store), "--receipt-key-file", "receipts.key"]);
    Client::open(&served.url, server.sandbox.key("test").0).shell("ls").is("allow");
}

#[test]
fn the_password_file_is_read_for_each_host_unless_others_can_read_it() {
    let Some(server) = Server::start() else { return };
    server.restart("host all all 127.0.0.1/32 scram-sha-256");
    let closed = closed_port();
    let store = format!("postgres://acs@127.0.0.1:{closed},localhost:PORT/record");
    let lines = format!("# ours\r\n127.0.0.1:{closed}:*:*:wrong\r\nlocalhost:PORT:record:acs:s3\\:cr@t:a note\r\n");
    server.sandbox.write("project/passwords", server.fill(&lines));
    server.both_fail(&store, "", "password");
    server.both_find_the_record(&format!("{store}?passfile=passwords"), "");
    server.both_find_the_record(&store, "PGPASSFILE=passwords");

    let file = server.sandbox.write(".pgpass", server.fill(&lines));
    server.both_find_the_record(&store, "");
    fs::set_permissions(file, Permissions::from_mode(0o644)).unwrap();
    server.both_fail(&store, "", ".pgpass");
}

#[test]
fn certificates_of_the_kinds_that_the_postgresql_manual_makes_are_taken() {
    if !has(&["openssl"]) {
        return;
    }
    let Some(server) = Server::start() else { return };
    let self_signed = "openssl req -new -x509 -nodes -out server.crt -keyout server.key -subj /CN=localhost
        cp server.crt root.crt";
    // With no extensions, OpenSSL before 3.2 writes version 1.
    let issued = "openssl req -new -x509 -nodes -out root.crt -keyout root.key -subj /CN=root
        openssl req -new -nodes -out server.csr -keyout server.key -subj /CN=localhost
        openssl x509 -req -in server.csr -CA root.crt -CAkey root.key -CAcreateserial -out server.crt";
    sh(&server.sandbox, "openssl req -new -x509 -nodes -out other.crt -keyout other.key -subj /CN=localhost");
    let at = |host: &str, options: &str| format!("host={host} port=PORT user=acs dbname=record {options}");
    for recipe in [self_signed, issued] {
        sh(&server.sandbox, recipe);
        server.restart("hostssl all all 127.0.0.1/32 trust");
        server.both_find_the_record(&at("localhost", "sslmode=verify-full sslrootcert=root.crt"), "");
        for options in
            ["", "sslmode=require", "sslmode=require sslrootcert=root.crt", "sslmode=verify-ca sslrootcert=root.crt"]
        {
            server.both_find_the_record(&at("127.0.0.1", options), "");
        }
        server.both_fail(&at("127.0.0.1", "sslmode=verify-full sslrootcert=root.crt"), "", "certificate");
        server.both_fail(&at("localhost", "sslmode=require sslrootcert=other.crt"), "", "certificate");
        server.both_fail(&at("localhost", "sslrootcert=system sslmode=verify-full"), "", "certificate");
    }
    sh(&server.sandbox, "mkdir ~/.postgresql && cp other.crt ~/.postgresql/root.crt");
    server.both_fail(&at("localhost", "sslmode=require"), "", "certificate");
    sh(&server.sandbox, "cp root.crt ~/.postgresql/root.crt");
    server.both_find_the_record(&at("localhost", "sslmode=verify-full"), "");
}

#[test]
fn a_client_certificate_signs_in() {
    if !has(&["openssl"]) {
        return;
    }
    let Some(server) = Server::start() else { return };
    let recipe = "openssl req -new -x509 -nodes -out server.crt -keyout server.key -subj /CN=localhost
        openssl req -new -x509 -nodes -out clients.crt -keyout clients.key -subj /CN=clients
        openssl req -new -nodes -out me.csr -keyout me.key -subj /CN=acs
        openssl x509 -req -in me.csr -CA clients.crt -CAkey clients.key -CAcreateserial -out me.crt";
    sh(&server.sandbox, recipe);
    server.restart("hostssl all all 127.0.0.1/32 cert");
    let store = "postgres://acs@127.0.0.1:PORT/record?sslmode=require";
    server.both_fail(store, "", "certificate");
    server.both_find_the_record(&format!("{store}&sslcert=me.crt&sslkey=me.key"), "");
    server.both_find_the_record(store, "PGSSLCERT=me.crt;PGSSLKEY=me.key");
    sh(&server.sandbox, "chmod 644 me.key");
    server.both_fail(store, "PGSSLCERT=me.crt;PGSSLKEY=me.key", "me.key");
}

#[test]
fn beyond_loopback_a_server_that_declines_tls_gets_no_password() {
    use std::io::{Read, Write};
    isolated(|| {
        let listener = TcpListener::bind((BEYOND, 5432)).unwrap();
        let server = thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            stream.read_exact(&mut [0; 8]).unwrap();
            // "No TLS", and then "send your password in clear".
            stream.write_all(b"NR\0\0\0\x08\0\0\0\x03").unwrap();
            let mut rest = Vec::new();
            let _ = stream.read_to_end(&mut rest);
            rest
        });
        let store = format!("postgres://acs:hunter2@{BEYOND}/record");
        let refusal = Sandbox::new().acs(&["verify", "--store", &store]).exits(2).says("sslmode");
        assert!(!refusal.stderr.contains("hunter2"));
        assert_eq!(server.join().unwrap(), b"");
    });
}

#[test]
fn a_database_that_is_not_utf8_is_refused_at_the_start() {
    let Some(server) = Server::start() else { return };
    server.postgres.sql("CREATE DATABASE old ENCODING 'LATIN1' TEMPLATE template0");
    let store = server.fill("postgres://acs@127.0.0.1:PORT/old");
    let args =
        ["guardian", "serve", "--port", "0", "--allow-unsigned", "--receipt-key-file", "receipts.key", "--store"];
    server.sandbox.acs(&[&args[..], &[&store]].concat()).exits(2).says("LATIN1").says("UTF8");
}

/// A running PgBouncer. Dropping it kills it.
struct Pooler(Child);

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn parallel_steps_pass_through_pgbouncer_in_transaction_mode() {
    const PGBOUNCER: &str = "/usr/sbin/pgbouncer";
    if !fs::exists(PGBOUNCER).unwrap() {
        return skip("Debian's pgbouncer package");
    }
    let Some(server) = Server::start() else { return };
    server.postgres.sql("CREATE DATABASE pooled");
    let port = closed_port();
    let settings = format!(
        "[databases]\npooled = host=127.0.0.1 port=PORT user=acs\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
         listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 3\n"
    );
    let file = server.postgres.folder().join("pgbouncer.ini");
    fs::write(&file, server.fill(&settings)).unwrap();
    // It refuses to run as root.
    let user = if sh(&server.sandbox, "id -u").stdout == "0\n" { &["--user", "postgres"][..] } else { &[] };
    let _pooler = Pooler(Command::new(PGBOUNCER).args(user).arg(file).stderr(Stdio::null()).spawn().unwrap());
    eventually("PgBouncer listens", || TcpStream::connect(("127.0.0.1", port)).ok());

    let store = format!("postgres://acs@127.0.0.1:{port}/pooled");
    let served = server.sandbox.serve(&["--store", &store, "--receipt-key-file", "receipts.key"]);
    thread::scope(|scope| {
        for _ in 0..12 {
            let client = Client::open(&served.url, server.sandbox.key("test").0);
            scope.spawn(move || (0..10).for_each(|_| drop(client.shell("echo ✓").is("allow"))));
        }
    });
    server.verify(&store, "").exits(0).says("120 records");
}
