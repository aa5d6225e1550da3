//! Programs that fail unless their server answers, and where each takes that server's address.

use super::Probe;
use super::options::Arguments;
use crate::cluster::Awaited;
use crate::model::Address;
use crate::shell::{Behaviour, HIDDEN, UNKNOWN, Variables, is_known};
use crate::value::text;

/// What a client's operands are.
#[derive(Clone, Copy, PartialEq)]
enum Operands {
    /// No address.
    Other,
    /// No address; an option has it as SQL Server's `tcp:host,port`.
    SqlServer,
    /// A host, and perhaps a port.
    HostAndPort,
    /// A `host:port`, and then something else.
    Endpoint,
    /// Two ends, of which one may be `TCP:host:port,options`.
    Socket,
    /// Addresses, of which one alone may lack its scheme.
    Urls,
    /// Perhaps a URL or PostgreSQL's `host=… port=…`, and otherwise a database's name.
    Connection,
    /// A name to look up, and perhaps a server to ask.
    Name,
}

/// Lists of options and variables have spaces between their names.
pub(super) struct Client {
    names: &'static str,
    /// The options that take a value. Those for the address and the port need not be repeated here.
    with_value: &'static str,
    address: &'static str,
    port: &'static str,
    operands: Operands,
    /// The variable with the address and the one with the port, for when no option gives them.
    variables: [&'static str; 2],
    usual_port: Option<i64>,
    /// With one of these options it listens, goes through a proxy, or cannot tell an answer from none.
    unless: &'static str,
    /// The options with a format that it prints even when it fails.
    write_out: &'static str,
}

const PLAIN: Client = Client {
    names: "",
    with_value: "",
    address: "",
    port: "",
    operands: Operands::Other,
    variables: ["", ""],
    usual_port: None,
    unless: "",
    write_out: "",
};

const CLIENTS: &[Client] = &[
    Client {
        names: "nc ncat netcat telnet",
        with_value: "w p s i q x X I O T W e c wait source idle-timeout",
        operands: Operands::HostAndPort,
        unless: "l listen u udp U x proxy",
        ..PLAIN
    },
    Client {
        names: "curl",
        with_value: "A b c C d D e E F H K m o r T u U w x X y Y z cacert capath cert key connect-timeout max-time data \
                     data-binary data-raw data-urlencode json form header output request retry retry-delay \
                     retry-max-time user user-agent write-out upload-file cookie resolve connect-to proxy unix-socket \
                     noproxy oauth2-bearer referer max-redirs interface cert-type key-type pass",
        address: "url",
        operands: Operands::Urls,
        usual_port: Some(80),
        unless: "x proxy resolve connect-to unix-socket K config",
        write_out: "w write-out",
        ..PLAIN
    },
    Client {
        names: "wget",
        with_value: "O o T t U P i a e w Y header timeout tries output-document user password post-data ca-certificate",
        operands: Operands::Urls,
        usual_port: Some(80),
        unless: "i b",
        ..PLAIN
    },
    Client {
        names: "pg_isready psql pg_dump pg_basebackup createdb",
        with_value: "U username c command f file v set o output D",
        address: "h host d dbname",
        port: "p port",
        operands: Operands::Connection,
        variables: ["PGHOST", "PGPORT"],
        usual_port: Some(5432),
        unless: "V version",
        ..PLAIN
    },
    Client {
        names: "mysql mysqladmin mysqlshow mariadb mariadb-admin",
        with_value: "u user D database e execute S socket p?",
        address: "h host",
        port: "P port",
        variables: ["MYSQL_HOST", "MYSQL_TCP_PORT"],
        usual_port: Some(3306),
        unless: "S socket V version",
        ..PLAIN
    },
    Client {
        names: "redis-cli valkey-cli keydb-cli",
        with_value: "a n r i s t user pass cacert cert key",
        address: "h u",
        port: "p",
        usual_port: Some(6379),
        unless: "s",
        ..PLAIN
    },
    Client {
        names: "mongo mongosh",
        with_value: "u username p password eval authenticationDatabase tlsCAFile tlsCertificateKeyFile",
        address: "host",
        port: "port",
        operands: Operands::Connection,
        usual_port: Some(27017),
        unless: "nodb",
        ..PLAIN
    },
    Client {
        names: "etcdctl",
        address: "endpoints",
        variables: ["ETCDCTL_ENDPOINTS", ""],
        usual_port: Some(2379),
        ..PLAIN
    },
    Client {
        names: "vault bao",
        address: "address",
        variables: ["VAULT_ADDR", ""],
        usual_port: Some(8200),
        unless: "config dev",
        ..PLAIN
    },
    Client { names: "grpc_health_probe grpc-health-probe", address: "addr", ..PLAIN },
    Client {
        names: "cqlsh",
        with_value: "u username p password e execute f file k keyspace cqlshrc connect-timeout request-timeout",
        operands: Operands::HostAndPort,
        usual_port: Some(9042),
        ..PLAIN
    },
    Client {
        names: "clickhouse-client",
        with_value: "q query u user password d",
        address: "h host",
        port: "port",
        usual_port: Some(9000),
        ..PLAIN
    },
    Client {
        names: "kafka-topics kafka-topics.sh",
        address: "bootstrap-server",
        usual_port: Some(9092),
        ..PLAIN
    },
    Client {
        names: "grpcurl",
        with_value: "d H cacert cert key import-path proto protoset max-time connect-timeout authority rpc-header",
        operands: Operands::Endpoint,
        ..PLAIN
    },
    Client { names: "openssl", address: "connect", ..PLAIN },
    Client {
        names: "rabbitmqadmin",
        with_value: "u username p password V vhost",
        address: "H host",
        port: "P port",
        usual_port: Some(15672),
        ..PLAIN
    },
    Client {
        names: "sqlcmd",
        with_value: "U P Q q d i l t",
        address: "S",
        operands: Operands::SqlServer,
        usual_port: Some(1433),
        ..PLAIN
    },
    Client {
        names: "ldapsearch ldapwhoami",
        with_value: "b D w s y",
        address: "H h",
        port: "p",
        usual_port: Some(389),
        ..PLAIN
    },
    Client {
        names: "nats",
        with_value: "user password creds",
        address: "s server",
        variables: ["NATS_URL", ""],
        usual_port: Some(4222),
        ..PLAIN
    },
    Client {
        names: "cockroach",
        address: "host url",
        port: "port",
        usual_port: Some(26257),
        unless: "join",
        ..PLAIN
    },
    Client { names: "mc", operands: Operands::Urls, ..PLAIN },
    Client { names: "socat", operands: Operands::Socket, ..PLAIN },
    Client { names: "wait-for-port", address: "host", unless: "s", ..PLAIN },
    Client {
        names: "nslookup host dig getent ping",
        with_value: "t type W R q c w i",
        operands: Operands::Name,
        ..PLAIN
    },
];

pub(super) fn find(name: &str) -> Option<&'static Client> {
    CLIENTS.iter().find(|client| client.names.split(' ').any(|it| it == name))
}

