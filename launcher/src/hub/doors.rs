//! Where the hub listens.
//!
//! Two Unix sockets lie in a folder that only the owner can enter: a plain one, and one with TLS
//! for SSH tunnels, whose far end is open to others. A TCP port with TLS listens only when asked
//! for, or once a rank turns out to be on another node. TLS always needs a token.

use std::fs::{self, DirBuilder};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::{SocketAddr, ToSocketAddrs};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, geteuid, getrlimit, setrlimit};
use seamline_case::Case;
use seamline_proto::job::job_server::JobServer;
use seamline_proto::v1::steering_server::SteeringServer;
use seamline_proto::v1::{self, Addresses};
use seamline_proto::{Address, MESSAGE_BYTES, Secrets, host_name};
use tokio::net::{TcpListener, TcpSocket, UnixListener};
use tokio_stream::wrappers::{TcpListenerStream, UnixListenerStream};
use tokio_stream::{Stream, StreamExt};
use tonic::service::{InterceptorLayer, Routes};
use tonic::transport::{Identity, Server, ServerTlsConfig};

use super::admission::admit;
use super::attach::Attach;
use super::service::Service;
use super::{Shared, secrets};

const LOCAL: &str = "hub";
const TUNNEL: &str = "tunnel";
/// The connections that clients may hold, beside those of the job, and the calls on each.
const CLIENTS: u64 = 1024;
const CALLS: u32 = 64;
/// Open files that are kept for the owner's socket, and as many again for the launcher itself.
const RESERVE: u64 = 128;
/// How long clients have to take their last messages: after a good end, and after a failure.
const LAST_CALLS: [Duration; 2] = [Duration::from_secs(5), Duration::from_millis(500)];
/// How long those then have to leave the hub.
const LAST_BYTES: Duration = Duration::from_millis(200);

/// The folder of the sockets and the address file, which go when the hub does.
struct Traces {
    folder: PathBuf,
    address: PathBuf,
}

impl Drop for Traces {
    fn drop(&mut self) {
        let _ = (fs::remove_file(&self.address), fs::remove_dir_all(&self.folder));
    }
}

/// A socket's path must be short, and a run directory's need not be. The name is the same for each
/// run of a directory, so that a tunnel outlasts a restart, unless another user has taken it.
fn socket_folder(run: &Path, secrets: &Secrets) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    (run, &secrets.certificate).hash(&mut hasher);
    let folder = std::path::absolute(env::temp_dir())?
        .join(format!("seamline-{:08x}", hasher.finish() as u32));
    if fs::symlink_metadata(&folder).is_ok_and(|found| found.uid() == geteuid().as_raw()) {
        fs::remove_dir_all(&folder)?;
    }
    let create = |folder: &Path| DirBuilder::new().mode(0o700).create(folder);
    match create(&folder) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            let other =
                folder.with_extension(format!("{:x}", getrandom::u32().map_err(io::Error::other)?));
            create(&other).map(|()| other)
        }
        created => created.map(|()| folder),
    }
}

fn bind(address: &str) -> Result<(TcpSocket, SocketAddr)> {
    let full =
        if address.contains(':') { address.to_owned() } else { format!("0.0.0.0:{address}") };
    let address = full.to_socket_addrs()?.next().context("it names no address")?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(address.port() != 0)?;
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    let bound = socket.local_addr()?;
    Ok((socket, bound))
}

enum Port {
    /// Held for ranks on other nodes, and refusing every connection until there are some.
    Reserved(TcpSocket),
    Open(TcpListener),
}

pub struct Doors {
    traces: Traces,
    secrets: Secrets,
    local: UnixListener,
    tunnel: UnixListener,
    port: Option<(Port, String)>,
    serves: bool,
    /// The most open files with which a connection is still taken over TLS.
    most_files: u64,
    plain: Server,
    secure: Server,
}

impl Doors {
    pub fn open(case: &Case, listen: Option<&str>, serves: bool) -> Result<Self> {
        let run = &case.run.output;
        let secrets = secrets::load_or_make(run)?;
        let advice = || {
            format!(
                "cannot make the hub's sockets in {}: set TMPDIR to a short path",
                env::temp_dir().display()
            )
        };
        let traces = Traces {
            folder: socket_folder(run, &secrets).with_context(advice)?,
            address: Address::path(run),
        };
        let [local, tunnel] = [LOCAL, TUNNEL]
            .map(|name| UnixListener::bind(traces.folder.join(name)).with_context(advice));
        let port = listen.or((!serves).then_some("0")).map(|address| {
            let open = || -> Result<_> {
                let (socket, bound) = bind(address)?;
                let name = if bound.ip().is_unspecified() {
                    format!("{}:{}", host_name(), bound.port())
                } else {
                    bound.to_string()
                };
                Ok((
                    if listen.is_some() {
                        Port::Open(socket.listen(4096)?)
                    } else {
                        Port::Reserved(socket)
                    },
                    name,
                ))
            };
            open().with_context(|| {
                format!("cannot listen at `{address}`, which should be PORT or HOST:PORT")
            })
        });

        let wanted =
            case.blocks.iter().map(|block| block.ranks as u64).sum::<u64>() + CLIENTS + 2 * RESERVE;
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        let allowed = maximum.unwrap_or(u64::MAX).min(if serves { u64::MAX } else { wanted });
        if current.is_some_and(|current| current < allowed) {
            setrlimit(Resource::Nofile, Rlimit { current: Some(allowed), maximum })?;
        }
        let plain = Server::builder()
            .max_concurrent_streams(CALLS)
            .initial_stream_window_size(1 << 20)
            .initial_connection_window_size(2 << 20);
        let identity =
            Identity::from_pem(&secrets.certificate, secrets.key.as_deref().unwrap_or_default());
        let tls = ServerTlsConfig::new().identity(identity).timeout(Duration::from_secs(10));
        let secure = plain.clone().tls_config(tls).with_context(|| {
            format!(
                "cannot use the certificate in {}: remove that file for a new one",
                Secrets::path(run).display()
            )
        })?;
        let most_files = allowed.saturating_sub(2 * RESERVE);
        Ok(Self {
            traces,
            secrets,
            local: local?,
            tunnel: tunnel?,
            port: port.transpose()?,
            serves,
            most_files,
            plain,
            secure,
        })
    }

