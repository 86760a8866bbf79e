//! Where programs take a secret on their command line, when no option's name says so.

use std::collections::HashMap;
use std::sync::LazyLock;

use Part::{After, OracleLogin, Whole};
use Place::{Joined, Last, Operand, Operands, Value};

/// Which of a program's words holds the secret.
#[derive(Clone, Copy)]
pub(super) enum Place {
    /// The value of one of these options: `-p X`, `-pX` or `--body=X`.
    Value(&'static str),
    /// A value that is joined to one of these options. For `mysql`, the word after `-p` is a database.
    Joined(&'static str),
    /// The operand with this index, counted after the verb.
    Operand(usize),
    /// The last operand, if there are at least so many.
    Last(usize),
    /// Every operand.
    Operands,
}

/// Which part of that word is the secret.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Whole,
    /// What follows this sign, as in `user:PASSWORD` or `NAME=VALUE`.
    After(char),
    /// Oracle's `user/PASSWORD@database`.
    OracleLogin,
}

/// The programs (`*` for any), the words that must follow in this order, and where the secret is then.
pub(super) type Row = (&'static str, &'static str, Place, Part);

const MYSQL: &str = "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlshow mysqlpump mysqlbinlog mysqlsh \
    mariadb mariadb-dump mariadb-admin mycli";
const MONGO: &str = "mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat mongotop mongofiles";
const REDIS: &str = "redis-cli valkey-cli keydb-cli redis-benchmark";
const LDAP: &str = "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd ldapcompare ldapmodrdn";
const SNMP: &str = "snmpwalk snmpget snmpset snmpbulkwalk snmpgetnext snmptrap";

pub(super) const ROWS: &[Row] = &[
    // Logins
    ("*", "login", Value("-p"), Whole),
    ("vault bao cargo", "login", Operand(0), Whole),
    ("doctl fly flyctl", "", Value("-t"), Whole),
    ("snyk", "auth", Operand(0), Whole),
    ("ngrok", "authtoken", Operand(0), Whole),
    ("ngrok", "add-authtoken", Operand(0), Whole),
    ("mc", "alias set", Operand(3), Whole),
    ("poetry", "config", Last(3), Whole),
    ("composer", "config", Last(3), Whole),
    ("cf", "auth", Operand(1), Whole),
    ("twine sshpass", "", Value("-p"), Whole),
    ("nuget dotnet choco", "push", Value("-k"), Whole),
    ("nuget", "setapikey", Operand(0), Whole),
    ("codecov", "", Value("-t"), Whole),
    // The network
    ("curl", "", Value("-u --user -U --proxy-user"), After(':')),
    ("curl", "", Value("-E --cert"), After(':')),
    ("curl", "", Value("-b --cookie"), After('=')),
    ("http https xh", "", Value("-a"), After(':')),
    ("ab", "", Value("-A -P"), After(':')),
    ("*", "", Value("--user --auth --creds --src-creds --dest-creds --credentials --basic-auth"), After(':')),
    ("lftp", "", Value("-u"), After(',')),
    ("smbclient rpcclient smbget net", "", Value("-U --user"), After('%')),
    ("xfreerdp wlfreerdp", "", Joined("/p:"), Whole),
    ("rdesktop ncftp ncftpput ncftpget", "", Value("-p"), Whole),
    ("plink pscp psftp putty", "", Value("-pw"), Whole),
    ("mosquitto_pub mosquitto_sub ipmitool", "", Value("-P"), Whole),
    (LDAP, "", Value("-w"), Whole),
    ("ldappasswd slappasswd", "", Value("-s"), Whole),
    (SNMP, "", Value("-c -A -X"), Whole),
    ("nmcli", "password", Operand(0), Whole),
    ("nmcli", "wifi-sec.psk", Operand(0), Whole),
    ("wpa_passphrase", "", Operand(1), Whole),
    // Databases and queues
    (MYSQL, "", Joined("-p"), Whole),
    ("mysqladmin mariadb-admin", "password", Operand(0), Whole),
    (MONGO, "", Value("-p"), Whole),
    ("cqlsh cypher-shell rabbitmqadmin couchbase-cli beeline influx", "", Value("-p"), Whole),
    ("influx", "", Value("-t"), Whole),
    (REDIS, "", Value("-a"), Whole),
    (REDIS, "auth", Last(1), Whole),
    ("sqlcmd bcp osql isql tsql", "", Value("-P"), Whole),
    ("sqlplus sqlldr expdp impdp rman", "", Operands, OracleLogin),
    ("rabbitmqctl", "add_user", Operand(1), Whole),
    ("rabbitmqctl", "change_password", Operand(1), Whole),
    ("rabbitmqctl", "authenticate_user", Operand(1), Whole),
    ("neo4j-admin", "set-initial-password", Operand(0), Whole),
    // Stores of secrets
    ("gh glab", "secret set", Value("-b --body"), Whole),
    ("az", "secret set", Value("--value"), Whole),
    ("az", "", Value("-p"), Whole),
    ("aws", "put-parameter", Value("--value"), Whole),
    ("kubectl oc", "create secret", Value("--from-literal"), After('=')),
    ("*", "secrets set", Operands, After('=')),
    ("vault bao", "kv put", Operands, After('=')),
    ("vault bao", "unseal", Operand(0), Whole),
    ("dotnet", "user-secrets set", Operand(1), Whole),
    ("pulumi", "set --secret", Operand(1), Whole),
    ("ansible-vault", "encrypt_string", Operand(0), Whole),
    ("security", "add-generic-password", Value("-w"), Whole),
    ("security", "add-internet-password", Value("-w"), Whole),
    ("security", "unlock-keychain", Value("-p"), Whole),
    ("security", "create-keychain", Value("-p"), Whole),
    ("security", "import", Value("-P"), Whole),
    ("security", "set-key-partition-list", Value("-k"), Whole),
    ("bw", "unlock", Operand(0), Whole),
    ("bw", "login", Operand(1), Whole),
    ("rclone", "obscure", Operand(0), Whole),
    ("convertto-securestring", "", Operand(0), Whole),
    // Archives and keys
    ("zip unzip", "", Value("-P"), Whole),
    ("7z 7za 7zz rar unrar", "", Joined("-p -hp"), Whole),
    ("openssl", "", Value("-k -K -hmac"), Whole),
    ("openssl", "passwd", Last(1), Whole),
    ("ssh-keygen", "", Value("-N -P"), Whole),
    ("keytool", "", Value("-new"), Whole),
    ("signtool", "", Value("/p"), Whole),
    // Accounts
    ("htpasswd", "", Last(3), Whole),
    ("htpasswd", "-nb", Last(2), Whole),
    ("htpasswd", "-nbB", Last(2), Whole),
    ("htpasswd", "-Bbn", Last(2), Whole),
    ("mosquitto_passwd", "-b", Last(3), Whole),
    ("useradd usermod", "", Value("-p"), Whole),
    ("net", "user", Operand(1), Whole),
];

/// Programs whose words are files and patterns, even one that is another program's name.
pub(super) const PLAIN_PROGRAMS: &str =
    "grep egrep rg ag find fd ls cat head tail mkdir cp mv rm ln touch chmod chown tar cd which man";

/// Programs whose `--password` takes no value.
pub(super) const PROMPTING_PROGRAMS: &str = "psql pg_dump pg_dumpall pg_restore createdb dropdb createuser dropuser";

/// Words that make a command read a secret from its standard input, in this order.
pub(super) const INPUT_READERS: [&str; 19] = [
    "--with-token",
    "--with-api-key",
    "--passphrase-fd",
    "login",
    "passwd",
    "chpasswd",
    "smbpasswd",
    "htpasswd",
    "kinit",
    "cryptsetup",
    "secret set",
    "secret put",
    "secret create",
    "secrets create",
    "secrets versions add",
    "secret-tool store",
    "env add",
    "pass insert",
    "keyring set",
];

/// The places in [`ROWS`] of the rows that name `program`, or for `*` of those that hold for any.
pub(super) fn rows_of(program: &str) -> &'static [usize] {
    static PLACES: LazyLock<HashMap<&str, Vec<usize>>> = LazyLock::new(|| {
        let mut places = HashMap::<_, Vec<_>>::new();
        for (place, (programs, ..)) in ROWS.iter().enumerate() {
            for program in programs.split_whitespace() {
                places.entry(program).or_default().push(place);
            }
        }
        places
    });
    PLACES.get(program.to_ascii_lowercase().as_str()).map_or(&[], Vec::as_slice)
}