impl Client {
    pub fn probe(&self, words: &[String], variables: &Variables) -> Option<Probe> {
        let arguments =
            Arguments::read(words, &format!("{} {} {}", self.with_value, self.address, self.port));
        if arguments.has(self.unless) {
            return None;
        }
        if self.operands == Operands::Name {
            return lookup(&arguments.operands);
        }
        let (address, port) = self.server(&arguments);
        let [by_variable, port_by_variable] =
            self.variables.map(|name| variables.get(name).map(String::as_str));
        let address = address.or(by_variable)?;
        let port = match port.or(arguments.value(self.port)).or(port_by_variable) {
            Some(port) => port.parse().ok(),
            // In `curl $URL/health`, the variable may hold any port.
            None if self.operands == Operands::Urls && address.starts_with(HIDDEN) => None,
            None => self.usual_port,
        };
        let probe = Probe::failing_without(answer(address, port));
        Some(match arguments.value(self.write_out) {
            Some(format) => Probe { otherwise: Behaviour::FailsPrinting(written_out(format)), ..probe },
            None => probe,
        })
    }

    /// The address and the port that the arguments give.
    fn server<'a>(&self, arguments: &Arguments<'a>) -> (Option<&'a str>, Option<&'a str>) {
        let operands = &arguments.operands[..];
        match self.operands {
            Operands::HostAndPort => {
                // Any other operand shows that the first is the value of an option which is not known here.
                let is_port =
                    |it: &&str| !is_known(it) || it.chars().all(|it| it.is_ascii_digit() || it == '-');
                (
                    operands.first().copied().filter(|_| operands.iter().skip(1).all(is_port)),
                    operands.get(1).copied(),
                )
            }
            Operands::Endpoint => (operands.first().copied().filter(|it| it.contains(':')), None),
            Operands::Socket => {
                let ends = operands.iter().filter_map(|end| end.split(',').next()?.split_once(':'));
                let listens = ends.clone().any(|(kind, _)| kind.to_lowercase().ends_with("listen"));
                let is_tcp =
                    |kind: &str| matches!(kind.to_lowercase().as_str(), "tcp" | "tcp4" | "tcp-connect");
                (ends.clone().find(|(kind, _)| is_tcp(kind) && !listens).map(|(_, address)| address), None)
            }
            Operands::SqlServer => {
                let server = arguments.value(self.address).map(|it| it.trim_start_matches("tcp:"));
                server
                    .and_then(|it| it.split_once(','))
                    .map_or((server, None), |(host, port)| (Some(host), Some(port)))
            }
            Operands::Urls => {
                let url = operands
                    .iter()
                    .rfind(|it| it.contains("://"))
                    .or(operands.first().filter(|_| operands.len() == 1));
                (url.copied().or(arguments.value(self.address)), None)
            }
            Operands::Connection => {
                let mut databases = arguments.values("d dbname").chain(operands.first().copied());
                let by_option = (arguments.value("h host"), None);
                // A database's name that is not shown may be a whole URL, unless a host is given beside it.
                databases
                    .find_map(|it| connection(it).filter(|_| by_option.0.is_none() || !is_hidden(it)))
                    .unwrap_or(by_option)
            }
            Operands::Other | Operands::Name => (arguments.value(self.address), None),
        }
    }
}

