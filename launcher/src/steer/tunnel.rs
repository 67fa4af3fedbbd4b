//! The two commands that reach a hub from another machine through SSH.
//! The tunnel ends at a Unix socket, so that the hub's machine needs no open port.

use seamline_proto::v1::Status;

use crate::words;

const NEAR_END: &str = "127.0.0.1:7411";

/// The commands, indented, for someone who has the run's secrets at the path `secrets`.
pub fn lines(status: &Status, secrets: &str) -> Option<String> {
    let addresses = status.addresses.as_ref().filter(|known| !known.tunnel_socket.is_empty())?;
    // ssh splits a forwarding at each colon that is not escaped.
    let socket = addresses.tunnel_socket.replace('\\', r"\\").replace(':', r"\:");
    let login = match addresses.user.as_str() {
        "" => status.host.clone(),
        user => format!("{user}@{}", status.host),
    };
    let tunnel = ["ssh", "-N", "-L", &format!("{NEAR_END}:{socket}"), &login].map(String::from);
    let client = ["seamline", "status", secrets, "--address", NEAR_END].map(String::from);
    Some(format!("  {}\n  {}\n", words::shell(&tunnel), words::shell(&client)))
}
