//! Connecting to a hub: through the owner's socket, or over TLS with a pinned certificate.

use std::error::Error;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use hyper_util::rt::TokioIo;
use tokio::net::UnixStream;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint};
use tonic::{Request, Status};

use crate::access::{SERVER_NAME, Secrets};

const PATIENCE: Duration = Duration::from_secs(10);
/// Room for several chunks in flight.
const WINDOW_BYTES: u32 = 2 << 20;

/// A way to a hub.
#[derive(Clone)]
pub enum Door {
    /// The owner's Unix socket.
    Local(PathBuf),
    /// `host:port`, or `unix:PATH` at the near end of a tunnel.
    Tls(String, Secrets),
}

/// What a generated client is made from.
pub type Connection = InterceptedService<Channel, Bearer>;

/// Adds the token, if there is one, to every call.
#[derive(Clone)]
pub struct Bearer(Option<AsciiMetadataValue>);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(value) = &self.0 {
            request.metadata_mut().insert("authorization", value.clone());
        }
        Ok(request)
    }
}

impl Door {
    /// Connects. The error names the address and the deepest cause.
    pub async fn open(&self) -> io::Result<Connection> {
        let attempt = tokio::time::timeout(PATIENCE, self.connect()).await;
        attempt.unwrap_or_else(|_| Err(format!("no answer in {PATIENCE:?}").into())).map_err(
            |error| {
                let causes =
                    std::iter::successors(Some(&*error as &dyn Error), |&error| error.source());
                let cause = causes.last().expect("an error is its own first cause");
                let address = match self {
                    Self::Local(socket) => socket.display().to_string(),
                    Self::Tls(address, _) => address.clone(),
                };
                let is_cut = cause.downcast_ref::<io::Error>().is_some_and(|cause| {
                    matches!(
                        cause.kind(),
                        io::ErrorKind::ConnectionReset | io::ErrorKind::UnexpectedEof
                    )
                });
                let help = if is_cut {
                    "\n  help: at a tunnel, that means that no run is live at its far end"
                } else {
                    ""
                };
                io::Error::other(format!("cannot reach the hub at {address}: {cause}{help}"))
            },
        )
    }

    async fn connect(&self) -> Result<Connection, Box<dyn Error + Send + Sync>> {
        let (endpoint, socket, bearer) = match self {
            Self::Local(socket) => {
                (Endpoint::from_static("http://seamline"), Some(socket.clone()), None)
            }
            Self::Tls(address, secrets) => {
                let socket = address.strip_prefix("unix:").map(PathBuf::from);
                let authority = if socket.is_some() { SERVER_NAME } else { address };
                let pinned = ClientTlsConfig::new()
                    .ca_certificate(Certificate::from_pem(&secrets.certificate))
                    .domain_name(SERVER_NAME);
                let token = secrets.token.as_ref().unwrap_or(&secrets.watch_token);
                let mut bearer: AsciiMetadataValue = format!("Bearer {token}").parse()?;
                bearer.set_sensitive(true);
                let endpoint = Endpoint::from_shared(format!("https://{authority}"))?;
                (endpoint.tls_config(pinned)?, socket, Some(bearer))
            }
        };
        let endpoint = endpoint
            .tcp_keepalive(Some(Duration::from_secs(60)))
            .initial_stream_window_size(WINDOW_BYTES)
            .initial_connection_window_size(2 * WINDOW_BYTES);
        let channel = match socket {
            Some(socket) => {
                let connector = tower::service_fn(move |_| own_socket(socket.clone()));
                endpoint.connect_with_connector(connector).await?
            }
            None => endpoint.connect().await?,
        };
        Ok(InterceptedService::new(channel, Bearer(bearer)))
    }
}

/// An address may outlive its hub, and another user could then take its place.
async fn own_socket(path: PathBuf) -> io::Result<TokioIo<UnixStream>> {
    let stream = UnixStream::connect(path).await?;
    match stream.peer_cred()?.uid() == rustix::process::geteuid().as_raw() {
        true => Ok(TokioIo::new(stream)),
        false => Err(io::Error::other("it belongs to another user")),
    }
}
