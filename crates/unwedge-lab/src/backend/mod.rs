//! Stand-in backends. Every connection that the API server makes arrives at one unix socket, as an
//! HTTP `CONNECT`, to be answered, refused or left hanging. None is ever passed on to the address
//! that it names.

mod answer;
mod referee;
mod reply;

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

pub use answer::Call;
pub(crate) use answer::PROBE_HOST;
use hyper::Request;
use hyper::header::HOST;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
pub(crate) use referee::Referee;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpStream, UnixListener, UnixStream};
use tokio::task::JoinSet;
use tokio_rustls::LazyConfigAcceptor;

use crate::ObjectId;
use crate::input::ServicePort;
use crate::object::Fields;
use crate::plane::pki::Authority;
use crate::world::{State, World};

/// What is at the far end of a connection.
#[derive(Clone, Copy, PartialEq)]
enum Destination {
    StandIn,
    /// A server that a test runs.
    Routed(SocketAddr),
    Dead,
    Silent,
}

pub(crate) async fn serve(listener: UnixListener, world: World, authority: Arc<Authority>) {
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(connections.spawn(tunnel(stream, world.clone(), authority.clone()))),
            // Out of file descriptors, most likely; some will be free soon.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
        while connections.try_join_next().is_some() {}
    }
}

async fn tunnel(stream: UnixStream, world: World, authority: Arc<Authority>) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let (host, port) = read_connect(&mut stream).await?;
    let look_up = || destination(&world.lock(), &host, port);
    let first = look_up();
    if first == Destination::Dead {
        return stream.write_all(b"HTTP/1.1 503 connection refused\r\n\r\n").await;
    }
    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    match first {
        Destination::Routed(server) => relay(stream, server, || look_up() == first).await,
        Destination::StandIn => stand_in(stream, &host, &world, &authority, look_up).await,
        Destination::Silent | Destination::Dead => {
            tokio::io::copy(&mut stream, &mut tokio::io::sink()).await.map(drop)
        }
    }
}

async fn read_connect(stream: &mut BufReader<UnixStream>) -> io::Result<(String, u64)> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).await? > 0 {}
    let target = head.strip_prefix("CONNECT ").and_then(|rest| rest.split(' ').next()?.rsplit_once(':'));
    let target =
        target.and_then(|(host, port)| Some((host.trim_matches(['[', ']']).into(), port.parse().ok()?)));
    target.ok_or_else(|| io::Error::other("not a CONNECT request"))
}

/// Passes calls on to a real server, for as long as the pod that it stands for is up.
async fn relay(
    stream: BufReader<UnixStream>,
    server: SocketAddr,
    is_up: impl Fn() -> bool,
) -> io::Result<()> {
    let (mut from_caller, mut to_caller) = tokio::io::split(stream);
    let (mut from_server, mut to_server) = TcpStream::connect(server).await?.into_split();
    let calls = async {
        let mut buffer = vec![0; 16 << 10];
        loop {
            let read = tokio::time::timeout(Duration::from_millis(20), from_caller.read(&mut buffer)).await;
            // Asked after each read: a controller replaces a lost pod within milliseconds.
            match read {
                _ if !is_up() => return Ok(()),
                Ok(Ok(0)) => return Ok(()),
                Ok(length) => to_server.write_all(&buffer[..length?]).await?,
                Err(_idle) => {}
            }
        }
    };
    tokio::select! {
        ended = calls => ended,
        copied = tokio::io::copy(&mut from_server, &mut to_caller) => copied.map(drop),
    }
}

async fn stand_in(
    stream: BufReader<UnixStream>,
    host: &str,
    world: &World,
    authority: &Authority,
    look_up: impl Fn() -> Destination,
) -> io::Result<()> {
    let handshake = LazyConfigAcceptor::new(rustls::server::Acceptor::default(), stream).await?;
    let name = handshake.client_hello().server_name().unwrap_or(host).to_owned();
    let tls = handshake.into_stream(authority.server_config(&name).map_err(io::Error::other)?).await?;
    // The API server keeps connections open, so the pod has to be looked for again at every call.
    let service = service_fn(|request| async {
        match look_up() {
            Destination::StandIn if has_no_endpoint(&world.lock(), &name, service_port(&request, &name)) => {
                Err(io::ErrorKind::ConnectionReset.into())
            }
            Destination::StandIn => answer::answer(request, &name, world).await,
            Destination::Silent => match std::future::pending::<Infallible>().await {},
            Destination::Dead | Destination::Routed(_) => Err(io::ErrorKind::ConnectionReset.into()),
        }
    });
    http1::Builder::new().serve_connection(TokioIo::new(tls), service).await.map_err(io::Error::other)
}

/// `host` is a pod's address, a Service's address or DNS name, or somewhere outside the cluster.
fn destination(state: &State, host: &str, port: u64) -> Destination {
    let dead = if state.dead_backends_hang { Destination::Silent } else { Destination::Dead };
    let via = |service: &ObjectId| {
        state.routes.get(service).map_or(Destination::StandIn, |&to| Destination::Routed(to))
    };

    let owner = state.services.values().find(|service| service.text("/spec/clusterIP") == host);
    let by_address = owner.map(|service| ServicePort {
        service: ObjectId::new("Service", service.namespace(), service.name()),
        port,
    });
    if let Some(target) = by_address.or_else(|| ServicePort::from_dns_name(host, port)) {
        return if state.serving(&target).is_empty() { dead } else { via(&target.service) };
    }
    if !state.is_pod_address(host) {
        return Destination::StandIn;
    }
    // A call to a pod that is on its way out counts as one to its Service. Otherwise chance would
    // decide which calls fail while one of several replicas stops.
    if state.retired.contains(host) && state.routes.is_empty() {
        return Destination::StandIn;
    }
    if !state.running.values().any(|pod| pod.address == host) {
        return dead;
    }
    state.routes.keys().find(|service| publishes(state, service, host)).map_or(Destination::StandIn, via)
}

/// Whether the pod at `address` serves any port of a Service.
fn publishes(state: &State, service: &ObjectId, address: &str) -> bool {
    state.serving_any_port(service).iter().any(|pod| pod.address == address)
}

/// The port that a webhook's call names, as in `Host: gate.shop.svc:443`. A call to an aggregated API names an address.
fn service_port<B>(request: &Request<B>, name: &str) -> Option<u64> {
    request.headers().get(HOST)?.to_str().ok()?.strip_prefix(name)?.strip_prefix(':')?.parse().ok()
}

/// Whether `name` is that of a Service which no running pod serves, on `port` if that is known. A connection that
/// outlasts its endpoint or its port is luck, and a drill counts on none.
fn has_no_endpoint(state: &State, name: &str, port: Option<u64>) -> bool {
    let Some(target) = ServicePort::from_dns_name(name, port.unwrap_or(443)) else { return false };
    let is_external =
        state.service(&target.service).is_some_and(|service| service["spec"]["type"] == "ExternalName");
    let serving =
        if port.is_some() { state.serving(&target) } else { state.serving_any_port(&target.service) };
    !is_external && serving.is_empty()
}