/// What curl prints for `--write-out` when it has had no answer.
fn written_out(format: &str) -> String {
    let text = format.replace("%{http_code}", "000").replace("%{response_code}", "000").replace("\\n", "\n");
    if text.contains('%') { UNKNOWN.into() } else { text }
}

/// The address and the port in a URL, or in `host=… port=…`.
fn connection(text: &str) -> Option<(Option<&str>, Option<&str>)> {
    if text.contains("://") || is_hidden(text) {
        return Some((Some(text), None));
    }
    let setting = |key| text.split_whitespace().find_map(|it: &str| it.strip_prefix(key));
    Some((Some(setting("host=")?), setting("port=")))
}

fn is_hidden(text: &str) -> bool {
    text.chars().eq([HIDDEN])
}

/// A lookup that names a server of its own does not ask the pod's resolver.
fn lookup(operands: &[&str]) -> Option<Probe> {
    let is_database = |it: &&&str| matches!(**it, "hosts" | "ahosts" | "ahostsv4");
    let is_record_type = |it: &&&str| it.starts_with('+') || matches!(**it, "A" | "AAAA" | "SRV");
    let names: Vec<&&str> = operands.iter().filter(|it| !is_database(it) && !is_record_type(it)).collect();
    let [name] = names[..] else { return None };
    let address = Some(Address::parse(name)).filter(|it| is_host_name(it.host) && !it.is_literal())?;
    // dig succeeds on a name that is not found.
    let has_query_option = operands.iter().any(|it| it.starts_with('+'));
    let otherwise = if has_query_option { Behaviour::Silent } else { Behaviour::Fails };
    Some(Probe { otherwise, ..Probe::failing_without([Awaited::Lookup { host: address.host.into() }]) })
}

/// The wait for an answer from `text`; none if that is no single host, or one that only a run would show.
pub(super) fn answer(text: &str, port: Option<i64>) -> Option<Awaited> {
    let address = Address::parse(text);
    let port = address.effective_port().or(port);
    // In `redis://word#1@db`, what looks like the host is part of a password.
    if address.path.contains('@') {
        return None;
    }
    if is_hidden(address.host) {
        return Some(Awaited::HiddenHost { port });
    }
    if address.is_loopback()
        || !(is_host_name(address.host) || address.is_literal())
        || address.path.contains(",http")
    {
        return None;
    }
    let host = if address.host.contains(':') { text!("[{}]", address.host) } else { address.host.into() };
    let path = address.path.split(['?', '#']).next().filter(|it| is_known(it)).unwrap_or_default();
    let port = port.map(|port| format!(":{port}")).unwrap_or_default();
    Some(Awaited::Answer { address: text!("{host}{port}{path}") })
}

fn is_host_name(text: &str) -> bool {
    text.contains(|it: char| it.is_ascii_alphabetic())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || "-.".contains(it))
}