    fn tcp(&self) -> Option<String> {
        self.port
            .as_ref()
            .filter(|(port, _)| matches!(port, Port::Open(_)))
            .map(|(_, name)| name.clone())
    }

    pub fn addresses(&self) -> Addresses {
        let [socket, tunnel_socket] =
            [LOCAL, TUNNEL].map(|name| self.traces.folder.join(name).display().to_string());
        let user = env::var("USER").or_else(|_| env::var("LOGNAME")).unwrap_or_default();
        Addresses { socket, tunnel_socket, tcp: self.tcp().unwrap_or_default(), user }
    }

    /// The address, with the port that will be open if a rank needs it.
    pub fn for_ranks(&self) -> Address {
        Address {
            host: host_name(),
            socket: self.traces.folder.join(LOCAL),
            tcp: self.port.as_ref().map(|(_, name)| name.clone()),
            serves: self.serves,
            is_needed: false,
            replays: false,
        }
    }

    /// Leaves the address for clients, with the port only if that is open.
    pub fn publish(&self, address: &Address) -> Result<()> {
        publish(&self.traces.address, &Address { tcp: self.tcp(), ..address.clone() })
    }

    /// Serves until the run is over and clients have had their last messages.
    pub async fn serve(self, shared: &Shared, address: &Address, service: Service, attach: Attach) {
        let Self { traces, secrets, local, tunnel, port, most_files, plain, secure, .. } = self;
        let (health, health_service) = tonic_health::server::health_reporter();
        health.set_serving::<SteeringServer<Service>>().await;
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(v1::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let routes = Routes::new(
            SteeringServer::new(service.clone()).max_decoding_message_size(MESSAGE_BYTES),
        )
        // A block's list of fields can be long.
        .add_service(JobServer::new(attach).max_decoding_message_size(16 * MESSAGE_BYTES))
        .add_service(health_service)
        .add_service(reflection().build_v1().expect("the descriptors are whole"))
        .add_service(reflection().build_v1alpha().expect("the descriptors are whole"));
        let router = |server: &Server, is_owner| {
            let secrets = secrets.clone();
            let guard = InterceptorLayer::new(move |request| admit(request, &secrets, is_owner));
            server.clone().layer(guard).add_routes(routes.clone())
        };
        let closed = || async {
            shared.chronicle.ended().await;
            let has_failed = shared.board().state == v1::State::Failed;
            let _ = tokio::time::timeout(LAST_CALLS[usize::from(has_failed)], service.idle()).await;
        };
        let is_owner = |stream: &io::Result<tokio::net::UnixStream>| {
            stream.as_ref().is_ok_and(|stream| {
                stream.peer_cred().is_ok_and(|peer| peer.uid() == geteuid().as_raw())
            })
        };
        let local = within(most_files + RESERVE, UnixListenerStream::new(local).filter(is_owner));
        let tunnel = within(most_files, UnixListenerStream::new(tunnel));
        let over_tcp = async {
            let listener = match port? {
                (Port::Open(listener), _) => listener,
                (Port::Reserved(socket), name) => {
                    tokio::select! {
                        () = shared.has_spread.notified() => {}
                        () = shared.chronicle.ended() => return None,
                    }
                    let listener = socket.listen(4096).map_err(anyhow::Error::from);
                    let listener = listener
                        .and_then(|listener| publish(&traces.address, address).map(|()| listener));
                    shared.say(match &listener {
                        Ok(_) => format!(
                            "the job spans several nodes, so its hub listens at {name} with TLS"
                        ),
                        Err(error) => {
                            format!("warning: the hub cannot listen at {name}: {error:#}")
                        }
                    });
                    shared.board().addresses.tcp = name;
                    listener.ok()?
                }
            };
            let incoming = within(most_files, TcpListenerStream::new(listener));
            router(&secure, false).serve_with_incoming_shutdown(incoming, closed()).await.ok()
        };
        let all = async {
            let _ = tokio::join!(
                router(&plain, true).serve_with_incoming_shutdown(local, closed()),
                router(&secure, false).serve_with_incoming_shutdown(tunnel, closed()),
                over_tcp,
            );
        };
        let at_last = async {
            shared.chronicle.ended().await;
            let _ = fs::remove_file(&traces.address);
            closed().await;
            tokio::time::sleep(LAST_BYTES).await;
        };
        tokio::select! {
            biased;
            () = at_last => {}
            () = all => {}
        }
    }
}

fn publish(path: &Path, address: &Address) -> Result<()> {
    let fresh = path.with_extension("new");
    let written =
        fs::write(&fresh, serde_json::to_vec(address)?).and_then(|()| fs::rename(&fresh, path));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Hangs up on connections that come while so many files are open. A new file gets the lowest
/// free number, so its number tells.
fn within<S: AsRawFd>(
    files: u64,
    incoming: impl Stream<Item = io::Result<S>>,
) -> impl Stream<Item = io::Result<S>> {
    incoming.filter(move |stream| {
        stream.as_ref().is_ok_and(|stream| (stream.as_raw_fd() as u64) < files)
    })
}
